"""The autoscaler of a sandbox. All that it has under way stands in its nodes' state, so a restart goes on with it.

pods wait ──scan──▶ booting ──boot time──▶ in service ──scan──▶ unneeded ──unneeded time──▶ leaving ──drain──▶ gone
"""

import math
from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack
from functools import partial

from msgspec.structs import replace

from scheduler_core.controlplane.apiserver.identity import made_here
from scheduler_core.controlplane.autoscaling.holds import Holds, has_to_move, utilization
from scheduler_core.controlplane.autoscaling.machines import Machine, new_node, shape_of
from scheduler_core.controlplane.autoscaling.pools import Pool, find_pools
from scheduler_core.controlplane.autoscaling.scale_down import ScaleDown
from scheduler_core.controlplane.autoscaling.scale_up import ScaleUp, admitted, free_names
from scheduler_core.controlplane.autoscaling.simulator import Simulator
from scheduler_core.controlplane.controllers.budgets import Budgets
from scheduler_core.controlplane.controllers.garbage_collector import plan_deletion
from scheduler_core.controlplane.controllers.node_lifecycle import NodeLifecycle
from scheduler_core.controlplane.node_state import state_of, with_state
from scheduler_core.controlplane.plane import ControlPlane
from scheduler_core.objects.meta import KubeObject, ObjectMeta
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod, is_daemon
from scheduler_core.objects.pools import POOL_KINDS, NodeGroup, NodeGroupStatus
from scheduler_core.objects.release_table import Behaviour
from scheduler_core.scheduler import Scheduler

# Cluster Autoscaler's defaults.
SCAN_SECONDS, MOST_CANDIDATES = 10, 30
_SCAN, _DUE = ("autoscaler", "scan"), ("autoscaler", "unneeded")


class AutoscalerController:
    def __init__(self, plane: ControlPlane, scheduler: Scheduler, nodes: NodeLifecycle, budgets: Budgets) -> None:
        self._plane, self._scheduler, self._lifecycle, self._budgets = plane, scheduler, nodes, budgets
        self._nodes = plane.objects.of(Node)
        self._simulator: Simulator | None = None
        self.grows = self.shrinks = True
        self.lost_zones: Collection[str] = ()  # No node comes in these.
        self.added: dict[str, Machine] = {}  # The nodes that it has added, and that still stand.
        self.has_pools = False
        for obj in (each for kind in (*POOL_KINDS, Node) for each in plane.objects.of(kind).values()):
            self.on_change(obj, obj)

    def on_change(self, old: KubeObject | None, new: KubeObject | None) -> None:
        plane = self._plane
        if isinstance(obj := new or old, POOL_KINDS):
            self.has_pools = any(plane.objects.of(kind) for kind in POOL_KINDS)
        elif isinstance(obj, Node):
            name, boots_at = obj.metadata.name, state_of(obj if new else None).boots_at
            plane.timers.set(("boot", name), math.inf if boots_at is None else boots_at, partial(self._booted, name))
            if new is None:
                self.added.pop(name, None)
        if self.has_pools and _SCAN not in plane.timers and (self.shrinks or self.grows):
            plane.timers.set(_SCAN, (plane.now // SCAN_SECONDS + 1) * SCAN_SECONDS, self._scan)

    def simulator(self) -> Simulator:
        """Brought up to date."""
        self._simulator = self._simulator or Simulator(self._scheduler)
        self._simulator.follow(self._plane.objects)
        return self._simulator

    def scale_up(self, pools: Sequence[Pool] = ()) -> ScaleUp:
        """`pools` take the place of the cluster's own."""
        pools = pools or list(find_pools(self._plane.objects).values())
        return ScaleUp(self._plane, self.simulator(), pools, self.lost_zones)

    def holds(self) -> Holds:
        expire = self._plane.release.has(Behaviour.SYSTEM_PODS_HOLD_A_NODE_FOR_AN_HOUR)
        return Holds(self._budgets, self._plane.now, system_pods_expire=expire)

    def launch(self, machines: Iterable[Machine]) -> None:
        plane, pools = self._plane, find_pools(self._plane.objects)
        for machine in machines:
            name = next(free_names(machine.pool, plane))
            node, others = new_node(machine, name, plane)
            # Even with no boot time the daemons must come first, so a moment passes.
            state = replace(state_of(node), boots_at=plane.now + max(pools[machine.pool].boot_seconds, 1))
            node = with_state(replace(node, spec=replace(node.spec, unschedulable=True)), state)
            for obj in admitted([node, *others], plane):
                plane.put(obj)
            self.added[name] = machine
            plane.report(name, "TriggeredScaleUp", f"The pool {machine.pool} adds {name}, which is booting")

    def _booted(self, name: str) -> None:
        node = self._nodes[name]
        self._plane.put(with_state(node, replace(state_of(node), boots_at=None)))
        self._lifecycle.uncordon(name)

    def _scan(self) -> None:
        waiting = [entry.pod.pod for _, entry in sorted(self._scheduler.view.entries.items())]
        waiting = [pod for each in waiting if (pod := self._plane.current(each)) and _needs_a_node(pod)]
        if waiting and self.grows:
            self.launch(self.scale_up().plan(waiting))
        if self.shrinks:
            self._scale_down(waiting)

    def _scale_down(self, waiting: list[Pod]) -> None:
        plane, pools = self._plane, find_pools(self._plane.objects)
        members = {node.metadata.name: pool for pool in pools.values() for node in pool.nodes}
        # One thing at a time: pods that are on their way would make the room look larger than it is.
        if leaving := [name for name in members if state_of(self._nodes[name]).leaving]:
            for name in leaving:
                self._go_on_leaving(self._nodes[name], members[name])
            return
        if any(state_of(node).boots_at is not None for node in self._nodes.values()):
            return
        unneeded, due = self._unneeded(members, waiting), dict[str, float]()
        for name, pool in members.items():
            state = state_of(node := self._nodes[name])
            since = (
                None if name not in unneeded else plane.now if state.unneeded_since is None else state.unneeded_since
            )
            if since != state.unneeded_since:
                plane.put(with_state(node, replace(state, unneeded_since=since)))
            if since is not None:
                due[name] = since + pool.unneeded_seconds
        ready = [name for name in unneeded if due[name] <= plane.now]
        empty = [name for name in ready if not any(map(has_to_move, plane.pods.on_node(name)))]
        for name in empty or ready[:1]:
            plane.report(name, "ScaleDown", f"{name} is not needed, so the pool {members[name].name} drains it")
            plane.put(with_state(node := self._nodes[name], replace(state_of(node), leaving=True)))
            self._lifecycle.cordon(name, drain=True)
        plane.timers.set(_DUE, min((time for time in due.values() if time > plane.now), default=math.inf), self._scan)

    def _unneeded(self, members: dict[str, Pool], waiting: list[Pod]) -> list[str]:
        if not (names := [name for name, pool in members.items() if _may_be_removed(self._nodes[name], pool)]):
            return []
        scale_up, holds = self.scale_up(), self.holds()
        simulator, usage = scale_up.simulator, scale_up.simulator.view.nodes
        with ExitStack() as undo:
            scale_up.without_room(waiting, undo)
            names.sort(
                key=lambda name: (state_of(self._nodes[name]).unneeded_since is None, utilization(usage[name])[1])
            )
            free = (name for name in names if not holds.on(self._nodes[name], usage[name], members[name]))
            candidates = [name for name, _ in zip(free, range(MOST_CANDIDATES), strict=False)]
            removal = ScaleDown(simulator, candidates, undo)
            return [name for name in candidates if not removal.remove(self._nodes[name], members[name])]

    def _go_on_leaving(self, node: Node, pool: Pool) -> None:
        plane, name, state = self._plane, node.metadata.name, state_of(node)
        if not node.spec.unschedulable:  # A person has uncordoned it.
            plane.put(with_state(node, replace(state, leaving=False, unneeded_since=None)))
        elif not state.draining:
            self._remember_shape(node, pool)
            plane.report(name, "ScaleDown", f"The pool {pool.name} has removed {name}")
            plane.carry_out(plan_deletion(node.key, plane.objects, plane.timestamp))

    def _remember_shape(self, node: Node, pool: Pool) -> None:
        group = self._plane.objects.of(NodeGroup).get(pool.name) or NodeGroup(ObjectMeta(pool.name))
        others = [each for each in pool.nodes if each.metadata.name in self._nodes and each.key != node.key]
        if shape_of(node) not in map(shape_of, (*others, *group.status.former_nodes)):
            former = Node(ObjectMeta(node.metadata.name, labels=node.metadata.labels), node.spec, node.status)
            self._plane.put(replace(group, status=NodeGroupStatus((*group.status.former_nodes, former))))


def _needs_a_node(pod: Pod) -> bool:
    failure = pod.status.condition("PodScheduled")
    is_unschedulable = failure is not None and failure.reason == "Unschedulable" and not pod.spec.node_name
    return is_unschedulable and not (pod.status.nominated_node_name or pod.terminating or is_daemon(pod))


def _may_be_removed(node: Node, pool: Pool) -> bool:
    """A dump's nodes stay unless a file of pools or a manifest says otherwise: its real autoscaler has kept them."""
    is_described = pool.settings.max is not None or (pool.node_pool is not None and made_here(pool.node_pool))
    return bool(pool.autoscaler) and (is_described or made_here(node)) and not node.spec.unschedulable
