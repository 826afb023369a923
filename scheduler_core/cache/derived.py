"""Values that depend only on a rule and the Node objects, such as the mask of a selector.

Each value notes what it read of the nodes while it was built, so a change to a node touches only the values that read
the part that changed.
"""

from collections import deque
from collections.abc import Callable, Collection, Hashable
from itertools import chain, islice
from typing import Any, TypeVar

from scheduler_core.objects.node import Node

# At 5,000 nodes a column takes up to 40 KB, so this many stay under 100 MB.
MAX_VALUES = 2048
# A reader that has missed more changes than this starts anew.
CHANGES_REMEMBERED = 16

T = TypeVar("T")
# Gives one node's element of a column.
OfNode = Callable[[Node], int]


class _Entry:
    __slots__ = ("of_node", "sources", "value")

    def __init__(self, value: Any, sources: set[Hashable], of_node: OfNode | None) -> None:
        self.value = value
        self.sources = sources
        self.of_node = of_node


class DerivedValues:
    def __init__(self) -> None:
        self.version = 0  # Rises whenever a value, or a source, may have changed.
        self._changes: deque[Collection[Hashable]] = deque(maxlen=CHANGES_REMEMBERED)  # Of the latest versions.
        self._entries: dict[Hashable, _Entry] = {}  # By rule, the oldest first.
        self._readers: dict[Hashable, set[Hashable]] = {}  # For each source, the rules that read it.
        self._reading: set[Hashable] | None = None  # The sources of the value that is being built.

    def note_read(self, source: Hashable) -> None:
        if self._reading is not None:
            self._reading.add(source)

    def get(self, rule: Hashable, build: Callable[[], Any], of_node: OfNode | None) -> Any:
        if (entry := self._entries.get(rule)) is None:
            entry = self._build(rule, build, of_node)
        if self._reading is not None:
            self._reading |= entry.sources
        return entry.value

    def with_sources(self, build: Callable[..., T], *arguments: Any) -> tuple[T, set[Hashable]]:
        outer, sources = self._reading, set[Hashable]()
        self._reading = sources
        try:
            return build(*arguments), sources
        finally:
            self._reading = outer

    def changed_since(self, version: int) -> Collection[Hashable] | None:
        """The sources that have changed. None if any may have."""
        if (missed := self.version - version) > len(self._changes):
            return None
        return self._changes[0] if missed == 1 else {*chain.from_iterable(islice(self._changes, missed))}

    def is_read(self, source: Hashable) -> bool:
        return source in self._readers

    def update(self, sources: Collection[Hashable], row: int, node: Node) -> None:
        """These sources have changed for one node."""
        self.version += 1
        self._changes.appendleft(sources)
        rules: set[Hashable] = set()
        for source in sources:
            rules.update(self._readers.get(source, ()))
        for rule in rules:
            entry = self._entries[rule]
            if entry.of_node is None:
                self._drop(rule)
            elif isinstance(entry.value, int):  # It stands for a column that was the same on every node.
                if entry.of_node(node) != entry.value:
                    self._drop(rule)
            elif (element := entry.of_node(node)) != entry.value.item(row):
                entry.value = entry.value.copy()  # A diagnosis may still hold the earlier column.
                entry.value[row] = element

    def clear(self) -> None:
        self.version += 1
        self._changes.clear()
        self._entries.clear()
        self._readers.clear()

    def _build(self, rule: Hashable, build: Callable[[], Any], of_node: OfNode | None) -> _Entry:
        value, sources = self.with_sources(build)
        entry = _Entry(value, sources, of_node)
        if len(self._entries) >= MAX_VALUES:
            self._drop(next(iter(self._entries)))
            self.version += 1  # Nothing follows its sources any longer.
            self._changes.clear()
        self._entries[rule] = entry
        for source in sources:
            self._readers.setdefault(source, set()).add(rule)
        return entry

    def _drop(self, rule: Hashable) -> None:
        for source in self._entries.pop(rule).sources:
            self._readers[source].remove(rule)
            if not self._readers[source]:
                del self._readers[source]
