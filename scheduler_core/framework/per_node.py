"""For a plugin that is simpler to write for one node at a time. It pays a Python call for each node in each cycle."""

import operator
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator

import numpy as np

from scheduler_core.arrays import Mask, Scores
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.cache.node_info import NodeInfo
from scheduler_core.errors import PluginError
from scheduler_core.framework.handle import Handle
from scheduler_core.framework.interface import FilterPlugin, ScorePlugin
from scheduler_core.framework.results import CycleState, Rejection, Verdicts
from scheduler_core.objects.node import Node


class NodeState:
    """A node as the plugin must judge it: with nominated pods added, or without the victims of a preemption."""

    __slots__ = ("_changes", "_info", "node")

    def __init__(self, node: Node, info: NodeInfo, changes: dict[PodInfo, int]) -> None:
        self.node = node
        self._info = info
        self._changes = changes

    @property
    def pods(self) -> list[PodInfo]:
        """In order of name."""
        counts = Counter(self._info.pods)
        counts.update(self._changes)
        return sorted(+counts, key=lambda pod: pod.key)

    def allocatable(self, resource: str) -> int:
        """Millicores for `cpu`, units for the rest."""
        return self._info.allocatable.get(resource, 0)

    def requested(self, resource: str) -> int:
        imagined = sum(sign * pod.requests.get(resource, 0) for pod, sign in self._changes.items())
        return self._info.requested.get(resource, 0) + imagined


class PerNodeFilterPlugin(FilterPlugin):
    @abstractmethod
    def filter_node(self, state: CycleState, pod: PodInfo, node: NodeState) -> Rejection | None: ...

    def filter(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Verdicts:
        masks: dict[Rejection, Mask] = {}
        for at, node in enumerate(_states(nodes, self.handle)):
            if (rejection := self.filter_node(state, pod, node)) is None:
                continue
            if not isinstance(rejection, Rejection):
                raise PluginError(f"{self.name}.filter_node must return a Rejection or None, not {rejection!r}")
            if rejection not in masks:
                masks[rejection] = np.zeros(len(nodes), np.bool_)
            masks[rejection][at] = True
        return [(mask, rejection) for rejection, mask in masks.items()]


class PerNodeScorePlugin(ScorePlugin):
    @abstractmethod
    def score_node(self, state: CycleState, pod: PodInfo, node: NodeState) -> int:
        """From 0 to 100, unless `normalize` brings it there."""

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        scores = [self.score_node(state, pod, node) for node in _states(nodes, self.handle)]
        try:
            return np.array(list(map(operator.index, scores)), np.int64)
        except TypeError as error:
            raise PluginError(f"{self.name}.score_node must return a whole number: {error}") from None


def _states(nodes: NodeView, handle: Handle) -> Iterator[NodeState]:
    snapshot = nodes.snapshot
    changes: dict[int, dict[PodInfo, int]] = {}
    for trial in nodes.trials:
        for slot, at, sign in zip(trial.slots.tolist(), trial.at.tolist(), trial.sign.tolist(), strict=True):
            changes.setdefault(at, {})[snapshot.table.pods[slot]] = sign
    for at, row in enumerate(nodes.pick(snapshot.each_node.codes).tolist()):
        name = snapshot.names[row]
        yield NodeState(snapshot.nodes[name], handle.cache.nodes[name], changes.get(at, {}))
