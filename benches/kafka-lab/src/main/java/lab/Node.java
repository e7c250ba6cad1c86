package lab;

import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.io.Writer;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Properties;
import kafka.log.LogManager;
import kafka.server.BrokerServer;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import kafka.tools.StorageTool;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.common.utils.Utils;
import scala.Option;

/** One KRaft node in this JVM: a broker, a controller, or both. */
final class Node {
  private final KafkaRaftServer server;

  Node(Path settings) throws IOException {
    server = new KafkaRaftServer(KafkaConfig.fromProps(Utils.loadProps(settings.toString())), Time.SYSTEM);
    server.startup();
  }

  /** Makes a node's data folder inside `folder`, and returns the file of its settings. */
  static Path format(Properties settings, Uuid cluster, Path folder) throws IOException {
    String name = "node-" + settings.get("node.id");
    settings.put("log.dirs", folder.resolve(name).toString());
    Path file = folder.resolve(name + ".properties");
    try (Writer out = Files.newBufferedWriter(file)) {
      settings.store(out, null);
    }
    String[] format = {"format", "--cluster-id=" + cluster, "-c", file.toString()};
    StorageTool.execute(format, new PrintStream(OutputStream.nullOutputStream()));
    return file;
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

  /** A controlled shutdown. */
  void stop() {
    server.shutdown();
    server.awaitShutdown();
  }
}
