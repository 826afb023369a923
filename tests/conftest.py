"""Servers for tests. Each listens on loopback, keeps its data in a temporary folder, and ends with its scope."""

from contextlib import ExitStack, closing, contextmanager

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support.server import Server  # noqa: E402
from tests.support.services import Postgres, Redis  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--faults", type=int, default=0, help="Random faults for each set-up; 0 is one of each kind.")
    parser.addoption("--examples", type=int, default=12, help="Requests that Schemathesis makes of each route.")


@pytest.fixture(scope="session")
def postgres():
    with closing(Postgres()) as service:
        yield service


@pytest.fixture
def new_server(request, tmp_path_factory):
    """Makes servers that are not started yet: `new_server().start("-f", path)`.

    With `scaled=True`, one uses a new PostgreSQL database and its own Redis, which is its `redis`.
    Other keywords are environment variables.
    """
    with _servers(request, tmp_path_factory) as make:
        yield make


@pytest.fixture(scope="module")
def new_module_server(request, tmp_path_factory):
    """As `new_server`, for a server that a module's tests share."""
    with _servers(request, tmp_path_factory) as make:
        yield make


@pytest.fixture(scope="session")
def new_session_server(request, tmp_path_factory):
    with _servers(request, tmp_path_factory) as make:
        yield make


@pytest.fixture
def server(new_server):
    """A running server with the demo."""
    return new_server().start()


@contextmanager
def _servers(request, tmp_path_factory):
    def make(*, scaled=False, **env):
        redis = None
        if scaled:
            database = env.get("DATABASE_URL") or request.getfixturevalue("postgres").new_database()
            redis = stack.enter_context(closing(Redis()))
            env |= {"DATABASE_URL": database, "REDIS_URL": redis.url}
        server = stack.enter_context(closing(Server(tmp_path_factory.mktemp("ksched"), env)))
        server.redis = redis
        return server

    with ExitStack() as stack:
        yield make
