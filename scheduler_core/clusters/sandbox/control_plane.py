"""The cluster's side of a sandbox: it holds the objects, and does what the scheduler asks."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import partial

from msgspec.structs import replace

from scheduler_core.clusters.sandbox.agenda import Agenda
from scheduler_core.clusters.sandbox.journal import ObjectChange
from scheduler_core.effects import Bind, ClearNomination, Preempt, ReportFailure
from scheduler_core.objects.meta import Condition, KubeObject, ObjectKey
from scheduler_core.objects.pod import PREEMPTION_BY_SCHEDULER, Pod
from scheduler_core.objects.store import ObjectStore
from scheduler_core.scheduler import Scheduler

SCHEDULED = Condition("PodScheduled", "True")
# A timestamp ends with the year 9999, and a grace period may be any 64-bit number.
MAX_GRACE_SECONDS = 10 * 365 * 86400


class ControlPlane:
    def __init__(self, scheduler: Scheduler, objects: Iterable[KubeObject] = (), revision: int = 0) -> None:
        self._scheduler = scheduler
        self._clock = scheduler.clock
        self.objects = ObjectStore(objects)
        self.revision = revision
        self.changes: list[ObjectChange] = []
        self.agenda = Agenda()
        self.binding_faults: dict[str, list[str]] = {}  # The errors with which a pod's next bindings will fail.
        for pod in self.objects.of(Pod).values():
            self._expect_departure(pod)

    @property
    def timestamp(self) -> datetime:
        return datetime.fromtimestamp(self._clock.now, UTC)

    def put(self, obj: KubeObject) -> None:
        self.objects.put(obj)
        self._record(obj.key, obj)
        self._scheduler.put(obj)
        if isinstance(obj, Pod):
            self._expect_departure(obj)

    def delete(self, key: ObjectKey) -> None:
        if self.objects.remove(key) is not None:
            self._record(key, None)
            self._scheduler.remove(key)

    def serve(self, binding_seconds: float = 0) -> None:
        """Carries out the scheduler's effects, and those that follow from them."""
        effects = self._scheduler.handle.effects
        for effect in effects:  # The list grows meanwhile.
            match effect:
                case Bind() if binding_seconds:
                    self.agenda.at(self._clock.now + binding_seconds, partial(self._bind, effect))
                case Bind():
                    self._bind(effect)
                case Preempt():
                    self._preempt(effect)
                case ReportFailure():
                    condition = Condition("PodScheduled", "False", effect.reason, effect.message)
                    self._set_status(effect.pod, effect.nominated_node, condition)
                case ClearNomination():
                    self._set_status(effect.pod, "")
        effects.clear()

    def _record(self, key: ObjectKey, obj: KubeObject | None) -> None:
        self.revision += 1
        self.changes.append(ObjectChange(self.revision, key, obj))

    def _current(self, pod: Pod) -> Pod | None:
        current = self.objects.of(Pod).get(pod.full_name)
        return current if current is not None and current.metadata.uid == pod.metadata.uid else None

    def _bind(self, binding: Bind) -> None:
        pod, name = self._current(binding.pod), binding.pod.metadata.name
        if pod is None:
            self._scheduler.binding_done(binding.pod, f'pods "{name}" not found')
        elif pod.spec.node_name:
            self._scheduler.binding_done(pod, f'pod {name} is already assigned to node "{pod.spec.node_name}"')
        elif self.objects.get(ObjectKey("Node", "", binding.node)) is None:
            # A real cluster would bind it, and collect it later as an orphan.
            self._scheduler.binding_done(pod, f'nodes "{binding.node}" not found')
        elif faults := self.binding_faults.get(pod.full_name):
            self._scheduler.binding_done(pod, faults.pop(0))
        else:
            self._scheduler.binding_done(pod)
            conditions = pod.status.conditions_with(SCHEDULED)
            status = replace(
                pod.status, phase="Running", conditions=conditions, nominated_node_name="", start_time=self.timestamp
            )
            self.put(Pod(pod.metadata, replace(pod.spec, node_name=binding.node), status))

    def _preempt(self, preemption: Preempt) -> None:
        if (pod := self._current(preemption.victim)) is None:
            return
        message = f"{preemption.preemptor.spec.scheduler_name}: preempting to accommodate a higher priority pod"
        conditions = pod.status.conditions_with(Condition("DisruptionTarget", "True", PREEMPTION_BY_SCHEDULER, message))
        grace = min(pod.spec.termination_grace_period_seconds, MAX_GRACE_SECONDS) if pod.spec.node_name else 0
        metadata = replace(pod.metadata, deletion_timestamp=self.timestamp + timedelta(seconds=grace))
        self.put(Pod(metadata, pod.spec, replace(pod.status, conditions=conditions)))
        if grace <= 0:
            self.delete(pod.key)

    def _expect_departure(self, pod: Pod) -> None:
        """The time stands in the object, so that it survives a restart."""
        if pod.metadata.deletion_timestamp is not None and pod.preempted:
            self.agenda.at(pod.metadata.deletion_timestamp.timestamp(), partial(self._depart, pod))

    def _depart(self, pod: Pod) -> None:
        if self._current(pod) is not None:
            self.delete(pod.key)

    def _set_status(self, stale: Pod, nominated_node: str, condition: Condition | None = None) -> None:
        if (pod := self._current(stale)) is not None and not pod.spec.node_name:
            conditions = pod.status.conditions_with(condition) if condition else pod.status.conditions
            status = replace(pod.status, conditions=conditions, nominated_node_name=nominated_node)
            if status != pod.status:
                self.put(replace(pod, status=status))
