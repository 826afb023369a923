"""How long things take in a sandbox. The scheduler itself is never slowed, only called later."""

from enum import Enum

# Long enough to read a pod's name in the cycle, and to see it arrive at its node.
CYCLE_SECONDS = 0.6
BINDING_SECONDS = 0.9
# Past this many active pods the pace quickens, so that any backlog is gone within some 15 s.
LEISURELY_BACKLOG = 12
# A wait shorter than a frame would not be seen.
SHORTEST_WAIT_SECONDS = 0.002


class Pace(Enum):
    WATCHABLE = "watchable"
    INSTANT = "instant"

    def slowness(self, backlog: int) -> float:
        """The share of the full waits that applies now."""
        if self is Pace.INSTANT:
            return 0
        share = (LEISURELY_BACKLOG / max(backlog, LEISURELY_BACKLOG)) ** 2
        return share if share * CYCLE_SECONDS >= SHORTEST_WAIT_SECONDS else 0
