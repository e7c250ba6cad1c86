package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.admin.Admin;

/** Plays a lagsim scenario on a real broker. Arguments: LAGSIM SCENARIO OUT_DIR [SECONDS...]. */
public final class Lab {
  /** From the end of the warm-up to the first pod's joining: time to create the topics. */
  private static final double SET_UP = 7;
  /** Kafka's own delay before its first deletion pass, counted here from the scenario's start. */
  private static final double FIRST_RETENTION_PASS = 30;
  private static final AtomicReference<Exception> FAILURE = new AtomicReference<>();

  private final Plan plan;
  private final Broker broker;
  private final Clock clock;
  private final Ledger ledger = new Ledger();
  private final AtomicBoolean isPaused = new AtomicBoolean();
  private final Fleet fleet;

  interface Task {
    void run() throws Exception;
  }

  private Lab(Plan plan, Broker broker) {
    this.plan = plan;
    this.broker = broker;
    clock = new Clock(System.nanoTime() + (long) ((SET_UP - plan.joinsAt()) * 1e9));
    fleet = new Fleet(new Pod.Setting(plan, broker.address, clock, ledger, isPaused));
  }

  public static void main(String[] args) {
    int status = 0;
    try {
      if (args.length < 3 || Files.exists(Path.of(args[2], "observed.csv"))) {
        throw new IllegalArgumentException("usage: play SCENARIO OUT_DIR [SECONDS...], with no recording in OUT_DIR yet");
      }
      Plan plan = new Plan(args[0], Path.of(args[1]));
      Broker broker = new Broker(plan);
      try {
        WarmUp.run(broker.address, plan.client() == Plan.Client.SHARE);
        Lab lab = new Lab(plan, broker);
        try {
          lab.play(Path.of(args[2]), List.of(args).subList(3, args.length));
        } finally {
          lab.fleet.end();
        }
      } finally {
        broker.stop();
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

  private void play(Path out, List<String> captures) throws Exception {
    Admin admin = Admin.create(Map.of("bootstrap.servers", broker.address));
    Observer observer = new Observer(admin, broker.address, Topics.create(admin, plan), plan.client() == Plan.Client.SHARE);
    isPaused.set(plan.group.get("paused").asBoolean());
    fleet.start();
    Traffic traffic = new Traffic(plan, broker.address);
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
        broker.deleteExpired();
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
    String totals = "path,value\ntopic.t.written," + (observer.written() - backlog) + "\n" + ledger.totals(observer.passed());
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
