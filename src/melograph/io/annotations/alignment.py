"""Laying an analysis over a score, whose bars it may number in another way."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, changes
from melograph.corpus.corpus import Corpus
from melograph.io.annotations.analysis import Analysis
from melograph.theory.chords import UNKNOWN
from melograph.theory.keys import moved

# A place is one number: bars, then endings, then beats.
_BEATS_AN_ENDING = 1000
_ENDINGS_A_BAR = 32
# Analysts write a third of a beat as 0.33 or 0.34.
_BEAT_TOLERANCE = 0.025
# The last chord is taken to hold for this many bars at most.
_BARS_AFTER_THE_LAST_CHORD = 4
# A longer skip, in bars, is a jump to a coda.
_LONGEST_ENDING = 12


class Alignment(NamedTuple):
    """An analysis laid over a score.

    Attributes
    ----------
    fit : float
        The share of chord tones in the worse half of the score.
    transposed : int
        The semitones by which the score is higher than the analysis.
    keys : array of int, shape (notes,)
        The key at each row of the score's notes; -1 where the analysis is silent.
    harmonies : array of int, shape (notes, 4)
        Likewise the fields of `Harmony`.
    """

    fit: float
    transposed: int
    keys: Array
    harmonies: Array


def _places(bar: Array, ending: Array, beat: Array) -> Array:
    places: Array = (bar * _ENDINGS_A_BAR + np.minimum(ending, _ENDINGS_A_BAR - 1)) * _BEATS_AN_ENDING + beat
    return places


def align(piece: Corpus, analysis: Analysis) -> Alignment:
    """The best fit over the ways to number bars and over the twelve transpositions."""
    in_order = sorted(analysis.chords, key=lambda chord: chord[:3])
    chord_bar, chord_ending, chord_beat, keys, tones, harmonies = map(np.array, zip(*in_order, strict=True))
    starts = _places(chord_bar, chord_ending, chord_beat)
    has_ending = np.unique(chord_bar * _ENDINGS_A_BAR + chord_ending)

    order = piece.time_order()
    pitch = piece.notes["pitch"][order]
    sound = piece.quarters("duration", order).clip(0.01, 1)
    beat = piece.metre(order).beat + _BEAT_TOLERANCE
    half = np.arange(len(order)) * 2 // len(order)
    best_fit = -1.0
    for bar, ending in _numberings(piece, order):
        # A bar that comes again without an ending of its own, as when repeats are unfolded, is the same bar.
        ending = np.where(np.isin(bar * _ENDINGS_A_BAR + ending, has_ending), ending, 0)
        chord = np.searchsorted(starts, _places(bar, ending, beat), "right") - 1
        chord = _skipping_earlier_endings(chord, bar, ending, chord_bar, chord_ending)
        inside = (chord >= 0) & (bar <= chord_bar[-1] + _BARS_AFTER_THE_LAST_CHORD)
        for shift in range(12):
            hit = inside & (tones[chord] >> (pitch - shift) % 12 & 1 > 0)
            fit = float((np.bincount(half, hit * sound) / np.bincount(half, sound)).min())
            if fit > best_fit:
                best_fit = fit
                best_shift = shift
                chord_of_note = np.where(inside, chord, -1)[np.argsort(order)]

    root, quality, inversion, applied_to = harmonies.T
    harmony = (moved(root, best_shift), quality, inversion, moved(applied_to, best_shift))
    labels = np.column_stack((moved(keys, best_shift), *harmony))
    of_notes = np.where(chord_of_note[:, None] < 0, UNKNOWN, labels[chord_of_note])
    return Alignment(best_fit, best_shift, of_notes[:, 0], of_notes[:, 1:])


def _skipping_earlier_endings(
    chord: Array, bar: Array, ending: Array, chord_bar: Array, chord_ending: Array
) -> Array:
    """Before a second ending's first chord, the chord that holds is the one from before the first ending."""
    in_other_ending = (chord >= 0) & (chord_bar[chord] == bar) & (chord_ending[chord] < ending)
    before_the_bar: Array = np.searchsorted(chord_bar, bar) - 1
    return np.where(in_other_ending, before_the_bar, chord)


def numbered_bars(piece: Corpus, order: Array) -> tuple[Array, Array]:
    """For notes in order of time, the bar as the score numbers it, and how many bars before had that number."""
    metre = piece.metre(order)
    downbeat = (piece.quarters("onset", order) - metre.offset).round(3)
    return _with_endings(metre.bar, changes(downbeat, metre.bar))


def _numberings(piece: Corpus, order: Array) -> Iterator[tuple[Array, Array]]:
    """For notes in order of time, the bar and ending under each way in which an analyst may have counted."""
    metre = piece.metre(order)
    downbeat = (piece.quarters("onset", order) - metre.offset).round(3)
    opens = changes(downbeat)
    yield numbered_bars(piece, order)

    # Counted from the downbeats, so that a split bar is one.
    elapsed = np.diff(downbeat, prepend=downbeat[0]) / (4 * metre.count / metre.unit).clip(1)
    counted = (np.cumsum(opens * np.rint(elapsed).clip(1)) - (downbeat[0] < 0)).astype(np.int64)
    for shift in (0, -1, 1):
        yield counted + shift, np.zeros(len(order), np.int64)

    # Where the playing order skips forward, it passes over a first ending, whose numbers the second may share.
    onset = piece.notes["onset"][order]
    skips = {
        (int(stop), int(start))
        for stop, start in zip(piece.spans["stop"], piece.spans["start"][1:], strict=False)
    }
    for numbers in (metre.bar, counted) if any(stop < start for stop, start in skips) else ():
        shared = numbers.copy()
        for stop, start in skips:
            skipped = numbers[(onset >= stop) & (onset < start)]
            if 0 < len(np.unique(skipped)) <= _LONGEST_ENDING and (onset >= start).any():
                shared[onset >= start] -= numbers[onset >= start][0] - skipped[0]
        yield _with_endings(shared, opens | changes(shared))


def _with_endings(bar: Array, opens: Array) -> tuple[Array, Array]:
    """Each note's bar, and how many bars of that number came before its own."""
    numbers = bar[opens]
    by_number = np.argsort(numbers, kind="stable")
    earlier = np.empty(len(numbers), np.int64)
    earlier[by_number] = np.arange(len(numbers)) - np.searchsorted(numbers[by_number], numbers[by_number])
    return bar, earlier[np.cumsum(opens) - 1]
