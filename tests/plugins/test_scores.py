"""Each expected score is worked out by hand, and includes the plugin's default weight."""

import pytest

from tests.support.builders import ZONE, World, configuration, manifest, node, pod, scores

WEB = {"app": "web"}
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
GPU = "example.com/gpu"
# With `p`, node a is 75 % and 25 % full; node b, 12.5 % and 12.5 %.
LOADED = [node("a", "4", "8Gi"), node("b", "8", "8Gi"), pod("x", "2", "1Gi", on="a"), pod("p", "1", "1Gi")]


def shape(*points):
    curve = [{"utilization": utilization, "score": score} for utilization, score in points]
    return {"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": {"shape": curve}}


@pytest.mark.parametrize(
    ("strategy", "a", "b"),
    [
        ({"type": "LeastAllocated"}, 50, 87),
        ({"type": "MostAllocated"}, 50, 12),
        (
            {"type": "MostAllocated", "resources": [{"name": "cpu", "weight": 3}, {"name": "memory"}, {"name": GPU}]},
            62,
            12,
        ),
        (shape((0, 0), (50, 10)), 75, 24),
        (shape((20, 10), (50, 0)), 84, 100),  # On a, the CPU scores 0 and is left out; 100 - 16.67 truncates upwards.
    ],
)
def test_resource_strategies(strategy, a, b):
    world = World(*LOADED, config=configuration(args={"NodeResourcesFit": {"scoringStrategy": strategy}}))
    assert scores(world.explain("p"), "NodeResourcesFit") == {"a": a, "b": b}


@pytest.mark.parametrize("asks", [{}, {"resources": {"requests": {"cpu": "1", "memory": "1000Mi"}}}])
def test_scoring_assumes_a_small_container_where_none_has_requests_even_under_pod_level_ones(asks):
    world = World(node("a", "1", "1000Mi"), node("b", "2", "2000Mi"), pod("p", **asks))
    assert scores(world.explain("p"), "NodeResourcesFit") == {"a": 85, "b": 92}


def test_balance():
    assert scores(World(*LOADED).explain("p"), "NodeResourcesBalancedAllocation") == {"a": 75, "b": 100}


def test_balance_leaves_out_what_a_node_lacks():
    args = {
        "NodeResourcesBalancedAllocation": {
            "resources": [{"name": n, "weight": 1} for n in ("cpu", "memory", "ephemeral-storage")]
        }
    }
    world = World(
        node("a", room={"ephemeral-storage": "1Gi"}), node("b"), pod("p", "2", "4Gi"), config=configuration(args=args)
    )
    assert scores(world.explain("p"), "NodeResourcesBalancedAllocation") == {"a": 76, "b": 100}


def test_balance_skips_a_pod_without_requests():
    assert scores(World(node("a"), node("b"), pod("p")).explain("p"), "NodeResourcesBalancedAllocation")["a"] is None


def test_each_untolerated_preference_against_the_pod_costs():
    nodes = [
        node(name, taints=[{"key": key, "effect": "PreferNoSchedule"} for key in keys])
        for name, keys in {"a": "xyz", "b": "x", "c": "z"}.items()
    ]
    world = World(*nodes, pod("p", tolerations=[{"key": "z", "operator": "Exists"}]))
    assert scores(world.explain("p"), "TaintToleration") == {"a": 0, "b": 150, "c": 300}


def test_node_preferences_add_up():
    wishes = [
        {"weight": weight, "preference": {"matchExpressions": [{"key": key, "operator": "Exists"}]}}
        for key, weight in (("x", 10), ("y", 20))
    ]
    nodes = [node("a", labels={"x": "", "y": ""}), node("b", labels={"x": ""}), node("c")]
    world = World(*nodes, pod("p", affinity={"nodeAffinity": {PREFERRED: wishes}}))
    assert scores(world.explain("p"), "NodeAffinity") == {"a": 200, "b": 66, "c": 0}


def test_an_image_counts_by_its_size_and_its_spread():
    image = {"names": ["example.com/app:latest"], "sizeBytes": 1000 * 2**20}
    world = World(node("a", images=[image]), node("b"), pod("p", image="example.com/app"))
    assert scores(world.explain("p"), "ImageLocality") == {"a": 48, "b": 0}


def test_other_pods_preferences_count_beside_the_pods_own():
    def wish(kind, weight, labels):
        return {
            kind: {
                PREFERRED: [
                    {
                        "weight": weight,
                        "podAffinityTerm": {"labelSelector": {"matchLabels": labels}, "topologyKey": ZONE},
                    }
                ]
            }
        }

    residents = [pod("db", on="a", labels={"app": "db"}), pod("shy", on="b", affinity=wish("podAntiAffinity", 10, WEB))]
    world = World(
        *(node(name, zone=name) for name in "abc"),
        *residents,
        pod("p", labels=WEB, affinity=wish("podAffinity", 30, {"app": "db"})),
    )
    assert scores(world.explain("p"), "InterPodAffinity") == {"a": 200, "b": 0, "c": 50}


@pytest.mark.parametrize(
    ("selector", "expected"), [(WEB, {"a": 100, "b": 200}), ({"app": "db"}, {"a": None, "b": None})]
)
def test_the_system_spreads_only_the_pods_of_a_service_or_controller(selector, expected):
    service = manifest("v1", "Service", "web", spec={"selector": selector})
    residents = [pod(name, on="a", labels=WEB) for name in "xy"]
    # a: 2 ln 4 + 2 + 2 ln 4 + 4 rounds to 12; b: 6.
    world = World(node("a", zone="1"), node("b", zone="2"), service, *residents, pod("p", labels=WEB))
    assert scores(world.explain("p"), "PodTopologySpread") == expected
