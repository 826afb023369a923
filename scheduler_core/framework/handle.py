"""What plugins may use of the scheduler, including the pods that wait at Permit or for their binding."""

import heapq
import itertools
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

import msgspec

from scheduler_core.arrays import Ints
from scheduler_core.cache import Cache, PodInfo, Snapshot
from scheduler_core.durations import go_duration
from scheduler_core.effects import Effect
from scheduler_core.environment import Clock
from scheduler_core.objects.meta import KubeObject
from scheduler_core.objects.releases import Release
from scheduler_core.objects.store import ObjectStore
from scheduler_core.records import Candidate, Filtering, Reason, Scoring

TIMED_OUT = Reason("TimedOut", "rejected due to timeout after waiting {waited} at plugin {plugin}")
PREEMPTED = Reason("Preempted", "preempted")
DELETED = Reason("Deleted", "the pod was deleted")
BOUND_ELSEWHERE = Reason("BoundElsewhere", "the pod was bound to {node}")
T = TypeVar("T")

Observer = Callable[[KubeObject | None, KubeObject | None], None]


class WaitingPod(msgspec.Struct, eq=False):
    _owner: "WaitingPods"
    pod: PodInfo
    node: str
    since: float
    deadlines: dict[str, float]  # For each plugin that has yet to allow it.
    at_permit: bool = False  # Only there can preemption turn it away; later on, it has to be deleted.
    overdue: str = ""  # Its plugin's own words for a timeout.
    rejected_by: str = ""
    rejection: Reason | None = None

    def allow(self, plugin: str) -> None:
        if self.deadlines.pop(plugin, None) is not None and not self.deadlines:
            self._owner.release(self)

    def reject(self, plugin: str, reason: Reason | str) -> None:
        if self.deadlines:
            self.deadlines.clear()
            self.rejected_by, self.rejection = plugin, Reason.given(reason)
            self._owner.release(self)


class WaitingPods:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._pods: dict[str, WaitingPod] = {}
        # A heap of each deadline with its pod and plugin. One that no longer holds is dropped when it comes up.
        self._deadlines: list[tuple[float, int, WaitingPod, str]] = []
        self._order = itertools.count()
        self.released: deque[WaitingPod] = deque()  # For the scheduler to go on with.

    def __iter__(self) -> Iterator[WaitingPod]:
        return iter(list(self._pods.values()))

    def get(self, key: str) -> WaitingPod | None:
        return self._pods.get(key)

    def hold(self, pod: PodInfo, node: str, seconds: Mapping[str, float]) -> WaitingPod:
        now = self.clock.now
        waiting = self._pods[pod.key] = WaitingPod(self, pod, node, now, {})
        for plugin, limit in seconds.items():
            waiting.deadlines[plugin] = now + limit
            if limit < math.inf:
                heapq.heappush(self._deadlines, (now + limit, next(self._order), waiting, plugin))
        return waiting

    def hold_until_answered(self, pod: PodInfo, node: str, plugin: str) -> WaitingPod:
        waiting = self._pods[pod.key] = WaitingPod(self, pod, node, self.clock.now, {plugin: math.inf})
        return waiting

    def release(self, waiting: WaitingPod) -> None:
        del self._pods[waiting.pod.key]
        self.released.append(waiting)

    @property
    def next_deadline(self) -> float:
        while self._deadlines:
            deadline, _, waiting, plugin = self._deadlines[0]
            if plugin in waiting.deadlines:
                return deadline
            heapq.heappop(self._deadlines)
        return math.inf

    def expire(self) -> None:
        while self._deadlines and self.next_deadline <= self.clock.now:
            deadline, _, waiting, plugin = heapq.heappop(self._deadlines)
            usual = TIMED_OUT.of(waited=go_duration(deadline - waiting.since), plugin=plugin)
            waiting.reject(plugin, waiting.overdue or usual)


class ExtenderChain(Protocol):
    """A configuration's extenders. It is a Bind plugin too."""

    filters: tuple[str, ...]  # The names of those that filter.
    may_bind: bool
    is_leading: Callable[[], bool]

    def filter(self, pod: PodInfo, search: Callable[[str], Filtering], nominated_node: str) -> Filtering: ...
    def prioritize(self, pod: PodInfo, rows: Ints, scoring: Scoring) -> None: ...
    def preempt(self, pod: PodInfo, candidates: list[Candidate]) -> list[Candidate]: ...


@dataclass(slots=True)
class Handle:
    clock: Clock
    cache: Cache  # Always current: for hints.
    waiting: WaitingPods
    release: Release
    snapshot: Snapshot = field(default_factory=Snapshot)  # Current only during a cycle.
    objects: ObjectStore = field(default_factory=ObjectStore)
    objects_version: int = 0  # Rises when an object changes that is neither a pod nor a node.
    effects: list[Effect] = field(default_factory=list)
    # Pods to send to the active queue once this cycle ends, by `namespace/name`.
    to_activate: list[str] = field(default_factory=list)
    observers: dict[type[KubeObject], list[Observer]] = field(default_factory=dict)
    extenders: ExtenderChain | None = None
    _shared: dict[Callable[["Handle"], Any], Any] = field(default_factory=dict)

    def shared(self, build: Callable[["Handle"], T]) -> T:
        """One `build(handle)` for all plugins and profiles. If it observes, ask for it when the plugin is made."""
        if build not in self._shared:
            self._shared[build] = build(self)
        built: T = self._shared[build]
        return built

    def observe(self, kind: type[KubeObject], observer: Observer) -> None:
        """Has `observer(old, new)` called for each change to an object of the kind, before any hint is asked."""
        self.observers.setdefault(kind, []).append(observer)
