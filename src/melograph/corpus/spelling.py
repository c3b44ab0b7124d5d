"""Names for notes and keys: as the score spells them, and where it does not, as the piece's pitches suggest."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged, distinct
from melograph.theory.pitches import NEUTRAL_CENTRE, SHARP, UNSPELLED, pitch_name, spelling_name

# Spellings are counted from F double flat up, in three turns of twelve.
_FLATTEST = -15
_TURNS = 3
# A guessed centre lies from E flat to G sharp: the middles of D-flat major and of F-sharp major.
_FLATTEST_CENTRE = -3
# Each pitch class's place on the line of fifths, up to enharmonics.
_FIFTHS_OF_CLASS = SHARP * np.arange(12) % 12


def _centres(heard: Array) -> Array:
    """Where each row of pitch-class counts gathers on the circle of fifths."""
    pull = heard @ np.exp(2j * np.pi * _FIFTHS_OF_CLASS / 12)
    centre = np.rint(np.angle(pull) * 12 / (2 * np.pi)).astype(np.int64)
    centre = (centre - _FLATTEST_CENTRE) % 12 + _FLATTEST_CENTRE
    return np.where(heard.any(axis=1), centre, NEUTRAL_CENTRE)


def usual_spellings(groups: Array, count: int, pitch: Array, spelling: Array | None = None) -> Array:
    """How each group of notes spells each pitch class.

    Parameters
    ----------
    groups : array of int, shape (notes,)
        Each note's group, such as its piece, from 0 to below `count`.
    count : int
        The number of groups.
    pitch, spelling : array of int, shape (notes,)
        MIDI numbers, and spellings if there are any.

    Returns
    -------
    array of int, shape (count, 12)
        The commonest spelling, or where the notes give none, the nearest to their centre.

    Examples
    --------
    >>> e_major = np.array([64, 66, 68, 69, 71])
    >>> spelling_name(usual_spellings(np.zeros(5, int), 1, e_major)[0, 8])
    'G#'
    """
    heard = np.bincount(groups * 12 + pitch % 12, minlength=12 * count).reshape(count, 12)
    lowest = _centres(heard)[:, None] - 5
    guessed: Array = (_FIFTHS_OF_CLASS - lowest) % 12 + lowest
    if spelling is None:
        return guessed

    width = 12 * _TURNS
    place = spelling.astype(np.int64) - _FLATTEST
    known = (place >= 0) & (place < width)
    counts = np.bincount(groups[known] * width + place[known], minlength=width * count)
    column = (_FIFTHS_OF_CLASS - _FLATTEST) % 12
    counts = counts.reshape(count, _TURNS, 12)[:, :, column]
    commonest = _FLATTEST + column + 12 * counts.argmax(axis=1)
    return np.where(counts.any(axis=1), commonest, guessed)


def piece_spellings(notes: Ragged) -> Array:
    """`usual_spellings` of each piece."""
    return usual_spellings(notes.owners, len(notes.sizes), notes["pitch"], notes["spelling"])


def spellings_of(notes: Ragged, rows: Array) -> Array:
    """The spelling of some notes, with a guess for those that have none."""
    spelling = notes["spelling"][rows].astype(np.int64)
    missing = np.flatnonzero(spelling == UNSPELLED)
    if len(missing):
        unspelled = rows[missing]
        spelling[missing] = piece_spellings(notes)[notes.owners[unspelled], notes["pitch"][unspelled] % 12]
    return spelling


def note_names(pitch: Array, spelling: Array) -> pl.Series:
    """Names with octaves, such as G#4."""
    codes, places = distinct((spelling.astype(np.int64) - UNSPELLED) * 128 + pitch)
    names = [pitch_name(code % 128, code // 128 + UNSPELLED) for code in codes.tolist()]
    return pl.Series(names, dtype=pl.String)[places]


def class_names(spelling: Array) -> pl.Series:
    """Names without octaves, such as G#."""
    codes, places = distinct(spelling.astype(np.int64) - UNSPELLED)
    names = [spelling_name(code + UNSPELLED) for code in codes.tolist()]
    return pl.Series(names, dtype=pl.String)[places]


def key_name() -> pl.Expr:
    """The columns `tonic_name` and `mode` as one text, such as "F# minor"."""
    return pl.concat_str("tonic_name", "mode", separator=" ")
