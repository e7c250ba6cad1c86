package lab;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Which messages were finished, how often, and how long after they were sent. */
final class Ledger {
  private final Map<TopicPartition, BitSet> finished = new HashMap<>();
  private final List<Double> latencies = new ArrayList<>();
  private final Map<String, DoubleSummaryStatistics> costs = new TreeMap<>();
  private long duplicates;

  static TopicPartition partitionOf(ConsumerRecord<byte[], byte[]> message) {
    return new TopicPartition(message.topic(), message.partition());
  }

  void finish(ConsumerRecord<byte[], byte[]> message, double now) {
    finish(partitionOf(message), message.offset(), now - ByteBuffer.wrap(message.value()).getDouble());
  }

  synchronized void finish(TopicPartition partition, long offset, double latency) {
    BitSet offsets = finished.computeIfAbsent(partition, key -> new BitSet());
    if (offsets.get((int) offset)) {
      duplicates++;
    } else {
      offsets.set((int) offset);
      latencies.add(latency);
    }
  }

  /** The client has taken so many seconds for a poll that returned messages, or for a commit. */
  synchronized void time(String setting, double seconds) {
    costs.computeIfAbsent(setting, key -> new DoubleSummaryStatistics()).accept(seconds);
  }

  /** Rows of a result path and its value. `passed` is each partition's commit or log start, whichever is later. */
  synchronized String totals(Map<TopicPartition, Long> passed) {
    long lost = 0;
    for (Map.Entry<TopicPartition, Long> end : passed.entrySet()) {
      lost += end.getValue() - finished.getOrDefault(end.getKey(), new BitSet()).get(0, end.getValue().intValue()).cardinality();
    }
    String rows = "group.g.processed," + latencies.size() + "\ngroup.g.duplicates," + duplicates + "\ngroup.g.lost," + lost + "\n";
    Collections.sort(latencies);
    for (int percent : latencies.isEmpty() ? new int[0] : new int[] {50, 99}) {
      rows += "group.g.latency.p" + percent + "," + Math.round(latencies.get(latencies.size() * percent / 100) * 1e4) / 1e4 + "\n";
    }
    for (Map.Entry<String, DoubleSummaryStatistics> cost : costs.entrySet()) {
      rows += "group.g." + cost.getKey() + "," + String.format(Locale.ROOT, "%.6f", cost.getValue().getAverage()) + "\n";
    }
    return rows;
  }
}
