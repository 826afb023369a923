"""A worker's connections to PostgreSQL bear its id, so that others can end them once its lease has run out.

A worker that freezes within a commit holds its cluster's row, which would keep a successor waiting for ever. No timeout
of PostgreSQL's helps where it froze in the middle of sending a statement.
"""

from uuid import UUID

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

_PREFIX = "ksched worker "
_END_TRANSACTIONS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity JOIN runtime_worker ON application_name = %s || id::text
    WHERE datname = current_database() AND xact_start IS NOT NULL AND expires_at <= now() AND id <> %s
"""


def sign(opened: BaseDatabaseWrapper, worker_id: UUID) -> None:
    if opened.vendor == "postgresql":
        with opened.cursor() as cursor:
            cursor.execute("SELECT set_config('application_name', %s, false)", [f"{_PREFIX}{worker_id}"])


def end_those_of_expired_workers(own_id: UUID) -> None:
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(_END_TRANSACTIONS, [_PREFIX, own_id])
