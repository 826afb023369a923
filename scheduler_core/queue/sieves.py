"""Pods come and go all the time, so an event about one must not cost a hint for each sort of pod that waits."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from typing import Protocol

from scheduler_core.cache import PodInfo
from scheduler_core.queue.events import ClusterEvent


class Sieve(Protocol):
    """Holds the likenesses of the pods that one plugin rejected. It only spares hints: they have the last word."""

    def add(self, likeness: Hashable, pod: PodInfo) -> None: ...
    def discard(self, likeness: Hashable) -> None: ...
    def sift(self, event: ClusterEvent) -> Iterable[Hashable]:
        """At least those that this event about an assigned pod may help."""


class Sifted(ABC):
    """A plugin that has a sieve."""

    @abstractmethod
    def new_sieve(self) -> Sieve: ...


class TopicSieve:
    """Lets through the pods that await one of the topics which the event's pod touches, before or after."""

    def __init__(
        self, awaited: Callable[[PodInfo], Iterable[Hashable]], touched: Callable[[PodInfo], Iterable[Hashable]]
    ) -> None:
        self._awaited = awaited
        self._touched = touched
        self._topics: dict[Hashable, set[Hashable]] = {}
        self._waiting: dict[Hashable, set[Hashable]] = {}

    def add(self, likeness: Hashable, pod: PodInfo) -> None:
        topics = self._topics[likeness] = set(self._awaited(pod))
        for topic in topics:
            self._waiting.setdefault(topic, set()).add(likeness)

    def discard(self, likeness: Hashable) -> None:
        for topic in self._topics.pop(likeness):
            self._waiting[topic].remove(likeness)
            if not self._waiting[topic]:
                del self._waiting[topic]

    def sift(self, event: ClusterEvent) -> Iterable[Hashable]:
        topics = (topic for pod in (event.old, event.new) if pod for topic in self._touched(pod))
        return set().union(*(self._waiting[topic] for topic in topics if topic in self._waiting))
