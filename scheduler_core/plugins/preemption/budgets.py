"""Disruption budgets. Preemption prefers to keep them, but breaks one where it must."""

from collections.abc import Iterable
from functools import cached_property

from scheduler_core.cache import PodInfo, PodQuery, Snapshot
from scheduler_core.cache.pod_index import Label, anchors_of
from scheduler_core.objects.meta import ObjectKey
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.policy import PodDisruptionBudget
from scheduler_core.objects.quantity import share_of
from scheduler_core.objects.selectors import Selector
from scheduler_core.objects.store import ObjectStore
from scheduler_core.objects.workloads import Deployment, ReplicaSet, ReplicationController, StatefulSet

SCALABLE = (Deployment, ReplicaSet, ReplicationController, StatefulSet)


class Budgets:
    """For one cycle."""

    def __init__(self, objects: ObjectStore, snapshot: Snapshot) -> None:
        self._objects = objects
        self._snapshot = snapshot
        self._allowed: dict[str, int] = {}

    def __bool__(self) -> bool:
        return bool(self._by_anchor)

    def broken_by(self, pods: Iterable[PodInfo]) -> list[tuple[str, ...]]:
        """For each pod, the budgets that would be overdrawn if it and all those before it went."""
        left: dict[str, int] = {}
        broken = []
        for pod in pods:
            names = []
            for budget in self._covering(pod):
                name = budget.full_name
                left[name] = left.get(name, self.allowed(budget)) - 1
                if left[name] < 0:
                    names.append(name)
            broken.append(tuple(names))
        return broken

    def allowed(self, budget: PodDisruptionBudget) -> int:
        if budget.status is not None:
            return budget.status.disruptions_allowed
        if budget.full_name not in self._allowed:
            table = self._snapshot.table
            slots = self._snapshot.index.matching(_query(budget)).slots
            pods = [table.pods[slot].pod for slot in slots if table.placed[slot]]
            self._allowed[budget.full_name] = disruptions_allowed(budget, pods, self._objects)
        return self._allowed[budget.full_name]

    @cached_property
    def _by_anchor(self) -> dict[Label, list[tuple[PodQuery, PodDisruptionBudget]]]:
        return self._objects.derived(PodDisruptionBudget, _by_anchor)

    def _covering(self, pod: PodInfo) -> Iterable[PodDisruptionBudget]:
        for anchor in anchors_of(pod) if pod.pod.metadata.labels else ():
            for query, budget in self._by_anchor.get(anchor, ()):
                if query.matches(pod) and not (budget.status and pod.pod.metadata.name in budget.status.disrupted_pods):
                    yield budget


def disruptions_allowed(
    budget: PodDisruptionBudget, pods: list[Pod], objects: ObjectStore, more_expected: int = 0
) -> int:
    """What the disruption controller would write, given the budget's pods that are on nodes."""
    spec, expected = budget.spec, len(pods)
    if not isinstance(spec.min_available, int):
        expected = more_expected + sum(dict(filter(None, (scale_of_owner(pod, objects) for pod in pods))).values())
    if spec.max_unavailable is not None:
        needed = max(expected - share_of(spec.max_unavailable, expected, round_up=True), 0)
    elif spec.min_available is not None:
        needed = share_of(spec.min_available, expected, round_up=True)
    else:
        return 0
    return max(sum(map(_healthy, pods)) - needed, 0) if expected else 0


def _healthy(pod: Pod) -> bool:
    """A pod that comes from a manifest has no conditions, and is taken to be ready."""
    ready = pod.status.condition("Ready")
    return not pod.terminating and (ready is None or ready.status == "True")


def scale_of_owner(pod: Pod, objects: ObjectStore) -> tuple[ObjectKey, int] | None:
    """The topmost controller that has a number of replicas."""
    scale, owner, seen = None, pod.metadata.controller, set()
    while owner and owner.kind in (kind.__name__ for kind in SCALABLE) and owner.kind not in seen:
        seen.add(owner.kind)
        workload = objects.get(ObjectKey(owner.kind, pod.metadata.namespace, owner.name))
        if not isinstance(workload, SCALABLE):
            break
        scale, owner = (workload.key, workload.spec.replicas), workload.metadata.controller
    return scale


def _query(budget: PodDisruptionBudget) -> PodQuery:
    return PodQuery(frozenset([budget.metadata.namespace]), Selector.of(budget.spec.selector))


def _by_anchor(budgets: Iterable[PodDisruptionBudget]) -> dict[Label, list[tuple[PodQuery, PodDisruptionBudget]]]:
    index: dict[Label, list[tuple[PodQuery, PodDisruptionBudget]]] = {}
    for budget in budgets:
        query = _query(budget)
        # To preemption, an empty selector matches nothing.
        for anchor in query.anchors if query.selector.requirements else ():
            index.setdefault(anchor, []).append((query, budget))
    return index
