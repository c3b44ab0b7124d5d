"""The choice that notes cannot make: whether a piece is in C# or in Db. What its file says settles it, if plausible."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged, ratio
from melograph.corpus.spelling_model import TURN, Hearing
from melograph.corpus.timing import moments
from melograph.theory.pitches import MODE_FIFTHS, NEUTRAL_CENTRE, UNSPELLED, parse_note_name

if TYPE_CHECKING:
    from melograph.corpus.corpus import Corpus

# With nothing stated, a piece's centre is put within half a turn of this. That gives Db, Gb and B major, and Eb minor.
_USUAL_CENTRE = 1.5
# A stated key is believed if the notes centre within so many fifths of it. Many MIDI files say C major whatever they hold.
_PLAUSIBLE_FIFTHS = 3.5
# A tonic with no mode is taken to lie midway between the major's and the minor's place in a signature.
_EITHER_MODE_FIFTHS = 1.5


class Stated(NamedTuple):
    """What files and users say of the keys of some pieces.

    Attributes
    ----------
    centres : array of float, shape (pieces,)
        The centre of each named key on the line of fifths, or NaN.
    signatures : Ragged
        As in a corpus.
    """

    centres: Array
    signatures: Ragged

    @classmethod
    def of(cls, corpus: Corpus, pieces: Array) -> Stated:
        """For some pieces of a corpus."""
        names = corpus.pieces["tonic_name"].drop_nulls().unique()
        spellings = {name: note[1] for name in names if (note := parse_note_name(f"{name}4"))}
        tonic = pl.col("tonic_name").replace_strict(spellings, default=None, return_dtype=pl.Float64)
        mode = pl.col("mode").replace_strict(
            MODE_FIFTHS, default=_EITHER_MODE_FIFTHS, return_dtype=pl.Float64
        )
        centres = corpus.pieces.select(tonic - mode + NEUTRAL_CENTRE).to_series().to_numpy()
        return cls(centres[pieces], corpus.signatures.take(pieces))


def side_turns(heard: Hearing, places: Array, stated: Stated) -> Array:
    """The turns to add to the spellings of the notes at some places.

    The notes that a piece does spell come first, then a named tonic, then the key signatures, each for its own passage.
    """
    notes = heard.notes
    centres = np.add.reduceat(heard.centres, notes.offsets[:-1]) / notes.sizes
    usual = _turns_toward(centres, _USUAL_CENTRE, TURN)
    by_tonic = _turns_toward(centres, stated.centres, _PLAUSIBLE_FIFTHS)
    settled = _first_known(_turns_toward_spelled_notes(heard), by_tonic)
    owners = notes.owners[places]
    by_passage = np.full(len(places), np.nan)
    if len(stated.signatures):
        by_passage = _turns_toward_signatures(heard, places, stated.signatures, settled)
    return _first_known(by_passage, _first_known(settled, usual)[owners]).astype(np.int64)


def _first_known(preferred: Array, otherwise: Array) -> Array:
    return np.where(np.isnan(preferred), otherwise, preferred)


def _turns_toward(centres: Array, wanted: Array | float, within: float) -> Array:
    """The turns that bring centres nearest to those wanted; NaN where that is not near enough."""
    turns = np.floor((wanted - centres) / TURN + 0.5)
    return np.where(np.abs(centres + TURN * turns - wanted) <= within, turns, np.nan)


def _turns_toward_spelled_notes(heard: Hearing) -> Array:
    """For each piece, the turns that best match the spellings that it has; NaN if it has none."""
    notes = heard.notes
    count = len(notes.sizes)
    given = notes["spelling"][heard.rows]
    spelled = np.flatnonzero(given != UNSPELLED)
    owners = notes.owners[spelled]
    fifths = np.bincount(owners, given[spelled] - heard.plain[spelled], count)
    return np.floor(ratio(fifths, np.bincount(owners, minlength=count)) / TURN + 0.5)


def _turns_toward_signatures(heard: Hearing, places: Array, signatures: Ragged, settled: Array) -> Array:
    """For the notes at some places, the turns that suit the signature in force; NaN if there is none to believe."""
    notes = heard.notes
    owners = signatures.owners
    first = np.searchsorted(moments(notes.owners, heard.onset), moments(owners, signatures["onset"]))
    stop = np.minimum(np.append(first[1:], len(notes)), notes.offsets[owners + 1])
    sums = np.append(0, np.cumsum(heard.centres))
    centres = ratio(sums[stop] - sums[first], stop - first)
    turns = _turns_toward(centres, signatures["fifths"] + NEUTRAL_CENTRE, _PLAUSIBLE_FIFTHS)

    # Where a piece's side is settled and none of its signatures agrees, they are set aside.
    agreeing = np.bincount(owners, turns == settled[owners], len(settled))
    turns[(~np.isnan(settled) & (agreeing == 0))[owners]] = np.nan

    in_force = np.searchsorted(first, places, side="right") - 1
    return np.where((in_force >= 0) & (places < stop[in_force]), turns[in_force], np.nan)
