"""How NodeResourcesFit turns what a node would hold into a score. Every division truncates, as it does upstream."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import msgspec
import numpy as np

from scheduler_core.arrays import Ints, Mask, Scores
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.config.args import ResourceSpec, ScoringStrategy, ShapePoint
from scheduler_core.framework import MAX_SCORE
from scheduler_core.framework.explanation import Curve, PodOnNode, Use, requested
from scheduler_core.objects.quantity import CPU, EPHEMERAL_STORAGE, MEMORY, PODS, amount, format_amount, noun_of
from scheduler_core.objects.release_table import Behaviour
from scheduler_core.objects.releases import Release

MAX_SHAPE_SCORE = 10
_MAX_SCORE: Ints = np.array(MAX_SCORE)  # NumPy takes a third longer with a Python number.
_ALWAYS_SCORED = frozenset((CPU, MEMORY, EPHEMERAL_STORAGE))  # Others count only for a pod that requests them.


class Load(msgspec.Struct, frozen=True, gc=False):
    """One resource on each node, with the incoming pod counted in."""

    resource: str
    weight: int
    free: Ints  # Below zero on a node that would be overfilled.
    left: Ints  # The same, but never below zero.
    allocatable: Ints  # 1 where the node has none, so that it can be divided by.
    present: Mask | None  # The nodes that have any. None is all of them.

    @classmethod
    def of(cls, spec: ResourceSpec, free: Ints, allocatable: Ints, present: Mask | None = None) -> "Load":
        # After the filters, a node is rarely overfilled, and to look for one costs less than to cut.
        left = free if free.item(free.argmin()) >= 0 else np.maximum(free, 0)
        return cls(spec.name, spec.weight, free, left, allocatable, present)


def loads(resources: Sequence[ResourceSpec], pod: PodInfo, nodes: NodeView, *, non_zero: bool) -> list[Load]:
    """With `non_zero`, a container that requests no CPU or memory counts as taking a little."""
    # Mostly that makes no difference, and then NodeResourcesFit and BalancedAllocation need the same.
    non_zero = non_zero and bool(nodes.snapshot.extra_for_scoring or not pod.is_scored_as_requested)
    key = tuple(resources), pod, non_zero
    if (found := nodes.kept.get(key)) is None:
        found = nodes.kept[key] = []
        for spec in resources:
            if spec.name in _ALWAYS_SCORED or (spec.name in pod.requests and spec.name != PODS):
                found.append(_load(spec, pod, nodes, non_zero))
    return found


def _load(spec: ResourceSpec, pod: PodInfo, nodes: NodeView, non_zero: bool) -> Load:
    name, snapshot = spec.name, nodes.snapshot
    if non_zero and name in (CPU, MEMORY):
        free = nodes.free(name) - pod.scoring_requests[name]
        if name in snapshot.extra_for_scoring:
            free -= nodes.pick(snapshot.extra_for_scoring[name])
    else:
        free = nodes.free(name) - pod.requests.get(name, 0)
    allocatable = nodes.pick(snapshot.allocatable[name])
    if snapshot.least_allocatable[name] > 0 or allocatable.all():
        return Load.of(spec, free, allocatable)
    return Load.of(spec, free, np.maximum(allocatable, 1), allocatable > 0)


def least_allocated(load: Load) -> Ints:
    return load.left * _MAX_SCORE // load.allocatable


def most_allocated(load: Load) -> Ints:
    return (load.allocatable - load.left) * _MAX_SCORE // load.allocatable


@lru_cache
def curve(shape: tuple[ShapePoint, ...]) -> Ints:
    """The score at each whole percentage: a broken line through the points, level beyond its ends."""
    scale = MAX_SCORE // MAX_SHAPE_SCORE
    scores = np.full(101, shape[0].score * scale)
    for left, right in zip(shape, (*shape[1:], ShapePoint(101, shape[-1].score)), strict=True):
        steps = np.arange(right.utilization - left.utilization)
        rise = (right.score - left.score) * scale
        scores[left.utilization : right.utilization] = left.score * scale + np.trunc(rise * steps / len(steps))
    return scores


def strategy_score(strategy: ScoringStrategy, loads: Sequence[Load]) -> Scores:
    if strategy.type != "RequestedToCapacityRatio":
        return _weighted_mean(loads, least_allocated if strategy.type == "LeastAllocated" else most_allocated)
    assert strategy.requested_to_capacity_ratio is not None
    scores_at = curve(strategy.requested_to_capacity_ratio.shape)
    total: Scores = 0
    weights: Scores = 0
    for load in loads:
        scores = scores_at[most_allocated(load)] * (1 if load.present is None else load.present)
        total, weights = total + scores * load.weight, weights + (scores > 0) * load.weight
    # This strategy leaves out the resources that score zero, and rounds to the nearest.
    return (2 * total + weights) // np.maximum(2 * weights, 1) if loads else 0


def _weighted_mean(loads: Sequence[Load], score: Callable[[Load], Ints]) -> Scores:
    total: Ints | None = None
    weights: Scores = 0
    for load in loads:
        if load.weight == 1 and load.present is None:
            part, weights = score(load), weights + 1
        else:
            weight = load.weight if load.present is None else load.weight * load.present
            part, weights = score(load) * weight, weights + weight
        total = part if total is None else total + part
    return 0 if total is None else total // (weights or 1 if isinstance(weights, int) else np.maximum(weights, 1))


def loads_on(
    resources: Sequence[ResourceSpec], tried: PodOnNode, release: Release, *, non_zero: bool
) -> dict[str, Load]:
    """As `loads`, but for one node of a past decision, and by resource."""
    pod, others, found = tried.pod, tried.pods, {}
    with_sidecars = release.has(Behaviour.SCORES_ADD_UP_SIDECARS)
    for spec in resources:
        name, room = spec.name, amount(spec.name, tried.node.status.allocatable.get(spec.name, 0))
        if room and name != PODS and (name in _ALWAYS_SCORED or name in pod.requests):
            used = requested([pod, *others], name)
            if non_zero and name in (CPU, MEMORY):
                used = pod.scoring_requests[name] + sum(other.placed_requests(with_sidecars)[name] for other in others)
            found[name] = Load.of(spec, np.array([room - used]), np.array([room]))
    return found


def loads_along(resources: Sequence[ResourceSpec], tried: Sequence[PodOnNode], release: Release) -> list[Load]:
    """As `loads`, for the nodes of a past decision."""
    by_node = [loads_on(resources, each, release, non_zero=True) for each in tried]
    found = []
    for spec in resources:
        column = [each.get(spec.name) for each in by_node]
        free = np.array([load.free[0] if load else 0 for load in column])
        room = np.array([load.allocatable[0] if load else 1 for load in column])
        found.append(Load.of(spec, free, room, np.array([load is not None for load in column])))
    return found


def used_share(load: Load) -> float:
    return int(load.allocatable[0] - load.left[0]) / int(load.allocatable[0])


def strategy_curve(strategy: ScoringStrategy, recorded: int, tried: PodOnNode, release: Release) -> str | Curve:
    loads = loads_on(strategy.resources, tried, release, non_zero=True)

    def score(*some: Load) -> int:
        return int(np.ravel(strategy_score(strategy, some))[0])

    if not loads or score(*loads.values()) != recorded:
        return ""
    uses = []
    for name, load in loads.items():
        columns = load.allocatable - load.free, load.allocatable
        used, room = (format_amount(name, int(column[0])) for column in columns)
        uses.append(Use(noun_of(name), f"{used} of {room}", round(100 * used_share(load), 1), load.weight, score(load)))
    points, counted = [(0, 0), (100, MAX_SCORE)], uses
    if strategy.type == "LeastAllocated":
        points = [(0, MAX_SCORE), (100, 0)]
    elif strategy.type == "RequestedToCapacityRatio" and (ratio := strategy.requested_to_capacity_ratio):
        points = [(point.utilization, point.score * MAX_SCORE // MAX_SHAPE_SCORE) for point in ratio.shape]
        points = list(dict.fromkeys([(0, points[0][1]), *points, (100, points[-1][1])]))
        counted = [use for use in uses if use.score]
    terms = " + ".join(f"{use.score}" if use.weight == 1 else f"{use.weight}·{use.score}" for use in counted)
    mean = f"({terms}) / {sum(use.weight for use in counted)} → {recorded}" if len(counted) > 1 else ""
    return Curve(strategy.type, points, uses, mean)
