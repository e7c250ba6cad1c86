package lab;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A share consumer in a process of its own, which accepts every record. Its arguments are the broker, the group and the topic. */
public final class ShareWorker {
  private ShareWorker() {}

  public static void main(String[] args) {
    Map<String, Object> settings = Map.of("bootstrap.servers", args[0], "group.id", args[1]);
    try (KafkaShareConsumer<byte[], byte[]> consumer = new KafkaShareConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.subscribe(List.of(args[2]));
      while (true) {
        consumer.poll(Duration.ofMillis(200));
      }
    }
  }
}
