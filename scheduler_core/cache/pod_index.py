"""Finds pods by label or by anything else about them, so that no cycle walks over all pods."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from scheduler_core.cache.pod_info import PodInfo
from scheduler_core.cache.pod_table import NOWHERE, PodSet, PodTable
from scheduler_core.objects.selectors import Selector

# Each cached query costs a column or two, and some time for every pod that may match. The oldest is dropped first.
MAX_QUERIES = 4096

H = TypeVar("H", bound=Hashable)
K = TypeVar("K", bound=Hashable)

Label = tuple[str, str]
# A pod's namespace is indexed like a label, under a key that no label can have.
_NAMESPACE = ""
ANY_POD: Label = ("", "")


def anchors_of(pod: PodInfo) -> tuple[Label, ...]:
    meta = pod.pod.metadata
    return (ANY_POD, (_NAMESPACE, meta.namespace), *meta.labels.items())


def _what_queries_read(pod: PodInfo) -> Hashable:
    meta = pod.pod.metadata
    return meta.namespace, meta.deletion_timestamp is None, tuple(meta.labels.items())


class PodQuery(msgspec.Struct, frozen=True, cache_hash=True):
    namespaces: frozenset[str] | None  # None is all of them.
    selector: Selector
    terminating: bool = True  # Whether terminating pods count.

    def matches(self, pod: PodInfo) -> bool:
        meta = pod.pod.metadata
        return (
            (self.namespaces is None or meta.namespace in self.namespaces)
            and (self.terminating or meta.deletion_timestamp is None)
            and self.selector.matches(meta.labels)
        )

    @property
    def anchors(self) -> set[Label]:
        """The index keys to look under: every matching pod has exactly one of them in its `anchors_of`."""
        for requirement in self.selector.requirements:
            if requirement.operator == "In":
                return {(requirement.key, value) for value in requirement.values}
        return {ANY_POD} if self.namespaces is None else {(_NAMESPACE, name) for name in self.namespaces}


class _Alike:
    """Pods that no query can tell apart, such as a workload's replicas. A query is asked once for all of them."""

    __slots__ = ("example", "queries", "slots")

    def __init__(self, example: PodInfo) -> None:
        self.example = example
        self.slots: set[int] = set()
        self.queries: dict[PodQuery, PodSet] = {}  # Those that they match.


class PodIndex:
    def __init__(self, table: PodTable) -> None:
        self._table = table
        self.version = 0  # Rises when a set that was handed out is no longer kept, or a grouping gains a set.
        self._is_queried = False  # Until then, pods are not sorted by their labels.
        self._alike: dict[Hashable, _Alike] = {}
        self._labelled: dict[Label, set[_Alike]] = {}
        self._queries: dict[PodQuery, PodSet] = {}
        self._anchored: dict[Label, dict[PodQuery, PodSet]] = {}
        self._groupings: dict[Callable[[PodInfo], Iterable[Any]], dict[Any, dict[Any, PodSet]]] = {}
        self._followers: list[tuple[Callable[[PodInfo], bool], set[int]]] = []

    def matching(self, query: PodQuery) -> PodSet:
        if (found := self._queries.get(query)) is not None:
            return found
        if not self._is_queried:
            self._is_queried = True
            for slot, pod in self._table.pods.items():
                self._alike_of(pod).slots.add(slot)
        if len(self._queries) >= MAX_QUERIES:
            self._drop(next(iter(self._queries)))
        found = self._queries[query] = PodSet(self._table)
        for label in query.anchors:
            self._anchored.setdefault(label, {})[query] = found
            for alike in self._labelled.get(label, ()):
                if query.matches(alike.example):
                    alike.queries[query] = found
                    found.slots |= alike.slots
        return found

    def grouped(self, groups_of: Callable[[PodInfo], Iterable[tuple[H, K]]]) -> Mapping[H, Mapping[K, PodSet]]:
        """Pods under two levels of keys, such as a port's number and then the whole port. No group is empty.

        `groups_of` must be a top-level function of the pod alone, with no pair twice. From its first use on, it is
        called for every pod that comes or goes.
        """
        if (headings := self._groupings.get(groups_of)) is None:
            headings = self._groupings[groups_of] = {}
            for slot, pod in self._table.pods.items():
                self._regroup(headings, groups_of(pod), slot, NOWHERE, 1)  # The new sets have no counts yet.
        return headings

    def changed_slots(self, concerns: Callable[[PodInfo], bool]) -> set[int]:
        """The slots of all matching pods. Later, each slot that one enters or leaves is added. The caller clears it."""
        slots = {slot for slot, pod in self._table.pods.items() if concerns(pod)}
        self._followers.append((concerns, slots))
        return slots

    def change(self, pod: PodInfo, slot: int, row: int, sign: int) -> None:
        """For a pod that enters or leaves the table. `row` is NOWHERE if it is only nominated."""
        if self._is_queried:
            alike = self._alike_of(pod)
            for pods in alike.queries.values():
                pods.change(slot, row, sign)
            if sign > 0:
                alike.slots.add(slot)
            else:
                self._leave(alike, slot)
        for groups_of, headings in self._groupings.items():
            if groups := groups_of(pod):
                self._regroup(headings, groups, slot, row, sign)
        for concerns, slots in self._followers:
            if concerns(pod):
                slots.add(slot)

    def _alike_of(self, pod: PodInfo) -> _Alike:
        if (alike := self._alike.get(key := _what_queries_read(pod))) is None:
            alike = self._alike[key] = _Alike(pod)
            for label in anchors_of(pod):
                self._labelled.setdefault(label, set()).add(alike)
                for query, pods in self._anchored.get(label, {}).items():
                    if query.matches(pod):
                        alike.queries[query] = pods
        return alike

    def _leave(self, alike: _Alike, slot: int) -> None:
        alike.slots.remove(slot)
        if alike.slots:
            return
        del self._alike[_what_queries_read(alike.example)]
        for label in anchors_of(alike.example):
            self._labelled[label].remove(alike)
            if not self._labelled[label]:
                del self._labelled[label]
            if label[0] != _NAMESPACE:
                # Their workload is most likely gone. If not, the label finds its pods again at little cost.
                for query in [query for query, pods in self._anchored.get(label, {}).items() if not pods.slots]:
                    self._drop(query)

    def _regroup(
        self, headings: dict[H, dict[K, PodSet]], groups: Iterable[tuple[H, K]], slot: int, row: int, sign: int
    ) -> None:
        for heading, key in groups:
            keys = headings.setdefault(heading, {})
            if (pods := keys.get(key)) is None:
                pods = keys[key] = PodSet(self._table)
                self.version += 1
            pods.change(slot, row, sign)
            if not pods.slots:
                del keys[key]
                self.version += 1
                if not keys:
                    del headings[heading]

    def _drop(self, query: PodQuery) -> None:
        del self._queries[query]
        self.version += 1
        for label in query.anchors:
            del self._anchored[label][query]
            if not self._anchored[label]:
                del self._anchored[label]
            for alike in self._labelled.get(label, ()):
                alike.queries.pop(query, None)
