package lab;

import com.fasterxml.jackson.databind.JsonNode;
import io.confluent.parallelconsumer.ParallelConsumerOptions;
import io.confluent.parallelconsumer.ParallelConsumerOptions.ProcessingOrder;
import io.confluent.parallelconsumer.ParallelStreamProcessor;
import java.time.Duration;
import java.util.Collection;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Confluent's Parallel Consumer, for workers that keep order. */
final class ParallelPod extends Pod implements ConsumerRebalanceListener {
  ParallelPod(Setting setting, int ordinal, JsonNode own, double joinsAt) {
    super(setting, ordinal, own, joinsAt);
  }

  @Override
  void run() {
    Clock clock = setting.clock();
    JsonNode rules = setting.plan().group;
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", setting.broker(),
        "group.id", "g",
        "enable.auto.commit", false,
        "max.poll.records", rules.get("max_poll_records").asText());
    ParallelConsumerOptions<byte[], byte[]> options = ParallelConsumerOptions.<byte[], byte[]>builder()
        .consumer(new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer()))
        .ordering(ProcessingOrder.valueOf(rules.at("/queue/order").asText().toUpperCase(Locale.ROOT)))
        .maxConcurrency(rules.at("/queue/workers").asInt())
        .messageBufferSize(rules.at("/queue/pause_above").asInt())
        .commitInterval(Duration.ofMillis(Math.round(rules.get("commit").asDouble() * 1e3)))
        .ignoreReflectiveAccessExceptionsForAutoCommitDisabledCheck(true)
        .build();
    clock.waitUntil(joinsAt);
    ParallelStreamProcessor<byte[], byte[]> processor = ParallelStreamProcessor.createEosStreamProcessor(options);
    processor.subscribe(setting.plan().topicsOf(ordinal), this);
    processor.poll(context -> {
      clock.waitUntil(clock.now() + service);
      setting.ledger().finish(context.getSingleConsumerRecord(), clock.now());
    });
    while (!isStopping && !hasCrashed) {
      clock.waitUntil(clock.now() + 0.1);
    }
    processor.close();
  }

  @Override
  public void onPartitionsAssigned(Collection<TopicPartition> added) {
    partitions += added.size();
    hasJoined = true;
  }

  @Override
  public void onPartitionsRevoked(Collection<TopicPartition> revoked) {
    partitions -= revoked.size();
  }
}
