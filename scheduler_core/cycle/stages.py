"""A whole attempt: runs its stages in turn, and does what its end calls for."""

from collections.abc import Callable, Sequence
from time import perf_counter

from scheduler_core.cache import PodInfo
from scheduler_core.cycle.attempt import Attempt
from scheduler_core.cycle.binding import Binding
from scheduler_core.cycle.gang_trial import after_failure
from scheduler_core.cycle.placement import NodeChoice
from scheduler_core.effects import ClearNomination, Preempt, ReportFailure
from scheduler_core.errors import PluginError
from scheduler_core.framework import Handle
from scheduler_core.framework.handle import PREEMPTED
from scheduler_core.framework.runtime import Profiles
from scheduler_core.queue import Event, QueuedPod, SchedulingQueue
from scheduler_core.records import Outcome, Stage

# Python 3.11 is slow to look a member up.
_SCHEDULED, _PRE_FILTER = Outcome.SCHEDULED, Stage.PRE_FILTER


class Stages:
    def __init__(self, profiles: Profiles, handle: Handle, queue: SchedulingQueue) -> None:
        self._profiles = profiles
        self._handle = handle
        self._queue = queue
        choice, binding = NodeChoice(profiles, handle), Binding(profiles, handle, queue)
        self._binding = binding
        self._methods: dict[Stage, Callable[[Attempt], Stage | None]] = {
            Stage.POP: self._pop,
            Stage.PRE_FILTER: choice.pre_filter,
            Stage.FILTER: choice.filter,
            Stage.POST_FILTER: choice.post_filter,
            Stage.SCORE: choice.score,
            Stage.SELECT: choice.select,
            Stage.RESERVE: binding.reserve,
            Stage.PERMIT: binding.permit,
            Stage.PRE_BIND: binding.pre_bind,
            Stage.BIND: binding.bind,
        }

    def advance(self, attempt: Attempt, *, whole: bool) -> None:
        """Runs the next stage or, with `whole`, all until the attempt ends or waits.

        What follows a failure counts towards the stage that failed.
        """
        methods, timings, started = self._methods, attempt.decision.timings, perf_counter()
        stage = attempt.upcoming
        assert stage is not None
        try:
            while (upcoming := methods[stage](attempt)) is not None and whole:
                now = perf_counter()
                timings[stage] = now - started
                stage, started = upcoming, now
            attempt.stage = stage
        except Exception as error:
            if stage is Stage.POP:
                raise  # No plugin has run, so the fault is the scheduler's own.
            attempt.stage, upcoming = stage, None
            attempt.fail_with(error)
        if attempt.waiting is None:
            attempt.upcoming = upcoming
            if upcoming is None:
                self._end(attempt)
        timings[stage] = perf_counter() - started

    def resume(self, attempt: Attempt) -> None:
        """Goes on with an attempt whose wait is over, until it ends or waits again."""
        stage, timings, started = attempt.stage, attempt.decision.timings, perf_counter()
        try:
            self._binding.end_wait(attempt)
        except PluginError as error:
            attempt.fail_with(error)
        if attempt.upcoming is None or attempt.failed:
            self._end(attempt)
            timings[stage] += perf_counter() - started
        else:
            so_far, timings[stage] = timings[stage] + perf_counter() - started, 0.0
            self.advance(attempt, whole=True)  # After a wait at PreBind, the rest of that stage comes first.
            timings[stage] += so_far

    def _pop(self, attempt: Attempt) -> Stage | None:
        handle, nominator = self._handle, self._queue.nominator
        handle.snapshot.refresh(handle.cache, nominator.nominations, nominator.changed)
        return _PRE_FILTER

    def _end(self, attempt: Attempt) -> None:
        attempt.ended = True
        if (entry := attempt.entry) is None:
            return
        if attempt.turn_away is not None:
            attempt.turn_away(attempt)
        if attempt.decision.outcome is _SCHEDULED:
            self._binding.finish(attempt, entry)
            return
        if attempt.is_assumed:
            self._binding.undo(attempt, entry)
        if framework := self._profiles.of(attempt.pod):
            after_failure(attempt, framework)
        self._requeue(attempt, entry)

    def _requeue(self, attempt: Attempt, entry: QueuedPod) -> None:
        decision, queue, result = attempt.decision, self._queue, attempt.post_filter
        if queue.get(decision.pod) is not entry:
            return
        nominated = ""
        if result is not None:
            nominated = result.nominated_node or ""
        elif attempt.stage is Stage.POST_FILTER and decision.rejectors:
            nominated = attempt.nominated_node
        queue.nominator.nominate(entry.pod, nominated)
        queue.fail(entry, decision.rejectors, Event.BINDING_FAILURE if attempt.is_assumed else Event.ATTEMPT_FAILURE)
        if decision.outcome is not Outcome.UNSUPPORTED:
            reason = "SchedulerError" if decision.outcome is Outcome.ERROR else "Unschedulable"
            self._handle.effects.append(ReportFailure(entry.pod.pod, reason, decision.message, nominated))
        self._handle.effects.extend(attempt.effects)
        if result is not None and nominated:
            self._make_room(entry.pod, nominated, result.victims)

    def _make_room(self, preemptor: PodInfo, node: str, victims: Sequence[PodInfo]) -> None:
        handle, nominator = self._handle, self._queue.nominator
        for victim in victims:
            waiting = handle.waiting.get(victim.key)
            if waiting is not None and waiting.at_permit:
                waiting.reject("DefaultPreemption", PREEMPTED)
            elif not victim.pod.terminating:
                handle.effects.append(Preempt(victim.pod, preemptor.pod))
        for rival in nominator.on_node(node):
            if rival.priority < preemptor.priority:
                nominator.clear(rival.key)
                handle.effects.append(ClearNomination(rival.pod))
