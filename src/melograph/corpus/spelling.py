"""Names for notes and keys: as the score spells them, and where it does not, as their context suggests.

`spelling_model.py` guesses spellings, and `spelling_sides.py` chooses between a key and its enharmonic twin.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged, distinct, ratio
from melograph.theory.pitches import NEUTRAL_CENTRE, SHARP, UNSPELLED, pitch_name, spelling_name

if TYPE_CHECKING:
    from melograph.corpus.corpus import Corpus

# Spellings are counted from F double flat up, in three turns of twelve.
_FLATTEST = -15
_TURNS = 3
_SHARPEST = 19  # B double sharp
# So many notes of each pitch class vote on its name in a piece. Spelling them all would slow the making of graphs.
_VOTERS = 5
# Pieces are spelled in groups of about so many notes, which fit in the processor's cache.
_NOTES_AT_ONCE = 1 << 17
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


def _nearest_spellings(centres: Array) -> Array:
    """Shape (centres, 12): the spelling of each pitch class that is nearest to each centre."""
    lowest = centres[:, None] - 5
    nearest: Array = (_FIFTHS_OF_CLASS - lowest) % 12 + lowest
    return nearest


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
    centres = _centres(heard)
    if spelling is None:
        return _nearest_spellings(centres)

    width = 12 * _TURNS
    place = spelling.astype(np.int64) - _FLATTEST
    known = (place >= 0) & (place < width)
    counts = np.bincount(groups[known] * width + place[known], minlength=width * count)
    # The pitch classes that are never spelled go to the same enharmonic side as those that are.
    counts = counts.reshape(count, width)
    mean = ratio(counts @ np.arange(_FLATTEST, _FLATTEST + width), counts.sum(axis=1))
    centres += 12 * np.nan_to_num(np.rint((mean - centres) / 12)).astype(np.int64)

    column = (_FIFTHS_OF_CLASS - _FLATTEST) % 12
    counts = counts.reshape(count, _TURNS, 12)[:, :, column]
    commonest = _FLATTEST + column + 12 * counts.argmax(axis=1)
    return np.where(counts.any(axis=1), commonest, _nearest_spellings(centres))


def piece_spellings(corpus: Corpus) -> Array:
    """Shape (pieces, 12): how each piece usually spells each pitch class.

    Where a file gives no spellings, a few notes of each pitch class are spelled in context, and they vote.
    """
    notes = corpus.notes
    spelling = _with_guesses(corpus, notes["spelling"] == UNSPELLED, _VOTERS)
    return usual_spellings(notes.owners, len(notes.sizes), notes["pitch"], spelling)


def spellings_of(corpus: Corpus, rows: Array) -> Array:
    """The spelling of some notes. Those that have none are spelled in context, and the corpus is left as it is.

    Parameters
    ----------
    corpus : Corpus
    rows : array of int
        Rows of the notes. A note's spelling does not depend on which others are asked for.

    Examples
    --------
    >>> from melograph import from_frame
    >>> a_minor = from_frame(pl.DataFrame({"pitch": [69, 72, 76, 74, 72, 71, 69, 68, 69]}))
    >>> class_names(spellings_of(a_minor, np.array([7, 8]))).to_list()
    ['G#', 'A']
    """
    notes = corpus.notes
    wanted = np.zeros(len(notes), bool)
    wanted[rows] = notes["spelling"][rows] == UNSPELLED
    spelling: Array = _with_guesses(corpus, wanted)[rows].astype(np.int64)
    return spelling


def _with_guesses(corpus: Corpus, wanted: Array, most: int | None = None) -> Array:
    """The column of spellings, with guesses for the notes that a mask marks, or for `most` of each pitch class."""
    notes = corpus.notes
    if not wanted.any():
        return notes["spelling"]
    # Imported here, so that written scores never wait for Numba.
    from melograph.corpus.spelling_model import TURN, Hearing, shipped_weights
    from melograph.corpus.spelling_sides import Stated, side_turns

    spelling = notes["spelling"].copy()
    needed = Ragged(notes.offsets, {name: notes[name] for name in ("onset", "duration", "pitch", "spelling")})
    with_notes = np.flatnonzero(notes.sizes)
    pieces = with_notes[np.logical_or.reduceat(wanted, notes.offsets[with_notes])]
    group = np.cumsum(notes.sizes[pieces]) // _NOTES_AT_ONCE
    for some in np.split(pieces, np.flatnonzero(np.diff(group)) + 1):
        heard = Hearing.of(needed.take(some), shipped_weights())
        places = np.arange(len(heard.rows)) if most is None else heard.sample(most)
        rows = (
            heard.rows[places] + (notes.offsets[some] - heard.notes.offsets[:-1])[heard.notes.owners[places]]
        )
        places = places[wanted[rows]]
        stated = Stated.of(corpus, some)
        guesses = heard.spellings(places, shipped_weights()) + TURN * side_turns(heard, places, stated)
        # No note gets more than two accidentals.
        guesses += TURN * (guesses < _FLATTEST)
        guesses -= TURN * (guesses > _SHARPEST)
        spelling[rows[wanted[rows]]] = guesses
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
