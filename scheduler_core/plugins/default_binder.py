"""DefaultBinder: asks the cluster to bind the pod."""

from scheduler_core.cache import PodInfo
from scheduler_core.effects import Bind
from scheduler_core.framework import BindPlugin, CycleState


class DefaultBinder(BindPlugin):
    def bind(self, state: CycleState, pod: PodInfo, node: str) -> None:
        self.handle.effects.append(Bind(pod.pod, node))
