"""`ksched up`: what it loads, and what it refuses."""

import pytest

from tests.support.builders import node, pod


@pytest.mark.parametrize("scaled", [False, True], ids=["embedded", "scaled"])
def test_it_schedules_what_it_is_given(new_server, scaled):
    server = new_server(scaled=scaled)
    server.start("-f", server.file("in.yaml", node("a"), pod("web", "1")))
    assert server.cluster("sandbox").decided("web")["node"] == "a"
    assert server.cluster("sandbox").snapshot()["seq"] > 0
    assert server.stop() == 0
    assert "Traceback" not in server.output
