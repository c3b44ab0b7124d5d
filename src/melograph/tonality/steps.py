"""What the network hears: a piece as a row of steps, each with features of the 12 pitch classes.

A step is a cell of the beat's grid in which a note begins. It lasts until the next step, so slow music and fast music
take about as many steps for as many chords. Nothing here changes when a piece is transposed.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, changes, cross_counts
from melograph.corpus.corpus import Corpus
from melograph.corpus.sounding import in_force, lowest_pitches, sounding_at
from melograph.corpus.timing import moments
from melograph.theory.pitches import SHARP, UNSPELLED

# Of each pitch class in a step. Shipped weights know features by their places here.
CLASS_FEATURES = (
    "sounding",  # the share of the step in which it sounds
    "struck first",  # at the step's first onset
    "struck later",
    "bass",  # the lowest at that onset
    "lowest",  # the lowest in all the step
    "top",
    "length",  # of its longest note that is struck here
    "height",  # of its lowest note above the bass
    "doubling",
    "profile",  # its share of the whole piece
    "last bass",  # of the whole piece
    "sharp side",  # how far its spelling lies from those around it
    "flat side",
    "signature",  # the major tonic of the key signature
)
STEP_FEATURES = (
    "present",
    "length",
    "silence",
    "depth",
    "notes",
    "downbeat",
    "mid bar",
    "beat",
    "bar length",
    "barred",
)
SPELLING = slice(CLASS_FEATURES.index("sharp side"), CLASS_FEATURES.index("signature"))
SIGNATURE = CLASS_FEATURES.index("signature")

# In quarter notes. Where notes come faster than this many to a quarter, as in an adagio, cells are half as long.
CELL = 0.5
_DENSE_ONSETS = 3.2
# A performance is heard as if at this tempo. The notes of its chords begin within so many quarter notes of each other.
_QUARTERS_A_SECOND = 2
_CHORD_SPREAD = 0.08
_TOLERANCE = 1e-3  # quarter notes; thirds of a beat are not exact
_LONGEST_NOTE_STEPS = 64
_SPELLING_WINDOW = 65  # notes, which is a few bars
_NO_PITCH = 1 << 10
NO_SIGNATURE = UNSPELLED


class PieceNotes(NamedTuple):
    """One piece's notes, by onset and pitch. Each attribute but the last is an array with a value for each.

    Attributes
    ----------
    onset, duration : array of float
        In quarter notes.
    pitch, spelling : array of int
    in_bar, beat_length, bar_length : array of float
        In quarter notes.
    fifths : array of int
        The key signature, or `NO_SIGNATURE`.
    barred : bool
        False for a performance with no beat, whose metre means nothing.
    """

    onset: Array
    duration: Array
    pitch: Array
    spelling: Array
    in_bar: Array
    beat_length: Array
    bar_length: Array
    fifths: Array
    barred: bool


class Steps(NamedTuple):
    """One piece's steps.

    Attributes
    ----------
    of_note : array of int, shape (notes,)
        The step in which each note begins.
    length : array of float, shape (steps,)
        In quarter notes.
    classes : array of float, shape (steps, 12, features)
        The `CLASS_FEATURES`, with pitch classes counted up from `origin`.
    general : array of float, shape (steps, features)
        The `STEP_FEATURES`.
    origin : int
        The pitch class of the piece's first note. Counting from it makes transposition exact to the last bit.
    """

    of_note: Array
    length: Array
    classes: Array
    general: Array
    origin: int


def signatures_at(corpus: Corpus, rows: Array) -> Array:
    """The key signature at some notes, or `NO_SIGNATURE`. That of a MIDI file is too often its program's default."""
    signatures = corpus.signatures
    owners = corpus.notes.owners[rows]
    if not len(signatures):
        return np.full(len(rows), NO_SIGNATURE)
    starts = moments(signatures.owners, signatures["onset"])
    row = in_force(starts, moments(owners, corpus.notes["onset"][rows]))
    is_known = (row >= signatures.offsets[owners]) & (corpus.notes["spelling"][rows] != UNSPELLED)
    return np.where(is_known, signatures["fifths"][row], NO_SIGNATURE)


def piece_notes(corpus: Corpus, rows: Array) -> Iterator[PieceNotes]:
    """The notes of each piece. `rows` is `corpus.time_order()`."""
    metre = corpus.metre(rows)
    barred = corpus.pieces["barred"].to_numpy()
    onset = corpus.quarters("onset", rows)
    duration = corpus.quarters("duration", rows)
    if not barred.all():
        is_free = ~barred[corpus.notes.owners]
        start = _QUARTERS_A_SECOND * corpus.seconds(rows)
        onset = np.where(is_free, start, onset)
        duration = np.where(is_free, _QUARTERS_A_SECOND * corpus.seconds(rows, end=True) - start, duration)

    columns = (
        onset,
        duration,
        corpus.notes["pitch"][rows].astype(np.int64),
        corpus.notes["spelling"][rows].astype(np.int64),
        metre.offset,
        metre.beat_length,
        4 * np.maximum(metre.count, 1) / metre.unit,
        signatures_at(corpus, rows),
    )
    offsets = corpus.notes.offsets
    for piece in range(len(corpus)):
        own = slice(offsets[piece], offsets[piece + 1])
        yield PieceNotes(*(column[own] for column in columns), bool(barred[piece]))  # type: ignore[call-arg, arg-type]


def steps_of(notes: PieceNotes, cell: float | None = None) -> Steps:
    """Cut a piece into steps and describe each. `cell` overrides the grid, in quarter notes, as training does."""
    # The notes of a played chord are taken to begin together.
    new_onset = np.diff(notes.onset, prepend=-np.inf) > _CHORD_SPREAD
    onset = notes.onset[new_onset][np.cumsum(new_onset) - 1]
    end = np.maximum(notes.onset + notes.duration, onset + _CHORD_SPREAD)
    if cell is None:
        is_dense = new_onset.sum() > _DENSE_ONSETS * (end.max() - onset[0])
        cell = CELL / 2 if is_dense and notes.barred else CELL

    # A note that is played just early belongs to the next cell.
    new_step = changes(np.floor((onset + _CHORD_SPREAD) / cell))
    if notes.barred:
        downbeat = (notes.onset - notes.in_bar)[new_onset][np.cumsum(new_onset) - 1]
        new_step = changes(
            np.floor((onset - downbeat + _CHORD_SPREAD) / cell), np.rint(downbeat / _CHORD_SPREAD)
        )
    first_notes = np.flatnonzero(new_step)
    starts = onset[first_notes]
    length = np.diff(starts, append=end.max())

    origin = int(notes.pitch[0] % 12)
    heard = _Heard(notes, np.cumsum(new_step) - 1, onset, end, starts, length, origin)
    return Steps(heard.step, length, heard.class_features(), heard.step_features(first_notes), origin)


class _Heard:
    """Every pair of a note and a step in which it sounds, and the features that follow from them."""

    def __init__(
        self,
        notes: PieceNotes,
        step: Array,
        onset: Array,
        end: Array,
        starts: Array,
        length: Array,
        origin: int,
    ) -> None:
        self.notes = notes
        self.step = step
        self.length = length
        self.origin = origin
        self.n_steps = len(starts)
        self.pitch_class = (notes.pitch - origin) % 12

        self.note, self.at = sounding_at(starts, starts[step], end - _TOLERANCE, most=_LONGEST_NOTE_STEPS)
        self.pitch = notes.pitch[self.note]
        began = np.maximum(onset[self.note], starts[self.at])
        ended = np.minimum(end[self.note], (starts + length)[self.at])
        self.share = (ended - began) / length[self.at]
        self.is_struck = step[self.note] == self.at
        self.sounds_at_start = began == starts[self.at]
        self.bass = lowest_pitches(
            self.at[self.sounds_at_start], self.pitch[self.sounds_at_start], self.n_steps, _NO_PITCH
        )

    def _largest(self, values: Array) -> Array:
        """Shape (steps, 12): the largest of a value of the pairs, or 0."""
        largest = np.zeros(self.n_steps * 12, np.float32)
        np.maximum.at(largest, self.at * 12 + self.pitch_class[self.note], values.astype(np.float32))
        return largest.reshape(-1, 12)

    def _marking(self, pitches: Array) -> Array:
        """Shape (steps, 12): 1 at the class of each step's pitch."""
        marks: Array = (pitches[:, None] - self.origin) % 12 == np.arange(12)
        return marks

    def class_features(self) -> Array:
        notes = self.notes
        lowest = lowest_pitches(self.at, self.pitch, self.n_steps, _NO_PITCH)
        top = -lowest_pitches(self.at, -self.pitch, self.n_steps, _NO_PITCH)
        octaves_up = (self.pitch - lowest[self.at]) / 12
        sounding = cross_counts(self.at, self.pitch_class[self.note], (self.n_steps, 12), self.share)
        profile = np.bincount(self.pitch_class, np.minimum(notes.duration, 2), 12)
        side = _spelling_sides(notes.spelling)[self.note]
        fifths = notes.fifths[changes(self.step)]

        features = {
            "sounding": np.minimum(sounding, 1),
            "struck first": self._largest(self.is_struck & self.sounds_at_start),
            "struck later": self._largest(~self.sounds_at_start),
            "bass": self._marking(self.bass),
            "lowest": self._marking(lowest),
            "top": self._marking(top),
            "length": self._largest(
                self.is_struck * np.log2(1 + np.minimum(notes.duration[self.note], 8)) / 2
            ),
            "height": self._largest(1 / (1 + octaves_up)),
            "doubling": np.log2(np.maximum(sounding, 1)) / 2,
            "profile": 4 * profile / max(profile.sum(), _TOLERANCE),
            "last bass": self._marking(lowest[-1:]),
            "sharp side": self._largest(side),
            "flat side": self._largest(-side),
            "signature": self._marking(SHARP * fifths) * (fifths != NO_SIGNATURE)[:, None],
        }
        return _stacked([features[name] for name in CLASS_FEATURES], (self.n_steps, 12))

    def step_features(self, first_notes: Array) -> Array:
        notes = self.notes
        # Measured from just before, since a played note may come a little early.
        in_bar = (notes.in_bar[first_notes] + _CHORD_SPREAD) % notes.bar_length[first_notes]
        bar_length = notes.bar_length[first_notes]
        near = 2 * _CHORD_SPREAD
        longest_share = np.zeros(self.n_steps)
        np.maximum.at(longest_share, self.at, self.share)

        features = {
            "present": 1,
            "length": np.log2(np.clip(self.length, 1 / 8, 8) / CELL) / 2,
            "silence": 1 - longest_share,
            "depth": (self.bass - notes.pitch[0] - np.mean(notes.pitch - notes.pitch[0])) / 12,
            "notes": np.log2(np.bincount(self.at)) / 2,
            "downbeat": notes.barred * (in_bar < near),
            "mid bar": notes.barred * (in_bar % (bar_length / 2) < near),
            "beat": notes.barred * (in_bar % notes.beat_length[first_notes] < near),
            "bar length": notes.barred * np.log2(np.clip(bar_length, 1, 16) / 3),
            "barred": notes.barred,
        }
        return _stacked([features[name] for name in STEP_FEATURES], (self.n_steps,))


def _spelling_sides(spelling: Array) -> Array:
    """How much sharper each note is spelled than those around it, with 1 for a tritone; zeros without spellings."""
    if (spelling == UNSPELLED).any():
        return np.zeros(len(spelling))
    relative = spelling - spelling[0]
    totals = np.concatenate(([0], np.cumsum(relative)))
    place = np.arange(len(spelling))
    first = np.maximum(place - _SPELLING_WINDOW // 2, 0)
    stop = np.minimum(place + _SPELLING_WINDOW // 2 + 1, len(spelling))
    around = (totals[stop] - totals[first]) / (stop - first)
    sides: Array = np.clip((relative - around) / 6, -2, 2)
    return sides


def _stacked(features: list[Array | float], shape: tuple[int, ...]) -> Array:
    stack = np.empty((*shape, len(features)), np.float32)
    for place, values in enumerate(features):
        stack[..., place] = values
    return stack
