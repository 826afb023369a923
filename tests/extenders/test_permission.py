"""An address is called only if the operator allowed it, and no credential of it is kept."""

import base64
import json
import subprocess

import pytest

from scheduler_core.errors import InputError
from scheduler_core.extenders.permission import VARIABLE, Address
from tests.extenders.service import refusing
from tests.support.builders import World, node, pod
from tests.support.control_plane import certificate
from tests.support.server import KSCHED, as_stream

CLUSTER = [node("a"), node("b"), pod("new")]


@pytest.fixture
def unallowed(service, monkeypatch):
    monkeypatch.delenv(VARIABLE)
    service.answers = {"filter": refusing({"a": "no licence"})}
    return service


@pytest.mark.parametrize(
    ("allowed", "called", "covered"),
    [
        ("http://x.test", "http://X.test:80/a/filter", True),
        ("http://x.test/a/", "http://me:pw@x.test/a/filter", True),
        ("http://x.test/a", "http://x.test/ab/filter", False),
        ("http://x.test", "http://x.test.other.test/filter", False),
        ("http://x.test", "http://x.test@other.test/filter", False),
        ("http://x.test:80", "http://x.test:8080/filter", False),
        ("https://x.test:80", "http://x.test/filter", False),
    ],
)
def test_a_permission_covers_whole_parts_of_an_address(allowed, called, covered):
    assert Address.of(allowed).covers(Address.of(called)) == covered


@pytest.mark.parametrize("verb", ["../filter", "%2e%2e/filter", "filter?x=1", "filter\r\nHost: x"])
def test_a_verb_cannot_lead_out_of_the_allowed_path(service, verb):
    with pytest.raises(InputError, match="is not an extender's address"):
        World(config=service.configuration(filterVerb=verb))


def test_the_engine_itself_refuses(unallowed):
    with pytest.raises(InputError, match="calls no address unless you allow it"):
        World(config=unallowed.configuration())


def test_the_commands_name_the_flags_that_go_on(unallowed, tmp_path):
    def run(command, *flags):
        (tmp_path / "config.json").write_text(json.dumps(unallowed.configuration()))
        line = [KSCHED, command, "-f", "-", "--config", tmp_path / "config.json", "-ojson", *flags]
        return subprocess.run(line, input=as_stream(CLUSTER), capture_output=True, text=True)

    refused = run("explain")
    assert (refused.returncode, f"--allow-extender {unallowed.url} " in refused.stderr) == (2, True)
    assert json.loads(run("explain", "--without-extenders").stdout)["decisions"][0]["feasible"] == ["a", "b"]
    assert unallowed.requests == []

    unallowed.answers["bind"] = {}
    done = run("simulate", "--allow-extender", unallowed.url)
    assert json.loads(done.stdout)["placements"] == {"default/new": "b"}
    assert ([each["Node"] for each in unallowed.asked("bind")], "bindVerb is called" in done.stderr) == (["b"], True)


def test_ksched_up_needs_the_permission_on_each_run_and_stores_no_credential(unallowed, new_server, tmp_path):
    server, allow = new_server(), ("--allow-extender", unallowed.url)
    key = base64.b64encode(certificate(tmp_path, "client")[1].read_bytes()).decode()
    secrets = {"urlPrefix": unallowed.url.replace("//", "//me:hunter2@"), "tlsConfig": {"keyData": key}}
    files = ["-f", server.file("in.yaml", *CLUSTER), "--speed", "max"]
    files += ["--config", server.file("config.json", unallowed.configuration(**secrets))]

    cluster = server.start(*files, *allow).cluster("sandbox")
    rejected = cluster.decision(cluster.decided("new")["id"])["rejected"]
    assert rejected == {"a": [{"plugin": f"Extender {unallowed.url}", "reason": "no licence"}]}
    configz = server.http.get("/configz")
    assert configz.json()["componentconfig"]["extenders"][0]["urlPrefix"] == unallowed.url
    assert server.http.get("/configz?cluster=other").status_code == 404
    with server.stranger() as stranger:
        assert stranger.get("/configz").status_code == 401
    server.stop()
    seen = server.stored_bytes() + configz.content + server.output.encode()
    assert [secret for secret in ("hunter2", key) if secret.encode() in seen] == []

    assert "cluster sandbox: the configuration has extenders" in server.refused()
    server.start(*allow).cluster("sandbox").apply(pod("second"))
    cluster.decided("second")
    server.restart("--without-extenders").cluster("sandbox").apply(pod("third"))
    cluster.decided("third")
    assert [each["Pod"]["metadata"]["name"] for each in unallowed.asked("filter")] == ["new", "second"]
