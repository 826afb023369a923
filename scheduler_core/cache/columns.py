"""Node columns: amounts by resource, coded values such as a label's, topology domains and images."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from scheduler_core.arrays import Ints, Mask
from scheduler_core.objects.node import Node

V = TypeVar("V", bound=Hashable)


def rearranged(column: Ints, sources: Ints) -> Ints:
    """Row i takes the value of row `sources[i]`, or zero where that is -1."""
    return np.append(column, 0)[sources]


class ResourceColumns(dict[str, Ints]):
    """A column for each resource. One that was never written reads as zeros."""

    def __init__(self) -> None:
        super().__init__()
        self._size = 0

    def __missing__(self, resource: str) -> Ints:
        column = self[resource] = np.zeros(self._size, np.int64)
        return column

    def write(self, row: int, values: Mapping[str, int]) -> None:
        for resource, value in values.items():
            self[resource][row] = value

    def replace(self, rows: Ints, values: Sequence[Mapping[str, int]]) -> None:
        """Gives each row its values, and zero for every other resource."""
        for resource in set(self).union(*values):
            self[resource][rows] = [each.get(resource, 0) for each in values]

    def rearrange(self, sources: Ints) -> None:
        self._size = len(sources)
        self.update({resource: rearranged(column, sources) for resource, column in self.items()})

    def grow(self, size: int) -> None:
        self.rearrange(np.concatenate((np.arange(self._size), np.full(size - self._size, -1))))


class Least(dict[str, int]):
    """The least value in each column, found when it is first asked for. Clear it when one may have risen."""

    def __init__(self, columns: ResourceColumns) -> None:
        super().__init__()
        self._columns = columns

    def __missing__(self, resource: str) -> int:
        column = self._columns[resource]
        least: int = column.item(column.argmin()) if len(column) else 0
        self[resource] = least
        return least


class Category(Generic[V]):
    """A property of nodes as integer codes, so that a rule is evaluated once for each distinct value."""

    def __init__(self, read: Callable[[Node], V], nodes: Iterable[Node]) -> None:
        self._read = read
        values = list(map(read, nodes))
        self.code_of = {value: code for code, value in enumerate(dict.fromkeys(values))}
        self.codes: Ints = np.array(list(map(self.code_of.__getitem__, values)), np.int64)

    def write(self, row: int, node: Node) -> bool:
        """Whether the row has changed."""
        code = self.code_of.setdefault(self._read(node), len(self.code_of))
        if code == self.codes.item(row):
            return False
        self.codes[row] = code
        return True

    @property
    def is_bloated(self) -> bool:
        """Whether most of its values are no longer those of any node."""
        return len(self.code_of) > 2 * len(self.codes)

    def map(self, judge: Callable[[V], int]) -> Ints:
        return np.array([judge(value) for value in self.code_of], np.int64)[self.codes]

    def among(self, values: Iterable[V]) -> Mask:
        chosen = np.zeros(len(self.code_of), np.bool_)
        chosen[[self.code_of[value] for value in values if value in self.code_of]] = True
        return chosen[self.codes]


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
        """The same domains with the same numbers, but with all other nodes outside them."""
        return Domains(np.where(nodes, self.codes, self.outside), self.outside)


class ImageState(NamedTuple):
    size: int  # As the first node to hold the image reported it.
    nodes: set[str]


def image_names(node: Node) -> set[str]:
    return {name for image in node.status.images for name in image.names}


class ImageStates(dict[str, ImageState]):
    def add(self, node: Node) -> None:
        for image in node.status.images:
            for name in image.names:
                if name not in self:
                    self[name] = ImageState(image.size_bytes, set())
                self[name].nodes.add(node.metadata.name)

    def remove(self, node: Node) -> None:
        for name in image_names(node):
            self[name].nodes.discard(node.metadata.name)
            if not self[name].nodes:
                del self[name]
