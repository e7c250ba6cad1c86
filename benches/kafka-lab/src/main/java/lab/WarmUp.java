package lab;

import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Sends and reads a topic of its own before the scenario starts. Java that is not compiled yet falls behind in the first seconds. */
final class WarmUp {
  private static final String NAME = "warm-up";
  private static final int MESSAGES = 15_000;
  private static final int PARTITIONS = 3;
  private static final int POLL_RECORDS = 10;
  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  private WarmUp() {}

  static void run(String broker, Plan plan) throws InterruptedException, ExecutionException {
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", broker))) {
      admin.createTopics(List.of(new NewTopic(NAME, PARTITIONS, (short) plan.brokers()))).all().get();
      var earliest = new AlterConfigOp(new ConfigEntry("share.auto.offset.reset", "earliest"), AlterConfigOp.OpType.SET);
      admin.incrementalAlterConfigs(Map.of(new ConfigResource(ConfigResource.Type.GROUP, NAME), List.of(earliest))).all().get();
    }
    // Each broker handles every message, so several brokers take fewer.
    int messages = MESSAGES / plan.brokers();
    send(broker, messages);
    if (plan.client() == Plan.Client.SHARE) {
      readShared(broker, messages);
    } else {
      read(broker, messages);
    }
  }

  private static void send(String broker, int messages) {
    Map<String, Object> settings = Map.of("bootstrap.servers", broker, "batch.size", 0, "linger.ms", 0);
    try (var client = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      for (int sent = 0; sent < messages; sent++) {
        client.send(new ProducerRecord<>(NAME, sent % PARTITIONS, null, new byte[100]));
      }
    }
  }

  private static void read(String broker, int messages) {
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", broker,
        "group.id", NAME,
        "group.protocol", "consumer",
        "auto.offset.reset", "earliest",
        "enable.auto.commit", false,
        "max.partition.fetch.bytes", 1_000,
        "max.poll.records", POLL_RECORDS);
    Clock clock = new Clock(System.nanoTime());
    try (var client = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      client.subscribe(List.of(NAME));
      for (int read = 0; read < messages && clock.now() < PATIENCE.toSeconds(); client.commitSync()) {
        read += client.poll(POLL).count();
      }
    }
  }

  private static void readShared(String broker, int messages) {
    Map<String, Object> settings = Map.of("bootstrap.servers", broker, "group.id", NAME, "max.poll.records", POLL_RECORDS);
    Clock clock = new Clock(System.nanoTime());
    try (var client = new KafkaShareConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      client.subscribe(List.of(NAME));
      for (int read = 0; read < messages && clock.now() < PATIENCE.toSeconds(); ) {
        read += client.poll(POLL).count();
      }
    }
  }
}
