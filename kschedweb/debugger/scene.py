"""The cluster as one decision saw it, read from history a node at a time."""

from functools import cached_property

from kschedweb.history import queries
from kschedweb.history.models import Transition, Victim
from kschedweb.runtime.models import Cluster
from scheduler_core.cache import PodInfo
from scheduler_core.config import Profile, load_config
from scheduler_core.diagnosis.narration import Tenants
from scheduler_core.errors import InputError
from scheduler_core.objects.meta import ObjectKey
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.policy import PodDisruptionBudget
from scheduler_core.queue import Lane
from scheduler_core.records import Decision

# How far before a cycle to look for pods that were still being bound: a thousand pods, in a few milliseconds.
RECENT_TRANSITIONS = 4000
RECENT_VICTIMS = 50


class RecordedScene:
    def __init__(self, cluster: Cluster, decision: Decision, seq: int) -> None:
        """`seq` is the frame in which the decision was stored."""
        self._cluster = cluster
        self._decision = decision
        self._seq = seq
        self._nodes: dict[str, Node | None] = {}
        self._tenants: dict[str, Tenants] = {}

    @cached_property
    def pod(self) -> PodInfo | None:
        pod = self._pod(self._decision.pod)
        return PodInfo.of(pod) if pod else None

    @cached_property
    def profile(self) -> Profile | None:
        """None once the configuration has changed."""
        try:
            config = load_config(self._cluster.config)
        except InputError:
            return None
        if config.version != self._decision.config_version:
            return None
        return next((each for each in config.profiles if each.scheduler_name == self._decision.profile), None)

    def node(self, name: str) -> Node | None:
        if name not in self._nodes:
            node = queries.object_at(self._cluster, ObjectKey("Node", "", name), self._decision.revision)
            self._nodes[name] = node if isinstance(node, Node) else None
        return self._nodes[name]

    def tenants(self, node: str) -> Tenants:
        if node not in self._tenants:
            bound = queries.pods_on_node(self._cluster, node, revision=self._decision.revision)
            assumed = self._unbound([pod for pod, target in self._binding.items() if target == node])
            nominated = [
                pod
                for pod in self._unbound(self._preemptors(node))
                if pod.status.nominated_node_name == node and pod.full_name not in self._binding
            ]
            self._tenants[node] = Tenants(*map(_taking_room, (bound, assumed, nominated)))
        return self._tenants[node]

    def budget(self, full_name: str) -> PodDisruptionBudget | None:
        key = ObjectKey("PodDisruptionBudget", *full_name.split("/", 1))
        budget = queries.object_at(self._cluster, key, self._decision.revision)
        return budget if isinstance(budget, PodDisruptionBudget) else None

    @cached_property
    def _binding(self) -> dict[str, str]:
        """The pods that the cache assumed as the cycle began, and their nodes. No stored object says so."""
        moves, decision = Transition.objects.filter(cluster=self._cluster).order_by("-pk"), self._decision
        pops = moves.filter(pod=decision.pod, target=Lane.CYCLE, clock=decision.time, seq__lte=self._seq)
        if (pop := pops.values_list("pk", flat=True).first()) is None:
            return {}
        earlier = moves.filter(pk__lt=pop).values_list("pod", "target", "node")[:RECENT_TRANSITIONS]
        latest = {pod: (lane, node) for pod, lane, node in reversed(list(earlier))}
        return {pod: node for pod, (lane, node) in latest.items() if lane == Lane.BINDING}

    def _preemptors(self, node: str) -> list[str]:
        victims = Victim.objects.filter(cluster=self._cluster, node=node).order_by("-pk")
        earlier = victims.filter(decision__revision__lt=self._decision.revision)
        return list(dict.fromkeys(earlier.values_list("decision__pod", flat=True)[:RECENT_VICTIMS]))

    def _unbound(self, names: list[str]) -> list[Pod]:
        return [pod for pod in map(self._pod, names) if pod and not pod.spec.node_name]

    def _pod(self, full_name: str) -> Pod | None:
        pod = queries.object_at(self._cluster, ObjectKey("Pod", *full_name.split("/", 1)), self._decision.revision)
        return pod if isinstance(pod, Pod) else None


def _taking_room(pods: list[Pod]) -> list[PodInfo]:
    return [PodInfo.of(pod) for pod in pods if pod.status.phase not in ("Succeeded", "Failed")]
