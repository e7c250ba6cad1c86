"""One librdkafka consumer, which the lab starts with its job as JSON.

It prints how many partitions it owns, and each message that it finishes.
"""

import json
import math
import signal
import struct
import sys
import threading
import time
from typing import Any

from confluent_kafka import Consumer, TopicPartition

# The time between its commits counts from its creation.
COMMIT_PERIOD = 5
# It is created this much early, so that a commit lands before the reading of the same second, as in lagsim.
HEAD_START = 0.4


class Pod:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.is_stopping = threading.Event()
        self.owned = 0

    def now(self) -> float:
        return time.time() - float(self.job["zero"])

    def wait_until(self, moment: float) -> None:
        time.sleep(max(0.0, moment - self.now()))

    def on_assign(self, consumer: Consumer, added: list[TopicPartition]) -> None:
        self.owned += len(added)
        print("owns", self.owned, flush=True)
        if self.now() < 0:
            if self.job["settings"]["partition.assignment.strategy"] == "cooperative-sticky":
                consumer.incremental_assign(added)
            else:
                consumer.assign(added)
            consumer.pause(added)

    def on_revoke(self, _: Consumer, revoked: list[TopicPartition]) -> None:
        self.owned -= len(revoked)

    def run(self) -> None:
        joins_at = self.job["joins_at"]
        # A pod that is there from the start has its commits in step with the scenario's clock.
        in_step = math.floor(joins_at / COMMIT_PERIOD) * COMMIT_PERIOD
        self.wait_until((in_step if joins_at < 0 else joins_at) - HEAD_START)
        consumer = Consumer(self.job["settings"])
        self.wait_until(joins_at)
        consumer.subscribe(self.job["topics"], on_assign=self.on_assign, on_revoke=self.on_revoke)
        while self.now() < 0:
            consumer.poll(0.005)
        consumer.resume(consumer.assignment())
        self.consume(consumer)
        consumer.close()

    def consume(self, consumer: Consumer) -> None:
        service = self.job["service"]
        deadline = 0.0
        while not self.is_stopping.is_set() and self.now() < self.job["duration"] + 5:
            message = consumer.poll(0)
            if message is None:
                message = consumer.poll(0.1)
                deadline = self.now()
            if message is None or message.error():
                continue
            # One late wake-up is made good by the next.
            deadline = max(deadline, self.now() - service) + service
            self.wait_until(deadline)
            (sent_at,) = struct.unpack_from(">d", message.value() or b"")
            place = (message.topic(), message.partition(), message.offset())
            print("finished", *place, self.now() - sent_at, flush=True)


if __name__ == "__main__":
    pod = Pod(json.loads(sys.argv[1]))
    signal.signal(signal.SIGTERM, lambda *_: pod.is_stopping.set())
    pod.run()
