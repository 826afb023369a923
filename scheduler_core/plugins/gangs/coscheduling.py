"""The Coscheduling plugin of kubernetes-sigs/scheduler-plugins. A pod names its PodGroup in a label."""

from collections import Counter
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from scheduler_core.cache import PodInfo
from scheduler_core.framework import (
    CycleState,
    Edit,
    FitFailure,
    GangPlugin,
    Handle,
    PostFilterPlugin,
    PostFilterResult,
    PreFilterPlugin,
    QueueSortPlugin,
    Rejection,
)
from scheduler_core.framework.gangs import LOWER_MINIMUM, LOWER_MINIMUM_WEIGHT, TOO_FEW_EXIST, Gang, at_permit
from scheduler_core.objects.gangs import COSCHEDULING_LABEL, CoschedulingPodGroup
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.quantity import PODS, amounts, format_amount
from scheduler_core.plugins.gangs.implied import IMPLIED
from scheduler_core.plugins.gangs.missing import cannot_tell, not_found
from scheduler_core.queue import QueuedPod
from scheduler_core.queue.heap import SortKey
from scheduler_core.records import Amount, Reason

DEFAULT_WAIT_SECONDS = 60

FAILED_RECENTLY = Reason(
    "PodGroupBackedOff", "podGroup {gang} failed recently", "the gang {gang} did not fit, and is in its backoff"
)
TOO_FEW_SIBLINGS = Reason(
    "GangIncomplete",
    "pre-filter pod {pod} cannot find enough sibling pods, current pods number: {pods}, minMember of group: {minimum}",
    TOO_FEW_EXIST,
)
GATED_SIBLINGS = Reason(
    "GangGated",
    "pre-filter pod {pod} cannot proceed due to gated pods in the same PodGroup",
    "the gang {gang} needs {minimum} pods, and too many have scheduling gates",
)
RESOURCE_GAP = Reason(
    "ResourceGap", "resource gap: map[{gaps}]", "the cluster is {first} short of the minResources of the gang {gang}"
)
NOT_FOUND = Reason("NoPodGroup", "PodGroup not found", "its PodGroup is missing")
NO_GROUP = Reason("InNoPodGroup", "can not find pod group")
GROUP_REJECTED = Reason(
    "PodGroupRejected", "PodGroup {gang} gets rejected due to Pod {pod} is unschedulable even after PostFilter"
)
IN_POST_FILTER = Reason("MemberFitsNowhere", "optimistic rejection in PostFilter")
IN_UNRESERVE = Reason("MemberGaveUp", "rejection in Unreserve")

Seconds = Annotated[int, msgspec.Meta(ge=0, le=2**31)]


class CoschedulingArgs(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    api_version: str = ""
    kind: Literal["CoschedulingArgs"] = "CoschedulingArgs"
    permit_waiting_time_seconds: Seconds = DEFAULT_WAIT_SECONDS
    pod_group_backoff_seconds: Seconds = 0
    pod_group_reject_percentage: Annotated[int, msgspec.Meta(ge=0, le=100)] = 10


class Coscheduling(QueueSortPlugin, PreFilterPlugin, PostFilterPlugin, GangPlugin):
    args: CoschedulingArgs

    def __init__(self, args: Any, handle: Handle) -> None:
        self._is_implied = args is IMPLIED
        super().__init__(msgspec.convert({} if self._is_implied else args or {}, CoschedulingArgs), handle)
        self._groups = handle.objects.of(CoschedulingPodGroup)
        self._backoff_ends: dict[str, float] = {}
        handle.observe(CoschedulingPodGroup, self._on_group)

    def gang_name(self, pod: Pod) -> str:
        name = pod.metadata.labels.get(COSCHEDULING_LABEL)
        return f"{pod.metadata.namespace}/{name}" if name else ""

    def filters_replicas_alike(self, pod: PodInfo) -> bool:
        return not self.gang_name(pod.pod)

    def ignores_binding(self, pod: PodInfo) -> bool:
        return not self.gang_name(pod.pod)

    def minimum(self, pod: Pod) -> int:
        group = self._groups.get(self.gang_name(pod))
        return group.spec.min_member if group else 0

    def timeout(self, pod: Pod) -> float:
        own = self._groups[self.gang_name(pod)].spec.schedule_timeout_seconds
        return own or self.args.permit_waiting_time_seconds or DEFAULT_WAIT_SECONDS

    def sort_key(self, entry: QueuedPod) -> SortKey:
        """Members share one time, so they follow each other. A gang that has failed goes behind the others."""
        pod = entry.pod.pod
        gang, created = self.gang_of(pod), self._groups.get(self.gang_name(pod), pod).metadata.creation_timestamp
        if gang and gang.failed_at is not None:
            return -entry.pod.priority, gang.failed_at, entry.pod.key
        return -entry.pod.priority, created.timestamp() if created else entry.timestamp, entry.pod.key

    def pre_filter(self, state: CycleState, pod: PodInfo) -> Rejection | None:
        if not (self.gangs and self.checks_gangs and (gang := self.gang_of(pod.pod))):
            return None
        if (group := self._groups.get(gang.name)) is None:
            if self._is_implied and not self._groups:
                raise cannot_tell(CoschedulingPodGroup, pod.pod.metadata.labels[COSCHEDULING_LABEL], pod.pod)
            return None
        reason = self._refusal(gang, group, pod.pod.metadata.name)
        return Rejection(reason, unresolvable=True) if reason else None

    def post_filter(self, state: CycleState, pod: PodInfo, failure: FitFailure) -> PostFilterResult:
        """Only the message. It also runs for a pod that is explained, so `found_no_node` does the rejecting."""
        if (gang := self.gang_of(pod.pod)) is None or gang.name not in self._groups:
            return PostFilterResult("" if self._is_implied else NO_GROUP)
        if self._is_far_from_minimum(gang, pod.pod):
            return PostFilterResult(GROUP_REJECTED.of(gang=gang.name, pod=pod.pod.metadata.name))
        return PostFilterResult()

    def found_no_node(self, gang: Gang, pod: PodInfo, *, runs_post_filter: bool) -> None:
        if not (runs_post_filter and self._is_far_from_minimum(gang, pod.pod)):
            super().found_no_node(gang, pod, runs_post_filter=runs_post_filter)
            return
        now = self.handle.clock.now
        if self.args.pod_group_backoff_seconds and self._backoff_ends.get(gang.name, now) <= now:
            self._backoff_ends[gang.name] = now + self.args.pod_group_backoff_seconds
        self.give_up(gang, IN_POST_FILTER)

    def unreserve_reason(self, pod: PodInfo) -> Reason:
        return IN_UNRESERVE

    def trial_message(self, pod: Pod) -> Reason:
        return at_permit(IN_POST_FILTER)

    def permit_rejection(self, pod: Pod) -> Reason | None:
        return None if self.gang_name(pod) in self._groups else NOT_FOUND

    def missing_object(self, pod: Pod) -> str:
        return (
            not_found(CoschedulingPodGroup, pod.metadata.labels[COSCHEDULING_LABEL], pod)
            if self.permit_rejection(pod)
            else ""
        )

    def lowered(self, pod: Pod, members: Sequence[PodInfo]) -> Edit | None:
        if (group := self._groups.get(self.gang_name(pod))) is None:
            return None
        spec, parts = replace(group.spec, min_member=len(members)), []
        cost = "the PodGroup then asks only for what its pods request"
        if spec.min_member < group.spec.min_member:
            parts.append(f"minMember from {group.spec.min_member:,} to {spec.min_member:,}")
            cost = f"the job must be able to work with only {spec.min_member:,} of its pods"
        for name in self._gaps(self.gangs[group.full_name], replace(group, spec=spec)).keys() - {PODS}:
            asked = format_amount(name, sum(member.requests.get(name, 0) for member in members))
            spec = replace(spec, min_resources={**(spec.min_resources or {}), name: asked})
        for name, value in (spec.min_resources or {}).items():
            if value != (group.spec.min_resources or {})[name]:
                parts.append(f"minResources.{name} to {value}")
        if not parts:
            return None
        summary, altered = (
            f"lower the gang's {' and its '.join(parts)}",
            ((group, lambda old: replace(old, spec=spec)),),
        )
        return Edit(
            LOWER_MINIMUM, f"minimum of {group.full_name}", summary, cost, LOWER_MINIMUM_WEIGHT, altered=altered
        )

    def _refusal(self, gang: Gang, group: CoschedulingPodGroup, pod: str) -> Reason | None:
        minimum, now = group.spec.min_member, self.handle.clock.now
        if self._backoff_ends.get(gang.name, now) > now:
            return FAILED_RECENTLY.of(gang=gang.name)
        if len(gang.members) < minimum:
            return TOO_FEW_SIBLINGS.of(pod=pod, pods=len(gang.members), minimum=minimum, gang=gang.name)
        if gang.ungated < minimum:
            return GATED_SIBLINGS.of(pod=pod, minimum=minimum, gang=gang.name)
        # Once a member has passed this check, the others are spared it.
        if not gang.waiting and len(gang.placed) < minimum and (gaps := self._gaps(gang, group)):
            written = " ".join(f"{name}:{format_amount(name, gap)}" for name, gap in gaps.items())
            return RESOURCE_GAP.of(gaps=written, first=Amount(*next(iter(gaps.items()))), gang=gang.name)
        return None

    def _gaps(self, gang: Gang, group: CoschedulingPodGroup) -> dict[str, int]:
        """What minResources asks beyond the room of all nodes together. What the gang has already counts as free."""
        if group.spec.min_resources is None:
            return {}
        held = Counter[str]()
        for placement in filter(None, map(self.handle.cache.pods.get, gang.placed)):
            held.update(placement.pod.requests)
        wanted = amounts(group.spec.min_resources) | {PODS: group.spec.min_member}
        gaps = {name: wanted[name] - held[name] - sum(self.handle.snapshot.free[name].tolist()) for name in wanted}
        return {name: gap for name, gap in sorted(gaps.items()) if gap > 0}

    def _is_far_from_minimum(self, gang: Gang, pod: Pod) -> bool:
        minimum = self.minimum(pod)
        return 100 * (minimum - len(gang.placed)) > self.args.pod_group_reject_percentage * minimum

    def _on_group(self, old: Any, new: Any) -> None:
        if new is None:
            self._backoff_ends.pop(old.full_name, None)
        elif (old is None or old.spec != new.spec) and (gang := self.gangs.get(new.full_name)):
            self.on_minimum_changed(gang)
