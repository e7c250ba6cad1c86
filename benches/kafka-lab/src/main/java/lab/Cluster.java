package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.stream.Collectors;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Utils;

/**
 * The scenario's brokers on 127.0.0.1, with their data in a temporary folder. A single broker runs in the lab's
 * JVM. Several brokers each get a process, and only their controller runs in the lab's JVM.
 */
final class Cluster {
  private static final String CONTROLLER_ID = "1000";

  private final Plan plan;
  private final Path folder = Files.createTempDirectory("kafka-lab");
  private final Uuid id = Uuid.randomUuid();
  private final String controller = freeAddress();
  private final String soleBroker = freeAddress();
  private final List<BrokerProcess> processes = new ArrayList<>();
  private Node node;

  Cluster(Plan plan) throws IOException {
    this.plan = plan;
  }

  void start() throws IOException {
    if (plan.brokers() == 1) {
      node = new Node(format(CONTROLLER_ID, "broker,controller", "PLAINTEXT://" + soleBroker + ",CONTROLLER://" + controller));
      return;
    }
    node = new Node(format(CONTROLLER_ID, "controller", "CONTROLLER://" + controller));
    for (int number = 0; number < plan.brokers(); number++) {
      String address = freeAddress();
      processes.add(new BrokerProcess(address, format(Integer.toString(number), "broker", "PLAINTEXT://" + address)));
    }
    for (BrokerProcess process : processes) {
      process.await();
    }
  }

  /** The addresses of the brokers that have not failed, as `bootstrap.servers` takes them. */
  String addresses() {
    return processes.isEmpty() ? soleBroker
        : processes.stream().filter(BrokerProcess::isServing).map(process -> process.address).collect(Collectors.joining(","));
  }

  /** Plays an event's `fail`, and returns when the brokers have been told to come back. */
  void fail(JsonNode fail, Clock clock) throws IOException, InterruptedException {
    double now = clock.now();
    String how = fail.get("how").asText();
    List<BrokerProcess> failing = Plan.list(fail.get("brokers")).stream().map(number -> processes.get(number.asInt())).toList();
    for (BrokerProcess process : failing) {
      process.fail(how);
    }
    if (fail.get("down_for").isNumber()) {
      clock.waitUntil(now + fail.get("down_for").asDouble());
      for (BrokerProcess process : failing) {
        process.bringBack(how);
      }
    }
  }

  void deleteExpired() throws ReflectiveOperationException {
    if (processes.isEmpty()) {
      node.deleteExpired();
    }
  }

  void stop() throws IOException, InterruptedException {
    for (BrokerProcess process : processes) {
      process.end();
    }
    if (node != null) {
      node.stop();
    }
    Utils.delete(folder.toFile());
  }

  private Path format(String nodeId, String roles, String listeners) throws IOException {
    Properties settings = new Properties();
    settings.put("process.roles", roles);
    settings.put("node.id", nodeId);
    settings.put("listeners", listeners);
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("controller.quorum.voters", CONTROLLER_ID + "@" + controller);
    settings.put("offsets.topic.replication.factor", "1");
    settings.put("offsets.topic.num.partitions", "1");
    settings.put("log.cleaner.dedupe.buffer.size", "2097152");
    // A broker's own deletion passes count from an unknown moment of its start, so the lab calls for each.
    settings.put("log.initial.task.delay.ms", Plan.millis(3_600));
    settings.put("group.initial.rebalance.delay.ms", Plan.millis(plan.root.at("/broker/initial_rebalance_delay").asDouble()));
    settings.put("share.coordinator.state.topic.replication.factor", "1");
    settings.put("share.coordinator.state.topic.min.isr", "1");
    settings.put("share.coordinator.state.topic.num.partitions", "1");
    settings.put("group.share.partition.max.record.locks", plan.group.path("partition_max_record_locks").asText("2000"));
    settings.put("group.share.delivery.count.limit", plan.group.path("delivery_count_limit").asText("5"));
    return Node.format(settings, id, folder);
  }

  private static String freeAddress() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      return "127.0.0.1:" + socket.getLocalPort();
    }
  }
}
