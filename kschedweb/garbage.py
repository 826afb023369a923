"""Python's collector, for a process that holds a large cluster."""

import gc

# A cycle leaves no garbage that needs the collector, so it need seldom look. Python's default is 700.
YOUNG_OBJECTS = 50_000


def collect_seldom() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
