"""A hint index spares hints, and never changes which pods an event wakes."""

import random

import pytest

from scheduler_core.plugins.node_resources import request_index
from scheduler_core.queue import Lane
from scheduler_core.queue.hint_index import UnschedulablePods
from tests.support.builders import HOSTNAME, ZONE, World, node, pod

APPS = ("web", "db", "cache")


def selector(rng):
    by_expression = {"key": "app", "operator": rng.choice(["In", "NotIn"]), "values": rng.sample(APPS, 2)}
    exists = {"key": "app", "operator": "Exists"}
    return rng.choice(
        [{"matchLabels": {"app": rng.choice(APPS)}}, *({"matchExpressions": [e]} for e in (by_expression, exists))]
    )


def rules(rng):
    term = {"labelSelector": selector(rng), "topologyKey": rng.choice([HOSTNAME, ZONE])}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": [term | rng.choice([{}, {"namespaceSelector": {}}])]}
    port = {"containerPort": 80, "hostPort": rng.choice([80, 81]), "hostIP": rng.choice(["", "10.0.0.1"])}
    return rng.choice(
        [
            {},
            {},
            {"ports": [port]},
            {"affinity": {"podAffinity": required}},
            {"affinity": {"podAntiAffinity": required}},
            {"topologySpreadConstraints": [term | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]},
            {"volumes": [{"name": "data", "iscsi": {"targetPortal": "t", "iqn": "iqn.2020-01.example:a", "lun": 0}}]},
        ]
    )


@pytest.mark.parametrize("seed", range(8))
def test_the_pods_woken_are_those_whose_hints_say_so(seed, monkeypatch):
    rng, woken, indexed = random.Random(seed), [], UnschedulablePods.helped_by
    world = World(*(node(name, zone=zone) for name, zone in zip("abcd", "1123", strict=True)))

    def helped_by(pools, event):
        waiting = world.scheduler.view.lanes[Lane.UNSCHEDULABLE].values()
        listeners = world.scheduler._profiles.listeners
        expected = [entry for entry in waiting if any(each.may_help(entry.pod, event) for each in listeners(entry))]
        found = indexed(pools, event)
        woken.append(([entry.pod.key for entry in found], [entry.pod.key for entry in expected]))
        return found

    monkeypatch.setattr(request_index, "FEW_KEYS", 0)
    monkeypatch.setattr(UnschedulablePods, "helped_by", helped_by)
    for number in range(150):
        size = (f"{rng.choice([0, rng.randrange(4200)])}m", f"{rng.choice([0, rng.randrange(6000)])}Mi")
        placed = {"on": rng.choice("abcd")} if rng.random() < 0.1 else {}
        traits = {"labels": {"app": rng.choice(APPS)}, "priority": rng.randrange(3), **placed, **rules(rng)}
        world.apply(pod(f"p{number}", *size, terminationGracePeriodSeconds=rng.choice([0, 5]), **traits))
        world.sandbox.advance(1, exactly=True)
        if rng.random() < 0.5 and (running := sorted(world.scheduler.view.placed)):
            world.delete("Pod", rng.choice(running).removeprefix("default/"))
    assert [found for found, _ in woken] == [expected for _, expected in woken]
    assert sum(bool(found) for found, _ in woken) > 20
