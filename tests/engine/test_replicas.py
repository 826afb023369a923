"""What one replica has prepared stands for the next only while all that it read is as it was."""

import random

import pytest

from scheduler_core.manifests import read_objects
from scheduler_core.objects.pod import Pod
from scheduler_core.plugins.inter_pod_affinity.plugin import NOT_APART, UNWELCOME, InterPodAffinity
from scheduler_core.records import decision_json
from tests.engine.test_shared_work import PLAIN, PREFERRED, REQUIRED, SPREAD, TAINTS, WEB, whole_record
from tests.support.builders import ZONE, World, configuration, manifest, node, pod

IN_TEAM = WEB | {"namespaceSelector": {"matchLabels": {"team": "a"}}}
DB = {"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": ZONE}
RULES = [
    {},
    {"affinity": {"podAntiAffinity": {REQUIRED: [WEB]}}},
    {"affinity": {"podAntiAffinity": {REQUIRED: [IN_TEAM]}}},
    {"affinity": {"podAffinity": {REQUIRED: [DB]}}},
    {"affinity": {"podAffinity": {PREFERRED: [{"weight": 5, "podAffinityTerm": DB}]}}},
    {"topologySpreadConstraints": [SPREAD | {"whenUnsatisfiable": "DoNotSchedule"}]},
    {"topologySpreadConstraints": [SPREAD | {"whenUnsatisfiable": "ScheduleAnyway"}]},
]
SERVICE = manifest("v1", "Service", "front", "default", spec={"selector": {"app": "web"}})
GROUP = manifest("scheduling.x-k8s.io/v1alpha1", "PodGroup", "pair", "default", spec={"minMember": 2})
MEMBER = {"app": "web", "scheduling.x-k8s.io/pod-group": "pair"}
OTHER = manifest("v1", "Namespace", "other")


def any_node(chance, name):
    zone, taints = chance.choice(["0", "1", "2", "3", None]), chance.choice(TAINTS)
    room = {"ephemeral-storage": chance.choice(["10Gi", "20Gi"])}
    return node(name, chance.choice("468"), zone=zone, taints=taints, room=room)


def change(world, chance, name, nodes):
    somewhere = f"n{chance.randrange(nodes)}"
    match chance.randrange(8):
        case 0:
            world.apply(any_node(chance, somewhere))
        case 1:
            world.apply(
                manifest("v1", "Service", "front", "default", spec={"selector": {"app": chance.choice(["web", "db"])}})
            )
        case 2:
            world.apply(manifest("v1", "Namespace", "other", labels={"team": chance.choice("ab")}))
        case 3:
            world.apply(pod(name, on=somewhere, namespace="other", labels={"app": "web"}))
        case 4:
            world.apply(pod(name, "100m", on=somewhere, **chance.choice(RULES[1:3])))
        case 5:
            world.apply(pod(name, on=somewhere, labels={"app": "db"}))
        case 6:
            for key, each in list(world.sandbox.objects.of(Pod).items()):
                if each.metadata.labels.get("app") == "db":
                    world.delete("Pod", key.removeprefix("default/"))
        case 7:
            if placed := sorted(key for key in world.scheduler.view.placed if key.startswith("default/")):
                world.delete("Pod", chance.choice(placed).removeprefix("default/"))


def run(seed, plugins):
    """In the larger cluster a search ends early, and filters only the nodes ahead."""
    chance, nodes = random.Random(seed), [6, 12, 450][seed % 3]
    weights = {"resources": [{"name": "cpu", "weight": 2}, {"name": "ephemeral-storage", "weight": 1}]}
    args = {"NodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated", **weights}}} if seed % 4 == 0 else None
    config = configuration(args=args, percentageOfNodesToScore=1)
    cluster = [OTHER, *(any_node(chance, f"n{at}") for at in range(nodes))]
    world = World(*cluster, config=config, plugins=plugins)
    for batch, rules in enumerate(chance.sample(RULES, len(RULES))):
        size = chance.choice([(), ("100m",), ("200m", "64Mi")])
        apps = ["web"] * 6 + [chance.choice(["web", "cache"]) for _ in range(3)]
        world.apply(*(pod(f"p{batch}-{at}", *size, labels={"app": app}, **rules) for at, app in enumerate(apps)))
        for turn in range(len(apps)):
            world.sandbox.step_cycle()
            for count in range(chance.choice([0, 1, 1, 2])):
                change(world, chance, f"late{batch}-{turn}-{count}", nodes)
    return world.drain().decisions


@pytest.mark.parametrize("seed", range(18))
def test_no_change_between_two_replicas_is_missed(seed):
    shared, unshared = run(seed, None), run(seed, PLAIN)
    assert sum(decision.outcome == "scheduled" for decision in shared) > 15
    assert list(map(whole_record, shared)) == list(map(whole_record, unshared))


def web(name, **more):
    return pod(name, "100m", **{"labels": {"app": "web"}} | more)


def owned(name):
    made = web(name)
    made["metadata"]["ownerReferences"] = [
        {"apiVersion": "v1", "kind": "ReplicationController", "name": "web", "uid": "rc", "controller": True}
    ]
    return made


def delete_the_service(world):
    world.delete("Service", "front").apply(web("last"))


def add_a_pod_that_avoids_them(world):
    world.apply(pod("hostile", on="a", **RULES[1]), web("last"))


def replace_the_pod_that_they_follow(world):
    world.delete("Pod", "db").explain("p0")
    world.apply(pod("new-db", on="b", labels={"app": "db"}), web("last", **RULES[3]))


@pytest.mark.parametrize(
    ("given", "rules", "then"),
    [
        ([SERVICE], {}, delete_the_service),
        ([], {}, add_a_pod_that_avoids_them),
        ([pod("db", on="a", labels={"app": "db"})], RULES[3], replace_the_pod_that_they_follow),
        ([OTHER], RULES[1], lambda world: world.apply(web("last", namespace="other", **RULES[1]))),
        ([GROUP], {}, lambda world: world.apply(web("last", labels=MEMBER), pod("huge", "99", labels=MEMBER))),
    ],
    ids=["service", "anti-affinity", "affinity", "namespace", "gang"],
)
def test_the_pod_after_a_run_of_replicas_gets_its_own_answer(given, rules, then):
    def records(plugins):
        nodes = [node(name, zone=name) for name in "abcd"]
        world = World(*nodes, *given, *(web(f"p{at}", **rules) for at in range(3)), plugins=plugins).run()
        then(world)
        return list(map(whole_record, world.run(100).decisions))

    assert len(shared := records(None)) > 3
    assert shared == records(PLAIN)


def test_a_pod_with_an_owner_is_spread_although_the_like_pods_before_it_were_not():
    scheduler = World(node("a"), node("b"), *(web(f"p{at}") for at in range(3))).run().scheduler
    template = {"metadata": {"labels": {"app": "web"}}, "spec": web("any")["spec"]}
    owner = manifest(
        "v1", "ReplicationController", "web", "default", spec={"selector": {"app": "web"}, "template": template}
    )
    for obj in read_objects([owner, web("first"), web("second"), owned("third")], "test").objects:
        scheduler.put(obj)
    decisions = [scheduler.step_cycle().decision for _ in range(3)]
    assert ["PodTopologySpread" in each.ranked_scores()["a"] for each in decisions] == [False, False, True]


def test_replicas_are_prepared_again_only_when_something_that_was_read_changes():
    asked = []

    class Counting(InterPodAffinity):
        name = "InterPodAffinity"
        prepares_replicas_alike = InterPodAffinity.prepares_replicas_alike

        def pre_filter(self, state, pod):
            asked.append(pod.pod.metadata.name)
            return super().pre_filter(state, pod)

    replicas = [pod(f"p{at}", labels={"app": "web"}, **RULES[3]) for at in range(9)]
    cluster = node("a", zone="1"), node("b", zone="1"), pod("db", on="a", labels={"app": "db"})
    world = World(*cluster, *replicas, plugins={Counting.name: Counting})
    changes = {4: node("b", zone="1", taints=TAINTS[3]), 6: node("a", zone="1", labels={"unread": "yes"})}
    changes[7] = SERVICE
    for at in range(9):
        if at in changes:
            world.apply(changes[at])
        world.sandbox.step_cycle()
    assert asked == ["p0", "p1", "p7"]


def test_the_same_anti_affinity_in_other_pods_counts_where_the_own_rule_does_not():
    by_zone = {"affinity": {"podAntiAffinity": {REQUIRED: [WEB | {"topologyKey": ZONE}]}}}
    others = web("replica", on="a", **RULES[1]), pod("stranger", on="b", **RULES[1]), web("zonal", on="c", **by_zone)
    nodes = [node(name, zone=zone) for name, zone in zip("abcde", "11223", strict=True)]
    rejected = decision_json(World(*nodes, *others, web("new", **RULES[1])).explain("new"))["rejected"]
    own, theirs = str(NOT_APART.reason), str(UNWELCOME.reason)
    reasons = {name: [each["reason"] for each in found] for name, found in rejected.items()}
    assert reasons == {"a": [own], "b": [theirs], "c": [own], "d": [theirs]}
