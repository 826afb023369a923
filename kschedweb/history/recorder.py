"""Turns a sandbox's journal into rows. The caller holds the lease and the transaction."""

from collections.abc import Sequence

from django.db import connection
from django.utils import timezone

from kschedweb.history import bulk, models, node_lists, retention
from kschedweb.history.objects import ObjectWriter
from kschedweb.history.waiting import EntryLookup, WaitingWriter
from kschedweb.runtime.models import Cluster
from scheduler_core.clusters.sandbox import Journal
from scheduler_core.queue import Transition
from scheduler_core.records import Decision, encode_decision

# Often enough that a batch stays small, seldom enough that finding its edge costs nothing.
PRUNE_EVERY_FRAMES = 20

# The columns that every row of one commit shares: cluster, frame and wall time.
Stamp = tuple[int, int, object]


class Recorder:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster_id = cluster.pk
        self._cap = cluster.history_cap
        self.objects = ObjectWriter(cluster.pk)
        self.waiting = WaitingWriter(cluster.pk)
        # The latest list and its row, apart from the empty one that a gated pod's decision has.
        self._node_lists: dict[bool, tuple[node_lists.Names, int]] = {}
        self._over_cap = True

    def record(self, seq: int, journal: Journal, saved_entry: EntryLookup) -> list[int]:
        """Returns the ids of the journal's decisions."""
        stamp = (self._cluster_id, seq, connection.ops.adapt_datetimefield_value(timezone.now()))
        self.objects.write(journal.changes)
        self.waiting.write([t.pod for t in journal.transitions] + [d.pod for d in journal.decisions], saved_entry)
        self._write_transitions(stamp, journal.transitions)
        ids = self._write_decisions(stamp, journal.decisions)
        if self._cap and (self._over_cap or seq % PRUNE_EVERY_FRAMES == 0):
            self._over_cap = retention.prune(self._cluster_id, self._cap)
            self._node_lists.clear()
        return ids

    def _write_transitions(self, stamp: Stamp, transitions: Sequence[Transition]) -> None:
        rows = [
            (*stamp, t.time, t.pod, str(t.source or ""), str(t.target or ""), str(t.cause), t.node or "")
            for t in transitions
        ]
        bulk.insert(models.Transition, "cluster_id seq time clock pod source target cause node", rows)

    def _write_decisions(self, stamp: Stamp, decisions: Sequence[Decision]) -> list[int]:
        ids = bulk.insert(
            models.Decision,
            "cluster_id seq time revision pod outcome node nominated_node message profile attempt seconds"
            " node_list_id record",
            [(*stamp, *self._columns(decision)) for decision in decisions],
        )
        victims = [
            (self._cluster_id, decision_id, victim, decision.nominated_node or "")
            for decision_id, decision in zip(ids, decisions, strict=True)
            for victim in decision.victims
        ]
        bulk.insert(models.Victim, "cluster_id decision_id pod node", victims)
        return ids

    def _node_list_id(self, nodes: node_lists.Names) -> int:
        known = self._node_lists.get(bool(nodes))
        if known is None or known[0] is not nodes:
            known = self._node_lists[bool(nodes)] = (nodes, node_lists.store(self._cluster_id, nodes))
        return known[1]

    def _columns(self, decision: Decision) -> tuple[object, ...]:
        return (
            decision.revision,
            decision.pod,
            decision.outcome.value,
            decision.node or "",
            decision.nominated_node or "",
            # A message may quote a manifest, and PostgreSQL's text cannot hold this character.
            decision.message.replace("\0", ""),
            decision.profile,
            decision.attempt,
            decision.seconds,
            self._node_list_id(decision.nodes),
            encode_decision(decision),
        )
