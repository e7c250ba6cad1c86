package lab;

import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;

/** The group's commits and the logs' ends. Where a failed broker gives no answer, the last answer stands. */
final class Offsets {
  private final Cluster cluster;
  private final List<TopicPartition> partitions;
  /** How long to wait for an answer, in seconds. */
  private final double patience;
  private final Map<TopicPartition, Long> committed = new HashMap<>();
  private final Map<TopicPartition, Long> ends = new HashMap<>();
  private final Map<TopicPartition, Long> starts = new HashMap<>();
  private Admin admin;
  private boolean hasTimedOut = true;

  Offsets(Cluster cluster, List<TopicPartition> partitions, Plan plan) {
    this.cluster = cluster;
    this.partitions = partitions;
    patience = plan.brokers() > 1 ? 0.4 : 60;
    for (Map<TopicPartition, Long> offsets : List.of(committed, ends, starts)) {
      partitions.forEach(partition -> offsets.put(partition, 0L));
    }
  }

  Map<TopicPartition, Long> committed() throws InterruptedException, ExecutionException {
    var answer = await(admin().listConsumerGroupOffsets("g").partitionsToOffsetAndMetadata(), new Clock(System.nanoTime()));
    if (answer != null) {
      answer.forEach((partition, commit) -> committed.put(partition, commit.offset()));
    }
    return new HashMap<>(committed);
  }

  /** The high watermarks. */
  Map<TopicPartition, Long> ends() throws InterruptedException, ExecutionException {
    return list(OffsetSpec.latest(), ends);
  }

  Map<TopicPartition, Long> starts() throws InterruptedException, ExecutionException {
    return list(OffsetSpec.earliest(), starts);
  }

  private Map<TopicPartition, Long> list(OffsetSpec spec, Map<TopicPartition, Long> known) throws InterruptedException, ExecutionException {
    Map<TopicPartition, OffsetSpec> request = new HashMap<>();
    partitions.forEach(partition -> request.put(partition, spec));
    ListOffsetsResult result = admin().listOffsets(request);
    Clock asked = new Clock(System.nanoTime());
    for (TopicPartition partition : partitions) {
      var answer = await(result.partitionResult(partition), asked);
      if (answer != null) {
        known.put(partition, answer.offset());
      }
    }
    return new HashMap<>(known);
  }

  /** A client that has waited in vain remembers the failed broker, so a new client takes its place. */
  private Admin admin() {
    if (hasTimedOut) {
      if (admin != null) {
        admin.close(Duration.ZERO);
      }
      admin = Admin.create(Map.of("bootstrap.servers", cluster.addresses()));
      hasTimedOut = false;
    }
    return admin;
  }

  /** Returns null if no answer comes in time. */
  private <T> T await(KafkaFuture<T> answer, Clock asked) throws InterruptedException, ExecutionException {
    try {
      return answer.get(Math.round(Math.max(0, patience - asked.now()) * 1e3), TimeUnit.MILLISECONDS);
    } catch (TimeoutException late) {
      hasTimedOut = true;
      return null;
    }
  }
}
