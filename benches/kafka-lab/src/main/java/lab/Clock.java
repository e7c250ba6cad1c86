package lab;

import java.util.concurrent.locks.LockSupport;

/** Seconds from the start of the scenario; negative while the lab warms up. */
record Clock(long zeroNanos) {
  double now() {
    return (System.nanoTime() - zeroNanos) / 1e9;
  }

  /** Waiting for a deadline costs no CPU, and one late wake-up is made good by the next. */
  void waitUntil(double deadline) {
    for (double left = deadline - now(); left > 0; left = deadline - now()) {
      LockSupport.parkNanos((long) (left * 1e9));
    }
  }
}
