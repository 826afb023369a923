"""The scheduling queue: the rules by which a pod moves from lane to lane.

    added ─▶ gated ─▶ active ──▶ cycle ──▶ binding ──▶ bound
                       ▲  ▲        │ │        │
                       │ backoff ◀─┘ │ ◀──────┘  an error, or a helpful event that came meanwhile
                       │  ▲          ▼
                       unschedulable             until an event may help, or five minutes have passed

Only the plugins that rejected a pod can wake it: each has hints that say which events may help. A pod is in
flight from Pop until Permit is over. It collects the events of that time, and its hints see them if it fails.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

from scheduler_core.cache import PodInfo
from scheduler_core.environment import Clock
from scheduler_core.queue.entry import QUEUES, Lane, QueuedPod, SavedEntry
from scheduler_core.queue.events import ClusterEvent, Event
from scheduler_core.queue.heap import BackoffQueue, SortKey
from scheduler_core.queue.hint_index import Listener, UnschedulablePods
from scheduler_core.queue.lanes import Lanes, Nominator
from scheduler_core.records import Reason

MAX_UNSCHEDULABLE_SECONDS = 300
UNSCHEDULABLE_FLUSH_SECONDS = 30
_CYCLE, _POP = Lane.CYCLE, Event.POP  # Python 3.11 is slow to look a member up.


class QueueRules(Protocol):
    """What the queue needs of the profiles' plugins."""

    @property
    def sort_key(self) -> Callable[[QueuedPod], SortKey]: ...
    def gate(self, pod: PodInfo) -> tuple[str, Reason] | None: ...
    def listeners(self, entry: QueuedPod) -> list[Listener]: ...


class SchedulingQueue:
    def __init__(
        self,
        clock: Clock,
        rules: QueueRules,
        initial_backoff: float = 1,
        max_backoff: float = 10,
        *,
        pops_from_backoff: bool = True,
    ) -> None:
        """With `pops_from_backoff`, a pod need not wait out its backoff while no other pod is ready."""
        self._pops_from_backoff = pops_from_backoff
        self._clock = clock
        self._rules = rules
        self._sequence = 0
        self._in_flight: dict[str, QueuedPod] = {}
        self.lanes = Lanes(
            clock,
            rules.sort_key,
            BackoffQueue(initial_backoff, max_backoff, rules.sort_key),
            UnschedulablePods(rules.listeners),
        )
        self.nominator = Nominator()
        self.newly_gated: list[tuple[QueuedPod, Reason]] = []  # With the reason, for the scheduler to record.

    def get(self, key: str) -> QueuedPod | None:
        return self.lanes.entries.get(key)

    def counts(self) -> dict[str, int]:
        return {lane.value: len(self.lanes.members[lane]) for lane in QUEUES}

    def add(self, pod: PodInfo, cause: str = Event.POD_ADD, source: Lane | None = None) -> None:
        self.nominator.nominate(pod, pod.pod.status.nominated_node_name)
        self._enqueue(QueuedPod(pod, self._clock.now, self._next_sequence(), source), cause)

    def restore(self, pod: PodInfo, saved: SavedEntry) -> None:
        entry = QueuedPod.restore(pod, saved)
        self._sequence = max(self._sequence, saved.sequence)
        self.nominator.nominate(pod, pod.pod.status.nominated_node_name)
        self.lanes.put_back(entry, saved.lane)
        if saved.lane not in QUEUES:  # The restart cut its attempt short.
            entry.attempts -= 1
            self.lanes.move(entry, Lane.ACTIVE, Event.RESTART)

    def update(self, entry: QueuedPod, pod: PodInfo, events: Sequence[ClusterEvent]) -> None:
        """Takes a new version of a pod, with the events that its changes raise for itself."""
        named, known = pod.pod.status.nominated_node_name, entry.pod.pod.status.nominated_node_name
        if entry.lane is not Lane.BINDING:
            self.nominator.nominate(pod, named if named != known else self.nominator.node_of(pod.key))
        entry.pod = pod
        if pod.key in self._in_flight:
            entry.missed += events
        elif entry.lane in (Lane.UNSCHEDULABLE, Lane.GATED):
            self.lanes.index_again(entry)
            if event := self._first_helpful(entry, events):
                self._enqueue(entry, event.label)
        elif events:
            self.lanes.index_again(entry)

    def remove(self, entry: QueuedPod, lane: Lane | None, cause: str, node: str = "") -> None:
        self.done(entry)
        self.nominator.clear(entry.pod.key)
        self.lanes.move(entry, lane, cause, node)

    def next_up(self) -> QueuedPod | None:
        return self.lanes.active.peek() or (self.lanes.backoff.first_rejected() if self._pops_from_backoff else None)

    def pop(self) -> QueuedPod | None:
        entry, cause = self.lanes.active.peek(), _POP
        if entry is None:
            entry, cause = self.next_up(), Event.POP_FROM_BACKOFF
        if entry is not None:
            self.lanes.move(entry, _CYCLE, cause, "", ())
            entry.attempts += 1
            self._in_flight[entry.pod.key] = entry
        return entry

    def done(self, entry: QueuedPod) -> None:
        """Ends the pod's time in flight."""
        self._in_flight.pop(entry.pod.key, None)
        entry.missed.clear()

    def fail(self, entry: QueuedPod, rejectors: tuple[str, ...], cause: str = Event.ATTEMPT_FAILURE) -> None:
        """With no rejectors, the attempt met an error."""
        entry.timestamp, entry.sequence, entry.rejectors = self._clock.now, self._next_sequence(), rejectors
        if rejectors:
            entry.unschedulable_count, entry.consecutive_errors = entry.unschedulable_count + 1, 0
        else:
            entry.consecutive_errors += 1
        helpful = self._first_helpful(entry, entry.missed)
        self.done(entry)
        if helpful or not rejectors:
            self._enqueue(entry, helpful.label if helpful else cause)
        else:
            self.lanes.move(entry, Lane.UNSCHEDULABLE, cause)

    def has_listeners(self) -> bool:
        """Whether there is any pod that an event could help."""
        return bool(self._in_flight or self.lanes.unschedulable.places)

    def on_event(
        self, event: ClusterEvent, sparing: QueuedPod | None = None, up_to: float = math.inf, *, in_flight: bool = True
    ) -> None:
        """Wakes the pods that it may help, except `sparing`, which caused it, and priorities above `up_to`.

        Without `in_flight`, the pods in flight are not told.
        """
        for entry in self._in_flight.values() if in_flight else ():
            if entry is not sparing:
                entry.missed.append(event)
        for entry in self.lanes.unschedulable.helped_by(event):
            if entry.pod.priority <= up_to:
                self._enqueue(entry, event.label)

    def activate(self, keys: Iterable[str], cause: str = Event.FORCE_ACTIVATE) -> None:
        """Sends waiting pods to the active queue, whatever their backoff."""
        for entry in filter(None, map(self.get, list(keys))):
            if entry.lane in (Lane.UNSCHEDULABLE, Lane.GATED, Lane.BACKOFF):
                self._enqueue(entry, cause, skip_backoff=True)

    def flush(self) -> None:
        """Requeues the pods whose backoff has ended, and those that have been unschedulable for too long."""
        now, lanes = self._clock.now, self.lanes
        while (entry := lanes.backoff.first()) and lanes.backoff.release_time(entry) <= now:
            lanes.move(entry, Lane.ACTIVE, Event.BACKOFF_COMPLETE)
        while self.next_unschedulable_flush <= now:
            self._enqueue(next(lanes.in_order(Lane.UNSCHEDULABLE)), Event.UNSCHEDULABLE_TIMEOUT)

    @property
    def next_backoff_flush(self) -> float:
        entry = self.lanes.backoff.first()
        return self.lanes.backoff.release_time(entry) if entry else math.inf

    @property
    def next_unschedulable_flush(self) -> float:
        for oldest in self.lanes.members[Lane.UNSCHEDULABLE].values():
            period = UNSCHEDULABLE_FLUSH_SECONDS
            return ((oldest.timestamp + MAX_UNSCHEDULABLE_SECONDS) // period + 1) * period
        return math.inf

    def _enqueue(self, entry: QueuedPod, cause: str, *, skip_backoff: bool = False) -> None:
        if gate := self._rules.gate(entry.pod):
            plugin, reason = gate
            if entry.lane is not Lane.GATED or entry.rejectors != (plugin,):
                self.lanes.move(entry, Lane.GATED, cause, rejectors=(plugin,))
                self.newly_gated.append((entry, reason))
        elif skip_backoff or self.lanes.backoff.release_time(entry) <= self._clock.now:
            self.lanes.move(entry, Lane.ACTIVE, cause)
        else:
            self.lanes.move(entry, Lane.BACKOFF, cause)

    def _first_helpful(self, entry: QueuedPod, events: Iterable[ClusterEvent]) -> ClusterEvent | None:
        for event in events:
            listeners = self._rules.listeners(entry)
            if event.label == Event.POD_UPDATE or any(each.may_help(entry.pod, event) for each in listeners):
                return event
        return None

    def _next_sequence(self) -> int:
        self._sequence += 1
        return self._sequence
