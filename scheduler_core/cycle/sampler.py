"""How many feasible nodes end a search, and where the next search starts."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from scheduler_core.arrays import NO_ROWS, Ints
from scheduler_core.records import Objection
from scheduler_core.records.filtering import unopposed

MIN_FEASIBLE_NODES = 100
MIN_PERCENTAGE = 5


@lru_cache(maxsize=16)
def feasible_nodes_wanted(nodes: int, percentage: int) -> int:
    if nodes < MIN_FEASIBLE_NODES:
        return nodes
    percentage = percentage or max(50 - nodes // 125, MIN_PERCENTAGE)
    return max(nodes * percentage // 100, MIN_FEASIBLE_NODES)


class Sampler:
    """All profiles share one."""

    def __init__(self, start: int = 0) -> None:
        self.start = start
        self._ring: Ints = NO_ROWS

    def ahead(self, size: int, length: int) -> Ints:
        """The next positions from the rotating start."""
        if len(self._ring) != 2 * size:
            self._ring = np.tile(np.arange(size), 2)
        start = self.start % (size or 1)
        return self._ring[start : start + length]

    def move_on(self, length: int, cluster_size: int) -> None:
        self.start = (self.start + length) % cluster_size

    def window(self, size: int, objections: Sequence[Objection], wanted: int, cluster_size: int) -> Ints:
        """The positions that a search meets from the rotating start, up to the first feasible one too many."""
        start, length = self.start % max(size, 1), size
        if not objections:
            length = min(wanted, size)
        elif len(feasible := unopposed(objections, size).nonzero()[0]) > wanted:
            length = (feasible.item((int(feasible.searchsorted(start)) + wanted) % len(feasible)) - start) % size
        window = self.ahead(size, length)
        self.move_on(length, cluster_size)
        return window


class EveryNode(Sampler):
    """For the cycle of another scheduler, whose starting point cannot be known."""

    def window(self, size: int, objections: Sequence[Objection], wanted: int, cluster_size: int) -> Ints:
        return np.arange(size)
