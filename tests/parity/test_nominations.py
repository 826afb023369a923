"""Both schedulers are taken through the same steps, and must leave every pod standing the same after each."""

import time

import msgspec
import pytest

from scheduler_core.clusters.sandbox import Pace
from scheduler_core.objects.pod import Pod
from tests.support.builders import HOSTNAME, World, manifest, node, pod
from tests.support.real_scheduler import standing


class Both:
    def __init__(self, plane):
        self.plane, self.world = plane, World()
        self.world.sandbox.pace = Pace.WATCHABLE  # At which a victim's grace period takes its time.
        levels = (5, 9)
        plane.create(*(manifest("scheduling.k8s.io/v1", "PriorityClass", f"level-{n}", value=n) for n in levels))

    def start(self, *manifests):
        self.plane.create(*manifests)
        self.plane.start_scheduler()
        self.world.apply(*manifests)
        return self._settled()

    def create(self, created):
        self.plane.create(created)
        self.world.apply(created)
        return self._settled()

    def delete(self, name):
        self.plane.delete(pod(name))
        self.world.delete("Pod", name)
        return self._settled()

    def _settled(self):
        """Each pod's node or, after a `~`, its nominated node."""
        pods = self.world.run(30).sandbox.objects.of(Pod).values()
        ours = {each.metadata.name: standing(msgspec.to_builtins(each)) for each in pods}
        deadline = time.monotonic() + 60
        while (theirs := self._theirs()) != ours and time.monotonic() < deadline:
            time.sleep(0.05)
        assert ours == theirs
        self.messages = {name: message for name, (_, _, message) in ours.items()}
        return {name: on or (nominated and f"~{nominated}") for name, (on, nominated, _) in ours.items()}

    def _theirs(self):
        return {each["metadata"]["name"]: standing(each) for each in self.plane.list("Pod")}


@pytest.fixture
def both(plane):
    return Both(plane)


def slow_to_go(name, cpu, on):
    return pod(name, cpu, on=on, terminationGracePeriodSeconds=3600)


def test_a_nomination_holds_room_against_all_but_a_higher_priority(both):
    assert both.start(node("a"), slow_to_go("victim", "2", "a"), pod("mid", "4", priority=5))["mid"] == "~a"
    assert both.create(pod("low", "1"))["low"] == ""
    assert both.create(pod("peer", "1", priority=5))["peer"] == ""
    assert both.create(pod("high", "1", priority=9))["high"] == "a"


def test_a_preemptor_waits_for_its_victim_and_does_not_preempt_again(both):
    cluster = [node("a"), slow_to_go("victim", "3", "a"), pod("idle", on="a"), pod("mid", "2", priority=5)]
    assert both.start(*cluster)["mid"] == "~a"
    assert both.delete("idle")["mid"] == "~a"
    assert both.messages["mid"].endswith("not eligible due to a terminating pod on the nominated node.")
    assert both.delete("victim") == {"mid": "a"}


def test_a_nominated_node_that_fits_wins_over_a_better_one(both):
    cluster = [node("tight", "2"), node("roomy", "64"), pod("plain", "1")]
    nominated = pod("nominee", "2", priority=5, status={"nominatedNodeName": "tight"})
    assert both.start(*cluster, nominated) == {"nominee": "tight", "plain": "roomy"}


def test_a_higher_preemptor_takes_the_nomination_of_a_lower(both):
    assert both.start(node("a"), slow_to_go("victim", "3", "a"), pod("mid", "3", priority=5))["mid"] == "~a"
    assert both.create(pod("high", "3", priority=9)) == {"victim": "a", "mid": "", "high": "~a"}
    assert "preemption:" in both.messages["mid"]  # Losing the nomination woke it.


def test_the_room_of_a_nominee_that_goes_elsewhere_goes_to_a_pod_that_it_kept_out(both):
    both.start(node("a"), slow_to_go("victim", "2", "a"), pod("mid", "4", priority=5))
    assert both.create(pod("low", "1", nodeSelector={HOSTNAME: "a"}))["low"] == ""
    assert both.create(node("b")) == {"victim": "a", "mid": "b", "low": "a"}


def test_the_room_of_a_deleted_nominee_goes_to_a_pod_that_it_kept_out(both):
    both.start(node("a"), slow_to_go("victim", "2", "a"), pod("mid", "4", priority=5))
    assert both.create(pod("low", "1"))["low"] == ""
    assert both.delete("mid") == {"victim": "a", "low": "a"}
