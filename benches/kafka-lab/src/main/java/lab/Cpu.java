package lab;

import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.nio.file.Files;
import java.nio.file.Path;

/** A real limit of one core: the workers share the second core, and the rest of the lab keeps to the first. */
final class Cpu {
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  private Cpu() {}

  static void confineTheLab() throws IOException, InterruptedException {
    Lab.run("taskset", "--all-tasks", "--pid", "--cpu-list", "0", Long.toString(ProcessHandle.current().pid()));
  }

  static void confineThisWorker() throws IOException, InterruptedException {
    String thread = Files.readSymbolicLink(Path.of("/proc/thread-self")).getFileName().toString();
    Lab.run("taskset", "--pid", "--cpu-list", "1", thread);
  }

  /** Returns when this thread has had so many seconds of CPU time. */
  static void burn(double seconds) {
    long until = THREADS.getCurrentThreadCpuTime() + Math.round(seconds * 1e9);
    while (THREADS.getCurrentThreadCpuTime() < until) {
      Thread.onSpinWait();
    }
  }
}
