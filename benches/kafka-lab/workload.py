"""A Deployment of the rig's Kubernetes, whose pods run as processes.

The API server runs no pod, so this stands in for Kubernetes's controllers, and for KEDA's `paused-replicas`.
"""

import subprocess
import threading
from itertools import count
from typing import Self

from rig import Rig

CONTAINERS = {"containers": [{"name": "app", "image": "none"}]}
# Kubernetes's default for `terminationGracePeriodSeconds`.
GRACE = 30


class Workload:
    """`name` is that of the Deployment, the ScaledObject, the group and the topic."""

    def __init__(self, rig: Rig, name: str, pods: int, properties: str, first_pod: str = "") -> None:
        self.rig = rig
        self.name = name
        self.properties = properties
        # Properties that only the first pod has.
        self.first_pod = first_pod
        self.numbers = count()
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self.turn = threading.Lock()
        self.has_ended = threading.Event()
        template = {"metadata": {"labels": {"app": name}}, "spec": CONTAINERS}
        spec = {"replicas": pods, "selector": {"matchLabels": {"app": name}}, "template": template}
        rig.create("apps/v1", "Deployment", name, spec)
        triggers = [{"type": "kafka", "metadata": {"lagThreshold": "10", "consumerGroup": name}}]
        rig.create("keda.sh/v1alpha1", "ScaledObject", name, {"maxReplicaCount": 2, "triggers": triggers})
        self.controller = threading.Thread(target=self.control)

    def __enter__(self) -> Self:
        self.controller.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.has_ended.set()
        self.controller.join()
        for process in self.running.values():
            process.kill()

    def control(self) -> None:
        while not self.has_ended.wait(1):
            with self.turn:
                objects = self.rig.get("deployments,scaledobjects,pods")["items"]
                own = {one["kind"]: one for one in objects if one["metadata"]["name"] == self.name}
                held = own["ScaledObject"]["metadata"].get("annotations", {}).get("autoscaling.keda.sh/paused-replicas")
                wanted = int(held or own["Deployment"]["spec"]["replicas"])
                listed = [one["metadata"]["name"] for one in objects if one["kind"] == "Pod"]
                kept = [pod for pod in self.running if pod in listed][:wanted]
                self.stop([pod for pod in self.running if pod not in kept])
                for _ in range(wanted - len(kept)):
                    self.start()

    def start(self) -> None:
        number = next(self.numbers)
        pod = f"{self.name}-{number}"
        self.rig.create("v1", "Pod", pod, CONTAINERS)
        file = self.rig.folder / f"{pod}.properties"
        file.write_text(
            f"bootstrap.servers={self.rig.address}\ngroup.id={self.name}\nclient.id={pod}\nlab.topic={self.name}\n"
            f"auto.offset.reset=earliest\nenable.auto.commit=false\n{self.properties}\n{'' if number else self.first_pod}"
        )
        self.running[pod] = self.rig.spawn([*self.rig.java, "lab.Worker", str(file)])

    def stop(self, pods: list[str]) -> None:
        for pod in pods:
            process = self.running.pop(pod)
            process.terminate()
            timer = threading.Timer(GRACE, process.kill)
            timer.daemon = True
            timer.start()

    def deploy(self, properties: str) -> None:
        """Replaces each pod with one that has these properties too."""
        with self.turn:
            self.properties += f"\n{properties}"
            for pod in list(self.running):
                self.start()
                self.stop([pod])
