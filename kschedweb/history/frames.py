"""The stored frames and snapshot: how a commit reaches the web processes, and how a viewer catches up."""

from typing import Any

import msgspec

from kschedweb.history import bulk
from kschedweb.history.models import Frame, Snapshot
from kschedweb.live.frames import apply_frame

Message = dict[str, Any]

# A reader folds at most this many frames into the stored snapshot.
SNAPSHOT_EVERY = 100
# At least 50 s of a busy cluster, which covers a restart. A viewer that has missed more gets a snapshot.
TAIL = 1000


def append(cluster_id: int, frame: Message, progress: str) -> None:
    bulk.insert(Frame, "cluster_id seq body progress", [(cluster_id, frame["seq"], encode(frame), progress)])


def store_snapshot(cluster_id: int, snapshot: Message, progress: str) -> None:
    Snapshot.objects.filter(cluster=cluster_id).delete()
    Snapshot.objects.create(cluster_id=cluster_id, seq=snapshot["seq"], body=encode(snapshot), progress=progress)
    Frame.objects.filter(cluster=cluster_id, seq__lte=snapshot["seq"] - TAIL).delete()


def after(cluster_id: int, seq: int) -> list[str]:
    """The frames `seq + 1`, `seq + 2` and so on, as far as they follow without a gap."""
    rows = Frame.objects.filter(cluster=cluster_id, seq__gt=seq, seq__lte=seq + 2 * TAIL).order_by("seq")
    bodies: list[str] = []
    for number, body in rows.values_list("seq", "body"):
        if number != seq + len(bodies) + 1:
            break
        bodies.append(body)
    return bodies


def latest_snapshot(cluster_id: int) -> Message | None:
    """The Live screen as of the last commit; None before the first."""
    body = Snapshot.objects.filter(cluster=cluster_id).values_list("body", flat=True).first()
    if body is None:
        return None
    snapshot = decode(body)
    for frame in after(cluster_id, snapshot["seq"]):
        apply_frame(snapshot, decode(frame))
    return snapshot


def encode(message: Message) -> str:
    return msgspec.json.encode(message).decode()


def decode(body: str) -> Message:
    return msgspec.json.decode(body, type=Message)
