"""Each row: a cluster in which `p` does not fit, a change that cannot help, and one that does."""

import pytest

from scheduler_core.queue import Lane
from tests.support.builders import HOSTNAME, ZONE, World, node, pod

TAINT = [{"key": "gpu", "effect": "NoSchedule"}]
PORT = [{"containerPort": 80, "hostPort": 80}]
DB, WEB = {"app": "db"}, {"app": "web"}


def rule(kind, labels):
    term = {"labelSelector": {"matchLabels": labels}, "topologyKey": HOSTNAME}
    return {kind: {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


SPREAD = [
    {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": WEB}}
]
BYSTANDER = pod("bystander", on="a")
ROWS = {
    "a node large enough": ([node("a", "1"), pod("p", "2")], node("b", "1"), node("c", "2"), "NodeAdd"),
    "more of what it needs": (
        [node("a", "1"), pod("p", "2")],
        node("a", "1", "64Gi"),
        node("a", "2", "64Gi"),
        "NodeUpdateNodeAllocatable",
    ),
    "room set free": ([node("a"), pod("x", "3", on="a"), pod("p", "2")], BYSTANDER, "x", "AssignedPodDelete"),
    "an uncordon": (
        [node("a", unschedulable=True), pod("p")],
        node("b", unschedulable=True),
        node("a", unschedulable=False),
        "NodeUpdateNodeTaint",
    ),
    "a taint lifted": (
        [node("a", taints=TAINT), pod("p")],
        node("b", taints=TAINT),
        node("a", taints=[]),
        "NodeUpdateNodeTaint",
    ),
    "a matching label": (
        [node("a"), pod("p", nodeSelector={"disk": "ssd"})],
        node("a", labels={"disk": "hdd"}),
        node("a", labels={"disk": "ssd"}),
        "NodeUpdateNodeLabel",
    ),
    "its port set free": (
        [node("a"), BYSTANDER, pod("x", on="a", ports=PORT), pod("p", ports=PORT)],
        "bystander",
        "x",
        "AssignedPodDelete",
    ),
    "the company it needs": (
        [node("a"), pod("p", affinity=rule("podAffinity", DB))],
        BYSTANDER,
        pod("db", on="a", labels=DB),
        "AssignedPodAdd",
    ),
    "the pod it avoids leaves": (
        [node("a"), BYSTANDER, pod("db", on="a", labels=DB), pod("p", affinity=rule("podAntiAffinity", DB))],
        "bystander",
        "db",
        "AssignedPodDelete",
    ),
    "the pod that avoids it leaves": (
        [node("a"), BYSTANDER, pod("db", on="a", affinity=rule("podAntiAffinity", WEB)), pod("p", labels=WEB)],
        "bystander",
        "db",
        "AssignedPodDelete",
    ),
    "the other zone catches up": (
        [
            node("a", zone="1"),
            node("b", zone="2", taints=TAINT),
            pod("x", on="a", labels=WEB),
            pod("p", labels=WEB, topologySpreadConstraints=SPREAD),
        ],
        BYSTANDER,
        pod("y", on="b", labels=WEB),
        "AssignedPodAdd",
    ),
}


def change(world, what):
    return world.delete("Pod", what) if isinstance(what, str) else world.apply(what)


@pytest.mark.parametrize(("cluster", "useless", "helpful", "cause"), ROWS.values(), ids=ROWS)
def test_only_an_event_that_may_help_wakes_a_pod(cluster, useless, helpful, cause):
    world = World(*cluster).run(20)
    assert change(world, useless).lane_of("p") is Lane.UNSCHEDULABLE
    assert change(world, helpful).moves("p")[-1] == (Lane.ACTIVE, cause)
    assert world.run().node_of("p")
