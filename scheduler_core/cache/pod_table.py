"""The pods on nodes and those nominated to them, as columns with a slot for each pod; and sets of such slots."""

from collections.abc import Iterable

import numpy as np

from scheduler_core.arrays import Floats, Ints, Mask
from scheduler_core.cache.columns import Domains, ResourceColumns
from scheduler_core.cache.pod_info import PodInfo

NOWHERE = -1
# Every total that is kept adds to the cost of each change. Few sets are asked about more than node and zone.
MAX_TOTALS = 8


class PodTable:
    def __init__(self) -> None:
        self.epoch = 0  # Rises when the rows move or many nodes change, which invalidates every count by domain.
        self.slot_of: dict[PodInfo, int] = {}
        self.pods: dict[int, PodInfo] = {}
        self.row: Ints = np.empty(0, np.int64)  # The node's row; NOWHERE in a free slot.
        self.placed: Mask = np.empty(0, np.bool_)
        self.nominated: Mask = np.empty(0, np.bool_)
        self._priority: Ints = np.empty(0, np.int64)
        self._start_time: Floats = np.empty(0, np.float64)
        self._requests = ResourceColumns()
        # Few cycles read those three, so a slot's values are written when they are first asked for.
        self._unwritten: set[int] = set()
        self._free: list[int] = []

    @property
    def priority(self) -> Ints:
        self._write()
        return self._priority

    @property
    def start_time(self) -> Floats:
        self._write()
        return self._start_time

    @property
    def requests(self) -> ResourceColumns:
        self._write()
        return self._requests

    def add(self, pod: PodInfo, row: int, *, nominated: bool = False) -> int:
        if not self._free:
            self._grow()
        slot = self.slot_of[pod] = self._free.pop()
        self.pods[slot] = pod
        self.row[slot] = row
        (self.nominated if nominated else self.placed)[slot] = True
        self._unwritten.add(slot)
        return slot

    def remove(self, pod: PodInfo) -> None:
        slot = self.slot_of.pop(pod)
        del self.pods[slot]
        self.row[slot] = NOWHERE
        self.placed[slot] = self.nominated[slot] = False
        if slot in self._unwritten:
            self._unwritten.remove(slot)
        else:
            self._requests.write(slot, dict.fromkeys(pod.requests, 0))
        self._free.append(slot)

    def _write(self) -> None:
        for slot in self._unwritten:
            pod = self.pods[slot]
            self._priority[slot], self._start_time[slot] = pod.priority, pod.start_time
            self._requests.write(slot, pod.requests)
        self._unwritten.clear()

    def _grow(self) -> None:
        size = len(self.row)
        extra = max(size, 64)
        self.row = np.pad(self.row, (0, extra), constant_values=NOWHERE)
        self.placed = np.pad(self.placed, (0, extra))
        self.nominated = np.pad(self.nominated, (0, extra))
        self._priority = np.pad(self._priority, (0, extra))
        self._start_time = np.pad(self._start_time, (0, extra))
        self._requests.grow(size + extra)
        self._free.extend(reversed(range(size, size + extra)))


class PodSet:
    """Slots of the pod table, with counts by node and by domain that stay up to date as pods come and go."""

    __slots__ = ("_epoch", "_table", "_totals", "slots")

    def __init__(self, table: PodTable, slots: Iterable[int] = ()) -> None:
        self._table = table
        self._epoch = table.epoch
        self._totals: dict[Domains, Ints] = {}
        self.slots = set(slots)

    def totals(self, domains: Domains) -> Ints:
        """The count in each domain, and 0 for `outside`. Nominated pods do not count. Do not write to it."""
        table = self._table
        if self._epoch != table.epoch or len(self._totals) > MAX_TOTALS:
            self._epoch, self._totals = table.epoch, {}
        if (totals := self._totals.get(domains)) is None:
            slots = np.fromiter(self.slots, np.int64, len(self.slots))
            rows = table.row[slots[table.placed[slots]]]
            totals = self._totals[domains] = np.bincount(domains.codes[rows], minlength=domains.outside + 1)
            totals[domains.outside] = 0
        return totals

    def contains(self, slots: Ints) -> Mask:
        return np.fromiter(map(self.slots.__contains__, slots.tolist()), np.bool_, len(slots))

    def change(self, slot: int, row: int, sign: int) -> None:
        """`row` is NOWHERE for a nominated pod."""
        if sign > 0:
            self.slots.add(slot)
        else:
            self.slots.remove(slot)
        if row != NOWHERE and self._epoch == self._table.epoch:
            for domains, totals in self._totals.items():
                code = row if domains.is_each_node else domains.codes.item(row)
                if code != domains.outside:
                    totals[code] = totals.item(code) + sign
