"""A child process that is started again when it dies."""

import subprocess
import sys
import time
from collections.abc import Sequence

from scheduler_core.errors import KschedError

# A child that dies this young, so many times in a row, cannot start at all.
YOUNG_SECONDS = 3.0
YOUNG_DEATHS = 5


class ChildError(KschedError):
    """A child keeps dying as it starts."""


class Child:
    def __init__(self, role: str, argument: str, *, pass_fds: Sequence[int] = ()) -> None:
        self.role = role
        # -P keeps the working directory off the module path: a user's own celery.py there must not shadow ours.
        self._command = [sys.executable, "-P", "-m", "kschedweb.runtime.child", role, argument]
        self._pass_fds = pass_fds
        self._young_deaths = 0
        self._start()

    def exit_status(self) -> int | None:
        return self._process.poll()

    def restart(self) -> None:
        self.reap(0)
        young = time.monotonic() - self._started_at < YOUNG_SECONDS
        # One that was killed by a signal did not fail by itself.
        self._young_deaths = self._young_deaths + 1 if young and self._process.returncode >= 0 else 0
        if self._young_deaths >= YOUNG_DEATHS:
            raise ChildError(f"the {self.role} process does not start; its errors are above")
        self._start()

    def terminate(self) -> None:
        self._process.terminate()

    def reap(self, seconds: float) -> None:
        try:
            self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        if self._process.stdin:
            self._process.stdin.close()

    def _start(self) -> None:
        self._started_at = time.monotonic()
        # In its own session, so that Ctrl-C reaches only the launcher, which then stops the children in order.
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=sys.stderr, pass_fds=self._pass_fds, start_new_session=True
        )
