"""Score: what each plugin makes of the feasible nodes, and their weighted sum."""

from collections.abc import Mapping, Sequence

import numpy as np

from scheduler_core.arrays import Ints, Scores
from scheduler_core.cache import NodeView, PodInfo, Snapshot
from scheduler_core.errors import PluginError
from scheduler_core.framework import MAX_SCORE, CycleState, ScorePlugin
from scheduler_core.records import PluginScores, Scoring

_INT64, _UINT64 = np.dtype(np.int64), np.dtype(np.uint64)


class Scorers:
    """The Score plugins that are not skipped, sorted by how much a cycle has to do for each."""

    def __init__(
        self,
        plugins: Sequence[ScorePlugin],
        weights: Mapping[str, int],
        known: Mapping[str, PluginScores],
        raw_columns: Mapping[str, Ints],
    ) -> None:
        """The `known` scores are the same on every node. `raw_columns` run along all rows, and may change later."""
        self._raw_columns = raw_columns
        self._results = [known.get(each.name) or PluginScores(each.name, 0, 0) for each in plugins]
        known_total = 0
        # Each with its place among the results, its name and its weight.
        self._by_totals: list[tuple[int, int, str, int]] = []  # These also with their place among each other.
        self._others: list[tuple[int, str, int, ScorePlugin]] = []
        for place, plugin in enumerate(plugins):
            name, weight = plugin.name, weights[plugin.name]
            if name in known:
                known_total += weight * int(_checked(name, known[name].normalized))
            elif plugin.scored_totals():
                self._by_totals.append((len(self._by_totals), place, name, weight))
            else:
                self._others.append((place, name, weight, plugin))
        self._known_total: Ints = np.array(known_total)
        self._plugins_by_totals = tuple(plugins[place] for _, place, _, _ in self._by_totals)
        self._resources = {resource for plugin in self._plugins_by_totals for resource in plugin.scored_totals()}

    def score(self, state: CycleState, pod: PodInfo, snapshot: Snapshot, rows: Ints) -> Scoring:
        results, total = self._results.copy(), self._known_total
        if self._by_totals:
            rule = self._plugins_by_totals, pod.size
            columns = snapshot.row_scores.known(rule, rows) or self._compute(state, pod, snapshot, rows)
            for at, place, name, weight in self._by_totals:
                results[place] = PluginScores(name, weight, columns[at])
                total = total + (columns[at] if weight == 1 else weight * columns[at])
        for place, name, weight, plugin in self._others:
            column = self._raw_columns.get(name)
            raw = plugin.score(state, pod, NodeView(snapshot, rows)) if column is None else column.take(rows)
            scores = plugin.normalize(state, pod, raw)
            if not plugin.stays_in_range:
                _checked(name, scores)
            results[place] = PluginScores.of(name, weight, raw, scores)
            total = total + (scores if weight == 1 else weight * scores)
        return Scoring(results, total if total.ndim else np.full(len(rows), total))

    def _compute(self, state: CycleState, pod: PodInfo, snapshot: Snapshot, rows: Ints) -> list[Ints]:
        def columns_of(stale: Ints) -> list[Ints]:
            nodes, columns = NodeView(snapshot, stale), []
            for plugin in self._plugins_by_totals:
                scores = plugin.score(state, pod, nodes)
                columns.append(np.full(len(stale), scores) if isinstance(scores, int) else scores)
            return columns

        snapshot.row_scores.resources |= self._resources
        return snapshot.row_scores.computed((self._plugins_by_totals, pod.size), rows, columns_of)


def _checked(plugin: str, scores: Scores) -> Scores:
    if isinstance(scores, int):
        is_valid = 0 <= scores <= MAX_SCORE
    else:
        # Read as unsigned, a negative score is a huge one, so the greatest tells of both ends.
        is_valid = scores.dtype == _INT64 and 0 <= scores.item(scores.view(_UINT64).argmax()) <= MAX_SCORE
    if not is_valid:
        raise PluginError(f'plugin "{plugin}" returns an invalid score, it should be a whole number in [0, 100]')
    return scores
