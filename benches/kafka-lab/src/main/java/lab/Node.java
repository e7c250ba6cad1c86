package lab;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.Writer;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Properties;
import java.util.stream.Stream;
import kafka.log.LogManager;
import kafka.server.BrokerServer;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import scala.Option;

/** A single-node KRaft broker on 127.0.0.1, with its data in a temporary folder. */
final class Broker {
  final String address = "127.0.0.1:" + freePort();
  private final Path folder = Files.createTempDirectory("kafka-lab");
  private final KafkaRaftServer server;

  Broker(Plan plan) throws IOException {
    String controller = "127.0.0.1:" + freePort();
    Properties settings = new Properties();
    settings.put("process.roles", "broker,controller");
    settings.put("node.id", "1");
    settings.put("listeners", "PLAINTEXT://" + address + ",CONTROLLER://" + controller);
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("controller.quorum.voters", "1@" + controller);
    settings.put("log.dirs", folder.resolve("logs").toString());
    settings.put("offsets.topic.replication.factor", "1");
    settings.put("offsets.topic.num.partitions", "1");
    settings.put("log.cleaner.dedupe.buffer.size", "2097152");
    // Its own deletion passes count from an unknown moment of its start, so the lab calls for each.
    settings.put("log.initial.task.delay.ms", Plan.millis(3_600));
    settings.put("group.initial.rebalance.delay.ms", Plan.millis(plan.root.at("/broker/initial_rebalance_delay").asDouble()));
    settings.put("share.coordinator.state.topic.replication.factor", "1");
    settings.put("share.coordinator.state.topic.min.isr", "1");
    settings.put("share.coordinator.state.topic.num.partitions", "1");
    settings.put("group.share.partition.max.record.locks", plan.group.path("partition_max_record_locks").asText("2000"));
    settings.put("group.share.delivery.count.limit", plan.group.path("delivery_count_limit").asText("5"));
    Path file = folder.resolve("server.properties");
    try (Writer out = Files.newBufferedWriter(file)) {
      settings.store(out, null);
    }
    String[] format = {"format", "--cluster-id=" + Uuid.randomUuid(), "-c", file.toString()};
    StorageTool.execute(format, new PrintStream(OutputStream.nullOutputStream()));
    server = new KafkaRaftServer(KafkaConfig.fromProps(settings), Time.SYSTEM);
    server.startup();
  }

  /** One deletion pass, by the code that the broker's own timer would run. */
  void deleteExpired() throws ReflectiveOperationException {
    Field field = KafkaRaftServer.class.getDeclaredField("broker");
    field.setAccessible(true);
    BrokerServer broker = (BrokerServer) ((Option<?>) field.get(server)).get();
    Method cleanUp = LogManager.class.getDeclaredMethod("cleanupLogs");
    cleanUp.setAccessible(true);
    cleanUp.invoke(broker.logManager());
  }

  void stop() throws IOException {
    server.shutdown();
    server.awaitShutdown();
    try (Stream<Path> files = Files.walk(folder)) {
      files.sorted(Comparator.reverseOrder()).forEach(path -> path.toFile().delete());
    }
  }

  private static int freePort() throws IOException {
    try (ServerSocket socket = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"))) {
      return socket.getLocalPort();
    }
  }
}
