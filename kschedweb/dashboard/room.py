"""A node's room, resource by resource: bound, assumed, nominated or free."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.quantity import CPU, MEMORY, PODS, amounts
from scheduler_core.objects.requests import pod_requests

HOLDS = ("bound", "assumed", "nominated")


class Tenant(NamedTuple):
    pod: Pod
    hold: str
    requests: dict[str, int]

    @classmethod
    def of(cls, pod: Pod, hold: str) -> "Tenant":
        return cls(pod, hold, pod_requests(pod))


class Segment(NamedTuple):
    """A stretch of the bar, in per cent."""

    hold: str
    start: float
    width: float


@dataclass(frozen=True)
class Room:
    resource: str
    allocatable: int
    bound: int
    assumed: int
    nominated: int

    @property
    def free(self) -> int:
        """Below zero while a nominated pod's victims have not left, or where pods were bound beyond the room."""
        return self.allocatable - self.bound - self.assumed - self.nominated

    @property
    def excess(self) -> int:
        return max(-self.free, 0)

    @property
    def edge(self) -> float:
        """Where on the bar the allocatable room ends."""
        return self._per_cent(self.allocatable)

    def segments(self) -> Iterator[Segment]:
        start = 0
        for hold, amount in zip(HOLDS, (self.bound, self.assumed, self.nominated), strict=True):
            if amount:
                yield Segment(hold, self._per_cent(start), self._per_cent(amount))
            start += amount

    def _per_cent(self, amount: int) -> float:
        return round(100 * amount / max(self.allocatable + self.excess, 1), 2)


def room_of(node: Node, tenants: Sequence[Tenant]) -> list[Room]:
    """CPU and memory, then whatever else the node has or its pods ask for, then pods."""
    taken: dict[str, Counter[str]] = {hold: Counter() for hold in HOLDS}
    for tenant in tenants:
        taken[tenant.hold].update(tenant.requests | {PODS: 1})
    allocatable = amounts(node.status.allocatable)
    others = {name for totals in (allocatable, *taken.values()) for name, amount in totals.items() if amount}
    return [
        Room(name, allocatable.get(name, 0), *(taken[hold][name] for hold in HOLDS))
        for name in (CPU, MEMORY, *sorted(others - {CPU, MEMORY, PODS}), PODS)
    ]
