"""Which pod is in which lane. Every move goes through `Lanes.move`, which records it with its cause."""

from collections.abc import Callable, Iterable, Iterator

from scheduler_core.cache import PodInfo
from scheduler_core.cache.cache import Placement
from scheduler_core.environment import Clock
from scheduler_core.queue.entry import Lane, QueuedPod, Transition
from scheduler_core.queue.heap import BackoffQueue, Heap, SortKey
from scheduler_core.queue.hint_index import UnschedulablePods


class Lanes:
    def __init__(
        self,
        clock: Clock,
        sort_key: Callable[[QueuedPod], SortKey],
        backoff: BackoffQueue,
        unschedulable: UnschedulablePods,
    ) -> None:
        self._clock = clock
        self.entries: dict[str, QueuedPod] = {}
        self.members: dict[Lane, dict[str, QueuedPod]] = {lane: {} for lane in Lane if lane is not Lane.BOUND}
        self.active = Heap(sort_key)
        self.backoff = backoff
        self.unschedulable = unschedulable
        self.transitions: list[Transition] = []
        # What else a pod is kept in, while it is in one of the queues.
        self._queues: dict[Lane | None, Heap | BackoffQueue | UnschedulablePods] = {
            Lane.ACTIVE: self.active,
            Lane.BACKOFF: backoff,
            Lane.UNSCHEDULABLE: unschedulable,
            Lane.GATED: unschedulable,
        }

    def in_order(self, lane: Lane) -> Iterator[QueuedPod]:
        ordered: dict[Lane, Iterable[QueuedPod]] = {Lane.ACTIVE: self.active, Lane.BACKOFF: self.backoff}
        return iter(ordered.get(lane, self.members[lane].values()))

    def move(
        self, entry: QueuedPod, lane: Lane | None, cause: str, node: str = "", rejectors: tuple[str, ...] | None = None
    ) -> None:
        """`rejectors`, if given, replace the pod's. Change them only here, since pods are indexed by them."""
        key, source, members = entry.pod.key, entry.lane, self.members
        self.transitions.append(Transition(key, source, lane, cause, self._clock.now, node))
        if source in members:
            del members[source][key]
            if source in self._queues:
                self._queues[source].discard(entry)
        entry.lane, entry.cause = lane, cause
        if rejectors is not None:
            entry.rejectors = rejectors
        if lane in members:
            members[lane][key] = self.entries[key] = entry
            if lane in self._queues:
                self._queues[lane].add(entry)
        else:
            del self.entries[key]

    def put_back(self, entry: QueuedPod, lane: Lane) -> None:
        """After a restart, where nothing has moved."""
        entry.lane = lane
        self.members[lane][entry.pod.key] = self.entries[entry.pod.key] = entry
        if lane in self._queues:
            self._queues[lane].add(entry)

    def index_again(self, entry: QueuedPod) -> None:
        """For a pod that has changed, and with it perhaps its rank or its equivalence key."""
        if (queue := self._queues.get(entry.lane)) is not None:
            queue.discard(entry)
            queue.add(entry)


class Nominator:
    """Pods that have preempted others on a node, and wait for the room."""

    def __init__(self) -> None:
        self.nominations: dict[str, Placement] = {}
        self.changed: set[str] = set()  # Pods whose nomination the snapshot has not seen yet.
        self._by_node: dict[str, dict[str, PodInfo]] = {}

    def node_of(self, key: str) -> str:
        nomination = self.nominations.get(key)
        return nomination.node if nomination else ""

    def on_node(self, node: str) -> list[PodInfo]:
        return list(self._by_node.get(node, {}).values())

    def nominate(self, pod: PodInfo, node: str) -> None:
        """An empty node clears the nomination."""
        self.clear(pod.key)
        if node:
            self.nominations[pod.key] = Placement(pod, node)
            self._by_node.setdefault(node, {})[pod.key] = pod
            self.changed.add(pod.key)

    def clear(self, key: str) -> Placement | None:
        nomination = self.nominations.pop(key, None)
        if nomination:
            del self._by_node[nomination.node][key]
            if not self._by_node[nomination.node]:
                del self._by_node[nomination.node]
            self.changed.add(key)
        return nomination
