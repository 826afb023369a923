"""`percentageOfNodesToScore`: in a large cluster the search ends early, and the next starts where it ended."""

import numpy as np

from scheduler_core.arrays import NO_ROWS, Ints, Mask

MIN_FEASIBLE_NODES = 100
MIN_PERCENTAGE = 5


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

    def window(self, passed: Mask, wanted: int, cluster_size: int) -> Ints:
        """The positions that a search meets from the rotating start, up to the first feasible one too many."""
        size = len(passed)
        if len(self._ring) != 2 * size:
            self._ring = np.tile(np.arange(size), 2)
        start, feasible = self.start % max(size, 1), passed.nonzero()[0]
        length = size
        if len(feasible) > wanted:
            surplus = feasible[(int(feasible.searchsorted(start)) + wanted) % len(feasible)]
            length = (int(surplus) - start) % size
        self.start = (self.start + length) % cluster_size
        return self._ring[start : start + length]
