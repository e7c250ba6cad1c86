package lab;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.common.TopicPartition;

/** One pod, with a real consumer in it. */
abstract class Pod {
  /** What all pods of a run share. The first record of each partition in `stuck` is poison, until a reset passes it. */
  record Setting(Plan plan, String broker, Clock clock, Ledger ledger, AtomicBoolean isPaused, Set<TopicPartition> stuck) {}

  volatile boolean isStopping;
  volatile boolean hasCrashed;
  volatile int partitions;
  /** Whether the pod has been through a rebalance. */
  volatile boolean hasJoined;
  final CountDownLatch ended = new CountDownLatch(1);
  final Setting setting;
  final int ordinal;
  /** The seconds that the pod takes for one message, and the second at which it subscribes. */
  final double service;
  final double joinsAt;

  /** `own` is the named pod's table for its first process, and a missing node for any other. */
  Pod(Setting setting, int ordinal, JsonNode own, double joinsAt) {
    this.setting = setting;
    this.ordinal = ordinal;
    this.service = own.path("service").asDouble(setting.plan().group.get("service").asDouble()) / own.path("speed").asDouble(1);
    this.joinsAt = joinsAt;
  }

  /** Consumes from `joinsAt` until it is stopped, or crashes. */
  abstract void run() throws Exception;

  void stop() {
    isStopping = true;
  }

  void crash() {
    hasCrashed = true;
  }
}
