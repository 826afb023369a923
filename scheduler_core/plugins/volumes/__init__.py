"""The volume plugins are not modelled, so a pod that needs one gets `unsupported`."""

from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.errors import UnsupportedError
from scheduler_core.framework import SKIP, CycleState, FilterPlugin, PreFilterPlugin, Skip, Verdicts
from scheduler_core.objects.storage import DiskSources


class VolumeBinding(PreFilterPlugin, FilterPlugin):
    def pre_filter(self, state: CycleState, pod: PodInfo) -> Skip:
        fields = ("persistent_volume_claim", "ephemeral", *DiskSources.__struct_fields__)
        if any(getattr(volume, field) for volume in pod.pod.spec.volumes for field in fields):
            raise UnsupportedError("it uses a claim or a disk, and ksched does not model volumes")
        return SKIP

    def filter(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Verdicts:
        return ()


class VolumeRestrictions(VolumeBinding): ...


class NodeVolumeLimits(VolumeBinding): ...


class VolumeZone(VolumeBinding): ...
