"""Scores that depend only on one node's totals, kept so that a cycle computes only the rows that changed."""

from collections.abc import Callable, Hashable

import numpy as np

from scheduler_core.arrays import Ints

# Replicas come in runs, so the queue holds a few dozen templates at a time. The oldest rule is dropped first.
MAX_RULES = 64
# Past this many changes nearly every row is stale for any rule that has not been used meanwhile.
MAX_LOG = 65536
_STALE = -1


class _Kept:
    __slots__ = ("columns", "seen")

    def __init__(self, columns: list[Ints], seen: int) -> None:
        self.columns = columns  # One for each plugin. The first marks the stale rows of all.
        self.seen = seen  # How much of the log they have seen.


class RowScores:
    def __init__(self, size: int = 0) -> None:
        self._size = size
        self.resources: set[str] = set()  # Those whose amounts any of the scores depends on.
        self._met: dict[Hashable, None] = {}  # The latest rules that were asked for without being kept.
        self._log: list[int] = []  # The rows that changed, in order.
        self._kept: dict[Hashable, _Kept] = {}

    def touch(self, row: int) -> None:
        if self._kept:
            self._log.append(row)
            if len(self._log) > MAX_LOG:
                self._log.clear()
                self._kept.clear()

    def known(self, rule: Hashable, rows: Ints) -> list[Ints] | None:
        """Each plugin's scores for these rows. None if one is missing."""
        if (kept := self._kept.get(rule)) is None:
            return None
        marks = kept.columns[0]
        for row in self._log[kept.seen :]:
            marks[row] = _STALE
        kept.seen, picked = len(self._log), []
        for column in kept.columns:
            picked.append(column.take(rows))
        return None if picked[0].item(picked[0].argmin()) == _STALE else picked

    def computed(self, rule: Hashable, rows: Ints, compute: Callable[[Ints], list[Ints]]) -> list[Ints]:
        """For when `known` gave None. `compute` gives the scores, none below zero, of any rows."""
        if (kept := self._kept.get(rule)) is None:
            return self._compute_for_new_rule(rule, rows, compute)
        # A call costs more than a row does, so update the other stale rows too, unless they are the majority.
        stale = (kept.columns[0] == _STALE).nonzero()[0]
        stale = stale if len(stale) < len(rows) else rows
        for column, scores in zip(kept.columns, compute(stale), strict=True):
            column[stale] = scores
        return [column.take(rows) for column in kept.columns]

    def _compute_for_new_rule(self, rule: Hashable, rows: Ints, compute: Callable[[Ints], list[Ints]]) -> list[Ints]:
        """Where every pod has a size of its own, columns would be filled and never read. So wait for a second pod."""
        results = compute(rows)
        if rule not in self._met:
            if len(self._met) >= MAX_RULES:
                del self._met[next(iter(self._met))]
            self._met[rule] = None
            return results
        if len(self._kept) >= MAX_RULES:
            del self._kept[next(iter(self._kept))]
        kept = self._kept[rule] = _Kept([np.full(self._size, _STALE) for _ in results], len(self._log))
        for column, scores in zip(kept.columns, results, strict=True):
            column[rows] = scores
        return results
