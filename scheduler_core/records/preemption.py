"""Where room could have been made, and why one node was chosen."""

import math

from scheduler_core.records.part import RecordPart


class Resident(RecordPart):
    """A pod of lower priority on a candidate node."""

    pod: str
    priority: int
    start_time: float = math.inf
    budgets: tuple[str, ...] = ()  # The disruption budgets that its going would break.


class Candidate(RecordPart):
    node: str
    victims: list[Resident]  # The most important first.
    reprieved: list[Resident]
    violations: int


class Preemption(RecordPart):
    searched: int  # The nodes on which it might have helped.
    candidates: list[Candidate]  # The chosen one first, then by how near they came.
    rule: str = ""  # What set the first candidate apart from the second.
