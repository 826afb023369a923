"""NodeResourcesBalancedAllocation: prefers the node on which the resources would be most evenly used."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from scheduler_core.arrays import Floats, Scores
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.config.args import NodeResourcesBalancedAllocationArgs
from scheduler_core.framework import MAX_SCORE, SKIP, CycleState, Handle, PreScorePlugin, ScorePlugin, Skip
from scheduler_core.framework.explanation import PodOnNode
from scheduler_core.objects.quantity import PODS, noun_of
from scheduler_core.objects.release_table import Behaviour
from scheduler_core.plugins.node_resources.strategies import Load, loads, loads_on, used_share
from scheduler_core.wording import listed


class NodeResourcesBalancedAllocation(PreScorePlugin, ScorePlugin):
    args: NodeResourcesBalancedAllocationArgs
    stays_in_range = True
    score_label, score_meaning = "Balance", "By how evenly the node's resources would be used."

    def __init__(self, args: NodeResourcesBalancedAllocationArgs, handle: Handle) -> None:
        super().__init__(args, handle)
        self._skips_pods_without_requests = handle.release.has(Behaviour.BALANCE_SKIPS_PODS_WITHOUT_REQUESTS)
        self._scores_the_change = handle.release.has(Behaviour.BALANCE_SCORES_THE_CHANGE)

    def pre_score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Skip | None:
        for resource in self.args.resources:
            if resource.name in pod.requests and resource.name != PODS:
                return None
        return SKIP if self._skips_pods_without_requests else None

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        found = loads(self.args.resources, pod, nodes, non_zero=False)
        after = _balances(found)
        return _change(_balances(_before(pod, found)), after) if self._scores_the_change else after

    def scored_totals(self) -> frozenset[str]:
        return frozenset(resource.name for resource in self.args.resources)

    def prepares_replicas_alike(self, pod: PodInfo) -> bool:
        return True

    def arithmetic(self, score: int, tried: PodOnNode) -> str:
        found = loads_on(self.args.resources, tried, self.handle.release, non_zero=False)
        if len(found) < 2:
            return ""
        shares = [used_share(load) for load in found.values()]
        uses = listed([f"{noun_of(name)} {share:.1%}" for name, share in zip(found, shares, strict=True)])
        after = int(np.ravel(_balances(list(found.values())))[0])
        if not self._scores_the_change:
            working = f"100 less their standard deviation of {np.std(shares) * MAX_SCORE:.1f}"
            return f"{uses} requested; {working} → {score}" if after == score else ""
        before = int(np.ravel(_balances(_before(tried.pod, list(found.values()))))[0])
        working = f"the balance goes from {before} to {after}; 50 + (50 + {after} - {before}) / 2"
        return f"{uses} requested; {working} → {score}" if _change(before, after) == score else ""


def _before(pod: PodInfo, found: Sequence[Load]) -> list[Load]:
    frees = [load.free + pod.requests.get(load.resource, 0) for load in found]
    return [replace(load, free=free, left=np.maximum(free, 0)) for load, free in zip(found, frees, strict=True)]


def _change(before: Scores, after: Scores) -> Scores:
    """75 where the pod leaves the balance as it is, up to 100 where it improves it, and down to 50."""
    half = MAX_SCORE // 2
    return half + (half + after - before) // 2


def _balances(found: Sequence[Load]) -> Scores:
    shares, is_uneven = [], False
    for load in found:
        shares.append((load.allocatable - load.left) / load.allocatable)
        is_uneven |= load.present is not None
    if not is_uneven:
        return _balance(shares)
    size = len(shares[0])
    # Each node is judged on the resources that it has, so nodes that lack the same ones go together.
    has = np.array([np.broadcast_to(True if load.present is None else load.present, size) for load in found])
    scores = np.empty(size, np.int64)
    for pattern in np.unique(has, axis=1).T:
        alike = (has == pattern[:, np.newaxis]).all(axis=0)
        scores[alike] = _balance([share[alike] for share, had in zip(shares, pattern, strict=True) if had])
    return scores


def _balance(shares: Sequence[Floats]) -> Scores:
    """100 times one minus the standard deviation. The order of operations decides how the last digit truncates."""
    if len(shares) < 2:
        return MAX_SCORE
    if len(shares) == 2:
        # The deviation is half the difference. To halve at the end gives the same digits, with one step less.
        doubled: Floats = 2 - np.abs(shares[0] - shares[1])
        return (doubled * (MAX_SCORE / 2)).astype(np.int64)
    mean = sum(shares) / len(shares)
    deviation: Floats = np.sqrt(sum((share - mean) ** 2 for share in shares) / len(shares))
    return ((1 - deviation) * MAX_SCORE).astype(np.int64)
