"""The volume plugins. They share one index of the cluster's storage, which `storage.py` keeps up to date."""

from scheduler_core.plugins.volumes.binding import VolumeBinding
from scheduler_core.plugins.volumes.cloud_limits import CLOUD_LIMITS
from scheduler_core.plugins.volumes.limits import NodeVolumeLimits
from scheduler_core.plugins.volumes.restrictions import VolumeRestrictions
from scheduler_core.plugins.volumes.zone import VolumeZone

__all__ = ["CLOUD_LIMITS", "NodeVolumeLimits", "VolumeBinding", "VolumeRestrictions", "VolumeZone"]
