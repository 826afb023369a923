"""One node with the totals of its pods, and the order in which nodes are examined."""

from itertools import chain, zip_longest

from scheduler_core.cache.pod_info import PodInfo
from scheduler_core.objects.node import Node
from scheduler_core.objects.quantity import amounts
from scheduler_core.objects.requests import Amounts


class NodeInfo:
    """`node` is None while pods name a node that is not, or no longer, in the cluster."""

    __slots__ = (
        "_adds_sidecars",
        "allocatable",
        "extra_for_scoring",
        "generation",
        "name",
        "node",
        "pods",
        "requested",
    )

    def __init__(self, name: str, adds_sidecars: bool) -> None:
        self._adds_sidecars = adds_sidecars
        self.name = name
        self.node: Node | None = None
        self.allocatable: Amounts = {}
        self.requested: Amounts = {}
        # What NodeResourcesFit's score counts beyond that, such as a little for each container that requests nothing.
        self.extra_for_scoring: Amounts = {}
        self.pods: set[PodInfo] = set()
        self.generation = 0

    def set_node(self, node: Node | None) -> None:
        if node is None or self.node is None or node.status.allocatable != self.node.status.allocatable:
            self.allocatable = amounts(node.status.allocatable) if node else {}
        self.node = node

    def add_pod(self, pod: PodInfo) -> None:
        self.pods.add(pod)
        self._count(pod, 1)

    def remove_pod(self, pod: PodInfo) -> None:
        self.pods.remove(pod)
        self._count(pod, -1)

    def replace_pod(self, old: PodInfo, new: PodInfo) -> None:
        self.pods.remove(old)
        self.pods.add(new)
        if old.requests is not new.requests:
            self._count(old, -1)
            self._count(new, 1)

    def _count(self, pod: PodInfo, sign: int) -> None:
        # A total that falls to zero keeps its entry, so that the snapshot overwrites its old value.
        requested = self.requested
        for name, value in pod.requests.items():
            requested[name] = requested.get(name, 0) + sign * value
        if not pod.is_scored_as_requested:
            extra = self.extra_for_scoring
            for name, value in pod.placed_requests(self._adds_sidecars).items():
                extra[name] = extra.get(name, 0) + sign * (value - pod.requests.get(name, 0))


class NodeTree:
    """Interleaves zones, so that a sample of consecutive nodes covers them all. Nothing is sorted by name.

    The order depends only on the order in which the present nodes were created. A fork or a restart knows nothing
    else, and must place pods exactly as the original would.
    """

    def __init__(self) -> None:
        self._zone_of: dict[str, tuple[str, str]] = {}  # Oldest node first.
        self._zones: dict[tuple[str, str], list[str]] | None = {}  # The same by zone. None if it must be made anew.
        self._order: tuple[str, ...] | None = ()
        self.version = 0  # Rises when a node comes, goes or changes zone.

    def put(self, node: Node) -> None:
        name, zone = node.metadata.name, node.zone
        if (known := self._zone_of.get(name)) == zone:
            return
        self._zone_of[name], self._order = zone, None
        self.version += 1
        if known is None and self._zones is not None:
            self._zones.setdefault(zone, []).append(name)
        else:
            self._zones = None

    def remove(self, node: Node) -> None:
        name = node.metadata.name
        zone, self._order = self._zone_of.pop(name), None
        self.version += 1
        if self._zones is not None and self._zones[zone][0] != name:
            self._zones[zone].remove(name)
        else:
            self._zones = None  # The zones stand in the order of their oldest nodes.

    @property
    def order(self) -> tuple[str, ...]:
        """The same tuple until a node comes, goes or changes zone."""
        if self._order is None:
            if self._zones is None:
                self._zones = {}
                for name, zone in self._zone_of.items():
                    self._zones.setdefault(zone, []).append(name)
            self._order = tuple(filter(None, chain.from_iterable(zip_longest(*self._zones.values()))))
        return self._order
