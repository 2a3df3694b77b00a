"""What training and inference must agree on about the encoder's heads."""

import numpy as np
from numpy.typing import NDArray

WIDTH = 384
"""Of every encoder's states."""
ACTS = ("task", "inform", "ask", "alternative", "greet", "thank", "goodbye", "affirm", "deny")
"""What a turn does, in any domain."""
OUTSIDE, BEGIN, INSIDE = range(3)
MAX_DISTANCE = 24
"""Words further than this from a frame's target look alike to the role finder."""


def distances_to(firsts: NDArray, lasts: NDArray, width: int) -> NDArray[np.int64]:
    """For each target, how far each position lies before its first word or after its last."""
    positions = np.arange(width)
    signed = np.minimum(positions - firsts[:, None], 0) + np.maximum(positions - lasts[:, None], 0)
    return signed.clip(-MAX_DISTANCE, MAX_DISTANCE)
