"""A small cluster in which each kind of decision happens."""

from uuid import uuid4

from tests.support.builders import manifest, node, pod
from tests.support.programs import until

TO_A_NODE = ["Pop", "PreFilter", "Filter", "Score", "Select", "Reserve", "Permit", "PreBind", "Bind"]
SPREAD_BY_ZONE = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "DoNotSchedule"}
MARKUP = "<script>document.title='ran'</script><img src=x>"


def claimed(name):
    return {"name": "data", "persistentVolumeClaim": {"claimName": name}}


def priorities(*values):
    return [manifest("scheduling.k8s.io/v1", "PriorityClass", f"level-{value}", value=value) for value in values]


def shop():
    """No node has 2 CPU free. Evictions would make room on `a`, `b` and `c`; on `a`, against a budget."""
    budget = {"minAvailable": 1, "selector": {"matchLabels": {"app": "db"}}}
    return [
        *priorities(10, 100, 1000),
        manifest("policy/v1", "PodDisruptionBudget", "db", "default", spec=budget),
        *(node(name, "3900m", zone=f"zone-{name}", labels={"disk": "hdd"}) for name in "abc"),
        node("full", "3900m", zone="zone-a"),
        node("gpu", "8", zone="zone-b", taints=[{"key": "gpu", "value": "true", "effect": "NoSchedule"}]),
        pod("db", "2500m", "1Gi", on="a", priority=10, labels={"app": "db"}),
        pod("cache", "2600m", "1Gi", on="b", priority=100),
        pod("batch", "2", "4Gi", on="c", priority=10),
        pod("agent", "700m", "1Gi", on="c", priority=100),
        pod("search", "3800m", "1Gi", on="full", priority=1000),
    ]


def new_sandbox(server, *manifests, speed="max", paused=False):
    form = {"name": f"c{uuid4().hex[:8]}", "speed": speed, "assumed_pod_ttl": 30}
    assert server.http.post("/admin/runtime/cluster/add/", data=form).status_code == 302
    cluster = server.cluster(form["name"])
    until(lambda: cluster.status()["seq"], "a worker to take the cluster")
    if paused:
        cluster.command("pause")
    if manifests:
        cluster.apply(*manifests)
    return cluster


def alike_pods():
    """Nodes that tie, so that the draws of a run show in its decisions; then a preemption and a failure."""
    web = [pod(f"web-{number}", "3", priority=100) for number in range(3)]
    old = [pod(f"old-{name}", "2", on=name, priority=10) for name in "de"]
    return [*priorities(10, 100), *map(node, "abcde"), *old, *web, pod("last", "3", priority=100), pod("huge", "9")]


def whole_decisions(cluster):
    """Oldest first, without what differs from run to run."""
    decisions = [cluster.decision(item["id"]) for item in reversed(cluster.decisions())]
    return [decision | dict.fromkeys(("id", "time", "timings")) for decision in decisions]
