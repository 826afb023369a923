"""Runs the engine's own plugins on a pod and a cluster as some edits would leave them."""

import dataclasses
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar, cast

import numpy as np
from msgspec.structs import replace

from scheduler_core.arrays import NO_ROWS, Ints
from scheduler_core.cache import PodInfo, Trial
from scheduler_core.cycle.filtering import Search
from scheduler_core.environment import Random
from scheduler_core.errors import KschedError
from scheduler_core.framework import CycleState, FitFailure
from scheduler_core.framework.remedies import LAST_RESORT, Edit, Edits, Obstacle, edited, replaced
from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.objects.pod import Pod
from scheduler_core.records import UNRESTRICTED, Filtering, Objection, Outcome, Reason, Visibility
from scheduler_core.records.filtering import unopposed
from scheduler_core.scheduler import Scheduler

T = TypeVar("T", bound=KubeObject)

# kube-scheduler too compares only so many nodes for a preemption, or a tenth of a large cluster.
PREEMPTION_SAMPLE = 100


class Lab:
    """It changes the scheduler's objects until `close`, so that scheduler must not be one that is running cycles."""

    def __init__(
        self,
        scheduler: Scheduler,
        pod: Pod,
        replicas: Sequence[Pod] = (),
        running: Sequence[Pod] = (),
        visibility: Visibility = UNRESTRICTED,
    ) -> None:
        self.scheduler, self.pod, self.visibility = scheduler, pod, visibility
        self.replicas = list(replicas) or [pod]  # All that a fix should place.
        self.running = running  # The replicas on nodes, if a new template would replace them while others wait.
        self.objects, self.snapshot = scheduler.view.objects, scheduler.view.snapshot
        self.framework = scheduler.view.profiles[pod.spec.scheduler_name]
        self.verdicts: dict[frozenset[Edit], Verdict] = {}
        self._revision = scheduler.revision
        self._displaced: dict[ObjectKey, KubeObject | None] = {}
        self.refresh()

    def close(self) -> None:
        self.enter(())
        self.scheduler.revision = self._revision

    def about(self, pod: Pod, *, alone: bool = False) -> "Lab":
        """For another replica or, `alone`, for any other pod. Closing this lab closes that one."""
        replicas, running = ((), ()) if alone else (self.replicas, self.running)
        other = Lab(self.scheduler, pod, replicas, running, self.visibility)
        other._displaced = self._displaced
        return other

    def has_added(self, key: ObjectKey) -> bool:
        return key in self._displaced and self._displaced[key] is None

    def original(self, kind: type[T], name: str, namespace: str = "") -> T | None:
        key = ObjectKey(kind.__name__, namespace, name)
        return cast("T | None", self._displaced[key] if key in self._displaced else self.objects.get(key))

    def originals(self, kind: type[T]) -> list[T]:
        found = (
            self.original(kind, obj.metadata.name, obj.metadata.namespace) for obj in self.objects.of(kind).values()
        )
        return [obj for obj in found if obj is not None]

    def enter(self, edits: Edits) -> None:
        """Leaves the cluster, and the snapshot of it, as the edits would."""
        scheduler, wanted = self.scheduler, _objects_of(edits)
        for key in [key for key in reversed(self._displaced) if key not in wanted]:
            old = self._displaced.pop(key)
            scheduler.put(old) if old else scheduler.remove(key)
        for key, obj in wanted.items():
            if (present := self.objects.get(key)) != obj:
                self._displaced.setdefault(key, present)
                scheduler.put(obj)
        self.refresh()

    def refresh(self) -> None:
        self.snapshot = self.scheduler.view.snapshot

    def verdict(self, edits: Edits) -> "Verdict":
        if (key := frozenset(edits)) not in self.verdicts:
            self.verdicts[key] = Verdict(self, edits)
        return self.verdicts[key]

    def remedies(self, obstacle: Obstacle) -> Iterator[Edit]:
        """Those of the plugin that objects and then, if evictions could remove the objection, of PostFilter plugins."""
        objecting = self.framework.explanation(obstacle.objection.plugin)
        yield from objecting.remedies(obstacle)
        for plugin in () if obstacle.objection.unresolvable else self.framework.post_filter:
            for edit in (
                self.framework.explanation(plugin.name).remedies(obstacle)
                if plugin.name != obstacle.objection.plugin
                else ()
            ):
                yield dataclasses.replace(edit, weight=LAST_RESORT) if objecting.victims_hold_state else edit


class Verdict:
    """Every filter's objections, along all rows. Scores are not needed to know whether a pod fits."""

    def __init__(self, lab: Lab, edits: Edits) -> None:
        self._lab, self._edits = lab, edits
        lab.enter(edits)
        self.pod = PodInfo.of(replace(lab.pod, spec=edited(lab.pod.spec, edits)))
        self._names, self._row_of = lab.snapshot.names, lab.snapshot.row_of
        try:
            search, refusal = self._search()
            self.objections = refusal.objections if refusal else search.objections(None)
        except KschedError as error:
            refusal = Filtering(NO_ROWS, [])
            self.objections = [Objection("", Reason.given(str(error)), True, lab.snapshot.each_node.inside)]
        self.refused = refusal is not None  # By PreFilter, from all nodes alike.
        self.feasible: Ints = unopposed(self.objections, len(self._names)).nonzero()[0]

    @property
    def fits(self) -> bool:
        return bool(len(self.feasible))

    @property
    def works(self) -> bool:
        return self.fits or bool(len(self.clearable))

    def against(self, node: str) -> list[Objection]:
        return [objection for objection in self.objections if objection.nodes[self._row_of[node]]]

    @property
    def may_preempt(self) -> bool:
        enabled = any(plugin.name == "DefaultPreemption" for plugin in self._lab.framework.post_filter)
        return enabled and self.pod.pod.spec.preemption_policy != "Never"

    @property
    def outranks_a_pod(self) -> bool:
        return any(priority < self.pod.priority for priority in self._lab.scheduler.view.priorities)

    @cached_property
    def clearable(self) -> Ints:
        """The rows where it would fit if every pod of lower priority left."""
        lab, priority = self._lab, self.pod.priority
        if self.refused or not self.may_preempt or not self.outranks_a_pod:
            return NO_ROWS
        lab.enter(self._edits)
        table = lab.snapshot.table
        lesser = (table.placed & (table.priority < priority)).nonzero()[0]
        hopeless = [objection for objection in self.objections if objection.unresolvable]
        occupied = np.bincount(table.row[lesser], minlength=len(self._names)) > 0
        if not len(rows := (occupied & unopposed(hopeless, len(self._names))).nonzero()[0]):
            return NO_ROWS
        left = self._search()[0].objections(rows, Trial.on(lab.snapshot, rows, lesser, -1))
        return rows[unopposed(left, len(rows))]

    def proof(self) -> tuple[str, tuple[str, ...]] | None:
        """The node and the victims that a whole cycle chooses, with its extenders; None if it finds no node."""
        lab = self._lab
        if self.fits or len(self.clearable) <= PREEMPTION_SAMPLE or lab.framework.extenders:
            lab.enter(self._edits)
            decision = lab.scheduler.explain(self.pod.pod, without_gang=True)
            node = decision.node if decision.outcome is Outcome.SCHEDULED else decision.nominated_node
            return (node, decision.victims) if node else None
        lab.enter(self._edits)
        rows, state = self.clearable[:PREEMPTION_SAMPLE], _new_state()
        search = self._search(state)[0]
        failure = FitFailure(Filtering(rows, search.objections(rows)), search.objections)
        for plugin in lab.framework.post_filter:
            if (result := plugin.post_filter(state, self.pod, failure)).nominated_node:
                return result.nominated_node, tuple(victim.key for victim in result.victims)
        return None

    def _search(self, state: CycleState | None = None) -> tuple[Search, Filtering | None]:
        search = Search.of(self._lab.framework, self._lab.snapshot, _new_state() if state is None else state, self.pod)
        return search, search.pre_filter()


def _new_state() -> CycleState:
    return CycleState(Random(), exhaustive=True)


def _objects_of(edits: Edits) -> dict[ObjectKey, KubeObject]:
    objects: dict[ObjectKey, KubeObject] = {}
    for edit in edits:
        objects |= {obj.key: obj for obj in (*edit.added, *edit.follows)}
        for obj, alter in edit.altered:
            objects[obj.key] = alter(objects.get(obj.key, obj))
        for pod, change in edit.others:
            objects[pod.key] = replaced(cast("Pod", objects.get(pod.key, pod)), change)
    return objects
