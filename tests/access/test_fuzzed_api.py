"""Schemathesis makes requests from the API's own description, fitting and not. None may get a 5xx."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode

from tests.debugger.shop import new_sandbox, shop
from tests.support.builders import pod


@pytest.mark.parametrize("scaled", [False, True], ids=["embedded", "scaled"])
@pytest.mark.timeout(3000)
def test_no_request_gets_a_server_error(new_server, scaled, pytestconfig):
    server = new_server(scaled=scaled, NO_PROXY="127.0.0.1").start("--name", "empty")
    cluster = new_sandbox(server, *shop(), pod("huge", "99"))
    schema = schemathesis.openapi.from_dict(server.http.get("/api/v1/openapi.json").json())
    operations, statuses = [each.ok() for each in schema.get_all_operations()], set()
    assert len(operations) > 20
    for operation in operations:

        @settings(
            max_examples=pytestconfig.getoption("examples"),
            derandomize=True,
            deadline=None,
            database=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(operation.as_strategy() | operation.as_strategy(generation_mode=GenerationMode.NEGATIVE))
        def ask(case):
            if "name" in (case.path_parameters or {}):
                case.path_parameters["name"] = cluster.name
            response = case.call(server.url, headers={"Authorization": f"Bearer {server.token}"}, proxies={"http": ""})
            statuses.add(response.status_code)
            assert response.status_code < 500, case.as_curl_command()

        ask()
    assert statuses >= {200, 400, 404, 422}
    assert "Traceback" not in server.output
