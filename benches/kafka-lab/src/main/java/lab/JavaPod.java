package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** The Java consumer in an ordinary poll loop. */
final class JavaPod extends Pod implements ConsumerRebalanceListener {
  private static final Map<String, String> ASSIGNORS = Map.of(
      "range", "RangeAssignor", "round-robin", "RoundRobinAssignor",
      "sticky", "StickyAssignor", "cooperative-sticky", "CooperativeStickyAssignor");
  private static final Duration POLL = Duration.ofMillis(20);

  private final JsonNode rules;
  private final Clock clock;
  private final Ledger ledger;
  private final Set<TopicPartition> stalled;
  private final Set<TopicPartition> poisoned;
  /** The partitions in which the pod has met the poison record, and has gone back to it. */
  private final Set<TopicPartition> stuck = new HashSet<>();
  private KafkaConsumer<byte[], byte[]> client;
  private Pool pool;
  private boolean isFull;

  JavaPod(Setting setting, int ordinal, JsonNode own, double joinsAt) {
    super(setting, ordinal, own, joinsAt);
    rules = setting.plan().group;
    clock = setting.clock();
    ledger = setting.ledger();
    stalled = Plan.partitions(own.path("stalled"));
    poisoned = Plan.partitions(rules.path("stuck_on"));
  }

  private Map<String, Object> settings() {
    Map<String, Object> settings = new HashMap<>(Map.of(
        "bootstrap.servers", setting.broker(),
        "group.id", "g",
        "client.id", setting.plan().clientId(ordinal),
        "max.poll.records", rules.get("max_poll_records").asText(),
        "max.poll.interval.ms", Plan.millis(rules.get("max_poll_interval").asDouble()),
        "fetch.min.bytes", rules.get("fetch_min_bytes").asInt(),
        "fetch.max.wait.ms", Plan.millis(rules.get("fetch_max_wait").asDouble()),
        "auto.offset.reset", rules.get("auto_offset_reset").asText(),
        "enable.auto.commit", rules.get("commit").isNumber()));
    if (rules.get("static_membership").asBoolean()) {
      settings.put("group.instance.id", String.format("pod-%03d", ordinal));
    }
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
    return settings;
  }

  @Override
  void run() {
    client = new KafkaConsumer<>(settings(), new ByteArrayDeserializer(), new ByteArrayDeserializer());
    pool = rules.has("queue") ? new Pool(rules.at("/queue/workers").asInt(), service, rules.path("cpu").asDouble(), clock, ledger) : null;
    clock.waitUntil(joinsAt);
    client.subscribe(setting.plan().topicsOf(ordinal), this);
    while (!isStopping && !hasCrashed) {
      List<ConsumerRecord<byte[], byte[]>> batch = poll();
      if (pool == null) {
        process(batch);
      } else {
        batch.forEach(pool::add);
        int pause = rules.at("/queue/pause_above").asInt(Integer.MAX_VALUE);
        isFull = isFull ? pool.waiting() >= rules.at("/queue/resume_below").asInt(pause / 2 + 1) : pool.waiting() > pause;
      }
      if (rules.get("commit").asText().equals("batch") && !hasCrashed && (pool != null || !batch.isEmpty())) {
        commit(pool == null ? null : lowestUnfinished());
      }
    }
    // A crashed process sends no LeaveGroup: its heartbeats just stop.
    client.close(hasCrashed
        ? CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.REMAIN_IN_GROUP).withTimeout(Duration.ZERO)
        : CloseOptions.timeout(Duration.ofSeconds(5)));
  }

  private List<ConsumerRecord<byte[], byte[]>> poll() {
    stuck.retainAll(setting.stuck());
    client.pause(client.assignment().stream().filter(this::isPaused).toList());
    client.resume(client.paused().stream().filter(partition -> !isPaused(partition)).toList());
    List<ConsumerRecord<byte[], byte[]>> batch = new ArrayList<>();
    double began = clock.now();
    client.poll(POLL).forEach(batch::add);
    if (!batch.isEmpty()) {
      ledger.time("poll_time", clock.now() - began);
    }
    double until = clock.now() + rules.get("linger").asDouble();
    while (!batch.isEmpty() && batch.size() < rules.get("max_poll_records").asInt() && clock.now() < until) {
      client.poll(POLL).forEach(batch::add);
    }
    return batch;
  }

  private void process(List<ConsumerRecord<byte[], byte[]>> batch) {
    double deadline = clock.now();
    for (ConsumerRecord<byte[], byte[]> message : batch) {
      if (passesOver(message)) {
        continue;
      }
      deadline += service;
      clock.waitUntil(deadline);
      if (hasCrashed) {
        return;
      }
      if (!rules.has("batch_service")) {
        ledger.finish(message, clock.now());
      }
      if (rules.get("commit").asText().equals("record")) {
        commit(Map.of(Ledger.partitionOf(message), new OffsetAndMetadata(message.offset() + 1)));
        deadline = clock.now();
      }
    }
    if (rules.has("batch_service") && !batch.isEmpty()) {
      clock.waitUntil(deadline + rules.get("batch_service").asDouble());
      batch.forEach(message -> ledger.finish(message, clock.now()));
    }
  }

  /** At a poison record the pod seeks back and pauses the partition, as a handler that retries without end does. */
  private boolean passesOver(ConsumerRecord<byte[], byte[]> message) {
    TopicPartition partition = Ledger.partitionOf(message);
    boolean isPoison = message.offset() == 0 && poisoned.contains(partition);
    if (isPoison && setting.stuck().contains(partition)) {
      stuck.add(partition);
      client.seek(partition, message.offset());
    }
    return isPoison || stuck.contains(partition);
  }

  private Map<TopicPartition, OffsetAndMetadata> lowestUnfinished() {
    Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
    for (TopicPartition partition : client.assignment()) {
      offsets.put(partition, new OffsetAndMetadata(pool.lowestUnfinished(partition, client.position(partition))));
    }
    return offsets;
  }

  /** Without `offsets`, the pod commits all that has been polled. */
  private void commit(Map<TopicPartition, OffsetAndMetadata> offsets) {
    double began = clock.now();
    try {
      if (offsets == null) {
        client.commitSync();
      } else {
        client.commitSync(offsets);
      }
      ledger.time("commit_time", clock.now() - began);
    } catch (CommitFailedException | RebalanceInProgressException | TimeoutException refused) {
      // The next poll rejoins, and whatever was not committed is read again.
    }
  }

  private boolean isPaused(TopicPartition partition) {
    return stalled.contains(partition) || stuck.contains(partition)
        || isFull || Double.isInfinite(service) || setting.isPaused().get() || clock.now() < 0;
  }

  @Override
  public void onPartitionsAssigned(Collection<TopicPartition> added) {
    partitions = client.assignment().size();
    hasJoined = true;
    client.pause(added.stream().filter(this::isPaused).toList());
  }

  @Override
  public void onPartitionsRevoked(Collection<TopicPartition> revoked) {
    partitions -= revoked.size();
  }
}
