"""kube-scheduler's reasons, and whole decisions, as a person would say them."""

from collections.abc import Mapping

from scheduler_core.objects.quantity import CPU, format_amount
from scheduler_core.records import Decision, Outcome

# Each follows a number of nodes: "3 nodes: …".
_PLAIN = {
    "": "left out by an extender, which gave no reason",
    "Too many pods": "at the pod limit",
    "node(s) were unschedulable": "cordoned",
    "node(s) had untolerated taint(s)": "tainted against it",
    "node(s) didn't match Pod's node affinity/selector": "outside its node selector",
    "node(s) didn't match scheduler-enforced node affinity": "outside its profile's node affinity",
    "node(s) didn't satisfy plugin(s) [NodeAffinity]": "not named by its node affinity",
    "node(s) didn't match the requested node name": "not the node that it names",
    "node(s) didn't have free ports for the requested pod ports": "already using its host port",
    "node(s) didn't match pod affinity rules": "too far from the pods that it must be near",
    "node(s) didn't match pod anti-affinity rules": "too near a pod that it must avoid",
    "node(s) didn't satisfy existing pods anti-affinity rules": "too near a pod that must avoid it",
    "node(s) didn't match pod topology spread constraints": "where it would spread unevenly",
    "node(s) didn't match pod topology spread constraints (missing required label)": "without the label to spread by",
    "node(s) didn't match PersistentVolume's node affinity": "out of its volume's reach",
    "node(s) had no available volume zone": "outside its volume's zone",
    "node(s) didn't find available persistent volumes to bind": "without a volume for its claim",
    "node(s) did not have enough free storage": "short of storage for its claim",
    "node(s) exceed max volume count": "at the volume limit",
    "node(s) had no available disk": "already using its disk",
    "node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)": "without its volume, which is gone",
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod": (  # noqa: E501
        "closed to it while another pod has its ReadWriteOncePod claim"
    ),
}
_SHORTAGE = "Insufficient "


def plain_reason(reason: str, requests: Mapping[str, int]) -> str:
    """`requests` are the pod's."""
    if not reason.startswith(_SHORTAGE):
        return _PLAIN.get(reason, reason.removeprefix("node(s) "))
    resource = reason.removeprefix(_SHORTAGE)
    noun = "CPU" if resource == CPU else resource
    return f"without {format_amount(resource, requests[resource])} {noun} free" if resource in requests else reason


def why_pending(decision: Decision, requests: Mapping[str, int]) -> str:
    """A short phrase that the replicas of one workload share."""
    filtering = decision.filtering
    if decision.outcome is Outcome.PREEMPTING:
        return f"waits for {_count(len(decision.victims), 'preempted pod')} to leave {decision.nominated_node}"
    if decision.outcome is not Outcome.UNSCHEDULABLE or filtering is None or decision.selected:
        return decision.message
    if filtering.pre_filter_message:
        return filtering.pre_filter_message
    reasons = filtering.reasons().most_common()
    if len(reasons) == 1 and reasons[0][0].startswith(_SHORTAGE):
        return f"no node has {plain_reason(reasons[0][0], requests).removeprefix('without ')}"
    return ", ".join(f"{_count(count, 'node')} {plain_reason(reason, requests)}" for reason, count in reasons)


def headline(decision: Decision, requests: Mapping[str, int]) -> str:
    """One sentence, to follow the pod's name."""
    match decision.outcome:
        case Outcome.SCHEDULED:
            return f"goes to {decision.node}: {_why_there(decision)}."
        case Outcome.PREEMPTING:
            return f"fits nowhere, so it preempts {_count(len(decision.victims), 'pod')} on {decision.nominated_node}."
        case Outcome.GATED:
            return f"is not in the queue yet: {decision.message}."
        case Outcome.UNSUPPORTED:
            return f"cannot be judged: {decision.message}."
    if decision.selected:
        return f"was chosen for {decision.selected}, but not bound: {decision.message.rstrip('.')}."
    verb = "met an error" if decision.outcome is Outcome.ERROR else "fits nowhere"
    return f"{verb}: {why_pending(decision, requests).rstrip('.')}."


def _why_there(decision: Decision) -> str:
    if decision.filtering and decision.filtering.nominated_node_fits:
        return "the room that it preempted for is free"
    if decision.scoring is None:
        return (
            "the first node that fits"
            if decision.filtering and decision.filtering.wanted == 1 < len(decision.nodes)
            else "the only node that fits"
        )
    totals = decision.scoring.totals
    best, field = int(totals.max()), f"{len(totals):,} nodes that fit"
    if (tied := int((totals == best).sum())) > 1:
        return f"drawn by lot from the {tied:,} best of {field}, with {best} points each"
    return f"the best of {field}, by {_count(best - int(totals[totals < best].max()), 'point')}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
