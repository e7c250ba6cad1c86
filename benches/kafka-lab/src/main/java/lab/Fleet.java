package lab;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;

/** The group's pods: scaling, crashes and deploys. */
final class Fleet {
  /** How often a deploy looks whether it can go on, in seconds. */
  private static final double LOOK = 0.05;

  private final Pod.Setting setting;
  private final Plan plan;
  private final Clock clock;
  private final double startup;
  private final List<Pod> pods = new ArrayList<>();
  private final List<Pod> everyPod = new ArrayList<>();
  private final Set<Integer> launched = new HashSet<>();

  Fleet(Pod.Setting setting) {
    this.setting = setting;
    plan = setting.plan();
    clock = setting.clock();
    startup = plan.group.get("startup").asDouble();
  }

  synchronized int size() {
    return pods.size();
  }

  synchronized int partitions() {
    return pods.stream().mapToInt(pod -> pod.partitions).sum();
  }

  synchronized void start() {
    for (int ordinal = 0; ordinal < plan.group.get("consumers").asInt(); ordinal++) {
      pods.add(launch(ordinal, plan.joinsAt(ordinal)));
    }
  }

  synchronized void scaleTo(int count) {
    while (pods.size() > count) {
      pods.remove(pods.size() - 1).stop();
    }
    while (pods.size() < count) {
      pods.add(launch(pods.size(), clock.now() + startup));
    }
  }

  synchronized void crash(JsonNode crash) {
    int first = crash.has("pod") ? plan.ordinalOf(crash.get("pod").asText()) : 0;
    for (int ordinal = first; ordinal < first + crash.get("consumers").asInt(); ordinal++) {
      replace(ordinal, crash.path("down_for").asDouble()).crash();
    }
  }

  void deploy(JsonNode deploy, Callable<Boolean> isSettled) throws Exception {
    List<Pod> old = new ArrayList<>();
    synchronized (this) {
      pods.forEach(pod -> old.add(0, pod));
    }
    old.removeIf(pod -> deploy.has("pod") && pod.ordinal != plan.ordinalOf(deploy.get("pod").asText()));
    if (deploy.has("max_surge")) {
      rollingUpdate(old, deploy.get("max_surge").asInt(), deploy.get("max_unavailable").asInt());
      return;
    }
    for (Pod pod : old) {
      pod.stop();
      pod.ended.await();
      replace(pod.ordinal, 0);
      while (!pod(pod.ordinal).hasJoined || !isSettled.call()) {
        clock.waitUntil(clock.now() + LOOK);
      }
    }
  }

  /** Ends what would outlive the lab. */
  synchronized void end() {
    everyPod.forEach(Pod::crash);
  }

  /** As Kubernetes does it: a pod is available once it has started, whatever its group is doing. */
  private void rollingUpdate(List<Pod> old, int surge, int unavailable) {
    List<Pod> fresh = new ArrayList<>();
    int stopped = 0;
    while (stopped < old.size()) {
      long ready = fresh.stream().filter(pod -> pod.joinsAt <= clock.now()).count();
      while (stopped < Math.min(old.size(), ready + unavailable)) {
        old.get(stopped++).stop();
      }
      while (fresh.size() < Math.min(old.size(), stopped + surge)) {
        int ordinal = old.get(fresh.size()).ordinal;
        replace(ordinal, 0);
        fresh.add(pod(ordinal));
      }
      clock.waitUntil(clock.now() + LOOK / 10);
    }
  }

  private synchronized Pod pod(int ordinal) {
    return pods.get(ordinal);
  }

  /** Orders a new pod after a `delay` in seconds, and returns the old one. */
  private synchronized Pod replace(int ordinal, double delay) {
    return pods.set(ordinal, launch(ordinal, clock.now() + delay + startup));
  }

  private Pod launch(int ordinal, double joinsAt) {
    JsonNode own = launched.add(ordinal) ? plan.pod(ordinal) : MissingNode.getInstance();
    Pod pod = switch (plan.client()) {
      case JAVA -> new JavaPod(setting, ordinal, own, joinsAt);
      case LIBRDKAFKA -> new LibrdkafkaPod(setting, ordinal, own, joinsAt);
      case SHARE -> new SharePod(setting, ordinal, own, joinsAt);
      case PARALLEL -> new ParallelPod(setting, ordinal, own, joinsAt);
    };
    everyPod.add(pod);
    Lab.spawn(() -> {
      pod.run();
      pod.ended.countDown();
    });
    return pod;
  }
}
