"""What a change to a pod gives away of the real scheduler's doing."""

from enum import Enum, auto

from scheduler_core.objects.meta import Condition
from scheduler_core.objects.pod import PREEMPTION_BY_SCHEDULER, Pod


class Sign(Enum):
    BINDING = auto()
    FAILURE = auto()
    NOMINATION = auto()  # A failure after which it preempts.
    VICTIM = auto()


def sign_of(old: object, new: object) -> Sign | None:
    if not (isinstance(old, Pod) and isinstance(new, Pod)) or old.metadata.uid != new.metadata.uid:
        return None
    if old.spec.node_name:
        return Sign.VICTIM if is_victim(new) and not is_victim(old) else None
    if new.spec.node_name:
        return Sign.BINDING
    if (failure := failure_of(new)) is None:
        return None
    if new.status.nominated_node_name not in ("", old.status.nominated_node_name):
        return Sign.NOMINATION
    return Sign.FAILURE if failure != failure_of(old) else None


def failure_of(pod: Pod) -> Condition | None:
    """What the scheduler wrote after its last attempt. The condition of a gated pod is the API server's."""
    condition = pod.status.condition("PodScheduled")
    return condition if condition and condition.status == "False" and condition.reason != "SchedulingGated" else None


def is_victim(pod: Pod) -> bool:
    target = pod.status.condition("DisruptionTarget")
    return target is not None and target.status == "True" and target.reason == PREEMPTION_BY_SCHEDULER
