package lab;

import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Exit;
import org.apache.kafka.tools.consumer.group.ConsumerGroupCommand;

/** Reads lag as Kafka's own tools do: the log end less the committed offset. */
record Observer(Admin admin, String broker, List<TopicPartition> partitions) {
  String header() {
    StringBuilder line = new StringBuilder("time,group.g.lag");
    partitions.forEach(partition -> line.append(",group.g.by_partition.t.").append(partition.partition()).append(".lag"));
    return line + "\n";
  }

  String row(int second) throws InterruptedException, ExecutionException {
    Map<TopicPartition, OffsetAndMetadata> committed = committed();
    Map<TopicPartition, Long> ends = offsets(OffsetSpec.latest());
    StringBuilder cells = new StringBuilder();
    long total = 0;
    for (TopicPartition partition : partitions) {
      long lag = ends.get(partition) - committed.get(partition).offset();
      total += lag;
      cells.append(',').append(lag);
    }
    return second + "," + total + cells + "\n";
  }

  long written() throws InterruptedException, ExecutionException {
    return offsets(OffsetSpec.latest()).values().stream().mapToLong(Long::longValue).sum();
  }

  /** For each partition, the offset below which the group will read nothing more. */
  Map<Integer, Long> passed() throws InterruptedException, ExecutionException {
    Map<TopicPartition, Long> starts = offsets(OffsetSpec.earliest());
    Map<Integer, Long> passed = new HashMap<>();
    committed().forEach((partition, commit) -> passed.put(partition.partition(), Math.max(commit.offset(), starts.get(partition))));
    return passed;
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

  private Map<TopicPartition, OffsetAndMetadata> committed() throws InterruptedException, ExecutionException {
    return admin.listConsumerGroupOffsets("g").partitionsToOffsetAndMetadata().get();
  }

  private Map<TopicPartition, Long> offsets(OffsetSpec spec) throws InterruptedException, ExecutionException {
    Map<TopicPartition, OffsetSpec> request = new HashMap<>();
    partitions.forEach(partition -> request.put(partition, spec));
    Map<TopicPartition, Long> offsets = new HashMap<>();
    admin.listOffsets(request).all().get().forEach((partition, found) -> offsets.put(partition, found.offset()));
    return offsets;
  }
}
