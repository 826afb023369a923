"""kube-scheduler's metrics, with its labels and its buckets."""

from typing import NamedTuple


class Family(NamedTuple):
    name: str
    kind: str
    help: str
    labels: tuple[str, ...] = ()
    bounds: tuple[float, ...] = ()


def _histogram(name: str, words: str, labels: tuple[str, ...], first: float, count: int) -> Family:
    return Family(name, "histogram", words, labels, tuple(first * 2**step for step in range(count)))


_BY_RESULT = ("profile", "result")
ATTEMPTS = Family("scheduler_schedule_attempts_total", "counter", "Attempts to schedule a pod.", _BY_RESULT)
ATTEMPT_SECONDS = _histogram(
    "scheduler_scheduling_attempt_duration_seconds", "The work for one attempt.", _BY_RESULT, 0.001, 15
)
ALGORITHM_SECONDS = _histogram(
    "scheduler_scheduling_algorithm_duration_seconds", "The work of choosing a node.", (), 0.001, 15
)
POINT_SECONDS = _histogram(
    "scheduler_framework_extension_point_duration_seconds",
    "The work in one extension point.",
    ("extension_point", "profile", "status"),
    0.0001,
    12,
)
POD_ATTEMPTS = _histogram("scheduler_pod_scheduling_attempts", "Attempts until a pod was scheduled.", (), 1, 5)
POD_SECONDS = _histogram(
    "scheduler_pod_scheduling_sli_duration_seconds",
    "From a pod's first attempt to its binding.",
    ("attempts",),
    0.01,
    20,
)
PREEMPTION_ATTEMPTS = Family("scheduler_preemption_attempts_total", "counter", "Attempts that tried to preempt.")
VICTIMS = _histogram("scheduler_preemption_victims", "Victims of one preemption.", (), 1, 7)
INCOMING = Family("scheduler_queue_incoming_pods_total", "counter", "Pods that entered a queue.", ("event", "queue"))
PENDING = Family("scheduler_pending_pods", "gauge", "Pods in each queue.", ("queue",))
UNSCHEDULABLE = Family(
    "scheduler_unschedulable_pods", "gauge", "Waiting pods that a plugin turned away.", ("plugin", "profile")
)
CACHE_SIZE = Family("scheduler_cache_size", "gauge", "Nodes, pods and assumed pods in the cache.", ("type",))
LEADER = Family("leader_election_master_status", "gauge", "1 while this replica holds the Lease.", ("name",))

ALL = [family for family in list(vars().values()) if isinstance(family, Family)]
