package lab;

import java.util.HashMap;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;

/** Workers behind a poll loop. */
final class Pool {
  private final BlockingQueue<ConsumerRecord<byte[], byte[]>> queue = new LinkedBlockingQueue<>();
  private final Map<TopicPartition, TreeSet<Long>> unfinished = new HashMap<>();

  /** Of a message's `service` seconds, `cpu` are spent on the CPU and the rest in a wait. */
  Pool(int workers, double service, double cpu, Clock clock, Ledger ledger) {
    for (int worker = 0; worker < workers; worker++) {
      Lab.spawn(() -> {
        if (cpu > 0) {
          Cpu.confineThisWorker();
        }
        for (double deadline = 0; ; ) {
          ConsumerRecord<byte[], byte[]> message = queue.poll();
          if (message == null) {
            message = queue.take();
            deadline = clock.now();
          }
          if (cpu > 0) {
            Cpu.burn(cpu);
            deadline = clock.now() + service - cpu;
          } else {
            deadline = Math.max(deadline, clock.now() - service) + service;
          }
          clock.waitUntil(deadline);
          ledger.finish(message, clock.now());
          release(message);
        }
      });
    }
  }

  int waiting() {
    return queue.size();
  }

  synchronized void add(ConsumerRecord<byte[], byte[]> message) {
    unfinished.computeIfAbsent(Ledger.partitionOf(message), partition -> new TreeSet<>()).add(message.offset());
    queue.add(message);
  }

  synchronized long lowestUnfinished(TopicPartition partition, long otherwise) {
    TreeSet<Long> offsets = unfinished.get(partition);
    return offsets == null || offsets.isEmpty() ? otherwise : offsets.first();
  }

  private synchronized void release(ConsumerRecord<byte[], byte[]> message) {
    unfinished.get(Ledger.partitionOf(message)).remove(message.offset());
  }
}
