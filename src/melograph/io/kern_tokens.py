"""The notes, chords and rests of `**kern`."""

import re
from functools import lru_cache

from melograph._util.errors import ReadError
from melograph.corpus.schema import INVISIBLE, PHRASE_END, TIE_STOP, TIED
from melograph.io.draft import check_pitch
from melograph.io.durations import WHOLE, Ticks, dotted, scaled
from melograph.theory.pitches import LETTER_FIFTHS, LETTERS, SHARP, UNSPELLED

_RHYTHM = re.compile(r"(\d+)(?:%(\d+))?")
_PITCH = re.compile(r"([a-gA-G])\1*")
_MOST_ACCIDENTALS = 4


# A note's length, pitch, spelling and flags.
Note = tuple[Ticks, int, int, int]


@lru_cache(maxsize=1 << 16)
def parse_token(token: str) -> tuple[Ticks | None, tuple[Note, ...], int]:
    """How long a token takes (None if it does not say), its notes, and how many grace notes it has.

    >>> [note[1:3] for note in parse_token("4c 4g#")[1]]
    [(60, 0), (68, 8)]
    """
    notes = []
    graces = 0
    first_length: Ticks | None = None
    for note in token.split():
        length = _length(note, first_length)
        if first_length is None:
            first_length = length
        letters = _PITCH.search(note) if _is_pitched(note) else None
        if letters is None:
            continue
        if length is None:
            raise ReadError(f"the note {token!r} has no duration")
        if not length:
            graces += 1
            continue
        letter = letters[1].upper()
        octave = 4 + len(letters[0]) if letters[1].islower() else 5 - len(letters[0])
        sharps = note.count("#") - note.count("-")
        pitch = check_pitch(12 * octave + LETTERS[letter] + sharps)
        spelling = LETTER_FIFTHS[letter] + SHARP * sharps if abs(sharps) <= _MOST_ACCIDENTALS else UNSPELLED
        notes.append((length, pitch, spelling, _flags(note, token)))
    return first_length, tuple(notes), graces


def _length(note: str, of_chord: Ticks | None) -> Ticks | None:
    if "q" in note or "Q" in note:
        return 0
    if not (rhythm := _RHYTHM.search(note)):
        return of_chord
    digits = rhythm[1]
    plain = scaled(WHOLE, int(rhythm[2] or 1), int(digits)) if int(digits) else WHOLE << len(digits)
    return dotted(plain, note.count("."))


def _is_pitched(note: str) -> bool:
    """An R marks a drum, except after a trill, where it is the closing turn."""
    return "r" not in note and ("R" not in note or "T" in note or "t" in note)


def _flags(note: str, token: str) -> int:
    flags = 0
    if "[" in note or "_" in note:
        flags |= TIED
    if "]" in note or "_" in note:
        flags |= TIE_STOP
    if "}" in token or ";" in token:
        flags |= PHRASE_END
    if "yy" in note:
        flags |= INVISIBLE
    return flags
