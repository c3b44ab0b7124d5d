"""A second opinion on keys, from the chords alone.

The network sees a whole piece's profile and signature, and so clings to the home key. This hidden Markov model sees only
how common each chord and its notes are in each key, and how analysts move between keys. They go wrong in different
places, so together they are better than either.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, ratio
from melograph.models.weights import shipped
from melograph.theory.keys import KEYS, moved
from melograph.tonality.chain import state_chances
from melograph.tonality.chord_path import ChordPath
from melograph.tonality.evidence import Evidence, log_shares

# These were chosen on validation pieces. How much a chord's name counts, and how much its notes do:
CHORD_WEIGHT = 0.8
NOTES_WEIGHT = 2.0
# The chance that the key changes at a chord, in a piece of so many chords. It goes down with length, within limits.
CHANGE_CHANCE = 0.03
USUAL_CHORDS = 150
LENGTH_LIMITS = (0.3, 4)


class Progressions(NamedTuple):
    """Counts from analyses, as shares. The first axis is 0 for a major key and 1 for a minor.

    Attributes
    ----------
    chords : array of float, shape (2, 12, qualities, 4)
        By the semitones from the tonic up to the root, the quality and the inversion.
    notes : array of float, shape (2, 12)
        By the semitones from the tonic.
    moves : array of float, shape (2, 24)
        To each major and each minor key, by the semitones that the tonic rises.
    """

    chords: Array
    notes: Array
    moves: Array


@cache
def shipped_progressions() -> Progressions:
    """Those that `scripts/tonality/fit.py` counts."""
    return Progressions(**shipped("progressions"))


def chances_by_chords(evidence: Evidence, path: ChordPath, tables: Progressions) -> Array:
    """Shape (chords, 24): the probability of each key, given all the piece's chords."""
    return state_chances(_fit_of_chords(evidence, path, tables), _moves(len(path.root), tables))


def _fit_of_chords(evidence: Evidence, path: ChordPath, tables: Progressions) -> Array:
    """Shape (chords, 24): how likely each chord is in each key, up to a factor."""
    modes = KEYS // 12
    degrees = (path.root[:, None] - KEYS) % 12
    by_name = np.log(tables.chords[modes, degrees, path.quality[:, None], path.inversion[:, None]])

    struck = np.add.reduceat(evidence.struck, path.first_step)
    shares = ratio(struck, struck.sum(axis=1, keepdims=True), 0)  # MIDI has whole chords of no length
    by_notes = shares @ np.log(tables.notes[modes, (np.arange(12)[:, None] - KEYS) % 12])

    fit: Array = np.exp(log_shares(CHORD_WEIGHT * by_name + NOTES_WEIGHT * by_notes))
    return fit


def _moves(n_chords: int, tables: Progressions) -> Array:
    """Shape (24, 24): the probability that a chord in each key is followed by one in each."""
    chance = CHANGE_CHANCE / np.clip(n_chords / USUAL_CHORDS, *LENGTH_LIMITS)
    changes = tables.moves[KEYS[:, None] // 12, moved(KEYS, -KEYS[:, None])]
    moves: Array = (1 - chance) * np.eye(24) + chance * changes
    return moves
