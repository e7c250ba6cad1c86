package lab;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListShareGroupOffsetsSpec;
import org.apache.kafka.clients.admin.SharePartitionOffsetInfo;
import org.apache.kafka.common.GroupState;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Exit;
import org.apache.kafka.tools.consumer.group.ConsumerGroupCommand;

/** Reads lag as Kafka's own tools do: the log end less the committed offset. */
record Observer(Admin admin, String broker, List<TopicPartition> partitions, Offsets offsets, boolean isShareGroup) {
  String header() {
    StringBuilder line = new StringBuilder("time,group.g.lag");
    partitions.forEach(partition -> line.append(",group.g.by_partition." + partition.topic() + "." + partition.partition() + ".lag"));
    return line + "\n";
  }

  String row(int second) throws InterruptedException, ExecutionException {
    Map<TopicPartition, Long> lags = lags();
    StringBuilder cells = new StringBuilder();
    long total = 0;
    for (TopicPartition partition : partitions) {
      long lag = lags.get(partition);
      total += lag;
      cells.append(',').append(lag);
    }
    return second + "," + total + cells + "\n";
  }

  long written() throws InterruptedException, ExecutionException {
    return offsets.ends().values().stream().mapToLong(Long::longValue).sum();
  }

  /** For each partition, the offset below which the group will read nothing more. */
  Map<TopicPartition, Long> passed() throws InterruptedException, ExecutionException {
    Map<TopicPartition, Long> passed = offsets.starts();
    if (isShareGroup) {
      shares().forEach((partition, share) -> passed.merge(partition, share.startOffset(), Math::max));
    } else {
      offsets.committed().forEach((partition, commit) -> passed.merge(partition, commit, Math::max));
    }
    return passed;
  }

  boolean isSettled() throws InterruptedException, ExecutionException {
    return admin.describeConsumerGroups(List.of("g")).all().get().get("g").groupState() == GroupState.STABLE;
  }

  /** How many members of the share group have a partition. */
  long sharing() throws InterruptedException, ExecutionException {
    return admin.describeShareGroups(List.of("g")).all().get().get("g").members().stream()
        .filter(member -> !member.assignment().topicPartitions().isEmpty()).count();
  }

  /** The time, and what `kafka-consumer-groups --describe` prints. */
  String describe() {
    PrintStream console = System.out;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed));
    Exit.setExitProcedure((status, message) -> { });
    ConsumerGroupCommand.main(new String[] {"--bootstrap-server", broker, "--describe", "--group", "g"});
    Exit.resetExitProcedure();
    System.setOut(console);
    return Instant.now().truncatedTo(ChronoUnit.MILLIS) + "\n" + printed;
  }

  private Map<TopicPartition, Long> lags() throws InterruptedException, ExecutionException {
    if (isShareGroup) {
      // A partition of which nothing is acknowledged yet has no lag to show, so all of it counts.
      Map<TopicPartition, Long> lags = offsets.ends();
      shares().forEach((partition, share) -> share.lag().ifPresent(lag -> lags.put(partition, lag)));
      return lags;
    }
    Map<TopicPartition, Long> committed = offsets.committed();
    Map<TopicPartition, Long> lags = offsets.ends();
    lags.replaceAll((partition, end) -> Math.max(0, end - committed.get(partition)));
    return lags;
  }

  private Map<TopicPartition, SharePartitionOffsetInfo> shares() throws InterruptedException, ExecutionException {
    var request = Map.of("g", new ListShareGroupOffsetsSpec().topicPartitions(partitions));
    Map<TopicPartition, SharePartitionOffsetInfo> shares = new HashMap<>(admin.listShareGroupOffsets(request).partitionsToOffsetInfo("g").get());
    shares.values().removeIf(Objects::isNull);
    return shares;
  }
}
