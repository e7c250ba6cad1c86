package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.TopicPartition;

/** Plays a lagsim scenario on real brokers. Arguments: LAGSIM SCENARIO OUT_DIR [SECONDS...]. */
public final class Lab {
  /** From the end of the warm-up to the first pod's joining: time to create the topics. */
  private static final double SET_UP = 7;
  /** Kafka's own delay before its first deletion pass, counted here from the scenario's start. */
  private static final double FIRST_RETENTION_PASS = 30;
  private static final AtomicReference<Exception> FAILURE = new AtomicReference<>();

  private final Plan plan;
  private final Cluster cluster;
  private final Clock clock;
  private final Ledger ledger = new Ledger();
  private final AtomicBoolean isPaused = new AtomicBoolean();
  private final Set<TopicPartition> stuck = ConcurrentHashMap.newKeySet();
  private final Fleet fleet;

  interface Task {
    void run() throws Exception;
  }

  private Lab(Plan plan, Cluster cluster) {
    this.plan = plan;
    this.cluster = cluster;
    stuck.addAll(Plan.partitions(plan.group.path("stuck_on")));
    clock = new Clock(System.nanoTime() + (long) ((SET_UP - plan.joinsAt()) * 1e9));
    fleet = new Fleet(new Pod.Setting(plan, cluster.addresses(), clock, ledger, isPaused, stuck));
  }

  public static void main(String[] args) {
    int status = 0;
    try {
      if (args.length < 3 || Files.exists(Path.of(args[2], "observed.csv"))) {
        throw new IllegalArgumentException("usage: play SCENARIO OUT_DIR [SECONDS...], with no recording in OUT_DIR yet");
      }
      Plan plan = new Plan(args[0], Path.of(args[1]));
      Cluster cluster = new Cluster(plan);
      try {
        cluster.start();
        Topics.placeTheCoordinator(cluster.addresses(), plan);
        WarmUp.run(cluster.addresses(), plan);
        if (plan.group.has("cpu_limit")) {
          Cpu.confineTheLab();
        }
        Lab lab = new Lab(plan, cluster);
        try {
          lab.play(Path.of(args[2]), List.of(args).subList(3, args.length));
        } finally {
          lab.fleet.end();
        }
      } finally {
        cluster.stop();
      }
    } catch (Exception error) {
      System.err.println("error: " + error);
      status = 2;
    }
    Runtime.getRuntime().halt(status);
  }

  static void spawn(Task task) {
    Thread thread = new Thread(() -> {
      try {
        task.run();
      } catch (Exception error) {
        FAILURE.compareAndSet(null, error);
      }
    });
    thread.setDaemon(true);
    thread.start();
  }

  static void run(String... command) throws IOException, InterruptedException {
    Process process = new ProcessBuilder(command)
        .redirectOutput(ProcessBuilder.Redirect.DISCARD).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    if (process.waitFor() != 0) {
      throw new IOException("this command failed: " + String.join(" ", command));
    }
  }

  private void play(Path out, List<String> captures) throws Exception {
    Admin admin = Admin.create(Map.of("bootstrap.servers", cluster.addresses()));
    List<TopicPartition> partitions = Topics.create(admin, plan);
    Offsets offsets = new Offsets(cluster, partitions, plan);
    Observer observer = new Observer(admin, cluster.addresses(), partitions, offsets, plan.client() == Plan.Client.SHARE);
    isPaused.set(plan.group.get("paused").asBoolean());
    fleet.start();
    Traffic traffic = new Traffic(plan, cluster.addresses());
    long backlog = traffic.writeBacklog(clock);
    // The first run of each loads its classes, and would be late.
    clock.waitUntil(-4);
    observer.row(0);
    if (!captures.isEmpty()) {
      observer.describe();
    }
    clock.waitUntil(-0.5);
    boolean isReady = observer.isShareGroup() ? observer.sharing() == fleet.size() : fleet.partitions() == observer.partitions().size();
    if (clock.now() > 0 || fleet.size() > 0 && !isReady) {
      throw FAILURE.get() != null ? FAILURE.get() : new IllegalStateException("the group was not ready in time; try on a quieter machine");
    }

    if (!plan.producer.isMissingNode()) {
      spawn(() -> traffic.play(clock, plan.duration()));
    }
    plan.root.path("event").forEach(event -> spawn(() -> fire(event, observer)));
    spawn(() -> {
      for (double at = FIRST_RETENTION_PASS; at < plan.duration(); at += plan.root.at("/topic/t/retention_check").asDouble()) {
        clock.waitUntil(at);
        cluster.deleteExpired();
      }
    });
    StringBuffer described = new StringBuffer();
    spawn(() -> {
      for (String second : captures) {
        clock.waitUntil(Double.parseDouble(second));
        described.append(observer.describe());
      }
    });
    StringBuilder observed = new StringBuilder(observer.header());
    for (int second = 0; second <= plan.duration(); second++) {
      clock.waitUntil(second);
      observed.append(observer.row(second));
    }
    String totals = "path,value\ntopic.t.written," + (observer.written() - backlog) + "\n"
        + "producer.p.failed," + traffic.failed() + "\n" + ledger.totals(observer.passed());
    if (FAILURE.get() != null) {
      throw FAILURE.get();
    }
    Files.createDirectories(out);
    Files.writeString(out.resolve("observed.csv"), observed);
    Files.writeString(out.resolve("totals.csv"), totals);
    if (!captures.isEmpty()) {
      Files.writeString(out.resolve("describe.txt"), described);
    }
  }

  private void fire(JsonNode event, Observer observer) throws Exception {
    clock.waitUntil(event.get("at").asDouble());
    if (event.has("crash")) {
      fleet.crash(event.get("crash"));
    }
    if (event.has("deploy")) {
      spawn(() -> fleet.deploy(event.get("deploy"), observer::isSettled));
    }
    if (event.has("fail")) {
      spawn(() -> cluster.fail(event.get("fail"), clock));
    }
    stuck.removeAll(Plan.partitions(event.at("/reset/partitions")));
    JsonNode set = event.at("/set/group/g");
    int consumers = fleet.size();
    boolean wasPaused = isPaused.getAndSet(set.path("paused").asBoolean(isPaused.get()));
    fleet.scaleTo(set.path("consumers").asInt(consumers));
    if (event.has("lasts")) {
      clock.waitUntil(event.get("at").asDouble() + event.get("lasts").asDouble());
      isPaused.set(wasPaused);
      fleet.scaleTo(consumers);
    }
  }
}
