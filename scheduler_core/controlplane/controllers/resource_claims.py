"""The resource claim controller: it makes claims from templates, writes allocations, and releases them."""

from datetime import datetime

from msgspec.structs import replace

from scheduler_core.controlplane.apiserver.admission.quotas import refusal_for
from scheduler_core.controlplane.apiserver.draft import Draft
from scheduler_core.controlplane.apiserver.identity import generated_name
from scheduler_core.controlplane.apiserver.reservations import MAX_CONSUMERS, release_claims, reserved
from scheduler_core.controlplane.apiserver.server import ApiServer
from scheduler_core.controlplane.apiserver.validation import FieldError
from scheduler_core.controlplane.plane import ControlPlane
from scheduler_core.effects import DeallocateClaim, ReserveClaims
from scheduler_core.objects.devices import (
    ResourceClaim,
    ResourceClaimStatus,
    ResourceClaimTemplate,
    resource_claim_name,
)
from scheduler_core.objects.meta import KubeObject, annotated
from scheduler_core.objects.pod import Pod, PodResourceClaim
from scheduler_core.objects.policy import ResourceQuota
from scheduler_core.objects.releases import DEFAULT_RELEASE
from scheduler_core.objects.store import ObjectStore
from scheduler_core.objects.workloads import Refusal
from scheduler_core.plugins.dynamic_resources.claims import from_template

POD_CLAIM_NAME = "resource.kubernetes.io/pod-claim-name"


def lacking_claims(draft: Draft, pod: Pod) -> list[PodResourceClaim]:
    """The entries of its spec that name a template, and have no claim."""
    names = {each: resource_claim_name(pod, each) for each in pod.spec.resource_claims}
    return [
        entry
        for entry, name in names.items()
        if entry.resource_claim_template_name
        and (name is None or (name and draft.get(ResourceClaim, name, pod.metadata.namespace) is None))
    ]


def make_resource_claims(server: ApiServer, pod: Pod) -> FieldError | None:
    """Makes those that it lacks, and names them in its status. Returns the API server's refusal of one, if any."""
    draft, meta = server.draft, pod.metadata
    for entry in lacking_claims(draft, pod):
        if (template := draft.get(ResourceClaimTemplate, entry.resource_claim_template_name, meta.namespace)) is None:
            continue
        name = resource_claim_name(pod, entry) or _free_name(draft, pod, entry)
        claim = annotated(from_template(template, pod, name), POD_CLAIM_NAME, entry.name)
        try:
            # A pod that has a node is running already, so no quota may refuse its claim.
            server.apply(claim) if pod.spec.node_name else server.create(claim)
        except FieldError as error:
            return error
        others = [each for each in pod.status.resource_claim_statuses if each.name != entry.name]
        statuses = (*others, PodResourceClaim(entry.name, name))
        pod = replace(pod, status=replace(pod.status, resource_claim_statuses=statuses))
        draft.put(pod)
    return None


def claim_refusal(pod: Pod, objects: ObjectStore, now: datetime, pods: int = 1) -> Refusal | None:
    """Why the claims of that many such pods are not made, if the API server refuses them. Changes nothing."""
    server = ApiServer(Draft(objects), now, (), DEFAULT_RELEASE)  # Every release admits a claim alike.
    error = make_resource_claims(server, pod) if pod.spec.resource_claims else None
    return refusal_for(error, pods) if error else None


def _free_name(draft: Draft, pod: Pod, entry: PodResourceClaim) -> str:
    prefix, name = f"{pod.metadata.name[:45]}-{entry.name[:11]}-", ""
    while not name or draft.get(ResourceClaim, name, pod.metadata.namespace):
        name = generated_name(prefix, f"{pod.full_name}/{entry.name}/{name}")
    return name


class ResourceClaimController:
    """Most claims are made with their pods. This makes the rest when the sandbox runs."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._claims = plane.objects.of(ResourceClaim)
        self._due: dict[str, None] = {}  # Pods, in order.
        self._stuck: dict[str, dict[str, None]] = {}  # By namespace: pods that lack a template, or room in a quota.
        for pod in plane.objects.of(Pod).values():
            if pod.spec.resource_claims:
                self.on_pod(None, pod)

    def has_work(self) -> bool:
        return bool(self._due)

    def work(self) -> None:
        plane, due, self._due = self._plane, self._due, {}
        server = ApiServer(draft := Draft(plane.objects), plane.timestamp, (), plane.release, str(plane.revision))
        for name in due:
            pod = plane.objects.of(Pod).get(name)
            if pod and not (pod.spec.node_name or pod.finished or pod.terminating):
                make_resource_claims(server, pod)
                if lacking_claims(draft, draft.get(Pod, pod.metadata.name, pod.metadata.namespace) or pod):
                    self._stuck.setdefault(pod.metadata.namespace, {})[name] = None
        plane.carry_out(draft.as_plan())

    def on_pod(self, old: Pod | None, new: Pod | None) -> None:
        """Claims are released at once, so that no stored state has a reservation that nothing will end."""
        if old and (new is None or new.finished):
            release_claims(draft := Draft(self._plane.objects), new or old)
            self._plane.carry_out(draft.as_plan())
        elif new and old is None and not new.spec.node_name:
            self._due[new.full_name] = None

    def on_other(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if isinstance(old, ResourceClaim) and new is None:
            self._due.update(self._stuck.pop(old.metadata.namespace, {}))
            if owner := old.metadata.controller:
                self._due[f"{old.metadata.namespace}/{owner.name}"] = None
        elif isinstance(obj := new or old, ResourceClaimTemplate | ResourceQuota):
            self._due.update(self._stuck.pop(obj.metadata.namespace, {}))

    def reserve(self, request: ReserveClaims) -> str:
        """Writes all of the scheduler's choices or, if it returns an error, none."""
        plane = self._plane
        if (pod := plane.current(request.pod)) is None:
            return f'pods "{request.pod.metadata.name}" not found'
        writes: list[KubeObject] = []
        for wanted in request.claims:
            claim = self._claims.get(wanted.full_name)
            if request.extended and request.extended.resource_claim_name == wanted.metadata.name:
                server = ApiServer(Draft(plane.objects), plane.timestamp, (), plane.release, str(plane.revision))
                try:
                    claim = claim or server.create(wanted)
                except FieldError as error:
                    return str(error)
                status = replace(pod.status, extended_resource_claim_status=request.extended)
                writes.append(replace(pod, status=status))
            if claim is None:
                return f'resourceclaims.resource.k8s.io "{wanted.metadata.name}" not found'
            if problem := _why_not_reservable(claim, wanted, pod):
                return problem
            allocated = replace(claim, status=replace(claim.status, allocation=wanted.status.allocation))
            writes.append(reserved(allocated, pod))
        for obj in writes:
            plane.put(obj)
        return ""

    def deallocate(self, request: DeallocateClaim) -> None:
        claim = self._claims.get(request.claim.full_name)
        if claim and all(each.uid == request.pod.metadata.uid for each in claim.status.reserved_for):
            self._plane.put(replace(claim, status=ResourceClaimStatus()))


def _why_not_reservable(claim: ResourceClaim, wanted: ResourceClaim, pod: Pod) -> str:
    if claim.metadata.deletion_timestamp:
        return f"claim {claim.full_name} got deleted in the meantime"
    if claim.status.allocation not in (None, wanted.status.allocation):
        return f"claim {claim.full_name} got allocated elsewhere in the meantime"
    if len(claim.status.reserved_for) >= MAX_CONSUMERS and not claim.is_reserved_for(pod):
        return f"claim {claim.full_name}: status.reservedFor: must have at most {MAX_CONSUMERS} items"
    return ""
