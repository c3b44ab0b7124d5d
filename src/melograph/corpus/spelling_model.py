"""Spelling from pitch and time alone, right up to one enharmonic turn of the whole piece.

A path along the line of fifths gives each passage a centre, and each note its *plain* spelling, the nearest to that
centre. For notes far from the centre, a small network looks at the chord and at where the line goes next, and may
take the other spelling. All is reckoned from a piece's first note, so a transposed piece gets the transposed answer.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from melograph._util.arrays import Array, Ragged, cross_counts, row_keys
from melograph.corpus import spelling_kernel
from melograph.models.weights import shipped
from melograph.theory.pitches import SHARP

# Spellings so many fifths apart are enharmonic. To add it is to turn Db into C#.
TURN = 12
# A note within so many fifths of its centre keeps its plain spelling. These are five notes of a major scale.
_SURE_WITHIN = 2
# The network takes so many notes at a time, so that memory stays flat.
_BATCH = 2048
_FIFTHS_OF_INTERVAL = SHARP * np.arange(-128, 128) % TURN


@cache
def shipped_weights() -> dict[str, Array]:
    """The arrays of `models/spelling.npz`."""
    return shipped("spelling")


@dataclass(frozen=True, eq=False)
class Hearing:
    """Notes by piece, onset and pitch, each with its centre. All arrays have shape (notes,).

    Attributes
    ----------
    notes : Ragged
        The notes in their own order.
    rows : array of int
        Each note's row in `notes`.
    onset, pitch : array of int
    centres, plain : array of int
        On the line of fifths, where a piece's first note has a spelling from C to E#.
    """

    notes: Ragged
    rows: Array
    onset: Array
    pitch: Array
    centres: Array
    plain: Array

    @classmethod
    def of(cls, notes: Ragged, weights: dict[str, Array]) -> Hearing:
        """Find the centres of pieces that all have notes, under the `profile` and `costs` among `weights`."""
        rows = np.argsort(row_keys(notes.owners, notes["onset"], notes["pitch"]), kind="stable")
        onset = notes["onset"][rows]
        pitch = notes["pitch"][rows].astype(np.int64)
        first_pitch = pitch[notes.offsets[:-1]]
        fifths = _FIFTHS_OF_INTERVAL[pitch - np.repeat(first_pitch - 128, notes.sizes)]
        centres = spelling_kernel.local_centres(
            notes.offsets, onset, fifths, weights["profile"], weights["costs"], int(notes.sizes.max())
        )
        # A tritone from the centre is taken on the sharp side, as G# is in C major.
        plain = fifths + TURN * ((centres - fifths + TURN // 2) // TURN)
        first_spelling = np.repeat(SHARP * first_pitch % TURN, notes.sizes)
        return cls(notes, rows, onset, pitch, centres + first_spelling, plain + first_spelling)

    @cached_property
    def class_counts(self) -> Array:
        """Shape (pieces, 12): the notes of each pitch class."""
        return cross_counts(self.notes.owners, self.pitch % 12, (len(self.notes.sizes), 12))

    @cached_property
    def _profiles(self) -> Array:
        profiles: Array = np.sqrt(12 * self.class_counts / self.notes.sizes[:, None])
        return profiles

    @cached_property
    def _end(self) -> Array:
        end: Array = self.onset + self.notes["duration"][self.rows]
        return end

    def is_doubtful(self, places: Array) -> Array:
        """Whether the notes at these places are far enough from their centres for the network to be asked."""
        doubtful: Array = np.abs(self.plain[places] - self.centres[places]) > _SURE_WITHIN
        return doubtful

    def cues(self, places: Array) -> Array:
        """The network's input for the notes at these places."""
        return spelling_kernel.cues_of(
            places,
            self.notes.owners,
            self.notes.offsets,
            self.onset,
            self._end,
            self.pitch,
            self.plain,
            self.centres,
            self._profiles,
        )

    def sample(self, most: int) -> Array:
        """The places of at most so many notes of each pitch class of each piece, spread through it."""
        groups = 12 * self.notes.owners + self.pitch % 12
        return np.flatnonzero(spelling_kernel.evenly_chosen(groups, self.class_counts.ravel(), most))

    def spellings(self, places: Array, weights: dict[str, Array]) -> Array:
        """The spellings of the notes at these places."""
        spelling: Array = self.plain[places]
        doubtful = np.flatnonzero(self.is_doubtful(places))
        for first in range(0, len(doubtful), _BATCH):
            batch = doubtful[first : first + _BATCH]
            spelling[batch] += TURN * _turns(self.cues(places[batch]), weights)
        return spelling


def _turns(cues: Array, weights: dict[str, Array]) -> Array:
    """The network's verdict on each note: -1 for the flatter spelling, 0 for the plain one, 1 for the sharper."""
    values = cues
    for layer in ("first", "second"):
        values = values @ weights[f"{layer}.weight"].T
        values += weights[f"{layer}.bias"]
        np.maximum(values, 0, out=values)
    scores = values @ weights["verdict.weight"].T + weights["verdict.bias"]
    turns: Array = scores.argmax(axis=1) - 1
    return turns
