"""The changes that an observer has heard of and not yet applied, in the order in which the cluster stored them.

Each kind has its own watch, so a pod's binding can arrive before the node that it names. Changes are therefore held
for a moment and merged by resourceVersion, which etcd counts across all kinds. It stays possible to look ahead.
"""

from collections import deque
from collections.abc import Iterator

from scheduler_core.clusters.kubernetes.reflector import Change
from scheduler_core.objects.meta import ObjectKey

# Watches of one server lie milliseconds apart; the rest is for the threads that read them, on a busy machine.
HOLD_SECONDS = 0.2


class Timeline:
    def __init__(self) -> None:
        self._arriving: list[Change] = []
        self._line: deque[Change] = deque()
        self._by_key: dict[ObjectKey, deque[Change]] = {}
        self._taken: set[Change] = set()  # Out of turn.

    def __iter__(self) -> Iterator[Change]:
        return (change for change in self._line if change not in self._taken)

    def add(self, change: Change) -> None:
        self._arriving.append(change)

    def release(self, now: float) -> None:
        """Lines up what has been held long enough, and all that was stored before it."""
        ripe = [change.version for change in self._arriving if change.received + HOLD_SECONDS <= now]
        if not ripe:
            return
        latest = max(ripe)
        for change in sorted((each for each in self._arriving if each.version <= latest), key=lambda c: c.version):
            self._line.append(change)
            self._by_key.setdefault(change.key, deque()).append(change)
        self._arriving = [change for change in self._arriving if change.version > latest]

    def first(self) -> Change | None:
        while self._line and self._line[0] in self._taken:
            self._taken.remove(self._line.popleft())
        return self._line[0] if self._line else None

    def next_of(self, key: ObjectKey) -> Change | None:
        changes = self._by_key.get(key)
        return changes[0] if changes else None

    def take(self, change: Change) -> None:
        """It must be the next of its object."""
        self._taken.add(self._by_key[change.key].popleft())
        if not self._by_key[change.key]:
            del self._by_key[change.key]
