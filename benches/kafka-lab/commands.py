"""Types each kind of command that `lagsim advise` prints, and each undo, and asserts what they change.

usage: python3 commands.py    It needs Maven, and kube-apiserver, etcd, kubectl and promtool on the path.
"""

import json
import tempfile
from pathlib import Path
from typing import Any

from confluent_kafka import Consumer
from rig import Rig, run_all, started, wait_until
from workload import CONTAINERS, Workload

STUCK = "--set group.NAME.stuck_on=1@70 --allow loss"
KEDA = "--set 'group.NAME.autoscale={ min = 1, max = 2 }'"
EXPIRING = "--set \"topic.NAME={backlog_age='9m',retention='10m',segment_time='10s'}\" --set group.NAME.paused=true"
EXPIRING += " --set 'checks=group.NAME.lost == 0' --at 0s"


def scenario(name: str, flags: str, rig: Rig) -> tuple[str, Path]:
    """A group of one pod that does 10 a second. Returns its arguments for lagsim, and the folder to type them in."""
    folder = Path(tempfile.mkdtemp(dir=rig.folder))
    (folder / "s.toml").write_text(
        f"duration = '20m'\ntopic.{name} = {{ partitions = 2, backlog = 600 }}\nproducer.p = {{ topic = '{name}', rate = '4/s' }}\n"
        f"group.{name} = {{ topic = '{name}', service = '100ms', kubernetes.namespace = 'shop' }}\n"
    )
    return f"s.toml {flags.replace('NAME', name)} --size 400x300 --out out", folder


def steps_of(remedy: str, name: str, flags: str, rig: Rig) -> list[Any]:
    arguments, folder = scenario(name, flags, rig)
    advice = json.loads(rig.type(f"lagsim advise {arguments} --seeds 1 --json", folder, allowed=(0, 1)))
    found = [one["steps"] for one in advice["remedies"] if one["name"] == remedy]
    assert found, f"no {remedy} among {[one['name'] for one in advice['remedies']]}"
    return list(found[0])


def pass_a_record(rig: Rig, name: str, flags: str) -> None:
    rig.create_topic(name, 2)
    rig.write(name, [100, 100])
    with Workload(rig, name, 1, "lab.service.ms=1\nlab.stuck.on=1@70"):
        wait_until(lambda: rig.committed(name) == {0: 100, 1: 70}, "the group is stuck")
        step = steps_of("pass-record", name, flags, rig)[0]
        assert " 71" in rig.type(step["do"])
        wait_until(lambda: rig.committed(name) == {0: 100, 1: 100}, "the group is past the record")
        rig.type(step["undo"])
        assert rig.committed(name) == {0: 100, 1: 70}


def move_to_the_end(rig: Rig) -> None:
    rig.create_topic("far", 2)
    rig.write("far", [70, 100])
    with Workload(rig, "far", 1, "lab.service.ms=1\nlab.stuck.on=1@70"):
        wait_until(lambda: rig.committed("far") == {0: 70, 1: 70}, "the group is behind")
        hurry = "--set topic.NAME.backlog=9000 --set group.NAME.consumers=2 --at 1m --allow order,loss"
        rig.type(steps_of("shadow-group", "far", f"{hurry} --by 8m", rig)[0]["do"])
        assert (rig.committed("far"), rig.committed("far-shadow")) == ({0: 70, 1: 100}, {0: 70, 1: 70})
        rig.write("far", [0, 5])
        at_once = "--set 'checks=[\"group.NAME.drained_at < 62s\", \"group.NAME.lost < 19k\"]'"
        printed = rig.type(steps_of("skip-to-end", "far", f"{hurry} {at_once}", rig)[0]["do"])
        assert " 105" in printed and "Error" not in printed, printed


def change_a_topic(rig: Rig) -> None:
    rig.create_topic("log", 2)

    def retention() -> int:
        described = rig.type("kafka-configs.sh --bootstrap-server $BROKER --describe --topic log --all")
        return int(described.split(" retention.ms=")[1].split()[0])

    step = steps_of("longer-retention", "log", EXPIRING, rig)[0]
    rig.type(step["do"])
    wait_until(lambda: 1_700_000 < retention() < 604_800_000, "retention is longer")
    rig.type(step["undo"])
    wait_until(lambda: retention() == 600_000, "retention is back")

    rig.create("kafka.strimzi.io/v1beta2", "KafkaTopic", "the-log", {"partitions": 2, "config": {"segment.ms": 1}})
    step = steps_of("longer-retention", "log", f"{EXPIRING} --set \"topic.log.strimzi={{name='the-log',namespace='shop'}}\"", rig)[0]
    rig.type(step["do"])
    assert rig.get("kafkatopic/the-log")["spec"]["config"]["retention.ms"] > 1_700_000
    rig.type(step["undo"])
    assert rig.get("kafkatopic/the-log")["spec"]["config"] == {"segment.ms": 1, "retention.ms": 600_000}

    Workload(rig, "log", 2, "")
    full = "--set group.NAME.consumers=2 --set producer.p.rate=24/s --allow order"
    step = steps_of("more-partitions", "log", full, rig)[0]
    rig.type("\n".join(line for line in step["do"].splitlines() if line.startswith(("kafka-", "kubectl"))))
    wanted = step["set"]["topic.log.partitions"]
    wait_until(lambda: len(rig.admin.list_topics().topics["log"].partitions) == wanted, "the topic has grown")

    poison = "--set \"group.NAME.errors={ poison = '1%', retries = 'forever' }\" --at 1m"
    rig.type(steps_of("dead-letters", "log", poison, rig)[0]["do"])
    wait_until(lambda: "log-dead-letters" in rig.admin.list_topics().topics, "the dead-letter topic is there")


def raise_a_quota(rig: Rig) -> None:
    entity = "--entity-type=users --entity-name=alice"
    rig.type(f"kafka-configs.sh --bootstrap-server $BROKER --alter {entity} --add-config consumer_byte_rate=3000")
    step = steps_of("higher-quota", "held", "--set group.NAME.quota=3kB/s --set group.NAME.fetch_max_bytes=2kB", rig)[0]
    # With QUOTA unset, the lines show the quotas and change none.
    assert "consumer_byte_rate=3000" in rig.type(step["do"], allowed=(1,))
    describe = f"kafka-configs.sh --bootstrap-server $BROKER --describe {entity}"
    raised = step["do"].rsplit("=", 1)[1]
    assert f"consumer_byte_rate={raised}" in rig.type(f"QUOTA='{entity}'\n{step['do']}\n{describe}")
    assert "consumer_byte_rate=3000" in rig.type(f"QUOTA='{entity}'\n{step['undo']}\n{describe}")


def change_the_pods(rig: Rig) -> None:
    Workload(rig, "app", 1, "")

    def holds(step: Any, name: str, path: str, after: object, before: object) -> None:
        for lines, wanted in [(step["do"], after), (step["undo"], before)]:
            rig.type(lines)
            found = rig.type(f"kubectl get --namespace=shop {name}/app -o 'jsonpath={{.spec.{path}}}'")
            assert found == str(wanted), f"{lines} gives {found}"

    behind = "--set producer.p.rate=12/s"
    holds(steps_of("more-pods", "app", behind, rig)[0], "deployment", "replicas", 2, 1)
    cpu = "--set \"group.NAME={cpu='90ms',cpu_limit='200m',consumers=2}\" --set producer.p.rate=5/s"
    step = steps_of("more-cpu", "app", cpu, rig)[0]
    cores = f"{round(1000 * float(step['set']['group.app.cpu_limit']))}m"
    holds(step, "deployment", "template.spec.containers[0].resources.limits.cpu", cores, "200m")
    capped = f"{behind} --set 'group.NAME.autoscale={{ min = 1, max = 1 }}'"
    holds(steps_of("higher-minimum", "app", capped, rig)[0], "scaledobject", "minReplicaCount", 2, 1)
    asleep = "--set \"group.NAME={consumers=0,autoscale={activation_lag_threshold=900}}\" --set producer.p.rate=0/s"
    step = steps_of("lower-activation", "app", asleep, rig)[0]
    holds(step, "scaledobject", "triggers[0].metadata.activationLagThreshold", 0, 900)
    assert rig.get("scaledobject/app")["spec"]["triggers"][0]["metadata"]["lagThreshold"] == "10"

    for pod, address in [("a", "192.0.2.7"), ("b", "192.0.2.8")]:
        rig.create("v1", "Pod", pod, CONTAINERS)
        status = json.dumps({"status": {"podIP": address, "podIPs": [{"ip": address}]}})
        rig.type(f"kubectl patch --namespace=shop pod/{pod} --subresource=status --type=merge -p '{status}'")
    rig.type(steps_of("replace-pod", "app", "--set 'group.NAME.pod.\"192.0.2.7\".speed=0%'", rig)[0]["do"])
    assert {"a", "b"} & {pod["metadata"]["name"] for pod in rig.get("pods")["items"]} == {"b"}


def apply_a_plan(rig: Rig) -> None:
    goal = "--set producer.p.rate=12/s --set 'checks=group.NAME.drained_at != never' --set group.NAME.autoscale.max=1"
    arguments, folder = scenario("app", f"{goal} --least group.NAME.autoscale.max=1..4", rig)
    rig.type(f"lagsim plan {arguments}", folder)
    rig.type("kubectl patch --namespace=shop scaledobject/app --type=merge --patch-file out/scaledobject-patch.json", folder)
    assert rig.get("scaledobject/app")["spec"]["maxReplicaCount"] == 2
    alert = "--set 'event.too-far.when=group.NAME.lag > 100 and rate(group.NAME.lag, 30s) > 1/s' --set group.NAME.paused=true"
    goal = "--set 'checks=event.too-far.at < 3m' --most event.too-far.for=0s..5m"
    arguments, folder = scenario("app", f"{alert} {goal}", rig)
    assert "1 rules found" in rig.type(f"lagsim plan {arguments} && promtool check rules out/alert-rules.yaml", folder)


def start_consumers(rig: Rig) -> None:
    """Each set of properties that advice prints for a client must let that client read."""
    rig.create_topic("any", 2)
    rig.write("any", [5, 5])
    crash = "--set \"event.e={ at = '2m', crash.group = 'NAME' }\" --set group.NAME.consumers=2 --set topic.NAME.backlog=0"
    troubles = [
        "--set group.NAME.max_poll_interval=20s",
        "--set \"group.NAME={commit='record',commit_time='200ms'}\"",
        "--set \"group.NAME={fetch_time='1s',max_partition_fetch_bytes='1kB'}\"",
        f"{crash} --set 'checks=group.NAME.age.peak < 30s'",
        f"{crash} --set 'checks=group.NAME.rebalances == 0' --set group.NAME.session_timeout=10s",
    ]
    of_librdkafka = ["--set \"group.NAME={queued_max_messages_kbytes=2,fetch_max_bytes='2kB',fetch_time='2ms',service='1ms'}\""]
    for client, more in [("kafka", []), ("librdkafka", of_librdkafka)]:
        printed: set[str] = set()
        for flags in troubles + more:
            arguments, folder = scenario("any", f"{flags} --set group.NAME.client={client} --at 0s --allow order", rig)
            for remedy in json.loads(rig.type(f"lagsim advise {arguments} --seeds 1 --json", folder, (0, 1)))["remedies"]:
                lines = [line for line in remedy["do"].splitlines() if " " not in line]
                printed.add("\n".join(lines))
        assert len(printed) > 4, printed
        print(f"{client}: {sorted(printed)}")
        for nth, properties in enumerate(sorted(printed - {""})):
            (read_in_java if client == "kafka" else read_in_librdkafka)(f"{client}-{nth}", properties, rig)


def read_in_java(group: str, properties: str, rig: Rig) -> None:
    file = rig.folder / f"{group}.properties"
    usual = f"bootstrap.servers={rig.address}\ngroup.id={group}\nauto.offset.reset=earliest\nlab.topic=any\nlab.service.ms=1"
    file.write_text(f"{usual}\n{properties}")
    process = rig.spawn([*rig.java, "lab.Worker", str(file)])
    wait_until(lambda: rig.committed(group) == {0: 5, 1: 5}, f"a Java consumer has read all with {properties}", 40)
    process.kill()


def read_in_librdkafka(group: str, properties: str, rig: Rig) -> None:
    usual = {"bootstrap.servers": rig.address, "group.id": group, "auto.offset.reset": "earliest"}
    consumer = Consumer(usual | dict(line.split("=", 1) for line in properties.splitlines()))
    consumer.subscribe(["any"])
    message = consumer.poll(40)
    consumer.close()
    assert message and not message.error(), properties


def pass_records(rig: Rig) -> None:
    pass_a_record(rig, "exact", STUCK)
    pass_a_record(rig, "scaled", f"--set group.NAME.stuck_on=1 --allow loss {KEDA}")


def main() -> None:
    with started() as rig:
        rig.start_kubernetes()
        run_all([pass_records, move_to_the_end, change_a_topic, raise_a_quota, change_the_pods, apply_a_plan, start_consumers], rig)


if __name__ == "__main__":
    main()
