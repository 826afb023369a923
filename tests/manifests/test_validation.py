"""A refusal names the file, the object and the field."""

import pytest

from scheduler_core.errors import InputError
from scheduler_core.manifests import read_objects
from tests.support.manifests import PaperCluster, container, manifest, node, pod, workload

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"}
PORT = [{"containerPort": 80}]


def asking(requests, limits=None):
    return pod(containers=[container("a", requests, limits)])


def on_nodes(**requirement):
    return pod(affinity={"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [requirement]}]}}})


REFUSED = [
    (asking({"memory": "1GB"}), "spec.containers[0].resources.requests[memory]: '1GB' is not a quantity"),
    (asking({"cpu": "-1"}), "spec.containers[0].resources.requests[cpu]: '-1' must not be negative"),
    (asking({"cpu": [1]}), "spec.containers[0].resources.requests[cpu]: must be"),
    (asking({"cpu": 2}, {"cpu": 1}), "spec.containers[0].resources.requests[cpu]: 2 is above the limit of 1"),
    (asking({"gpu": 1}), "spec.containers[0].resources.requests: 'gpu' is not a resource"),
    (asking({"nvidia.com/gpu": 1}), "spec.containers[0].resources.limits[nvidia.com/gpu]: required"),
    (
        asking({}, {"nvidia.com/gpu": 0.5}),
        "spec.containers[0].resources.limits[nvidia.com/gpu]: must be a whole number",
    ),
    (pod(containers=[]), "spec.containers: required"),
    (pod(containers=container()), "spec.containers: must be a list, not a mapping"),
    (
        pod(hostNetwork=True, containers=[container(name, ports=PORT) for name in "ab"]),
        "spec.containers[1].ports[0].hostPort: 80/TCP is used twice",
    ),
    (pod(nodeSelector={"ssd": True}), "spec.nodeSelector[ssd]: must be a string, not true or false; put it in quotes"),
    (pod(metadata={"labels": {"app": "a b"}}), "metadata.labels[app]: 'a b' is not a valid label value"),
    (pod(metadata={"creationTimestamp": "today"}), "metadata.creationTimestamp: must be a time"),
    (pod("Web"), "metadata.name: 'Web' is not a valid name"),
    (
        pod(tolerations=[{"key": "a", "operator": "exists"}]),
        "spec.tolerations[0].operator: 'exists' is not a supported",
    ),
    (pod(tolerations=[{"value": "a"}]), "spec.tolerations[0].operator: must be Exists when there is no key"),
    (
        pod(topologySpreadConstraints=[SPREAD | {"maxSkew": 0}]),
        "spec.topologySpreadConstraints[0].maxSkew: must be between",
    ),
    (pod(topologySpreadConstraints=[{"maxSkew": 1}]), "spec.topologySpreadConstraints[0].topologyKey: required"),
    (
        on_nodes(key="pool", operator="In"),
        f"spec.affinity.nodeAffinity.{REQUIRED}.nodeSelectorTerms[0].matchExpressions[0].values: required",
    ),
    (pod(nodeName="a", schedulingGates=[{"name": "wait"}]), "spec.nodeName: cannot be set while"),
    (pod() | {"kind": "Pod."}, "kind: must be one word"),
    (pod() | {"kind": "pod"}, "kind: must be spelt Pod"),
    (workload("Deployment") | {"apiVersion": "v1"}, "apiVersion: must be apps/v1"),
    (workload("Deployment", replicas="3"), "spec.replicas: must be a whole number, not a string"),
    (workload("Deployment", replicas=-1), "spec.replicas: must be between 0 and"),
    (workload("Deployment", selector={"matchLabels": {"app": "other"}}), "spec.selector: does not match"),
    (workload("DaemonSet", selector=None), "spec.selector: required"),
    (node("web", taints=[{"key": "gpu"}]), "spec.taints[0].effect: required"),
    (manifest("PriorityClass", "web", value=2 * 10**9), "value: must be between"),
    (
        manifest("PodDisruptionBudget", "web", spec={"minAvailable": "1"}),
        "spec.minAvailable: must be a whole number without",
    ),
    (manifest("PersistentVolumeClaim", "web", spec={}), "spec.accessModes: required"),
]


@pytest.mark.parametrize(("given", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_bad_fields(given, message):
    with pytest.raises(InputError) as refusal:
        read_objects([pod("fine"), given], "app.yaml")
    file, subject, problem = str(refusal.value).split(": ", 2)
    assert file == "app.yaml"
    assert subject.startswith(given["kind"])
    assert subject.endswith(given["metadata"]["name"])
    assert problem.startswith(message)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"kind": "List", "items": [pod(), pod("")]}, "Pod in document 1, item 2: metadata.name: required"),
        ({"metadata": {"name": "web"}}, "document 1: kind: required"),
        ({"replicaCount": 3}, "document 1: not a Kubernetes object"),
        ({"kind": "List", "items": 3}, "document 1: items: must be a list"),
    ],
)
def test_what_has_no_name_is_found_by_its_place(document, message):
    with pytest.raises(InputError, match=f"^app.yaml: {message}"):
        read_objects([document], "app.yaml")


def test_a_whole_number_may_have_a_point():
    assert read_objects([workload("Deployment", replicas=3.0)], "a").objects[0].spec.replicas == 3


def test_null_means_absent():
    blank = pod(metadata={"labels": None}, tolerations=None, nodeSelector={"pool": None}) | {"status": None}
    assert read_objects([blank], "a").objects == read_objects([pod()], "a").objects


@pytest.mark.parametrize(("status", "allowed"), [({}, None), (None, None), ({"disruptionsAllowed": 0}, 0)])
def test_a_budget_with_an_empty_status_has_none(status, allowed):
    budget = PaperCluster(manifest("PodDisruptionBudget", "web", status=status)).get("PodDisruptionBudget", "web")
    assert (budget.status and budget.status.disruptions_allowed) == allowed
