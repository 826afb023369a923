"""Threads that carry out writes side by side, and those for one pod in order."""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, NamedTuple

from scheduler_core.clusters.kubernetes.sender import Sender
from scheduler_core.errors import KschedError

THREADS = 16
CLOSE_SECONDS = 2.0

Send = Callable[..., Any]  # Takes a method, a path and perhaps a body.

logger = logging.getLogger("ksched")


class _Job(NamedTuple):
    term: int
    pod: str
    write: Callable[[Send], None]
    done: Callable[[str], None]


class Writers:
    def __init__(self, sender: Sender) -> None:
        self._sender = sender
        self._answers: deque[tuple[_Job, str]] = deque()
        self._lines: list[SimpleQueue[_Job | None]] = [SimpleQueue() for _ in range(THREADS)]
        self._threads = [threading.Thread(target=self._run, args=(line,), daemon=True) for line in self._lines]
        self._open: Counter[str] = Counter()
        self.unanswered = 0
        for thread in self._threads:
            thread.start()

    def submit(self, term: int, pod: str, write: Callable[[Send], None], done: Callable[[str], None]) -> None:
        """`done` gets the error or an empty string, in the thread that calls `collect`."""
        self.unanswered += 1
        self._open[pod] += 1
        self._lines[hash(pod) % THREADS].put(_Job(term, pod, write, done))

    def has_writes_for(self, pod: str) -> bool:
        return pod in self._open

    def collect(self) -> None:
        while self._answers:
            job, error = self._answers.popleft()
            self.unanswered -= 1
            self._open[job.pod] -= 1
            if not self._open[job.pod]:
                del self._open[job.pod]
            job.done(error)

    def close(self) -> bool:
        """Drops the writes that have not been sent. True if none is under way any more."""
        self._sender.stop()
        deadline = time.monotonic() + CLOSE_SECONDS
        for line in self._lines:
            line.put(None)
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))
        return not any(thread.is_alive() for thread in self._threads)

    def _run(self, line: SimpleQueue[_Job | None]) -> None:
        while job := line.get():
            try:
                job.write(partial(self._sender.send, job.term))
                self._answers.append((job, ""))
            except KschedError as error:
                self._answers.append((job, str(error)))
            except Exception as error:
                logger.exception("A write to the cluster failed")
                self._answers.append((job, f"the write failed with {type(error).__name__}"))
