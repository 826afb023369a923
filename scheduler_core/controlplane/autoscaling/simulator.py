"""A copy of the cluster on which an autoscaler tries things out, with the scheduler's filters and no scores."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from scheduler_core.arrays import Ints, Mask
from scheduler_core.cache import PodInfo
from scheduler_core.controlplane.node_state import state_of
from scheduler_core.cycle.filtering import Search
from scheduler_core.environment import Random
from scheduler_core.errors import KschedError
from scheduler_core.framework import CycleState
from scheduler_core.framework.explanation import PodOnNode
from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod, daemon_node
from scheduler_core.objects.store import ObjectStore
from scheduler_core.records import Objection, Visibility
from scheduler_core.records.filtering import unopposed
from scheduler_core.scheduler import Scheduler
from scheduler_core.view import PresentCluster


class Verdict(NamedTuple):
    pod: PodInfo
    state: CycleState
    objections: list[Objection]
    fits: Mask  # For each node that was tried.
    refused: bool  # It did not get as far as the filters, so no node would do.


class Simulator:
    """It holds no waiting pods. Each method that changes it takes an `undo`, whose end takes the change back."""

    def __init__(self, like: Scheduler) -> None:
        self.scheduler = like.without_cluster()
        self.view = self.scheduler.view
        self._followed: dict[ObjectKey, KubeObject] = {}

    def follow(self, objects: ObjectStore) -> None:
        """Catches up with the cluster. A node that is booting counts as there, and a nominated pod as placed."""
        before, now = self._followed, {obj.key: obj for obj in objects}
        for key in before.keys() - now.keys():
            self.scheduler.remove(key)
        for key, obj in now.items():
            if before.get(key) is obj:
                continue
            if (expected := _as_expected(obj)) is None:
                self.scheduler.remove(key)
            else:
                self.scheduler.put(expected)
        self._followed = now

    def add(self, objects: Iterable[KubeObject], undo: ExitStack) -> None:
        """A new node with its daemons, as far as they fit."""
        for obj in objects:
            if not isinstance(obj, Pod) or obj.spec.node_name:
                self.scheduler.put(obj)
            elif (node := daemon_node(obj)) and self.judge(obj, [node]).fits.any():
                self.scheduler.put(replace(obj, spec=replace(obj.spec, node_name=node)))
            undo.callback(self.scheduler.remove, obj.key)

    def judge(self, pod: Pod, nodes: Sequence[str] | None = None) -> Verdict:
        """On these nodes, or else along all the snapshot's rows."""
        snapshot, info, state = self.view.snapshot, PodInfo.of(pod), CycleState(Random(), exhaustive=True)
        rows: Ints | None = None if nodes is None else np.array([snapshot.row_of[name] for name in nodes], np.int64)
        size = len(snapshot if nodes is None else nodes)
        nowhere = Verdict(info, state, [], np.zeros(size, np.bool_), refused=True)
        if (framework := self.view.profiles.get(pod.spec.scheduler_name)) is None:
            return nowhere
        if not size:
            return nowhere._replace(refused=False)
        search = Search.of(framework, snapshot, state, info)
        try:
            if search.pre_filter():
                return nowhere
            objections = search.objections(rows)
        except KschedError:
            return nowhere
        return Verdict(info, state, objections, unopposed(objections, size), refused=False)

    def place(self, verdict: Verdict, node: str, undo: ExitStack) -> None:
        pod = verdict.pod
        for plugin in self.view.profiles[pod.pod.spec.scheduler_name].reserve:
            if plugin.reserves_in_trials(pod):
                plugin.reserve(verdict.state, pod, node)
                undo.callback(plugin.unreserve, verdict.state, pod, node)
        undo.enter_context(self.scheduler.as_if_placed(pod, node))

    def evict(self, pod: str, undo: ExitStack) -> None:
        undo.enter_context(self.scheduler.as_if_evicted(pod))

    def in_words(self, verdict: Verdict, node: str, visibility: Visibility) -> str:
        """The objections of a verdict on that one node, each to follow the word "nodes"."""
        framework, cluster = (
            self.view.profiles[verdict.pod.pod.spec.scheduler_name],
            PresentCluster(self.view, visibility),
        )
        tried, words = PodOnNode(verdict.pod, self.view.snapshot.nodes[node], cluster), []
        for each in verdict.objections:
            reason = visibility.reason(each.reason)
            figures = framework.explanation(each.plugin).figures(reason, tried)
            words.append(f"{reason.plain} ({figures})" if figures else reason.plain)
        return " and ".join(dict.fromkeys(words))


def _as_expected(obj: KubeObject) -> KubeObject | None:
    if isinstance(obj, Pod) and not obj.spec.node_name:
        node = obj.status.nominated_node_name or daemon_node(obj)
        return replace(obj, spec=replace(obj.spec, node_name=node)) if node and not _has_failed(obj) else None
    if isinstance(obj, Node) and state_of(obj).boots_at is not None:
        return replace(obj, spec=replace(obj.spec, unschedulable=False))
    return obj


def _has_failed(pod: Pod) -> bool:
    return not pod.status.nominated_node_name and pod.status.condition("PodScheduled") is not None
