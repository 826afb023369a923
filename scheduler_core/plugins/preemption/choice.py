"""Which candidate costs least."""

from scheduler_core.records import Candidate

# Added to each victim's priority so that all are positive, and one more victim always costs more.
PRIORITY_OFFSET = 2**31

# In the order of `_cost`.
RULES = (
    "fewest budget violations",
    "lowest highest victim priority",
    "lowest sum of victim priorities",
    "fewest victims",
    "latest start of the most important victims",
)
ONLY_CANDIDATE = "only candidate"
TIE = "tie"


def ranked(candidates: list[Candidate]) -> tuple[list[Candidate], str]:
    """The best first, and the rule that set it apart from the next."""
    candidates = sorted(candidates, key=_cost)
    if len(candidates) == 1:
        return candidates, ONLY_CANDIDATE
    comparisons = zip(RULES, _cost(candidates[0]), _cost(candidates[1]), strict=True)
    return candidates, next((rule for rule, first, second in comparisons if first != second), TIE)


def _cost(candidate: Candidate) -> tuple[float, ...]:
    victims = candidate.victims
    total = sum([victim.priority for victim in victims]) + PRIORITY_OFFSET * len(victims)
    return candidate.violations, victims[0].priority, total, len(victims), -victims[0].start_time
