"""The cluster's side of a sandbox: it holds the objects, and does what the scheduler asks."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import partial

from msgspec.structs import replace

from scheduler_core.controlplane.apiserver.deletion import delete_pod, disrupted, grace_seconds, terminating
from scheduler_core.controlplane.apiserver.draft import Draft, Plan
from scheduler_core.controlplane.apiserver.identity import controller_key
from scheduler_core.controlplane.journal import NodeEvent, ObjectChange
from scheduler_core.controlplane.timers import Timers
from scheduler_core.effects import (
    Bind,
    BindVolumes,
    ClearNomination,
    DeallocateClaim,
    Preempt,
    ReportFailure,
    ReserveClaims,
)
from scheduler_core.objects.meta import Condition, KubeObject, ObjectKey
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import PREEMPTION_BY_SCHEDULER, Pod, PodStatus
from scheduler_core.objects.store import ObjectStore
from scheduler_core.scheduler import Scheduler

SCHEDULED = Condition("PodScheduled", "True")
# A binding fault with no error: the scheduler is told that the binding succeeded, but it is never made.
LOST_BINDING = ""


class PodIndex:
    """Pods by node and by owner, so that no controller walks over all of them."""

    def __init__(self) -> None:
        self.by_owner: dict[tuple[str, str, str], dict[str, Pod]] = {}
        self._by_node: dict[str, dict[str, Pod]] = {}

    def on_node(self, node: str) -> list[Pod]:
        """Those that have not finished, by name: a restart does not keep the order of their bindings."""
        return [pod for _, pod in sorted(self._by_node.get(node, {}).items()) if not pod.finished]

    def change(self, name: str, old: Pod | None, new: Pod | None) -> None:
        node = new.spec.node_name if new else ""
        if old and old.spec.node_name not in ("", node):
            del self._by_node[old.spec.node_name][name]
        if new and node:
            self._by_node.setdefault(node, {})[name] = new
        owner = controller_key(new) if new and new.metadata.owner_references else None
        if old and old.metadata.owner_references and (former := controller_key(old)) and former != owner:
            del self.by_owner[former][name]
            if not self.by_owner[former]:
                del self.by_owner[former]
        if new and owner:
            self.by_owner.setdefault(owner, {})[name] = new


class ControlPlane:
    def __init__(self, scheduler: Scheduler, objects: Iterable[KubeObject] = (), revision: int = 0) -> None:
        self._scheduler = scheduler
        self._clock = scheduler.clock
        self.release = scheduler.config.release
        self.objects = ObjectStore(objects)
        self._pods, self._nodes = self.objects.of(Pod), self.objects.of(Node)
        self.revision = revision
        self.changes: list[ObjectChange] = []
        self.timers = Timers()
        self.binding_faults: dict[str, list[str]] = {}  # The errors with which a pod's next bindings will fail.
        self.events: list[NodeEvent] = []
        self._last_started: tuple[object, PodStatus] = None, PodStatus()
        self.pods = PodIndex()
        for name, pod in self._pods.items():
            self.pods.change(name, None, pod)
        # The manager sets these. They get the object before and after a change, and change pods only through `later`.
        self.on_pod: Callable[[Pod | None, Pod | None], None] = lambda old, new: None
        self.on_other: Callable[[KubeObject | None, KubeObject | None], None] = lambda old, new: None
        self.bind_volumes: Callable[[BindVolumes], str] = lambda request: ""  # Returns an error, if any.
        self.reserve_claims: Callable[[ReserveClaims], str] = lambda request: ""  # So does this.
        self.deallocate_claim: Callable[[DeallocateClaim], None] = lambda request: None

    @property
    def now(self) -> float:
        return self._clock.now

    @property
    def timestamp(self) -> datetime:
        return datetime.fromtimestamp(self._clock.now, UTC)

    def put(self, obj: KubeObject) -> None:
        if isinstance(obj, Pod):
            self._put_pod(obj.full_name, obj)
            return
        old = self.objects.put(obj)
        self._record(obj.key, obj)
        self._scheduler.put(obj)
        self.on_other(old, obj)

    def delete(self, key: ObjectKey) -> None:
        if (old := self.objects.remove(key)) is not None:
            self._record(key, None)
            self._scheduler.remove(key)
            if isinstance(old, Pod):
                self.pods.change(old.full_name, old, None)
                self.on_pod(old, None)
            else:
                self.on_other(old, None)

    def carry_out(self, plan: Plan) -> None:
        for key in plan.delete:
            self.delete(key)
        for obj in plan.put:
            self.put(obj)

    def later(self, action: Callable[[], None]) -> None:
        """Runs the action at the same simulated time, once the current change is complete."""
        self.timers.at(self.now, action)

    def terminate(self, pod: Pod, grace: int | None = None) -> None:
        """Deletes a pod gracefully. Its kubelet removes it when the time is up."""
        grace = grace_seconds(pod) if grace is None else grace
        self.put(terminating(pod, self.timestamp, grace))
        if not grace:
            self.remove_pod(pod)

    def evict(self, pod: Pod, reason: str, message: str, detail: str = "", grace: int | None = None) -> None:
        self.report(pod.spec.node_name, reason, message + detail, pod.full_name)
        self.terminate(disrupted(pod, reason, message), grace)

    def remove_pod(self, pod: Pod) -> None:
        if (current := self.current(pod)) and current.spec.volumes:
            delete_pod(draft := Draft(self.objects), current)
            self.carry_out(draft.as_plan())
        elif current:
            self.delete(pod.key)

    def report(self, node: str, reason: str, message: str, pod: str = "") -> None:
        self.events.append(NodeEvent(self.now, node, reason, message, pod))

    def serve(self, binding_seconds: float = 0) -> None:
        """Carries out the scheduler's effects, and those that follow from them."""
        while effects := self._scheduler.take_effects():
            for effect in effects:
                match effect:
                    case Bind() if not binding_seconds:
                        self._bind(effect)
                    case Bind():
                        self.timers.at(self._clock.now + binding_seconds, partial(self._bind, effect))
                    case BindVolumes():
                        if error := self.bind_volumes(effect):
                            self._scheduler.pre_bind_failed(effect.pod, "VolumeBinding", f"binding volumes: {error}")
                    case ReserveClaims():
                        if error := self.reserve_claims(effect):
                            self._scheduler.pre_bind_failed(effect.pod, "DynamicResources", error)
                    case DeallocateClaim():
                        self.deallocate_claim(effect)
                    case Preempt():
                        self._preempt(effect)
                    case ReportFailure():
                        condition = Condition("PodScheduled", "False", effect.reason, effect.message)
                        self._set_status(effect.pod, effect.nominated_node, condition)
                    case ClearNomination():
                        self._set_status(effect.pod, "")

    def _record(self, key: ObjectKey, obj: KubeObject | None) -> None:
        self.revision += 1
        self.changes.append(ObjectChange(self.revision, key, obj))

    def current(self, pod: Pod) -> Pod | None:
        current = self._pods.get(pod.full_name)
        return current if current is not None and current.metadata.uid == pod.metadata.uid else None

    def _put_pod(self, full_name: str, pod: Pod) -> None:
        old = self.objects.put_pod(full_name, pod)
        self._record(pod.key, pod)
        self._scheduler.put(pod)
        self.pods.change(full_name, old, pod)
        self.on_pod(old, pod)

    def _bind(self, binding: Bind) -> None:
        meta, full_name = binding.pod.metadata, binding.pod.full_name
        pod = self._pods.get(full_name)
        if pod is None or pod.metadata.uid != meta.uid:
            self._scheduler.binding_done(binding.pod, f'pods "{meta.name}" not found')
        elif pod.spec.node_name:
            self._scheduler.binding_done(pod, f'pod {meta.name} is already assigned to node "{pod.spec.node_name}"')
        elif binding.node not in self._nodes:
            # A real cluster would bind it, and collect it later as an orphan.
            self._scheduler.binding_done(pod, f'nodes "{binding.node}" not found')
        elif self.binding_faults and (faults := self.binding_faults.get(full_name)):
            self._scheduler.binding_done(pod, faults.pop(0))
        else:
            self._scheduler.binding_done(pod)
            self._put_pod(
                full_name, Pod(pod.metadata, replace(pod.spec, node_name=binding.node), self._running(pod.status))
            )

    def _running(self, status: PodStatus) -> PodStatus:
        """Replicas that are bound at the same time share the result."""
        if (status, self._clock.now) != self._last_started[0]:
            conditions = status.conditions_with(SCHEDULED)
            running = replace(
                status, phase="Running", conditions=conditions, nominated_node_name="", start_time=self.timestamp
            )
            self._last_started = (status, self._clock.now), running
        return self._last_started[1]

    def _preempt(self, preemption: Preempt) -> None:
        if (pod := self.current(preemption.victim)) is not None:
            message = f"{preemption.preemptor.spec.scheduler_name}: preempting to accommodate a higher priority pod"
            self.terminate(disrupted(pod, PREEMPTION_BY_SCHEDULER, message))

    def _set_status(self, stale: Pod, nominated_node: str, condition: Condition | None = None) -> None:
        if (pod := self.current(stale)) is not None and not pod.spec.node_name:
            conditions = pod.status.conditions_with(condition) if condition else pod.status.conditions
            status = replace(pod.status, conditions=conditions, nominated_node_name=nominated_node)
            if status != pod.status:
                self.put(replace(pod, status=status))
