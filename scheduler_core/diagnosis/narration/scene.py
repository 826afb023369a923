"""The cluster as a decision saw it. A record holds the verdicts; the figures behind them are read from here."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from scheduler_core.cache import PodInfo
from scheduler_core.config import Profile
from scheduler_core.objects.node import Node
from scheduler_core.objects.policy import PodDisruptionBudget


@dataclass(frozen=True)
class Tenants:
    """The pods that took room on one node."""

    bound: list[PodInfo]
    assumed: list[PodInfo]  # Chosen for it in earlier cycles, and still being bound.
    nominated: list[PodInfo]

    @property
    def placed(self) -> list[PodInfo]:
        return self.bound + self.assumed

    def rivals_of(self, pod: PodInfo) -> list[PodInfo]:
        """The nominated pods that this one must leave room for."""
        return [other for other in self.nominated if other.priority >= pod.priority and other.key != pod.key]


class Scene(Protocol):
    """Whatever is None is no longer known. A story then leaves out the figures, and keeps the verdicts."""

    @property
    def pod(self) -> PodInfo | None: ...

    @property
    def profile(self) -> Profile | None: ...

    @property
    def node_names(self) -> tuple[str, ...]: ...

    def node(self, name: str) -> Node | None: ...

    def tenants(self, node: str) -> Tenants: ...

    def budget(self, full_name: str) -> PodDisruptionBudget | None: ...


def requested(pods: Iterable[PodInfo], resource: str) -> int:
    return sum(pod.requests.get(resource, 0) for pod in pods)
