"""Names of pitches and keys.

A *spelling* is a place on the line of fifths: C is 0, G is 1, F is -1, F# is 6 and Bb is -2.
A sharp adds 7, and spellings 12 apart are enharmonic.
"""

import re
from functools import cache
from typing import NamedTuple

from melograph._util.errors import UsageError

LETTERS = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
LETTER_FIFTHS = {"F": -1, "C": 0, "G": 1, "D": 2, "A": 3, "E": 4, "B": 5}
DEGREE_NAMES = ("1", "b2", "2", "b3", "3", "4", "#4", "5", "b6", "6", "b7", "7")
# Where each mode's tonic lies on the line of fifths, from the major key of its signature.
MODE_FIFTHS = {
    "major": 0, "minor": 3, "ionian": 0, "dorian": 2, "phrygian": 4,
    "lydian": -1, "mixolydian": 1, "aeolian": 3, "locrian": 5,
}  # fmt: skip
MAJOR_MODES = ("major", "ionian", "lydian", "mixolydian")

SHARP = 7
# The spelling of a note whose file gives none, as in MIDI.
UNSPELLED = -128
# D is the middle of the white notes, so spellings near it have the fewest accidentals.
NEUTRAL_CENTRE = 2

_MODE_BY_START = {mode[:3]: mode for mode in MODE_FIFTHS} | {"m": "minor"}
_KEY = re.compile(r"([A-Ha-h])\s*(#|♯|b|♭|-?\s*sharp|-?\s*flat|-)?\s*([A-Za-z]*)")
_NOTE_NAME = re.compile(r"([A-Ga-g])(#{0,3}|x|b{1,3})(-?\d)")
_PLAIN_SIGNS = str.maketrans({"♯": "#", "♭": "b", "𝄪": "x", "𝄫": "bb", "♮": None})


class Key(NamedTuple):
    """A key: its `tonic` (0 is C), its `mode` if known, and the tonic's `name` if it was spelled."""

    tonic: int
    mode: str | None = None
    name: str | None = None


@cache
def spelled_key(spelling: int, mode: str | None) -> Key:
    """The key whose tonic has this spelling.

    >>> spelled_key(-5, "major")
    Key(tonic=1, mode='major', name='Db')
    """
    return Key(SHARP * spelling % 12, mode, spelling_name(spelling))


def spelling_name(spelling: int) -> str:
    """The letter and accidentals of a spelling.

    >>> spelling_name(8), spelling_name(-4)
    ('G#', 'Ab')
    """
    sharps, letter = divmod(spelling + 1, SHARP)
    return "FCGDAEB"[letter] + "#" * sharps + "b" * -sharps


def nearest_spelling(pitch: int, centre: int = NEUTRAL_CENTRE) -> int:
    """Of a pitch's spellings, the nearest to `centre` on the line of fifths.

    >>> nearest_spelling(68, centre=5), nearest_spelling(68, centre=-2)
    (8, -4)
    """
    lowest = centre - 5
    return (SHARP * pitch - lowest) % 12 + lowest


def pitch_name(pitch: int, spelling: int | None = None) -> str:
    """A MIDI pitch's name with its octave. Without a spelling, the plainest is taken.

    >>> pitch_name(68), pitch_name(68, -4), pitch_name(60, 12)
    ('G#4', 'Ab4', 'B#3')
    """
    if spelling is None:
        spelling = nearest_spelling(pitch)
    sharps = (spelling + 1) // SHARP
    octave = (pitch - sharps) // 12 - 1
    return f"{spelling_name(spelling)}{octave}"


def transposition_in_fifths(semitones: int, steps: int | None = None) -> int:
    """How far an interval moves a spelling. `steps` is its size in letters, where that is known.

    >>> transposition_in_fifths(-2, -1), transposition_in_fifths(6, 4)
    (-2, -6)
    """
    if steps is not None:
        fifths = SHARP * semitones - 12 * steps
        if abs(fifths) < 12:  # anything wider is a slip, such as an octave left out of the steps
            return fifths
    return nearest_spelling(semitones, centre=0)


def mode_named(word: str) -> str | None:
    """The mode that a word or its first three letters name."""
    return "major" if word == "M" else _MODE_BY_START.get(word[:3].lower())


def signature(fifths: int) -> dict[str, int]:
    """The alteration of each letter under a signature of that many sharps (flats if negative)."""
    return {letter: (fifths - place + 5) // SHARP for letter, place in LETTER_FIFTHS.items()}


def parse_note_name(text: str) -> tuple[int, int] | None:
    """The MIDI pitch and spelling of a name such as C#4, or None if it is no such name.

    >>> parse_note_name("B♭3"), parse_note_name("sixty")
    ((58, -2), None)
    """
    match = _NOTE_NAME.fullmatch(text.strip().translate(_PLAIN_SIGNS))
    if not match:
        return None
    letter = match[1].upper()
    sharps = match[2].count("#") + 2 * match[2].count("x") - match[2].count("b")
    pitch = 12 * (int(match[3]) + 1) + LETTERS[letter] + sharps
    return pitch, LETTER_FIFTHS[letter] + SHARP * sharps


def parse_pitch(text: str | int) -> int:
    """A MIDI pitch from its number or name.

    >>> parse_pitch("Bb3"), parse_pitch("60")
    (58, 60)
    """
    text = str(text).strip()
    pitch = -1
    if text.isdecimal():
        pitch = int(text)
    elif named := parse_note_name(text):
        pitch = named[0]
    if not 0 <= pitch <= 127:
        raise UsageError(f"{text!r} is not a pitch: give a name such as F#4, or a MIDI number")
    return pitch


def parse_key(text: str | int) -> Key:
    """A key from a name, with or without its mode, or from a pitch class.

    >>> parse_key("F# minor")
    Key(tonic=6, mode='minor', name='F#')
    >>> parse_key("bb").name, parse_key(7).tonic
    ('Bb', 7)
    """
    text = str(text).strip()
    if re.fullmatch(r"(\d|1[01])(\.0)?", text):
        return Key(int(float(text)))
    match = _KEY.fullmatch(text)
    if not match or (match[3] and not mode_named(match[3])):
        raise UsageError(f"{text!r} is not a tonic: give a name such as G, Bb or 'F# minor', or 0 to 11")
    spelling = LETTER_FIFTHS[match[1].upper().replace("H", "B")]
    if sign := match[2]:
        is_sharp = sign in "#♯" or sign.endswith("sharp")
        spelling += SHARP if is_sharp else -SHARP
    return spelled_key(spelling, mode_named(match[3]))
