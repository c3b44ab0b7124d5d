"""The 24 keys as numbers: from 0 to 11 for the major keys from C, and from 12 to 23 for the minor."""

import numpy as np

from melograph._util.arrays import Array

N_KEYS = 24
KEYS = np.arange(N_KEYS)
# The major and the natural minor scale, in semitones above the tonic. That of a key is `SCALES[key // 12]`.
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10))
RELATIVE_MINOR = 9  # semitones above the major tonic


def moved(keys: Array, semitones: Array | int) -> Array:
    """Keys or pitch classes, transposed up. A negative one is unknown, and stays so.

    >>> moved(np.array([11, 23, -1]), 2).tolist()
    [1, 13, -1]
    """
    return np.where(keys < 0, keys, keys // 12 * 12 + (keys + semitones) % 12)
