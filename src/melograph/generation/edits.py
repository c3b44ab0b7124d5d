"""Which single-note edits are worth offering: ones that fit their place, and that differ from each other."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph.corpus.corpus import Corpus
from melograph.corpus.sounding import sounding_at
from melograph.prediction.hearing import N_PITCHES
from melograph.prediction.predictor import TINY

# A replacement is within a fifth of the note.
_REACH = 7
# Its pitch class is one that the melody uses within so many notes.
_NEARBY = 16
# One that surprises more must still be music: in bits, it costs no more than this.
_MOST_SURPRISING = 7.0
_LEAST_CHANGE = 0.1
_WIDEST_STEP = 2
# Major and minor triads, and the dominant, minor, half-diminished and diminished sevenths.
_CHORDS = ((0, 4, 7), (0, 3, 7), (0, 4, 7, 10), (0, 3, 7, 10), (0, 3, 6, 10), (0, 3, 6, 9))
# A pedal may hold a note for very long. It is heard under so many melody notes.
_LONGEST_HELD = 256


class Edit(NamedTuple):
    """A `note` of a melody, the pitch to replace it, and the `change` in that note's bits."""

    note: int
    replacement: int
    change: float


def chord_tones(corpus: Corpus, rows: Array) -> Array:
    """Shape (melody notes, 12): the pitch classes that agree with the notes sounding under each. None if it is alone.

    A class agrees if it is among them, or if it makes a triad or a seventh chord with all of them.
    """
    is_other = np.ones(len(corpus.notes), bool)
    is_other[rows] = False
    starts = corpus.moments()
    ends = starts + corpus.notes["duration"]
    others, places = sounding_at(starts[rows], starts[is_other], ends[is_other], _LONGEST_HELD)
    sounds = np.zeros((len(rows), 12), bool)
    sounds[places, corpus.notes["pitch"][is_other][others] % 12] = True

    chords = np.array(
        [np.isin((np.arange(12) - root) % 12, chord) for chord in _CHORDS for root in range(12)]
    )
    is_triad = chords.sum(axis=1) == 3
    is_within = ~(sounds @ ~chords.T) & sounds.any(axis=1, keepdims=True)
    # Over a single note, only the triads are implied.
    is_within &= is_triad | (sounds.sum(axis=1, keepdims=True) > 2)
    return np.asarray(sounds | is_within @ chords)


def fitting_edits(distributions: Array, pitch: Array, harmony: Array, sign: int) -> list[Edit]:
    """Those that raise (`sign` 1) or lower (-1) their own note's bits, strongest first. `harmony` is from `chord_tones`."""
    candidates = (pitch[:, None] + np.arange(-_REACH, _REACH + 1)).clip(0, N_PITCHES - 1)
    bits = -np.log2(np.maximum(np.take_along_axis(distributions, candidates, axis=1), TINY))
    change = bits - bits[:, _REACH, None]
    is_usable = _fit(pitch, candidates, harmony) & (sign * change >= _LEAST_CHANGE)
    is_usable &= (bits <= _MOST_SURPRISING) | (sign < 0)
    notes, columns = np.nonzero(is_usable)
    order = np.argsort(-sign * change[notes, columns], kind="stable")
    notes = notes[order]
    columns = columns[order]
    edits = map(Edit, notes.tolist(), candidates[notes, columns].tolist(), change[notes, columns].tolist())
    return list(edits)


def _fit(pitch: Array, candidates: Array, harmony: Array) -> Array:
    """Which candidates suit the harmony. Where the note itself is no chord tone, one that moves by step does too."""
    notes = np.arange(len(pitch))
    heard = np.vstack((np.zeros(12, int), np.cumsum(pitch[:, None] % 12 == np.arange(12), axis=0)))
    is_nearby = heard[(notes + _NEARBY + 1).clip(max=len(pitch))] > heard[(notes - _NEARBY).clip(0)]
    in_scale, in_chord = (
        np.take_along_axis(table, candidates % 12, axis=1) for table in (is_nearby, harmony)
    )
    neighbours = (pitch[(notes + step).clip(0, len(pitch) - 1), None] for step in (-1, 1))
    by_step = np.logical_and(*(np.abs(candidates - neighbour) <= _WIDEST_STEP for neighbour in neighbours))
    is_passing = ~harmony[notes, pitch % 12, None]
    is_alone = ~harmony.any(axis=1, keepdims=True)
    return np.asarray(in_scale & (is_alone | in_chord | (is_passing & by_step)))


def varied(edits: list[Edit], pitch: Array, count: int) -> list[Edit]:
    """Up to `count` of some edits, the earlier the better, that lie apart and bring different notes.

    No change of one pitch class to another comes twice, and no class comes twice while another could come once.
    """
    spacing = max(len(pitch) // (2 * count), 2)
    chosen: list[Edit] = []
    is_free = np.ones(len(pitch), bool)
    swaps = set()
    brought: Counter[int] = Counter()
    for most in range(1, count + 1):
        n_before = len(chosen)
        edits = [edit for edit in edits if is_free[edit.note]]
        for edit in edits:
            swap = (pitch[edit.note] % 12, edit.replacement % 12)
            if is_free[edit.note] and brought[swap[1]] < most and swap not in swaps:
                chosen.append(edit)
                if len(chosen) == count:
                    return chosen
                is_free[max(edit.note - spacing + 1, 0) : edit.note + spacing] = False
                swaps.add(swap)
                brought[swap[1]] += 1
        if len(chosen) == n_before:
            break
    return chosen
