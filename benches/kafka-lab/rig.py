"""A real broker and a real Kubernetes API on 127.0.0.1, in which the commands that lagsim prints can be typed."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from confluent_kafka import ConsumerGroupTopicPartitions, Producer
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic

LAB = Path(__file__).resolve().parent
LAGSIM = Path(os.environ.get("LAGSIM", LAB / "../../target/release/lagsim")).resolve()
TOOLS = {
    "kafka-consumer-groups.sh": "org.apache.kafka.tools.consumer.group.ConsumerGroupCommand",
    "kafka-share-groups.sh": "org.apache.kafka.tools.consumer.group.ShareGroupCommand",
    "kafka-acls.sh": "org.apache.kafka.tools.AclCommand",
    "kafka-configs.sh": "kafka.admin.ConfigCommand",
    "kafka-topics.sh": "org.apache.kafka.tools.TopicCommand",
}
# Each kind of object that advice patches, with its API group and version.
CUSTOM_KINDS = {"ScaledObject": ("keda.sh", "v1alpha1"), "KafkaTopic": ("kafka.strimzi.io", "v1beta2")}


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until(holds: Callable[[], object], what: str, seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.3)


def is_open(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Rig:
    def __init__(self, folder: Path, stack: ExitStack, more_settings: Callable[["Rig"], str]) -> None:
        self.folder = folder
        self.stack = stack
        classpath = f"{LAB}/target/classes:{(LAB / 'target/classpath').read_text()}"
        self.java = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", classpath]
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        # With this KUBECONFIG, kubectl knows of no cluster but the rig's.
        own = {"BROKER": self.address, "KUBECONFIG": str(folder / "kubeconfig"), "TZ": "UTC"}
        self.environment = os.environ | own | {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
        (folder / "bin").mkdir()
        (folder / "bin/lagsim").symlink_to(LAGSIM)
        for name, main in TOOLS.items():
            (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {" ".join(self.java)} {main} "$@"\n')
            (folder / "bin" / name).chmod(0o755)
        self.controller = f"127.0.0.1:{free_port()}"
        self.broker = self.start_broker(more_settings(self))
        wait_until(lambda: is_open(self.port), "the broker listens")
        self.admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
        self.producer = Producer({"bootstrap.servers": self.address, "log_level": 0})

    def spawn(self, command: list[str]) -> subprocess.Popen[bytes]:
        """Starts a process that is killed when the rig ends."""
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return process

    def type(self, lines: str, folder: Path | None = None, allowed: tuple[int, ...] = (0,)) -> str:
        """Runs lines in a shell as they are, and returns what they print."""
        shell = ["bash", "-e", "-c", lines]
        where = folder or self.folder
        done = subprocess.run(shell, cwd=where, env=self.environment, capture_output=True, text=True, timeout=300, check=False)
        if done.returncode not in allowed:
            raise RuntimeError(f"exit {done.returncode} from:\n{lines}\n{done.stdout}{done.stderr}")
        return done.stdout

    def start_broker(self, more_settings: str) -> subprocess.Popen[bytes]:
        controller = self.controller
        settings = self.folder / "server.properties"
        settings.write_text(
            f"process.roles=broker,controller\nnode.id=1\nlog.dirs={self.folder}/log\n"
            f"listeners=PLAINTEXT://{self.address},CONTROLLER://{controller}\n"
            f"controller.listener.names=CONTROLLER\ncontroller.quorum.voters=1@{controller}\n"
            "offsets.topic.replication.factor=1\noffsets.topic.num.partitions=1\nlog.cleaner.enable=false\n"
            f"{more_settings}"
        )
        format_it = ["kafka.tools.StorageTool", "format", "--cluster-id", "bGFnc2ltLWxhYi1yaWctMQ", "-c", str(settings)]
        subprocess.run(self.java + format_it, stdout=subprocess.DEVNULL, check=True)
        return self.spawn([*self.java, "kafka.Kafka", str(settings)])

    def start_kubernetes(self) -> None:
        store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        urls = [f"--listen-client-urls={store}", f"--advertise-client-urls={store}", f"--listen-peer-urls={peers}"]
        self.spawn(["etcd", f"--data-dir={self.folder}/etcd", *urls])
        port, token = free_port(), os.urandom(16).hex()
        (self.folder / "tokens").write_text(f"{token},lab,lab,system:masters\n")
        self.type("openssl genrsa -out key.pem 2048")
        flags = {
            "etcd-servers": store,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "secure-port": port,
            "cert-dir": self.folder / "certs",
            "token-auth-file": self.folder / "tokens",
            "service-account-key-file": self.folder / "key.pem",
            "service-account-signing-key-file": self.folder / "key.pem",
            "service-account-issuer": "https://127.0.0.1",
            "disable-admission-plugins": "ServiceAccount",
        }
        self.spawn(["kube-apiserver", *(f"--{name}={value}" for name, value in flags.items())])
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(self.folder / "certs/apiserver.crt")}
        config = {
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": "lab", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}],
            "current-context": "lab",
        }
        (self.folder / "kubeconfig").write_text(json.dumps({"apiVersion": "v1", "kind": "Config"} | config))
        wait_until(lambda: self.type("kubectl get --raw /readyz", allowed=(0, 1)) == "ok", "Kubernetes is ready")
        self.type("kubectl create namespace shop")
        for kind, (group, version) in CUSTOM_KINDS.items():
            plural = f"{kind.lower()}s"
            schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
            versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
            spec = {"group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural}, "versions": versions}
            self.create("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec)
        self.type("kubectl wait --for=condition=Established crd --all")

    def create(self, version: str, kind: str, name: str, spec: dict[str, Any]) -> None:
        """Makes an object in the namespace `shop`."""
        manifest = json.dumps({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})
        self.type(f"kubectl create --namespace=shop -f - <<'END'\n{manifest}\nEND")

    def get(self, name: str) -> Any:
        return json.loads(self.type(f"kubectl get --namespace=shop {name} -o json"))

    def create_topic(self, name: str, partitions: int) -> None:
        self.admin.create_topics([NewTopic(name, partitions)])[name].result()

    def write(self, topic: str, counts: list[int]) -> None:
        """Writes so many messages to each partition."""
        for partition, count in enumerate(counts):
            for _ in range(count):
                self.producer.produce(topic, bytes(1000), partition=partition)
        self.producer.flush()

    def committed(self, group: str) -> dict[int, int]:
        def ask() -> Any:
            return self.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group]

        # A new broker's coordinator refuses requests until it has loaded the offsets topic.
        wait_until(lambda: ask().exception() is None, "the group's coordinator answers")
        return {one.partition: one.offset for one in ask().result().topic_partitions}


def run_all(checks: list[Callable[[Rig], None]], rig: Rig) -> None:
    """Runs every check, and then exits with 1 if any has failed."""
    has_failed = False
    for check in checks:
        print(check.__name__, flush=True)
        try:
            check(rig)
        except (AssertionError, RuntimeError, TimeoutError):
            traceback.print_exc()
            has_failed = True
    sys.exit(has_failed)


@contextmanager
def started(more_settings: Callable[[Rig], str] = lambda _: "") -> Iterator[Rig]:
    """A rig with a broker. A later line of the broker's settings takes the place of an earlier one."""
    subprocess.run([LAB / "build"], check=True)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield Rig(Path(folder), stack, more_settings)
