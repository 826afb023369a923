"""A node's kubelet settings, and the steps by which they turn its capacity into its allocatable."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from scheduler_core.durations import parse_duration
from scheduler_core.errors import InputError
from scheduler_core.objects.annotations import (
    PIDS,
    AnnotationError,
    Parsers,
    counted_amount,
    pairs,
    parse_annotations,
    parse_usage,
)
from scheduler_core.objects.node import Node
from scheduler_core.objects.quantity import CPU, EPHEMERAL_STORAGE, MEMORY, PODS, ResourceList, amounts, parse_quantity

MEMORY_AVAILABLE, NODEFS_AVAILABLE, IMAGEFS_AVAILABLE = "memory.available", "nodefs.available", "imagefs.available"
# In the order in which the kubelet acts on them. A simulated node has one filesystem.
SIGNALS = {
    MEMORY_AVAILABLE: MEMORY,
    NODEFS_AVAILABLE: EPHEMERAL_STORAGE,
    IMAGEFS_AVAILABLE: EPHEMERAL_STORAGE,
    "pid.available": PIDS,
}
_UNMODELLED_SIGNALS = ("nodefs.inodesFree", "imagefs.inodesFree")
DEFAULT_MAX_PODS = 110


class Threshold(NamedTuple):
    amount: int = 0
    share: Fraction = Fraction(0)

    def of(self, capacity: int) -> int:
        return self.amount + int(capacity * self.share)


_DEFAULT_HARD = {
    MEMORY_AVAILABLE: Threshold(100 * 2**20),
    NODEFS_AVAILABLE: Threshold(share=Fraction(10, 100)),
    IMAGEFS_AVAILABLE: Threshold(share=Fraction(15, 100)),
}


class Kubelet(NamedTuple):
    """Each field is an annotation of the node, named after the kubelet's flag where there is one."""

    kube_reserved: Mapping[str, int] = {}
    system_reserved: Mapping[str, int] = {}
    eviction_hard: Mapping[str, Threshold] | None = None
    merge_default_eviction_settings: bool = False
    eviction_soft: Mapping[str, Threshold] = {}
    eviction_soft_grace_period: Mapping[str, float] = {}
    eviction_max_pod_grace_period: int = 0
    eviction_pressure_transition_period: float = 300
    max_pods: int | None = None
    pods_per_core: int = 0
    pid_max: int = 4_194_304
    unhealthy_devices: Mapping[str, int] = {}
    stopped_device_plugins: tuple[str, ...] = ()
    system_usage: Mapping[str, int] = {}

    @classmethod
    def of(cls, node: Node) -> "Kubelet":
        kubelet = cls(**parse_annotations(node.metadata.annotations, NODE_ANNOTATIONS))
        for signal in kubelet.eviction_soft:
            if signal not in kubelet.eviction_soft_grace_period:
                raise AnnotationError("ksched/eviction-soft", f"{signal} needs a ksched/eviction-soft-grace-period")
        return kubelet

    @property
    def hard(self) -> Mapping[str, Threshold]:
        if self.eviction_hard is None or self.merge_default_eviction_settings:
            return {**_DEFAULT_HARD, **(self.eviction_hard or {})}
        return self.eviction_hard

    def eviction_reserve(self, resource: str, capacity: int) -> int:
        signal = {MEMORY: MEMORY_AVAILABLE, EPHEMERAL_STORAGE: NODEFS_AVAILABLE}.get(resource, "")
        return self.hard.get(signal, Threshold()).of(capacity)

    def pod_capacity(self, capacity: Mapping[str, int]) -> int:
        most = capacity.get(PODS, DEFAULT_MAX_PODS) if self.max_pods is None else self.max_pods
        return min(most, capacity.get(CPU, 0) // 1000 * self.pods_per_core) if self.pods_per_core else most

    def deductions(self, resource: str, capacity: Mapping[str, int]) -> dict[str, int]:
        """What is taken from the capacity, by name and in order. Together they never take more than there is."""
        left = whole = capacity.get(resource, 0)
        huge_pages = sum(size for name, size in capacity.items() if name.startswith("hugepages-"))
        stopped = resource in self.stopped_device_plugins
        wanted = {
            "kube-reserved": self.kube_reserved.get(resource, 0),
            "system-reserved": self.system_reserved.get(resource, 0),
            "hard eviction threshold": self.eviction_reserve(resource, whole),
            "huge pages": huge_pages if resource == MEMORY else 0,
            "unhealthy devices": whole if stopped else self.unhealthy_devices.get(resource, 0),
        }
        taken = {}
        for name, value in wanted.items():
            if value := min(value, left):
                taken[name], left = value, left - value
        return taken

    def room(self, machine: ResourceList) -> tuple[ResourceList, ResourceList]:
        """The capacity and the allocatable that the kubelet of such a machine reports."""
        capacity = machine | {PODS: str(self.pod_capacity(amounts(machine)))}
        counts, allocatable = amounts(capacity), dict(capacity)
        for resource, whole in counts.items():
            if taken := sum(self.deductions(resource, counts).values()):
                allocatable[resource] = f"{whole - taken}{'m' if resource == CPU else ''}"
        return capacity, allocatable


def has_kubelet_settings(node: Node) -> bool:
    return not NODE_ANNOTATIONS.keys().isdisjoint(node.metadata.annotations)


def _reservation(text: str) -> dict[str, int]:
    given = pairs(text, "=", "cpu=100m,memory=1Gi")
    for name in given.keys() - {CPU, MEMORY, EPHEMERAL_STORAGE, PIDS}:
        raise InputError(f"{name[:40]!r} cannot be reserved; cpu, memory, ephemeral-storage and pid can")
    return {name: counted_amount(name, quantity) for name, quantity in given.items()}


def _by_signal(text: str, sign: str, example: str) -> dict[str, str]:
    given = pairs(text, sign, example)
    for signal in given:
        if signal not in SIGNALS and signal not in _UNMODELLED_SIGNALS:
            raise InputError(f"{signal[:40]!r} is not one of the signals {', '.join(SIGNALS)}")
    return given


def _threshold(text: str) -> Threshold:
    if not text.endswith("%"):
        return Threshold(counted_amount(MEMORY, text))
    if not 0 <= (share := parse_quantity(text[:-1]) / 100) <= 1:
        raise InputError(f"{text} is not between 0% and 100%")
    return Threshold(share=share % 1)  # To the kubelet, 100% turns a threshold off.


def _thresholds(text: str) -> dict[str, Threshold]:
    given = _by_signal(text, "<", "memory.available<500Mi,nodefs.available<10%")
    return {signal: _threshold(value) for signal, value in given.items()}


def _periods(text: str) -> dict[str, float]:
    return {signal: parse_duration(value) for signal, value in _by_signal(text, "=", "memory.available=1m").items()}


def _count(text: str) -> int:
    if not (text.isascii() and text.isdecimal() and len(text) < 10):
        raise InputError("must be a whole number of up to nine digits")
    return int(text)


def _switch(text: str) -> bool:
    if text not in ("true", "false"):
        raise InputError('must be "true" or "false"')
    return text == "true"


def _device(name: str) -> str:
    if "/" not in name:
        raise InputError(f"{name[:40]!r} is not a device plugin's resource, such as nvidia.com/gpu")
    return name.strip()


NODE_ANNOTATIONS: Parsers = {
    "ksched/kube-reserved": _reservation,
    "ksched/system-reserved": _reservation,
    "ksched/eviction-hard": _thresholds,
    "ksched/merge-default-eviction-settings": _switch,
    "ksched/eviction-soft": _thresholds,
    "ksched/eviction-soft-grace-period": _periods,
    "ksched/eviction-max-pod-grace-period": _count,
    "ksched/eviction-pressure-transition-period": parse_duration,
    "ksched/max-pods": _count,
    "ksched/pods-per-core": _count,
    "ksched/pid-max": _count,
    "ksched/unhealthy-devices": lambda text: {
        _device(name): _count(count) for name, count in pairs(text, "=", "nvidia.com/gpu=1").items()
    },
    "ksched/stopped-device-plugins": lambda text: tuple(_device(name) for name in text.split(",") if name),
    "ksched/system-usage": parse_usage,
}
