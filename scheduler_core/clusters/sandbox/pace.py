"""How long things take in a sandbox. The scheduler itself is never slowed, only called later."""

from enum import Enum

# Long enough to read a pod's name in the cycle, and to see it arrive at its node.
CYCLE_SECONDS = 0.6
BINDING_SECONDS = 0.9
# Past this many active pods the delays shrink, so that any backlog is gone within about 15 s.
FULL_DELAY_BACKLOG = 12
# A wait shorter than a frame would not be seen.
SHORTEST_WAIT_SECONDS = 0.002


class Pace(Enum):
    WATCHABLE = "watchable"
    INSTANT = "instant"

    def delay_factor(self, backlog: int) -> float:
        """The factor, from 0 to 1, by which the delays are scaled for this many active pods."""
        if self is _INSTANT:
            return 0
        share = (FULL_DELAY_BACKLOG / max(backlog, FULL_DELAY_BACKLOG)) ** 2
        return share if share * CYCLE_SECONDS >= SHORTEST_WAIT_SECONDS else 0


_INSTANT = Pace.INSTANT  # Python 3.11 is slow to look a member up.
