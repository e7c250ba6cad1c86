package lab;

import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.locks.LockSupport;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * A plain consumer in a process of its own, which commits after each poll. Its argument is a file of Kafka's properties, with
 * `lab.topic`, `lab.service.ms`, and perhaps `lab.stuck.on`, a record such as `1@70` that it cannot get past.
 */
public final class Worker {
  private static volatile boolean isStopping;

  private Worker() {}

  public static void main(String[] args) throws IOException {
    Properties settings = new Properties();
    try (Reader file = Files.newBufferedReader(Path.of(args[0]))) {
      settings.load(file);
    }
    Thread pollThread = Thread.currentThread();
    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
      isStopping = true;
      while (pollThread.isAlive()) {
        LockSupport.parkNanos(10_000_000);
      }
    }));
    try (KafkaConsumer<byte[], byte[]> consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.subscribe(List.of(settings.getProperty("lab.topic")));
      while (!isStopping) {
        workOffOnePoll(consumer, settings);
      }
    }
  }

  private static void workOffOnePoll(KafkaConsumer<byte[], byte[]> consumer, Properties settings) {
    long service = (long) (Double.parseDouble(settings.getProperty("lab.service.ms")) * 1e6);
    Map<TopicPartition, OffsetAndMetadata> finished = new HashMap<>();
    Iterable<ConsumerRecord<byte[], byte[]>> records = consumer.poll(Duration.ofMillis(200));
    long due = System.nanoTime();
    for (ConsumerRecord<byte[], byte[]> record : records) {
      TopicPartition partition = new TopicPartition(record.topic(), record.partition());
      if ((record.partition() + "@" + record.offset()).equals(settings.getProperty("lab.stuck.on"))) {
        consumer.pause(List.of(partition));
        consumer.seek(partition, record.offset());
      }
      if (!consumer.paused().contains(partition)) {
        due += service;
        LockSupport.parkNanos(due - System.nanoTime());
        finished.put(partition, new OffsetAndMetadata(record.offset() + 1));
      }
    }
    try {
      consumer.commitSync(finished);
    } catch (CommitFailedException | RebalanceInProgressException lost) {
      // The partitions' next owner does these records again.
    }
  }
}
