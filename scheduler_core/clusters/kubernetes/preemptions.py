"""Puts a real preemption together from its traces: a nomination to a node, and marked victims on that node."""

from collections.abc import Iterator
from itertools import islice
from typing import cast

from scheduler_core.clusters.kubernetes.mirror import Mirror
from scheduler_core.clusters.kubernetes.reflector import Change
from scheduler_core.clusters.kubernetes.signs import Sign, sign_of
from scheduler_core.clusters.kubernetes.timeline import Timeline
from scheduler_core.objects.pod import Pod
from scheduler_core.records import Decision

# Victims are marked side by side, so the last comes soon after the first.
GATHER_SECONDS = 1.0
MOST_SEARCHED = 2000


class Preemptions:
    def __init__(self, timeline: Timeline, mirror: Mirror) -> None:
        self._timeline = timeline
        self._mirror = mirror
        self._recorded: set[Change] = set()

    def knows(self, change: Change) -> bool:
        """Whether it is a trace of a preemption that has been recorded."""
        return change in self._recorded

    def pass_by(self, change: Change) -> bool:
        known = self.knows(change)
        self._recorded.discard(change)
        return known

    def is_complete(self, change: Change, waited: float) -> bool:
        nomination = self.nomination_for(change) if waited >= GATHER_SECONDS else None
        return nomination is not None and any(self._traces(Sign.VICTIM, _node(nomination)))

    def nomination_for(self, change: Change) -> Change | None:
        pod = cast("Pod", change.object)
        if not pod.spec.node_name:
            return change
        return next((each for each in self._traces(Sign.NOMINATION, _node(change)) if _outranks(each, change)), None)

    def claim(self, nomination: Change, explained: Decision) -> list[str]:
        """The victims. Nothing in a victim names its preemptor, so where a node has two, ksched's own choice helps."""
        node = _node(nomination)
        marked = {_name(each): each for each in self._traces(Sign.VICTIM, node) if _outranks(nomination, each)}
        if any(rival.key != nomination.key for rival in self._traces(Sign.NOMINATION, node)):
            candidates = explained.preemption.candidates if explained.preemption else ()
            expected = {victim.pod for each in candidates if each.node == node for victim in each.victims}
            marked = {name: each for name, each in marked.items() if name in expected} or marked
        self._recorded.update((nomination, *marked.values()))
        return list(marked)

    def _traces(self, sign: Sign, node: str) -> Iterator[Change]:
        """The first of each pod: its later changes would look the same, held against the mirror."""
        seen = set()
        for change in islice(self._timeline, MOST_SEARCHED):
            if sign_of(self._mirror.objects.get(change.key), change.object) is sign and _node(change) == node:
                if change.key not in seen and not self.knows(change):
                    yield change
                seen.add(change.key)


def _node(change: Change) -> str:
    pod = cast("Pod", change.object)
    return pod.spec.node_name or pod.status.nominated_node_name


def _name(change: Change) -> str:
    return f"{change.key.namespace}/{change.key.name}"


def _outranks(preemptor: Change, victim: Change) -> bool:
    high, low = (cast("Pod", change.object).spec.priority or 0 for change in (preemptor, victim))
    return high > low
