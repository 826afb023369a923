"""The stages that choose a node or find that there is none. They change only the attempt."""

from functools import partial

from scheduler_core.cache import NodeView
from scheduler_core.cycle.attempt import Attempt
from scheduler_core.cycle.filtering import Search
from scheduler_core.cycle.replicas import Replicas
from scheduler_core.errors import PluginError, UnsupportedError
from scheduler_core.framework import SKIP, FitFailure, GangPlugin, Handle
from scheduler_core.framework.results import FILTER_ERROR
from scheduler_core.framework.runtime import Framework, Profiles
from scheduler_core.records import Outcome, Reason, Stage
from scheduler_core.records.filtering import counted_reasons
from scheduler_core.records.reason import NodeCounts, unavailable

NO_NODES = Reason("NoNodes", "no nodes available to schedule pods")
# Python 3.11 is slow to look a member up.
_FILTER, _SCORE, _SELECT, _RESERVE = Stage.FILTER, Stage.SCORE, Stage.SELECT, Stage.RESERVE


class NodeChoice:
    """Each method runs one stage, and returns the next. None ends the attempt."""

    def __init__(self, profiles: Profiles, handle: Handle) -> None:
        self._snapshot = handle.snapshot
        self._replicas = {name: Replicas(framework, handle) for name, framework in profiles.by_name.items()}

    def pre_filter(self, attempt: Attempt) -> Stage | None:
        decision, snapshot = attempt.decision, self._snapshot
        decision.nodes = snapshot.names
        if (replicas := self._replicas.get(decision.profile)) is None:
            known = ", ".join(self._replicas)
            raise UnsupportedError(
                f"its schedulerName, {decision.profile}, matches no profile; the profiles are {known}"
            )
        if snapshot.names:
            work = replicas.unshared if attempt.entry is None else replicas.work_for(attempt.pod)
            attempt.framework, attempt.steps = work.framework, work.steps
            search = attempt.search = Search(work, snapshot, attempt.state, attempt.pod)
            decision.filtering = search.pre_filter()
        return _FILTER

    def filter(self, attempt: Attempt) -> Stage | None:
        decision, search = attempt.decision, attempt.search
        if search is None or decision.filtering is not None:
            return Stage.POST_FILTER
        if (extenders := attempt.framework.extenders) is None:
            filtering = search.filter(attempt.sampler, attempt.nominated_node)
            attempt.feasible = filtering.feasible if search.feasible is None else search.feasible
        else:
            filtering = extenders.filter(attempt.pod, partial(search.filter, attempt.sampler), attempt.nominated_node)
            attempt.feasible = filtering.feasible
        decision.filtering = filtering
        if FILTER_ERROR in attempt.state:
            for reason in filtering.reasons():
                if reason.code == FILTER_ERROR:
                    raise PluginError(str(reason))
        return _SCORE if len(attempt.feasible) else Stage.POST_FILTER

    def post_filter(self, attempt: Attempt) -> Stage | None:
        filtering, search = attempt.decision.filtering, attempt.search
        if filtering is None or search is None:
            attempt.fail(Outcome.UNSCHEDULABLE, [NO_NODES])
        else:
            _post_filter(attempt, attempt.framework, FitFailure(filtering, search.objections, search.replicas_key()))
        return None

    def score(self, attempt: Attempt) -> Stage | None:
        feasible, search = attempt.feasible, attempt.search
        if search is not None and len(feasible) > 1:
            state, pod, skipped = attempt.state, attempt.pod, attempt.steps.skipped_scorers
            if attempt.steps.pre_score:
                nodes = NodeView(self._snapshot, feasible)
                for plugin in attempt.steps.pre_score:
                    if plugin.pre_score(state, pod, nodes) is SKIP:
                        skipped += (plugin.name,)
            scoring = search.work.scorers_but(skipped).score(state, pod, self._snapshot, feasible)
            attempt.decision.scoring = scoring
            if (extenders := attempt.framework.extenders) is not None:
                extenders.prioritize(attempt.pod, feasible, scoring)
        return _SELECT

    def select(self, attempt: Attempt) -> Stage | None:
        decision, position = attempt.decision, 0
        if decision.scoring is not None:
            totals = decision.scoring.totals
            best = (totals == totals[totals.argmax(), ...]).nonzero()[0]
            position = best.item(attempt.state.random.below(len(best)))
        decision.selected = self._snapshot.names[attempt.feasible.item(position)]
        return _RESERVE if attempt.entry is not None and attempt.turn_away is None else None


def _post_filter(attempt: Attempt, framework: Framework, failure: FitFailure) -> None:
    decision, filtering = attempt.decision, failure.filtering
    reported = list(filtering.reported())
    reasons = [unavailable(len(decision.nodes), filtering.refusal or NodeCounts.of(counted_reasons(reported)))]
    rejectors = tuple(sorted({objection.plugin for objection, _ in reported}))
    for plugin in framework.post_filter:
        result = plugin.post_filter(attempt.state, attempt.pod, failure)
        attempt.effects += tuple(result.effects)
        if result.nominated_node is not None:
            attempt.post_filter, decision.preemption = result, result.record
        if result.nominated_node:
            decision.nominated_node, decision.post_filter = result.nominated_node, None
            decision.victims = tuple(victim.key for victim in result.victims)
            report = [Reason.given(result.message)] if result.message else []
            attempt.fail(Outcome.PREEMPTING, [reasons[0], *report], rejectors)
            return
        if result.message:
            reasons.append(Reason.given(result.message))
            if not isinstance(plugin, GangPlugin):  # It does not try to make room.
                decision.post_filter = reasons[-1]
    attempt.fail(Outcome.UNSCHEDULABLE, reasons, rejectors)
