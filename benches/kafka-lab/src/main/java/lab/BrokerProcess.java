package lab;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;

/** A broker in a process of its own, so that the lab can kill, stop or freeze it. */
public final class BrokerProcess {
  final String address;
  private final Path settings;
  private volatile Process process;
  private volatile boolean isServing;

  BrokerProcess(String address, Path settings) throws IOException {
    this.address = address;
    this.settings = settings;
    launch();
  }

  /** The broker's own process. It obeys `start` and `stop`, and ends when the lab closes its input. */
  public static void main(String[] args) throws IOException {
    BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    Node node = null;
    try {
      for (String order = orders.readLine(); order != null; order = orders.readLine()) {
        if (order.equals("start")) {
          node = new Node(Path.of(args[0]));
        } else {
          node.stop();
        }
        System.out.println("done");
      }
    } catch (RuntimeException error) {
      System.err.println("error: a broker failed: " + error);
    }
    Runtime.getRuntime().halt(0);
  }

  boolean isServing() {
    return isServing;
  }

  /** Waits until the broker has carried out its last order. */
  void await() throws IOException {
    if (process.inputReader().readLine() == null) {
      throw new IOException("the broker at " + address + " has ended");
    }
  }

  /** `how` is `kill`, `stop` or `hang`, as in a scenario. */
  void fail(String how) throws IOException, InterruptedException {
    isServing = false;
    switch (how) {
      case "kill" -> end();
      case "hang" -> signal("STOP");
      default -> order("stop");
    }
  }

  /** Undoes {@link #fail}. */
  void bringBack(String how) throws IOException, InterruptedException {
    switch (how) {
      case "kill" -> launch();
      case "hang" -> signal("CONT");
      default -> order("start");
    }
    isServing = true;
  }

  void end() throws InterruptedException {
    process.destroyForcibly().waitFor();
  }

  private void launch() throws IOException {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    process = new ProcessBuilder(
        java, "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", System.getProperty("java.class.path"),
        BrokerProcess.class.getName(), settings.toString())
        .redirectError(ProcessBuilder.Redirect.INHERIT).start();
    order("start");
    isServing = true;
  }

  private void order(String word) throws IOException {
    process.outputWriter().append(word).append('\n').flush();
  }

  private void signal(String name) throws IOException, InterruptedException {
    Lab.run("sh", "-c", "kill -" + name + " " + process.pid());
  }
}
