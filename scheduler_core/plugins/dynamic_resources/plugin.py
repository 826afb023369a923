"""DynamicResources: a pod goes where its claims' devices are, or where devices can be allocated to them."""

import uuid
from collections.abc import Iterable, Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from scheduler_core import framework
from scheduler_core.arrays import Mask, Scores
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.effects import DeallocateClaim, ReserveClaims
from scheduler_core.errors import UnsupportedError
from scheduler_core.framework import (
    SKIP,
    CycleState,
    FitFailure,
    Handle,
    PostFilterResult,
    Rejection,
    Skip,
    Verdicts,
    Wait,
    normalized_by_max,
)
from scheduler_core.framework.explanation import OUT_OF_REACH, Advice, Effort, PodOnNode
from scheduler_core.framework.remedies import Edit, Obstacle
from scheduler_core.framework.results import FILTER_ERROR
from scheduler_core.objects.devices import UNREADABLE, DeviceClass, ResourceClaim, resource_claim_name
from scheduler_core.objects.pod import ExtendedResourceClaimStatus
from scheduler_core.plugins.dynamic_resources.allocator import (
    CONSTRAINT,
    FAILS_SELECTOR,
    HELD,
    NO_DEVICE,
    TOGETHER,
    allocations,
)
from scheduler_core.plugins.dynamic_resources.claims import (
    ELSEWHERE,
    EXTENDED_MARK,
    NO_CLASS,
    extended_claim,
    resource_claims,
)
from scheduler_core.plugins.dynamic_resources.figures import device_figures
from scheduler_core.plugins.dynamic_resources.remedies import device_remedies
from scheduler_core.plugins.dynamic_resources.results import FITS, Failure, ResultCache, Results
from scheduler_core.plugins.dynamic_resources.unreadable import UnreadableKinds
from scheduler_core.plugins.dynamic_resources.writes import ClaimWrites
from scheduler_core.plugins.extended_resources import backed_by_devices
from scheduler_core.plugins.node_rules import admitted_by
from scheduler_core.queue.events import ClusterEvent, Event, Hint, always
from scheduler_core.records import Objection, Reason

# How long a pod waits at PreBind for its claims to be written, as kube-scheduler's bindingTimeout.
WRITE_SECONDS = 600

_EFFORTS = {NO_DEVICE.code: OUT_OF_REACH, FAILS_SELECTOR.code: 4, HELD.code: 3, CONSTRAINT.code: 2}

IN_FLIGHT = Reason("ClaimInFlight", "resource claim {claim} is in the process of being allocated")
NO_SUBREQUESTS = Reason(
    "NoSubrequests",
    "resource claim {claim}, request {request}: has subrequests, but the DRAPrioritizedList feature is disabled",
)
FAULT = Reason(
    FILTER_ERROR, 'running "DynamicResources" filter plugin: {fault}', "where a device selector fails: {fault}"
)
DEALLOCATED = Reason("ClaimDeallocated", "deallocation of ResourceClaim completed")
STILL_UNSCHEDULABLE = Reason("StillUnschedulable", "still not schedulable")
_REQUEST = "DynamicResources request"


class Plan(NamedTuple):
    """The claims to allocate on some nodes. Those differ between nodes only by extended resources."""

    nodes: Mask | None  # None is all.
    claims: list[ResourceClaim]
    results: Results
    extended: ExtendedResourceClaimStatus | None = None


class Claims(NamedTuple):
    allocated: list[ResourceClaim]  # With their allocation, also where it is only assumed.
    plans: list[Plan]
    verdicts: list[tuple[Mask, Rejection]]  # Along all rows. Other pods do not come into them.


class DynamicResources(
    framework.PreEnqueuePlugin,
    framework.PreFilterPlugin,
    framework.FilterPlugin,
    framework.PostFilterPlugin,
    framework.ReservePlugin,
    framework.PreBindPlugin,
):
    old_pod_words = "holds the devices"
    advice = (
        Advice(
            r"cannot allocate all claims|timed out trying to allocate devices",
            "The node has too few free devices that suit the pod's resource claims.",
            "Compare the claims' classes, selectors and counts with `kubectl get resourceslices -o yaml`.",
        ),
        Advice(
            r"resourceclaim not available on the node",
            "One of the pod's resource claims has its devices already, on another node.",
            "Make room on that node, or give the pod a claim of its own through a ResourceClaimTemplate.",
        ),
        Advice(
            r"request (\S+): device class (\S+) does not exist",
            "The request {0} of a resource claim names the DeviceClass {1}, which does not exist.",
            "Correct the name by `kubectl get deviceclasses`, or install the driver that brings the class.",
        ),
        Advice(
            r"(?:waiting for dynamic resource controller to create the )?resourceclaim |could not find ResourceClaim",
            "One of the pod's resource claims cannot be used yet.",
            "See `kubectl get resourceclaims,resourceclaimtemplates`.",
        ),
    )

    def __init__(self, args: Any, handle: Handle) -> None:
        super().__init__(args, handle)
        self._cache, self._writes = handle.shared(ResultCache), handle.shared(ClaimWrites)
        self._inventory = self._cache.inventory
        self._unreadable = handle.shared(UnreadableKinds)
        self._is_on = handle.release.enabled("DynamicResourceAllocation")
        self._backs_resources = self._is_on and handle.release.enabled("DRAExtendedResource")

    def pre_enqueue(self, pod: PodInfo) -> Rejection | None:
        if not (pod.pod.spec.resource_claims and self._is_on):
            return None
        try:
            self._unreadable.check(pod.pod)
            found = resource_claims(pod.pod, self.handle.objects)
        except UnsupportedError:
            return None  # PreFilter reports it.
        return Rejection(found) if isinstance(found, Reason) else None

    def pre_filter(self, state: CycleState, pod: PodInfo) -> Skip | Rejection | None:
        if not (pod.pod.spec.resource_claims or (self._backs_resources and self._extended_resources(pod))):
            return SKIP
        if not self._is_on:
            raise UnsupportedError(
                "it has resource claims, which this release ignores unless its feature gate is on; "
                "give --feature-gates DynamicResourceAllocation=true if the cluster has that"
            )
        self._unreadable.check(pod.pod)
        claims = resource_claims(pod.pod, self.handle.objects)
        if isinstance(claims, Reason):
            return Rejection(claims, unresolvable=True)
        if fault := self._fault_of(claims):
            return Rejection(fault, unresolvable=True)
        found = state[self.name] = Claims([], [], [])
        unallocated = []
        for claim in claims:
            if allocation := self._inventory.allocation_of(claim):
                found.allocated.append(replace(claim, status=replace(claim.status, allocation=allocation)))
            else:
                unallocated.append(claim)
        found.plans.extend(
            self._plans(pod, unallocated, has_extended=any(EXTENDED_MARK in x.metadata.annotations for x in claims))
        )
        found.verdicts.extend(self._verdicts(state, found))
        return None

    def filter(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Verdicts:
        # A configuration may list the plugin at `filter` alone.
        if self.name not in state and isinstance(refusal := self.pre_filter(state, pod), Rejection):
            return [(np.ones(len(nodes), np.bool_), refusal)]
        return [(nodes.pick(mask), rejection) for mask, rejection in state.get(self.name, Claims([], [], [])).verdicts]

    def post_filter(self, state: CycleState, pod: PodInfo, failure: FitFailure) -> PostFilterResult:
        """Frees a claim that ties the pod to nodes where it does not fit, if no other pod uses that claim."""
        found: Claims | None = state.get(self.name)
        if found is None:
            return PostFilterResult()
        reported = (objection.reason for objection, _ in failure.filtering.reported())
        tying = {str(reason["claim"]) for reason in reported if reason.code == ELSEWHERE.code}
        for claim in found.allocated:
            if claim.full_name in tying and all(each.uid == pod.uid for each in claim.status.reserved_for):
                return PostFilterResult(DEALLOCATED, effects=[DeallocateClaim(pod.pod, claim)])
        return PostFilterResult(STILL_UNSCHEDULABLE)

    def reserve(self, state: CycleState, pod: PodInfo, node: str) -> Rejection | None:
        found: Claims | None = state.get(self.name)
        if found is None:
            return None
        row, claims, extended = self.handle.snapshot.row_of[node], list(found.allocated), None
        for plan in (each for each in found.plans if each.nodes is None or each.nodes[row]):
            if isinstance(picks := plan.results.picks_on(node), Reason):
                return Rejection(picks)
            made = allocations(
                picks, len(plan.claims), node, lambda: str(uuid.UUID(int=state.random.below(2**64) << 64, version=4))
            )
            claims += [
                replace(x, status=replace(x.status, allocation=each)) for x, each in zip(plan.claims, made, strict=True)
            ]
            extended = plan.extended
        request = state[_REQUEST] = ReserveClaims(pod.pod, tuple(claims), extended)
        self._writes.assume(request)
        return None

    def unreserve(self, state: CycleState, pod: PodInfo, node: str) -> None:
        if request := state.get(_REQUEST):
            self._writes.forget(request)

    def pre_bind(self, state: CycleState, pod: PodInfo, node: str) -> Wait | None:
        if (request := state.get(_REQUEST)) is None or not self._writes.start(request):
            return None
        return Wait(WRITE_SECONDS, overdue="its resource claims were not written in time")

    def filters_replicas_alike(self, pod: PodInfo) -> bool:
        may_need_devices = self._backs_resources and any("/" in resource for resource in pod.requests)
        return not (pod.pod.spec.resource_claims or may_need_devices)

    def ignores_binding(self, pod: PodInfo) -> bool:
        return self.filters_replicas_alike(pod)

    def reserves_in_trials(self, pod: PodInfo) -> bool:
        return True

    def lets_replicas_be_counted(self, pod: PodInfo) -> bool:
        return not (pod.pod.spec.resource_claims or self._extended_resources(pod))

    def figures(self, reason: Reason, tried: PodOnNode) -> str:
        return device_figures(reason, tried, self.handle.release.enabled)

    def remedies(self, obstacle: Obstacle) -> Iterable[Edit]:
        return device_remedies(obstacle, self._inventory)

    def effort(self, objection: Objection, pod: PodInfo) -> Effort:
        return Effort(_EFFORTS.get(objection.reason.code, Effort().weight))

    def holds_for_new_copy(self, objection: Objection, pod: PodInfo) -> Mask:
        return objection.nodes & (objection.reason.code not in (HELD.code, TOGETHER.code, CONSTRAINT.code))

    def hints(self) -> dict[str, Hint]:
        of_devices = (
            "ResourceSliceAdd",
            "ResourceSliceUpdate",
            "ResourceSliceDelete",
            "DeviceClassAdd",
            "DeviceClassUpdate",
        )
        of_taints = (
            ("DeviceTaintRuleUpdate", "DeviceTaintRuleDelete") if self.handle.release.enabled("DRADeviceTaints") else ()
        )
        return {
            **dict.fromkeys((Event.NODE_ADD, Event.NODE_LABEL, Event.POD_CLAIMS, *of_devices, *of_taints), always),
            **dict.fromkeys(("ResourceClaimAdd", "ResourceClaimUpdate", "ResourceClaimDelete"), _claim_may_help),
            Event.ASSIGNED_POD_DELETE: _was_only_assumed,
        }

    def _extended_resources(self, pod: PodInfo) -> list[str]:
        backed = backed_by_devices(self.handle)
        return [name for name in pod.requests if name in backed] if backed else []

    def _fault_of(self, claims: list[ResourceClaim]) -> Reason | None:
        classes = self.handle.objects.of(DeviceClass)
        for claim in (each for each in claims if each.status.allocation is None):
            if claim.full_name in self._writes.awaited:
                return IN_FLIGHT.of(claim=claim)
            for request in claim.spec.devices.requests:
                if request.first_available and not self.handle.release.enabled("DRAPrioritizedList"):
                    return NO_SUBREQUESTS.of(claim=claim, request=request.name)
                for name, each in request.alternatives:
                    if each.device_class_name not in classes:
                        return NO_CLASS.of(claim=claim, request=name, deviceClass=each.device_class_name)
        return None

    def _plans(self, pod: PodInfo, claims: list[ResourceClaim], *, has_extended: bool) -> Iterator[Plan]:
        """A node serves an extended resource from devices only if it does not offer that resource itself."""
        snapshot, resources = self.handle.snapshot, [] if has_extended else self._extended_resources(pod)
        if not resources:
            yield from [Plan(None, claims, self._cache.results_for(claims))] if claims else ()
            return
        lacking = np.array([snapshot.allocatable[name] == 0 for name in resources])
        for pattern in np.unique(lacking, axis=1).T:
            nodes, extended, wanted = (lacking == pattern[:, np.newaxis]).all(axis=0), None, claims
            if pattern.any():
                claim, extended = extended_claim(
                    pod.pod, list(compress(resources, pattern)), backed_by_devices(self.handle)
                )
                wanted = [*claims, claim]
            yield Plan(nodes, wanted, self._cache.results_for(wanted), extended)

    def _verdicts(self, state: CycleState, found: Claims) -> Iterator[tuple[Mask, Rejection]]:
        """A node is told of its first fault only."""
        snapshot = self.handle.snapshot
        left = snapshot.each_node.inside
        for plan in found.plans:
            for code, failure in enumerate(plan.results.failures, start=FITS + 1):
                nodes = plan.results.codes == code
                nodes = nodes if plan.nodes is None else nodes & plan.nodes
                if np.count_nonzero(nodes):
                    left = left & ~nodes
                    yield nodes, Rejection(_reason_for(failure, plan, state), unresolvable=True)
        for claim in found.allocated:
            if (allocation := claim.status.allocation) and allocation.node_selector:
                reached = admitted_by(snapshot, ((), allocation.node_selector))
                yield left & ~reached, Rejection(ELSEWHERE.of(claim=claim), unresolvable=True)
                left = left & reached


class ScoringDynamicResources(DynamicResources, framework.PreScorePlugin, framework.ScorePlugin):
    """In later releases the plugin also prefers the nodes where earlier alternatives of `firstAvailable` can be had."""

    name = DynamicResources.name
    score_label = "Devices"
    score_meaning = "Raw is 8 for each request that gets its first alternative, 7 for its second, and so on."

    def pre_score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Skip | None:
        return None if self.name in state and state[self.name].plans else SKIP

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        plans: list[Plan] = state[self.name].plans if self.name in state else []
        return sum(nodes.pick(plan.results.ranks * (1 if plan.nodes is None else plan.nodes)) for plan in plans)

    def normalize(self, state: CycleState, pod: PodInfo, scores: Scores) -> Scores:
        return normalized_by_max(scores)

    def scores_replicas_alike(self, pod: PodInfo) -> bool:
        return self.filters_replicas_alike(pod)


def _reason_for(failure: Failure, plan: Plan, state: CycleState) -> Reason:
    """Results are shared by claims that are alike, and so name a claim only by its position."""
    if not isinstance(failure, Reason):
        state[FILTER_ERROR], (message, position) = True, failure
        return FAULT.of(fault=message if position is None else f"claim {plan.claims[position].full_name}{message}")
    parameters = dict(failure.parameters)
    if not isinstance(claim := parameters.pop("claim", None), int):
        return failure
    return failure.of(**parameters, claim=plan.claims[claim])


def _claim_may_help(pod: PodInfo, event: ClusterEvent) -> bool:
    """If it is the pod's own, or has given up devices."""
    if event.old and event.old.status.allocation and not (event.new and event.new.status.allocation):
        return True
    claim, own = event.new or event.old, pod.pod
    if claim.metadata.uid == UNREADABLE:
        return True
    names = (resource_claim_name(own, entry) for entry in own.spec.resource_claims)
    return claim.metadata.namespace == own.metadata.namespace and claim.metadata.name in names


def _was_only_assumed(pod: PodInfo, event: ClusterEvent) -> bool:
    """The devices that were assumed for that pod are free again, and no claim will say so."""
    return not event.old.pod.spec.node_name
