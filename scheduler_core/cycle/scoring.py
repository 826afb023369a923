"""Score: how well each feasible node suits the pod."""

import numpy as np

from scheduler_core.arrays import Ints
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.errors import PluginError
from scheduler_core.framework import MAX_SCORE, SKIP, CycleState
from scheduler_core.framework.runtime import Framework
from scheduler_core.records import PluginScores, Scoring

_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)


def score_nodes(framework: Framework, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scoring:
    skipped = [plugin.name for plugin in framework.pre_score if plugin.pre_score(state, pod, nodes) is SKIP]
    results = []
    totals: Ints | None = None
    everywhere = 0  # The sum of the scores that are the same on every node.
    for plugin in framework.score:
        if (name := plugin.name) in skipped:
            continue
        raw = plugin.score(state, pod, nodes)
        scores, weight = plugin.normalize(state, pod, raw), framework.weights[name]
        results.append(PluginScores(name, weight, scores) if raw is scores else PluginScores(name, weight, scores, raw))
        if isinstance(scores, int):
            valid, everywhere = 0 <= scores <= MAX_SCORE, everywhere + weight * scores
        else:  # Read as unsigned, a negative score is a huge one, so the greatest tells of both ends.
            valid = scores.dtype == _INT64 and 0 <= scores.item(scores.view(_UINT64).argmax()) <= MAX_SCORE
            weighted = scores if weight == 1 else weight * scores
            totals = weighted if totals is None else totals + weighted
        if not valid:
            raise PluginError(f'plugin "{name}" returns an invalid score, it should be a whole number in [0, 100]')
    if totals is None:
        return Scoring(results, np.full(len(nodes), everywhere))
    return Scoring(results, totals + everywhere if everywhere else totals)
