// A batching Spring Kafka listener that sums or appends orders in PostgreSQL, at least once. It prints 0 before each
// batch and the batch's size after its commit.
// Usage: Listener sum|append BROKERS TOPIC GROUP JDBC_URL

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;
import org.springframework.kafka.core.DefaultKafkaConsumerFactory;
import org.springframework.kafka.listener.BatchMessageListener;
import org.springframework.kafka.listener.ConcurrentMessageListenerContainer;
import org.springframework.kafka.listener.ContainerProperties;
import org.springframework.transaction.support.TransactionTemplate;
import tools.jackson.databind.ObjectReader;
import tools.jackson.databind.json.JsonMapper;

public final class Listener implements BatchMessageListener<byte[], byte[]> {
  public record Total(long amount) {}

  public record Order(String event_id, String city, String status, Total total) {}

  private static final ObjectReader READER = new JsonMapper().readerFor(Order.class);

  private final boolean sums;
  private final ThreadLocal<JdbcTemplate> templates;

  private Listener(boolean sums, String url) {
    this.sums = sums;
    this.templates = ThreadLocal.withInitial(() -> new JdbcTemplate(new SingleConnectionDataSource(url, true)));
  }

  @Override
  public void onMessage(List<ConsumerRecord<byte[], byte[]>> records) {
    System.out.println(0);
    List<Order> orders = records.stream().map(record -> READER.<Order>readValue(record.value())).toList();
    JdbcTemplate jdbc = templates.get();
    new TransactionTemplate(new DataSourceTransactionManager(jdbc.getDataSource()))
        .executeWithoutResult(status -> {
          if (sums) {
            sum(jdbc, orders);
          } else {
            append(jdbc, orders);
          }
        });
    System.out.println(orders.size());
  }

  private static void sum(JdbcTemplate jdbc, List<Order> orders) {
    Map<String, Long> totals = new TreeMap<>(); // In order, or two threads would deadlock.
    for (Order order : orders) {
      if ("paid".equals(order.status())) totals.merge(order.city(), order.total().amount(), Long::sum);
    }
    jdbc.batchUpdate(
        "INSERT INTO revenue VALUES (?, ?) ON CONFLICT (city) DO UPDATE SET total = revenue.total + excluded.total",
        totals.entrySet().stream().map(entry -> new Object[] {entry.getKey(), entry.getValue()}).toList());
  }

  private static void append(JdbcTemplate jdbc, List<Order> orders) {
    jdbc.batchUpdate(
        "INSERT INTO orders VALUES (?, ?, ?, ?)",
        orders.stream().map(o -> new Object[] {o.event_id(), o.city(), o.status(), o.total().amount()}).toList());
  }

  public static void main(String[] arguments) {
    Map<String, Object> consumer = Map.of(
        "bootstrap.servers", arguments[1],
        "group.id", arguments[3],
        "auto.offset.reset", "earliest",
        "max.poll.records", 10_000,
        "max.partition.fetch.bytes", 4 << 20,
        "receive.buffer.bytes", -1,
        "heartbeat.interval.ms", 100);
    ContainerProperties properties = new ContainerProperties(arguments[2]);
    properties.setMessageListener(
        new Listener(arguments[0].equals("sum"), arguments[4] + "&reWriteBatchedInserts=true"));
    var container = new ConcurrentMessageListenerContainer<>(
        new DefaultKafkaConsumerFactory<>(consumer, ByteArrayDeserializer::new, ByteArrayDeserializer::new),
        properties);
    container.setConcurrency(Runtime.getRuntime().availableProcessors());
    container.start();
  }
}
