"""The scheduler. It is told of changes and of the time, and answers with effects, transitions and decisions.

Its cache, queue and plugins are private. Other code changes them through the methods here, and reads them through
`Scheduler.view`.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from scheduler_core.cache import Cache, PodInfo
from scheduler_core.config import Config
from scheduler_core.cycle import Attempt, Sampler, Stages
from scheduler_core.cycle.binding import CLUSTER
from scheduler_core.cycle.gang_trial import GangTrials
from scheduler_core.cycle.sampler import EveryNode
from scheduler_core.effects import Effect
from scheduler_core.environment import Clock, Random
from scheduler_core.framework import CycleState, Handle
from scheduler_core.framework.handle import WaitingPod, WaitingPods
from scheduler_core.framework.runtime import Profiles, Registry
from scheduler_core.handlers import Handlers
from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.objects.pod import Pod
from scheduler_core.plugins import registry_for
from scheduler_core.plugins.gangs.implied import with_implied_plugins
from scheduler_core.queue import Event, Lane, SavedEntry, SchedulingQueue, Transition
from scheduler_core.records import Decision, Stage
from scheduler_core.view import SchedulerView

T = TypeVar("T")


class SchedulerState(NamedTuple):
    """What a restart needs, beside the cluster's objects and the queue's entries."""

    revision: int
    random_state: int
    next_start_node: int


class Scheduler:
    """Not thread-safe. A change that arrives during a cycle waits until the cycle ends, so a cycle sees one state."""

    def __init__(
        self,
        config: Config,
        *,
        clock: Clock | None = None,
        seed: int = 0,
        assumed_pod_ttl: float | None = None,
        plugins: Registry | None = None,
    ) -> None:
        """`plugins` are used beside, or in place of, the built-in and the installed ones."""
        self.config = config
        self._config_version = config.version
        self.clock = clock = clock or Clock()
        self._random = Random(seed)
        self._sampler = Sampler()
        self._handle = Handle(clock, Cache(clock, assumed_pod_ttl, config.release), WaitingPods(clock), config.release)
        if any(extender.verbs for extender in config.extenders):
            from scheduler_core.extenders.chain import Extenders  # With the HTTP client, which is slow to import.

            self._handle.extenders = Extenders(config.extenders, self._handle, config.originals)
        self._registry = {**registry_for(config), **(plugins or {})}
        self._profiles = Profiles(with_implied_plugins(config), self._registry, self._handle)
        backoff = (config.pod_initial_backoff_seconds, config.pod_max_backoff_seconds)
        pops_early = config.release.enabled("SchedulerPopFromBackoffQ")
        self._queue = SchedulingQueue(clock, self._profiles, *backoff, pops_from_backoff=pops_early)
        # Decisions refer to it. It counts each `put` and `remove`; a host that numbers changes itself may set it.
        self.revision = 0
        self._decisions: list[Decision] = []
        self.current: Attempt | None = None  # The cycle in progress.
        self.view = SchedulerView(
            self._handle, self._queue, self._profiles, self._decisions, lambda: self.current is not None
        )
        self._handlers = Handlers(self._handle, self._queue)
        self._stages = Stages(self._profiles, self._handle, self._queue)
        self.gang_trials = GangTrials(self, self._profiles, self._handle)
        self._ticked_at = -math.inf
        self._parked: dict[WaitingPod, Attempt] = {}
        # With `Handle.to_activate`, what `_process_pending` has to do.
        self._released, self._newly_gated = self._handle.waiting.released, self._queue.newly_gated
        self._deferred: deque[Callable[[], None]] = deque()

    def without_cluster(self) -> "Scheduler":
        """Another with the same profiles and plugins, but no objects and no extenders."""
        return Scheduler(replace(self.config, extenders=()), clock=Clock(self.clock.now), plugins=self._registry)

    def load(self, objects: Iterable[KubeObject], entries: Iterable[SavedEntry] = ()) -> None:
        """Takes in a whole cluster. `entries` put its waiting pods back where they were."""
        saved, returning = {entry.pod: entry for entry in entries}, []
        for obj in objects:
            if saved and isinstance(obj, Pod) and obj.full_name in saved:
                returning.append((obj, saved[obj.full_name]))
            else:
                self._handlers.put(obj)
        for pod, entry in sorted(returning, key=lambda pair: pair[1].sequence):
            self._handlers.put_pod(pod, entry)
        self._ticked_at = -math.inf
        self._process_pending()

    def save(self) -> SchedulerState:
        return SchedulerState(self.revision, self._random.state, self._sampler.start)

    def restore(self, state: SchedulerState) -> None:
        self.revision, self._sampler.start = state.revision, state.next_start_node
        self._random = Random(state.random_state)

    def let_extenders_bind(self, allowed: bool, *, is_leading: Callable[[], bool] = lambda: True) -> None:
        """Unless `allowed`, the Bind plugins bind in their place. Unless `is_leading()`, the attempt fails."""
        if self._handle.extenders:
            self._handle.extenders.may_bind, self._handle.extenders.is_leading = allowed, is_leading

    def put(self, obj: KubeObject) -> None:
        if self.current is None:
            self._put(obj)
            self._process_pending()
        else:
            self._deferred.append(partial(self._put, obj))

    def remove(self, key: ObjectKey) -> None:
        self._between_cycles(partial(self._remove, key))

    def binding_done(self, pod: Pod, error: str = "") -> None:
        if self.current is None:
            self._answer_binding(pod, error)
            self._process_pending()
        else:
            self._deferred.append(partial(self._answer_binding, pod, error))

    def pre_bind_failed(self, pod: Pod, plugin: str, error: str) -> None:
        """Answers an effect for which that plugin holds the pod at PreBind."""
        self._between_cycles(partial(self._fail_pre_bind, pod, plugin, error))

    def retry(self, pods: Iterable[str], cause: str) -> None:
        """Sends waiting pods to the active queue, whatever their backoff. A gated pod stays gated."""
        self._queue.activate(pods, cause)
        if self.current is None:
            self._process_pending()

    def record(self, decision: Decision, *, new_attempt: bool) -> None:
        """Takes in a decision that another scheduler made. A new attempt gets the pod's next attempt number."""
        if new_attempt and (entry := self._queue.get(decision.pod)):
            decision.attempt = entry.attempts = entry.attempts + 1
        self._decisions.append(decision)

    def mark_failed(self, pod: str, rejectors: tuple[str, ...]) -> None:
        """Moves a waiting pod as a failed attempt would, after another scheduler has tried it."""
        if entry := self._queue.get(pod):
            self._queue.lanes.move(entry, Lane.CYCLE, Event.POP, rejectors=())
            self._queue.fail(entry, rejectors)
        if self.current is None:
            self._process_pending()

    def take_effects(self) -> list[Effect]:
        """Answering an effect may cause more of them, so ask again until there are none."""
        return _take(self._handle.effects) if self._handle.effects else []

    def take_transitions(self) -> list[Transition]:
        return _take(self._queue.lanes.transitions)

    def take_decisions(self) -> list[Decision]:
        return _take(self._decisions)

    def tick(self) -> None:
        """Runs the timers that are due: the queue's flushes, and the expiry of waiting and assumed pods."""
        if self.current is None:
            self._handle.waiting.expire()
            if self._ticked_at != self.clock.now:  # The other timers are never set for the present.
                self._ticked_at = self.clock.now
                self._handlers.expire_assumed_pods()
                self._queue.flush()
            self._process_pending()

    @property
    def next_expiry(self) -> float:
        return min(self._handle.waiting.next_deadline, self._handle.cache.next_expiry or math.inf)

    @property
    def next_backoff_flush(self) -> float:
        return self._queue.next_backoff_flush

    @property
    def next_flush(self) -> float:
        return min(self._queue.next_backoff_flush, self._queue.next_unschedulable_flush)

    def step(self) -> Attempt | None:
        """Runs one stage, of the cycle in progress or else of a new one. None if no pod is ready."""
        return self._advance(whole=False)

    def step_cycle(self) -> Attempt | None:
        """Runs the rest of the cycle in progress, or else a whole one."""
        return self._advance(whole=True)

    def _advance(self, *, whole: bool) -> Attempt | None:
        if (attempt := self.current) is None:
            if (entry := self._queue.pop()) is None:
                return None
            shortfall = self.gang_trials.before_cycle(entry.pod) if any(self._profiles.gangs) else None
            attempt = self.current = self._attempt(entry.pod, entry.attempts, CycleState(self._random))
            attempt.entry, attempt.nominated_node = entry, self._queue.nominator.node_of(entry.pod.key)
            if shortfall is not None:
                attempt.turn_away = shortfall.turn_away
        self._stages.advance(attempt, whole=whole)
        if attempt.ended or attempt.waiting:
            self.current = None
            self._park_or_record(attempt)
            self._process_pending()
        return attempt

    def explain(self, pod: Pod, *, seed: int = 0, as_cycle: bool = False, without_gang: bool = False) -> Decision:
        """Tries the pod against every node, and leaves room for other pods' nominations. Changes nothing.

        With `as_cycle` it takes a real cycle's short cuts: the nominated node first, and only a sample for preemption.
        A member of a gang that cannot start is turned away, unless `without_gang` is set.
        """
        attempt = self.try_out(pod, CycleState(Random(seed), exhaustive=not as_cycle), EveryNode())
        if not without_gang and self.current is None and (shortfall := self.gang_trials.shortfall(pod)):
            shortfall.turn_away(attempt)
        return attempt.decision

    def try_out(self, pod: Pod, state: CycleState, sampler: Sampler) -> Attempt:
        """Runs a cycle as far as the choice of a node. Changes nothing."""
        info = PodInfo.of(pod)
        attempt = self._attempt(info, 1, state)
        if gate := self._profiles.gate(info):
            attempt.gate(gate[1], gate[:1])
            return attempt
        attempt.sampler, attempt.upcoming = sampler, Stage.PRE_FILTER
        attempt.nominated_node = pod.status.nominated_node_name
        self.view.refresh()
        self._stages.advance(attempt, whole=True)
        return attempt

    @contextmanager
    def as_if_placed(self, pod: PodInfo, node: str) -> Iterator[None]:
        """For `try_out`: within the block a waiting pod takes room on the node. No plugin or waiting pod is told."""
        nomination = self._queue.nominator.clear(pod.key)
        self._handle.cache.assume(pod, node)
        try:
            yield
        finally:
            self._handle.cache.forget(pod.key)
            if nomination:
                self._queue.nominator.nominate(nomination.pod, nomination.node)

    @contextmanager
    def as_if_evicted(self, pod: str) -> Iterator[None]:
        """For `try_out`: within the block a placed pod takes no room. No plugin or waiting pod is told."""
        cache = self._handle.cache
        held, was_assumed = cache.pods[pod], cache.is_assumed(pod)
        cache.remove_pod(pod)
        try:
            yield
        finally:
            cache.assume(held.pod, held.node) if was_assumed else cache.add_pod(held.pod)

    def _attempt(self, pod: PodInfo, number: int, state: CycleState) -> Attempt:
        manifest, now = pod.pod, self.clock.now
        uid, profile = manifest.metadata.uid, manifest.spec.scheduler_name
        decision = Decision(pod.key, uid, profile, self._config_version, number, now, self.revision)
        decision.workload = manifest.workload if manifest.metadata.owner_references else pod.key
        decision.release = self.config.release
        return Attempt(pod, state, decision, self._sampler)

    def _put(self, obj: KubeObject) -> None:
        self.revision += 1
        self.gang_trials.note_change(obj)
        self._handlers.put(obj)

    def _remove(self, key: ObjectKey) -> None:
        self.revision += 1
        self.gang_trials.note_change(key)
        self._handlers.remove(key)

    def _answer_binding(self, pod: Pod, error: str) -> None:
        waiting = self._handle.waiting.get(pod.full_name)
        if waiting is not None and waiting.pod.pod.metadata.uid == pod.metadata.uid:
            waiting.reject(CLUSTER, error) if error else waiting.allow(CLUSTER)

    def _fail_pre_bind(self, pod: Pod, plugin: str, error: str) -> None:
        waiting = self._handle.waiting.get(pod.full_name)
        if waiting is not None and waiting.pod.uid == pod.metadata.uid and plugin in waiting.deadlines:
            waiting.reject(plugin, error)

    def _between_cycles(self, change: Callable[[], None]) -> None:
        """`put` and `binding_done` spell this out, since they run for every pod."""
        if self.current is None:
            change()
            self._process_pending()
        else:
            self._deferred.append(change)

    def _park_or_record(self, attempt: Attempt) -> None:
        if attempt.waiting:
            self._parked[attempt.waiting] = attempt
        else:
            self._decisions.append(attempt.decision)

    def _process_pending(self) -> None:
        """Between cycles: resumes the pods whose wait is over, and applies the changes that arrived meanwhile."""
        while self._released or self._handle.to_activate or self._newly_gated or self._deferred:
            if self._released:
                attempt = self._parked.pop(self._released.popleft())
                self._stages.resume(attempt)
                self._park_or_record(attempt)
            elif self._handle.to_activate:
                self._queue.activate(self._handle.to_activate)
                self._handle.to_activate.clear()
            elif self._newly_gated:
                entry, reason = self._newly_gated.pop(0)
                attempt = self._attempt(entry.pod, entry.attempts, CycleState(self._random))
                attempt.gate(reason, entry.rejectors)
                self._decisions.append(attempt.decision)
            else:
                self._deferred.popleft()()


def _take(items: list[T]) -> list[T]:
    taken = items.copy()
    items.clear()
    return taken
