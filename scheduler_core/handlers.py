"""Brings the cache and the queue up to date with a change in the cluster, and wakes the pods that it may help."""

from collections.abc import Iterator

from msgspec.structs import replace

from scheduler_core.cache import PodInfo
from scheduler_core.framework import Handle
from scheduler_core.framework.handle import BOUND_ELSEWHERE, DELETED
from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.quantity import amounts
from scheduler_core.queue import ClusterEvent, Event, Lane, SavedEntry, SchedulingQueue, Transition
from scheduler_core.records import Reason

_BOUND_LANE, _BOUND = Lane.BOUND, Event.BOUND  # Python 3.11 is slow to look a member up.


class Handlers:
    def __init__(self, handle: Handle, queue: SchedulingQueue) -> None:
        self._handle = handle
        self._cache, self._objects, self._observers = handle.cache, handle.objects, handle.observers
        self._queue = queue

    def put(self, obj: KubeObject) -> None:
        if isinstance(obj, Pod):
            self.put_pod(obj)
            return
        old = self._objects.put(obj)
        if old is not None and old.metadata.uid != obj.metadata.uid:
            self._replace(old, obj)
            old = None
        for observer in self._observers.get(type(obj), ()):
            observer(old, obj)
        if isinstance(obj, Node):
            self._cache.put_node(obj)
            if self._queue.has_listeners():
                for label in _node_changes(old, obj) if isinstance(old, Node) else (Event.NODE_ADD,):
                    self._queue.on_event(ClusterEvent(label, old, obj))
        else:
            self._handle.objects_version += 1
            self._queue.on_event(ClusterEvent(f"{type(obj).__name__}{'Update' if old else 'Add'}", old, obj))

    def put_pod(self, pod: Pod, saved: SavedEntry | None = None) -> None:
        key = pod.full_name
        old = self._objects.put_pod(key, pod)
        if old is not None and old.metadata.uid != pod.metadata.uid:
            self._replace(old, pod)
            old = None
        for observer in self._observers.get(Pod, ()):
            observer(old, pod)
        if pod.finished:
            self._drop_pod(pod)
        elif pod.spec.node_name:
            self._put_assigned(pod, key)
        elif pod.terminating:
            self._drop_pod(pod)
        else:
            self._put_waiting(pod, key, saved)

    def remove(self, key: ObjectKey) -> None:
        if (old := self._objects.remove(key)) is None:
            return
        for observer in self._observers.get(type(old), ()):
            observer(old, None)
        if isinstance(old, Pod):
            self._drop_pod(old)
            return
        if isinstance(old, Node):
            self._cache.remove_node(key.name)
        else:
            self._handle.objects_version += 1
        self._queue.on_event(ClusterEvent(f"{key.kind}Delete", old))

    def expire_assumed_pods(self) -> None:
        for held in self._cache.expire():
            self._queue.on_event(ClusterEvent(Event.ASSIGNED_POD_DELETE, old=held.pod, node=held.node))
            if entry := self._queue.get(held.pod.key):
                self._queue.fail(entry, (), Event.ASSUMED_POD_EXPIRED)

    def _replace(self, old: KubeObject, new: KubeObject) -> None:
        """The store has taken another object of the same name, but the first must go as if it had been deleted."""
        self._objects.put(old)
        self.remove(old.key)
        self._objects.put(new)

    def _put_waiting(self, pod: Pod, key: str, saved: SavedEntry | None) -> None:
        queue = self._queue
        if entry := queue.get(key):
            old, new = entry.pod, PodInfo.of(pod, entry.pod)
            queue.update(entry, new, [ClusterEvent(label, old, new) for label in _waiting_pod_changes(old, new)])
            self._release_nomination(old, pod.status.nominated_node_name)
        elif saved is not None and saved.uid == pod.metadata.uid:
            queue.restore(PodInfo.of(pod), saved)
        else:
            self._drop_pod(pod)  # In a sandbox, a pod can be taken off its node.
            queue.add(PodInfo.of(pod))

    def _put_assigned(self, pod: Pod, key: str) -> None:
        node, queue = pod.spec.node_name, self._queue
        before, entry = self._cache.pods.get(key), queue.get(key)
        info = PodInfo.of(pod, None if before is None else before.pod)
        self._cache.add_pod(info)
        if entry is not None:
            queue.remove(entry, _BOUND_LANE, _BOUND, node)
            self._release_nomination(entry.pod, node)
        if before is not None and before.node != node:
            queue.on_event(ClusterEvent(Event.ASSIGNED_POD_DELETE, old=before.pod, node=before.node))
            self._stop_waiting(key, BOUND_ELSEWHERE.of(node=node))
        if not queue.has_listeners():
            return
        if entry is not None or before is None or before.node != node:
            queue.on_event(ClusterEvent(Event.ASSIGNED_POD_ADD, new=info, node=node))
        else:
            for label in _assigned_pod_changes(before.pod, info):
                queue.on_event(ClusterEvent(label, before.pod, info, node))

    def _drop_pod(self, pod: Pod) -> None:
        key, queue = pod.full_name, self._queue
        # The room that a nominated pod was holding is free again too.
        held = self._cache.remove_pod(key) or queue.nominator.nominations.get(key)
        if entry := queue.get(key):
            queue.remove(entry, None, Event.POD_DELETE)
        elif held:
            unforced = Event.POD_FINISHED if pod.finished else Event.POD_DELETE
            cause = Event.PREEMPTED if pod.preempted else Event.EVICTED if pod.evicted else unforced
            queue.lanes.transitions.append(Transition(key, Lane.BOUND, None, cause, self._handle.clock.now, held.node))
        self._stop_waiting(key, DELETED)
        if held:
            queue.on_event(ClusterEvent(Event.ASSIGNED_POD_DELETE, old=held.pod, node=held.node))

    def _release_nomination(self, old: PodInfo, now_on: str) -> None:
        """A nomination holds room only against pods of the same or a lower priority, so only those are woken."""
        if (node := old.pod.status.nominated_node_name) and node != now_on:
            self._queue.on_event(ClusterEvent(Event.ASSIGNED_POD_DELETE, old=old, node=node), up_to=old.priority)

    def _stop_waiting(self, key: str, reason: Reason) -> None:
        if waiting := self._handle.waiting.get(key):
            waiting.reject("", reason)


def _node_changes(old: Node, new: Node) -> Iterator[Event]:
    if (old.spec.unschedulable and not new.spec.unschedulable) or old.spec.taints != new.spec.taints:
        yield Event.NODE_TAINT
    before, after = old.status, new.status
    if before.allocatable != after.allocatable and amounts(before.allocatable) != amounts(after.allocatable):
        yield Event.NODE_ALLOCATABLE
    if old.metadata.labels != new.metadata.labels:
        yield Event.NODE_LABEL
    if before.conditions != after.conditions and _condition_statuses(old) != _condition_statuses(new):
        yield Event.NODE_CONDITION
    if old.metadata.annotations != new.metadata.annotations:
        yield Event.NODE_ANNOTATION


def _condition_statuses(node: Node) -> dict[str, str]:
    return {condition.type: condition.status for condition in node.status.conditions}


def _assigned_pod_changes(old: PodInfo, new: PodInfo) -> Iterator[Event]:
    if old.pod.metadata.labels != new.pod.metadata.labels:
        yield Event.ASSIGNED_POD_LABEL
    if _scaled_down(old, new):
        yield Event.ASSIGNED_POD_SCALE_DOWN


def _waiting_pod_changes(old: PodInfo, new: PodInfo) -> Iterator[Event]:
    before, after = old.pod.spec, new.pod.spec
    if old.pod.metadata.labels != new.pod.metadata.labels:
        yield Event.POD_LABEL
    if old.pod.status.resource_claim_statuses != new.pod.status.resource_claim_statuses:
        yield Event.POD_CLAIMS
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
