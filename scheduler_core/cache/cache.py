"""The scheduler's cache: nodes, and the pods that are on them or assumed to be.

            assume           finish_binding            add_pod
    (none) ───────▶ Assumed ───────────────▶ Expiring ────────▶ Bound ◀─┐ add_pod
       ▲               │                        │                 │  └──┘
       └─── forget ────┴──────── expire ────────┴── remove_pod ───┘

`add_pod` reports what the cluster says, so it holds in every state, and wins where it names another node
than the one assumed. The cache notes which nodes and pods have changed, and its snapshot copies only those.
"""

import msgspec

from scheduler_core.cache.node_info import NodeInfo, NodeTree
from scheduler_core.cache.pod_info import PodInfo
from scheduler_core.environment import Clock
from scheduler_core.objects.node import Node
from scheduler_core.objects.release_table import Behaviour
from scheduler_core.objects.releases import DEFAULT_RELEASE, Release


class Placement(msgspec.Struct, frozen=True, gc=False):
    pod: PodInfo
    node: str


class Cache:
    def __init__(self, clock: Clock, assumed_pod_ttl: float | None = None, release: Release = DEFAULT_RELEASE) -> None:
        """With no TTL, or one of zero, an assumed pod never expires."""
        self._clock = clock
        self._ttl = assumed_pod_ttl
        self._adds_sidecars = release.has(Behaviour.SCORES_ADD_UP_SIDECARS)
        self._assumed: set[str] = set()
        self._deadlines: dict[str, float] = {}  # Earliest first, since the TTL is the same for all.
        self.nodes: dict[str, NodeInfo] = {}
        self.pods: dict[str, Placement] = {}
        self.priorities: dict[int, int] = {}  # How many of the pods have each.
        self.tree = NodeTree()
        self.generation = 0  # Rises with every change. Each node has the generation of its own last change.
        # The snapshot empties these two. Each pod comes with the placement that the snapshot has for it, if any.
        self.changed_nodes: dict[str, Node] = {}
        self.changed_pods: dict[str, Placement | None] = {}

    def put_node(self, node: Node) -> None:
        name = node.metadata.name
        info = self.nodes.get(name) or self._add_info(name)
        if info.node == node:
            return  # A heartbeat changes no kept field.
        if info.node is None or info.node.metadata.labels != node.metadata.labels:  # The zone is slow to read.
            self.tree.put(node)
        self._set_node(info, node)
        self.changed_nodes[name] = node

    def remove_node(self, name: str) -> None:
        if (info := self.nodes.get(name)) is not None and info.node is not None:
            self.tree.remove(info.node)
            self._set_node(info, None)
            self.changed_nodes.pop(name, None)
            self._drop_if_unused(info)

    def assume(self, pod: PodInfo, node: str) -> None:
        self._place(pod, node)
        self._assumed.add(pod.key)

    def is_assumed(self, key: str) -> bool:
        return key in self._assumed

    def finish_binding(self, key: str) -> None:
        if self._ttl and key in self._assumed:
            self._deadlines[key] = self._clock.now + self._ttl

    def forget(self, key: str) -> Placement | None:
        """Undoes `assume`. A pod that the cluster has confirmed meanwhile stays."""
        return self.remove_pod(key) if key in self._assumed else None

    def add_pod(self, pod: PodInfo) -> None:
        self._place(pod, pod.pod.spec.node_name)

    def remove_pod(self, key: str) -> Placement | None:
        placement = self.pods.pop(key, None)
        if placement is not None:
            self._stop_assuming(key)
            info, priority = self.nodes[placement.node], placement.pod.priority
            info.remove_pod(placement.pod)
            info.generation = self.generation = self.generation + 1
            self._drop_if_unused(info)
            if left := self.priorities.pop(priority) - 1:
                self.priorities[priority] = left
            if self.changed_pods.setdefault(key, placement) is None:
                del self.changed_pods[key]  # It came and went, and the snapshot never saw it.
        return placement

    @property
    def next_expiry(self) -> float | None:
        return next(iter(self._deadlines.values()), None)

    def expire(self) -> list[Placement]:
        expired = []
        while (deadline := self.next_expiry) is not None and deadline <= self._clock.now:
            key = next(iter(self._deadlines))
            expired.append(self.pods[key])
            self.remove_pod(key)
        return expired

    def changed_since(self, generation: int) -> list[NodeInfo]:
        if generation == self.generation:
            return []
        return [info for info in self.nodes.values() if info.generation > generation]

    def _place(self, pod: PodInfo, node: str) -> None:
        key, priority = pod.key, pod.priority
        before = self.pods.get(key)
        if before is not None and before.node == node and before.pod.priority == priority:
            self._stop_assuming(key)
            info = self.nodes[node]
            info.replace_pod(before.pod, pod)
            self.changed_pods.setdefault(key, before)
        else:
            if before is not None:
                self.remove_pod(key)
            info = self.nodes.get(node) or self._add_info(node)
            info.add_pod(pod)
            self.priorities[priority] = self.priorities.get(priority, 0) + 1
            self.changed_pods.setdefault(key, None)
        info.generation = self.generation = self.generation + 1
        self.pods[key] = Placement(pod, node)

    def _stop_assuming(self, key: str) -> None:
        self._assumed.discard(key)
        self._deadlines.pop(key, None)

    def _add_info(self, name: str) -> NodeInfo:
        info = self.nodes[name] = NodeInfo(name, self._adds_sidecars)
        return info

    def _set_node(self, info: NodeInfo, node: Node | None) -> None:
        info.set_node(node)
        info.generation = self.generation = self.generation + 1

    def _drop_if_unused(self, info: NodeInfo) -> None:
        if info.node is None and not info.pods:
            del self.nodes[info.name]
