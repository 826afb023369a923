"""The disk types that were once built into Kubernetes, and the CSI drivers that have taken them over."""

from typing import NamedTuple

from scheduler_core.objects.node import BETA_REGION, BETA_ZONE, REGION, ZONE
from scheduler_core.objects.selectors import Requirement, Selector
from scheduler_core.objects.storage import CSINode, DiskSource, DiskSources, PersistentVolume
from scheduler_core.plugins.volumes.reach import Reach, volume_reach


class InTree(NamedTuple):
    name: str  # Also that of its provisioner.
    field: str  # Of `DiskSources`.
    driver: str
    zone_key: str = ""  # The driver's own label, where migration puts it in place of the usual one.

    def source(self, sources: DiskSources) -> DiskSource | None:
        source: DiskSource | None = getattr(sources, self.field)
        return source


EBS = InTree("kubernetes.io/aws-ebs", "aws_elastic_block_store", "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone")
GCE_PD = InTree("kubernetes.io/gce-pd", "gce_persistent_disk", "pd.csi.storage.gke.io", "topology.gke.io/zone")
AZURE_DISK = InTree("kubernetes.io/azure-disk", "azure_disk", "disk.csi.azure.com")
CINDER = InTree("kubernetes.io/cinder", "cinder", "cinder.csi.openstack.org", "topology.cinder.csi.openstack.org/zone")
PORTWORX = InTree("kubernetes.io/portworx-volume", "portworx_volume", "pxd.portworx.com")
IN_TREE = {kind.name: kind for kind in (EBS, GCE_PD, AZURE_DISK, CINDER, PORTWORX)}


def in_tree_disk(sources: DiskSources) -> tuple[InTree, DiskSource] | None:
    for kind in IN_TREE.values():
        if source := kind.source(sources):
            return kind, source
    return None


def csi_handle(kind: InTree, source: DiskSource) -> str:
    if kind is EBS:
        return source.volume_id.rpartition("/")[2]  # It may be spelt aws://zone/vol-1.
    return source.volume_id or source.pd_name or source.disk_uri


def migrated_plugins(node: CSINode | None) -> frozenset[str]:
    listed = node.metadata.annotations.get("storage.alpha.kubernetes.io/migrated-plugins") if node else None
    return frozenset(listed.split(",") if listed else ())


def migrated_reach(volume: PersistentVolume, kind: InTree) -> Reach:
    """The volume's reach on nodes where the driver serves it: its zone is then judged by the driver's label."""
    reach, labels = volume_reach(volume), volume.metadata.labels
    keys = {rule.key for selector in reach for rule in selector.requirements}
    zone_key = next((key for known in (keys, labels) for key in (ZONE, BETA_ZONE) if key in known), ZONE)
    renamed = {zone_key: kind.zone_key, **({BETA_REGION: REGION} if zone_key == BETA_ZONE else {})}
    from_label = []
    if zone_key in labels and zone_key not in keys:
        from_label.append(Requirement(kind.zone_key, "In", tuple(labels[zone_key].split("__"))))
    return tuple(
        Selector(
            tuple(
                Requirement(renamed.get(rule.key, rule.key), rule.operator, rule.values) for rule in term.requirements
            )
        ).narrowed(from_label)
        for term in reach
    )
