"""The demo, on a simulated clock."""

import pytest

from scheduler_core.clusters.sandbox import Demo, Pace, Sandbox
from scheduler_core.clusters.sandbox.demo import BEAT_SECONDS, BEATS_A_ROUND
from scheduler_core.config import load_config
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod
from scheduler_core.queue import Lane
from scheduler_core.records import Outcome
from tests.support.builders import World

TICK_SECONDS = 0.25
ROUND_SECONDS = BEAT_SECONDS * BEATS_A_ROUND


def demo_world(seed=0):
    world = World(seed=seed)
    world.sandbox.pace = Pace.WATCHABLE
    return world


def play(world, seconds):
    """Returns, for each tick, how many pods stood in each queue."""
    world.decisions, world.transitions = [], []
    demo, counts = Demo(world.sandbox), []
    for _ in range(int(seconds / TICK_SECONDS)):
        demo.tick()
        world.run(TICK_SECONDS)
        counts.append(world.sandbox.queue_counts())
    return counts


def assert_it_shows_everything(world, counts):
    for queue in ("active", "backoff", "unschedulable", "gated"):
        assert sum(count[queue] > 0 for count in counts) * TICK_SECONDS >= 5, f"{queue} must be held for an eye to see"
    woken = {move.pod for move in world.transitions if (move.source, move.cause) == (Lane.UNSCHEDULABLE, "NodeAdd")}
    assert woken & {decision.pod for decision in world.decisions if decision.node == "highmem-b1"}
    preemption = next(decision for decision in world.decisions if decision.outcome is Outcome.PREEMPTING)
    assert preemption.victims
    assert set(preemption.victims) <= {move.pod for move in world.transitions if move.cause == "Preempted"}
    assert (preemption.pod, preemption.nominated_node) in {(each.pod, each.node) for each in world.decisions}


@pytest.mark.parametrize("seed", range(3))
def test_the_first_minute_shows_four_queues_a_node_that_wakes_pods_and_a_preemption(seed):
    world = demo_world(seed)
    assert_it_shows_everything(world, play(world, 60))


def test_every_round_shows_it_all_again_and_nothing_piles_up():
    world, sizes = demo_world(), []
    for _ in range(5):
        counts = play(world, ROUND_SECONDS)
        assert_it_shows_everything(world, counts)
        assert max(count["active"] for count in counts) <= 12
        sizes.append(len(list(world.sandbox.objects)))
    # The second round has made the last of the cart's two ReplicaSets.
    assert max(sizes[2:]) <= sizes[1]


def test_it_mends_what_a_user_deletes():
    world = demo_world()
    play(world, 30)
    for name in list(world.sandbox.objects.of(Node)):
        world.delete("Node", name)
    play(world, 2 * ROUND_SECONDS - 30)
    assert_it_shows_everything(world, play(world, ROUND_SECONDS))


def test_it_goes_on_after_a_restart():
    world = demo_world()
    play(world, 15)
    old = world.sandbox
    entries = filter(None, map(old.saved_entry, old.objects.of(Pod)))
    world.sandbox = Sandbox.restore(load_config(None), objects=old.objects, entries=entries, progress=old.progress())
    world.sandbox.pace = Pace.WATCHABLE
    play(world, 25)
    assert any(decision.outcome is Outcome.PREEMPTING for decision in world.decisions)
