"""Four real incidents: take snapshots, ask for advice, carry the first playbook out as printed, and verify it.

usage: python3 close_the_loop.py [--live] [INCIDENT...]

With --live, lagsim reads the broker itself. The script needs what commands.py does, and a quiet machine for seven minutes.
"""

import json
import sys
import threading
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer, TopicPartition
from rig import Rig, started, wait_until
from workload import Workload

PARTITIONS = 4
# Nobody waits for the usual 15 minutes and 4 hours here.
TERMS = "--deploy-time 1m --code-time 1m"
IS_LIVE = "--live" in sys.argv


@dataclass
class Incident:
    name: str
    pods: int
    # For each partition.
    backlog: int
    rate: int
    properties: str
    first_pod: str = ""
    flags: str = ""


INCIDENTS = [
    Incident("few-pods", 2, 2500, 30, "lab.service.ms=20\nmax.poll.records=20"),
    Incident("slow-pod", 2, 2500, 12, "lab.service.ms=20\nmax.poll.records=20", first_pod="lab.service.ms=80"),
    Incident("stuck-record", 2, 100, 16, "lab.service.ms=20\nmax.poll.records=20\nlab.stuck.on=1@70", flags="--service 20ms"),
    Incident("rebalance-loop", 2, 300, 2, "lab.service.ms=100\nmax.poll.interval.ms=12000", flags="--service 100ms"),
]


def send(incident: Incident, rig: Rig, has_ended: threading.Event) -> None:
    began = time.monotonic()
    for second in range(1, 900):
        rig.write(incident.name, [incident.rate] * PARTITIONS)
        if has_ended.wait(began + second - time.monotonic()):
            return


def when_lag_is_gone(incident: Incident, rig: Rig) -> float:
    reader = Consumer({"bootstrap.servers": rig.address, "group.id": "unused", "log_level": 0})

    def lag() -> int:
        committed = sum(rig.committed(incident.name).values())
        return sum(reader.get_watermark_offsets(TopicPartition(incident.name, nth))[1] for nth in range(PARTITIONS)) - committed

    # A group that keeps up is behind by a few seconds' messages.
    wait_until(lambda: lag() <= 2 * PARTITIONS * incident.rate + 20, "lag is gone", 360)
    return time.time()


def snapshots(group: str, count: int, file: str) -> str:
    describe = f"kafka-consumer-groups.sh --bootstrap-server $BROKER --describe --group {group} 2>&1"
    return f"for i in $(seq {count}); do [ $i = 1 ] || sleep 18; date; {describe}; done > {file}"


def first_playbook(incident: Incident, folder: Path, rig: Rig) -> tuple[Any, float]:
    """The playbook, and the moment from which its times count."""
    name = incident.name
    if IS_LIVE:
        source = f"--bootstrap-server $BROKER --group {name}"
    else:
        rig.type(snapshots(name, 5, "lag.txt"), folder)
        source = "lag.txt"
    (folder / "consumer.properties").write_text(f"enable.auto.commit=false\n{incident.properties}")
    rig.type(f"kubectl get --namespace=shop deployment/{name} -o yaml > deployment.yaml", folder)
    line = f"lagsim advise {source} consumer.properties deployment.yaml {incident.flags} {TERMS} --json --out advice"
    playbook = json.loads(rig.type(line, folder))["remedies"][0]
    start = tomllib.loads((folder / "advice/advice.toml").read_text())["starts_at"]
    return playbook, datetime.strptime(start, "%Y-%m-%d %H:%M:%S UTC").replace(tzinfo=UTC).timestamp()


def carry_out(incident: Incident, workload: Workload, folder: Path, rig: Rig) -> str:
    name = incident.name
    playbook, zero = first_playbook(incident, folder, rig)
    steps = [step for step in playbook["steps"] if step["when"] != "afterwards"]
    for step in steps:
        time.sleep(max(0, zero + step["at"] - time.time()))
        if step["effort"] == "command":
            rig.type(step["do"])
        else:
            # The new code of a stuck record's playbook is the same consumer without its fault.
            workload.deploy(step["do"] + ("\nlab.stuck.on=" if step["effort"] == "code" else ""))
    with ThreadPoolExecutor(1) as watch:
        gone = watch.submit(when_lag_is_gone, incident, rig)
        time.sleep(max(0, zero + steps[-1]["check"]["at"] - 20 - time.time()))
        if not IS_LIVE:
            rig.type(snapshots(name, 2, "after.txt"), folder)
        verdict = json.loads(rig.type(f"{steps[-1]['check']['do']} --json", folder, allowed=(0, 1)))
    print(verdict["verdict"], file=sys.stderr)
    forecast, real = playbook["results"]["drained_at"], gone.result() - zero
    return f"| {name} | {playbook['title']} | {forecast:.0f} | {real:.0f} | {'on' if verdict['on_track'] else 'off'} track |"


def play(incident: Incident, rig: Rig) -> str:
    folder = rig.folder / incident.name
    folder.mkdir()
    rig.create_topic(incident.name, PARTITIONS)
    rig.write(incident.name, [incident.backlog] * PARTITIONS)
    earliest = f"--group {incident.name} --reset-offsets --topic {incident.name} --to-earliest --execute"
    rig.type(f"kafka-consumer-groups.sh --bootstrap-server $BROKER {earliest}")
    has_ended = threading.Event()
    threading.Thread(target=send, args=(incident, rig, has_ended), daemon=True).start()
    try:
        with Workload(rig, incident.name, incident.pods, incident.properties, incident.first_pod) as workload:
            time.sleep(25)
            return carry_out(incident, workload, folder, rig)
    finally:
        has_ended.set()


def main() -> None:
    chosen = [incident for incident in INCIDENTS if incident.name in sys.argv] or INCIDENTS
    with started() as rig, ThreadPoolExecutor(len(chosen)) as pool:
        rig.start_kubernetes()
        print("| Incident | First playbook | Forecast drain, s | Real drain, s | `verify` |\n|---|---|--:|--:|---|")
        plays = []
        for incident in chosen:
            plays.append(pool.submit(play, incident, rig))
            # Java processes that start together would slow each other.
            time.sleep(15)
        for one in plays:
            print(one.result(), flush=True)


if __name__ == "__main__":
    main()
