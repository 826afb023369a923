"""Things that will happen at a simulated time."""

import heapq
import math
from collections.abc import Callable
from itertools import count


class Agenda:
    def __init__(self) -> None:
        self._items: list[tuple[float, int, Callable[[], None]]] = []
        self._order = count()

    @property
    def next_time(self) -> float:
        return self._items[0][0] if self._items else math.inf

    def at(self, time: float, action: Callable[[], None]) -> None:
        heapq.heappush(self._items, (time, next(self._order), action))

    def run_due(self, now: float) -> None:
        while self._items and self._items[0][0] <= now:
            heapq.heappop(self._items)[2]()
