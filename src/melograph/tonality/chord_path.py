"""From the network's evidence to one chord after another."""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, changes
from melograph.theory import chords
from melograph.theory.chords import QUALITIES
from melograph.theory.keys import SCALES
from melograph.theory.numerals import SIXTH_ROOTS
from melograph.tonality.chain import best_path
from melograph.tonality.evidence import Evidence

# These were chosen on validation pieces. A change of chord costs this much in log probability where the network is in
# two minds about a boundary, and less the surer it is of one.
CHANGE_COST = 0.5
BOUNDARY_WEIGHT = 0.5
# The network is surer than it should be of music that it has not heard. Dividing its log odds by this mends that.
TEMPERATURE = 1.25
_STEPS_AT_ONCE = 1024

# Every chord that can be told: a row of root, quality and inversion.
_STATES = np.array(
    [
        (root, place, inversion)
        for root in range(12)
        for place, quality in enumerate(QUALITIES)
        for inversion in range(len(quality.fifths))
    ]
)
_BASSES = np.array(
    [(root + QUALITIES[place].semitones[inversion]) % 12 for root, place, inversion in _STATES]
)

_MINOR_THIRD = 3
_DOMINANT = 7
# For the chords that point to a key, how many semitones their root lies above its tonic.
_POINTS_FROM = {
    chords.MAJOR: 7,
    chords.AUGMENTED: 7,
    chords.DOMINANT_SEVENTH: 7,
    chords.DIMINISHED: 11,
    chords.HALF_DIMINISHED_SEVENTH: 11,
    chords.DIMINISHED_SEVENTH: 11,
}


class ChordPath(NamedTuple):
    """A piece's chords. Each attribute is an array with a value for each, and roots count from the evidence's origin.

    Attributes
    ----------
    first_step : array of int
    root, quality, inversion : array of int
        As in `Harmony`.
    confidence : array of float
        The probability of that root and quality, as a mean over the chord's steps.
    """

    first_step: Array
    root: Array
    quality: Array
    inversion: Array
    confidence: Array


def chord_path(evidence: Evidence) -> ChordPath:
    """The likeliest chords, with a cost for each change."""
    state = best_path(_gains(evidence), np.maximum(CHANGE_COST - BOUNDARY_WEIGHT * evidence.boundary, 0))
    n_steps = len(state)
    probability = np.exp(
        evidence.chord[np.arange(n_steps), _STATES[state, 0], _STATES[state, 1]] / TEMPERATURE
    )
    probability /= np.exp(evidence.chord / TEMPERATURE).sum(axis=(1, 2))
    first_step = np.flatnonzero(changes(state))
    confidence = np.add.reduceat(probability, first_step) / np.diff(first_step, append=n_steps)
    roots, qualities, inversions = _STATES[state[first_step]].T
    return ChordPath(first_step, roots, qualities, inversions, confidence)


def _gains(evidence: Evidence) -> Array:
    """Shape (steps, states): the log probability of each chord and its bass."""
    gains = np.empty((len(evidence.chord), len(_STATES)), np.float32)
    # A part at a time, so that a long piece needs room for only one such table.
    for start in range(0, len(gains), _STEPS_AT_ONCE):
        part = slice(start, start + _STEPS_AT_ONCE)
        of_chord = evidence.chord[part][:, _STATES[:, 0], _STATES[:, 1]]
        gains[part] = of_chord + evidence.bass[part][:, _BASSES]
    return gains


def applied_keys(evidence: Evidence, path: ChordPath, keys: Array) -> Array:
    """For each chord, the key that it is applied to: its local key, unless it is the V or vii of another.

    It is so if the next root is that key's tonic, or if the network hears it so. Only a chord with a note outside the
    local key can be, so that no I is ever called V/IV.
    """
    by_key = np.add.reduceat(np.exp(evidence.applied), path.first_step)
    by_tonic = by_key[:, :12] + by_key[:, 12:]
    # For each chord, the first later one on another root. The last root has none, and stands for itself.
    new_roots = np.append(np.flatnonzero(changes(path.root)), len(keys) - 1)
    following = new_roots[np.cumsum(changes(path.root))]

    applied = keys.copy()
    for chord, (root, quality, key) in enumerate(
        zip(path.root.tolist(), path.quality.tolist(), keys.tolist(), strict=True)
    ):
        if quality in SIXTH_ROOTS and (root - SIXTH_ROOTS[quality] - key) % 12:
            applied[chord] = (root - SIXTH_ROOTS[quality]) % 12  # its name says where it lies
        if quality not in _POINTS_FROM:
            continue
        tonic = (root - _POINTS_FROM[quality]) % 12
        scale = SCALES[key // 12]
        is_foreign = any((root + tone - key) % 12 not in scale for tone in QUALITIES[quality].semitones)
        if not is_foreign or tonic == key % 12:
            continue
        if path.root[following[chord]] == tonic:
            is_minor = QUALITIES[path.quality[following[chord]]].semitones[1] == _MINOR_THIRD
            applied[chord] = tonic + 12 * is_minor
        elif by_tonic[chord, tonic] > by_tonic[chord, key % 12]:
            heard_as_minor = by_key[chord, 12 + tonic] > by_key[chord, tonic]
            applied[chord] = tonic + 12 * _is_minor_on((tonic - key) % 12, scale, otherwise=heard_as_minor)
    return applied


def _is_minor_on(degree: int, scale: tuple[int, ...], otherwise: bool) -> bool:
    """Whether a key's triad on this degree has a minor third. Its dominant is major in either mode."""
    if degree not in scale:
        return otherwise
    return degree != _DOMINANT and (degree + _MINOR_THIRD) % 12 in scale
