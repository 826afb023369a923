"""The launcher's work on the database."""

import sys
from contextlib import suppress

from django.conf import settings
from django.core.management import call_command
from django.db import Error as DatabaseError
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

from kschedweb.access.accounts import login_link
from kschedweb.runtime.models import Worker
from kschedweb.runtime.provision import provision
from kschedweb.runtime.wishes import Wishes
from scheduler_core.errors import InputError


def prepare(wishes: Wishes, worker_name: str, base_url: str) -> str:
    """Migrates, loads the input, and returns the login link."""
    _migrate()
    reports = provision(wishes)
    for report in reports:
        if report.summary:
            print(f"{report.cluster.name}: {report.summary}", flush=True)
        for warning in report.warnings:
            print(f"warning: {warning}", file=sys.stderr)
    # The worker dispatches whatever needs it, so nothing that an earlier run left in the broker is wanted.
    for message in (settings.DATA_DIR / "broker").glob("*_*.*"):
        message.unlink(missing_ok=True)
    link = login_link(base_url, reports[0].cluster.get_absolute_url() if len(reports) == 1 else "/")
    forget_worker(worker_name)
    return link


def forget_worker(name: str) -> None:
    """Ends the leases of a worker that is known to be dead. Should this fail, they expire a few seconds later."""
    with suppress(DatabaseError):
        Worker.objects.filter(name=name).delete()
    connection.close()


def _migrate() -> None:
    try:
        executor = MigrationExecutor(connection)
    except DatabaseError as error:
        where = "DATABASE_URL" if settings.DATABASE_URL else connection.settings_dict["NAME"]
        raise InputError(f"cannot open the database at {where}: {error}") from error
    # With nothing to do, the command would still take a good part of the start-up time.
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", verbosity=0, interactive=False)
