"""Kubernetes' own gangs.

In 1.35 a pod's `workloadRef` names a group in a Workload, and the members wait for each other at Permit. From 1.36 its
`schedulingGroup` names a PodGroup, which is tried as a whole. The field that a pod has tells which of the two applies.
"""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from scheduler_core.cache import PodInfo
from scheduler_core.durations import go_duration
from scheduler_core.errors import UnsupportedError
from scheduler_core.framework import CycleState, Edit, GangPlugin, Handle, PreEnqueuePlugin, PreFilterPlugin, Rejection
from scheduler_core.framework.gangs import LOWER_MINIMUM, LOWER_MINIMUM_WEIGHT, TOO_FEW_EXIST, at_permit
from scheduler_core.framework.handle import TIMED_OUT
from scheduler_core.objects.gangs import GangPolicy, PodGroup, SchedulingPolicy, SchedulingWorkload
from scheduler_core.objects.meta import KubeObject
from scheduler_core.objects.pod import Pod
from scheduler_core.plugins.gangs.implied import IMPLIED
from scheduler_core.plugins.gangs.missing import cannot_tell, not_found
from scheduler_core.records import Reason

PERMIT_SECONDS = 5 * 60

NO_POD_GROUP = Reason(
    "NoPodGroup",
    'waiting for pods\'s pod group "{name}" to appear in scheduling queue',
    "its PodGroup {name} is missing",
)
NO_WORKLOAD = Reason(
    "NoWorkload",
    'waiting for pods\'s workload "{name}" to appear in scheduling queue',
    "its Workload {name} is missing",
)
NO_SUCH_GROUP = Reason(
    "NoSuchGroup",
    'pod group "{group}" doesn\'t exist for a workload "{name}"',
    "its Workload {name} has no pod group {group}",
)
INCOMPLETE = Reason(
    "GangIncomplete", "waiting for minCount pods from a gang to appear in scheduling queue", TOO_FEW_EXIST
)
UNSCHEDULABLE = Reason("PodGroupUnschedulable", "pod group is unschedulable")


class GangScheduling(PreEnqueuePlugin, PreFilterPlugin, GangPlugin):
    def __init__(self, args: Any, handle: Handle) -> None:
        super().__init__(args, handle)
        handle.observe(PodGroup, self._on_definition)
        handle.observe(SchedulingWorkload, self._on_definition)

    def gang_name(self, pod: Pod) -> str:
        if group := pod.spec.scheduling_group:
            return f"{pod.metadata.namespace}/{group.pod_group_name}"
        if ref := pod.spec.workload_ref:
            return "/".join(filter(None, (pod.metadata.namespace, ref.name, ref.pod_group, ref.pod_group_replica_key)))
        return ""

    def filters_replicas_alike(self, pod: PodInfo) -> bool:
        return not self.gang_name(pod.pod)

    def ignores_binding(self, pod: PodInfo) -> bool:
        return not self.gang_name(pod.pod)

    def minimum(self, pod: Pod) -> int:
        policy = self._policy(pod)
        return policy.gang.min_count if policy and policy.gang else 0

    def timeout(self, pod: Pod) -> float:
        return PERMIT_SECONDS

    def is_always_tried_whole(self, pod: Pod) -> bool:
        return pod.spec.scheduling_group is not None

    def trial_message(self, pod: Pod) -> Reason:
        if pod.spec.scheduling_group:
            return UNSCHEDULABLE
        return at_permit(TIMED_OUT.of(waited=go_duration(PERMIT_SECONDS), plugin=self.name))

    def pre_enqueue(self, pod: PodInfo) -> Rejection | None:
        if not (self.checks_gangs and (gang := self.gang_of(pod.pod))):
            return None
        kind, name = _named_by(pod.pod)
        if self._definition(pod.pod) is None:
            reason = NO_POD_GROUP if kind is PodGroup else NO_WORKLOAD
            return None if self._may_be_left_out(kind) else Rejection(reason.of(name=name))
        if (ref := pod.pod.spec.workload_ref) and self._policy(pod.pod) is None:
            return Rejection(NO_SUCH_GROUP.of(group=ref.pod_group, name=name))
        if len(gang.members) < (minimum := self.minimum(pod.pod)):
            return Rejection(INCOMPLETE.of(gang=gang.name, minimum=minimum))
        return None

    def pre_filter(self, state: CycleState, pod: PodInfo) -> None:
        """Only refuses to judge what ksched cannot."""
        if not self.gangs or self.gang_of(pod.pod) is None:
            return
        if (found := self._definition(pod.pod)) is None:
            raise cannot_tell(*_named_by(pod.pod), pod.pod)
        if isinstance(found, PodGroup) and found.spec.scheduling_constraints.topology:
            raise UnsupportedError("its PodGroup has a topology constraint, which ksched does not model")
        if isinstance(found, PodGroup) and found.spec.parent_composite_pod_group_name:
            raise UnsupportedError("its PodGroup is part of a CompositePodGroup, which ksched does not model")

    def missing_object(self, pod: Pod) -> str:
        return "" if self._definition(pod) else not_found(*_named_by(pod), pod)

    def lowered(self, pod: Pod, members: Sequence[PodInfo]) -> Edit | None:
        found, size, ref = self._definition(pod), len(members), pod.spec.workload_ref
        if found is None or size >= self.minimum(pod):
            return None
        policy = SchedulingPolicy(gang=GangPolicy(size))

        def alter(obj: Any) -> Any:
            if isinstance(obj, PodGroup) or ref is None:
                return replace(obj, spec=replace(obj.spec, scheduling_policy=policy))
            groups = (replace(x, policy=policy) if x.name == ref.pod_group else x for x in obj.spec.pod_groups)
            return replace(obj, spec=replace(obj.spec, pod_groups=tuple(groups)))

        return Edit(
            LOWER_MINIMUM,
            f"minimum of {self.gang_name(pod)}",
            f"lower the gang's minCount from {self.minimum(pod):,} to {size:,}",
            f"the job must be able to work with only {size:,} of its pods",
            LOWER_MINIMUM_WEIGHT,
            altered=((found, alter),),
        )

    def _definition(self, pod: Pod) -> KubeObject | None:
        kind, name = _named_by(pod)
        return self.handle.objects.of(kind).get(f"{pod.metadata.namespace}/{name}")

    def _policy(self, pod: Pod) -> SchedulingPolicy | None:
        found, ref = self._definition(pod), pod.spec.workload_ref
        if isinstance(found, SchedulingWorkload) and ref:
            return next((each.policy for each in found.spec.pod_groups if each.name == ref.pod_group), None)
        return found.spec.scheduling_policy if isinstance(found, PodGroup) else None

    def _may_be_left_out(self, kind: type[KubeObject]) -> bool:
        return self.args is IMPLIED and not self.handle.objects.of(kind)

    def _on_definition(self, old: Any, new: Any) -> None:
        if new is None or (old is not None and old.spec == new.spec):
            return
        if isinstance(new, PodGroup):
            gangs = [self.gangs[new.full_name]] if new.full_name in self.gangs else []
        else:
            gangs = [gang for name, gang in self.gangs.items() if name.startswith(f"{new.full_name}/")]
        for gang in gangs:
            self.on_minimum_changed(gang)


def _named_by(pod: Pod) -> tuple[type[PodGroup | SchedulingWorkload], str]:
    if ref := pod.spec.workload_ref:
        return SchedulingWorkload, ref.name
    return PodGroup, pod.spec.scheduling_group.pod_group_name if pod.spec.scheduling_group else ""
