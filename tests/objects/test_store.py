import random

import pytest

from scheduler_core.errors import InputError
from scheduler_core.objects.kinds import KINDS, decode_object, encode_object, kind_named, to_manifest
from scheduler_core.objects.meta import ObjectMeta
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod, PodSpec
from scheduler_core.objects.store import ObjectStore, by_namespace
from tests.support.manifests import CLAIM_SPEC, PaperCluster, manifest, node, workload


def test_objects_survive_being_stored_and_being_printed():
    claims = [{"metadata": {"name": "data"}, "spec": CLAIM_SPEC}]
    budget = manifest("PodDisruptionBudget", "web", spec={"minAvailable": 1}, status={"disruptionsAllowed": 0})
    objects = list(PaperCluster(node("a"), workload("StatefulSet", volumeClaimTemplates=claims), budget).store)
    assert [decode_object(encode_object(obj)) for obj in objects] == objects
    assert list(PaperCluster(*map(to_manifest, objects)).store) == objects


def test_groups_and_sums_follow_any_changes_between_two_questions():
    chance, store = random.Random(1), ObjectStore()

    def by_node(pod):
        return [pod.spec.node_name]

    def weigh(pod):
        return {pod.spec.node_name: 1}

    for _ in range(100):
        for _ in range(chance.randrange(6)):
            pod = Pod(ObjectMeta(name=chance.choice("pqr"), namespace="team"), PodSpec(node_name=chance.choice("ab")))
            store.put(pod) if chance.random() < 0.6 else store.remove(pod.key)
        on_a = {name: pod for name, pod in store.of(Pod).items() if pod.spec.node_name == "a"}
        assert store.pods_in(by_node, "a") == on_a
        assert store.total_in("team", weigh)["a"] == len(on_a)


def test_an_update_keeps_a_pod_in_its_place_in_a_group():
    first, second = (Pod(ObjectMeta(name=name, namespace="team")) for name in "ab")
    store = ObjectStore([first, second])
    assert list(store.pods_in(by_namespace, "team")) == ["team/a", "team/b"]
    store.put(Pod(first.metadata, PodSpec(node_name="n")))
    assert list(store.pods_in(by_namespace, "team")) == ["team/a", "team/b"]


def test_an_update_keeps_a_node_in_its_place():
    cluster = PaperCluster(node("b"), node("a"))
    cluster.apply(node("b", {"pool": "new"}))
    assert list(cluster.store.of(Node)) == ["b", "a"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("pod", "Pod"),
        ("Nodes", "Node"),
        ("priorityclasses", "PriorityClass"),
        ("csistoragecapacities", "CSIStorageCapacity"),
    ],
)
def test_kinds_are_named_as_for_kubectl(name, kind):
    assert kind_named(name) is KINDS[kind]


def test_a_kind_that_is_not_kept_is_refused():
    with pytest.raises(InputError, match="'secret' is not a kind"):
        kind_named("secret")
