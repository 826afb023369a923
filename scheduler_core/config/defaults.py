"""Each version's default plugins, and how a profile's own lists change them."""

from scheduler_core.config.model import PluginEntry, PluginSet
from scheduler_core.config.schema import PluginLists

_V1 = (
    PluginEntry("SchedulingGates"),
    PluginEntry("PrioritySort"),
    PluginEntry("NodeUnschedulable"),
    PluginEntry("NodeName"),
    PluginEntry("TaintToleration", 3),
    PluginEntry("NodeAffinity", 2),
    PluginEntry("NodePorts"),
    PluginEntry("NodeResourcesFit"),
    PluginEntry("VolumeRestrictions"),
    PluginEntry("NodeVolumeLimits"),
    PluginEntry("VolumeBinding"),
    PluginEntry("VolumeZone"),
    PluginEntry("PodTopologySpread", 2),
    PluginEntry("InterPodAffinity", 2),
    PluginEntry("DynamicResources"),
    PluginEntry("DefaultPreemption"),
    PluginEntry("NodeResourcesBalancedAllocation"),
    PluginEntry("ImageLocality"),
    PluginEntry("DefaultBinder"),
)

DEFAULT_PLUGINS: dict[str, dict[str, tuple[PluginEntry, ...]]] = {"v1": {"multiPoint": _V1}}


def merged(defaults: tuple[PluginEntry, ...], own: PluginLists) -> PluginSet:
    """A default that is listed again keeps its place and takes the new weight; the other entries follow."""
    disabled = tuple(entry.name for entry in own.disabled)
    rest = [PluginEntry(entry.name, entry.weight or 1) for entry in own.enabled]
    kept = []
    for default in () if "*" in disabled else defaults:
        if default.name not in disabled:
            again = [index for index, entry in enumerate(rest) if entry.name == default.name]
            kept.append(rest.pop(again[-1]) if again else default)
    return PluginSet((*kept, *rest), disabled)
