"""NodeResourcesFit: a node must have room for the pod's requests, and is scored by how full it would be."""

from collections.abc import Hashable, Iterator

import numpy as np

from scheduler_core.arrays import Floats, Mask, Scores, has_any
from scheduler_core.cache import NodeView, PodInfo
from scheduler_core.config.args import NodeResourcesFitArgs
from scheduler_core.framework.explanation import OUT_OF_REACH, Advice, Curve, Effort, PodOnNode, Room, Situation
from scheduler_core.framework.handle import Handle
from scheduler_core.framework.interface import FilterPlugin, PreFilterPlugin, PreScorePlugin, ScorePlugin
from scheduler_core.framework.remedies import Edit, Edits, Lab, Obstacle, Origin
from scheduler_core.framework.results import CycleState, Rejection, Verdicts
from scheduler_core.objects.quantity import PODS, amount
from scheduler_core.objects.release_table import Behaviour
from scheduler_core.objects.requests import Amounts
from scheduler_core.plugins.extended_resources import backed_by_devices
from scheduler_core.plugins.node_resources.device_plugins import absence_words, absences
from scheduler_core.plugins.node_resources.device_remedies import start_plugin
from scheduler_core.plugins.node_resources.remedies import cut_weight, shrink
from scheduler_core.plugins.node_resources.request_index import RequestIndex, depends_on_other_nodes
from scheduler_core.plugins.node_resources.shortage import lacking, rooms, shortage_figures, shortage_of, too_big
from scheduler_core.plugins.node_resources.strategies import loads, strategy_curve, strategy_score
from scheduler_core.queue.events import ClusterEvent, Event, Hint, always
from scheduler_core.queue.hint_index import HintIndex, IndexedHints
from scheduler_core.records import Objection, Reason

_ALLOCATED = "`kubectl describe nodes` shows what is requested, under Allocated resources"


class NodeResourcesFit(PreFilterPlugin, FilterPlugin, PreScorePlugin, ScorePlugin, IndexedHints):
    args: NodeResourcesFitArgs
    stays_in_range = True
    score_label, score_meaning = "Fit", "By how full the node would be with the pod on it."
    advice = (
        Advice(
            r"Insufficient (cpu|memory|ephemeral-storage)(?![\w./-])",
            "Too little {0} is left unrequested. Requests count, not use, so a node may look idle.",
            f"Lower the pod's {{0}} request or those of others, or add a node. {_ALLOCATED}.",
        ),
        Advice(
            r"Too many pods|Insufficient pods(?![\w./-])",
            "The node runs as many pods as it may.",
            "Raise the kubelet's maxPods, which the network plugin's addresses may bound, or add a node.",
        ),
        Advice(
            r"Insufficient (\S+)",
            "The node has no {0} free, or none at all.",
            f"Check the name, and that the node offers it: a device needs its plugin running. {_ALLOCATED}.",
        ),
    )

    def __init__(self, args: NodeResourcesFitArgs, handle: Handle) -> None:
        super().__init__(args, handle)
        self._oversized_is_unresolvable = handle.release.has(Behaviour.OVERSIZED_PODS_ARE_UNRESOLVABLE)

    def filter(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Verdicts:
        requests, verdicts = self._checked(pod), []
        for resource in nodes.scarce(requests):
            short = nodes.free(resource) < requests[resource]
            if has_any(short):
                verdicts += self._shortage(resource, requests[resource], short, nodes)
        return verdicts

    def score(self, state: CycleState, pod: PodInfo, nodes: NodeView) -> Scores:
        strategy = self.args.scoring_strategy
        return strategy_score(strategy, loads(strategy.resources, pod, nodes, non_zero=True))

    def scored_totals(self) -> frozenset[str]:
        return frozenset(resource.name for resource in self.args.scoring_strategy.resources)

    def filters_each_node_alone(self, pod: PodInfo) -> bool:
        return backed_by_devices(self.handle).keys().isdisjoint(pod.requests)

    def equivalence_key(self, pod: PodInfo) -> Hashable:
        return pod.size, pod.priority, pod.pod.status.nominated_node_name, depends_on_other_nodes(pod)

    def new_hint_index(self) -> HintIndex:
        return RequestIndex(self.handle.cache, self._checked)

    def figures(self, reason: Reason, tried: PodOnNode) -> str:
        return shortage_figures(lacking(reason), tried)

    def arithmetic(self, score: int, tried: PodOnNode) -> str | Curve:
        return strategy_curve(self.args.scoring_strategy, score, tried, self.handle.release)

    def root_cause(self, situation: Situation) -> str:
        found = () if situation.refused else absences(self.handle, situation.pod, situation.objections)
        return " ".join(absence_words(self.handle, each, situation) for each in found)

    def room(self, situation: Situation) -> list[Room]:
        return rooms(self.handle.snapshot, situation.pod, situation.objections)

    def remedies(self, obstacle: Obstacle) -> Iterator[Edit]:
        return shrink(obstacle)

    def first_remedies(self, lab: Lab, origin: Origin, edits: Edits) -> Edits:
        """A node without a device counts as out of reach, so its device plugin is started first."""
        verdict = lab.verdict(edits)
        lab.enter(edits)
        found = list(absences(self.handle, verdict.pod, verdict.objections))
        return tuple(start_plugin(lab, origin, each, verdict.pod.requests[each.resource]) for each in found)

    def effort(self, objection: Objection, pod: PodInfo) -> Effort:
        snapshot, resource = self.handle.snapshot, lacking(objection.reason)
        if resource == PODS:
            return Effort()
        share: Floats = 1 - np.clip(snapshot.free[resource] / pod.requests[resource], 0, 1)
        return Effort(OUT_OF_REACH * (snapshot.allocatable[resource] == 0) + cut_weight(share))

    def lets_replicas_be_counted(self, pod: PodInfo) -> bool:
        return not (self.args.ignored_resources or self.args.ignored_resource_groups)

    def hints(self) -> dict[str, Hint]:
        return {
            Event.NODE_ADD: self._could_hold,
            Event.NODE_ALLOCATABLE: self._could_hold,
            Event.ASSIGNED_POD_DELETE: self._room_within_reach,
            Event.ASSIGNED_POD_SCALE_DOWN: _frees_what_it_needs,
            Event.POD_SCALE_DOWN: always,
        }

    def _shortage(self, resource: str, request: int, short: Mask, nodes: NodeView) -> list[tuple[Mask, Rejection]]:
        reason, snapshot = shortage_of(resource, request), nodes.snapshot
        if resource == PODS or snapshot.least_allocatable[resource] >= request:
            return [(short, Rejection(reason))]
        if "/" in resource and resource in backed_by_devices(self.handle):
            short &= nodes.allocatable(resource) > 0  # The other nodes are for DynamicResources to judge.
        elif short.all() and 0 < (largest := int(snapshot.allocatable[resource].max())) < request:
            reason = too_big(resource, request, largest)
        if not self._oversized_is_unresolvable:
            return [(short, Rejection(reason))]
        too_small = short & (nodes.allocatable(resource) < request)
        return [(too_small, Rejection(reason, unresolvable=True)), (short & ~too_small, Rejection(reason))]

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

    def _room_within_reach(self, pod: PodInfo, event: ClusterEvent) -> bool:
        """Whether the node that a pod has left can hold this one now, if need be by preempting."""
        cache = self.handle.cache
        node = cache.nodes.get(event.node)
        if node is None or event.node == pod.pod.status.nominated_node_name:
            return True  # With its victims gone, it may preempt elsewhere.
        preempts = min(cache.priorities, default=pod.priority) < pod.priority
        if preempts and (depends_on_other_nodes(pod) or event.old.pod.spec.affinity.pod_anti_affinity.required):
            return True  # The pod that left may have been what barred a preemption on another node.
        for resource, request in self._checked(pod).items():
            missing = request - node.allocatable.get(resource, 0) + node.requested.get(resource, 0)
            if missing > 0:
                lower = (other for other in node.pods if other.priority < pod.priority) if preempts else ()
                if missing > sum(other.requests.get(resource, 0) for other in lower):
                    return False
        return True


def _frees_what_it_needs(pod: PodInfo, event: ClusterEvent) -> bool:
    return any(event.new.requests.get(name, 0) < event.old.requests.get(name, 0) for name in pod.requests)
