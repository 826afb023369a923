"""Score: how well each feasible node suits the pod."""

import numpy as np

from scheduler_core.arrays import Scores
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.errors import PluginError
from scheduler_core.framework import MAX_SCORE, SKIP, CycleState
from scheduler_core.framework.runtime import Framework
from scheduler_core.records import PluginScores, Scoring


def score_nodes(framework: Framework, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scoring:
    skipped = [plugin.name for plugin in framework.pre_score if plugin.pre_score(state, pod, nodes) is SKIP]
    results = []
    totals: Scores = 0
    for plugin in framework.score:
        if plugin.name in skipped:
            continue
        raw = plugin.score(state, pod, nodes)
        scores, weight = plugin.normalize(state, pod, raw), framework.weights[plugin.name]
        _check(plugin.name, scores)
        result = PluginScores(plugin.name, weight, scores)
        if raw is not scores:
            result.raw = raw
        results.append(result)
        if not isinstance(scores, int) or scores:
            totals = totals + (scores if weight == 1 else weight * scores)
    return Scoring(results, np.full(len(nodes), totals) if isinstance(totals, int) else totals)


def _check(plugin: str, scores: Scores) -> None:
    if isinstance(scores, int):
        valid = 0 <= scores <= MAX_SCORE
    else:  # Read as unsigned, a negative score is a huge one, so the greatest tells of both ends.
        valid = scores.dtype == np.int64 and 0 <= scores[scores.view(np.uint64).argmax()] <= MAX_SCORE
    if not valid:
        raise PluginError(f'plugin "{plugin}" returns an invalid score, it should be a whole number in [0, 100]')
