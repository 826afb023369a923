"""The causes of a pod's moves, under kube-scheduler's names where it has one."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any

import msgspec

from scheduler_core.cache import PodInfo


class Event(StrEnum):
    """Other kinds raise `<Kind>Add`, `<Kind>Update` and `<Kind>Delete`."""

    NODE_ADD = "NodeAdd"
    NODE_DELETE = "NodeDelete"
    NODE_ALLOCATABLE = "NodeUpdateNodeAllocatable"
    NODE_LABEL = "NodeUpdateNodeLabel"
    NODE_TAINT = "NodeUpdateNodeTaint"
    NODE_CONDITION = "NodeUpdateNodeCondition"
    NODE_ANNOTATION = "NodeUpdateNodeAnnotation"
    ASSIGNED_POD_ADD = "AssignedPodAdd"
    ASSIGNED_POD_DELETE = "AssignedPodDelete"
    ASSIGNED_POD_LABEL = "AssignedPodUpdatePodLabel"
    ASSIGNED_POD_SCALE_DOWN = "AssignedPodUpdatePodScaleDown"

    # A change to the waiting pod itself, which only that pod hears of.
    POD_ADD = "PodAdd"
    POD_DELETE = "PodDelete"
    POD_FINISHED = "PodFinished"
    POD_UPDATE = "PodUpdate"
    POD_LABEL = "PodUpdatePodLabel"
    POD_SCALE_DOWN = "PodUpdatePodScaleDown"
    POD_TOLERATION = "PodUpdatePodToleration"
    POD_GATES_ELIMINATED = "PodUpdatePodSchedulingGatesEliminated"

    # The scheduler's own doing.
    POP = "Pop"
    POP_FROM_BACKOFF = "PopFromBackoffQ"
    ATTEMPT_FAILURE = "ScheduleAttemptFailure"
    BACKOFF_COMPLETE = "BackoffComplete"
    UNSCHEDULABLE_TIMEOUT = "UnschedulableTimeout"
    FORCE_ACTIVATE = "ForceActivate"
    ASSUMED = "Assumed"
    ASSUMED_POD_EXPIRED = "AssumedPodExpired"
    BINDING_FAILURE = "BindingFailure"
    BOUND = "Bound"
    PREEMPTED = "Preempted"
    EVICTED = "Evicted"
    RESTART = "SchedulerRestart"
    CONFIGURATION_CHANGE = "ConfigurationChange"


ASSIGNED_POD_EVENTS = frozenset(
    (Event.ASSIGNED_POD_ADD, Event.ASSIGNED_POD_DELETE, Event.ASSIGNED_POD_LABEL, Event.ASSIGNED_POD_SCALE_DOWN)
)


class ClusterEvent(msgspec.Struct, frozen=True, gc=False):
    """`old` and `new` are the object before and after; for a pod, its PodInfo. A pod's event names its `node`."""

    label: str
    old: Any = None
    new: Any = None
    node: str = ""


# Whether an event may help a pod that the plugin rejected.
Hint = Callable[[PodInfo, ClusterEvent], bool]


def always(pod: PodInfo, event: ClusterEvent) -> bool:
    return True
