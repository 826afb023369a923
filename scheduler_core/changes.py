"""Which events a change to a node or a pod raises."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.cache import PodInfo
from scheduler_core.objects.node import Node
from scheduler_core.objects.quantity import amounts
from scheduler_core.queue import Event


def node_changes(old: Node, new: Node) -> Iterator[Event]:
    if (old.spec.unschedulable and not new.spec.unschedulable) or old.spec.taints != new.spec.taints:
        yield Event.NODE_TAINT
    if amounts(old.status.allocatable) != amounts(new.status.allocatable):
        yield Event.NODE_ALLOCATABLE
    if old.metadata.labels != new.metadata.labels:
        yield Event.NODE_LABEL
    if {c.type: c.status for c in old.status.conditions} != {c.type: c.status for c in new.status.conditions}:
        yield Event.NODE_CONDITION
    if old.metadata.annotations != new.metadata.annotations:
        yield Event.NODE_ANNOTATION


def assigned_pod_changes(old: PodInfo, new: PodInfo) -> Iterator[Event]:
    if old.pod.metadata.labels != new.pod.metadata.labels:
        yield Event.ASSIGNED_POD_LABEL
    if _scaled_down(old, new):
        yield Event.ASSIGNED_POD_SCALE_DOWN


def waiting_pod_changes(old: PodInfo, new: PodInfo) -> Iterator[Event]:
    before, after = old.pod.spec, new.pod.spec
    if old.pod.metadata.labels != new.pod.metadata.labels:
        yield Event.POD_LABEL
    if before is after:
        return
    if _scaled_down(old, new):
        yield Event.POD_SCALE_DOWN
    if before.scheduling_gates and not after.scheduling_gates:
        yield Event.POD_GATES_ELIMINATED
    if before.tolerations != after.tolerations:
        yield Event.POD_TOLERATION
    if replace(before, scheduling_gates=after.scheduling_gates, tolerations=after.tolerations) != after:
        yield Event.POD_UPDATE


def _scaled_down(old: PodInfo, new: PodInfo) -> bool:
    return any(new.requests.get(name, 0) < value for name, value in old.requests.items())
