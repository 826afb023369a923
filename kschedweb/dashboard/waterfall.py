"""From a node's capacity down to what is free, a step for each thing that takes some."""

from collections.abc import Sequence
from typing import NamedTuple

from kschedweb.dashboard.room import Room
from scheduler_core.objects.kubelet import Kubelet, has_kubelet_settings
from scheduler_core.objects.node import Node
from scheduler_core.objects.quantity import amounts


class Step(NamedTuple):
    name: str
    role: str  # level, kept or taken.
    amount: int
    start: float  # In per cent of the capacity.
    width: float


def waterfalls(node: Node, rooms: Sequence[Room]) -> list[tuple[str, list[Step]]]:
    """For each resource of which the kubelet keeps some back."""
    capacity = amounts(node.status.capacity)
    kubelet = Kubelet.of(node) if has_kubelet_settings(node) else None
    found = []
    for room in rooms:
        if (gap := capacity.get(room.resource, 0) - room.allocatable) > 0:
            kept = kubelet.deductions(room.resource, capacity) if kubelet else {}
            # A real node tells only the two figures.
            kept = kept if sum(kept.values()) == gap else {"kept back by the kubelet": gap}
            found.append((room.resource, _steps(capacity[room.resource], kept, room)))
    return found


def _steps(capacity: int, kept: dict[str, int], room: Room) -> list[Step]:
    def step(name: str, role: str, amount: int, start: int) -> Step:
        return Step(name, role, amount, round(100 * start / capacity, 2), round(100 * amount / capacity, 2))

    steps, left = [step("capacity", "level", capacity, 0)], capacity
    for name, amount in kept.items():
        steps.append(step(name, "kept", amount, left := left - amount))
    free = max(room.free, 0)
    taken = step("requested by pods", "taken", left - free, free)
    return [*steps, step("allocatable", "level", left, 0), taken, step("free", "level", free, 0)]
