"""The backoff queue: pods that may be tried again once their penalty has passed."""

import heapq
import math
from collections.abc import Iterator

from scheduler_core.queue.entry import QueuedPod
from scheduler_core.queue.heap import Heap, SortKey


class BackoffQueue:
    def __init__(self, initial_seconds: float, max_seconds: float) -> None:
        self.initial_seconds = initial_seconds
        self.max_seconds = max_seconds
        self._rejected = Heap()
        # An idle scheduler takes a rejected pod early, but never one that met an error: that would hammer the cause.
        self._errored = Heap()

    def __iter__(self) -> Iterator[QueuedPod]:
        return heapq.merge(self._rejected, self._errored, key=self.release_time)

    def release_time(self, entry: QueuedPod) -> float:
        """The first whole second after the backoff ends, since the queue is flushed once a second."""
        failures = entry.consecutive_errors or entry.unschedulable_count
        if failures == 0:
            return -math.inf
        seconds = min(self.initial_seconds * 2.0 ** min(failures - 1, 64), self.max_seconds)
        return math.floor(entry.timestamp + seconds) + 1

    def push(self, entry: QueuedPod, key: SortKey) -> None:
        (self._rejected if entry.rejectors else self._errored).push(entry, (self.release_time(entry), *key))

    def discard(self, entry: QueuedPod) -> None:
        self._rejected.discard(entry)
        self._errored.discard(entry)

    def first(self) -> QueuedPod | None:
        rejected, errored = self._rejected.peek(), self._errored.peek()
        return min(rejected, errored, key=self.release_time) if rejected and errored else rejected or errored

    def first_rejected(self) -> QueuedPod | None:
        return self._rejected.peek()
