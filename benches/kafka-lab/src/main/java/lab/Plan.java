package lab;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.kafka.common.TopicPartition;

/** A scenario as `lagsim check --json` gives it, known to hold only what the lab can play. */
final class Plan {
  /** Each pattern matches "path=value" for settings that are played or have no bearing. */
  private static final List<String> PLAYED = List.of(
      "(title|description|seed|checks|expect|duration)=.*",
      "broker\\.(initial_rebalance_delay=.*|count=[1-3])",
      "topic\\.[^.]+\\.(replicas|min_insync_replicas)=.*",
      "producer\\.p\\.(acks|delivery_timeout)=.*",
      "topic\\.[^.]+\\.(partitions|message_size|backlog|retention|retention_bytes|segment_time|segment_bytes)=[0-9.]+",
      "topic\\.t\\.retention_check=[0-9.]+",
      "producer\\.p\\.(topic=\"t\"|(rate|start|stop)=[0-9.]+|arrivals=.*)",
      "producer\\.p\\.keys(=\"round-robin\"|\\.shares\\..*)",
      "group\\.g\\.(topic|max_poll_records)=.*",
      "group\\.g\\.(consumers|service|startup)=[0-9.E-]+",
      "group\\.g\\.(poll_time|commit_time)=(0\\.00[0-9]*|[0-9.]+E-[4-9])", // stand for the real client's own costs
      "group\\.g\\.pod\\.[^.]+\\.(speed=(0\\.[0-9]+|[1-9][0-9.]*)|service=[0-9.E-]+|topic=.*)",
      "event\\.[^.]+\\.((at|lasts)=[0-9.]+|for=0|repeat=false|set\\.group\\.g\\.consumers=.*)");
  private static final String CLASSIC = "group\\.g\\.((max_poll_interval|session_timeout|assignor)=.*|auto_offset_reset=\"earliest\")"
      + "|event\\.[^.]+\\.(fail\\..*|crash\\.((group|pod|down_for)=.*|consumers=[0-9]+)|deploy\\.((group|pod)=.*|(max_surge|max_unavailable)=[0-9]+))";
  private static final Map<Client, String> PLAYED_BY_CLIENT = Map.of(
      Client.JAVA, CLASSIC
          + "|group\\.g\\.((paused|static_membership|commit)=.*|(batch_service|linger|quota|fetch_min_bytes|fetch_max_wait)=[0-9.E-]+)"
          + "|group\\.g\\.queue\\.(workers|pause_above|resume_below)=[0-9]+|event\\.[^.]+\\.set\\.group\\.g\\.paused=.*"
          + "|group\\.g\\.(pod\\.[^.]+\\.(speed=0|stalled=.*)|stuck_on=.*|cpu=.*|cpu_limit=1)"
          + "|event\\.[^.]+\\.reset\\.((group|partitions)=.*|to=\"\\+1\")",
      Client.LIBRDKAFKA, CLASSIC + "|group\\.g\\.(client=.*|commit=5|queued_min_messages=.*"
          + "|queued_max_messages_kbytes=65536|fetch_queue_backoff=1|enable_auto_offset_store=true)",
      Client.SHARE, "group\\.g\\.(client|record_lock_duration|delivery_count_limit|partition_max_record_locks)=.*",
      Client.PARALLEL, "group\\.g\\.(commit=[0-9.]+|queue\\.(workers|pause_above|resume_below|order)=.*)");
  private static final String BARE = """
      duration = "1s"
      topic.t = {}
      producer.p = { topic = "t", rate = "1/s" }
      group.g = { topic = "t", service = "1s", queue = {} }
      """;

  enum Client { JAVA, LIBRDKAFKA, SHARE, PARALLEL }

  final JsonNode root;
  final JsonNode producer;
  final JsonNode group;

  Plan(String lagsim, Path scenario) throws IOException, InterruptedException {
    root = check(lagsim, scenario);
    producer = root.at("/producer/p");
    group = root.at("/group/g");
    Path bare = Files.writeString(Files.createTempFile("bare", ".toml"), BARE);
    List<String> defaults = settings(check(lagsim, bare), "");
    Files.delete(bare);
    List<String> refused = settings(root, "");
    refused.removeIf(line -> defaults.contains(line.replaceFirst("^topic\\.[^.]+", "topic.t")));
    refused.removeIf(line -> line.matches(PLAYED_BY_CLIENT.get(client())) || PLAYED.stream().anyMatch(line::matches));
    if (root.at("/topic/t").isMissingNode() || group.isMissingNode()) {
      refused.add("a scenario without topic `t` and group `g`");
    }
    if (isIncremental() && group.path("session_timeout").asInt() != 45) {
      refused.add("`session_timeout` under KIP-848, where it is the broker's setting");
    }
    long backlog = root.get("topic").valueStream().mapToLong(topic -> topic.path("backlog").asLong()).sum();
    if (backlog > 0 && (client() == Client.SHARE || client() == Client.PARALLEL)) {
      refused.add("a `backlog` for a client that it cannot pause");
    }
    if (client() == Client.LIBRDKAFKA && group.get("max_poll_records").asInt() != 1) {
      refused.add("`max_poll_records` with librdkafka");
    }
    if (client() == Client.PARALLEL && !(group.get("commit").isNumber() && group.get("queue").has("pause_above"))) {
      refused.add("`queue.order` without a timed `commit` and `pause_above`");
    }
    if (group.has("queue") && group.path("commit").asText().equals("record")) {
      refused.add("a `queue` with a commit for each record");
    }
    if (root.path("event").valueStream().anyMatch(event -> event.path("deploy").has("max_surge") != event.path("deploy").has("max_unavailable"))) {
      refused.add("only one of `max_surge` and `max_unavailable`");
    }
    if (group.has("cpu") && !(group.has("queue") && group.has("cpu_limit") && group.get("consumers").asInt() == 1)) {
      refused.add("`cpu` without a `queue`, a `cpu_limit` and a single pod");
    }
    if (group.has("stuck_on") && (group.has("queue") || group.has("batch_service"))) {
      refused.add("`stuck_on` with a `queue` or batches");
    }
    for (JsonNode event : root.path("event")) {
      Set<TopicPartition> passed = partitions(event.at("/reset/partitions"));
      if (event.has("reset") && (passed.isEmpty() || !partitions(group.path("stuck_on")).containsAll(passed))) {
        refused.add("a `reset` of partitions that are not in `stuck_on`");
      }
      if (event.has("fail") && brokers() == 1) {
        refused.add("the failure of the only broker");
      }
    }
    boolean deletes = root.get("topic").valueStream().anyMatch(topic -> topic.has("retention_bytes") || topic.get("retention").asDouble() < duration());
    if (brokers() > 1 && (deletes || client() == Client.SHARE)) {
      refused.add("retention or a share group on several brokers");
    }
    if (duration() > 600 || producer.path("rate").asDouble() > 5_000 || backlog > 100_000) {
      refused.add("more than 10 minutes, 5,000/s or a backlog of 100k");
    }
    if (!refused.isEmpty()) {
      throw new IllegalArgumentException(scenario + ": the lab cannot play " + String.join(", ", refused));
    }
  }

  double duration() {
    return root.get("duration").asDouble();
  }

  int brokers() {
    return root.at("/broker/count").asInt(1);
  }

  /** A setting that is one value or a list, as a list. A missing setting gives an empty list. */
  static List<JsonNode> list(JsonNode setting) {
    return setting.isValueNode() ? List.of(setting) : setting.valueStream().toList();
  }

  /** The partitions of a setting such as `["t/1", 2]`. A bare number is in the topic `t`. */
  static Set<TopicPartition> partitions(JsonNode setting) {
    return list(setting).stream().map(name -> ("t/" + name.asText()).split("/"))
        .map(parts -> new TopicPartition(parts[parts.length - 2], Integer.parseInt(parts[parts.length - 1])))
        .collect(Collectors.toSet());
  }

  Client client() {
    return switch (group.path("client").asText()) {
      case "librdkafka" -> Client.LIBRDKAFKA;
      case "share" -> Client.SHARE;
      default -> group.at("/queue/order").asText("none").equals("none") ? Client.JAVA : Client.PARALLEL;
    };
  }

  /**
   * The second at which the first pods subscribe. A classic group then forms at a multiple of the
   * heartbeat's 3 s, and with timed commits at -15 s, so that its timers are aligned as lagsim's are.
   */
  double joinsAt() {
    if (client() == Client.SHARE) {
      return -18;
    }
    if (isIncremental()) {
      return -15;
    }
    double delays = root.at("/broker/initial_rebalance_delay").asDouble() * Math.min(2, group.get("consumers").asInt());
    return (client() != Client.LIBRDKAFKA && group.get("commit").isNumber() ? -15 : -6) - delays;
  }

  /** Under KIP-848 each member keeps the phase of its joining, and lagsim spreads those over the heartbeat's 5 s. */
  double joinsAt(int ordinal) {
    return isIncremental() ? -10 - 5 * (ordinal + 0.5) / group.get("consumers").asInt() : joinsAt();
  }

  private boolean isIncremental() {
    return group.path("assignor").asText().equals("uniform");
  }

  /** The settings of a named pod, or a missing node. */
  JsonNode pod(int ordinal) {
    return group.path("pod").valueStream().skip(ordinal).findFirst().orElse(MissingNode.getInstance());
  }

  int ordinalOf(String pod) {
    return group.get("pod").propertyStream().map(Map.Entry::getKey).toList().indexOf(pod);
  }

  List<String> topicsOf(int ordinal) {
    JsonNode topics = pod(ordinal).has("topic") ? pod(ordinal).get("topic") : group.get("topic");
    return list(topics).stream().map(JsonNode::asText).toList();
  }

  /** Kafka orders members by this. A quota belongs to one, so there all pods have the same. */
  String clientId(int ordinal) {
    return String.format("pod-%03d", group.has("quota") ? 0 : ordinal);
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
