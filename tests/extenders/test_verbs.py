"""What an extender's answers do to a decision."""

import json
import os

import pytest

from scheduler_core.extenders import transport
from scheduler_core.extenders.permission import VARIABLE
from scheduler_core.queue import Lane
from scheduler_core.records import decision_json
from tests.extenders.service import offered, preempting_on, refusing
from tests.support.builders import World, configuration, feasible, node, pod, scores

NODES = [node("a"), node("b"), node("c")]
FULL = [*NODES, *(pod(f"on-{name}", "3", on=name) for name in "abc"), pod("new", "2", priority=9)]
GPU = "example.com/gpu"


def binding(*manifests, config):
    world = World(*manifests, config=config)
    world.sandbox.let_extenders_bind(True)
    return world


def first(service, *manifests, **options):
    world = binding(*(manifests or (*NODES, pod("new"))), config=service.configuration(**options))
    return world.run().attempts("new")[0]


def test_verdicts_and_scores_stand_in_the_record_like_a_plugins(service):
    service.answers = {"filter": refusing({"a": "no licence"}), "prioritize": [{"Host": "c", "Score": 7}]}
    decision, name = first(service, weight=2), f"Extender {service.url}"
    assert decision_json(decision)["rejected"] == {"a": [{"plugin": name, "reason": "no licence"}]}
    assert (scores(decision, name), decision.node) == ({"b": 0, "c": 140}, "c")


def test_each_filter_is_asked_about_what_is_left_and_ignorable_ones_last(new_service):
    optional, needed = new_service(), new_service()
    optional.answers, needed.answers = {"filter": refusing(silently="c")}, {"filter": refusing(silently="b")}
    config = configuration(extenders=[optional.extender(ignorable=True), needed.extender()])
    world = World(*NODES, node("small", "1"), pod("new", "2"), config=config).run()
    assert [offered(each.asked("filter")[0]) for each in (needed, optional)] == [["a", "b", "c"], ["a", "c"]]
    assert world.node_of("new") == "a"


def test_a_refused_pod_is_tried_again_on_any_event(service):
    service.answers = {"filter": refusing({"a": "busy"})}
    world = World(node("a"), pod("new"), config=service.configuration()).run(20)
    assert world.lane_of("new") is Lane.UNSCHEDULABLE
    service.answers = {"filter": refusing()}
    assert world.apply(pod("other", on="a")).run().node_of("new") == "a"


def test_a_nominated_node_that_it_refuses_gives_way_to_the_others(service):
    service.answers = {"filter": refusing(silently="ab")}
    decision = first(service, *NODES, pod("new", status={"nominatedNodeName": "a"}))
    assert ([offered(each) for each in service.asked("filter")], decision.node) == ([["a"], ["a", "b", "c"]], "c")


def test_it_sees_only_pods_that_ask_for_a_resource_that_it_manages(service):
    service.answers = {"filter": refusing(), "bind": {}}
    init = [{"name": "init", "image": "x", "resources": {"limits": {GPU: 1}}}]
    pods = [pod("plain"), pod("gpu", requests={GPU: 1}), pod("init", initContainers=init)]
    config = service.configuration(managedResources=[{"name": GPU, "ignoredByScheduler": True}])
    world = binding(node("a"), *pods, config=config).run()
    assert [each["PodName"] for each in service.asked("bind")] == ["gpu", "init"]
    assert len(service.asked("filter")) == 2
    assert {world.node_of(name) for name in ("plain", "gpu", "init")} == {"a"}


def test_it_chooses_among_the_candidates_of_a_preemption(service):
    service.answers = {"preempt": preempting_on("c")}
    world = World(*FULL, config=service.configuration()).run(5)
    assert (world.node_of("new"), world.pod("on-c")) == ("c", None)
    assert sorted(service.asked("preempt")[0]["NodeNameToVictims"]) == ["a", "b", "c"]


def test_explaining_never_binds(service):
    service.answers = {"filter": refusing(silently="a"), "bind": {}}
    assert feasible(binding(*NODES, pod("new"), config=service.configuration()).explain("new")) == ["b", "c"]
    assert service.asked("bind") == []


def test_a_sandbox_binds_by_itself_unless_it_is_told_otherwise(service):
    service.answers = {"bind": {}}
    assert World(node("a"), pod("new"), config=service.configuration()).run().node_of("new") == "a"
    assert service.requests == []


def test_a_failed_binding_frees_the_node_and_is_tried_again(service):
    answers = iter([{"Error": "not now"}, {}])
    service.answers = {"bind": lambda request: next(answers)}
    world = binding(node("a"), pod("new", "4"), config=service.configuration()).run(5)
    assert [(each.outcome, each.message) for each in world.attempts("new")] == [("error", "not now"), ("scheduled", "")]


@pytest.mark.parametrize(
    ("verb", "ignorable", "outcome"),
    [
        *[("filter", False, "error"), ("filter", True, "scheduled"), ("prioritize", False, "scheduled")],
        *[("bind", False, "error"), ("bind", True, "scheduled")],
        *[("preempt", False, "unschedulable"), ("preempt", True, "preempting")],
    ],
)
def test_a_failure_ends_the_attempt_unless_it_may_be_ignored(service, verb, ignorable, outcome):
    service.answers = {verb: 500}
    assert first(service, *(FULL if verb == "preempt" else ()), ignorable=ignorable).outcome == outcome
    assert service.asked(verb)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (b"<html>", "cannot be read"),
        (b"", "cannot be read"),
        (b'"\xff"', "cannot be read"),
        ({"NodeNames": 3}, "cannot be read"),
        ([], "cannot be read"),
        (307, "code 307"),
        ({"Error": "\x1b[2Jgone\n"}, " [2Jgone "),
    ],
)
def test_a_bad_answer_is_an_error_that_names_its_cause(service, answer, cause):
    service.answers = {"filter": answer}
    decision = first(service)
    assert (decision.outcome, len(service.requests)) == ("error", 1)
    assert cause in decision.message


def test_an_answer_has_a_limit_in_size(service, monkeypatch):
    monkeypatch.setattr(transport, "MAX_ANSWER_BYTES", 100)
    service.answers = {"filter": json.dumps({"Error": "x" * 100_000}).encode()}
    assert "the answer is longer than" in first(service).message


def test_an_answer_has_a_limit_in_time(service):
    service.answers = {"filter": lambda request: service.closing.wait(60)}
    assert first(service, httpTimeout="50ms").message.endswith("no whole answer within 50ms")


def test_no_proxy_is_used_and_a_password_in_the_address_is_sent_but_not_shown(new_service, monkeypatch):
    service, proxy = new_service(), new_service()
    monkeypatch.setenv("http_proxy", proxy.url)
    service.answers = {"filter": 401}
    decision = first(service, urlPrefix=service.url.replace("//", "//me:hunter2@"))
    assert (service.requests[0].headers["Authorization"], proxy.requests) == ("Basic bWU6aHVudGVyMg==", [])
    assert "hunter2" not in json.dumps(decision_json(decision)) + os.environ[VARIABLE]
