"""The strategies of NodeResourcesFit as scorers of their own, so that a Policy can have several of them on."""

from scheduler_core.arrays import Scores
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.config.args import AllocationArgs, RequestedToCapacityRatioArgs, ScoringStrategy
from scheduler_core.config.args import RequestedToCapacityRatio as Ratio
from scheduler_core.framework import CycleState, ScorePlugin
from scheduler_core.plugins.scoring_strategies import loads, strategy_score


class NodeResourcesLeastAllocated(ScorePlugin):
    args: AllocationArgs

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        return _score(ScoringStrategy("LeastAllocated", self.args.resources), pod, nodes)


class NodeResourcesMostAllocated(ScorePlugin):
    args: AllocationArgs

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        return _score(ScoringStrategy("MostAllocated", self.args.resources), pod, nodes)


class RequestedToCapacityRatio(ScorePlugin):
    args: RequestedToCapacityRatioArgs

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        ratio = Ratio(self.args.shape)
        return _score(ScoringStrategy("RequestedToCapacityRatio", self.args.resources, ratio), pod, nodes)


def _score(strategy: ScoringStrategy, pod: PodInfo, nodes: NodeView) -> Scores:
    return strategy_score(strategy, loads(strategy.resources, pod, nodes, non_zero=True))
