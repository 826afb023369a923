"""What a filter sees: some of the snapshot's nodes, perhaps with pods imagined added or taken away."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from scheduler_core.arrays import Ints, Mask, Scores
from scheduler_core.cache.columns import Domains
from scheduler_core.cache.derived import OfNode
from scheduler_core.cache.pod_info import PodInfo
from scheduler_core.cache.pod_table import NOWHERE, PodSet
from scheduler_core.cache.snapshot import Snapshot

Column = TypeVar("Column", bound=NDArray[Any])


class Trial:
    """Pods imagined on, or off, each of a view's nodes.

    Each node sees only the changes to itself. That is how preemption tries all its
    candidates in one pass, and how nominated pods are added for the first of the two passes.
    """

    def __init__(self, slots: Ints, at: Ints, sign: int) -> None:
        self.slots = slots
        self.adds = sign > 0
        self.at = at  # For each pod, its node's position in the view.
        self.sign = np.full(len(slots), sign, np.int64)  # +1 added, -1 taken away, 0 left as it is.
        self._values: dict[Hashable, Ints | Mask] = {}

    @classmethod
    def on(cls, snapshot: Snapshot, rows: Ints, slots: Ints, sign: int) -> "Trial":
        """With those of the slots that belong to one of the rows."""
        position = np.full(len(snapshot), NOWHERE)
        position[rows] = np.arange(len(rows))
        at = position[snapshot.table.row[slots]]
        within = (at != NOWHERE).nonzero()[0]
        return cls(slots.take(within), at.take(within), sign)

    def add_to(self, totals: Ints, key: Hashable, measure: Callable[[Ints], Ints | Mask]) -> None:
        if key not in self._values:
            self._values[key] = measure(self.slots)
        np.add.at(totals, self.at, self._values[key] * self.sign)


class NodeView(msgspec.Struct, eq=False):
    snapshot: Snapshot
    rows: Ints | None = None  # None is all nodes.
    trials: tuple[Trial, ...] = ()
    span: slice | None = None  # The same rows, if they follow each other. Their part of a column is then not copied.
    kept: dict[Hashable, Any] = {}  # What one plugin has worked out for these nodes, and the next can use.

    def __len__(self) -> int:
        return len(self.snapshot.names if self.rows is None else self.rows)

    def pick(self, column: Column) -> Column:
        """This view's part of a whole column. Do not write to it."""
        if self.span is not None:
            return column[self.span]  # type: ignore[return-value]
        return column if self.rows is None else column.take(self.rows)  # type: ignore[return-value]

    def derived_scores(self, rule: Hashable, build: Callable[[], Ints], of_node: OfNode | None = None) -> Scores:
        """This view's part of a column that `Snapshot.derived` keeps. One number, if all nodes have the same."""

        def compact() -> Scores:
            column = build()
            return column if (column != column[0]).any() else int(column[0])

        scores = self.snapshot.derived(rule, compact, of_node)
        return scores if isinstance(scores, int) else self.pick(scores)

    def allocatable(self, resource: str) -> Ints:
        return self.pick(self.snapshot.allocatable[resource])

    def free(self, resource: str) -> Ints:
        free = self.pick(self.snapshot.free[resource])
        return free - self.change(resource, self.snapshot.table.requests[resource].take) if self.trials else free

    def scarce(self, requests: Mapping[str, int]) -> list[str]:
        """The resources of which some node may have less free than that. There is enough of the others everywhere."""
        if self.trials and any(trial.adds for trial in self.trials):
            return list(requests)
        least_free, scarce = self.snapshot.least_free, []
        for resource in requests:
            if least_free[resource] < requests[resource]:
                scarce.append(resource)
        return scarce

    def requested(self, resource: str) -> Ints:
        return self.allocatable(resource) - self.free(resource)

    def count(self, pods: PodSet, domains: Domains | None = None) -> Ints:
        """How many of these pods stand on each node or, with `domains`, in each node's domain. Do not write to it."""
        if domains is None:
            domains = self.snapshot.each_node
        totals = pods.totals(domains)
        if not domains.is_each_node:
            counts = totals.take(self.pick(domains.codes))
        else:
            counts = totals[:-1] if self.rows is None else self.pick(totals)
        return counts + self.change(pods, pods.contains) * self.pick(domains.inside) if self.trials else counts

    def change(self, key: Hashable, measure: Callable[[Ints], Ints | Mask]) -> Ints:
        """What the trials add to each node's total. `measure` gives the values of slots, and `key` names it."""
        totals = np.zeros(len(self), np.int64)
        for trial in self.trials:
            trial.add_to(totals, key, measure)
        return totals


def rival_nominees(snapshot: Snapshot, pod: PodInfo) -> Ints:
    """The slots of the nominated pods that this one must leave room for: the others of its priority or above."""
    table, own = snapshot.table, snapshot.nominated.get(pod.key)
    slots = table.nominated.nonzero()[0]
    rivals: Mask = (table.priority[slots] >= pod.priority) & (slots != (table.slot_of[own] if own else -1))
    return slots[rivals]
