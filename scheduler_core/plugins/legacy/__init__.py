"""Plugins that kube-scheduler 1.34 no longer has. A Policy, a beta configuration or an explicit entry turns them on.

Each works without its PreFilter or PreScore step, since older configurations list extension points one by one.
"""

from scheduler_core.framework import Plugin
from scheduler_core.plugins.legacy.allocation import (
    NodeResourcesLeastAllocated,
    NodeResourcesMostAllocated,
    RequestedToCapacityRatio,
)
from scheduler_core.plugins.legacy.no_execute_taints import NoExecuteTaintToleration
from scheduler_core.plugins.legacy.node_conditions import (
    NodeCondition,
    NodeDiskPressure,
    NodeMemoryPressure,
    NodePIDPressure,
)
from scheduler_core.plugins.legacy.node_label import NodeLabel
from scheduler_core.plugins.legacy.node_prefer_avoid_pods import NodePreferAvoidPods
from scheduler_core.plugins.legacy.selector_spread import SelectorSpread
from scheduler_core.plugins.legacy.service_affinity import ServiceAffinity

LEGACY_PLUGINS: tuple[type[Plugin], ...] = (
    NodeCondition,
    NodeDiskPressure,
    NodeLabel,
    NodeMemoryPressure,
    NodePIDPressure,
    NodePreferAvoidPods,
    NodeResourcesLeastAllocated,
    NodeResourcesMostAllocated,
    NoExecuteTaintToleration,
    RequestedToCapacityRatio,
    SelectorSpread,
    ServiceAffinity,
)
