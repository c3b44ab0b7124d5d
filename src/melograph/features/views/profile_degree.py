"""Degrees above the tonic that the classical profile method finds. First-order style models of version 1 count these."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from melograph._util.arrays import Array, cross_counts
from melograph.corpus.sounding import lowest_pitches
from melograph.features.views.view import View, every_note, register
from melograph.theory.pitches import DEGREE_NAMES
from melograph.theory.profiles import CORRELATION, key_fits, standardised

if TYPE_CHECKING:
    from melograph.corpus.corpus import Corpus
    from melograph.features.lines import Lines

_ABOVE_EVERY_PITCH = 128
# Added to a key's correlation when the piece closes on its tonic. That is enough to decide between neighbouring
# keys, whose correlations are close, but not to outweigh the rest of the piece.
_FINAL_BONUS = 0.3


def _finals(corpus: Corpus) -> Array:
    """The lowest pitch that sounds at each piece's last onset."""
    notes = corpus.notes
    last_onset = np.zeros(len(corpus), np.int64)
    np.maximum.at(last_onset, notes.owners, notes["onset"])
    # A note of no length still sounds at its own onset.
    end = notes["onset"] + np.maximum(notes["duration"], 1)
    sounding = np.flatnonzero(end > last_onset[notes.owners])
    return lowest_pitches(notes.owners[sounding], notes["pitch"][sounding], len(corpus), _ABOVE_EVERY_PITCH)


def _profile_degree(lines: Lines) -> Array:
    corpus = lines.corpus
    notes = corpus.notes
    final = _finals(corpus)
    # Tonics are counted up from the final, so that a tie is broken alike in every transposition.
    above_final = (notes["pitch"] - final[notes.owners]) % 12
    heard = cross_counts(notes.owners, above_final, (len(corpus), 12), notes["duration"])
    fits = key_fits(standardised(heard), CORRELATION).reshape(len(corpus), 2, 12).max(axis=1)
    fits[:, 0] += _FINAL_BONUS

    stated = corpus.pieces["tonic"]
    tonic = np.where(stated.is_null().to_numpy(), final + fits.argmax(axis=1), stated.fill_null(0).to_numpy())
    degree: Array = (lines.pitch - tonic[lines.owners]) % 12
    return degree


register(
    View(
        name="profile-degree",
        meaning="semitones above the stated tonic, or else that of the Krumhansl-Kessler profile that fits best",
        values=_profile_degree,
        alphabet=range(12),
        display=DEGREE_NAMES.__getitem__,
        events=every_note,
        transposes=True,
        octave_free=True,
    )
)
