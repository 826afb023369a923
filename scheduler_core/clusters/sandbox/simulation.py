"""Runs a sandbox until nothing more can happen."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from time import perf_counter

from scheduler_core.clusters.sandbox.journal import Journal
from scheduler_core.clusters.sandbox.sandbox import Sandbox
from scheduler_core.objects.pod import Pod
from scheduler_core.queue import Lane
from scheduler_core.records import Decision

# The journal is emptied this often, so that a long run does not hold every record.
CYCLES_A_BATCH = 256


@dataclass
class Simulation:
    placements: dict[str, str] = field(default_factory=dict)  # Of the pods that the run placed, and that still stand.
    pending: dict[str, Decision] = field(default_factory=dict)  # Each with its last attempt.
    preempted: dict[str, str] = field(default_factory=dict)  # Each victim, and its preemptor.
    attempts: int = 0
    scheduling_seconds: float = 0.0


def simulate(sandbox: Sandbox, on_decision: Callable[[Decision], object] | None = None) -> Simulation:
    """A pod that does not fit gets a last attempt on the final state, as the periodic flush would give it."""
    run = _Run(sandbox, on_decision)
    run.absorb(sandbox.drain())
    started, scheduler = perf_counter(), sandbox.scheduler
    seconds = 0.0
    while seconds < math.inf:
        countdown = iter(range(CYCLES_A_BATCH, -1, -1))
        busy = sandbox.advance(seconds, should_stop=lambda: not next(countdown))  # noqa: B023
        run.absorb(sandbox.drain())
        due = min(scheduler.next_expiry, scheduler.next_flush) if run.unsettled else math.inf
        seconds = 0.0 if busy else max(due - sandbox.now, 0.0) + 1e-3
    run.result.scheduling_seconds = perf_counter() - started
    return run.result


class _Run:
    def __init__(self, sandbox: Sandbox, on_decision: Callable[[Decision], object] | None) -> None:
        self._sandbox = sandbox
        self._on_decision = on_decision
        self._last_change = 0
        self._gave_up: dict[str, int] = {}  # The revision at which a pod last had a node, and lost it.
        self.result = Simulation()

    def absorb(self, journal: Journal) -> None:
        result = self.result
        for decision in journal.decisions:
            result.attempts += 1
            if decision.node is None:
                result.pending[decision.pod] = decision
                if decision.selected:
                    self._gave_up[decision.pod] = decision.revision
                result.preempted.update(dict.fromkeys(decision.victims, decision.pod))
            if self._on_decision:
                self._on_decision(decision)
        for move in journal.transitions:
            if move.target is Lane.BOUND:
                result.placements[move.pod] = move.node
                result.pending.pop(move.pod, None)
            elif move.target is None:
                result.placements.pop(move.pod, None)
                result.pending.pop(move.pod, None)
        for change in reversed(journal.changes):
            # A waiting pod's own status is news to nobody.
            if not isinstance(change.object, Pod) or change.object.spec.node_name:
                self._last_change = change.revision
                break

    @property
    def unsettled(self) -> bool:
        """Whether a pod is still binding, or has not been tried since the cluster last changed."""
        members, pending = self._sandbox.scheduler.queue.lanes.members, self.result.pending
        waiting = (*members[Lane.UNSCHEDULABLE], *members[Lane.BACKOFF])
        # Pods that give up at Permit and are tried again could take turns for ever.
        return any(self._gave_up.get(pod, -1) < self._last_change for pod in members[Lane.BINDING]) or any(
            pod not in pending or pending[pod].revision < self._last_change for pod in waiting
        )
