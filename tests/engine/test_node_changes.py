"""A change to a node updates its row, and leaves the snapshot as a new one would be."""

import random

import pytest

from scheduler_core.cache.snapshot import MAX_CATEGORIES
from scheduler_core.manifests import read_objects
from scheduler_core.objects.pod import Pod
from scheduler_core.plugins.node_rules import admitted_by, repelling
from scheduler_core.records import decision_json
from scheduler_core.scheduler import Scheduler
from tests.engine.test_shared_work import RULES, any_node
from tests.releases.situations import claim, mounting, volume, waiting_class
from tests.support.builders import ZONE, World, feasible, manifest, node, pod, scores

PROBES = World(
    manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=10),
    *(pod(f"probe{at}", "3", labels={"app": "web"}, **rules) for at, rules in enumerate(RULES)),
)
SSD = ((("disk", "ssd"),), None)


def answers(scheduler):
    records = [decision_json(scheduler.explain(probe)) for probe in PROBES.sandbox.objects.of(Pod).values()]
    return [record | {"timings": None} for record in records]


@pytest.mark.parametrize("seed", range(6))
def test_after_any_changes_the_answers_are_those_of_a_new_scheduler(seed):
    chance, size = random.Random(seed), [5, 5, 80][seed % 3]
    residents = [pod(f"old{at}", "1", on=f"n{at}", labels={"app": "web"}) for at in range(0, size, 2)]
    world = World(*(any_node(at, chance, plain=seed % 2) for at in range(size)), *residents)
    for _ in range(12):
        fresh = Scheduler(world.scheduler.config)
        fresh.load(world.sandbox.objects)
        assert answers(world.scheduler) == answers(fresh)
        changed = chance.sample(range(size), chance.choice([1, 1, 2, size]))
        world.apply(*(any_node(at, chance, plain=chance.random() < 0.3) for at in changed))


@pytest.mark.parametrize("seed", range(10))
def test_nodes_and_pods_may_come_and_go_in_any_order_between_two_cycles(seed):
    chance, scheduler = random.Random(seed), Scheduler(PROBES.scheduler.config)

    def any_object():
        name, labels = f"n{chance.randrange(5)}", {"app": chance.choice(["web", "db"])}
        if chance.random() < 0.3:
            return any_node(int(name[1:]), chance, plain=False)
        return pod(
            f"p{chance.randrange(8)}", chance.choice([None, "1"]), on=name, labels=labels, **chance.choice(RULES[7:9])
        )

    for _ in range(15):
        for _ in range(chance.randrange(1, 12)):
            (obj,) = read_objects([any_object()], "test").objects
            scheduler.put(obj) if chance.random() < 0.65 else scheduler.remove(obj.key)
        fresh = Scheduler(scheduler.config)
        fresh.load(scheduler.view.objects)
        assert answers(scheduler) == answers(fresh)


def test_nodes_and_pods_that_no_cycle_saw_leave_nothing_behind():
    world = World(node("a"), pod("stays", on="a"))
    for at in range(5):
        world.apply(node(f"n{at}"), pod(f"p{at}", on="a")).delete("Pod", f"p{at}").delete("Node", f"n{at}")
    cache = world.scheduler._handle.cache
    assert (list(cache.changed_nodes), list(cache.changed_pods)) == (["a"], ["default/stays"])


def test_an_image_has_the_size_that_the_oldest_node_reports_wherever_pods_run():
    def holding(name, size):
        return node(name, images=[{"names": ["example.com/app:1"], "sizeBytes": size * 2**20}])

    world = World(holding("a", 900), holding("b", 200), node("c"), pod("old", on="a"), pod("new"))
    assert scores(world.explain("new"), "ImageLocality") == {"a": 59, "b": 59, "c": 0}


def test_a_change_spares_what_did_not_read_it():
    world = World(node("a", zone="1", labels={"disk": "ssd"}), node("b", zone="2"))

    def derived():
        snapshot = world.scheduler.view.snapshot
        return snapshot.domains(ZONE), admitted_by(snapshot, SSD), repelling(snapshot, ())

    zones, admitted, repelled = derived()
    world.apply(node("b", "16", zone="2", labels={"disk": "ssd"}))
    assert derived()[0] is zones
    assert derived()[2] is repelled
    assert (admitted.tolist(), derived()[1].tolist()) == ([True, False], [True, True])


def test_a_label_that_keeps_changing_does_not_pile_up_its_values():
    world = World(node("a"), node("b"))
    for at in range(50):
        world.apply(node("a", labels={"disk": f"kind-{at}"}))
        assert not admitted_by(world.scheduler.view.snapshot, SSD).any()
    assert len(world.scheduler.view.snapshot.label("disk").code_of) <= 4


def test_label_keys_that_pods_once_selected_do_not_pile_up():
    world = World(node("a"), node("b"))
    assert not admitted_by(world.scheduler.view.snapshot, SSD).any()
    for at in range(MAX_CATEGORIES + 10):
        world.scheduler.view.snapshot.label(f"key-{at}")
    world.apply(node("b", labels={"disk": "ssd"}))
    snapshot = world.scheduler.view.snapshot
    assert len(snapshot._categories) < 20
    assert admitted_by(snapshot, SSD).tolist() == [False, True]


def test_a_free_volume_follows_the_label_that_it_selects():
    rack = {"matchExpressions": [{"key": "rack", "operator": "In", "values": ["one"]}]}
    disk = volume("disk", storageClassName="local", nodeAffinity={"required": {"nodeSelectorTerms": [rack]}})
    storage = waiting_class("local", "kubernetes.io/no-provisioner"), disk, claim("data", storageClassName="local")
    world = World(node("a", labels={"rack": "one"}), node("b"), *storage, pod("db", volumes=mounting("data")))
    assert feasible(world.explain("db")) == ["a"]
    assert feasible(world.apply(node("b", labels={"unread": "yes"})).explain("db")) == ["a"]
    assert feasible(world.apply(node("b", labels={"rack": "one"})).explain("db")) == ["a", "b"]
    assert feasible(world.apply(node("a")).explain("db")) == ["b"]


def test_the_only_node_may_come_and_go_unseen():
    world = World(node("a")).delete("Node", "a").apply(pod("web")).run()
    assert world.attempts("web")[0].message == "no nodes available to schedule pods"
