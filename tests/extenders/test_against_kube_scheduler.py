"""The real kube-scheduler and ksched call one server, about one cluster."""

import pytest

from tests.extenders.service import preempting_on, refusing
from tests.support.builders import HOSTNAME, World, manifest, node, pod
from tests.support.control_plane import certificate, until
from tests.support.real_scheduler import attempts_of

URGENT = manifest("scheduling.k8s.io/v1", "PriorityClass", "level-9", value=9)
GPU = "example.com/gpu"
# What the API server adds that ksched does not keep, since no plugin reads it.
NOT_KEPT = {
    *("resourceVersion", "generation", "managedFields", "qosClass", "dnsPolicy", "securityContext"),
    *("enableServiceLinks", "imagePullPolicy", "terminationMessagePath", "terminationMessagePolicy"),
    *("daemonEndpoints", "nodeInfo"),
}


def comparable(value):
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, dict):
        dropped = NOT_KEPT | ({"phase"} if "allocatable" in value else set())
        return {key: comparable(item) for key, item in value.items() if key not in dropped}
    return value


def first_attempts(plane, service, config, *manifests):
    """Each scheduler's first attempt, and its first request for each verb."""

    def take_requests():
        requests, service.requests = service.requests, []
        return {
            request.path: (request.headers["Content-Type"], comparable(request.body)) for request in reversed(requests)
        }

    plane.create(URGENT, *manifests)
    world = World(*plane.list("Node"), *plane.list("Pod"), config=config)
    world.sandbox.let_extenders_bind(True)
    # With one worker, kube-scheduler lists the nodes in the order in which it examines them.
    real = plane.start_scheduler(config | {"parallelism": 1}, "-v=10")
    until(lambda: any(each.ended for each in attempts_of(real)))
    real.stop()
    theirs = take_requests()
    decision = world.scheduler.step_cycle().decision
    return attempts_of(real)[0], theirs, decision, take_requests()


@pytest.mark.parametrize("by_name", [False, True])
def test_filter_prioritize_and_bind_get_the_same_requests(plane, service, by_name):
    service.answers = {
        "filter": refusing({"b": "no licence"}),
        "prioritize": [{"Host": "a", "Score": 1}, {"host": "c", "score": 7}],
        "bind": {},
    }
    managed = [{"name": GPU, "ignoredByScheduler": True}]
    config = service.configuration(nodeCacheCapable=by_name, weight=3, managedResources=managed)
    soft = [{"key": "k", "value": "v", "effect": "PreferNoSchedule"}]
    nodes = [node("a", zone="x", taints=soft), node("b", "1500m"), node("c", memory="8G"), node("d", "0.1")]
    ports = [{"containerPort": 80, "hostPort": 8080}]
    new = pod("new", "0.5", "1.5Gi", labels={"app": "web"}, requests={GPU: 2}, ports=ports, priority=9)
    new["metadata"]["annotations"] = {"example.com/model": "a100"}
    real, theirs, decision, ours = first_attempts(plane, service, config, *nodes, new)
    assert list(theirs) == ["/scheduler/bind", "/scheduler/prioritize", "/scheduler/filter"]
    assert ours == theirs
    assert {name: sum(scores.values()) for name, scores in decision.ranked_scores().items()} == real.totals
    assert decision.selected == real.node == "c"


def test_a_pods_rules_and_volumes_are_sent_as_the_api_server_has_them(plane, service):
    service.answers = {"filter": refusing()}
    term = {"topologyKey": HOSTNAME, "labelSelector": {"matchExpressions": [{"key": "app", "operator": "Exists"}]}}
    named = {"matchFields": [{"key": "metadata.name", "operator": "NotIn", "values": ["z"]}]}
    spread = {"topologyKey": HOSTNAME, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {}}
    amounts = {"cpu": "0.25", "memory": "1e9", "ephemeral-storage": "1024Mi"}
    new = pod(
        "new",
        affinity={
            "nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 5, "preference": named}]},
            "podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term | {"namespaceSelector": {}}]},
        },
        topologySpreadConstraints=[spread],
        tolerations=[{"key": "k", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 0}],
        initContainers=[{"name": "side", "image": "x", "restartPolicy": "Always", "resources": {"limits": amounts}}],
        volumes=[
            {"name": "disk", "gcePersistentDisk": {"pdName": "d", "readOnly": True}},
            {"name": "scratch", "csi": {"driver": "scratch.example.com"}},
        ],
    )
    _, theirs, _, ours = first_attempts(
        plane, service, service.configuration(), node("a", room={"ephemeral-storage": "9Gi"}), new
    )
    assert ours == theirs != {}


FULL = [node("a"), node("b"), pod("on-a", "3", on="a"), pod("on-b", "3", on="b"), pod("new", "2", priority=9)]


@pytest.mark.parametrize("by_name", [False, True])
def test_preempt_gets_the_same_request(plane, service, by_name):
    service.answers = {"preempt": preempting_on("b")}
    real, theirs, decision, ours = first_attempts(
        plane, service, service.configuration(nodeCacheCapable=by_name), *FULL
    )
    assert list(theirs) == ["/scheduler/preempt"]
    assert ours == theirs
    assert (decision.message, decision.nominated_node, decision.victims) == (real.message, "b", ("default/on-b",))


ROOMY = [node("a"), node("b"), node("c"), node("d", "1"), pod("old", "1", on="a"), pod("new", "2", priority=9)]
FAILURES = {
    "refused with reasons": ({"filter": refusing({"a": "busy", "b": "busy"}, {"b": "broken", "c": "broken"})}, ROOMY),
    "refused where nobody is": ({"filter": refusing({"b": "busy"}, {"a": "broken", "c": "broken"})}, ROOMY),
    "refused silently": ({"filter": refusing({"c": "busy"}, silently="ab")}, ROOMY),
    "filter's error": ({"filter": {"Error": "out of order"}}, ROOMY),
    "filter's status": ({"filter": 503}, ROOMY),
    "filter's stranger": ({"filter": {"NodeNames": ["z"]}}, ROOMY),
    "bind's error": ({"bind": {"Error": "out of order"}}, ROOMY),
    "no candidate kept": ({"preempt": preempting_on()}, FULL),
    "preempt's status": ({"preempt": 500}, FULL),
    "no victim": ({"preempt": {"NodeNameToMetaVictims": {"a": {"Pods": []}}}}, FULL),
    "unknown victim": ({"preempt": {"NodeNameToMetaVictims": {"a": {"Pods": [{"UID": "x"}]}}}}, FULL),
}


@pytest.mark.parametrize("name", FAILURES)
def test_a_failure_has_the_same_message(plane, service, name):
    service.answers, cluster = FAILURES[name]
    real, _, decision, _ = first_attempts(plane, service, service.configuration(nodeCacheCapable=True), *cluster)
    assert decision.message == real.message != ""


def test_both_show_a_client_certificate(plane, new_service, tmp_path):
    served, client = certificate(tmp_path, "extender", "DNS:extender.test"), certificate(tmp_path, "client")
    service = new_service(served, client[0])
    service.answers = {"filter": refusing(silently="ac")}
    tls = {
        "caFile": str(served[0]),
        "serverName": "extender.test",
        "certFile": str(client[0]),
        "keyFile": str(client[1]),
    }
    real, theirs, decision, ours = first_attempts(plane, service, service.configuration(tlsConfig=tls), *ROOMY)
    assert ours == theirs
    assert decision.selected == real.node == "b"
