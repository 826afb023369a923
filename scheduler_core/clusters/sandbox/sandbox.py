"""Joins a scheduler to a simulated control plane, and moves both through time."""

import math
from collections.abc import Callable, Iterable

from scheduler_core.clusters.protocol import HostedCluster, Step
from scheduler_core.clusters.sandbox.pace import BINDING_SECONDS, CYCLE_SECONDS, Pace
from scheduler_core.config import Config
from scheduler_core.controlplane.apiserver.draft import Plan
from scheduler_core.controlplane.controllers.garbage_collector import plan_deletion
from scheduler_core.controlplane.journal import Journal, Progress
from scheduler_core.controlplane.manager import ControllerManager
from scheduler_core.controlplane.plane import ControlPlane
from scheduler_core.environment import Clock
from scheduler_core.framework.runtime import Registry
from scheduler_core.manifests import Bundle, resolve_custom_workloads
from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.objects.pod import BY_TAINT
from scheduler_core.queue import Lane, SavedEntry
from scheduler_core.scheduler import Scheduler

ASSUMED_POD_TTL_SECONDS = 30


class Sandbox(HostedCluster):
    def __init__(
        self,
        config: Config,
        *,
        seed: int = 0,
        now: float = 0.0,
        assumed_pod_ttl: float | None = ASSUMED_POD_TTL_SECONDS,
        plugins: Registry | None = None,
    ) -> None:
        self._clock = Clock(now)
        self.scheduler = Scheduler(
            config, clock=self._clock, seed=seed, assumed_pod_ttl=assumed_pod_ttl, plugins=plugins
        )
        self.control_plane = ControlPlane(self.scheduler)
        self.objects = self.control_plane.objects
        self.controllers = ControllerManager(self.control_plane, self.scheduler)
        self.let_extenders_bind(False)
        self.pace = Pace.INSTANT
        self.script_step, self.script_due = 0, 0.0  # Where a script, such as the demo, has got to.
        self._cycle_ends = -math.inf
        self._active = self.scheduler.view.lanes[Lane.ACTIVE]

    @classmethod
    def restore(
        cls,
        config: Config,
        *,
        objects: Iterable[KubeObject],
        entries: Iterable[SavedEntry],
        progress: Progress,
        assumed_pod_ttl: float | None = ASSUMED_POD_TTL_SECONDS,
        plugins: Registry | None = None,
    ) -> "Sandbox":
        """`objects` come in the order of their creation. A pod that was in its cycle or binding starts that again."""
        sandbox = cls(config, now=progress.now, assumed_pod_ttl=assumed_pod_ttl, plugins=plugins)
        sandbox.control_plane = ControlPlane(sandbox.scheduler, objects, progress.revision)
        sandbox.objects = sandbox.control_plane.objects
        sandbox.control_plane.binding_faults = {pod: list(faults) for pod, faults in progress.binding_faults.items()}
        sandbox.controllers = ControllerManager(sandbox.control_plane, sandbox.scheduler, progress.unsynced)
        sandbox.script_step, sandbox.script_due = progress.script_step, progress.script_due
        sandbox.scheduler.restore(progress.scheduler_state)
        sandbox.scheduler.load(sandbox.objects, entries)
        return sandbox

    def let_extenders_bind(self, allowed: bool) -> None:
        """Off by default: an extender binds in the real cluster, which may have a pod of the same name."""
        self.scheduler.let_extenders_bind(allowed)

    def let_taints_stand(self) -> None:
        """From now on, a NoExecute taint that a node had when it was loaded evicts no pod."""
        self.controllers.taints.spares_later_pods = True

    def apply(self, bundle: Bundle, *, at_once: bool = False, as_kubectl: bool = False, force: bool = False) -> Plan:
        """Applies the whole bundle or, with an InputError, nothing. `planning.plan` describes the options."""
        self._end_idle_cycle()
        bundle = resolve_custom_workloads(bundle, self.objects)
        return self._carry_out(self.controllers.plan(bundle, at_once=at_once, as_kubectl=as_kubectl, force=force))

    def delete(self, key: ObjectKey) -> Plan:
        """Deletes the object and its dependents at once, with no grace period."""
        self._end_idle_cycle()
        return self._carry_out(plan_deletion(key, self.objects, self.control_plane.timestamp))

    def cordon(self, node: str) -> None:
        """This and the next four raise a NotFoundError for a node that is not there."""
        self.act(lambda: self.controllers.nodes.cordon(node))

    def uncordon(self, node: str) -> None:
        """Also cancels a drain."""
        self.act(lambda: self.controllers.nodes.uncordon(node))

    def drain_node(self, node: str) -> None:
        """Cordons it and, as time passes, evicts its pods as fast as their budgets allow."""
        self.act(lambda: self.controllers.nodes.cordon(node, drain=True))

    def fail_node(self, node: str) -> None:
        """Stops its kubelet. The cluster notices within 50 s, and most pods tolerate that for another 300 s."""
        self.act(lambda: self.controllers.nodes.fail(node))

    def recover_node(self, node: str) -> None:
        self.act(lambda: self.controllers.nodes.recover(node))

    def lose_nodes(self, nodes: Iterable[str]) -> None:
        """Their pods are evicted and they are deleted, all in one instant."""

        def lose() -> None:
            plane = self.control_plane
            for name in nodes:
                for pod in plane.pods.on_node(name):
                    plane.evict(pod, BY_TAINT, "the node was lost", grace=0)
                plane.carry_out(plan_deletion(ObjectKey("Node", "", name), self.objects, plane.timestamp))

        self.act(lose)

    def drain_blockers(self, node: str) -> dict[str, str]:
        """The pods that a drain cannot get off the node now, each with the reason."""
        return self.controllers.drains.blockers(node)

    def act(self, change: Callable[[], object]) -> None:
        """Makes a change through the control plane, and lets the controllers react."""
        self._end_idle_cycle()
        change()
        self._react()
        self.control_plane.serve()

    def advance(
        self, seconds: float, should_stop: Callable[[], bool] = lambda: False, *, exactly: bool = False
    ) -> bool:
        """Lets time pass, and schedules meanwhile. True if `should_stop` ended it while there was work.

        At the instant pace it goes on past `seconds` while any timer is set, unless `exactly` is true.
        """
        clock, scheduler, timers = self._clock, self.scheduler, self.control_plane.timers
        end = clock.now + seconds
        while True:
            if not self._work():
                if scheduler.current is not None:
                    due = self._cycle_ends
                else:
                    due = min(timers.next_time, scheduler.next_expiry, scheduler.next_flush)
                    if self.pace is Pace.INSTANT and not exactly and timers.next_time < math.inf:
                        end = max(end, timers.next_time)  # Nobody waits for a grace period at this pace.
                if due > end:
                    clock.now = end
                    return False
                clock.now = max(clock.now, due)
                if scheduler.current is None:
                    self._catch_up()  # So that a state that is saved here has no overdue timer.
            if should_stop():
                return True

    def step(self) -> None:
        """Runs one stage. With no pod ready, it first skips to whatever happens next."""
        if self.scheduler.current is None:
            self._catch_up()
            while self.scheduler.view.next_up() is None and (due := self._next_progress()) < math.inf:
                self._clock.now = max(self.now, due)
                self._catch_up()
        attempt = self.scheduler.step()
        self.last_step = Step(attempt.pod.key, attempt.stage, attempt.decision) if attempt else None
        self.control_plane.serve()

    def finish_cycle(self) -> None:
        if self.scheduler.current is not None:
            self.scheduler.step_cycle()
            self.control_plane.serve()
        self.last_step = None

    def progress(self) -> Progress:
        state = self.scheduler.save()._replace(revision=self.control_plane.revision)
        faults = {pod: list(left) for pod, left in self.control_plane.binding_faults.items() if left}
        return Progress(self.now, *state, self.script_step, self.script_due, sorted(self.controllers.unsynced), faults)

    def take_journal(self) -> Journal:
        plane, scheduler = self.control_plane, self.scheduler
        journal = Journal(plane.changes, scheduler.take_transitions(), scheduler.take_decisions(), plane.events)
        plane.changes, plane.events = [], []
        return journal

    def _carry_out(self, planned: Plan) -> Plan:
        self.act(lambda: self.control_plane.carry_out(planned))
        return planned

    def _end_idle_cycle(self) -> None:
        if self.scheduler.current is not None and self.last_step is None:
            self._cycle_ends = self.now  # The delay is only for the viewer, so a change need not wait for it.
            self._work()

    def _react(self) -> None:
        self.control_plane.timers.run_due(self.now)
        while self.controllers.unsynced:
            self.controllers.sync()
            self.control_plane.timers.run_due(self.now)

    def _work(self) -> bool:
        """Starts or ends a cycle, if one is due now."""
        scheduler, delay_factor = self.scheduler, self.pace.delay_factor(len(self._active))
        if scheduler.current is None:
            self._catch_up()
            if delay_factor or self.has_breakpoints:
                self._cycle_ends = self.now + CYCLE_SECONDS * delay_factor
                return scheduler.step() is not None
        elif delay_factor and self._cycle_ends > self.now:
            return False
        if scheduler.step_cycle() is None:
            return False
        self.last_step = None
        self.control_plane.serve(BINDING_SECONDS * delay_factor)
        return True

    def _catch_up(self) -> None:
        plane, controllers = self.control_plane, self.controllers
        plane.timers.run_due(self._clock.now)
        if controllers.unsynced and (not self._active or self.pace is Pace.WATCHABLE):
            self._react()
        self.scheduler.tick()
        plane.serve()
        while controllers.has_work():
            controllers.work()
            plane.serve()

    def _next_progress(self) -> float:
        """The time of the next timer, not counting the five-minute retry of unschedulable pods."""
        return min(self.control_plane.timers.next_time, self.scheduler.next_expiry, self.scheduler.next_backoff_flush)


NODE_ACTIONS: dict[str, Callable[[Sandbox, str], None]] = {
    "cordon": Sandbox.cordon,
    "uncordon": Sandbox.uncordon,
    "drain": Sandbox.drain_node,
    "fail": Sandbox.fail_node,
    "recover": Sandbox.recover_node,
}
