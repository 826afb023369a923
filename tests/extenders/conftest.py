import os
from contextlib import ExitStack, closing

import pytest

from scheduler_core.extenders.permission import VARIABLE
from tests.extenders.service import Service
from tests.support.control_plane import control_plane, plane

__all__ = ["control_plane", "plane"]


@pytest.fixture
def new_service(monkeypatch):
    """Makes extenders that this process may call."""
    monkeypatch.setenv(VARIABLE, "")

    def make(*arguments):
        service = stack.enter_context(closing(Service(*arguments)))
        monkeypatch.setenv(VARIABLE, f"{os.environ[VARIABLE]} {service.url}")
        return service

    with ExitStack() as stack:
        yield make


@pytest.fixture
def service(new_service):
    return new_service()
