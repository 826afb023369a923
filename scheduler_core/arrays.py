"""Array types. A column has one element for each node, in the scheduler's node order."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Ints = NDArray[np.int64]
Floats = NDArray[np.float64]

Scores = Ints | int  # One number stands for the same score on every node.

NO_ROWS: Ints = np.empty(0, np.int64)


def has_any(mask: Mask) -> bool:
    """Several times as fast as `any` and `count_nonzero`, on masks of a few thousand nodes."""
    return 1 in mask.tobytes()
