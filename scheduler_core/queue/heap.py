"""The queue's two ordered collections: a heap from which any pod can be removed, and the backoff queue."""

import heapq
import math
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from scheduler_core.queue.entry import QueuedPod

SortKey = tuple[Any, ...]
_Item = tuple[SortKey, int, QueuedPod]


class Heap:
    """Removal is lazy: an item stays where it is, and counts only while `_live` holds its number.

    Most pods come in the order in which they will leave. Those go to the end of a sorted line, and not into the heap.
    """

    def __init__(self, key: Callable[[QueuedPod], SortKey]) -> None:
        self._key = key
        self._line: deque[_Item] = deque()
        self._heap: list[_Item] = []
        self._live: dict[QueuedPod, int] = {}
        self._pushes = 0

    def __iter__(self) -> Iterator[QueuedPod]:
        """In order, at a cost that grows only with how far the caller reads."""
        return (item[2] for item in heapq.merge(self._line, self._heap_in_order()) if self._is_live(item))

    def add(self, entry: QueuedPod) -> None:
        self._live[entry] = self._pushes = self._pushes + 1
        item = self._key(entry), self._pushes, entry
        if self._line and item < self._line[-1]:
            heapq.heappush(self._heap, item)
        else:
            self._line.append(item)

    def discard(self, entry: QueuedPod) -> None:
        self._live.pop(entry, None)
        if self._line and self._line[0][2] is entry:
            self._line.popleft()
        elif len(self._line) + len(self._heap) > 2 * len(self._live) + 64:
            self._line = deque(filter(self._is_live, self._line))
            self._heap = list(filter(self._is_live, self._heap))
            heapq.heapify(self._heap)

    def peek(self) -> QueuedPod | None:
        line, heap = self._line, self._heap
        while line or heap:
            in_heap = heap and not (line and line[0] < heap[0])
            _, number, entry = heap[0] if in_heap else line[0]
            if self._live.get(entry) == number:
                return entry
            heapq.heappop(heap) if in_heap else line.popleft()
        return None

    def _heap_in_order(self) -> Iterator[_Item]:
        frontier = [(self._heap[0], 0)] if self._heap else []
        while frontier:
            item, index = heapq.heappop(frontier)
            yield item
            for child in range(2 * index + 1, min(2 * index + 3, len(self._heap))):
                heapq.heappush(frontier, (self._heap[child], child))

    def _is_live(self, item: _Item) -> bool:
        return self._live.get(item[2]) == item[1]


class BackoffQueue:
    def __init__(self, initial_seconds: float, max_seconds: float, sort_key: Callable[[QueuedPod], SortKey]) -> None:
        self.initial_seconds = initial_seconds
        self.max_seconds = max_seconds

        def key(entry: QueuedPod) -> SortKey:
            return self.release_time(entry), *sort_key(entry)

        self._rejected = Heap(key)
        # An idle scheduler takes a rejected pod early. After an error it does not, or it would retry in a tight loop.
        self._errored = Heap(key)

    def __iter__(self) -> Iterator[QueuedPod]:
        return heapq.merge(self._rejected, self._errored, key=self.release_time)

    def release_time(self, entry: QueuedPod) -> float:
        """The first whole second after the backoff ends, since the queue is flushed once a second."""
        failures = entry.consecutive_errors or entry.unschedulable_count
        if failures == 0:
            return -math.inf
        seconds = min(self.initial_seconds * 2.0 ** min(failures - 1, 64), self.max_seconds)
        return math.floor(entry.timestamp + seconds) + 1

    def add(self, entry: QueuedPod) -> None:
        (self._rejected if entry.rejectors else self._errored).add(entry)

    def discard(self, entry: QueuedPod) -> None:
        self._rejected.discard(entry)
        self._errored.discard(entry)

    def first(self) -> QueuedPod | None:
        rejected, errored = self._rejected.peek(), self._errored.peek()
        return min(rejected, errored, key=self.release_time) if rejected and errored else rejected or errored

    def first_rejected(self) -> QueuedPod | None:
        return self._rejected.peek()
