package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** One pod: a real consumer in an ordinary poll loop. */
final class Member implements ConsumerRebalanceListener {
  private static final Map<String, String> ASSIGNORS = Map.of(
      "range", "RangeAssignor", "round-robin", "RoundRobinAssignor",
      "sticky", "StickyAssignor", "cooperative-sticky", "CooperativeStickyAssignor");
  private static final Duration POLL = Duration.ofMillis(20);

  volatile boolean isStopping;
  volatile boolean hasCrashed;
  volatile int partitions;
  private final JsonNode rules;
  private final Clock clock;
  private final Ledger ledger;
  private final AtomicBoolean isGroupPaused;
  private final KafkaConsumer<byte[], byte[]> client;
  private final Pool pool;
  private boolean isFull;

  Member(int ordinal, JsonNode rules, String broker, Clock clock, Ledger ledger, AtomicBoolean isGroupPaused) {
    this.rules = rules;
    this.clock = clock;
    this.ledger = ledger;
    this.isGroupPaused = isGroupPaused;
    Map<String, Object> settings = new HashMap<>(Map.of(
        "bootstrap.servers", broker,
        "group.id", "g",
        "client.id", String.format("pod-%03d", ordinal),
        "max.poll.records", rules.get("max_poll_records").asText(),
        "max.poll.interval.ms", Plan.millis(rules.get("max_poll_interval").asDouble()),
        "auto.offset.reset", rules.get("auto_offset_reset").asText(),
        "enable.auto.commit", rules.get("commit").isNumber()));
    if (rules.get("commit").isNumber()) {
      settings.put("auto.commit.interval.ms", Plan.millis(rules.get("commit").asDouble()));
    }
    String assignor = ASSIGNORS.get(rules.get("assignor").asText());
    if (assignor == null) {
      settings.put("group.protocol", "consumer");
    } else {
      settings.put("partition.assignment.strategy", "org.apache.kafka.clients.consumer." + assignor);
      settings.put("session.timeout.ms", Plan.millis(rules.get("session_timeout").asDouble()));
    }
    client = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    pool = rules.has("queue") ? new Pool(rules.at("/queue/workers").asInt(), rules.get("service").asDouble(), clock, ledger) : null;
  }

  void run() {
    client.subscribe(List.of("t"), this);
    while (!isStopping && !hasCrashed) {
      List<ConsumerRecord<byte[], byte[]>> batch = poll();
      if (pool == null) {
        process(batch);
      } else {
        batch.forEach(pool::add);
        int pause = rules.at("/queue/pause_above").asInt(Integer.MAX_VALUE);
        isFull = isFull ? pool.waiting() >= rules.at("/queue/resume_below").asInt(pause / 2 + 1) : pool.waiting() > pause;
      }
      if (!rules.get("commit").isNumber() && !hasCrashed && (pool != null || !batch.isEmpty())) {
        commit();
      }
    }
    // A crashed process sends no LeaveGroup: its heartbeats just stop.
    client.close(hasCrashed
        ? CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.REMAIN_IN_GROUP).withTimeout(Duration.ZERO)
        : CloseOptions.timeout(Duration.ofSeconds(5)));
  }

  private List<ConsumerRecord<byte[], byte[]>> poll() {
    if (isPaused()) {
      client.pause(client.assignment());
    } else {
      client.resume(client.paused());
    }
    List<ConsumerRecord<byte[], byte[]>> batch = new ArrayList<>();
    client.poll(POLL).forEach(batch::add);
    double until = clock.now() + rules.get("linger").asDouble();
    while (!batch.isEmpty() && batch.size() < rules.get("max_poll_records").asInt() && clock.now() < until) {
      client.poll(POLL).forEach(batch::add);
    }
    return batch;
  }

  private void process(List<ConsumerRecord<byte[], byte[]>> batch) {
    double deadline = clock.now();
    for (ConsumerRecord<byte[], byte[]> message : batch) {
      deadline += rules.get("service").asDouble();
      clock.waitUntil(deadline);
      if (hasCrashed) {
        return;
      }
      if (!rules.has("batch_service")) {
        ledger.finish(message, clock.now());
      }
    }
    if (rules.has("batch_service") && !batch.isEmpty()) {
      clock.waitUntil(deadline + rules.get("batch_service").asDouble());
      batch.forEach(message -> ledger.finish(message, clock.now()));
    }
  }

  private void commit() {
    try {
      if (pool == null) {
        client.commitSync();
        return;
      }
      Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
      for (TopicPartition partition : client.assignment()) {
        offsets.put(partition, new OffsetAndMetadata(pool.lowestUnfinished(partition.partition(), client.position(partition))));
      }
      client.commitSync(offsets);
    } catch (CommitFailedException | RebalanceInProgressException refused) {
      // The next poll rejoins, and whatever was not committed is read again.
    }
  }

  private boolean isPaused() {
    return isFull || isGroupPaused.get() || clock.now() < 0;
  }

  @Override
  public void onPartitionsAssigned(Collection<TopicPartition> added) {
    partitions = client.assignment().size();
    if (isPaused()) {
      client.pause(added);
    }
  }

  @Override
  public void onPartitionsRevoked(Collection<TopicPartition> revoked) {
    partitions -= revoked.size();
  }
}
