"""A sandbox's volume controller: it binds claims, has volumes made for them, and releases those of deleted claims."""

from msgspec.structs import replace

from scheduler_core.controlplane.controllers.provisioner import Provisioner
from scheduler_core.controlplane.plane import ControlPlane
from scheduler_core.effects import BindVolumes
from scheduler_core.objects.meta import KubeObject, annotated
from scheduler_core.objects.node import Node
from scheduler_core.objects.storage import (
    PersistentVolume,
    PersistentVolumeClaim,
    PhaseStatus,
    StorageClass,
    StorageObject,
)
from scheduler_core.plugins.volumes import claims
from scheduler_core.plugins.volumes.claims import SELECTED_NODE, claimant, is_bound
from scheduler_core.plugins.volumes.reasons import not_found
from scheduler_core.plugins.volumes.volume_index import VolumeIndex

BOUND, AVAILABLE, RELEASED = PhaseStatus("Bound"), PhaseStatus("Available"), PhaseStatus("Released")


class VolumeController:
    """A change only queues work, which is done when the sandbox runs, so that `explain` sees the input unchanged."""

    def __init__(self, plane: ControlPlane) -> None:
        self._plane = plane
        self._claims = plane.objects.of(PersistentVolumeClaim)
        self._volumes = VolumeIndex()
        self._provisioner = Provisioner(plane)
        self._due: dict[str, None] = {}  # Claims, in order.
        self._stuck: dict[str, None] = {}  # Claims that should be bound by now; new storage or a new node may help.
        self._due_volumes: dict[str, bool] = {}  # With whether its claim was deleted.
        for obj in (*plane.objects.of(PersistentVolume).values(), *self._claims.values()):
            self.notice(None, obj)

    def has_work(self) -> bool:
        return bool(self._due or self._due_volumes)

    def work(self) -> None:
        """Does the queued work, and any more that follows from it."""
        self._provisioner.forget_topologies()
        while self.has_work():
            for name, abandoned in list(self._due_volumes.items()):
                if volume := self._volumes.by_name.get(name):
                    self._sync_volume(volume, abandoned)
                del self._due_volumes[name]
            for key in list(self._due):
                if (claim := self._claims.get(key)) and not (is_bound(claim) or claim.metadata.deletion_timestamp):
                    self._sync_claim(claim)
                del self._due[key]

    def notice(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if isinstance(old, PersistentVolumeClaim) and (new is None or new.metadata.uid != old.metadata.uid):
            self._stuck.pop(old.full_name, None)
            self._due_volumes.update((volume.full_name, True) for volume in self._volumes.kept_for(old))
        match new:
            case PersistentVolumeClaim() if not is_bound(new):
                self._due[new.full_name] = None
            case PersistentVolume():
                self._notice_volume(new)
            case StorageClass():
                self._due.update((key, None) for key, claim in self._claims.items() if not is_bound(claim))
            case Node() | StorageObject():
                self.retry()
            case None if isinstance(old, PersistentVolume):
                self._volumes.discard(old.full_name)
                self._provisioner.take_back(old)

    def write(self, request: BindVolumes) -> str:
        """Writes all of the scheduler's choices or, if it returns an error, none."""
        writes: list[KubeObject] = []
        for wanted in request.volumes:
            volume, claim = self._volumes.by_name.get(wanted.full_name), self._claims.get(claimant(wanted))
            if volume is None or claim is None:
                kind, name = (
                    ("persistentvolumeclaims", claimant(wanted)) if volume else ("persistentvolumes", wanted.full_name)
                )
                return str(not_found(kind, name.rpartition("/")[2]))
            if volume.spec.claim_ref and not claims.is_promised(volume, claim):
                return _conflict("persistentvolumes", volume)
            writes.append(claims.promised(volume, claim))
        for chosen in request.claims:
            if (claim := self._claims.get(chosen.full_name)) is None:
                return str(not_found("persistentvolumeclaims", chosen.metadata.name))
            if claim.metadata.annotations.get(SELECTED_NODE, request.node) != request.node:
                return _conflict("persistentvolumeclaims", claim)
            writes.append(annotated(claim, SELECTED_NODE, request.node))
        for obj in writes:
            self._plane.put(obj)
        return ""

    def _notice_volume(self, volume: PersistentVolume) -> None:
        self._volumes.put(volume)
        if key := claimant(volume):
            if key in self._claims and not is_bound(self._claims[key]):
                self._due[key] = None
        elif volume.status != AVAILABLE:
            self._due_volumes.setdefault(volume.full_name, False)
        else:
            self.retry()

    def retry(self) -> None:
        if self._stuck:
            self._due.update(self._stuck)
            self._stuck.clear()

    def _sync_volume(self, volume: PersistentVolume, abandoned: bool) -> None:
        policy = volume.spec.persistent_volume_reclaim_policy
        if volume.spec.claim_ref is None or (abandoned and policy == "Recycle"):
            self._plane.put(replace(volume, spec=replace(volume.spec, claim_ref=None), status=AVAILABLE))
        elif abandoned and policy == "Delete":
            self._plane.delete(volume.key)
            self.retry()
        elif abandoned and (volume.spec.claim_ref.uid or volume.status == BOUND):
            self._plane.put(replace(volume, status=RELEASED))

    def _sync_claim(self, claim: PersistentVolumeClaim) -> None:
        storage_class = self._plane.objects.of(StorageClass).get(claims.class_name(claim))
        node = claim.metadata.annotations.get(SELECTED_NODE)
        waits_for_a_pod = claims.is_delayed(storage_class) and node is None and not claim.spec.volume_name
        volume = self._existing_volume(claim, may_choose=not claims.is_delayed(storage_class))
        if volume is None and waits_for_a_pod:
            return
        if volume is None and storage_class and claims.can_provision(storage_class) and not claim.spec.volume_name:
            volume = self._provisioner.provision(claim, storage_class, node)
            if volume is None and node is not None:  # This is how a provisioner asks for another node.
                self._plane.put(annotated(claim, SELECTED_NODE, None))
        if volume is None:
            self._stuck[claim.full_name] = None
            return
        self._plane.put(replace(claims.promised(volume, claim), status=BOUND))
        claim = annotated(claim, claims.BIND_COMPLETED, "yes")
        self._plane.put(replace(claim, spec=replace(claim.spec, volume_name=volume.full_name), status=BOUND))

    def _existing_volume(self, claim: PersistentVolumeClaim, *, may_choose: bool) -> PersistentVolume | None:
        if claim.spec.volume_name:
            volume = self._volumes.by_name.get(claim.spec.volume_name)
            return volume if volume and (claims.is_promised(volume, claim) or _is_free_for(volume, claim)) else None
        if kept := self._volumes.pre_bound(claim):
            return kept[0]
        if not may_choose:
            return None
        stock, ranked = self._volumes.free_for(claim)
        return stock[int(ranked[0])] if len(ranked) else None


def _is_free_for(volume: PersistentVolume, claim: PersistentVolumeClaim) -> bool:
    return (
        claims.is_available(volume)
        and claims.could_hold(volume, claim)
        and claims.class_name(volume) == claims.class_name(claim)
        and set(claim.spec.access_modes) <= set(volume.spec.access_modes)
    )


def _conflict(resource: str, obj: KubeObject) -> str:
    return f'Operation cannot be fulfilled on {resource} "{obj.metadata.name}": the object has been modified'
