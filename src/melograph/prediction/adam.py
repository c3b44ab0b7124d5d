"""One step of AdamW, for the networks that are fitted on a user's pieces."""

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import kernel

_MOMENTA = (0.9, 0.99)


@kernel
def adam_step(
    weights: Array, gradient: Array, mean: Array, square: Array, rate: np.float32, decay: np.float32
) -> None:
    """All four arrays are flat. `mean` and `square` are carried from step to step."""
    one = np.float32(1)
    first = np.float32(_MOMENTA[0])
    second = np.float32(_MOMENTA[1])
    kept = one - rate * decay
    # This is added, since numbers that fade toward 0 become very slow to compute with.
    least = np.float32(1e-14)
    for place in range(len(weights)):
        mean[place] = first * mean[place] + (one - first) * gradient[place] + least * least
        square[place] = second * square[place] + (one - second) * gradient[place] * gradient[place] + least
        weights[place] = kept * weights[place] - rate * mean[place] / np.sqrt(square[place])
