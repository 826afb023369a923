"""One pod's way through the stages."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from scheduler_core.arrays import NO_ROWS
from scheduler_core.cache import PodInfo
from scheduler_core.cycle.filtering import Search
from scheduler_core.cycle.sampler import Sampler
from scheduler_core.effects import Effect
from scheduler_core.errors import KschedError, UnsupportedError
from scheduler_core.framework import CycleState, PostFilterResult
from scheduler_core.framework.handle import WaitingPod
from scheduler_core.framework.runtime import Framework
from scheduler_core.framework.steps import Steps
from scheduler_core.queue import QueuedPod
from scheduler_core.records import Decision, Outcome, Reason, Stage, Visibility

# Stands in for a rejecting plugin, so that such a pod rests among the unschedulable and does not spin in backoff.
UNSUPPORTED = "Unsupported"
_SCHEDULED, _POP = Outcome.SCHEDULED, Stage.POP  # Python 3.11 is slow to look a member up.

logger = logging.getLogger("ksched")


class Attempt:
    # PreFilter sets these two.
    framework: Framework
    steps: Steps
    # Most attempts leave these as they are.
    nominated_node = ""  # As the attempt began.
    post_filter: PostFilterResult | None = None
    effects: tuple[Effect, ...] = ()  # Those that PostFilter plugins ask for.

    def __init__(self, pod: PodInfo, state: CycleState, decision: Decision, sampler: Sampler) -> None:
        self.pod = pod
        self.state = state
        self.decision = decision
        self.sampler = sampler
        # None where the pod is only tried out. Its attempt then ends with the choice of a node.
        self.entry: QueuedPod | None = None
        self.turn_away: Callable[[Attempt], None] | None = None  # Set for a member of a gang that cannot start.

        self.stage = _POP  # The last that ran.
        self.upcoming: Stage | None = _POP
        self.waiting: WaitingPod | None = None
        self.ended = False

        # What one stage leaves for the later ones.
        self.search: Search | None = None
        self.feasible = NO_ROWS
        self.node = ""  # The one that Reserve took from the decision.
        self.is_assumed = False
        self.pre_bound = 0  # How many PreBind plugins have run.
        self.waits_for = ""  # The PreBind or Bind plugin.

    def wait(self, waiting: WaitingPod, then: Stage | None) -> None:
        """Sets the pod aside. The stage that calls this returns None."""
        self.waiting, self.upcoming = waiting, then

    @property
    def failed(self) -> bool:
        return self.decision.outcome is not _SCHEDULED

    def fail(self, outcome: Outcome, reasons: Sequence[Reason], rejectors: tuple[str, ...] = ()) -> None:
        """The first reason is the cycle's, and the others are those of PostFilter plugins."""
        self._end(outcome, _message(reasons), rejectors)
        redacted = list(map(Visibility.within(self.pod.key).reason, reasons))
        self.decision.tenant_message = "" if redacted == list(reasons) else _message(redacted)

    def gate(self, reason: Reason, rejectors: tuple[str, ...]) -> None:
        self.fail(Outcome.GATED, [reason], rejectors)
        self.decision.note = reason if reason.words else None

    def _end(self, outcome: Outcome, message: str, rejectors: tuple[str, ...] = ()) -> None:
        decision = self.decision
        decision.outcome, decision.message, decision.rejectors = outcome, message, rejectors

    def fail_with(self, error: Exception) -> None:
        """A plugin's fault ends this attempt, and no other."""
        if isinstance(error, UnsupportedError):
            self._end(Outcome.UNSUPPORTED, str(error), (UNSUPPORTED,))
        elif isinstance(error, KschedError):
            self._end(Outcome.ERROR, str(error))
        else:
            logger.exception("%s failed for %s", self.stage, self.pod.key)
            self._end(Outcome.ERROR, f"running {self.stage} plugins: {error!r}")

    @contextmanager
    def despite_faults(self) -> Iterator[None]:
        """For plugins that run when the outcome is already settled."""
        try:
            yield
        except Exception:
            logger.exception("a plugin failed after the attempt for %s", self.pod.key)


def _message(reasons: Sequence[Reason]) -> str:
    return f"{reasons[0]} {', '.join(map(str, reasons[1:]))}".rstrip()
