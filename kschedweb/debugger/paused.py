"""Stores the paused cycle's record with each step, so that every viewer sees the same."""

from collections.abc import Sequence

from kschedweb.debugger.models import PausedCycle
from scheduler_core.clusters.sandbox.sandbox import Step as ClusterStep
from scheduler_core.diagnosis.narration import Step
from scheduler_core.records import Decision, encode_decision


class PausedCycleWriter:
    """The caller holds the lease and the transaction."""

    def __init__(self, cluster_id: int) -> None:
        self._cluster_id = cluster_id
        self._written: tuple[Decision | None, Step | None, int | None] = (None, None, None)

    def write(self, seq: int, last: ClusterStep, plugin: str, ended: Sequence[Decision], ids: Sequence[int]) -> None:
        """`ended` are the decisions of this commit, and `ids` their rows."""
        decision, step = last.decision, Step(last.stage, plugin)
        known_id = self._written[2] if self._written[0] is decision else None
        decision_id = next((row for row, each in zip(ids, ended, strict=True) if each is decision), known_id)
        if (decision, step, decision_id) == self._written:
            return
        self._written = (decision, step, decision_id)
        fields = {"step": str(step), "record": encode_decision(decision), "nodes": decision.nodes}
        PausedCycle(cluster_id=self._cluster_id, seq=seq, decision_id=decision_id, **fields).save()
