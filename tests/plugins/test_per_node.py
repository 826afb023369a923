"""The adapter for plugins that judge one node at a time, with the plugin that the manual shows."""

import re
from pathlib import Path

import pytest

from scheduler_core.clusters.sandbox import Pace
from tests.support.builders import World, configuration, feasible, node, pod, scores

MANUAL = (Path(__file__).parents[2] / "docs/plugins.md").read_text()
exec(re.search(r"```python\n(.*?)```", MANUAL, re.S)[1], shown := {})
OneTenant = shown["OneTenant"]


def world_with(*manifests, plugin=OneTenant):
    config = configuration(plugins={"multiPoint": {"enabled": [{"name": plugin.name}]}})
    return World(*manifests, config=config, plugins={plugin.name: plugin})


def of(tenant, name, cpu="1", **spec):
    return pod(name, cpu, labels={"tenant": tenant}, **spec)


def test_it_filters_and_scores():
    nodes = [node("a"), node("b"), node("c")]
    decision = world_with(*nodes, of("x", "x1", on="a"), of("y", "y1", on="b"), of("y", "new")).explain("new")
    assert (feasible(decision), scores(decision, "OneTenant")) == (["b", "c"], {"b": 25, "c": 0})


def test_it_scores_the_right_nodes_of_a_sample():
    nodes = [node(f"n{number}") for number in range(250)]
    residents = [of("x", f"p{number}", f"{40 * (number % 50)}m", on=f"n{number}") for number in range(250)]
    world = world_with(*nodes, *residents, of("x", "first", None), of("x", "second", None)).run()
    given = scores(world.attempts("second")[0], "OneTenant")
    assert len(given) == 120
    assert given == {name: int(name[1:]) % 50 for name in given}


def test_preemption_evicts_only_the_pods_that_it_objects_to():
    residents = [of("x", "x1", on="a"), of("y", "y1", on="a"), of("x", "x2", on="b"), of("x", "x3", on="b")]
    decision = world_with(node("a"), node("b"), *residents, of("y", "new", priority=5)).explain("new")
    assert (decision.nominated_node, decision.victims) == ("a", ("default/x1",))


def test_it_sees_a_nominated_pod():
    world = world_with(node("a"), of("x", "old", on="a", terminationGracePeriodSeconds=600), of("y", "vip", priority=5))
    world.sandbox.pace = Pace.WATCHABLE
    world.run(10).apply(of("x", "late")).run(10)
    assert "1 node(s) served another tenant" in world.attempts("late")[0].message


@pytest.mark.parametrize(
    ("method", "answer", "cause"),
    [
        ("filter_node", False, "Faulty.filter_node must return a Rejection or None"),
        ("score_node", 0.5, "Faulty.score_node must return a whole number"),
        ("score_node", 101, 'plugin "Faulty" returns an invalid score'),
    ],
)
def test_a_wrong_answer_ends_the_attempt_and_names_the_plugin(method, answer, cause):
    faulty = type("Faulty", (OneTenant,), {method: lambda *arguments: answer})
    decision = world_with(node("a"), node("b"), pod("new"), plugin=faulty).explain("new")
    assert decision.outcome == "error"
    assert cause in decision.message
