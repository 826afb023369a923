"""The order in which nodes are examined."""

from itertools import chain, zip_longest

from scheduler_core.objects.node import Node


class NodeTree:
    """Interleaves zones, so that a sample of consecutive nodes covers them all. Nothing is sorted by name."""

    def __init__(self) -> None:
        self._zones: dict[tuple[str, str], dict[str, None]] = {}
        self._order: tuple[str, ...] | None = ()

    def add(self, node: Node) -> None:
        self._zones.setdefault(node.zone, {})[node.metadata.name] = None
        self._order = None

    def remove(self, node: Node) -> None:
        names = self._zones[node.zone]
        del names[node.metadata.name]
        if not names:
            del self._zones[node.zone]
        self._order = None

    @property
    def order(self) -> tuple[str, ...]:
        """The same tuple until a node comes, goes or changes zone."""
        if self._order is None:
            self._order = tuple(filter(None, chain.from_iterable(zip_longest(*self._zones.values()))))
        return self._order
