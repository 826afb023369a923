"""A scenario that has been read and checked. It refers to no file, so it can be stored."""

from typing import Annotated, Any

import msgspec

from scheduler_core.manifests import Bundle
from scheduler_core.objects.meta import ObjectKey

# A number, or a bound such as ">=3".
Amount = Annotated[int, msgspec.Meta(ge=0)] | Annotated[str, msgspec.Meta(pattern=r"^(<|<=|>|>=) ?[0-9]{1,9}$")]


class Written(msgspec.Struct, rename="camel", forbid_unknown_fields=True, omit_defaults=True, kw_only=True):
    """A part of the file, under the names that it has there."""


class Expectation(Written):
    pods: str = ""  # A workload or a pod. Empty for all.
    running: Amount | None = None
    pending: Amount | None = None
    backoff: Amount | None = None
    binding: Amount | None = None
    nodes: Amount | None = None
    zones: Amount | None = None
    attempts: Amount | None = None
    within: list[str] | None = None
    message: str | None = None


class Event(msgspec.Struct, omit_defaults=True):
    at: float
    line: int = 0
    every: float = 0
    times: int = 1
    say: str = ""
    apply: Bundle | None = None
    delete: list[ObjectKey] = msgspec.field(default_factory=list)
    nodes: dict[str, str] = msgspec.field(default_factory=dict)  # For an action, a node's or a zone's name.
    binding_faults: dict[str, list[str]] = msgspec.field(default_factory=dict)
    expect: list[Expectation] = msgspec.field(default_factory=list)


class Scenario(msgspec.Struct, omit_defaults=True):
    title: str
    events: list[Event]  # The first sets the cluster up.
    lesson: str = ""
    seed: int = 0
    speed: str = "1"
    until: float | None = None
    config: dict[str, Any] | None = None
