"""Keeps the table of object versions in step with a sandbox."""

from collections.abc import Sequence
from typing import NamedTuple

from kschedweb.history import bulk
from kschedweb.history.bodies import pack, unpack
from kschedweb.history.models import ObjectVersion
from scheduler_core.clusters.sandbox import ObjectChange
from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.sharing import SharedParts


class OpenVersion(NamedTuple):
    row_id: int
    ordinal: int


class ObjectWriter:
    def __init__(self, cluster_id: int) -> None:
        self._cluster_id = cluster_id
        self._open: dict[ObjectKey, OpenVersion] = {}
        self._last_ordinal = 0

    def load(self) -> list[KubeObject]:
        """The cluster's objects, in the order of their creation."""
        rows = ObjectVersion.objects.filter(cluster=self._cluster_id, until=None).order_by("ordinal")
        objects, shared = [], SharedParts()
        for row_id, ordinal, body in rows.values_list("pk", "ordinal", "body").iterator():
            objects.append(shared.of(unpack(body)))
            self._open[objects[-1].key] = OpenVersion(row_id, ordinal)
            self._last_ordinal = ordinal
        return objects

    def write(self, changes: Sequence[ObjectChange]) -> int:
        """Returns the bytes of the versions."""
        # In batches, so that a large import is never in memory a second time as JSON.
        return sum(self._write(batch) for batch in bulk.batches(changes))

    def _write(self, changes: Sequence[ObjectChange]) -> int:
        # A version that is replaced within this batch is inserted with its end, rather than updated afterwards.
        ends: list[int | None] = []
        following: dict[ObjectKey, int] = {}
        for change in reversed(changes):
            ends.append(following.get(change.key))
            following[change.key] = change.revision

        closed = {key: self._open.pop(key) for key in following if key in self._open}
        bulk.execute_many(
            "UPDATE history_objectversion SET until = %s WHERE id = %s",
            [(following[key], version.row_id) for key, version in closed.items()],
        )

        ordinals = {key: version.ordinal for key, version in closed.items()}
        rows, still_open = [], []
        for change, until in zip(changes, reversed(ends), strict=True):
            key, obj = change.key, change.object
            if obj is None:
                ordinals.pop(key, None)
                continue
            if key not in ordinals:
                ordinals[key] = self._last_ordinal = self._last_ordinal + 1
            node = obj.spec.node_name if isinstance(obj, Pod) else ""
            rows.append((self._cluster_id, *key, node, ordinals[key], change.revision, until, pack(obj)))
            still_open.append(key if until is None else None)

        ids = bulk.insert(ObjectVersion, "cluster_id kind namespace name node ordinal since until body", rows)
        for open_key, row_id in zip(still_open, ids, strict=True):
            if open_key is not None:
                self._open[open_key] = OpenVersion(row_id, ordinals[open_key])
        return sum(len(row[-1]) for row in rows)
