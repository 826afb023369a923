"""`observe`: explains each of the real scheduler's decisions, on the state in which it was made. It writes nothing.

The order in which writes land is not that in which they were decided: bindings are sent side by side, and victims
are deleted while their preemptor's status is still on its way. So a change may wait a moment for its companions.
"""

import time
from collections.abc import Callable
from functools import cached_property

from scheduler_core.clusters.kubernetes.attached import AttachedCluster
from scheduler_core.clusters.kubernetes.reflector import Listed
from scheduler_core.clusters.kubernetes.witness import Witness
from scheduler_core.errors import InputError


class ObservedCluster(AttachedCluster):
    @cached_property
    def _witness(self) -> Witness:
        return Witness(self.scheduler, self.mirror, self.sight)

    def advance(self, seconds: float, should_stop: Callable[[], bool]) -> bool:
        witness = self._witness
        for news in self._heard():
            if isinstance(news, Listed):
                witness.catch_up(news)
            else:
                witness.timeline.add(news)
        return witness.work(time.monotonic(), should_stop)

    def keep_up(self) -> None:
        self.advance(0, lambda: False)

    def step(self) -> None:
        raise InputError("the real scheduler cannot be paused or stepped; open one of its decisions, or fork")

    def finish_cycle(self) -> None:
        """No cycle is ever in progress."""
