"""Replicas that share their work get the records that they would get without it, while the cluster changes."""

import random

import numpy as np
import pytest

from scheduler_core.clusters.sandbox import Sandbox
from scheduler_core.config import load_config
from scheduler_core.framework import Rejection, normalized_by_max
from scheduler_core.manifests import read_objects
from scheduler_core.objects.meta import ObjectKey
from scheduler_core.objects.pod import Pod
from scheduler_core.plugins import registry_for
from scheduler_core.plugins.node_resources.fit import NodeResourcesFit
from scheduler_core.plugins.taint_toleration.plugin import TaintToleration
from scheduler_core.records import decision_json
from tests.support.builders import HOSTNAME, ZONE, World, configuration, manifest, node, pod, scores

WEB = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": HOSTNAME}
FAST = {"matchExpressions": [{"key": "disk", "operator": "In", "values": ["ssd"]}]}
REQUIRED, PREFERRED = (f"{kind}DuringSchedulingIgnoredDuringExecution" for kind in ("required", "preferred"))
NAMED = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n1"]}]}
SPREAD = WEB | {"topologyKey": ZONE, "maxSkew": 1, "nodeTaintsPolicy": "Honor"}
RULES = [
    {},
    {"image": "example.com/large:1"},
    {"ports": [{"containerPort": 80, "hostPort": 80}]},
    {"nodeSelector": {"disk": "ssd"}},
    {"tolerations": [{"key": "team", "operator": "Exists"}]},
    {"affinity": {"nodeAffinity": {PREFERRED: [{"weight": 3, "preference": FAST}]}}},
    {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [NAMED]}}}},
    {"affinity": {"podAntiAffinity": {REQUIRED: [WEB]}}},
    {"affinity": {"podAffinity": {PREFERRED: [{"weight": 5, "podAffinityTerm": WEB}]}}},
    {"topologySpreadConstraints": [SPREAD | {"whenUnsatisfiable": "DoNotSchedule"}]},
    {"topologySpreadConstraints": [SPREAD | {"whenUnsatisfiable": "ScheduleAnyway"}]},
    {"priorityClassName": "high"},
]
TAINTS = [[], [], [], [{"key": "team", "effect": "NoSchedule"}], [{"key": "spot", "effect": "PreferNoSchedule"}]]
IMAGES = [[], [{"names": ["example.com/large:1"], "sizeBytes": 900_000_000}]]


def sharing_nothing(kind):
    class Plain(kind):
        name = kind.name

        def scored_totals(self):
            return frozenset()

        def refuse(self, pod):
            return False

        filters_replicas_alike = scores_replicas_alike = prepares_replicas_alike = ignores_binding = refuse

    return Plain


def any_node(number, chance, *, plain):
    """While all nodes are `plain`, the scores that depend on them alone are one number."""
    if plain:
        return node(f"n{number}", zone=str(number % 3))
    labels, taints, images = {"disk": chance.choice(["ssd", "hdd"])}, chance.choice(TAINTS), chance.choice(IMAGES)
    cpu, cordoned = chance.choice("2468"), chance.random() < 0.2
    return node(
        f"n{number}", cpu, zone=str(number % 3), labels=labels, taints=taints, images=images, unschedulable=cordoned
    )


def run(seed, plugins):
    chance = random.Random(seed)
    sandbox, size = Sandbox(load_config(None), seed=seed, plugins=plugins), chance.choice([4, 9, 130])

    def apply(*manifests):
        sandbox.apply(read_objects(manifests, "test"))

    apply(manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=10))
    apply(*(any_node(number, chance, plain=seed % 2) for number in range(size)))
    for batch in range(12):
        rules, cpu, app = chance.choice(RULES), chance.choice(["100m", "1", "2"]), chance.choice(["web", "db"])
        apply(*(pod(f"p{batch}-{at}", cpu, labels={"app": app}, **rules) for at in range(6)))
        for _ in range(8):
            sandbox.step_cycle()
            if (draw := chance.random()) < 0.2:
                apply(any_node(chance.randrange(size + 1), chance, plain=False))
            elif draw < 0.3:
                sandbox.delete(ObjectKey("Pod", *chance.choice(list(sandbox.objects.of(Pod))).split("/")))
            elif draw < 0.33:
                apply(manifest("v1", "Service", f"s{batch}", "default", spec={"selector": {"app": app}}))
    return sandbox.take_journal().decisions


def whole_record(decision):
    scoring = decision.scoring
    raw = {each.plugin: scoring.raw(each).tolist() for each in scoring.plugins} if scoring else {}
    return decision_json(decision) | {"timings": list(decision.timings), "raw": raw, "ran": decision.filtering.plugins}


PLAIN = {name: sharing_nothing(kind) for name, kind in registry_for(load_config(None)).items()}


@pytest.mark.parametrize("seed", range(24))
def test_shared_work_changes_no_record(seed):
    shared, unshared = run(seed, None), run(seed, PLAIN)
    assert len(shared) > 50
    assert list(map(whole_record, shared)) == list(map(whole_record, unshared))


def test_pods_that_differ_in_any_rule_share_nothing_that_it_decides():
    def records(plugins):
        nodes = [node(f"n{at}", "64", zone=str(at % 2), labels={"disk": "hdd"}) for at in range(3)]
        nodes.append(node("n3", "64", zone="1", labels={"disk": "ssd"}, images=IMAGES[1]))
        nodes.append(node("n4", "64", zone="0", taints=TAINTS[3]))
        pods = [pod(f"p{at:02}", "1", labels={"app": "db"}, **rules) for at, rules in enumerate(RULES[:-1] * 3)]
        return list(map(whole_record, World(*nodes, *pods, plugins=plugins).run().decisions))

    assert records(None) == records(PLAIN)


def test_a_node_is_a_candidate_again_once_its_nominated_pod_has_gone():
    residents = [pod(f"old-{name}", "3", on=name, priority=0, terminationGracePeriodSeconds=60) for name in "abcde"]
    world = World(*map(node, "abcde"), *residents, *(pod(f"p{at}", "3", priority=5) for at in range(4)))
    for _ in range(3):
        world.sandbox.step_cycle()
    freed = world.pod("p0").status.nominated_node_name
    world.delete("Pod", "p0").sandbox.step_cycle()
    assert freed in [each.node for each in world.drain().attempts("p3")[0].preemption.candidates]


def test_a_node_is_no_candidate_once_it_is_tainted():
    residents = [pod(f"old-{name}", "3", on=name, priority=0, terminationGracePeriodSeconds=60) for name in "abcde"]
    config = configuration(plugins={"filter": {"enabled": [{"name": "NodeResourcesFit"}]}})
    world = World(*map(node, "abcde"), *residents, *(pod(f"p{at}", "3", priority=5) for at in range(4)), config=config)
    for _ in range(3):
        world.sandbox.step_cycle()
    tainted, spared = sorted(set("abcde") - {world.pod(f"p{at}").status.nominated_node_name for at in range(3)})
    world.apply(node(tainted, taints=TAINTS[3])).sandbox.step_cycle()
    assert [each.node for each in world.drain().attempts("p3")[0].preemption.candidates] == [spared]


def preempt(seed, plugins):
    """Full nodes whose pods take some time to leave, so that nominations stand while others preempt."""
    chance = random.Random(seed)
    few = {"minCandidateNodesPercentage": 1, "minCandidateNodesAbsolute": chance.choice([1, 3, 20])}

    def resident(name, at):
        grace = {"terminationGracePeriodSeconds": chance.choice([0, 2])}
        return pod(name, chance.choice(["500m", "1"]), on=f"n{at}", priority=chance.randrange(3), **grace)

    residents = [resident(f"old{at}-{each}", at) for at in range(16) for each in range(4)]
    nodes = [node(f"n{at}") for at in range(16)]
    # With NodeResourcesFit first, a full node is tried for preemption even if it has a taint.
    order = {"filter": {"enabled": [{"name": "NodeResourcesFit"}]}} if seed % 2 else {}
    config = configuration(args={"DefaultPreemption": few}, plugins=order)
    world = World(*nodes, *residents, config=config, plugins=plugins)
    for batch in range(5):
        cpu, priority, rules = (
            chance.choice("23"),
            chance.choice([2, 5]),
            chance.choice([{}, {}, *RULES[2:3], *RULES[7:8]]),
        )
        world.apply(*(pod(f"p{batch}-{at}", cpu, priority=priority, labels={"app": "web"}, **rules) for at in range(6)))
        for turn in range(7):
            world.sandbox.step_cycle()
            if (draw := chance.random()) < 0.2:
                world.apply(node(f"n{chance.randrange(17)}", chance.choice("34445"), taints=chance.choice(TAINTS[2:4])))
            elif draw < 0.3:
                world.apply(resident(f"late{batch}-{turn}", chance.randrange(16)))
            elif draw < 0.4:
                world.delete("Pod", chance.choice(list(world.sandbox.objects.of(Pod))).removeprefix("default/"))
    return world.run(10).decisions


@pytest.mark.parametrize("seed", range(12))
def test_replicas_that_preempt_find_the_same_candidates(seed):
    shared, unshared = preempt(seed, None), preempt(seed, PLAIN)
    assert sum(decision.outcome == "preempting" for decision in shared) > 5
    assert list(map(whole_record, shared)) == list(map(whole_record, unshared))


@pytest.mark.parametrize("rules", [RULES[0], RULES[3], RULES[7], RULES[9]])
def test_a_search_that_filters_only_the_nodes_ahead_ends_where_a_whole_one_would(rules):
    chance, size, start = random.Random(1), 700, 0
    nodes = [any_node(at, chance, plain=at % 350 < 250) for at in range(size)]
    for each in nodes:
        each["metadata"]["labels"].setdefault("disk", "ssd")
    replicas = [pod(f"p{at}", "3", labels={"app": "web"}, **rules) for at in range(25)]
    world = World(*nodes, *replicas, config=configuration(percentageOfNodesToScore=1))
    for at in range(25):
        fits = set(world.explain(f"p{at}").filtering.feasible.tolist())
        world.sandbox.step_cycle()
        filtering, ring = world.drain().decisions[-1].filtering, [(start + step) % size for step in range(size)]
        feasible = [row for row in ring if row in fits]
        assert filtering.feasible.tolist() == feasible[:100]
        assert filtering.examined.tolist() == ring[: ring.index(feasible[100])]
        start = feasible[100]


def test_a_plugin_is_asked_once_for_a_run_of_replicas_and_again_when_a_node_changes():
    asked = []

    class Counting(TaintToleration):
        name = "TaintToleration"
        filters_replicas_alike = TaintToleration.filters_replicas_alike

        def filter(self, state, pod, nodes):
            asked.append(pod.pod.metadata.name)
            return super().filter(state, pod, nodes)

    sandbox = Sandbox(load_config(None), plugins={Counting.name: Counting})
    sandbox.apply(read_objects([node("a"), node("b"), *(pod(f"p{at}") for at in range(9))], "test"))
    changes = {3: node("a", labels={"unread": "yes"}), 5: node("a", taints=TAINTS[3])}
    for at in range(9):
        if at in changes:
            sandbox.apply(read_objects([changes[at]], "test"))
        sandbox.step_cycle()
    assert asked == ["p0", "p1", "p5"]


def test_a_subclass_that_replaces_a_step_is_asked_about_every_pod():
    class ByName(NodeResourcesFit):
        name = "NodeResourcesFit"

        def normalize(self, state, pod, scores):
            return np.full(len(scores), int(pod.key[-1]))

    class NotTheLast(TaintToleration):
        name = "TaintToleration"

        def filter(self, state, pod, nodes):
            yield np.full(len(nodes), pod.key == "default/p4"), Rejection("node(s) were not for it")

    plugins = {each.name: each for each in (ByName, NotTheLast)}
    *placed, last = World(node("a"), node("b"), *(pod(f"p{at}") for at in range(5)), plugins=plugins).run().decisions
    assert [scores(each, "NodeResourcesFit")["a"] for each in placed] == [0, 1, 2, 3]
    assert last.outcome == "unschedulable"


@pytest.mark.parametrize(
    ("raw", "expected"),
    [([0, 1, 3], [0, 33, 100]), ([0.0, 1.0, 3.0], [0, 33, 100]), ([-3, 3], [-100, 100]), ([500, 1500], [33, 100])],
)
def test_any_raw_scores_are_normalised_by_the_same_arithmetic(raw, expected):
    assert normalized_by_max(np.array(raw)).tolist() == expected
    assert normalized_by_max(np.array(raw), reverse=True).tolist() == [100 - score for score in expected]
