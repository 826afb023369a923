"""Finds the free volumes, or the pools of capacity, that are large enough for a claim and reach a node."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from scheduler_core.arrays import NO_ROWS, Ints, Mask
from scheduler_core.cache import Snapshot
from scheduler_core.objects.meta import KubeObject
from scheduler_core.objects.selectors import Requirement, Selector
from scheduler_core.objects.storage import PersistentVolume, PersistentVolumeClaim
from scheduler_core.plugins.volumes.claims import claimant, class_name, could_hold, is_available, is_promised, size_of
from scheduler_core.plugins.volumes.reach import Reach, rows_within, volume_reach

T = TypeVar("T", bound=KubeObject)

NONE = -1
_GONE = -1  # As a size, it is too small for any request.


class Item(NamedTuple, Generic[T]):
    subject: T
    size: int
    reach: Reach
    traits: dict[str, str]  # Matched like labels.


class Stock(Generic[T]):
    """Items are numbered as they come. One that goes leaves a gap; gaps are closed when they far outnumber the rest."""

    def __init__(self) -> None:
        self._fill(())

    def _fill(self, items: Iterable[Item[T]]) -> None:
        self._items: list[Item[T]] = []
        self._number_of: dict[str, int] = {}
        self._size: Ints = NO_ROWS
        self._site: Ints = NO_ROWS
        self._by_size: Ints | None = None
        self._having: dict[str, dict[str, array[int]]] = {}
        self._reaches: list[Reach] = []
        self._site_of: dict[Reach, int] = {}
        # Each site with each row that it reaches, for the first `_paired` sites.
        self._paired, self._pair_site, self._pair_row = 0, NO_ROWS, NO_ROWS
        self._layout = self._nodes_version = -1
        for item in items:
            self.put(item)

    def __getitem__(self, number: int) -> T:
        return self._items[number].subject

    def put(self, item: Item[T]) -> None:
        self.discard(item.subject.full_name)
        number = self._number_of[item.subject.full_name] = len(self._items)
        if number == len(self._size):
            self._size, self._site = (np.pad(column, (0, number + 16)) for column in (self._size, self._site))
        self._items.append(item)
        if item.reach not in self._site_of:
            self._site_of[item.reach] = len(self._reaches)
            self._reaches.append(item.reach)
        self._size[number], self._site[number] = item.size, self._site_of[item.reach]
        for key, value in item.traits.items():
            self._having.setdefault(key, {}).setdefault(value, array("q")).append(number)
        self._by_size = None

    def discard(self, name: str) -> None:
        if (number := self._number_of.pop(name, None)) is not None:
            self._size[number] = _GONE
            if len(self._items) > 4 * len(self._number_of) + 64:
                self._fill([self._items[kept] for kept in self._number_of.values()])

    def suitable(self, size: int, requirements: Iterable[Requirement] = ()) -> Ints:
        """The numbers of the items that would do, smallest first."""
        sizes = self._size[: len(self._items)]
        if self._by_size is None:
            self._by_size = np.argsort(sizes, kind="stable")
        fits = sizes >= max(size, 0)
        for requirement in requirements:
            fits &= self._meeting(requirement)
        return self._by_size[fits[self._by_size]]

    def first_by_node(self, ranked: Ints, snapshot: Snapshot, layout: int, taken: Sequence[Ints] = ()) -> Ints:
        """For each node, the first of these items that reaches it and is not `taken` there; or NONE.

        Items of equal reach form a site. Only a site's first few can be any node's choice, so the work grows with
        the pairs of site and node, not of item and node. `layout` changes whenever nodes' rows or labels do.
        """
        pair_site, pair_row = self._pairs(snapshot, layout)
        nothing, numbers = len(ranked), np.append(ranked, NONE)
        sites, ranks = self._site[ranked], np.arange(len(ranked))
        best = np.full(len(snapshot), nothing)
        for depth in range(len(taken), -1, -1):
            first = np.full(len(self._reaches), nothing)
            np.minimum.at(first, sites, ranks)
            offers = first[pair_site]
            for other in taken:
                offers[numbers[offers] == other[pair_row]] = nothing
            np.minimum.at(best, pair_row, offers)
            if depth:
                later = first[sites] != ranks
                sites, ranks = sites[later], ranks[later]
        return numbers.take(best)

    def _meeting(self, requirement: Requirement) -> Mask:
        met = np.full(len(self._items), requirement.accepts(None))
        having = self._having.get(requirement.key, {})
        for value in requirement.values if requirement.operator in ("In", "NotIn") else having:
            if value in having:
                met[np.array(having[value])] = requirement.accepts(value)
        return met

    def _pairs(self, snapshot: Snapshot, layout: int) -> tuple[Ints, Ints]:
        # A label that nothing has read leaves the snapshot's version as it is.
        if layout != self._layout and snapshot.derived_values.version != self._nodes_version:
            self._paired, self._pair_site, self._pair_row = 0, NO_ROWS, NO_ROWS
            self._layout, self._nodes_version = layout, snapshot.derived_values.version
        if rows := [rows_within(snapshot, reach) for reach in self._reaches[self._paired :]]:
            sites = np.repeat(np.arange(self._paired, len(self._reaches)), list(map(len, rows)))
            self._pair_site = np.concatenate((self._pair_site, sites))
            self._pair_row = np.concatenate((self._pair_row, *rows))
            self._paired = len(self._reaches)
        return self._pair_site, self._pair_row


class VolumeIndex:
    def __init__(self) -> None:
        self.by_name: dict[str, PersistentVolume] = {}
        self._free: defaultdict[str, Stock[PersistentVolume]] = defaultdict(Stock)
        self._by_claim: dict[str, list[PersistentVolume]] = {}

    def put(self, volume: PersistentVolume) -> None:
        self.discard(volume.metadata.name)
        self.by_name[volume.metadata.name] = volume
        if claim := claimant(volume):
            self._by_claim.setdefault(claim, []).append(volume)
        elif is_available(volume):
            traits = volume.metadata.labels | _traits(volume)
            self._free[class_name(volume)].put(Item(volume, size_of(volume), volume_reach(volume), traits))

    def discard(self, name: str) -> None:
        if (volume := self.by_name.pop(name, None)) is None:
            return
        if claim := claimant(volume):
            self._by_claim[claim].remove(volume)
            if not self._by_claim[claim]:
                del self._by_claim[claim]
        else:
            self._free[class_name(volume)].discard(name)

    def kept_for(self, claim: PersistentVolumeClaim) -> list[PersistentVolume]:
        """The volumes whose `claimRef` names the claim."""
        return [volume for volume in self._by_claim.get(claim.full_name, ()) if is_promised(volume, claim)]

    def pre_bound(self, claim: PersistentVolumeClaim) -> list[PersistentVolume]:
        return [volume for volume in self.kept_for(claim) if could_hold(volume, claim)]

    def free_for(self, claim: PersistentVolumeClaim) -> tuple[Stock[PersistentVolume], Ints]:
        """The free volumes of the claim's class, and the numbers of those that suit it, smallest first."""
        wanted = Selector.of(claim.spec.selector) if claim.spec.selector else Selector()
        wanted = wanted.narrowed(Requirement(key, "In", (value,)) for key, value in _traits(claim).items())
        stock = self._free[class_name(claim)]
        return stock, stock.suitable(size_of(claim), wanted.requirements)


def _traits(obj: PersistentVolume | PersistentVolumeClaim) -> dict[str, str]:
    """A volume must have each of its claim's. They stand beside labels, under keys that no label can have."""
    modes = {f"access {mode}": "" for mode in obj.spec.access_modes}
    return {"volume mode": obj.spec.volume_mode, "attributes class": obj.spec.volume_attributes_class_name, **modes}
