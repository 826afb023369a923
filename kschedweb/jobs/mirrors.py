"""The worker's warm copies of clusters: one for each, lent to one job at a time, and dropped when left unused."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from kschedweb.jobs.kinds import Run
from kschedweb.jobs.mirror import Mirror, check_revision, latest_revision
from scheduler_core.errors import InputError

# Long enough to last through an incident. A large cluster's copy takes hundreds of megabytes.
KEEP_SECONDS = 30 * 60
_PATIENCE_SECONDS = 0.25


@dataclass
class _Shelf:
    lock: threading.Lock = field(default_factory=threading.Lock)
    mirror: Mirror | None = None
    expiry: threading.Timer | None = None

    def empty(self) -> None:
        with self.lock:
            self.mirror = None


_shelves: dict[int, _Shelf] = {}


@contextmanager
def borrow(run: Run, revision: int | None = None) -> Iterator[Mirror]:
    """The job's cluster at a revision, or else now. Other jobs wait, so a long one takes `objects()` and goes."""
    shelf = _shelves.setdefault(run.cluster.pk, _Shelf())
    while not shelf.lock.acquire(timeout=_PATIENCE_SECONDS):
        run.report(note="waiting for another job on this cluster")
    try:
        if shelf.expiry:
            shelf.expiry.cancel()
        run.cluster.refresh_from_db()
        revision = latest_revision(run.cluster) if revision is None else revision
        check_revision(run.cluster, revision)
        # Off the shelf while it may be half changed, so that a fault cannot leave a wrong copy to the next job.
        mirror, shelf.mirror = shelf.mirror, None
        if mirror is None or not mirror.move(run.cluster, revision, run.report):
            mirror = None  # Frees the old copy before the new one is read.
            mirror = Mirror(run.cluster, revision, run.report)
        try:
            yield mirror
        except InputError:
            shelf.mirror = mirror
            raise
        shelf.mirror = mirror
    finally:
        shelf.expiry = threading.Timer(KEEP_SECONDS, shelf.empty)
        shelf.expiry.daemon = True
        shelf.expiry.start()
        shelf.lock.release()
