"""After a stop or a crash, a cluster goes on where it was."""

import os
import signal
from collections import Counter
from contextlib import closing

import pytest

from kschedweb.live.frames import apply_frame
from tests.support.builders import node, pod
from tests.support.programs import children, is_running, until
from tests.support.server import receive
from tests.support.services import Postgres


@pytest.mark.parametrize("scaled", [False, True], ids=["embedded", "scaled"])
def test_kill_9_loses_nothing_and_repeats_nothing(new_server, scaled):
    server = new_server(scaled=scaled)
    cluster = server.cluster("sandbox")
    waiting = [pod("big", "999"), pod("held", schedulingGates=[{"name": "example.com/wait"}])]
    server.start("-f", server.file("in.yaml", *(node(f"n{number}") for number in range(5)), *waiting))
    cluster.decided("big", "unschedulable")
    # At the pace for the eye, these are under way for seconds: some bound, some binding, some still active.
    cluster.apply(*(pod(f"p{number}", "10m") for number in range(100)))
    cluster.decided("p0")
    seen, earlier, processes = cluster.snapshot(), cluster.decisions(), children(server)
    assert cluster.status()["queues"]["active"] > 0
    cluster.apply(pod("last"))
    server.kill()
    assert sorted(processes) == ["jobs", "web", "worker"]
    until(lambda: not any(map(is_running, processes.values())), "the children to die")

    server.start()
    cluster.command("speed", speed="max")
    until(lambda: len(cluster.decisions(outcome="scheduled")) >= 101, "every pod to be placed")
    decisions, status = cluster.decisions(), cluster.command("pause")
    assert decisions[-len(earlier) :] == earlier
    assert Counter(Counter(item["pod"] for item in decisions).values()) == {1: 103}
    assert status["queues"] == {"active": 0, "backoff": 0, "unschedulable": 1, "gated": 1}
    with cluster.socket(f"?after={seen['seq']}") as socket:
        while seen["seq"] < status["seq"]:
            apply_frame(seen, receive(socket))
    assert seen == cluster.snapshot()
    assert sum(row["used"][3] for row in seen["nodes"].values()) == 101

    # In the middle of a stepped cycle, with the pod assumed on a node.
    cluster.apply(pod("stepped"))
    while cluster.command("step")["step"]["stage"] != "Reserve":
        pass
    for pid in children(server).values():
        os.kill(pid, signal.SIGKILL)
    until(lambda: server.output.count("starting it again") == 3, "the launcher to notice")
    until(lambda: cluster.status()["step"] is None, "the new worker")
    assert (cluster.status()["paused"], cluster.status()["queues"]["active"]) == (True, 1)
    assert cluster.command("step-cycle")["step"] == {"pod": "default/stepped", "stage": "Bind"}
    assert len(cluster.decisions()) == 104

    processes = children(server)
    assert server.stop() == 0
    assert not any(map(is_running, processes.values()))
    assert "Traceback" not in server.output


@pytest.fixture
def own_postgres():
    """Other servers must not lose theirs."""
    with closing(Postgres()) as service:
        yield service


def test_it_outlasts_redis_and_a_restart_of_postgresql(own_postgres, new_server):
    postgres = own_postgres
    server = new_server(scaled=True, DATABASE_URL=postgres.new_database())
    cluster = server.cluster("sandbox")
    server.start("-f", server.file("in.yaml", node("a")), "--speed", "max")

    def place(name, socket):
        cluster.apply(pod(name))
        while f"default/{name}" not in [decision["pod"] for decision in receive(socket)["decisions"]]:
            pass

    with cluster.socket() as socket:
        place("before", socket)
        server.redis.kill()
        place("without-redis", socket)
        server.redis.start()
        postgres.stop()
        try:
            assert server.http.get("/readyz").status_code == 503
            assert server.http.get(cluster.path).status_code == 503
        finally:
            postgres.start()
        until(lambda: server.http.get("/readyz").status_code == 200, "the worker to be back")
        place("after", socket)
    assert len(cluster.decisions()) == 3
