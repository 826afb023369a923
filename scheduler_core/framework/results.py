"""What passes between a cycle and its plugins."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from scheduler_core.arrays import Ints, Mask, Scores
from scheduler_core.cache import PodInfo, Trial
from scheduler_core.effects import Effect
from scheduler_core.environment import Random
from scheduler_core.errors import PluginError
from scheduler_core.records import Filtering, Objection, Preemption, Reason

MAX_SCORE = 100
# The code of a reason that is an error: it ends the attempt, but only if a node gets as far as that filter. A plugin
# that gives one sets this key in the cycle's state.
FILTER_ERROR = "FilterError"
_MOST_IN_A_TABLE = 200


class CycleState(dict[str, Any]):
    """Plugins keep what they work out for one attempt here, each under its own name."""

    __slots__ = ("exhaustive", "random")

    def __init__(self, random: Random, *, exhaustive: bool = False) -> None:
        self.random = random
        self.exhaustive = exhaustive  # The pod is being explained: against every node, and with no effects.

    def __missing__(self, plugin: str) -> Any:
        raise PluginError(f"{plugin} needs its preFilter and preScore steps, and the profile disables one of them")


class Skip(Enum):
    SKIP = "Skip"


SKIP = Skip.SKIP


class Rejection(NamedTuple):
    reason: Reason | str  # Free text is withheld from viewers who may not see every namespace.
    unresolvable: bool = False  # Preemption could not change it.


# For each reason, the nodes of the view that it turns away. A node may have several.
Verdicts = Iterable[tuple[Mask, Rejection]]


class Wait(NamedTuple):
    """Holds the pod until the plugin allows or rejects it through `Handle.waiting`, or the time runs out."""

    seconds: float
    overdue: str = ""  # At PreBind: what to report when the time runs out.


class FitFailure(NamedTuple):
    filtering: Filtering
    # Runs the cycle's filters again on some rows, with pods imagined gone.
    retry: Callable[[Ints, Trial], list[Objection]]
    # Where it equals that of an earlier pod, `retry` answers alike for every node that has not changed.
    replicas_key: object = None


class PostFilterResult(NamedTuple):
    message: Reason | str = ""
    nominated_node: str | None = None  # None keeps the pod's nomination, and an empty name clears it.
    victims: Sequence[PodInfo] = ()
    record: Preemption | None = None
    effects: Sequence[Effect] = ()  # Carried out only by a real cycle, not when a pod is explained.


def normalized_by_max(scores: Scores, *, reverse: bool = False) -> Scores:
    highest = scores if isinstance(scores, int) else scores.item(scores.argmax())  # Quicker than max().
    if not isinstance(scores, int) and 0 < highest <= _MOST_IN_A_TABLE and _are_counts(scores):
        return _table(highest, reverse).take(scores)
    return _scaled(scores, highest, reverse)


def _are_counts(scores: Ints) -> bool:
    return scores.dtype.kind == "i" and bool(scores.item(scores.argmin()) >= 0)


def _scaled(scores: Scores, highest: int, reverse: bool) -> Scores:
    scaled = MAX_SCORE * scores // highest if highest else 0
    return MAX_SCORE - scaled if reverse else scaled


@cache
def _table(highest: int, reverse: bool) -> Ints:
    """Raw scores are mostly small counts, and to look them up costs a third of the arithmetic."""
    return np.asarray(_scaled(np.arange(highest + 1), highest, reverse))
