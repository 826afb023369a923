"""What each plugin made of each feasible node."""

import numpy as np

from scheduler_core.arrays import Ints
from scheduler_core.records.part import RecordPart, StoredInts, StoredScores


class PluginScores(RecordPart):
    plugin: str
    weight: int
    normalized: StoredScores
    raw: StoredScores = None  # type: ignore[assignment]  # None where normalising changed nothing.

    def weighted_at(self, positions: list[int]) -> list[int]:
        given = self.normalized
        picked = [given] * len(positions) if isinstance(given, int) else given.take(positions).tolist()
        return [score * self.weight for score in picked]


class Scoring(RecordPart):
    """Its columns run along `Filtering.feasible`."""

    plugins: list[PluginScores]
    totals: StoredInts

    def weighted(self, scores: PluginScores) -> Ints:
        return np.broadcast_to(scores.normalized * scores.weight, len(self.totals))

    def raw(self, scores: PluginScores) -> Ints:
        return np.broadcast_to(scores.normalized if scores.raw is None else scores.raw, len(self.totals))

    def ranking(self, winner: int, limit: int | None = None) -> list[int]:
        """Positions from best to worst. The winner leads those that it tied with."""
        order = np.argsort(-self.totals, kind="stable")[:limit].tolist()
        return [winner, *(position for position in order if position != winner)][:limit]
