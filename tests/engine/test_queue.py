from itertools import pairwise

from scheduler_core.framework import PostBindPlugin
from scheduler_core.queue import Event, Lane
from tests.support.builders import World, configuration, node, pod

GATE = {"schedulingGates": [{"name": "example.com/quota"}]}


def test_pods_are_tried_by_priority_and_then_in_order_of_arrival():
    world = World(node("a"), pod("first"), pod("second"), pod("urgent", priority=9), pod("minor", priority=-1)).run()
    assert [d.pod for d in world.decisions] == ["default/urgent", "default/first", "default/second", "default/minor"]


def test_every_move_of_a_pod_that_fits_has_its_cause():
    assert World(node("a"), pod("web")).run().moves("web") == [
        (Lane.ACTIVE, "PodAdd"),
        (Lane.CYCLE, "Pop"),
        (Lane.BINDING, "Assumed"),
        (Lane.BOUND, "Bound"),
    ]


def test_a_gated_pod_is_recorded_once_and_waits_for_its_last_gate():
    world = World(node("a"), pod("job", **GATE)).run(600).apply(node("b")).run()
    assert [(d.outcome, d.message) for d in world.decisions] == [
        ("gated", "waiting for scheduling gates: [example.com/quota]")
    ]
    assert world.lane_of("job") is Lane.GATED
    assert world.apply(pod("job")).run().node_of("job")


def test_backoff_after_errors_doubles_up_to_its_bound():
    world = World(node("a"), pod("web"))
    world.sandbox.control_plane.binding_faults["default/web"] = ["timeout"] * 6
    times = [d.time for d in world.run(100).attempts("web")]
    # Each release waits for the flush in the second after the backoff ends.
    assert [later - earlier for earlier, later in pairwise(times)] == [2, 3, 5, 9, 11, 11]
    assert [d.outcome for d in world.attempts("web")] == ["error"] * 6 + ["scheduled"]
    assert world.attempts("web")[0].message == 'running Bind plugin "DefaultBinder": timeout'


def test_backoff_bounds_come_from_the_configuration():
    world = World(node("a"), pod("web"), config=configuration(podInitialBackoffSeconds=5, podMaxBackoffSeconds=7))
    world.sandbox.control_plane.binding_faults["default/web"] = ["timeout"] * 2
    times = [d.time for d in world.run(100).attempts("web")]
    assert [time - times[0] for time in times] == [0, 6, 14]


def test_an_idle_scheduler_does_not_wait_out_the_backoff_of_a_rejected_pod():
    world = World(node("small", cpu="1"), pod("big", "2")).run().apply(node("large")).run()
    assert world.moves("big")[2:5] == [
        (Lane.UNSCHEDULABLE, Event.ATTEMPT_FAILURE),
        (Lane.BACKOFF, Event.NODE_ADD),
        (Lane.CYCLE, Event.POP_FROM_BACKOFF),
    ]


def test_a_pod_whose_backoff_is_over_wakes_straight_into_the_active_queue():
    world = World(node("small", cpu="1"), pod("big", "2")).run(5).apply(node("large"))
    assert world.moves("big")[-1] == (Lane.ACTIVE, Event.NODE_ADD)


def test_an_unschedulable_pod_is_retried_at_the_first_flush_after_five_minutes():
    world = World(node("small", cpu="1"), pod("big", "2")).run(329)
    assert len(world.attempts("big")) == 1
    assert len(world.run(2).attempts("big")) == 2
    assert (Lane.ACTIVE, Event.UNSCHEDULABLE_TIMEOUT) in world.moves("big")


def test_an_event_during_the_cycle_is_not_seen_by_it_and_not_lost():
    world = World(node("small", cpu="1"), pod("big", "2"))
    world.sandbox.step()
    world.apply(node("large"))
    world.sandbox.step_cycle()
    assert world.drain().attempts("big")[0].nodes == ("small",)
    assert world.run().node_of("big") == "large"


def test_a_pod_for_another_scheduler_is_unsupported_and_rests():
    world = World(node("a"), pod("web", schedulerName="volcano")).run(60)
    (decision,) = world.decisions
    assert decision.outcome == "unsupported"
    assert "volcano" in decision.message
    assert "default-scheduler" in decision.message


def test_on_an_empty_cluster_a_pod_waits_for_the_first_node():
    world = World(pod("web")).run()
    assert world.decisions[0].message == "no nodes available to schedule pods"
    assert world.apply(node("a")).run(3).node_of("web") == "a"


def test_a_plugin_may_replace_the_list_of_pods_to_activate():
    class Waking(PostBindPlugin):
        def post_bind(self, state, pod, node):
            self.handle.to_activate = [*self.handle.to_activate, "default/big"]

    config = configuration(plugins={"postBind": {"enabled": [{"name": "Waking"}]}})
    world = World(node("a"), pod("big", "9"), pod("web"), config=config, plugins={"Waking": Waking}).run()
    assert (Lane.ACTIVE, "ForceActivate") in world.moves("big")
