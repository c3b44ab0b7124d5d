"""Facts about a note that an expert of the mixture may know before its pitch.

Saved models name the facts that they use, so one whose values change needs a new name.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, hashed
from melograph.choices import Given
from melograph.features.melodies import Melodies
from melograph.features.rhythm import DOWNBEAT, OFF_BEAT
from melograph.prediction.linear_kernel import N_SITUATIONS

# Counts beyond these are rare, and are taken together.
_LAST_PHRASE_NUMBER = 6
_FURTHEST_INTO_PHRASE = 12
_FURTHEST_FROM_PHRASE_END = 4
# For about this many notes, the piece's own memory knows too little to be trusted as it is later.
_OPENING_NOTES = 8


class Fact(NamedTuple):
    """`values` gives an integer for each note. `pitch_only` says that it needs no rhythm, metre or phrases."""

    values: Callable[[Melodies], Array]
    pitch_only: bool = False


def _progress(melodies: Melodies) -> Array:
    """0 for a first note, 1 for the second, and one more at each doubling of the notes heard."""
    bit_length: Array = np.frexp(melodies.position)[1].astype(np.int64)
    return bit_length


# The mode is judged from the pitches so far, so the kernel fills it in as it goes.
MODE = "mode"
FACTS = {
    MODE: Fact(lambda melodies: np.zeros_like(melodies.position), pitch_only=True),
    "progress": Fact(_progress, pitch_only=True),
    "length": Fact(lambda melodies: melodies.rhythm.length),
    "change": Fact(lambda melodies: melodies.rhythm.change),
    "figure": Fact(lambda melodies: melodies.rhythm.figure),
    "place": Fact(lambda melodies: melodies.rhythm.place),
    "metre": Fact(lambda melodies: hashed(melodies.rhythm.bar, melodies.rhythm.beat)),
    "bar of four": Fact(lambda melodies: melodies.notes["onset"] // melodies.rhythm.bar % 4),
    "strength": Fact(lambda melodies: melodies.rhythm.strength),
    "opens": Fact(lambda melodies: melodies.rhythm.opens),
    "closes": Fact(lambda melodies: melodies.rhythm.closes),
    "phrase number": Fact(lambda melodies: melodies.rhythm.phrase_number.clip(max=_LAST_PHRASE_NUMBER)),
    "in last phrase": Fact(lambda melodies: melodies.rhythm.in_last_phrase),
    "into phrase": Fact(lambda melodies: melodies.rhythm.into_phrase.clip(max=_FURTHEST_INTO_PHRASE)),
    "to phrase end": Fact(lambda melodies: melodies.rhythm.to_phrase_end.clip(max=_FURTHEST_FROM_PHRASE_END)),
    "echo rank": Fact(lambda melodies: melodies.rhythm.echo.rank),
}


def situations(melodies: Melodies, given: Given) -> Array:
    """Where each note stands, as a number below `N_SITUATIONS`. Each has its own weight for every tree."""
    if given == "pitch":
        return _progress(melodies).clip(max=N_SITUATIONS - 1)

    rhythm = melodies.rhythm
    first_that_holds = [
        melodies.position == 0,
        rhythm.closes,
        rhythm.opens,
        melodies.position < _OPENING_NOTES,
        rhythm.strength == DOWNBEAT,
        rhythm.strength != OFF_BEAT,
    ]
    return np.select(first_that_holds, range(len(first_that_holds)), len(first_that_holds))
