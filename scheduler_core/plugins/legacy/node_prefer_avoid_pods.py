"""NodePreferAvoidPods: a node's annotation names the controllers whose pods it would rather not have."""

import msgspec
import numpy as np

from scheduler_core.arrays import Ints, Scores
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.framework import MAX_SCORE, CycleState, ScorePlugin
from scheduler_core.objects.meta import OwnerReference, Part
from scheduler_core.objects.node import Node

ANNOTATION = "scheduler.alpha.kubernetes.io/preferAvoidPods"


class _Signature(Part):
    pod_controller: OwnerReference | None = None


class _Entry(Part):
    pod_signature: _Signature = _Signature()


class _Annotation(Part):
    prefer_avoid_pods: tuple[_Entry, ...] = ()


class NodePreferAvoidPods(ScorePlugin):
    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        owner = pod.pod.metadata.controller
        if owner is None or owner.kind not in ("ReplicationController", "ReplicaSet"):
            return MAX_SCORE
        controller = (owner.kind, owner.uid)

        def build() -> Ints:
            avoiding = nodes.snapshot.category(self.name, _avoided_by).map(lambda avoided: controller in avoided)
            return np.where(avoiding, 0, MAX_SCORE)

        return nodes.static_scores((self.name, controller), build)


def _avoided_by(node: Node) -> frozenset[tuple[str, str]]:
    """The kind and UID of each controller. An annotation that cannot be read avoids none."""
    try:
        entries = msgspec.json.decode(node.metadata.annotations.get(ANNOTATION, "{}"), type=_Annotation)
    except (msgspec.DecodeError, RecursionError):
        return frozenset()
    owners = (entry.pod_signature.pod_controller for entry in entries.prefer_avoid_pods)
    return frozenset((owner.kind, owner.uid) for owner in owners if owner)
