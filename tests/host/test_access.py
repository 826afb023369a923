"""Who gets in: the holder of the link or of the token, and nobody else."""

import pytest
from websockets.exceptions import InvalidStatus

from tests.support.server import receive

STATUS = "/api/v1/clusters/empty"


@pytest.fixture
def owner(shared):
    with shared.stranger() as client:
        assert client.get(shared.link).headers["Location"] == "/clusters/empty/"
        yield client


def test_only_the_probes_are_open(shared):
    with shared.stranger() as stranger:
        assert [stranger.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 200]
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer"}):
            for path in (STATUS, f"{STATUS}/decisions", "/api/v1/openapi.json", "/metrics"):
                response = stranger.get(path, headers=headers)
                assert (response.status_code, list(response.json())) == (401, ["detail"])
            assert stranger.post(f"{STATUS}/commands", json={"action": "pause"}, headers=headers).status_code == 401
        for path in ("/", "/clusters/empty/", "/admin/", "/admin/history/decision/"):
            assert stranger.get(path).headers["Location"] == f"/login/?next={path}"


def test_an_altered_link_logs_nobody_in_and_leads_nowhere_else(shared):
    with shared.stranger() as client:
        assert client.get(shared.link.replace("key=", "key=x")).headers["Location"].startswith("/login/?link=failed")
        assert client.get(STATUS).status_code == 401
        assert client.get(f"{shared.link}&next=//example.invalid/").headers["Location"] == "/"


def test_a_session_needs_its_csrf_token_to_write(owner):
    assert owner.get(STATUS).status_code == 200
    refused = owner.post(f"{STATUS}/commands", json={"action": "resume"})
    assert (refused.status_code, "CSRF" in refused.json()["detail"]) == (403, True)
    headers = {"X-CSRFToken": owner.cookies["csrftoken"]}
    assert owner.post(f"{STATUS}/commands", json={"action": "resume"}, headers=headers).status_code == 200
    owner.post("/logout/", headers=headers)
    assert owner.get(STATUS).status_code == 401


def test_another_host_name_is_refused(shared):
    response = shared.http.get(STATUS, headers={"Host": "example.invalid"})
    assert (response.status_code, "KSCHED_PUBLIC_URL" in response.json()["detail"]) == (400, True)


def test_the_socket_needs_a_login_and_its_own_origin(shared, owner):
    cluster = shared.cluster("empty")
    session = {"Cookie": "; ".join(f"{name}={value}" for name, value in owner.cookies.items())}
    token = {"Authorization": f"Bearer {shared.token}"}
    for headers in (token, session, session | {"Origin": shared.url}):
        with cluster.socket(headers=headers) as socket:
            assert receive(socket)["type"] == "snapshot"
    foreign = [{"Origin": origin} for origin in ("http://example.invalid", "http://127.0.0.1:1", "null")]
    strangers = [{}, {"Origin": shared.url}, {"Authorization": "Bearer wrong"}]
    for headers in (*strangers, *(login | origin for login in (session, token) for origin in foreign)):
        with pytest.raises(InvalidStatus, match="403"), cluster.socket(headers=headers):
            pass
