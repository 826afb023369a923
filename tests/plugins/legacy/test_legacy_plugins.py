import pytest

from tests.plugins.legacy.clusters import (
    SERVICE,
    WEB,
    avoiding,
    custom_predicate,
    custom_priority,
    owned,
    reporting,
    under_policy,
)
from tests.support.builders import HOSTNAME, ZONE, World, configuration, feasible, node, pod, scores

ZONES = [node("x1", zone="x"), node("x2", zone="x"), node("y1", zone="y"), node("bare")]
SAME_ZONE = [custom_predicate(serviceAffinity={"labels": [ZONE]})]


def web_pods(*nodes, **fields):
    return [pod(f"web-{number}", on=name, labels=WEB, **fields) for number, name in enumerate(nodes)]


def test_selector_spread_weighs_the_zone_twice_as_much_as_the_node():
    elsewhere = pod("stranger", on="x2", labels=WEB, namespace="other")
    cluster = [*ZONES, SERVICE, *web_pods("x1", "x1", "y1", "bare"), elsewhere, pod("new", labels=WEB)]
    decision = under_policy(*cluster, priorities=["SelectorSpreadPriority"]).explain("new")
    assert scores(decision, "SelectorSpread") == {"x1": 0, "x2": 33, "y1": 50, "bare": 50}


@pytest.mark.parametrize(
    ("fields", "score"),
    [
        ({}, 100),
        (
            {
                "labels": WEB,
                "topologySpreadConstraints": [
                    {"maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "ScheduleAnyway"}
                ],
            },
            0,
        ),
    ],
    ids=["no siblings", "constraints of its own"],
)
def test_selector_spread_has_no_preference(fields, score):
    world = under_policy(*ZONES, SERVICE, *web_pods("x1"), pod("new", **fields), priorities=["SelectorSpreadPriority"])
    assert set(scores(world.explain("new"), "SelectorSpread").values()) == {score}


@pytest.mark.parametrize(
    ("others", "selector", "nodes"),
    [
        ([SERVICE], {}, ["bare", "x1", "x2", "y1"]),
        ([SERVICE, *web_pods("x2")], {}, ["x1", "x2"]),
        ([SERVICE, *web_pods("x2")], {ZONE: "y"}, ["y1"]),
        ([SERVICE, *web_pods("bare")], {}, ["bare", "x1", "x2", "y1"]),
        (web_pods("x2"), {}, ["bare", "x1", "x2", "y1"]),
    ],
    ids=["the first pod", "follows a peer", "the selector wins", "a peer without the label", "no Service"],
)
def test_service_affinity_filters(others, selector, nodes):
    world = under_policy(*ZONES, *others, pod("new", labels=WEB, nodeSelector=selector), predicates=SAME_ZONE)
    assert feasible(world.explain("new")) == nodes


def test_service_affinity_wakes_a_pod_when_its_peer_goes():
    nodes = [node("x1", zone="x", unschedulable=True), node("y1", zone="y")]
    world = under_policy(*nodes, SERVICE, *web_pods("x1"), pod("new", labels=WEB), predicates=SAME_ZONE).run()
    assert "1 node(s) didn't match service affinity" in world.attempts("new")[-1].message
    assert world.delete("Pod", "web-0").run(2).node_of("new") == "y1"


def test_preemption_does_not_evict_a_peer_where_another_would_still_keep_the_pod_out():
    peers = web_pods("x1", "y1", cpu="4")
    world = under_policy(
        *(node("x1", zone="x"), node("y1", zone="y"), SERVICE, *peers, pod("new", "1", labels=WEB, priority=5)),
        predicates=[*SAME_ZONE, "PodFitsResources"],
    )
    assert world.explain("new").outcome == "unschedulable"
    assert world.delete("Pod", "web-1").explain("new").outcome == "preempting"


def test_service_anti_affinity_scores_the_share_of_pods_elsewhere():
    cluster = [*ZONES, SERVICE, *web_pods("x1", "x1", "x2", "y1"), pod("new", labels=WEB)]
    decision = under_policy(*cluster, priorities=[custom_priority(serviceAntiAffinity={"label": ZONE})]).explain("new")
    assert scores(decision, "ServiceAffinity") == {"x1": 25, "x2": 25, "y1": 75, "bare": 0}


def test_node_label_works_from_a_v1_entry():
    args = {"presentLabels": [ZONE], "presentLabelsPreference": ["ssd", HOSTNAME], "absentLabelsPreference": ["old"]}
    config = configuration(plugins={"multiPoint": {"enabled": [{"name": "NodeLabel"}]}}, args={"NodeLabel": args})
    nodes = [node("a", zone="x", labels={"ssd": ""}), node("b", zone="x", labels={"old": ""}), node("c")]
    assert scores(World(*nodes, pod("new"), config=config).explain("new"), "NodeLabel") == {"a": 100, "b": 33}


@pytest.mark.parametrize(("kind", "score"), [("ReplicaSet", 0), ("StatefulSet", 100)])
def test_a_node_avoids_only_the_replica_controller_that_it_names(kind, score):
    broken = avoiding("broken")
    broken["metadata"]["annotations"] = dict.fromkeys(broken["metadata"]["annotations"], "{")
    nodes = [avoiding("named", kind), avoiding("other", kind, uid="another"), broken]
    decision = under_policy(*nodes, owned("new", kind), priorities=["NodePreferAvoidPodsPriority"]).explain("new")
    assert scores(decision, "NodePreferAvoidPods") == {"named": score, "other": 100, "broken": 100}


def test_least_and_most_requested_can_both_be_on():
    priorities = ["LeastRequestedPriority", {"name": "MostRequestedPriority", "weight": 2}]
    decision = under_policy(node("a"), node("b", "8", "16Gi"), pod("new", "2", "4Gi"), priorities=priorities).explain(
        "new"
    )
    assert scores(decision, "NodeResourcesLeastAllocated") == {"a": 50, "b": 75}
    assert scores(decision, "NodeResourcesMostAllocated") == {"a": 100, "b": 50}


def test_memory_pressure_turns_away_only_best_effort_pods_until_it_ends():
    pods = [pod("best-effort", "0"), pod("burstable", memory="1Mi")]
    world = under_policy(reporting("a", MemoryPressure="True"), *pods, predicates=["CheckNodeMemoryPressure"]).run()
    assert (world.node_of("best-effort"), world.node_of("burstable")) == (None, "a")
    assert world.apply(reporting("a", MemoryPressure="False")).run(2).node_of("best-effort") == "a"


@pytest.mark.parametrize(
    ("check_all", "reasons"),
    [(False, "1 node(s) had unavailable network."), (True, "1 Insufficient cpu, 1 node(s) had unavailable network.")],
)
def test_always_check_all_predicates_reports_every_failure(check_all, reasons):
    cluster = [reporting("a", NetworkUnavailable="True"), pod("new", "5")]
    world = under_policy(
        *cluster, predicates=["CheckNodeCondition", "PodFitsResources"], alwaysCheckAllPredicates=check_all
    )
    assert world.explain("new").message.startswith(f"0/1 nodes are available: {reasons}")


@pytest.mark.parametrize(("disabled", "chosen"), [(False, "a"), (True, None)])
def test_disable_preemption(disabled, chosen):
    cluster = [node("a"), pod("old", "4", on="a"), pod("new", "1", priority=5)]
    world = under_policy(*cluster, predicates=["PodFitsResources"], disablePreemption=disabled)
    assert world.run(5).node_of("new") == chosen


@pytest.mark.parametrize(("weight", "chosen"), [(1, "a"), (100, "b")])
def test_the_symmetric_weight_sets_how_hard_a_required_affinity_pulls(weight, chosen):
    term = {"labelSelector": {"matchLabels": WEB}, "topologyKey": HOSTNAME}
    liking = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 50, "podAffinityTerm": term}]}
    needing = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    pods = [
        pod("likes", on="a", affinity={"podAffinity": liking}),
        pod("needs", on="b", affinity={"podAffinity": needing}),
    ]
    world = under_policy(
        *(node("a"), node("b"), *pods, pod("new", labels=WEB)),
        priorities=["InterPodAffinityPriority"],
        hardPodAffinitySymmetricWeight=weight,
    )
    assert world.run().node_of("new") == chosen
