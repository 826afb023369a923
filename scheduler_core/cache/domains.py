"""Topology domains: the groups of nodes that share a label's value."""

import numpy as np

from scheduler_core.arrays import Ints, Mask


class Domains:
    """Numbers each node's domain from 0. A node that is in none has the number `outside`, one past the last."""

    def __init__(self, codes: Ints, outside: int) -> None:
        self.codes = codes
        self.outside = outside
        self.inside: Mask = codes != outside
        self.complete = bool(self.inside.all())
        self.is_each_node = outside == len(codes) and bool((codes == np.arange(outside)).all())
        self.populated: Ints = np.flatnonzero(np.bincount(codes[self.inside]))

    def only(self, nodes: Mask) -> "Domains":
        """The same domains under the same numbers, less the other nodes."""
        return Domains(np.where(nodes, self.codes, self.outside), self.outside)
