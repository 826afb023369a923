"""A pod, parsed once for all the cycles that look at it."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from scheduler_core.memo import by_identity
from scheduler_core.objects.pod import Container, Pod
from scheduler_core.objects.quantity import PODS
from scheduler_core.objects.requests import (
    NON_ZERO_DEFAULTS,
    Amounts,
    pod_level_requests,
    pod_requests,
    requests_without_sidecars,
)

ANY_ADDRESS = "0.0.0.0"
_RESIZE = "PodResizePending"


class HostPort(NamedTuple):
    protocol: str
    port: int
    address: str

    def conflicts_with(self, other: "HostPort") -> bool:
        return self[:2] == other[:2] and (self.address == other.address or ANY_ADDRESS in (self.address, other.address))


class PodInfo(msgspec.Struct, eq=False, gc=False):
    """Never changed, and compared by identity: a new version of the pod gets a new PodInfo."""

    pod: Pod
    key: str
    priority: int
    start_time: float  # Infinite for a pod that has not started, which counts as the youngest.
    requests: Amounts  # Only those above zero, and always one of `pods`.
    scoring_requests: Amounts  # CPU and memory of an incoming pod, with the defaults for scoring.
    non_zero_requests: Amounts  # The same for a pod on a node; they differ only with pod-level requests.
    ports: tuple[HostPort, ...]
    size: str  # A cache key: equal for pods with equal requests.
    is_scored_as_requested: bool  # Whether the scores are sure to count its CPU and memory as they are in `requests`.

    @classmethod
    def of(cls, pod: Pod, earlier: "PodInfo | None" = None) -> "PodInfo":
        """`earlier` is another version of the same pod, whose parsed parts are kept where they still hold."""
        started, priority = pod.status.start_time, pod.spec.priority or 0
        start_time = math.inf if started is None else started.timestamp()
        like = earlier or next(iter(_latest_with(pod.spec.containers)), None)
        if like is not None and _take_the_same_room(like.pod, pod):
            key = pod.full_name if earlier is None else earlier.key
            return replace(like, pod=pod, key=key, priority=priority, start_time=start_time)
        requests = pod_requests(pod)
        with_defaults = pod_requests(pod, NON_ZERO_DEFAULTS, pod_level=False)
        scoring = non_zero = {name: with_defaults.get(name, 0) for name in NON_ZERO_DEFAULTS}
        if pod_level_requests(pod):
            non_zero = {name: requests.get(name, value) for name, value in scoring.items()}
        requests = {name: value for name, value in requests.items() if value > 0} | {PODS: 1}
        size = repr((requests, scoring))
        is_plain = scoring == non_zero and scoring.items() <= requests.items() and not pod.spec.init_containers
        info = cls(pod, pod.full_name, priority, start_time, requests, scoring, non_zero, _ports(pod), size, is_plain)
        _latest_with(pod.spec.containers)[:] = [info]
        return info

    def placed_requests(self, with_sidecars: bool) -> Amounts:
        """What the pod adds to its node's totals for scoring."""
        if with_sidecars or not self.pod.spec.init_containers:
            return self.non_zero_requests
        return requests_without_sidecars(self.pod)

    @property
    def uid(self) -> str:
        return self.pod.metadata.uid


@by_identity
def _latest_with(containers: tuple[Container, ...]) -> list[PodInfo]:
    """A slot for the last pod that was parsed with this same tuple of containers, usually another replica."""
    return []


def _take_the_same_room(one: Pod, other: Pod) -> bool:
    first, second = one.spec, other.spec
    return (
        first.containers == second.containers
        and first.init_containers == second.init_containers
        and first.resources == second.resources
        and first.overhead == second.overhead
        and (running := one.status.container_statuses) == other.status.container_statuses
        and (starting := one.status.init_container_statuses) == other.status.init_container_statuses
        and (not (running or starting) or one.status.condition(_RESIZE) == other.status.condition(_RESIZE))
    )


def _ports(pod: Pod) -> tuple[HostPort, ...]:
    lasting = (*pod.spec.containers, *(container for container in pod.spec.init_containers if container.is_sidecar))
    return host_ports(lasting)


def host_ports(containers: Iterable[Container]) -> tuple[HostPort, ...]:
    ports = (port for container in containers for port in container.ports if port.host_port > 0)
    return tuple({HostPort(port.protocol, port.host_port, port.host_ip or ANY_ADDRESS): None for port in ports})
