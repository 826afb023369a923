"""A worker process's part: it says that it lives, and has every cluster without a holder dispatched."""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from datetime import timedelta

from django.db import connection
from django.db.models.functions import Now

from kschedweb.runtime import backends, lease, nudges
from kschedweb.runtime.keeper import Keeper
from kschedweb.runtime.models import Cluster, Worker

logger = logging.getLogger(__name__)

# Two beats may be missed before a takeover.
HEARTBEAT_SECONDS = 1.5
LEASE = timedelta(seconds=5)
RECONCILE_SECONDS = 0.5
# A message may be lost with its broker, so one that has had no effect for this long is sent again.
REDISPATCH_SECONDS = 1.0
FORGET_WORKERS_AFTER = timedelta(hours=1)


class Presence:
    def __init__(self, dispatch: Callable[[int], None]) -> None:
        self.id = uuid.uuid4()
        self._name = ""
        self._dispatch = dispatch
        self._dispatched_at: dict[int, float] = {}
        self._stop = threading.Event()
        self._registered = threading.Event()
        self._threads: list[threading.Thread] = []
        # For each cluster that runs here, the event that tells it of a command.
        self._running: dict[int, threading.Event] = {}

    def start(self, name: str) -> None:
        self._name = name
        nudges.listen(nudges.Topic.COMMANDS, self._nudge)
        # Apart, so that a broker that hangs cannot cost the leases.
        for job, seconds in ((self._beat, HEARTBEAT_SECONDS), (self._reconcile, RECONCILE_SECONDS)):
            self._threads.append(threading.Thread(target=self._repeat, args=(job, seconds), daemon=True))
            self._threads[-1].start()

    def stop(self) -> None:
        self._stop.set()

    def leave(self) -> None:
        """Frees this worker's clusters now, rather than when their leases expire."""
        self.stop()
        while self._running:
            time.sleep(0.02)
        for thread in self._threads:
            thread.join(HEARTBEAT_SECONDS)
        Worker.objects.filter(pk=self.id).delete()

    def run_cluster(self, cluster_id: int) -> None:
        """Returns at once if the cluster has a holder; else when the lease is lost or the worker stops."""
        nudged = threading.Event()
        if not self._registered.wait(HEARTBEAT_SECONDS) or self._running.setdefault(cluster_id, nudged) is not nudged:
            return
        try:
            if held := lease.acquire(cluster_id, self.id):
                Keeper(held, self._stop, nudged).run()
                held.release()
        finally:
            del self._running[cluster_id]

    def _nudge(self, cluster_id: int) -> None:
        if nudged := self._running.get(cluster_id):
            nudged.set()

    def _repeat(self, job: Callable[[], None], seconds: float) -> None:
        while not self._stop.is_set():
            try:
                job()
            except Exception as error:
                logger.warning("The worker will try again after %r", error)
                connection.close()
            self._stop.wait(seconds)
        connection.close()

    def _beat(self) -> None:
        if not Worker.objects.filter(pk=self.id).update(expires_at=Now() + LEASE):
            Worker.objects.create(pk=self.id, name=self._name, expires_at=Now() + LEASE)
            Worker.objects.filter(expires_at__lt=Now() - FORGET_WORKERS_AFTER).delete()
        self._registered.set()
        # A task that ended while the database was away could not give its lease back.
        for cluster_id, fence in Cluster.objects.filter(holder=self.id).values_list("pk", "fence"):
            if cluster_id not in self._running:
                lease.Lease(cluster_id, fence).release()

    def _reconcile(self) -> None:
        if unheld := list(Cluster.objects.unheld().values_list("pk", flat=True)):
            backends.end_those_of_expired_workers(self.id)
        for cluster_id in unheld:
            now = time.monotonic()
            if now >= self._dispatched_at.get(cluster_id, -REDISPATCH_SECONDS) + REDISPATCH_SECONDS:
                self._dispatched_at[cluster_id] = now
                self._dispatch(cluster_id)
