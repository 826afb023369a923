"""Which nodes were examined, and what each filter held against them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from scheduler_core.arrays import Ints, Mask, has_any
from scheduler_core.records.part import RecordPart, StoredInts, StoredMask, StoredReason
from scheduler_core.records.reason import Reason


class Objection(RecordPart):
    """One reason of one plugin, and the nodes for which it holds."""

    plugin: str
    reason: StoredReason
    unresolvable: bool  # Whether it would hold however many pods left the node.
    nodes: StoredMask
    with_nominated: bool = False  # Whether the pods nominated to those nodes were counted in.


def unopposed(objections: Sequence[Objection], size: int) -> Mask:
    if not objections:
        return np.ones(size, np.bool_)
    opposed = objections[0].nodes
    for objection in objections[1:]:
        opposed = opposed | objection.nodes
    return ~opposed


def counted_reasons(reported: Iterable[tuple[Objection, Mask]]) -> Counter[Reason]:
    counts = Counter[Reason]()
    for objection, nodes in reported:
        counts[objection.reason] += int(np.count_nonzero(nodes))
    return counts


class Filtering(RecordPart):
    examined: StoredInts  # Rows, in the order of examination. The objections' masks run along this.
    objections: list[Objection]  # Of every filter, in the order in which they ran.
    plugins: tuple[str, ...] = ()  # The filters that ran.
    wanted: int = 0  # How many feasible nodes would have ended the search.
    nominated_node_fits: bool = False  # If so, no other node was looked at.
    refusal: StoredReason | None = None  # Set where a PreFilter plugin turned the pod away from all nodes.
    all_reported: bool = False  # With a Policy's alwaysCheckAllPredicates, no filter hides those after it.

    @property
    def feasible(self) -> Ints:
        return self.examined[unopposed(self.objections, len(self.examined))] if self.objections else self.examined

    def reported(self) -> Iterator[tuple[Objection, Mask]]:
        """Each objection with the nodes where kube-scheduler reports it: those that no earlier plugin turned away."""
        plugin, earlier, so_far = "", None, None  # The nodes that the plugins before this one turned away, and with it.
        for objection in self.objections:
            if objection.plugin != plugin and not self.all_reported:
                plugin, earlier = objection.plugin, so_far
            if has_any(nodes := objection.nodes if earlier is None else objection.nodes & ~earlier):
                yield objection, nodes
            so_far = objection.nodes if so_far is None else so_far | objection.nodes

    def reasons(self) -> Counter[Reason]:
        return counted_reasons(self.reported())

    def resolvable(self) -> Ints:
        """The rejected rows on which preemption might help."""
        rejected, hopeless = np.zeros((2, len(self.examined)), np.bool_)
        for objection, nodes in self.reported():
            rejected |= nodes
            if objection.unresolvable:
                hopeless |= nodes
        return self.examined[rejected & ~hopeless]
