"""VolumeBinding: a pod goes where its volumes are, or where its claims can be given some."""

from scheduler_core import framework
from scheduler_core.arrays import Scores
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.config.args import VolumeBindingArgs
from scheduler_core.effects import BindVolumes
from scheduler_core.errors import PluginError
from scheduler_core.framework import SKIP, CycleState, Handle, Rejection, Skip, Verdicts, Wait
from scheduler_core.framework.explanation import Situation
from scheduler_core.objects.meta import annotated
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.release_table import Behaviour
from scheduler_core.objects.storage import PersistentVolume, PersistentVolumeClaim, StorageClass
from scheduler_core.plugins.volumes import claims
from scheduler_core.plugins.volumes.binder import Binder, BindingError
from scheduler_core.plugins.volumes.capacity_score import capacity_scores
from scheduler_core.plugins.volumes.causes import claim_faults, volume_cause
from scheduler_core.plugins.volumes.claims import ClaimUse, claims_of, class_name, is_own_claim
from scheduler_core.plugins.volumes.explanation import VolumeExplanation
from scheduler_core.plugins.volumes.in_tree import migrated_plugins
from scheduler_core.plugins.volumes.matching import Matching
from scheduler_core.plugins.volumes.reach import named_hosts
from scheduler_core.plugins.volumes.reasons import ADVICE, BEING_DELETED, LOST, NOT_MADE_YET, UNBOUND, not_found
from scheduler_core.plugins.volumes.storage import largest_volume
from scheduler_core.queue.events import ClusterEvent, Event, Hint, always
from scheduler_core.records import Reason
from scheduler_core.records.reason import Reference

_REQUEST = "VolumeBinding request"


class VolumeBinding(
    VolumeExplanation,
    framework.PreFilterPlugin,
    framework.FilterPlugin,
    framework.PreScorePlugin,
    framework.ScorePlugin,
    framework.ReservePlugin,
    framework.PreBindPlugin,
):
    """It scores only with the feature gate StorageCapacityScoring, but a configuration may list it at `score`."""

    args: VolumeBindingArgs
    advice = ADVICE  # For all the volume plugins.
    left_out_words = "out of its volume's reach"
    score_meaning = "By how well the node's volumes suit the size of the pod's claims."

    def __init__(self, args: VolumeBindingArgs, handle: Handle) -> None:
        super().__init__(args, handle)
        self._binder = handle.shared(Binder)
        self._preselects_nodes = not handle.release.has(Behaviour.VOLUMES_DO_NOT_PRESELECT_NODES)
        self._scores = handle.release.enabled("StorageCapacityScoring")

    def pre_filter(self, state: CycleState, pod: PodInfo) -> Skip | Rejection | frozenset[str] | None:
        if not (pod.pod.spec.volumes and (uses := claims_of(pod.pod))):
            return SKIP
        known, classes = self.handle.objects.of(PersistentVolumeClaim), self.handle.objects.of(StorageClass)
        for use in uses:
            if fault := _fault(pod.pod, use, known.get(use.key)):
                return Rejection(fault, unresolvable=True)
        wanted = [known[use.key] for use in uses]
        unbound = [claim for claim in wanted if not claims.is_bound(claim)]
        if any(claim.spec.volume_name or not claims.is_delayed(classes.get(class_name(claim))) for claim in unbound):
            return UNBOUND
        bound = list(filter(claims.is_bound, wanted))
        state[self.name] = Matching(self.handle, bound, unbound)
        return self._hosts_of(bound) if self._preselects_nodes else None

    def _hosts_of(self, bound: list[PersistentVolumeClaim]) -> frozenset[str] | None:
        """Early releases take the hostnames in the volumes' affinity for names of nodes, and look at no others."""
        known = self.handle.objects.of(PersistentVolume)
        if any(claim.spec.volume_name not in known for claim in bound):
            return None
        hosts = [names for claim in bound if (names := named_hosts(known[claim.spec.volume_name]))]
        return frozenset.intersection(*hosts) if hosts else None

    def filter(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Verdicts:
        matching: Matching = state[self.name]
        return [(nodes.pick(mask), rejection) for mask, rejection in matching.verdicts]

    def pre_score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Skip | None:
        return None if self._has_scores(state) else SKIP

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        if not self._has_scores(state):
            return 0
        return nodes.pick(capacity_scores(state[self.name].offers, self.args.shape, self.handle))

    def filters_replicas_alike(self, pod: PodInfo) -> bool:
        return not pod.pod.spec.volumes

    def scores_replicas_alike(self, pod: PodInfo) -> bool:
        return not pod.pod.spec.volumes

    def ignores_binding(self, pod: PodInfo) -> bool:
        return not pod.pod.spec.volumes

    def _has_scores(self, state: CycleState) -> bool:
        return self._scores and self.name in state and bool(state[self.name].offers)

    def reserve(self, state: CycleState, pod: PodInfo, node: str) -> None:
        matching: Matching | None = state.get(self.name)
        if matching is None or not matching.offers:
            return
        row = self.handle.snapshot.row_of[node]
        # A claim that the pod mounts twice has two offers, and takes the first.
        offers = {offer.claim.full_name: offer for offer in reversed(matching.offers)}
        found = [(offer.claim, offer.at(row)) for offer in reversed(offers.values())]
        static = tuple(claims.promised(volume, claim) for claim, volume in found if volume)
        dynamic = tuple(annotated(claim, claims.SELECTED_NODE, node) for claim, volume in found if not volume)
        request = state[_REQUEST] = BindVolumes(pod.pod, node, static, dynamic)
        self._binder.assume(request)

    def unreserve(self, state: CycleState, pod: PodInfo, node: str) -> None:
        if request := state.get(_REQUEST):
            self._binder.forget(request)

    def pre_bind(self, state: CycleState, pod: PodInfo, node: str) -> Wait | None:
        try:
            if (request := state.get(_REQUEST)) is None or not self._binder.start(request):
                return None
        except BindingError as error:
            raise PluginError(f'running PreBind plugin "{self.name}": binding volumes: {error}') from None
        return Wait(self.args.bind_timeout_seconds, overdue="binding volumes: context deadline exceeded")

    def reserves_in_trials(self, pod: PodInfo) -> bool:
        """Not for a claim that many nodes may mount: reserved, it would tie every replica to the first one's node."""
        used = (self.handle.objects.of(PersistentVolumeClaim).get(use.key) for use in claims_of(pod.pod))
        return not any(
            each and not claims.is_bound(each) and "ReadWriteMany" in each.spec.access_modes for each in used
        )

    def root_cause(self, situation: Situation) -> str:
        """For all the volume plugins, whose objections have their causes in common."""
        faults = claim_faults(self.handle.objects, situation.pod.pod)
        return " ".join(faults) if faults or situation.refused else volume_cause(self.handle, situation)

    def hints(self) -> dict[str, Hint]:
        hints: dict[str, Hint] = {Event.NODE_ADD: always, Event.NODE_LABEL: always}
        by_kind: dict[str, Hint] = {
            "PersistentVolumeClaim": is_own_claim,
            "PersistentVolume": self._volume_may_serve,
            "StorageClass": self._is_own_class,
            "CSIStorageCapacity": _has_more_room,
            "CSINode": lambda pod, event: migrated_plugins(event.old) != migrated_plugins(event.new),
        }
        hints |= {f"{kind}{verb}": hint for kind, hint in by_kind.items() for verb in ("Add", "Update")}
        return hints | dict.fromkeys(("CSIDriverUpdate", "CSIDriverDelete"), _stops_tracking_capacity)

    def _volume_may_serve(self, pod: PodInfo, event: ClusterEvent) -> bool:
        volume: PersistentVolume = event.new
        if claims.is_available(volume) and class_name(volume) in self._awaited_classes(pod):
            return True
        return claims.is_own_volume(pod, volume, self.handle.objects)

    def _is_own_class(self, pod: PodInfo, event: ClusterEvent) -> bool:
        return event.new.metadata.name in self._awaited_classes(pod)

    def _awaited_classes(self, pod: PodInfo) -> set[str]:
        wanted = (self.handle.objects.of(PersistentVolumeClaim).get(use.key) for use in claims_of(pod.pod))
        return {class_name(claim) for claim in wanted if claim and not claims.is_bound(claim)}


def _fault(pod: Pod, use: ClaimUse, claim: PersistentVolumeClaim | None) -> Reason | None:
    if claim is None and use.ephemeral:
        return NOT_MADE_YET.of(claim=use.reference)
    if claim is None:
        return not_found("PersistentVolumeClaim", use.name, pod.metadata.namespace)
    if claim.status.phase == "Lost":
        return LOST.of(claim=claim, volume=Reference("PersistentVolume", "", claim.spec.volume_name))
    if claim.metadata.deletion_timestamp is not None:
        return BEING_DELETED.of(claim=claim)
    return claims.ownership_fault(pod, claim) if use.ephemeral else None


def _has_more_room(pod: PodInfo, event: ClusterEvent) -> bool:
    old, new = event.old, event.new
    if old is None or (old.storage_class_name, old.node_topology) != (new.storage_class_name, new.node_topology):
        return True
    return largest_volume(new) > largest_volume(old)


def _stops_tracking_capacity(pod: PodInfo, event: ClusterEvent) -> bool:
    return event.old.spec.storage_capacity and not (event.new and event.new.spec.storage_capacity)
