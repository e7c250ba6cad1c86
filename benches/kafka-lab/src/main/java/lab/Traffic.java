package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * The scenario's backlog and producer, on a real client. To one broker each message travels alone, so that its stored
 * size is known. To several brokers messages may share a batch, or those that a failure holds up would only trickle out.
 */
final class Traffic {
  /** What Kafka stores beside a value that travels alone: a batch header and a record header. */
  private static final int OVERHEAD_BYTES = 70;

  private final Plan plan;
  private final KafkaProducer<byte[], byte[]> client;
  private final Random random;
  private final AtomicLong failed = new AtomicLong();
  private int sent;

  Traffic(Plan plan, String broker) {
    this.plan = plan;
    random = new Random(plan.root.get("seed").asLong());
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", broker,
        "batch.size", plan.brokers() > 1 ? 16_384 : 0,
        "linger.ms", 0,
        "acks", plan.producer.path("acks").asText("all"),
        "delivery.timeout.ms", Plan.millis(plan.producer.path("delivery_timeout").asDouble(120)));
    client = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    client.partitionsFor("t");
  }

  /** How many sends have failed. */
  long failed() {
    return failed.get();
  }

  /** A backlog is written before the start, and stamped as of the start. Returns its size. */
  long writeBacklog(Clock clock) {
    long total = 0;
    for (Map.Entry<String, JsonNode> topic : plan.root.get("topic").properties()) {
      for (long count = topic.getValue().get("backlog").asLong(); count > 0; count--) {
        send(topic.getKey(), 0, null, System.currentTimeMillis() - Math.round(clock.now() * 1e3));
      }
      total += sent;
      sent = 0;
    }
    client.flush();
    return total;
  }

  void play(Clock clock, double duration) {
    JsonNode producer = plan.producer;
    boolean isEven = producer.path("arrivals").asText().equals("even");
    double gap = 1 / producer.path("rate").asDouble();
    double stop = Math.min(duration, producer.path("stop").asDouble(duration));
    double at = producer.path("start").asDouble() + gap * (isEven ? 0.5 : random.nextExponential());
    for (; at <= stop; at += gap * (isEven ? 1 : random.nextExponential())) {
      clock.waitUntil(at);
      send("t", at, key(producer.get("keys")), null);
    }
    client.close();
  }

  /** Keyless messages go round the partitions; `random` keys are random numbers. */
  private byte[] key(JsonNode keys) {
    if (keys.asText().equals("round-robin")) {
      return null;
    }
    String key = Integer.toString(random.nextInt());
    double total = 0;
    for (Map.Entry<String, JsonNode> share : keys.path("shares").properties()) {
      total += share.getValue().asDouble();
      if (random.nextDouble() * total < share.getValue().asDouble()) {
        key = share.getKey();
      }
    }
    return key.getBytes(StandardCharsets.UTF_8);
  }

  private void send(String name, double at, byte[] key, Long timestamp) {
    JsonNode topic = plan.root.get("topic").get(name);
    int size = Math.max(Double.BYTES, topic.get("message_size").asInt() - OVERHEAD_BYTES - (key == null ? 0 : key.length));
    Integer partition = key == null ? Integer.valueOf(sent++ % topic.get("partitions").asInt()) : null;
    client.send(new ProducerRecord<>(name, partition, timestamp, key, ByteBuffer.allocate(size).putDouble(at).array()),
        (place, error) -> failed.addAndGet(error == null ? 0 : 1));
  }
}
