"""The unschedulable and gated pods, grouped so that an event asks each hint once for all the replicas of a workload."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from scheduler_core.cache import PodInfo
from scheduler_core.queue.entry import QueuedPod
from scheduler_core.queue.events import ASSIGNED_POD_EVENTS, ClusterEvent
from scheduler_core.queue.sieves import Sieve


class Listener(NamedTuple):
    """A plugin of one profile, as the queue sees it."""

    listens: Callable[[str], bool]  # Whether an event with this label could ever help.
    may_help: Callable[[PodInfo, ClusterEvent], bool]
    likeness: Callable[[PodInfo], Hashable]
    new_sieve: Callable[[], Sieve] | None


class Pools:
    def __init__(self, listeners_of: Callable[[QueuedPod], Iterable[Listener]]) -> None:
        self._listeners_of = listeners_of
        self._groups: dict[Listener, dict[Hashable, dict[QueuedPod, None]]] = {}
        self._sieves: dict[Listener, Sieve] = {}
        self._places: dict[QueuedPod, list[tuple[Listener, Hashable]]] = {}

    def add(self, entry: QueuedPod) -> None:
        places = self._places[entry] = [(each, each.likeness(entry.pod)) for each in set(self._listeners_of(entry))]
        for listener, likeness in places:
            groups = self._groups.setdefault(listener, {})
            if listener.new_sieve and likeness not in groups:
                if not groups:
                    self._sieves[listener] = listener.new_sieve()
                self._sieves[listener].add(likeness, entry.pod)
            groups.setdefault(likeness, {})[entry] = None

    def discard(self, entry: QueuedPod) -> None:
        for listener, likeness in self._places.pop(entry):
            groups = self._groups[listener]
            del groups[likeness][entry]
            if not groups[likeness]:
                del groups[likeness]
                if listener.new_sieve:
                    self._sieves[listener].discard(likeness)
            if not groups:
                del self._groups[listener]
                self._sieves.pop(listener, None)

    def helped_by(self, event: ClusterEvent) -> list[QueuedPod]:
        """In the order of their last failures, which a restart keeps."""
        helped: dict[QueuedPod, None] = {}
        for listener, groups in self._groups.items():
            if listener.listens(event.label):
                sieve = self._sieves.get(listener) if event.label in ASSIGNED_POD_EVENTS else None
                for group in map(groups.__getitem__, sieve.sift(event)) if sieve else groups.values():
                    if listener.may_help(next(iter(group)).pod, event):
                        helped |= group
        return sorted(helped, key=lambda entry: entry.sequence) if helped else []
