"""NodeResourcesFit: a node must have room for the pod's requests, and is scored by how full it would be."""

import numpy as np

from scheduler_core.arrays import Scores
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.config.args import NodeResourcesFitArgs
from scheduler_core.framework import (
    CycleState,
    FilterPlugin,
    PreFilterPlugin,
    PreScorePlugin,
    Rejection,
    ScorePlugin,
    Verdicts,
)
from scheduler_core.objects.quantity import PODS, amount
from scheduler_core.objects.requests import Amounts
from scheduler_core.plugins.scoring_strategies import loads, strategy_score
from scheduler_core.queue.events import ClusterEvent, Event, Hint, always

TOO_MANY_PODS = "Too many pods"


def shortage_reason(resource: str) -> str:
    return TOO_MANY_PODS if resource == PODS else f"Insufficient {resource}"


class NodeResourcesFit(PreFilterPlugin, FilterPlugin, PreScorePlugin, ScorePlugin):
    args: NodeResourcesFitArgs

    def filter(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Verdicts:
        for resource, request in self._checked(pod).items():
            short = nodes.free(resource) < request
            if not np.count_nonzero(short):
                continue
            reason = shortage_reason(resource)
            if resource != PODS:
                too_small = nodes.allocatable(resource) < request
                yield too_small, Rejection(reason, unresolvable=True)
                short &= ~too_small
            yield short, Rejection(reason)

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        strategy = self.args.scoring_strategy
        return nodes.local_scores(
            (self, pod.size), lambda rows: strategy_score(strategy, loads(strategy.resources, pod, rows, non_zero=True))
        )

    def hints(self) -> dict[str, Hint]:
        return {
            Event.NODE_ADD: self._could_hold,
            Event.NODE_ALLOCATABLE: self._could_hold,
            Event.ASSIGNED_POD_DELETE: always,
            Event.ASSIGNED_POD_SCALE_DOWN: _frees_what_it_needs,
            Event.POD_SCALE_DOWN: always,
        }

    def _checked(self, pod: PodInfo) -> Amounts:
        if not (self.args.ignored_resources or self.args.ignored_resource_groups):
            return pod.requests
        return {name: request for name, request in pod.requests.items() if not self._ignores(name)}

    def _ignores(self, resource: str) -> bool:
        """Only an extended resource can be ignored."""
        listed = resource in self.args.ignored_resources or resource.split("/")[0] in self.args.ignored_resource_groups
        return listed and "/" in resource and "kubernetes.io/" not in resource

    def _could_hold(self, pod: PodInfo, event: ClusterEvent) -> bool:
        """Whether the node would hold the pod when empty, and has gained something that the pod needs."""
        before, after = event.old.status.allocatable if event.old else {}, event.new.status.allocatable
        requests = self._checked(pod)
        room = {name: amount(name, after.get(name, 0)) for name in requests}
        gained = any(room[name] > amount(name, before.get(name, 0)) for name in requests)
        return gained and all(room[name] >= request for name, request in requests.items())


def _frees_what_it_needs(pod: PodInfo, event: ClusterEvent) -> bool:
    return any(event.new.requests.get(name, 0) < event.old.requests.get(name, 0) for name in pod.requests)
