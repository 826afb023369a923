"""A frame's transitions and decisions: all of them, or a sample where there are more than an eye could follow."""

from collections.abc import Sequence

from kschedweb.live.frames import LATEST_DECISIONS, Message
from scheduler_core.clusters.sandbox import Journal
from scheduler_core.queue import Transition
from scheduler_core.records import Decision, Outcome

# A placed pod makes five events, so this is forty pods in a twentieth of a second.
MOST_EVENTS = 200
SAMPLED_TRANSITIONS = 100
BEST_NODES = 3


def events(journal: Journal, decision_ids: Sequence[int]) -> Message:
    transitions, decisions = journal.transitions, list(zip(decision_ids, journal.decisions, strict=True))
    sampled = len(transitions) + len(decisions) > MOST_EVENTS
    if sampled:
        transitions, decisions = transitions[-SAMPLED_TRANSITIONS:], _sample(decisions)
    return {
        "sampled": sampled,
        "transitions": [_transition(move) for move in transitions],
        "decisions": [_decision(*pair) for pair in decisions],
    }


def _sample(decisions: list[tuple[int, Decision]]) -> list[tuple[int, Decision]]:
    """The latest, with up to half of the places kept for preemptions, which nobody wants to miss."""
    preemptions = [pair for pair in decisions if pair[1].outcome is Outcome.PREEMPTING][-LATEST_DECISIONS // 2 :]
    kept = dict(preemptions) | dict(decisions[len(preemptions) - LATEST_DECISIONS :])
    return sorted(kept.items())


def _transition(move: Transition) -> Message:
    source, target = (lane and lane.value for lane in (move.source, move.target))
    return {"pod": move.pod, "from": source, "to": target, "cause": str(move.cause), "node": move.node or None}


def _decision(decision_id: int, decision: Decision) -> Message:
    return {
        "id": decision_id,
        "pod": decision.pod,
        "outcome": decision.outcome.value,
        "node": decision.node,
        "scores": decision.ranked_scores(BEST_NODES),
        "nominatedNode": decision.nominated_node,
        "victims": list(decision.victims),
        "rejectors": list(decision.rejectors),
        "message": decision.message,
    }
