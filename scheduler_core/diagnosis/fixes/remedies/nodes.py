"""Cordons and taints; and, last of all, another node."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from msgspec.structs import replace

from scheduler_core.diagnosis.fixes.edits import NEW_NODE, Edit, Edits
from scheduler_core.diagnosis.fixes.lab import Lab
from scheduler_core.diagnosis.fixes.remedies.obstacle import Obstacle
from scheduler_core.diagnosis.nearness import OUT_OF_REACH, Nearness, is_daemon, repelling_taints
from scheduler_core.objects.meta import Condition, ObjectMeta
from scheduler_core.objects.node import HOSTNAME, UNSCHEDULABLE_TAINT, Node, NodeSpec, NodeStatus, Taint
from scheduler_core.objects.placement import Toleration
from scheduler_core.objects.pod import Pod, PodSpec
from scheduler_core.objects.quantity import CPU, MEMORY, amount, format_amount

SHAPES_TRIED = 4
_CONDITION = "node.kubernetes.io/"
# A pod that tolerated these would be bound to a node that cannot run it, or that is about to go.
_GOING = ("not-ready", "unreachable", "out-of-service", "network-unavailable")
_DEAD = (*(_CONDITION + state for state in _GOING), "ToBeDeletedByClusterAutoscaler", "karpenter.sh/disrupted")
_CONTROL_PLANE = ("node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master")


def uncordon(obstacle: Obstacle) -> Iterator[Edit]:
    def opened(node: Node) -> Node:
        # The node controller takes its taint off again.
        return replace(node, spec=NodeSpec(taints=tuple(x for x in node.spec.taints if x != UNSCHEDULABLE_TAINT)))

    name = obstacle.node_name
    cost = f"{name} takes any pod again, also if it is being drained"
    yield Edit("uncordon", f"cordon of {name}", f"uncordon {name}", cost, 4, altered=((obstacle.node, opened),))


def tolerate(obstacle: Obstacle) -> Iterator[Edit]:
    taints = repelling_taints(obstacle.node.spec.taints, obstacle.verdict.pod.pod)
    if not taints or any(taint.key in _DEAD for taint in taints):
        return
    taint = taints[0]
    toleration = Toleration(taint.key, "Equal" if taint.value else "Exists", taint.value, taint.effect)

    def change(spec: PodSpec) -> PodSpec:
        return replace(spec, tolerations=(*spec.tolerations, toleration))

    text = f"{taint.key}{taint.value and '='}{taint.value}:{taint.effect}"
    yield Edit("toleration", text, f"tolerate the taint {text}", *_price(taint), change)


def _price(taint: Taint) -> tuple[str, float]:
    if taint.key in _CONTROL_PLANE:
        return "may run beside the control plane, and compete with it", 7
    if taint.key.startswith(_CONDITION):
        return f"may run on nodes marked {taint.key.removeprefix(_CONDITION)}, and soon be evicted", 10
    return f"may run on nodes that are set aside for {taint.key}{taint.value and '='}{taint.value}", 3


def new_nodes(lab: Lab, edits: Edits, *, anything: bool) -> Iterator[Edit]:
    """Copies of nodes that would hold the pod if empty. With `anything`, also if their labels or taints bar it."""
    verdict, snapshot = lab.verdict(edits), lab.snapshot
    if is_daemon(lab.pod):
        return
    lab.enter(edits)
    lasting = [each for each in verdict.objections if each.unresolvable and each.plugin != "NodeUnschedulable"]
    distance = Nearness(snapshot, verdict.pod, lasting).distance
    # Where it is spread unevenly or unwelcome, an empty node in the same zone may be as bad.
    crowded = sum(each.nodes for each in verdict.objections if each.plugin in ("PodTopologySpread", "InterPodAffinity"))
    order = np.lexsort((snapshot.allocatable[MEMORY], snapshot.allocatable[CPU], distance * 0 + crowded, distance))
    models: dict[object, Node] = {}
    for row in order[distance[order] < (OUT_OF_REACH if anything else 1)].tolist():
        node = snapshot.nodes[snapshot.names[row]]
        if len(models) < SHAPES_TRIED and not any(
            key in node.metadata.labels for key in _CONTROL_PLANE[: 2 * (len(snapshot) > 1)]
        ):
            models.setdefault((node.zone, snapshot.allocatable[CPU][row], node.spec.taints), node)
    for model in models.values():
        yield _copy_of(lab, model)


def _copy_of(lab: Lab, model: Node) -> Edit:
    like = model.metadata.name
    name = next(name for number in count(1) if lab.original(Node, name := f"new-node-{number}") is None)
    labels = {key: name if key == HOSTNAME or value == like else value for key, value in model.metadata.labels.items()}
    taints = tuple(each for each in model.spec.taints if not each.key.startswith(_CONDITION) and each.key not in _DEAD)
    status = NodeStatus(model.status.capacity, model.status.allocatable, (Condition("Ready", "True"),))
    node = Node(ObjectMeta(name, labels=labels), NodeSpec(taints=taints), status)
    # Its daemons come first, and take their room.
    residents = sorted(
        (info.pod for info in lab.scheduler.handle.cache.nodes[like].pods), key=lambda pod: pod.full_name
    )
    daemons = tuple(
        Pod(replace(pod.metadata, name=f"{pod.metadata.name}-{name}"), replace(pod.spec, node_name=name))
        for pod in residents
        if is_daemon(pod)
    )
    cpu, memory = (format_amount(each, amount(each, status.allocatable.get(each, 0))) for each in (CPU, MEMORY))
    cost = f"one more node to pay for, with {cpu} CPU and {memory} memory"
    summary = f"add a node like {like}" + (f" in {model.zone[1]}" if model.zone[1] else "")
    return Edit(NEW_NODE, NEW_NODE, summary, cost, 20, added=(node,), follows=daemons)
