"""Each version's default plugins, and how a profile's own lists change them."""

from scheduler_core.config.model import PluginEntry, PluginSet
from scheduler_core.config.schema import PluginLists


def _entries(names: str, **weights: int) -> tuple[PluginEntry, ...]:
    return tuple(PluginEntry(name, weights.get(name, 1)) for name in names.split())


def _multi_point(volume_limits: str) -> dict[str, tuple[PluginEntry, ...]]:
    names = f"""
        SchedulingGates PrioritySort NodeUnschedulable NodeName TaintToleration NodeAffinity NodePorts NodeResourcesFit
        VolumeRestrictions {volume_limits} VolumeBinding VolumeZone PodTopologySpread InterPodAffinity DynamicResources
        DefaultPreemption NodeResourcesBalancedAllocation ImageLocality DefaultBinder
    """
    return {"multiPoint": _entries(names, TaintToleration=3, NodeAffinity=2, PodTopologySpread=2, InterPodAffinity=2)}


_BETA_VOLUME_LIMITS = "EBSLimits GCEPDLimits NodeVolumeLimits AzureDiskLimits"

# The beta versions get SchedulingGates and DynamicResources, which came after them: without those, a gated pod or
# one with resource claims would be placed as if it had neither.
DEFAULT_PLUGINS: dict[str, dict[str, tuple[PluginEntry, ...]]] = {
    "v1": _multi_point("NodeVolumeLimits"),
    "v1beta3": _multi_point(_BETA_VOLUME_LIMITS),
    "v1beta2": {
        "multiPoint": _entries("SchedulingGates DynamicResources"),
        "queueSort": _entries("PrioritySort"),
        "preFilter": _entries(
            "NodeResourcesFit NodePorts VolumeRestrictions PodTopologySpread InterPodAffinity VolumeBinding "
            "NodeAffinity"
        ),
        "filter": _entries(
            "NodeUnschedulable NodeName TaintToleration NodeAffinity NodePorts NodeResourcesFit VolumeRestrictions "
            f"{_BETA_VOLUME_LIMITS} VolumeBinding VolumeZone PodTopologySpread InterPodAffinity"
        ),
        "postFilter": _entries("DefaultPreemption"),
        "preScore": _entries("InterPodAffinity PodTopologySpread TaintToleration NodeAffinity"),
        "score": _entries(
            "NodeResourcesBalancedAllocation ImageLocality InterPodAffinity NodeResourcesFit NodeAffinity "
            "PodTopologySpread TaintToleration",
            PodTopologySpread=2,
        ),
        "reserve": _entries("VolumeBinding"),
        "preBind": _entries("VolumeBinding"),
        "bind": _entries("DefaultBinder"),
    },
}
UPSTREAM_PLUGINS = tuple(entry.name for entry in DEFAULT_PLUGINS["v1"]["multiPoint"])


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
