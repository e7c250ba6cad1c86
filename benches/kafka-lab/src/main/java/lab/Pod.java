package lab;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;

/** One pod, with a real consumer in it. */
abstract class Pod {
  /** What all pods of a run share. */
  record Setting(Plan plan, String broker, Clock clock, Ledger ledger, AtomicBoolean isPaused) {}

  volatile boolean isStopping;
  volatile boolean hasCrashed;
  volatile int partitions;
  /** Whether it has been through a rebalance. */
  volatile boolean hasJoined;
  final CountDownLatch ended = new CountDownLatch(1);
  final Setting setting;
  final int ordinal;
  /** The seconds that it takes for one message, and the second at which it subscribes. */
  final double service;
  final double joinsAt;

  Pod(Setting setting, int ordinal, double speed, double joinsAt) {
    this.setting = setting;
    this.ordinal = ordinal;
    this.service = setting.plan().group.get("service").asDouble() / speed;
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
