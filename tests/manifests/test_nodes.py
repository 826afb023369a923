"""Nodes by number."""

import pytest

from scheduler_core.errors import InputError
from scheduler_core.manifests import make_nodes, merge_bundles, read_objects
from scheduler_core.objects.node import HOSTNAME, ZONE
from tests.support.manifests import PaperCluster, workload


def test_nodes_have_the_stated_size_and_usual_values_for_the_rest():
    nodes = make_nodes(4, "cpu=8, nvidia.com/gpu=1").objects
    room = {"cpu": "8", "memory": "16Gi", "ephemeral-storage": "100Gi", "pods": "110", "nvidia.com/gpu": "1"}
    assert [each.status.allocatable for each in nodes] == [room] * 4
    assert [each.metadata.labels[HOSTNAME] for each in nodes] == [each.metadata.name for each in nodes]
    assert [each.metadata.labels[ZONE] for each in nodes] == ["zone-a", "zone-b", "zone-c", "zone-a"]


def test_they_suit_a_linux_daemon_and_are_the_same_each_time():
    daemons = read_objects([workload("DaemonSet", pod_spec={"nodeSelector": {"kubernetes.io/os": "linux"}})], "a")
    cluster = PaperCluster()
    assert cluster.apply_bundle(merge_bundles([daemons, make_nodes(3)])).summary().startswith("3 nodes, 3 pods")
    assert cluster.apply_bundle(make_nodes(3)).summary() == "Nothing changed"


def test_a_size_in_the_wrong_unit_is_warned_of():
    assert make_nodes(1, "memory=16").warnings == ["--node-size: memory: 16 is 16 bytes; did you mean 16Mi or 16Gi?"]


@pytest.mark.parametrize(
    ("count", "size", "message"),
    [
        (0, "", "--nodes: must be between 1 and 50,000"),
        (10**9, "", "--nodes: must be between 1 and 50,000"),
        (1, "large", "--node-size: 'large' is not RESOURCE=QUANTITY"),
        (1, "ram=8Gi", "--node-size: 'ram=8Gi' is not RESOURCE=QUANTITY"),
        (1, "memory=8GB", "--node-size: memory: '8GB' is not a quantity"),
    ],
)
def test_bad_options(count, size, message):
    with pytest.raises(InputError, match=message):
        make_nodes(count, size)
