"""Kinds of chord, and a chord as an analyst hears it."""

from typing import NamedTuple

from melograph.theory.pitches import SHARP


class Quality(NamedTuple):
    """A kind of chord.

    Attributes
    ----------
    name : str
    fifths : tuple of int
        Its root, third, fifth and any seventh, as places on the line of fifths from the root.
    is_major : bool
        Whether its numeral is in capitals.
    sign : str
        What follows the numeral, before the figures.
    """

    name: str
    fifths: tuple[int, ...]
    is_major: bool = True
    sign: str = ""

    @property
    def semitones(self) -> tuple[int, ...]:
        """Its tones above the root."""
        return tuple(SHARP * fifth % 12 for fifth in self.fifths)


# Shipped weights and the `chord` view know a quality by its place here, so new ones go at the end.
QUALITIES = (
    Quality("major", (0, 4, 1)),
    Quality("minor", (0, -3, 1), is_major=False),
    Quality("diminished", (0, -3, -6), is_major=False, sign="o"),
    Quality("augmented", (0, 4, 8), sign="+"),
    Quality("dominant seventh", (0, 4, 1, -2)),
    Quality("major seventh", (0, 4, 1, 5)),
    Quality("minor seventh", (0, -3, 1, -2), is_major=False),
    Quality("half-diminished seventh", (0, -3, -6, -2), is_major=False, sign="ø"),
    Quality("diminished seventh", (0, -3, -6, -9), is_major=False, sign="o"),
    # As in RomanText, these are stacks of thirds: on the raised fourth degree, or for the French on the second.
    Quality("Italian sixth", (0, -10, -6), sign="It"),
    Quality("French sixth", (0, 4, -6, -2), sign="Fr"),
    Quality("German sixth", (0, -10, -6, -9), sign="Ger"),
)
MAJOR, MINOR, DIMINISHED, AUGMENTED, DOMINANT_SEVENTH = range(5)
HALF_DIMINISHED_SEVENTH, DIMINISHED_SEVENTH = range(7, 9)
ITALIAN, FRENCH, GERMAN = range(9, 12)
# Where an analysis says nothing, or names a chord that is none of the `QUALITIES`.
UNKNOWN = -1

_BY_SEMITONES = {quality.semitones: place for place, quality in enumerate(QUALITIES)}


class Harmony(NamedTuple):
    """A chord in its key.

    Attributes
    ----------
    root : int
        A pitch class; 0 is C.
    quality : int
        A place in `QUALITIES`.
    inversion : int
        Which of its tones is in the bass, from 0 for the root.
    applied_to : int
        The key that it is heard in for the moment, as G major is for V/V in C; or else the local key. Keys count from
        0 to 11 for major from C, and from 12 to 23 for minor.
    """

    root: int = UNKNOWN
    quality: int = UNKNOWN
    inversion: int = UNKNOWN
    applied_to: int = UNKNOWN


NO_HARMONY = Harmony()


def quality_of(tones: tuple[int, ...]) -> int:
    """The quality of pitch classes listed from the root up. Tones past a seventh, or else past a triad, are let go.

    >>> QUALITIES[quality_of((7, 11, 2, 5, 9))].name
    'dominant seventh'
    """
    above_root = tuple((tone - tones[0]) % 12 for tone in tones)
    return _BY_SEMITONES.get(above_root[:4], _BY_SEMITONES.get(above_root[:3], UNKNOWN))
