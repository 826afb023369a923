"""The controller manager: it plans inputs, and tells each controller and kubelet of the changes that concern it."""

from collections.abc import Iterable

from scheduler_core.controlplane.apiserver.draft import Plan
from scheduler_core.controlplane.autoscaling.controller import AutoscalerController
from scheduler_core.controlplane.controllers.budgets import Budgets
from scheduler_core.controlplane.controllers.device_taints import DeviceTaintEviction
from scheduler_core.controlplane.controllers.evictions import Drains, TaintEviction
from scheduler_core.controlplane.controllers.node_lifecycle import NodeLifecycle, is_ready
from scheduler_core.controlplane.controllers.resource_claims import ResourceClaimController
from scheduler_core.controlplane.controllers.volumes import VolumeController
from scheduler_core.controlplane.controllers.workloads import Workloads
from scheduler_core.controlplane.kubelet import EvictionManager, PodWorkers
from scheduler_core.controlplane.plane import ControlPlane
from scheduler_core.controlplane.planning import plan
from scheduler_core.objects.annotations import POD_ANNOTATIONS, STATE
from scheduler_core.objects.bundle import Bundle
from scheduler_core.objects.meta import KubeObject, ObjectKey
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.policy import PodDisruptionBudget
from scheduler_core.scheduler import Scheduler


class ControllerManager:
    def __init__(self, plane: ControlPlane, scheduler: Scheduler, unsynced: Iterable[ObjectKey] = ()) -> None:
        self._plane = plane
        # The workloads, budgets and draining nodes that need a sync. That waits until the active queue is empty,
        # because a sync after each binding would take time quadratic in a workload's size.
        self.unsynced = set(unsynced)
        self.volumes = VolumeController(plane)
        self.workloads = Workloads(plane, self.unsynced)
        self.budgets = Budgets(plane, self.unsynced)
        self.drains = Drains(plane, self.budgets, self.unsynced)
        self.nodes = NodeLifecycle(plane)
        self.taints = TaintEviction(plane)
        self.autoscaler = AutoscalerController(plane, scheduler, self.nodes, self.budgets)
        self._claims = ResourceClaimController(plane)
        self._device_taints = DeviceTaintEviction(plane, self.taints)
        self._workers = PodWorkers(plane)
        self._evictions = EvictionManager(plane)
        self._special_nodes: set[str] = set()  # Nodes with a state or a NoExecute taint, where every pod needs timers.
        for node in plane.objects.of(Node).values():
            self._watch(node.metadata.name, None, node)
        for pod in plane.objects.of(Pod).values():
            if _has_behaviour(pod) or pod.terminating:
                self._workers.arm(pod)
                self._evictions.on_pod(None, pod)
        plane.on_pod, plane.on_other, plane.bind_volumes = self._on_pod, self._on_other, self.volumes.write
        plane.reserve_claims, plane.deallocate_claim = self._claims.reserve, self._claims.deallocate

    def has_work(self) -> bool:
        return self.volumes.has_work() or self._claims.has_work()

    def work(self) -> None:
        """What the controllers of volumes and of resource claims have queued."""
        self.volumes.work()
        if self._claims.has_work():
            self._claims.work()

    def plan(self, bundle: Bundle, *, at_once: bool = False, as_kubectl: bool = False, force: bool = False) -> Plan:
        """What applying it would change. With `at_once`, a rollout goes straight to its end."""
        plane = self._plane
        running = None if at_once else plane.pods.by_owner
        planned = plan(
            bundle, plane.objects, plane.timestamp, running, as_kubectl=as_kubectl, force=force, release=plane.release
        )
        edited = (self.nodes.edited(obj) if isinstance(obj, Node) else obj for obj in planned.put)
        planned.put = [obj for obj in edited if not isinstance(obj, Node) or obj != plane.objects.get(obj.key)]
        return planned

    def sync(self) -> None:
        """Syncs each unsynced object once. The changes may call for another round."""
        for key in sorted(self.unsynced):
            self.unsynced.discard(key)
            if key.kind == "Node":
                self.drains.sync(key.name)
            elif key.kind == "PodDisruptionBudget":
                self.budgets.sync(key)
            else:
                self.workloads.sync(key)

    def _on_pod(self, old: Pod | None, new: Pod | None) -> None:
        """Runs for every binding, so it must cost only a few comparisons for an ordinary pod."""
        if old and new and old.metadata.uid != new.metadata.uid:
            self._on_pod(old, None)
            old = None
        if (pod := new or old) is None:
            return
        meta, node = pod.metadata, pod.spec.node_name
        if pod.claims_devices:
            self._claims.on_pod(old, new)
            self._device_taints.arm(pod.full_name)
        if self.autoscaler.has_pools:
            self.autoscaler.on_change(old, new)
        if self.budgets.exist:
            self.budgets.on_pod(old, new)
        if meta.owner_references:
            self.workloads.on_pod(old, new)
        if self.workloads.refused and old and (new is None or new.finished):
            self.workloads.retry(meta.namespace)
        if not node:
            return
        behaves = bool(meta.annotations) and _has_behaviour(pod)
        if behaves or node in self._evictions.watched:
            self._evictions.on_pod(old, new)
        if node in self._special_nodes:
            self.taints.arm(pod.full_name)
            self.drains.on_pod(node)
        may_not_start = pod.spec.volumes or pod.spec.os
        if (
            node in self._special_nodes
            or behaves
            or may_not_start
            or meta.deletion_timestamp
            or (old and old.metadata.annotations and _has_behaviour(old))
        ):
            self._workers.on_pod(old, new)

    def _on_other(self, old: KubeObject | None, new: KubeObject | None) -> None:
        if isinstance(old, Node) and isinstance(new, Node) and self._is_routine(old, new):
            self.volumes.retry()
            if self.autoscaler.has_pools:
                self.autoscaler.on_change(old, new)
            return
        obj = new or old
        self.volumes.notice(old, new)
        self.autoscaler.on_change(old, new)
        self._claims.on_other(old, new)
        self._device_taints.on_other(old, new)
        self.workloads.on_other(old, new)
        if isinstance(obj, Node):
            node, former = new if isinstance(new, Node) else None, old if isinstance(old, Node) else None
            self._watch(obj.metadata.name, former, node)
            self.drains.on_pod(obj.metadata.name)
        elif isinstance(obj, PodDisruptionBudget):
            self.budgets.on_budget(old, new)
            self.drains.retry()
        elif old and new and self.budgets.exist:
            self.budgets.on_workload(old, new)

    def _is_routine(self, old: Node, new: Node) -> bool:
        """Whether the other controllers would find nothing to do, as for a new label or image on a healthy node."""
        name = new.metadata.name
        if name in self._special_nodes or name in self._evictions.watched:
            return False
        return (
            old.metadata.annotations == new.metadata.annotations
            and (old.metadata.labels == new.metadata.labels or old.zone == new.zone)
            and (old.status.conditions == new.status.conditions or is_ready(old) == is_ready(new))
            and (old.spec.taints == new.spec.taints or not _evicts(new))
        )

    def _watch(self, name: str, old: Node | None, node: Node | None) -> None:
        is_special = node and (STATE in node.metadata.annotations or _evicts(node))
        self.nodes.on_node(old, node)
        self.drains.on_node(name, node)
        self._evictions.on_node(name, node)
        if is_special or name in self._special_nodes:
            for pod in self._plane.pods.on_node(name):
                self.taints.arm(pod.full_name)
                self._workers.arm(pod)
        (self._special_nodes.add if is_special else self._special_nodes.discard)(name)


def _has_behaviour(pod: Pod) -> bool:
    return not pod.metadata.annotations.keys().isdisjoint(POD_ANNOTATIONS)


def _evicts(node: Node) -> bool:
    return any(taint.effect == "NoExecute" for taint in node.spec.taints)
