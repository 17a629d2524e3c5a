import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.Future;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/**
 * Kafka's own Java client, as the other side of the compatibility tests.
 *
 * <pre>
 * Peer produce ADDRESS TOPIC [PROPERTY=VALUE]...   Sends lines of {key, value, headers}; prints where each landed.
 * Peer consume ADDRESS TOPIC [PROPERTY=VALUE]...   Prints every committed record, and ends.
 * </pre>
 *
 * Keys, values and the values of headers are UTF-8 text or null.
 */
public final class Peer {
  private static final ObjectMapper JSON = new ObjectMapper();

  public static void main(String[] arguments) throws Exception {
    Properties settings = new Properties();
    settings.put("bootstrap.servers", arguments[1]);
    for (String setting : List.of(arguments).subList(3, arguments.length)) {
      String[] parts = setting.split("=", 2);
      settings.put(parts[0], parts[1]);
    }
    switch (arguments[0]) {
      case "produce" -> produce(settings, arguments[2]);
      case "consume" -> consume(settings, arguments[2]);
      default -> throw new IllegalArgumentException("expected produce or consume, not " + arguments[0]);
    }
    System.out.flush();
  }

  private static void produce(Properties settings, String topic) throws Exception {
    List<Future<RecordMetadata>> reports = new ArrayList<>();
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        JsonNode given = JSON.readTree(line);
        var record = new ProducerRecord<>(topic, given.path("key").textValue(), given.path("value").textValue());
        for (Map.Entry<String, JsonNode> header : given.path("headers").properties()) {
          String text = header.getValue().textValue();
          record.headers().add(header.getKey(), text == null ? null : text.getBytes(StandardCharsets.UTF_8));
        }
        reports.add(producer.send(record));
      }
    }
    for (Future<RecordMetadata> report : reports) {
      print(place(report.get().partition(), report.get().offset()));
    }
  }

  private static void consume(Properties settings, String topic) throws Exception {
    settings.putIfAbsent("isolation.level", "read_committed");
    settings.putIfAbsent("fetch.max.wait.ms", "50");
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      List<TopicPartition> partitions =
          consumer.partitionsFor(topic).stream().map(each -> new TopicPartition(topic, each.partition())).toList();
      if (partitions.isEmpty()) {
        throw new IllegalArgumentException("there is no topic " + topic);
      }
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(partition -> consumer.position(partition) < ends.get(partition))) {
        for (ConsumerRecord<String, String> record : consumer.poll(Duration.ofMillis(100))) {
          print(describe(record));
        }
      }
    }
  }

  private static ObjectNode describe(ConsumerRecord<String, String> record) {
    ObjectNode line = place(record.partition(), record.offset());
    line.put("timestamp", record.timestamp()).put("key", record.key()).put("value", record.value());
    ObjectNode headers = line.putObject("headers");
    for (Header header : record.headers()) {
      headers.put(header.key(), header.value() == null ? null : new String(header.value(), StandardCharsets.UTF_8));
    }
    return line;
  }

  private static ObjectNode place(int partition, long offset) {
    return JSON.createObjectNode().put("partition", partition).put("offset", offset);
  }

  // Bytes, since Java 17 would encode text by the locale.
  private static void print(ObjectNode line) throws Exception {
    System.out.write(JSON.writeValueAsBytes(line));
    System.out.write('\n');
  }
}
