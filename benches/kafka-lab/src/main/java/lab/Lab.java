package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;

/** Plays a lagsim scenario on a real broker. Arguments: LAGSIM SCENARIO OUT_DIR [SECONDS...]. */
public final class Lab {
  /** From the broker's start to the scenario's: time for the backlog and the first rebalance. */
  private static final double WARM_UP = 25;
  /** Kafka's own delay before its first deletion pass, counted here from the scenario's start. */
  private static final double FIRST_RETENTION_PASS = 30;
  private static final AtomicReference<Exception> FAILURE = new AtomicReference<>();

  private final Plan plan;
  private final String broker;
  private final Clock clock = new Clock(System.nanoTime() + (long) (WARM_UP * 1e9));
  private final Ledger ledger = new Ledger();
  private final AtomicBoolean isPaused = new AtomicBoolean();
  private final List<Member> members = new ArrayList<>();

  interface Task {
    void run() throws Exception;
  }

  private Lab(Plan plan, String broker) {
    this.plan = plan;
    this.broker = broker;
  }

  public static void main(String[] args) {
    int status = 0;
    try {
      if (args.length < 3 || Files.exists(Path.of(args[2], "observed.csv"))) {
        throw new IllegalArgumentException("usage: play SCENARIO OUT_DIR [SECONDS...], with no recording in OUT_DIR yet");
      }
      Plan plan = new Plan(args[0], Path.of(args[1]));
      Broker broker = new Broker(WARM_UP + FIRST_RETENTION_PASS, plan.topic.get("retention_check").asDouble());
      try {
        new Lab(plan, broker.address).play(Path.of(args[2]), List.of(args).subList(3, args.length));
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
    Observer observer = createTopic(Admin.create(Map.of("bootstrap.servers", broker)));
    Traffic traffic = new Traffic(plan, broker);
    traffic.writeBacklog(clock);
    isPaused.set(plan.group.get("paused").asBoolean());
    scaleTo(plan.group.get("consumers").asInt(), 0);
    if (!captures.isEmpty()) {
      // The tool's first run loads its classes, and would be late.
      clock.waitUntil(-5);
      observer.describe();
    }
    clock.waitUntil(-0.5);
    int owned = members.stream().mapToInt(member -> member.partitions).sum();
    if (clock.now() > 0 || !members.isEmpty() && owned != observer.partitions().size()) {
      throw new IllegalStateException("the group was not ready in time; try on a quieter machine");
    }

    double duration = plan.root.get("duration").asDouble();
    if (!plan.producer.isMissingNode()) {
      spawn(() -> traffic.play(clock, duration));
    }
    plan.root.path("event").forEach(event -> spawn(() -> fire(event)));
    StringBuffer described = new StringBuffer();
    spawn(() -> {
      for (String second : captures) {
        clock.waitUntil(Double.parseDouble(second));
        described.append(observer.describe());
      }
    });
    StringBuilder observed = new StringBuilder(observer.header());
    for (int second = 0; second <= duration; second++) {
      clock.waitUntil(second);
      observed.append(observer.row(second));
    }
    long written = observer.written() - plan.topic.get("backlog").asLong();
    String totals = "path,value\ntopic.t.written," + written + "\n" + ledger.totals(observer.passed());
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

  /** The group starts with its offsets at the start of the backlog, as in lagsim. */
  private Observer createTopic(Admin admin) throws Exception {
    int count = plan.topic.get("partitions").asInt();
    Map<String, String> settings = Map.of(
        "retention.ms", Plan.millis(plan.topic.get("retention").asDouble()),
        "segment.ms", Plan.millis(plan.topic.get("segment_time").asDouble()));
    admin.createTopics(List.of(new NewTopic("t", count, (short) 1).configs(settings))).all().get();
    List<TopicPartition> partitions = IntStream.range(0, count).mapToObj(number -> new TopicPartition("t", number)).toList();
    admin.alterConsumerGroupOffsets("g", partitions.stream().collect(Collectors.toMap(one -> one, one -> new OffsetAndMetadata(0)))).all().get();
    return new Observer(admin, broker, partitions);
  }

  private void fire(JsonNode event) {
    double startup = plan.group.get("startup").asDouble();
    clock.waitUntil(event.get("at").asDouble());
    for (int ordinal = 0; ordinal < event.at("/crash/consumers").asInt(); ordinal++) {
      members.get(ordinal).hasCrashed = true;
      members.set(ordinal, launch(ordinal, startup));
    }
    JsonNode set = event.at("/set/group/g");
    int consumers = members.size();
    boolean wasPaused = isPaused.getAndSet(set.path("paused").asBoolean(isPaused.get()));
    scaleTo(set.path("consumers").asInt(consumers), startup);
    if (event.has("lasts")) {
      clock.waitUntil(event.get("at").asDouble() + event.get("lasts").asDouble());
      isPaused.set(wasPaused);
      scaleTo(consumers, startup);
    }
  }

  private synchronized void scaleTo(int count, double startup) {
    while (members.size() > count) {
      members.remove(members.size() - 1).isStopping = true;
    }
    while (members.size() < count) {
      members.add(launch(members.size(), startup));
    }
  }

  private Member launch(int ordinal, double startup) {
    double at = clock.now() + startup;
    Member member = new Member(ordinal, plan.group, broker, clock, ledger, isPaused);
    spawn(() -> {
      clock.waitUntil(at);
      member.run();
    });
    return member;
  }
}
