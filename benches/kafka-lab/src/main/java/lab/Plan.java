package lab;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A scenario as `lagsim check --json` gives it, known to hold only what the lab can play. */
final class Plan {
  /** Each pattern matches "path=value" for settings that are played or have no bearing. */
  private static final List<String> PLAYED = List.of(
      "(title|description|seed|checks|expect|duration)=.*",
      "topic\\.t\\.(partitions|message_size|backlog|retention|retention_check|segment_time)=[0-9.]+",
      "producer\\.p\\.(topic=.*|(rate|start|stop)=[0-9.]+|arrivals=.*)",
      "producer\\.p\\.keys(=\"round-robin\"|\\.shares\\..*)",
      "group\\.g\\.(topic|paused|max_poll_records|max_poll_interval|session_timeout|assignor)=.*",
      "group\\.g\\.(consumers|service|batch_service|linger|startup|commit)=[0-9.E-]+",
      "group\\.g\\.poll_time=0\\.00[0-9]*", // stands for the real client's own cost
      "group\\.g\\.auto_offset_reset=\"earliest\"",
      "group\\.g\\.queue\\.(workers|pause_above|resume_below)=[0-9]+",
      "event\\.[^.]+\\.((at|lasts)=[0-9.]+|for=0|repeat=false|crash\\..*|set\\.group\\.g\\.(consumers|paused)=.*)");
  private static final String BARE = """
      duration = "1s"
      topic.t = {}
      producer.p = { topic = "t", rate = "1/s" }
      group.g = { topic = "t", service = "1s", queue = {} }
      """;

  final JsonNode root;
  final JsonNode topic;
  final JsonNode producer;
  final JsonNode group;

  Plan(String lagsim, Path scenario) throws IOException, InterruptedException {
    root = check(lagsim, scenario);
    topic = root.at("/topic/t");
    producer = root.at("/producer/p");
    group = root.at("/group/g");
    Path bare = Files.writeString(Files.createTempFile("bare", ".toml"), BARE);
    List<String> defaults = settings(check(lagsim, bare), "");
    Files.delete(bare);
    List<String> refused = settings(root, "");
    refused.removeIf(line -> defaults.contains(line) || PLAYED.stream().anyMatch(line::matches));
    if (topic.isMissingNode() || group.isMissingNode()) {
      refused.add("a scenario without topic `t` and group `g`");
    }
    if (group.path("assignor").asText().equals("uniform") && group.path("session_timeout").asInt() != 45) {
      refused.add("`session_timeout` under KIP-848, where it is the broker's setting");
    }
    if (root.get("duration").asDouble() > 600 || producer.path("rate").asDouble() > 5_000 || topic.path("backlog").asLong() > 100_000) {
      refused.add("more than 10 minutes, 5,000/s or a backlog of 100k");
    }
    if (!refused.isEmpty()) {
      throw new IllegalArgumentException(scenario + ": the lab cannot play " + String.join(", ", refused));
    }
  }

  static String millis(double seconds) {
    return Long.toString(Math.round(seconds * 1e3));
  }

  private static JsonNode check(String lagsim, Path scenario) throws IOException, InterruptedException {
    Process process = new ProcessBuilder(lagsim, "check", scenario.toString(), "--json")
        .redirectError(ProcessBuilder.Redirect.INHERIT).start();
    byte[] json = process.getInputStream().readAllBytes();
    if (process.waitFor() != 0) {
      throw new IllegalArgumentException(scenario + " is not a valid scenario");
    }
    return new ObjectMapper().readTree(json);
  }

  private static List<String> settings(JsonNode table, String prefix) {
    List<String> lines = new ArrayList<>();
    for (Map.Entry<String, JsonNode> entry : table.properties()) {
      if (entry.getValue().isObject()) {
        lines.addAll(settings(entry.getValue(), prefix + entry.getKey() + "."));
      } else {
        lines.add(prefix + entry.getKey() + "=" + entry.getValue());
      }
    }
    return lines;
  }
}
