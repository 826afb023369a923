"""Pods that are alike share their parts."""

import msgspec

from scheduler_core.manifests import decode_bundle, read_objects
from tests.support.manifests import PaperCluster, container, dumped, node, pod, workload

TERM = {"topologyKey": "zone", "labelSelector": {}, "matchLabelKeys": ["app"]}
RULES = {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}}}
LABELS = {"labels": {"app": "web"}}


def test_replicas_share_their_spec_and_labels():
    first, second = PaperCluster(workload("Deployment", pod_spec=RULES, replicas=2)).pods
    assert first.spec is second.spec
    assert first.metadata.labels is second.metadata.labels


def test_dumped_replicas_share_their_parts_whatever_their_node_and_token_volume():
    def replica(name):
        token = {"name": f"kube-api-access-{name}", "projected": {}}
        return dumped(pod(name, LABELS, nodeName=name, volumes=[token], **RULES), phase="Running")

    first, second = PaperCluster(replica("a"), replica("b")).pods
    assert (first.spec.node_name, second.spec.node_name) == ("a", "b")
    assert first.spec.containers is second.spec.containers
    assert first.spec.affinity is second.spec.affinity
    assert first.metadata.labels is second.metadata.labels


def test_a_stored_bundle_comes_back_equal_and_shared():
    bundle = read_objects([dumped(pod("a")), dumped(pod("b")), node("c", colour="red"), {"kind": "Secret"}], "dump")
    again = decode_bundle(msgspec.json.encode(bundle))
    assert again == bundle
    assert again.objects[0].spec is again.objects[1].spec


def test_unlike_pods_share_what_they_have_in_common_through_admission():
    selector = {"nodeSelector": {"pool": "a"}}
    first, second, third = PaperCluster(
        pod("a", **selector), pod("b"), pod("c", containers=[container(requests={"cpu": 1})], **selector)
    ).pods
    assert first.spec.containers is second.spec.containers
    assert first.spec.node_selector is third.spec.node_selector
    assert first.spec.containers != third.spec.containers
