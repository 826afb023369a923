"""Finds the volumes that a claim could be bound to."""

from collections import defaultdict

from scheduler_core.arrays import Ints
from scheduler_core.objects.selectors import Requirement, Selector
from scheduler_core.objects.storage import PersistentVolume, PersistentVolumeClaim
from scheduler_core.plugins.volumes.claims import claimant, class_name, could_hold, is_available, is_promised, size_of
from scheduler_core.plugins.volumes.reach import volume_reach
from scheduler_core.plugins.volumes.stock import Item, Stock


class VolumeIndex:
    def __init__(self) -> None:
        self.by_name: dict[str, PersistentVolume] = {}
        self._free: defaultdict[str, Stock[PersistentVolume]] = defaultdict(Stock)
        self._by_claim: dict[str, list[PersistentVolume]] = {}

    def put(self, volume: PersistentVolume) -> None:
        self.discard(volume.metadata.name)
        self.by_name[volume.metadata.name] = volume
        if claim := claimant(volume):
            self._by_claim.setdefault(claim, []).append(volume)
        elif is_available(volume):
            traits = volume.metadata.labels | _traits(volume)
            self._free[class_name(volume)].put(Item(volume, size_of(volume), volume_reach(volume), traits))

    def discard(self, name: str) -> None:
        if (volume := self.by_name.pop(name, None)) is None:
            return
        if claim := claimant(volume):
            self._by_claim[claim].remove(volume)
            if not self._by_claim[claim]:
                del self._by_claim[claim]
        else:
            self._free[class_name(volume)].discard(name)

    def kept_for(self, claim: PersistentVolumeClaim) -> list[PersistentVolume]:
        """The volumes whose `claimRef` names the claim."""
        return [volume for volume in self._by_claim.get(claim.full_name, ()) if is_promised(volume, claim)]

    def pre_bound(self, claim: PersistentVolumeClaim) -> list[PersistentVolume]:
        return [volume for volume in self.kept_for(claim) if could_hold(volume, claim)]

    def free_for(self, claim: PersistentVolumeClaim) -> tuple[Stock[PersistentVolume], Ints]:
        """The free volumes of the claim's class, and the numbers of those that suit it, smallest first."""
        wanted = Selector.of(claim.spec.selector) if claim.spec.selector else Selector()
        wanted = wanted.narrowed(Requirement(key, "In", (value,)) for key, value in _traits(claim).items())
        stock = self._free[class_name(claim)]
        return stock, stock.suitable(size_of(claim), wanted.requirements)


def _traits(obj: PersistentVolume | PersistentVolumeClaim) -> dict[str, str]:
    """A volume must have each of its claim's. They stand beside labels, under keys that no label can have."""
    modes = {f"access {mode}": "" for mode in obj.spec.access_modes}
    return {"volume mode": obj.spec.volume_mode, "attributes class": obj.spec.volume_attributes_class_name, **modes}
