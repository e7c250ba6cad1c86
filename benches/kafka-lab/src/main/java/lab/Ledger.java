package lab;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Which messages were finished, how often, and how long after they were sent. */
final class Ledger {
  private final Map<Integer, BitSet> finished = new HashMap<>();
  private final List<Double> latencies = new ArrayList<>();
  private long duplicates;

  synchronized void finish(ConsumerRecord<byte[], byte[]> message, double now) {
    BitSet offsets = finished.computeIfAbsent(message.partition(), partition -> new BitSet());
    if (offsets.get((int) message.offset())) {
      duplicates++;
    } else {
      offsets.set((int) message.offset());
      latencies.add(now - ByteBuffer.wrap(message.value()).getDouble());
    }
  }

  /** Rows of a result path and its value. `passed` is each partition's commit or log start, whichever is later. */
  synchronized String totals(Map<Integer, Long> passed) {
    long lost = 0;
    for (Map.Entry<Integer, Long> end : passed.entrySet()) {
      lost += end.getValue() - finished.getOrDefault(end.getKey(), new BitSet()).get(0, end.getValue().intValue()).cardinality();
    }
    String rows = "group.g.processed," + latencies.size() + "\ngroup.g.duplicates," + duplicates + "\ngroup.g.lost," + lost + "\n";
    Collections.sort(latencies);
    for (int percent : latencies.isEmpty() ? new int[0] : new int[] {50, 99}) {
      rows += "group.g.latency.p" + percent + "," + Math.round(latencies.get(latencies.size() * percent / 100) * 1e4) / 1e4 + "\n";
    }
    return rows;
  }
}
