"""From capacity to allocatable, and eviction under pressure."""

import pytest

from scheduler_core.clusters.sandbox import simulate
from scheduler_core.errors import InputError
from scheduler_core.objects.quantity import amounts
from tests.sandbox.clusters import Cluster, annotated, budget, workload
from tests.support.builders import manifest, node, pod

GI, MI = 2**30, 2**20
GPU = "nvidia.com/gpu"
EVERYWHERE = [{"operator": "Exists"}]


def machine(capacity=None, **settings):
    capacity = {"cpu": "4", "memory": "8Gi", "ephemeral-storage": "100Gi", **(capacity or {})}
    return annotated(manifest("v1", "Node", "a", status={"capacity": capacity}), **settings)


def using(name, request, usage, **spec):
    return annotated(pod(name, memory=request, **spec), usage=usage)


def victims(cluster):
    return [(time, name) for time, name, reason in cluster.evictions() if reason == "TerminationByKubelet"]


@pytest.mark.parametrize(
    ("capacity", "settings", "expected"),
    [
        ({}, {"max_pods": "30"}, {"cpu": 4000, "memory": 8 * GI - 100 * MI, "ephemeral-storage": 90 * GI, "pods": 30}),
        (
            {"hugepages-2Mi": "1Gi", "hugepages-1Gi": "2Gi"},
            {"kube_reserved": "cpu=100m,memory=1Gi", "system_reserved": "cpu=1,memory=512Mi"},
            {"cpu": 2900, "memory": 8 * GI - GI - 512 * MI - 100 * MI - 3 * GI, "hugepages-2Mi": GI, "pods": 110},
        ),
        ({}, {"eviction_hard": "memory.available<25%"}, {"memory": 6 * GI, "ephemeral-storage": 100 * GI}),
        (
            {},
            {"eviction_hard": "memory.available<1Gi", "merge_default_eviction_settings": "true"},
            {"memory": 7 * GI, "ephemeral-storage": 90 * GI},
        ),
        ({}, {"kube_reserved": "cpu=9"}, {"cpu": 0}),
        ({}, {"pods_per_core": "10"}, {"pods": 40}),
        ({}, {"pods_per_core": "50"}, {"pods": 110}),
        ({GPU: "4"}, {"unhealthy_devices": f"{GPU}=1"}, {GPU: 3}),
    ],
)
def test_capacity_becomes_allocatable(capacity, settings, expected):
    assert expected.items() <= amounts(Cluster(machine(capacity, **settings)).node("a").status.allocatable).items()


def test_a_given_allocatable_stands():
    assert Cluster(annotated(node("a"), kube_reserved="cpu=1")).node("a").status.allocatable["cpu"] == "4"


def test_a_stopped_device_plugin_takes_the_capacity_with_it_after_five_minutes():
    cluster = Cluster(machine({GPU: "4"}, stopped_device_plugins=GPU))
    assert (cluster.until(309).node("a").status.allocatable[GPU], cluster.node("a").status.capacity[GPU]) == ("0", "4")
    assert cluster.until(310).node("a").status.capacity[GPU] == "0"


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        (machine(kube_reserved="cpu"), r"annotations\[ksched/kube-reserved\]: must be a list such as"),
        (machine(kube_reserved="cpu=-1"), "below zero"),
        (machine(eviction_hard="memory.free<1Gi"), "not one of the signals"),
        (machine(eviction_hard="memory.available<101%"), "not between"),
        (machine(eviction_soft="memory.available<1Gi"), "needs a ksched/eviction-soft-grace-period"),
        (machine(max_pod="3"), "is not one of ksched/kube-reserved"),
        (using("x", "1Gi", "ram=1Gi"), r"annotations\[ksched/usage\]: 'ram' is not"),
        (
            workload("Job", "x", notes={"run_for": "5"}),
            r"template.metadata.annotations\[ksched/run-for\]: '5' is not a",
        ),
    ],
)
def test_a_bad_setting_is_named(given, problem):
    with pytest.raises(InputError, match=problem):
        Cluster(given)


def test_memory_eviction_goes_by_excess_then_priority_then_size_one_pod_a_pass():
    pods = [
        using("within", "1Gi", "memory=1Gi", priority=0),
        using("important", "100Mi", "memory=3Gi", priority=5),
        using("best-effort", None, "memory=200Mi", priority=1),
        using("greedy", "1Gi", "memory=2Gi", priority=1, labels={"app": "web"}),
        using("critical", "1Gi", "memory=8Gi", priorityClassName="system-node-critical"),
    ]
    cluster = Cluster(machine(max_pods="9"), *pods, budget("web", minAvailable=1)).until(900)
    assert victims(cluster) == [(10, "greedy"), (20, "best-effort"), (30, "important"), (40, "within")]
    assert (cluster.pod("greedy").status.phase, cluster.moves("greedy")[-1]) == ("Failed", (None, "Evicted"))
    assert cluster.taints("a") == {"memory-pressure:NoSchedule"}


def test_pressure_keeps_pods_away_until_five_minutes_after_it_was_last_seen():
    cluster = Cluster(machine(max_pods="9"), using("hog", "1Gi", "memory=8Gi")).until(10).apply(pod("next", "1"))
    assert (cluster.until(309).homes(), cluster.until(310).homes()) == ([], ["a"])
    reasons = [event.reason for event in cluster.events if not event.pod]
    assert reasons == ["NodeHasInsufficientMemory", "EvictionThresholdMet", "NodeHasSufficientMemory"]


@pytest.mark.parametrize(("usage", "evicted"), [(7 * GI, []), (7 * GI + 1, [(10, "x")])])
def test_a_threshold_is_met_only_below_it(usage, evicted):
    cluster = Cluster(machine(eviction_hard="memory.available<1Gi"), using("x", "1Gi", f"memory={usage}"))
    assert victims(cluster.until(60)) == evicted


def test_requests_alone_never_press_a_node():
    assert Cluster(node("a"), pod("x", memory="8Gi")).until(900).events == []


def test_a_soft_threshold_taints_at_once_and_evicts_gently_after_its_grace_period():
    soft = {"eviction_soft": "memory.available<2Gi", "eviction_soft_grace_period": "memory.available=1m"}
    pods = [using(name, "1Gi", "memory=3500Mi", terminationGracePeriodSeconds=60) for name in "xy"]
    cluster = Cluster(machine(**soft, eviction_max_pod_grace_period="25"), *pods)
    assert (cluster.until(10).taints("a"), victims(cluster.until(69))) == ({"memory-pressure:NoSchedule"}, [])
    assert (cluster.until(94).pod("x").terminating, cluster.until(95).pod("x")) == (True, None)
    assert victims(cluster.until(900)) == [(70, "x")]


def test_a_spike_shorter_than_the_grace_period_evicts_nobody():
    soft = {"eviction_soft": "memory.available<2Gi", "eviction_soft_grace_period": "memory.available=1m"}
    cluster = Cluster(machine(**soft), using("x", "1Gi", "memory=7Gi")).until(55).apply(using("x", "1Gi", "memory=1Gi"))
    assert (victims(cluster.until(900)), cluster.taints("a")) == ([], set())


@pytest.mark.parametrize(
    ("settings", "small", "large", "taint"),
    [
        ({"max_pods": "9"}, "ephemeral-storage=30Gi", "ephemeral-storage=56Gi", "disk-pressure"),
        ({"eviction_hard": "pid.available<10%", "pid_max": "1000"}, "pid=400", "pid=501", "pid-pressure"),
    ],
)
def test_disk_and_pid_pressure(settings, small, large, taint):
    cluster = Cluster(machine(**settings), using("a-small", None, small), using("b-large", None, large)).until(60)
    assert (victims(cluster), cluster.taints("a")) == ([(10, "b-large")], {f"{taint}:NoSchedule"})


def test_under_disk_pressure_the_kubelet_refuses_even_a_pod_that_tolerates_it():
    cluster = Cluster(machine(max_pods="9"), using("hog", None, "ephemeral-storage=95Gi")).until(25)
    cluster.apply(pod("bold", "1", tolerations=EVERYWHERE)).until(30)
    assert cluster.events[-1].message == "Pod was rejected: The node had condition: [DiskPressure]."


def test_a_pod_over_its_own_storage_limit_goes_without_any_pressure():
    scratch = [{"name": "tmp", "emptyDir": {"sizeLimit": "1Gi"}}]
    cluster = Cluster(
        machine({"pods": "9"}),
        using("logs", None, "ephemeral-storage=3Gi", requests={"ephemeral-storage": "2Gi"}),
        using("cache", None, "emptyDir.tmp=2Gi", volumes=scratch),
        using("tidy", None, "emptyDir.tmp=1Gi", volumes=scratch),
    ).until(60)
    assert (victims(cluster), cluster.taints("a")) == ([(10, "cache"), (10, "logs")], set())


def test_a_run_that_never_settles_stops_at_its_bound_and_says_so(monkeypatch):
    monkeypatch.setattr("scheduler_core.clusters.sandbox.simulation.STEPS_AT_LEAST", 300)
    run = simulate(
        Cluster(machine({"pods": "9"}), workload("Deployment", "leak", notes={"usage": "memory=9Gi"})).sandbox
    )
    assert run.stopped.startswith("The run did not settle, and was stopped at its bound of 500 steps")
    assert "default/leak-" in run.stopped
