"""Keeps a row for each pod that waits, so that a restart finds the queues as they were."""

from collections.abc import Callable, Iterable

import msgspec

from kschedweb.history import bulk
from kschedweb.history.models import WaitingPod
from scheduler_core.queue import SavedEntry

EntryLookup = Callable[[str], SavedEntry | None]

_DECODER = msgspec.json.Decoder(SavedEntry)


class WaitingWriter:
    def __init__(self, cluster_id: int) -> None:
        self._cluster_id = cluster_id
        self._row_ids: dict[str, int] = {}

    def load(self) -> list[SavedEntry]:
        standing = WaitingPod.objects.filter(cluster=self._cluster_id, until=None)
        rows = sorted(standing.values_list("pod", "pk", "entry"), key=lambda row: row[1])
        self._row_ids = {pod: row_id for pod, row_id, _ in rows}
        return [_DECODER.decode(entry) for _, _, entry in rows]

    def write(self, seq: int, pods: Iterable[str], saved_entry: EntryLookup) -> int:
        """Brings the rows of these pods up to date, and returns how many it added."""
        entries = {pod: saved_entry(pod) for pod in dict.fromkeys(pods)}
        stale = [(seq, self._row_ids.pop(pod)) for pod in entries if pod in self._row_ids]
        bulk.execute_many("UPDATE history_waitingpod SET until = %s WHERE id = %s", stale)
        waiting = [pod for pod, entry in entries.items() if entry is not None]
        rows = [(self._cluster_id, pod, seq, msgspec.json.encode(entries[pod])) for pod in waiting]
        self._row_ids.update(zip(waiting, bulk.insert(WaitingPod, "cluster_id pod since entry", rows), strict=True))
        return len(rows)
