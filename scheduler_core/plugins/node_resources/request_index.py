"""The pods that wait for room, as columns, to find at once those for which a node may now have enough."""

from collections.abc import Callable, Hashable, Iterable

import numpy as np

from scheduler_core.arrays import Ints, Mask
from scheduler_core.cache import PodInfo
from scheduler_core.cache.cache import Cache
from scheduler_core.cache.node_info import NodeInfo
from scheduler_core.objects.quantity import MAX_AMOUNT
from scheduler_core.objects.requests import Amounts
from scheduler_core.queue.events import ClusterEvent, Event

# To ask the hints about this many costs less than the arithmetic here.
FEW_KEYS = 4


def depends_on_other_nodes(pod: PodInfo) -> bool:
    spec = pod.pod.spec
    rules = (spec.affinity.pod_affinity.required, spec.affinity.pod_anti_affinity.required)
    claims = any(volume.persistent_volume_claim for volume in spec.volumes)
    return any(rules) or claims or bool(spec.topology_spread_constraints)


class RequestIndex:
    """Each equivalence key has a row. The last row fills the gap that another leaves."""

    def __init__(self, cache: Cache, requests_of: Callable[[PodInfo], Amounts]) -> None:
        self._cache = cache
        self._requests_of = requests_of
        self._keys: list[Hashable] = []
        self._row_of: dict[Hashable, int] = {}
        self._priority: Ints = np.zeros(1, np.int64)
        self._dependent: Ints = np.zeros(1, np.int64)
        self._nominee: Ints = np.zeros(1, np.int64)  # The hash of its nominated node's name.
        self._requests: dict[str, Ints] = {}

    def add(self, key: Hashable, pod: PodInfo) -> None:
        row = self._row_of[key] = len(self._keys)
        self._keys.append(key)
        if row == len(self._priority):
            self._priority, self._dependent, self._nominee, *grown = (np.tile(each, 2) for each in self._columns())
            self._requests = dict(zip(self._requests, grown, strict=True))
        requests = self._requests_of(pod)
        for resource in requests.keys() - self._requests.keys():
            self._requests[resource] = np.zeros_like(self._priority)
        for resource, column in self._requests.items():
            column[row] = requests.get(resource, 0)
        self._priority[row], self._dependent[row] = pod.priority, depends_on_other_nodes(pod)
        self._nominee[row] = hash(pod.pod.status.nominated_node_name)

    def discard(self, key: Hashable) -> None:
        row, last = self._row_of.pop(key), self._keys.pop()
        if row < (size := len(self._keys)):
            self._keys[row], self._row_of[last] = last, row
            for column in self._columns():
                column[row] = column[size]

    def candidates(self, event: ClusterEvent) -> Iterable[Hashable]:
        size, node = len(self._keys), self._cache.nodes.get(event.node)
        if size <= FEW_KEYS or node is None or event.label != Event.ASSIGNED_POD_DELETE:
            return self._keys
        priority, passes = self._priority[:size], self._nominee[:size] == hash(event.node)
        preempts = priority > min(self._cache.priorities, default=np.inf)
        if any_preempts := np.count_nonzero(preempts) > 0:
            barred = event.old.pod.spec.affinity.pod_anti_affinity.required
            passes |= preempts if barred else preempts & (self._dependent[:size] > 0)
        passes |= self._within_reach(node, priority, node.pods if any_preempts else ())
        return [self._keys[row] for row in passes.nonzero()[0].tolist()]

    def _within_reach(self, node: NodeInfo, priority: Ints, victims: Iterable[PodInfo]) -> Mask:
        """Whose requests the node's free room covers, together with that of the victims of a lower priority."""
        by_priority: dict[int, list[Amounts]] = {}
        for victim in victims:
            by_priority.setdefault(victim.priority, []).append(victim.requests)
        levels = sorted(by_priority)
        levels_below = np.searchsorted(levels, priority) if levels else 0
        covered = np.ones(len(priority), np.bool_)
        for resource, column in self._requests.items():
            room = [node.allocatable.get(resource, 0) - node.requested.get(resource, 0)]
            for level in levels:
                room.append(room[-1] + sum(requests.get(resource, 0) for requests in by_priority[level]))
            # An overfilled node still has room for a request of nothing.
            reach = np.array([min(max(each, 0), MAX_AMOUNT) for each in room])
            covered &= column[: len(priority)] <= reach[levels_below]
        return covered

    def _columns(self) -> list[Ints]:
        return [self._priority, self._dependent, self._nominee, *self._requests.values()]
