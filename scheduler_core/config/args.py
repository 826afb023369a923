"""The arguments of the built-in plugins. Those in a `Profile` are defaulted and valid."""

from typing import Literal

from scheduler_core.objects.meta import Part
from scheduler_core.objects.placement import NodeAffinity, TopologySpreadConstraint


class ResourceSpec(Part):
    name: str = ""
    weight: int = 1


DEFAULT_RESOURCES = (ResourceSpec("cpu"), ResourceSpec("memory"))


class ShapePoint(Part):
    """Utilization runs from 0 to 100, and the score from 0 to 10."""

    utilization: int = 0
    score: int = 0


class RequestedToCapacityRatio(Part):
    shape: tuple[ShapePoint, ...] = ()


class ScoringStrategy(Part):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"]
    resources: tuple[ResourceSpec, ...] = DEFAULT_RESOURCES
    requested_to_capacity_ratio: RequestedToCapacityRatio | None = None


class NodeResourcesFitArgs(Part):
    ignored_resources: tuple[str, ...] = ()
    ignored_resource_groups: tuple[str, ...] = ()
    scoring_strategy: ScoringStrategy = ScoringStrategy("LeastAllocated")


class NodeResourcesBalancedAllocationArgs(Part):
    resources: tuple[ResourceSpec, ...] = DEFAULT_RESOURCES


class NodeAffinityArgs(Part):
    added_affinity: NodeAffinity = NodeAffinity()


class DefaultPreemptionArgs(Part):
    min_candidate_nodes_percentage: int = 10
    min_candidate_nodes_absolute: int = 100


class InterPodAffinityArgs(Part):
    hard_pod_affinity_weight: int = 1
    ignore_preferred_terms_of_existing_pods: bool = False


class PodTopologySpreadArgs(Part):
    default_constraints: tuple[TopologySpreadConstraint, ...] = ()
    defaulting_type: Literal["System", "List"] = "System"


class VolumeBindingArgs(Part):
    bind_timeout_seconds: int = 600
    shape: tuple[ShapePoint, ...] = ()


class DynamicResourcesArgs(Part):
    filter_timeout: str = "10s"


class NodeLabelArgs(Part):
    present_labels: tuple[str, ...] = ()
    absent_labels: tuple[str, ...] = ()
    present_labels_preference: tuple[str, ...] = ()
    absent_labels_preference: tuple[str, ...] = ()


class ServiceAffinityArgs(Part):
    affinity_labels: tuple[str, ...] = ()
    anti_affinity_labels_preference: tuple[str, ...] = ()


class AllocationArgs(Part):
    """For NodeResourcesLeastAllocated and NodeResourcesMostAllocated."""

    resources: tuple[ResourceSpec, ...] = DEFAULT_RESOURCES


class RequestedToCapacityRatioArgs(Part):
    shape: tuple[ShapePoint, ...] = (ShapePoint(0, 10), ShapePoint(100, 0))
    resources: tuple[ResourceSpec, ...] = DEFAULT_RESOURCES
