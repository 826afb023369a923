"""Cordons, drains, budgets, NoExecute taints and nodes that fail."""

import pytest

from scheduler_core.clusters.sandbox import simulate
from scheduler_core.errors import NotFoundError
from tests.sandbox.clusters import Cluster, budget, workload
from tests.support.builders import node, pod

DRAINED, TAINTED = "EvictionByEvictionAPI", "DeletionByTaintManager"
EXPEL = [{"key": "expel", "effect": "NoExecute"}]


def allowed(cluster, name="web"):
    return cluster.get("PodDisruptionBudget", name).status.disruptions_allowed


def test_a_cordon_keeps_new_pods_off_until_it_is_lifted():
    cluster = Cluster(node("a"), pod("old"))
    cluster.sandbox.cordon("a")
    assert cluster.apply(pod("new")).until(60).homes() == ["a"]
    cluster.sandbox.uncordon("a")
    assert (cluster.until(61).homes(), cluster.taints("a")) == (["a", "a"], set())


@pytest.mark.parametrize("action", ["cordon", "uncordon", "drain_node", "fail_node", "recover_node"])
def test_an_unknown_node_is_named(action):
    with pytest.raises(NotFoundError, match="Node x does not exist"):
        getattr(Cluster().sandbox, action)("x")


def test_a_drain_goes_as_fast_as_the_budget_allows_and_leaves_daemons():
    web = workload("Deployment", "web", replicas=3, grace=5, notes={"ready_after": "20s"})
    cluster = Cluster(node("a"), web, budget("web", maxUnavailable=1), workload("DaemonSet", "agent", "100m"))
    cluster.until(20).apply(node("b")).sandbox.drain_node("a")
    assert min(len(cluster.until(second).ready("web")) for second in range(20, 81)) == 2
    assert [(time, reason) for time, _, reason in cluster.evictions()] == [(20, DRAINED), (40, DRAINED), (60, DRAINED)]
    assert (cluster.homes("web"), cluster.homes("agent"), allowed(cluster)) == (["b"] * 3, ["a", "b"], 1)
    assert cluster.events[-1].reason == "NodeDrained"
    assert cluster.moves(cluster.evictions()[0][1])[-1] == (None, "Evicted")


def test_a_stuck_drain_comes_to_rest_says_why_and_goes_on_when_it_can():
    cluster = Cluster(node("a"), workload("Deployment", "web", replicas=2), budget("web", minAvailable=1))
    cluster.sandbox.drain_node("a")
    run = simulate(cluster.sandbox)
    assert (len(run.evicted), len(run.pending), run.stopped) == (1, 1, "")
    assert list(cluster.sandbox.drain_blockers("a").values()) == [
        "the disruption budget default/web allows no disruption"
    ]
    assert cluster.apply(node("b")).run(20).homes() == ["b", "b"]


def test_a_pod_under_two_budgets_cannot_be_evicted():
    budgets = [budget("web", name=name, minAvailable=0) for name in ("one", "two")]
    cluster = Cluster(node("a"), pod("web", labels={"app": "web"}), *budgets)
    cluster.sandbox.drain_node("a")
    assert cluster.until(60).sandbox.drain_blockers("a") == {
        "default/web": "it has more than one disruption budget: one, two"
    }


@pytest.mark.parametrize(("needed", "left"), [(1, 0), (2, 2)])
def test_a_pod_that_is_not_ready_may_go_only_if_its_budget_is_met(needed, left):
    unready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}
    pods = [pod(name, on="a", labels={"app": "web"}, status=unready) for name in ("x", "y")]
    cluster = Cluster(
        node("a"), node("b"), *pods, pod("z", on="b", labels={"app": "web"}), budget("web", minAvailable=needed)
    )
    cluster.sandbox.drain_node("a")
    assert len(cluster.until(1).pods()) == 1 + left


def test_a_given_status_stands_until_a_pod_of_the_budget_changes():
    pods = [pod(name, on="a", labels={"app": "web"}) for name in "xyz"]
    cluster = Cluster(node("a"), *pods, pod("other"), budget("web", {"disruptionsAllowed": 7}, minAvailable=1))
    assert allowed(cluster.delete("Pod", "other").until(60)) == 7
    assert allowed(cluster.delete("Pod", "x").until(61)) == 1


def test_a_new_no_execute_taint_evicts_each_pod_when_its_toleration_ends():
    def patient(name, **seconds):
        return pod(name, tolerations=[{"key": "expel", "operator": "Exists", "effect": "NoExecute", **seconds}])

    cluster = Cluster(node("a"), pod("none"), patient("minute", tolerationSeconds=60), patient("always"))
    cluster.until(100).apply(node("a", taints=EXPEL)).until(130).apply(
        node("a", taints=EXPEL), patient("late", tolerationSeconds=60)
    )
    assert cluster.until(9000).evictions() == [(100, "none", TAINTED), (160, "minute", TAINTED), (190, "late", TAINTED)]


def test_lifting_the_taint_calls_the_eviction_off():
    cluster = Cluster(
        node("a"), pod("web", tolerations=[{"operator": "Exists", "tolerationSeconds": 60, "effect": "NoExecute"}])
    )
    assert cluster.apply(node("a", taints=EXPEL)).until(59).apply(node("a")).until(900).homes() == ["a"]


def test_a_failed_node_is_noticed_after_50_seconds_and_left_after_300_more():
    cluster = Cluster(node("a"), workload("Deployment", "web", grace=30), workload("StatefulSet", "db", grace=30))
    cluster.apply(node("b")).sandbox.fail_node("a")
    assert (cluster.until(49).taints("a"), cluster.homes()) == (set(), ["a", "a"])
    assert (cluster.until(50).taints("a"), cluster.homes()) == ({"unreachable:NoSchedule", "unreachable:NoExecute"}, [])
    assert cluster.until(349).evictions() == []
    assert cluster.until(350).homes("web") == ["b"]
    # Nobody confirms that the old pod has stopped, and a StatefulSet never runs two of one name.
    assert (cluster.until(9000).homes("db"), cluster.pod("db-0").terminating) == ([], True)
    cluster.sandbox.recover_node("a")
    assert (len(cluster.until(9001).ready()), len(cluster.pods()), cluster.taints("a")) == (2, 2, set())


def test_a_node_that_comes_back_in_time_keeps_its_pods():
    cluster = Cluster(node("a"), node("b", "0"), pod("web", "1"))
    cluster.sandbox.fail_node("a")
    cluster.apply(pod("blind", "1")).until(300).apply(node("a"))
    assert (cluster.node_of("blind"), cluster.homes(), len(cluster.taints("a"))) == ("a", [], 2)
    cluster.sandbox.recover_node("a")
    assert (cluster.until(900).homes(), cluster.evictions()) == (["a", "a"], [])


@pytest.mark.parametrize(
    ("failed", "times"),
    [("ab", [350, 360]), ("abc", []), ("abcd", [350, 360, 370, 380]), ("abcde", [])],
    ids=["half a zone", "most of a small zone", "a whole zone", "every zone"],
)
def test_evictions_slow_down_or_stop_when_many_nodes_fail(failed, times):
    nodes = [node(name, zone="2" if name == "e" else "1") for name in "abcde"]
    cluster = Cluster(*nodes, *(pod(name, on=name) for name in "abcde"))
    for name in failed:
        cluster.sandbox.fail_node(name)
    assert [time for time, _, _ in cluster.until(9000).evictions()] == times


def test_a_pod_that_was_running_before_the_sandbox_is_spared_by_its_nodes_taint():
    running = pod("old", on="a", status={"startTime": "2026-01-01T00:00:00Z"})
    assert Cluster(node("a", taints=EXPEL), running).until(600).homes() == ["a"]
