"""What a remedy is asked about."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from scheduler_core.diagnosis.fixes.edits import Edits
from scheduler_core.diagnosis.fixes.lab import Lab, Verdict
from scheduler_core.diagnosis.fixes.sources import Origin
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import PodSpec
from scheduler_core.records import Objection

T = TypeVar("T")


class Obstacle(NamedTuple):
    lab: Lab
    origin: Origin
    edits: Edits  # Those made so far.
    node_name: str
    objection: Objection

    @property
    def node(self) -> Node:
        return self.lab.node(self.edits, self.node_name)

    @property
    def verdict(self) -> Verdict:
        return self.lab.verdict(self.edits)

    def is_edited(self, subject: str) -> bool:
        return any(edit.subject == subject for edit in self.edits)

    def to_blame(self, parts: Sequence[T], only: Callable[[T, PodSpec], PodSpec]) -> Sequence[T]:
        """The first part that bars the node by itself. Where they do so only together, any of them might go."""
        for part in parts if len(parts) > 1 else ():
            if self.lab.holds(self.edits, repr(part), partial(only, part), self.node_name, self.objection.plugin):
                return [part]
        return parts
