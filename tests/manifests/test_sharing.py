"""Pods that are alike share their parts."""

from tests.support.manifests import PaperCluster, container, dumped, pod, workload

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


def test_unlike_pods_share_what_they_have_in_common_through_admission():
    selector = {"nodeSelector": {"pool": "a"}}
    first, second, third = PaperCluster(
        pod("a", **selector), pod("b"), pod("c", containers=[container(requests={"cpu": 1})], **selector)
    ).pods
    assert first.spec.containers is second.spec.containers
    assert first.spec.node_selector is third.spec.node_selector
    assert first.spec.containers != third.spec.containers
