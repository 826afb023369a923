"""Remembers what was worked out from a part of a manifest, which the pods of one template share."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

P = TypeVar("P")
R = TypeVar("R")

# More than the distinct pod templates of a large cluster.
MAX_PARTS = 16384

_forgetters: list[Callable[[], None]] = []


def by_identity(derive: Callable[[P], R]) -> Callable[[P], R]:
    """Parts hold dicts, so they cannot be hashed; but they never change, so identity will do."""
    known: dict[int, tuple[P, R]] = {}
    _forgetters.append(known.clear)

    @wraps(derive)
    def remembered(part: P) -> R:
        if (found := known.get(id(part))) is None:
            if len(known) >= MAX_PARTS:
                known.clear()
            # Holding the part keeps its id from being given to another.
            found = known[id(part)] = (part, derive(part))
        return found[1]

    return remembered


def forget_parts() -> None:
    """For a process that runs for long, where most parts belong to workloads that are gone."""
    for forget in _forgetters:
        forget()
