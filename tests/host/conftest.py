"""Starting a server takes seconds, so most tests share one, and each has a cluster of its own in it."""

from itertools import count

import pytest

from tests.support.programs import until

_NUMBERS = count(1)


@pytest.fixture(scope="session", params=[False, True], ids=["embedded", "scaled"])
def shared(request, new_session_server):
    server = new_session_server(scaled=request.param, KSCHED_MAX_IMPORT_MB="1").start("--name", "empty")
    yield server
    assert server.stop() == 0
    assert "Traceback" not in server.output


@pytest.fixture
def new_cluster(shared):
    """Adds an empty sandbox through the admin."""

    def add(**fields):
        form = {"name": f"test-{next(_NUMBERS)}", "speed": "max", "assumed_pod_ttl": 30} | fields
        assert shared.http.post("/admin/runtime/cluster/add/", data=form).status_code == 302
        cluster = shared.cluster(form["name"])
        until(lambda: cluster.status()["seq"], "a worker to take the cluster")
        return cluster

    return add


@pytest.fixture
def cluster(new_cluster):
    return new_cluster()
