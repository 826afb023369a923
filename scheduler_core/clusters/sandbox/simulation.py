"""Runs a sandbox until nothing more can happen."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter

from scheduler_core.clusters.sandbox.sandbox import Sandbox
from scheduler_core.controlplane.journal import Journal, NodeEvent
from scheduler_core.durations import go_duration
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.policy import PodDisruptionBudget
from scheduler_core.objects.workloads import Job
from scheduler_core.queue import Lane
from scheduler_core.records import Decision

# The journal is emptied this often, so that a long run does not hold every record, and reuses their memory.
CYCLES_A_BATCH = 32
# A step is an attempt or a change to an object. A pod takes a handful, or some dozens among many preemptions.
STEPS_AT_LEAST, STEPS_A_POD = 20_000, 200


@dataclass
class Simulation:
    placements: dict[str, str] = field(default_factory=dict)  # Of the pods that the run placed and that still exist.
    pending: dict[str, Decision] = field(default_factory=dict)  # Each with its last attempt.
    preempted: dict[str, str] = field(default_factory=dict)  # Each victim, and its preemptor.
    evicted: dict[str, NodeEvent] = field(default_factory=dict)  # By a kubelet, a taint or a drain.
    attempts: int = 0
    stopped: str = ""  # Why it ended before it had settled, if it did.
    scheduling_seconds: float = 0.0


def simulate(sandbox: Sandbox, on_decision: Callable[[Decision], object] | None = None) -> Simulation:
    """A pod that does not fit gets a last attempt on the final state, as the periodic flush would give it."""
    sandbox.let_taints_stand()
    sandbox.controllers.autoscaler.shrinks = False
    run = Run(sandbox, on_decision)
    started = perf_counter()
    run.settle()
    run.result.scheduling_seconds = perf_counter() - started
    return run.result


def step_limit(pods: int) -> int:
    return STEPS_AT_LEAST + STEPS_A_POD * pods


class Run:
    """Advances a sandbox and collects the results, up to a limit on the number of steps."""

    def __init__(self, sandbox: Sandbox, on_decision: Callable[[Decision], object] | None = None) -> None:
        self._sandbox = sandbox
        self._on_decision = on_decision
        self._last_change = 0
        self._gave_up: dict[str, int] = {}  # The revision at which each pod last lost a node that was chosen for it.
        self._started = sandbox.now
        self.result = Simulation()
        self.steps, self.max_steps = 0, step_limit(len(sandbox.objects.of(Pod)))
        self.absorb(sandbox.take_journal())
        self.steps = 0

    def settle(self) -> None:
        scheduler, seconds = self._sandbox.scheduler, 0.0
        while seconds < math.inf and not self.result.stopped:
            busy = self._advance(seconds, exactly=False)
            due = min(scheduler.next_expiry, scheduler.next_flush) if self.unsettled else math.inf
            seconds = 0.0 if busy else max(due - self._sandbox.now, 0.0) + 1e-3

    def go_to(self, time: float) -> None:
        while not self.result.stopped and self._advance(max(time - self._sandbox.now, 0.0), exactly=True):
            pass

    def _advance(self, seconds: float, *, exactly: bool) -> bool:
        countdown = iter(range(CYCLES_A_BATCH, -1, -1))
        busy = self._sandbox.advance(seconds, should_stop=lambda: not next(countdown), exactly=exactly)
        self.absorb(journal := self._sandbox.take_journal())
        if self.steps > self.max_steps:
            pods = [move.pod for move in journal.transitions]
            self.result.stopped = (
                f"The run did not settle, and was stopped at its bound of {self.max_steps:,} steps,"
                f" after {go_duration(round(self._sandbox.now - self._started))} of simulated time."
            ) + (f" The last pod to move was {pods[-1]}." if pods else "")
        return busy

    def absorb(self, journal: Journal) -> None:
        result = self.result
        self.steps += len(journal.decisions) + len(journal.changes)
        result.evicted.update((event.pod, event) for event in journal.events if event.pod)
        for decision in journal.decisions:
            result.attempts += 1
            if decision.node is None:
                result.pending[decision.pod] = decision
                if decision.selected:
                    self._gave_up[decision.pod] = decision.revision
                result.preempted.update(dict.fromkeys(decision.victims, decision.pod))
            if self._on_decision:
                self._on_decision(decision)
        bound = Lane.BOUND
        for move in journal.transitions:
            if move.target is bound:
                result.placements[move.pod] = move.node
                result.pending.pop(move.pod, None)
            elif move.target is None:
                result.placements.pop(move.pod, None)
                result.pending.pop(move.pod, None)
        for change in reversed(journal.changes):
            # A change to a waiting pod, a Job or a budget makes no room, so it calls for no new attempt.
            obj = change.object
            if obj.spec.node_name if isinstance(obj, Pod) else not isinstance(obj, Job | PodDisruptionBudget):
                self._last_change = change.revision
                break

    @property
    def unsettled(self) -> bool:
        """Whether a pod is still binding, or has not been tried since the cluster last changed."""
        members, pending = self._sandbox.scheduler.view.lanes, self.result.pending
        waiting = (*members[Lane.UNSCHEDULABLE], *members[Lane.BACKOFF])
        # Pods that give up at Permit and are tried again could take turns for ever.
        return any(self._gave_up.get(pod, -1) < self._last_change for pod in members[Lane.BINDING]) or any(
            pod not in pending or pending[pod].revision < self._last_change for pod in waiting
        )
