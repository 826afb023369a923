"""What must hold after any sequence of events."""

from collections import Counter

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from scheduler_core.clusters.sandbox import Pace, Sandbox
from scheduler_core.errors import NotFoundError
from scheduler_core.objects.node import Node
from scheduler_core.objects.pod import Pod
from scheduler_core.objects.quantity import amounts
from scheduler_core.objects.requests import pod_requests
from scheduler_core.queue import Lane
from scheduler_core.records import decision_json
from scheduler_core.scheduler import Scheduler
from tests.support.builders import HOSTNAME, ZONE, World, node, pod

NODES, PODS = st.sampled_from("abcd"), st.sampled_from([f"p{i}" for i in range(10)])
APPS = st.sampled_from([{"app": "web"}, {"app": "db"}])
TERM = {"labelSelector": {"matchLabels": {"app": "web"}}, "topologyKey": HOSTNAME}
RULES = [
    {},
    {"ports": [{"containerPort": 80, "hostPort": 80}]},
    {"nodeSelector": {ZONE: "1"}},
    {"schedulingGates": [{"name": "example.com/wait"}]},
    {"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [TERM]}}},
    {
        "affinity": {
            "podAffinity": {
                "preferredDuringSchedulingIgnoredDuringExecution": [
                    {"weight": 5, "podAffinityTerm": TERM | {"topologyKey": ZONE}}
                ]
            }
        }
    },
    {"topologySpreadConstraints": [TERM | {"topologyKey": ZONE, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]},
]
PROBES = World(*(pod(f"probe{i}", "1", labels={"app": "web"}, priority=1, **rules) for i, rules in enumerate(RULES)))


class Cluster(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.world = World(node("a", zone="1"), node("b", zone="2"))
        self.lanes = {}

    @rule(name=NODES, zone=st.sampled_from(["1", "2", None]), cordoned=st.sampled_from([False, False, True]))
    def put_node(self, name, zone, cordoned):
        self.world.apply(node(name, zone=zone, unschedulable=cordoned, room={"pods": "3"}))

    @rule(
        name=PODS,
        cpu=st.sampled_from("123"),
        priority=st.integers(0, 2),
        labels=APPS,
        rules=st.sampled_from(RULES),
        grace=st.sampled_from([0, 4]),
    )
    def put_pod(self, name, cpu, priority, labels, rules, grace):
        self.delete(("Pod", name))
        self.world.apply(pod(name, cpu, priority=priority, labels=labels, terminationGracePeriodSeconds=grace, **rules))

    @rule(key=st.tuples(st.just("Pod"), PODS) | st.tuples(st.just("Node"), NODES))
    def delete(self, key):
        try:
            self.world.delete(*key)
        except NotFoundError:
            return

    @rule(name=PODS)
    def fail_a_binding(self, name):
        self.world.sandbox.control_plane.binding_faults[f"default/{name}"] = ["timeout"]

    @rule(seconds=st.sampled_from([0, 0.7, 1.5, 5, 400]), pace=st.sampled_from(Pace))
    def run(self, seconds, pace):
        self.world.sandbox.pace = pace
        self.world.run(seconds)

    @rule(steps=st.integers(1, 12))
    def step(self, steps):
        for _ in range(steps):
            self.world.sandbox.step()

    @rule()
    def restart(self):
        old = self.world.sandbox
        old.finish_cycle()
        self.world.drain()
        entries = [entry.save() for entry in old.scheduler.view.entries.values()]
        self.world.sandbox = Sandbox.restore(
            old.scheduler.config, objects=old.objects, entries=entries, progress=old.progress()
        )
        self.world.scheduler = self.world.sandbox.scheduler
        assert self.world.scheduler._handle.cache.tree.order == old.scheduler._handle.cache.tree.order

    @invariant()
    def a_pod_is_in_exactly_one_place(self):
        scheduler = self.world.scheduler
        places = Counter(key for members in scheduler.view.lanes.values() for key in members)
        places.update(key for key in scheduler.view.placed if not scheduler.view.is_assumed(key))
        assert places == Counter(scheduler.view.objects.of(Pod).keys())
        if scheduler.current is None:
            assert {o.key: o for o in scheduler.view.objects} == {o.key: o for o in self.world.sandbox.objects}
            assumed = set(filter(scheduler.view.is_assumed, scheduler.view.placed))
            assert assumed == scheduler.view.lanes[Lane.BINDING].keys()

    @invariant()
    def the_transitions_tell_where_every_pod_is(self):
        self.world.drain()
        for move in self.world.transitions:
            assert self.lanes.pop(move.pod, None) == move.source
            self.lanes |= {move.pod: move.target} if move.target else {}
        self.world.transitions.clear()
        scheduler = self.world.scheduler
        waiting = {key: entry.lane for key, entry in scheduler.view.entries.items()}
        assert self.lanes == dict.fromkeys(scheduler.view.objects.of(Pod), Lane.BOUND) | waiting

    @invariant()
    def no_attempt_meets_an_unplanned_error(self):
        assert not [d.message for d in self.world.decisions if d.outcome == "error" and " plugins: " in d.message]

    @invariant()
    def no_node_is_overfilled(self):
        objects = self.world.sandbox.objects
        for name, each in objects.of(Node).items():
            pods = [resident for resident in objects.of(Pod).values() if resident.spec.node_name == name]
            room = amounts(each.status.allocatable)
            assert sum(pod_requests(resident)["cpu"] for resident in pods) <= room["cpu"]
            assert sum(bool(resident.spec.containers[0].ports) for resident in pods) <= 1

    @invariant()
    def the_cache_equals_one_rebuilt_from_scratch(self):
        scheduler = self.world.scheduler
        if scheduler.current is not None:
            return
        fresh = Scheduler(scheduler.config)
        fresh.load(scheduler.view.objects)
        for key, held in scheduler.view.placed.items():
            if scheduler.view.is_assumed(key):
                fresh._handle.cache.assume(held.pod, held.node)
        for probe in PROBES.sandbox.objects.of(Pod).values():
            assert answer(scheduler, probe) == answer(fresh, probe)
        assert columns(scheduler.view.snapshot) == columns(fresh.view.snapshot)


def answer(scheduler, probe):
    decision = decision_json(scheduler.explain(probe))
    fields = ("outcome", "node", "message", "rejected", "scores", "preemption")
    return scheduler.view.snapshot.names, [decision[field] for field in fields]


def columns(snapshot):
    groups = (snapshot.allocatable, snapshot.free, snapshot.extra_for_scoring)
    return {
        name: [{resource: column[row] for resource, column in group.items() if column[row]} for group in groups]
        for name, row in snapshot.row_of.items()
    }


TestCluster = Cluster.TestCase
TestCluster.settings = settings(
    max_examples=40, stateful_step_count=50, derandomize=True, phases=[Phase.generate], database=None, deadline=None
)
