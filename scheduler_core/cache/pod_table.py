"""The pods on nodes, and those nominated to them, as columns with a slot for each pod."""

import numpy as np

from scheduler_core.arrays import Floats, Ints, Mask
from scheduler_core.cache.columns import ResourceColumns
from scheduler_core.cache.pod_info import PodInfo

NOWHERE = -1


class PodTable:
    def __init__(self) -> None:
        self.epoch = 0  # Rises when nodes change, which outdates every count by domain.
        self.slot_of: dict[PodInfo, int] = {}
        self.pods: dict[int, PodInfo] = {}
        self.row: Ints = np.empty(0, np.int64)  # The node's row; NOWHERE in a free slot.
        self.placed: Mask = np.empty(0, np.bool_)
        self.nominated: Mask = np.empty(0, np.bool_)
        self.priority: Ints = np.empty(0, np.int64)
        self.start_time: Floats = np.empty(0, np.float64)
        self.requests = ResourceColumns()
        self._free: list[int] = []

    def add(self, pod: PodInfo, row: int, *, nominated: bool = False) -> int:
        if not self._free:
            self._grow()
        slot = self.slot_of[pod] = self._free.pop()
        self.pods[slot] = pod
        self.row[slot] = row
        (self.nominated if nominated else self.placed)[slot] = True
        self.priority[slot] = pod.priority
        self.start_time[slot] = pod.start_time
        self.requests.write(slot, pod.requests)
        return slot

    def remove(self, pod: PodInfo) -> None:
        slot = self.slot_of.pop(pod)
        del self.pods[slot]
        self.row[slot] = NOWHERE
        self.placed[slot] = self.nominated[slot] = False
        self.requests.write(slot, dict.fromkeys(pod.requests, 0))
        self._free.append(slot)

    def move_rows(self, new_row_of: Ints) -> None:
        self.row = np.append(new_row_of, NOWHERE)[self.row]

    def _grow(self) -> None:
        size = len(self.row)
        extra = max(size, 64)
        self.row = np.pad(self.row, (0, extra), constant_values=NOWHERE)
        self.placed = np.pad(self.placed, (0, extra))
        self.nominated = np.pad(self.nominated, (0, extra))
        self.priority = np.pad(self.priority, (0, extra))
        self.start_time = np.pad(self.start_time, (0, extra))
        self.requests.grow(size + extra)
        self._free.extend(reversed(range(size, size + extra)))
