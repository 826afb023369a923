"""How a real scheduler's decision compares with ksched's."""

from enum import StrEnum

from scheduler_core.records.part import RecordPart


class Cause(StrEnum):
    SAMPLING = "sampling"
    CONFIGURATION = "configuration"
    RACE = "race"
    GAP = "gap"
    UNREADABLE = "unreadable"
    UNSUPPORTED = "unsupported"

    @property
    def explanation(self) -> str:
        return _EXPLANATIONS[self]


_EXPLANATIONS = {
    Cause.SAMPLING: "In a large cluster the real scheduler looks at only some nodes. ksched looked at all of them.",
    Cause.CONFIGURATION: "The real scheduler seems to have another configuration or version. Give ksched the same one.",
    Cause.RACE: "The cluster was changing at that moment, so the real scheduler may have seen another state.",
    Cause.GAP: "ksched's view was not current at the time, so it may have explained another state.",
    Cause.UNREADABLE: "ksched cannot read some objects that the real scheduler can.",
    Cause.UNSUPPORTED: "The pod uses a scheduler or a feature that ksched does not model.",
}


class Observation(RecordPart):
    """Beside this, a decision's outcome, node and victims are the real scheduler's, and the rest is ksched's."""

    own_outcome: str
    own_node: str | None  # Where ksched would have put or nominated the pod.
    message: str = ""  # The real scheduler's.
    agrees: bool | None = None  # None where there is nothing to compare.
    cause: Cause | None = None
