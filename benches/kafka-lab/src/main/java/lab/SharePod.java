package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A share consumer, whose next poll accepts the records of the last. */
final class SharePod extends Pod {
  SharePod(Setting setting, int ordinal, JsonNode own, double joinsAt) {
    super(setting, ordinal, own, joinsAt);
  }

  @Override
  void run() {
    Clock clock = setting.clock();
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", setting.broker(),
        "group.id", "g",
        "max.poll.records", setting.plan().group.get("max_poll_records").asText());
    clock.waitUntil(joinsAt);
    try (var client = new KafkaShareConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      client.subscribe(setting.plan().topicsOf(ordinal));
      while (!isStopping && !hasCrashed) {
        ConsumerRecords<byte[], byte[]> batch = client.poll(Duration.ofMillis(500));
        double deadline = clock.now();
        for (ConsumerRecord<byte[], byte[]> message : batch) {
          deadline += service;
          clock.waitUntil(deadline);
          setting.ledger().finish(message, clock.now());
        }
      }
    }
  }
}
