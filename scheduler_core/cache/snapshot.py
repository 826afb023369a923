"""The cache as NumPy columns, which is all that a cycle reads. A node's row is its place in the node order."""

from collections.abc import Callable, Hashable, Mapping
from itertools import repeat
from typing import Any, TypeVar

import numpy as np

from scheduler_core.arrays import NO_ROWS
from scheduler_core.cache.cache import Cache, Placement
from scheduler_core.cache.columns import (
    Category,
    Domains,
    ImageState,
    ImageStates,
    Least,
    ResourceColumns,
    image_names,
    rearranged,
)
from scheduler_core.cache.derived import DerivedValues, OfNode
from scheduler_core.cache.node_info import NodeInfo
from scheduler_core.cache.pod_index import PodIndex
from scheduler_core.cache.pod_info import PodInfo
from scheduler_core.cache.pod_table import NOWHERE, PodTable
from scheduler_core.cache.row_scores import RowScores
from scheduler_core.objects.node import Node

T = TypeVar("T")
V = TypeVar("V", bound=Hashable)

# With more changed nodes than this, to derive every column anew costs less than to update each row by row.
MAX_ROW_UPDATES = 64
# Each label key that a pod has ever selected has a category. Past this many, those in use are made anew.
MAX_CATEGORIES = 256


class Snapshot:
    def __init__(self) -> None:
        self.names: tuple[str, ...] = ()
        self.row_of: dict[str, int] = {}
        self.nodes: dict[str, Node] = {}
        self.each_node = Domains(NO_ROWS, 0)
        self.allocatable = ResourceColumns()
        self.free = ResourceColumns()  # Below zero on a node that was overfilled.
        self.extra_for_scoring = ResourceColumns()  # As in `NodeInfo`. Without a column where no pod ever had any.
        self.least_allocatable, self.least_free = Least(self.allocatable), Least(self.free)
        self.row_scores = RowScores()
        self.changed_in = NO_ROWS  # For each row, the last `refresh` that changed what a filter can see of it.
        self.refreshes = 0
        self.table = PodTable()
        self.index = PodIndex(self.table)
        self.nominated: dict[str, PodInfo] = {}
        self._categories: dict[Hashable, Category[Any]] = {}
        self._images = ImageStates()
        self._tree_version = 0
        self.derived_values = DerivedValues()

    def __len__(self) -> int:
        return len(self.names)

    def category(self, key: Hashable, read: Callable[[Node], V]) -> Category[V]:
        self.derived_values.note_read(key)
        if key not in self._categories:
            self._categories[key] = Category(read, map(self.nodes.__getitem__, self.names))
        return self._categories[key]

    def label(self, key: str) -> Category[str | None]:
        return self.category(("label", key), lambda node: node.metadata.labels.get(key))

    def image(self, name: str) -> ImageState | None:
        self.derived_values.note_read(("image", name))
        return self._images.get(name)

    def domains(self, topology_key: str) -> Domains:
        def build() -> Domains:
            label = self.label(topology_key)
            if None not in label.code_of and np.count_nonzero(np.bincount(label.codes)) == len(self):
                return self.each_node  # One node in each domain, as by hostname: counts need no look-up.
            outside = len(label.code_of)
            return Domains(np.where(label.among([None]), outside, label.codes), outside)

        return self.derived(("domains", topology_key), build)

    def derived(self, rule: Hashable, build: Callable[[], T], of_node: OfNode | None = None) -> T:
        """Keeps a value that depends only on the rule and the Node objects, until what it read of them changes.

        `build` must itself read the nodes, and only through `category`, `label`, `image`, `domains` and `derived`.
        With `of_node`, which gives one element of a column, only the row of a changed node is worked out again.
        """
        value: T = self.derived_values.get(rule, build, of_node)
        return value

    def refresh(self, cache: Cache, nominations: Mapping[str, Placement], renominated: set[str]) -> None:
        """Copies what has changed. `renominated`, which it empties, has the pods with a changed nomination."""
        self.refreshes += 1
        if len(self._categories) > MAX_CATEGORIES:
            self._categories.clear()
            self.derived_values.clear()
        # Only a few nodes that keep their rows are updated one by one.
        is_wholesale = cache.tree.version != self._tree_version or len(cache.changed_nodes) > MAX_ROW_UPDATES
        if is_wholesale:
            renominated.update(nominations)
        for key in renominated:
            if key in self.nominated:
                self._remove_nominee(key)
        # All departures first, while the rows are still those that the pods stood on.
        recount = set()
        for before in cache.changed_pods.values():
            if before is not None and before.node in self.row_of:
                self._remove_pod(before.pod)
                recount.add(before.node)
        if is_wholesale:
            self._renew_nodes(cache)
        else:
            for name, node in cache.changed_nodes.items():
                self._update_node(cache.nodes[name], node)
        for key in cache.changed_pods:
            if (now := cache.pods.get(key)) is not None and (row := self.row_of.get(now.node)) is not None:
                self.index.change(now.pod, self.table.add(now.pod, row), row, 1)
                recount.add(now.node)
        for name in (recount & self.row_of.keys()).difference(cache.changed_nodes) if is_wholesale else recount:
            self._copy_totals(cache.nodes[name])
        cache.changed_nodes.clear()
        cache.changed_pods.clear()
        if renominated:
            self._add_nominees(nominations, renominated)

    def _renew_nodes(self, cache: Cache) -> None:
        """Copies the changed nodes whole, with their totals."""
        renewed = [(cache.nodes[name], node) for name, node in cache.changed_nodes.items()]
        if cache.tree.version != self._tree_version:
            self._tree_version = cache.tree.version
            for info, _ in renewed:
                if info.name not in self.row_of:  # Its pods may have come before it.
                    for pod in info.pods:
                        cache.changed_pods[pod.key] = None
            self._reorder(cache.tree.order)
        self._copy_nodes(renewed)

    def _copy_totals(self, info: NodeInfo) -> None:
        row, free, allocatable, least_free = self.row_of[info.name], self.free, info.allocatable, self.least_free
        self.row_scores.touch(row)
        self.changed_in[row] = self.refreshes
        for resource, requested in info.requested.items():
            left = free[resource][row] = allocatable.get(resource, 0) - requested
            if left < least_free.get(resource, left):
                least_free[resource] = left
        if info.extra_for_scoring:
            self.extra_for_scoring.write(row, info.extra_for_scoring)

    def _update_node(self, info: NodeInfo, node: Node) -> None:
        """Of a node that keeps its row, writes only what differs."""
        row, known = self.row_of[info.name], self.nodes[info.name]
        self.nodes[info.name] = node
        if node.status.allocatable != known.status.allocatable:
            self._update_amounts(info, row)
        changed: list[Hashable] = []
        for key, category in self._categories.items():
            if category.write(row, node):
                changed.append(key)
        if changed and any(self._categories[key].is_bloated for key in changed):
            self._drop_bloated_categories()
            self.derived_values.clear()
        if node.status.images != known.status.images:
            self._images.remove(known)
            self._images.add(node)
            sources = [("image", name) for name in image_names(known) | image_names(node)]
            changed += filter(self.derived_values.is_read, sources)
        if changed:
            self.changed_in[row] = self.refreshes
            self.derived_values.update(changed, row, node)

    def _update_amounts(self, info: NodeInfo, row: int) -> None:
        self.changed_in[row] = self.refreshes
        for resource in self.allocatable.keys() | info.allocatable.keys():
            if (room := info.allocatable.get(resource, 0)) != self.allocatable[resource].item(row):
                self.allocatable[resource][row] = room
                self.free[resource][row] = room - info.requested.get(resource, 0)
                self.least_allocatable.pop(resource, None)
                self.least_free.pop(resource, None)
                if resource in self.row_scores.resources:
                    self.row_scores.touch(row)

    def _copy_nodes(self, renewed: list[tuple[NodeInfo, Node]]) -> None:
        infos = [info for info, _ in renewed]
        rows = np.array([self.row_of[info.name] for info in infos], np.int64)
        self.allocatable.replace(rows, [info.allocatable for info in infos])
        self.extra_for_scoring.replace(rows, [info.extra_for_scoring for info in infos])
        self.free.replace(rows, [info.requested for info in infos])
        for resource in self.free.keys() | self.allocatable.keys():
            self.free[resource][rows] = self.allocatable[resource][rows] - self.free[resource][rows]
        self._invalidate()
        for info, node in renewed:
            if (known := self.nodes.get(info.name)) is not None:
                self._images.remove(known)
            self.nodes[info.name] = node
            self._images.add(node)
            for category in self._categories.values():
                category.write(self.row_of[info.name], node)
        self._drop_bloated_categories()

    def _reorder(self, names: tuple[str, ...]) -> None:
        sources = np.fromiter(map(self.row_of.get, names, repeat(NOWHERE)), np.int64, len(names))
        kept, new_row_of = (sources != NOWHERE).nonzero()[0], np.full(len(self.names), NOWHERE)
        new_row_of[sources[kept]] = kept
        for name in map(self.names.__getitem__, (new_row_of == NOWHERE).nonzero()[0].tolist()):
            self._images.remove(self.nodes.pop(name))
        rows_of_pods = np.append(new_row_of, NOWHERE)[self.table.row]
        for slot in (self.table.placed & (rows_of_pods == NOWHERE)).nonzero()[0].tolist():
            self._remove_pod(self.table.pods[slot])
        self.table.row = rows_of_pods
        for columns in (self.allocatable, self.free, self.extra_for_scoring):
            columns.rearrange(sources)
        for category in self._categories.values():
            category.codes = rearranged(category.codes, sources)
        self._drop_bloated_categories()
        self.names, self.row_of = names, dict(zip(names, range(len(names)), strict=True))
        self.each_node = Domains(np.arange(len(names)), len(names))
        self._invalidate()

    def _invalidate(self) -> None:
        self.derived_values.clear()
        self.least_allocatable.clear()
        self.least_free.clear()
        self.row_scores = RowScores(len(self.names))
        self.changed_in = np.full(len(self.names), self.refreshes)
        self.table.epoch += 1

    def _drop_bloated_categories(self) -> None:
        self._categories = {key: category for key, category in self._categories.items() if not category.is_bloated}

    def _add_nominees(self, nominations: Mapping[str, Placement], renominated: set[str]) -> None:
        for key in renominated:
            if (nomination := nominations.get(key)) and (row := self.row_of.get(nomination.node)) is not None:
                pod = self.nominated[key] = nomination.pod
                self.changed_in[row] = self.refreshes
                self.index.change(pod, self.table.add(pod, row, nominated=True), NOWHERE, 1)
        renominated.clear()

    def _remove_nominee(self, key: str) -> None:
        pod = self.nominated.pop(key)
        self.changed_in[self.table.row[self.table.slot_of[pod]]] = self.refreshes
        self._remove_pod(pod)

    def _remove_pod(self, pod: PodInfo) -> None:
        self.least_free.clear()
        slot = self.table.slot_of[pod]
        self.index.change(pod, slot, self.table.row.item(slot) if self.table.placed[slot] else NOWHERE, -1)
        self.table.remove(pod)
