"""A harmonic analysis, in whatever format it came."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from melograph.theory.chords import NO_HARMONY, Harmony


class Chord(NamedTuple):
    """Where a chord starts, and what it is.

    Attributes
    ----------
    bar, ending : int
        The bar's number, and which of the bars with that number it is: 0, or 1 in a second ending.
    beat : float
        From 1, counted as `Corpus.table` counts: three beats in 3/8, and two in 6/8.
    key : int
        0 to 11 for the major keys from C, and 12 to 23 for the minor.
    tones : int
        A bit for each pitch class.
    harmony : Harmony
    """

    bar: int
    ending: int
    beat: float
    key: int
    tones: int
    harmony: Harmony = NO_HARMONY


@dataclass(frozen=True)
class Analysis:
    """A file's header records, by their names in lower case, and its chords."""

    path: Path
    header: dict[str, str]
    chords: list[Chord]


def tone_bits(pitch_classes: list[int]) -> int:
    """Pitch classes as `Chord.tones`."""
    return sum(1 << tone for tone in {tone % 12 for tone in pitch_classes})
