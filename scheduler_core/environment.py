"""Time and chance. The engine is handed both, so that a run can be repeated."""

_MASK = 2**64 - 1


class Clock:
    """Seconds since the epoch. It moves only when its owner moves it."""

    def __init__(self, now: float = 0.0) -> None:
        self.now = now


class Random:
    """SplitMix64, chosen because its whole state is one integer that can be stored with every commit."""

    def __init__(self, state: int = 0) -> None:
        self.state = state & _MASK

    def below(self, bound: int) -> int:
        self.state = mixed = (self.state + 0x9E3779B97F4A7C15) & _MASK
        mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9 & _MASK
        mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EB & _MASK
        return (mixed ^ mixed >> 31) * bound >> 64
