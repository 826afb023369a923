"""What each cause of a pod's move means, for a reader who does not know kube-scheduler's names."""

from scheduler_core.queue import Event

CAUSES: dict[str, str] = {
    Event.NODE_ADD: "a node joined",
    Event.NODE_DELETE: "a node left",
    Event.NODE_ALLOCATABLE: "a node's room changed",
    Event.NODE_LABEL: "a node's labels changed",
    Event.NODE_TAINT: "a node's taints changed",
    Event.NODE_CONDITION: "a node's condition changed",
    Event.NODE_ANNOTATION: "a node's annotations changed",
    Event.ASSIGNED_POD_ADD: "another pod was bound",
    Event.ASSIGNED_POD_DELETE: "another pod left its node",
    Event.ASSIGNED_POD_LABEL: "a bound pod's labels changed",
    Event.ASSIGNED_POD_SCALE_DOWN: "a bound pod now asks for less",
    Event.POD_ADD: "it was created",
    Event.POD_DELETE: "it was deleted",
    Event.POD_FINISHED: "it ran to its end",
    Event.POD_UPDATE: "it was changed",
    Event.POD_LABEL: "its labels changed",
    Event.POD_SCALE_DOWN: "it now asks for less",
    Event.POD_TOLERATION: "its tolerations changed",
    Event.POD_GATES_ELIMINATED: "its last scheduling gate was removed",
    Event.POP: "its turn came",
    Event.POP_FROM_BACKOFF: "the scheduler was idle, and took it early",
    Event.ATTEMPT_FAILURE: "the attempt failed",
    Event.BACKOFF_COMPLETE: "its backoff ended",
    Event.UNSCHEDULABLE_TIMEOUT: "five minutes passed with no helpful event",
    Event.FORCE_ACTIVATE: "a plugin asked for it to be tried",
    Event.ASSUMED: "room was set aside for it",
    Event.ASSUMED_POD_EXPIRED: "its binding was never confirmed",
    Event.BINDING_FAILURE: "its binding failed",
    Event.BOUND: "the binding went through",
    Event.PREEMPTED: "it was preempted",
    Event.RESTART: "the scheduler restarted",
    Event.CONFIGURATION_CHANGE: "the scheduler's configuration changed",
}
_VERBS = {"Add": "added", "Update": "changed", "Delete": "deleted"}


def in_words(cause: str) -> str:
    """Empty for a cause that has no better name than its own."""
    if cause in CAUSES:
        return CAUSES[cause]
    ending = next((ending for ending in _VERBS if cause.endswith(ending)), None)
    return f"a {cause.removesuffix(ending)} was {_VERBS[ending]}" if ending else ""
