// Camunda 7 with its REST API on loopback, and its job executor off:
//   Engine JDBC_URL PORT [--PROPERTY=VALUE...]
// Each line of its input, "start" or "stop", does that to the job executor. It prints "ready" at first and after each,
// and ends with its input.

import com.zaxxer.hikari.HikariDataSource;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.Arrays;
import java.util.Map;
import javax.sql.DataSource;
import org.camunda.bpm.engine.delegate.BpmnError;
import org.camunda.bpm.engine.delegate.JavaDelegate;
import org.camunda.bpm.engine.impl.jobexecutor.JobExecutor;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.annotation.Bean;

@EnableAutoConfiguration
public class Engine {
  private static String url;

  @Bean
  DataSource dataSource() {
    var pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setMaximumPoolSize(20);
    return pool;
  }

  // The same as DELEGATE in tests/command/engine_rest.py.
  @Bean
  JavaDelegate work() {
    return execution -> {
      Object say = execution.getVariable("say");
      if ("fail".equals(say)) throw new IllegalStateException("broken");
      if ("error".equals(say)) throw new BpmnError("REFUSED", "not today");
      execution.setVariable("worked", true);
    };
  }

  public static void main(String[] arguments) throws Exception {
    url = arguments[0];
    Map<String, Object> properties =
        Map.of(
            "server.address", "127.0.0.1",
            "server.port", arguments[1],
            "spring.main.banner-mode", "off",
            "logging.level.root", "off",
            "camunda.bpm.metrics.enabled", "false",
            "camunda.bpm.generic-properties.properties.enforceHistoryTimeToLive", "false");
    var builder = new SpringApplicationBuilder(Engine.class).properties(properties);
    try (var context = builder.run(Arrays.copyOfRange(arguments, 2, arguments.length));
        var input = new BufferedReader(new InputStreamReader(System.in))) {
      JobExecutor executor = context.getBean(JobExecutor.class);
      for (String line = "stop"; line != null; line = input.readLine()) {
        if (line.equals("start")) executor.start();
        else executor.shutdown();
        System.out.println("ready");
      }
    }
  }
}
