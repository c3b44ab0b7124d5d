"""Whether timed notes keep to a beat.

A sequencer writes a tempo and a time signature into every file, even a recording of free playing. Bars counted
from those would be invented.
"""

import numpy as np

from melograph._util.arrays import Array

# The ways in which a quarter note is divided, and the steps in which a note's place in it is measured.
_DIVISIONS = np.array([1, 2, 3, 4, 6, 8, 12])
_STEPS = 240
_WAVES = np.exp(2j * np.pi * np.outer(_DIVISIONS, np.arange(_STEPS)) / _STEPS)
_MOST_ONSETS = 256
# Onsets with no relation to the grid give a strength of about 1 / sqrt(n). This many times that is no chance.
_CHANCES = 3.0
# However few the notes, this strength is believed: a short phrase has no other way to show its beat.
_SURE_STRENGTH = 0.7


def keeps_a_beat(onsets: Array, quarter: int) -> bool:
    """Whether onsets gather at the same places in some division of the quarter note.

    Parameters
    ----------
    onsets : array of int
        In ticks.
    quarter : int
        Ticks to a quarter note.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> slightly_uneven = 480 * np.arange(100) + rng.integers(-20, 20, 100)
    >>> keeps_a_beat(slightly_uneven, 480), keeps_a_beat(rng.integers(0, 48000, 100), 480)
    (True, False)
    """
    sample = onsets[:: len(onsets) // _MOST_ONSETS + 1]
    places = sample % quarter * np.int64(_STEPS) // quarter
    resultants = _WAVES.dot(np.bincount(places, minlength=_STEPS)).tolist()
    strength = max(map(abs, resultants)) / len(sample)
    return bool(strength >= min(_CHANCES / len(sample) ** 0.5, _SURE_STRENGTH))
