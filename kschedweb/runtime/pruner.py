"""Applies a cluster's retention between its ticks, a batch at a time."""

import time

from kschedweb.history import retention
from kschedweb.history.recorder import Recorder
from kschedweb.runtime.lease import Lease
from kschedweb.runtime.models import Cluster

# Finding the horizon takes a few queries, which an idle cluster should seldom make.
LOOK_EVERY_SECONDS = 10.0


class Pruner:
    def __init__(self, cluster: Cluster, lease: Lease, recorder: Recorder) -> None:
        self._cluster, self._lease, self._recorder = cluster, lease, recorder
        self._horizon: retention.Horizon | None = None
        self._unfinished = False
        self._look_at = 0.0

    def tick(self) -> None:
        if time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + LOOK_EVERY_SECONDS
            if (found := retention.horizon(self._cluster)) and found != self._horizon:
                self._horizon, self._unfinished = found, True
        if self._horizon and self._unfinished:
            cluster = self._cluster
            cluster.oldest_seq = max(cluster.oldest_seq, self._horizon.seq)
            cluster.oldest_revision = max(cluster.oldest_revision, self._horizon.revision)
            with self._lease.transaction(oldest_seq=cluster.oldest_seq, oldest_revision=cluster.oldest_revision):
                self._unfinished = retention.prune(cluster.pk, self._horizon)
            self._recorder.forget_node_lists()
