"""A set of pods whose counts by node and by domain stay up to date as pods come and go."""

from collections.abc import Iterable

import numpy as np

from scheduler_core.arrays import Ints, Mask
from scheduler_core.cache.domains import Domains
from scheduler_core.cache.pod_table import PodTable

# Every total that is kept adds to the cost of each change. Few sets are asked about more than node and zone.
MAX_TOTALS = 8


class PodSet:
    """Slots of the pod table: pods on nodes, and nominated ones."""

    __slots__ = ("_epoch", "_table", "_totals", "slots")

    def __init__(self, table: PodTable, slots: Iterable[int] = ()) -> None:
        self._table = table
        self._epoch = table.epoch
        self._totals: dict[Domains, Ints] = {}
        self.slots = set(slots)

    def totals(self, domains: Domains) -> Ints:
        """How many stand in each domain, and 0 for `outside`. A nominated pod stands nowhere. Do not write to it."""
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

    def change(self, slot: int, sign: int) -> None:
        if sign > 0:
            self.slots.add(slot)
        else:
            self.slots.remove(slot)
        table = self._table
        if self._totals and self._epoch == table.epoch and table.placed[slot]:
            row = table.row.item(slot)
            for domains, totals in self._totals.items():
                if (code := domains.codes.item(row)) != domains.outside:
                    totals[code] = totals.item(code) + sign
