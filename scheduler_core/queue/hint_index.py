"""The unschedulable and gated pods, indexed so that an event calls few requeue hints.

Pods with the same equivalence key share one call. Assigned pods come and go all the time, so for those events a
plugin's own index first picks the keys that are worth a call.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, Protocol

from scheduler_core.cache import PodInfo
from scheduler_core.queue.entry import QueuedPod
from scheduler_core.queue.events import ASSIGNED_POD_EVENTS, ClusterEvent


class HintIndex(Protocol):
    """Holds the equivalence keys of the pods that one plugin rejected. The hints still judge each candidate."""

    def add(self, key: Hashable, pod: PodInfo) -> None: ...
    def discard(self, key: Hashable) -> None: ...
    def candidates(self, event: ClusterEvent) -> Iterable[Hashable]:
        """The keys that the event may help. Too many are harmless; a missing one leaves its pods waiting."""


class IndexedHints(ABC):
    """A plugin that has an index for its requeue hints."""

    @abstractmethod
    def new_hint_index(self) -> HintIndex: ...


class TopicIndex:
    """Finds the pods that wait on a topic, such as a port, which the event's pod has or had."""

    def __init__(
        self, awaited: Callable[[PodInfo], Iterable[Hashable]], touched: Callable[[PodInfo], Iterable[Hashable]]
    ) -> None:
        self._awaited = awaited
        self._touched = touched
        self._topics: dict[Hashable, set[Hashable]] = {}
        self._waiting: dict[Hashable, set[Hashable]] = {}

    def add(self, key: Hashable, pod: PodInfo) -> None:
        topics = self._topics[key] = set(self._awaited(pod))
        for topic in topics:
            self._waiting.setdefault(topic, set()).add(key)

    def discard(self, key: Hashable) -> None:
        for topic in self._topics.pop(key):
            self._waiting[topic].remove(key)
            if not self._waiting[topic]:
                del self._waiting[topic]

    def candidates(self, event: ClusterEvent) -> Iterable[Hashable]:
        topics = (topic for pod in (event.old, event.new) if pod for topic in self._touched(pod))
        return set().union(*(self._waiting[topic] for topic in topics if topic in self._waiting))


class Listener(NamedTuple):
    """The requeue hints of one plugin in one profile."""

    listens: Callable[[str], bool]  # Whether an event with this label could ever help.
    may_help: Callable[[PodInfo, ClusterEvent], bool]
    equivalence_key: Callable[[PodInfo], Hashable]
    new_hint_index: Callable[[], HintIndex] | None


class UnschedulablePods:
    def __init__(self, listeners_of: Callable[[QueuedPod], Iterable[Listener]]) -> None:
        self._listeners_of = listeners_of
        self._groups: dict[Listener, dict[Hashable, dict[QueuedPod, None]]] = {}
        self._indexes: dict[Listener, HintIndex] = {}
        self.places: dict[QueuedPod, list[tuple[Listener, Hashable]]] = {}

    def add(self, entry: QueuedPod) -> None:
        places = self.places[entry] = [
            (each, each.equivalence_key(entry.pod)) for each in set(self._listeners_of(entry))
        ]
        for listener, key in places:
            groups = self._groups.setdefault(listener, {})
            if listener.new_hint_index and key not in groups:
                if not groups:
                    self._indexes[listener] = listener.new_hint_index()
                self._indexes[listener].add(key, entry.pod)
            groups.setdefault(key, {})[entry] = None

    def discard(self, entry: QueuedPod) -> None:
        for listener, key in self.places.pop(entry):
            groups = self._groups[listener]
            del groups[key][entry]
            if not groups[key]:
                del groups[key]
                if listener.new_hint_index:
                    self._indexes[listener].discard(key)
            if not groups:
                del self._groups[listener]
                self._indexes.pop(listener, None)

    def helped_by(self, event: ClusterEvent) -> list[QueuedPod]:
        """The pods that the event may help, in the order of their last failures, which survives a restart."""
        helped: dict[QueuedPod, None] = {}
        for listener, groups in self._groups.items():
            if listener.listens(event.label):
                index = self._indexes.get(listener) if event.label in ASSIGNED_POD_EVENTS else None
                for group in map(groups.__getitem__, index.candidates(event)) if index else groups.values():
                    if listener.may_help(next(iter(group)).pod, event):
                        helped |= group
        return sorted(helped, key=lambda entry: entry.sequence) if helped else []
