"""What readers learn about each staff, and which staves are the music."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph.io.durations import Ticks
from melograph.theory import instruments
from melograph.theory.instruments import UNKNOWN, VOICE

# A small staff with under this share of the notes of a full one for its instrument shows alternatives.
OSSIA_SHARE = 1 / 3
# Tablature that has this share of its notes on another staff shows the same music again.
DOUBLING_SHARE = 0.8
# A part is sung if it has this share of the syllables of the wordiest part; fewer are a cue or a remark.
SYLLABLE_SHARE = 0.25

_CLEF_PITCHES = {"G": 67, "F": 53, "C": 60}
_CLEF_LINES = {"G": 2, "F": 4, "C": 3}
_OSSIA_NAME = re.compile(r"\W*(ossia|oppure|facilit|più facile)", re.IGNORECASE)
_VERSE_NUMBER = re.compile(r"\d+[.)]\s*")
_ANALYSIS = re.compile(r"[#b♯♭]?(?:[ivIV]+|[A-G][#b♯♭]?m?|[TSD]|Ger|Fr|Cad)[o+ø°]?(?:[/:].*)?|[a-g][#b]?:.*")


class Clef(NamedTuple):
    """The MIDI `pitch` that a clef puts on its `line`, counted from the bottom."""

    pitch: int
    line: int


@dataclass(slots=True)
class Staff:
    """A staff while it is read.

    Attributes
    ----------
    name : str
        As the score gives it.
    instrument, program : int
        General MIDI programs: the instrument that the file identifies, and the sound that it asks for.
        The name counts for more than the sound, which is often only the nicest to hand.
    syllables : int
        How many syllables of lyrics stand under it.
    small, tablature : bool
        How it is printed.
    left_out : str
        The reason, one of `notices.LEFT_OUT`, if the file says that the staff is not part of the music.
    clefs : dict
        The clef from each moment on.
    changes : dict
        For columns of notes such as velocity, the value from each moment on.
    """

    name: str = ""
    instrument: int = UNKNOWN
    program: int = UNKNOWN
    syllables: int = 0
    small: bool = False
    tablature: bool = False
    left_out: str = ""
    clefs: dict[Ticks, Clef] = field(default_factory=dict)
    changes: dict[str, dict[Ticks, int]] = field(default_factory=dict)

    def change(self, at: Ticks, **columns: int) -> None:
        """Give columns a value for the notes from a moment on, as in `change(now, velocity=80)`."""
        for name, value in columns.items():
            self.changes.setdefault(name, {})[at] = value

    def set_clef(self, at: Ticks, sign: str, line: int | None = None, octaves: int = 0) -> None:
        """Note a G, F or C clef, moved by some octaves. Other signs give no pitch, and are passed over."""
        if sign in _CLEF_PITCHES and abs(octaves) <= 3:
            on_staff = line is not None and 1 <= line <= 5
            self.clefs[at] = Clef(
                _CLEF_PITCHES[sign] + 12 * octaves, line if line and on_staff else _CLEF_LINES[sign]
            )


@lru_cache(maxsize=1 << 14)
def is_syllable(text: str | None) -> bool:
    """Whether a lyric is sung. Fingerings, figured bass and chord labels are often entered as lyrics too.

    >>> [is_syllable(text) for text in ("Drü-", "1. Wie", "V7", "ii", "6", "_")]
    [True, True, False, False, False, False]
    """
    words = _VERSE_NUMBER.sub("", (text or "").strip(), count=1)
    if not any(letter.isalpha() for letter in words) or any(letter.isdigit() for letter in words):
        return False
    return _ANALYSIS.fullmatch(words) is None


def name_instruments(staves: list[Staff]) -> None:
    """Fill in the instruments that names and lyrics give."""
    for staff in staves:
        if staff.instrument == UNKNOWN and staff.name:
            staff.instrument = instruments.program_named(staff.name)
    wordless = not any(staff.syllables for staff in staves)
    has_singers = not wordless or any(staff.instrument == VOICE for staff in staves)
    for staff, has_words in zip(staves, _with_words(staves), strict=True):
        if staff.instrument != UNKNOWN:
            continue
        # Among singers with no words, a part that is not known to be an instrument is one of them.
        is_singer = has_singers and (
            instruments.names_a_range(staff.name) or (wordless and staff.program == UNKNOWN)
        )
        staff.instrument = VOICE if is_singer or (has_words and staff.program == UNKNOWN) else staff.program


def _with_words(staves: list[Staff]) -> list[bool]:
    least = max(1, SYLLABLE_SHARE * max(staff.syllables for staff in staves))
    return [staff.syllables >= least for staff in staves]


def sung_staves(staves: list[Staff], sizes: list[int]) -> list[bool]:
    """Which staves are sung: those for a voice, and those with words to a tenth of their `sizes` in notes."""
    return [
        staff.instrument == VOICE or (has_words and 10 * staff.syllables >= size)
        for staff, has_words, size in zip(staves, _with_words(staves), sizes, strict=True)
    ]


def mark_alternatives(staves: list[Staff], sizes: list[int], onset: Array, pitch: Array, part: Array) -> None:
    """Set `left_out` on ossias and on tablature that doubles a staff, unless no music would be left."""
    for number, staff in enumerate(staves):
        if staff.left_out:
            continue
        if _OSSIA_NAME.match(staff.name) or (staff.small and _is_slight(number, staves, sizes)):
            staff.left_out = "ossia"
        elif staff.tablature and _is_doubled(number, staves, onset * 12 + pitch % 12, part):
            staff.left_out = "tablature"
    if not any(size for staff, size in zip(staves, sizes, strict=True) if not staff.left_out):
        for staff in staves:
            staff.left_out = ""


def _is_slight(number: int, staves: list[Staff], sizes: list[int]) -> bool:
    """An obbligato is printed small too, but it has an instrument of its own, and notes throughout."""
    instrument = staves[number].instrument
    return any(
        not other.small and instrument in (other.instrument, UNKNOWN) and sizes[number] < OSSIA_SHARE * size
        for other, size in zip(staves, sizes, strict=True)
    )


def _is_doubled(number: int, staves: list[Staff], sounds: Array, part: Array) -> bool:
    """Compares pitch classes, since a guitar's two staves often disagree by an octave."""
    own = sounds[part == number]
    neighbours = [other for other in (number - 1, number + 1) if 0 <= other < len(staves)]
    return any(
        np.isin(own, sounds[part == other]).sum() >= DOUBLING_SHARE * len(own)
        for other in neighbours
        if not staves[other].tablature
    )
