"""Sends writes: within a rate limit, only in the term in which they were decided, and again after a passing fault."""

import threading
import time
from itertools import count
from typing import TYPE_CHECKING, Any

from scheduler_core.clusters.kubernetes.election import Election
from scheduler_core.clusters.kubernetes.failures import ApiError, NotLeadingError
from scheduler_core.config.process import ClientConnection

if TYPE_CHECKING:
    from scheduler_core.clusters.kubernetes.api import Api

# Of a request that was answered with a 429 or a 5xx. One with no answer is sent until it has one.
TRIES = 5
FIRST_BACKOFF_SECONDS, LAST_BACKOFF_SECONDS = 0.1, 2.0


class RateLimit:
    """A token bucket. As for kube-scheduler, zero stands for the default and a negative `qps` for no limit."""

    def __init__(self, settings: ClientConnection) -> None:
        defaults = ClientConnection()
        self._interval = max(1 / (settings.qps or defaults.qps), 0)
        self._head_start = ((settings.burst or defaults.burst) - 1) * self._interval
        self._next = -self._head_start
        self._lock = threading.Lock()

    def reserve(self, now: float) -> float:
        """Takes a token, and returns how long to wait for it."""
        with self._lock:
            turn = max(self._next, now - self._head_start)
            self._next = turn + self._interval
        return max(turn - now, 0)


class Sender:
    def __init__(self, api: "Api", election: Election, settings: ClientConnection) -> None:
        self._api = api
        self._election = election
        self._limit = RateLimit(settings)
        self._stopped = threading.Event()

    def send(self, term: int, method: str, path: str, body: object = None) -> Any:
        """A binding with no answer may have been made. Giving up would free its room while the pod stands in it."""
        for tried in count(1):
            if method != "GET" and self._election.term == term:
                self._stopped.wait(self._limit.reserve(time.monotonic()))
            if self._stopped.is_set() or not term or self._election.term != term:
                break
            try:
                return self._api.call(method, path, body)
            except ApiError as error:
                if not error.passing or (error.status and tried >= TRIES):
                    raise
                backoff = min(FIRST_BACKOFF_SECONDS * 2 ** min(tried - 1, TRIES), LAST_BACKOFF_SECONDS)
                self._stopped.wait(max(error.retry_after, backoff))
        raise NotLeadingError

    def stop(self) -> None:
        self._stopped.set()
