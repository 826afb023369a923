"""What a sandbox hands to whoever stores it."""

from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.queue import Transition
from scheduler_core.records import Decision


class ObjectChange(NamedTuple):
    revision: int
    key: ObjectKey
    object: KubeObject | None  # None where it was deleted.


@dataclass(frozen=True, slots=True)
class Journal:
    """All that has happened since the last one was taken, each list in order."""

    changes: list[ObjectChange]
    transitions: list[Transition]
    decisions: list[Decision]

    def __bool__(self) -> bool:
        return bool(self.changes or self.transitions or self.decisions)


class Progress(msgspec.Struct):
    """What a restart needs, beside the objects and the queue's entries."""

    now: float
    revision: int
    random_state: int
    next_start_node: int
    script_step: int = 0
    script_due: float = 0.0
