"""The 12 queues on SimPy at its fastest: two processes and two timeouts a message, no resources.

Prints the nanoseconds a message and the mean latency in seconds.
"""

import random
import time
from collections import deque
from collections.abc import Generator

import simpy

Steps = Generator[simpy.Event, None, None]


class Queue:
    def __init__(self, env: simpy.Environment, latencies: list[float]) -> None:
        self.env, self.latencies = env, latencies
        self.waiting: deque[float] = deque()
        self.wake: simpy.Event | None = None

    def produce(self) -> Steps:
        while True:
            yield self.env.timeout(random.expovariate(800))
            self.waiting.append(self.env.now)
            if self.wake:
                self.wake.succeed()
                self.wake = None

    def consume(self) -> Steps:
        while True:
            if not self.waiting:
                self.wake = self.env.event()
                yield self.wake
            yield self.env.timeout(random.expovariate(1000))
            self.latencies.append(self.env.now - self.waiting.popleft())


def main() -> None:
    random.seed(1)
    env = simpy.Environment()
    latencies: list[float] = []
    for queue in [Queue(env, latencies) for _ in range(12)]:
        env.process(queue.produce())
        env.process(queue.consume())
    began = time.perf_counter()
    env.run(until=100)
    print((time.perf_counter() - began) * 1e9 / len(latencies), sum(latencies) / len(latencies))


main()
