package lab;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.util.Map;
import org.apache.kafka.common.TopicPartition;

/** A process of its own that runs `consumer.py`, and tells what it has finished. */
final class LibrdkafkaPod extends Pod {
  private volatile Process process;

  LibrdkafkaPod(Setting setting, int ordinal, JsonNode own, double joinsAt) {
    super(setting, ordinal, own, joinsAt);
  }

  @Override
  void run() throws IOException, InterruptedException {
    Map<String, Object> job = Map.of(
        "settings", settings(),
        "topics", setting.plan().topicsOf(ordinal),
        "service", service,
        "zero", System.currentTimeMillis() / 1e3 - setting.clock().now(),
        "joins_at", joinsAt,
        "duration", setting.plan().duration());
    String script = System.getProperty("lab.folder") + "/consumer.py";
    process = new ProcessBuilder("python3", script, new ObjectMapper().writeValueAsString(job))
        .redirectError(ProcessBuilder.Redirect.INHERIT).start();
    try (BufferedReader lines = process.inputReader()) {
      lines.lines().forEach(line -> hear(line.split(" ")));
    }
    if (process.waitFor() != 0 && !hasCrashed) {
      throw new IllegalStateException("consumer.py failed; it needs `pip install confluent-kafka`");
    }
  }

  @Override
  void stop() {
    super.stop();
    process.toHandle().destroy();
  }

  @Override
  void crash() {
    super.crash();
    if (process != null) {
      process.toHandle().destroyForcibly();
    }
  }

  private void hear(String[] words) {
    if (words[0].equals("owns")) {
      partitions = Integer.parseInt(words[1]);
      hasJoined = true;
    } else {
      TopicPartition partition = new TopicPartition(words[1], Integer.parseInt(words[2]));
      setting.ledger().finish(partition, Long.parseLong(words[3]), Double.parseDouble(words[4]));
    }
  }

  private Map<String, Object> settings() {
    JsonNode rules = setting.plan().group;
    return Map.of(
        "bootstrap.servers", setting.broker(),
        "group.id", "g",
        "client.id", setting.plan().clientId(ordinal),
        "auto.offset.reset", rules.get("auto_offset_reset").asText(),
        "auto.commit.interval.ms", Plan.millis(rules.get("commit").asDouble()),
        "session.timeout.ms", Plan.millis(rules.get("session_timeout").asDouble()),
        "max.poll.interval.ms", Plan.millis(rules.get("max_poll_interval").asDouble()),
        "queued.min.messages", rules.get("queued_min_messages").asText(),
        "partition.assignment.strategy", rules.get("assignor").asText().replace("round-robin", "roundrobin"));
  }
}
