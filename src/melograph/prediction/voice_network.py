"""The small network that predicts a voice from what all the voices have played. It is fitted on the user's pieces.

One network scores each of the 12 pitch classes that could come, hearing every tone as an interval from that class. So
what it learns of a consonance or a leading note holds in every key and after every move. While it is fitted it also
guesses the chord to come, which teaches it harmony sooner; that guess plays no part in a prediction.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax, softmax

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.prediction.adam import adam_step
from melograph.prediction.cues import N_ROLES, N_VALUES, NO_CUE, Cues
from melograph.prediction.hearing import N_PITCHES

_WIDTH = 96
# The moves that it scores: four octaves, from two down. Any other is as unlikely as the least likely of these.
_MOVES = np.arange(-24, 24)
_N_OCTAVES = 4
# Its outputs for a pitch class: one for each octave; one for them all; and the class's place in the chord, and as bass.
_ANY_OCTAVE, _IN_CHORD, _AS_BASS = range(_N_OCTAVES, _N_OCTAVES + 3)
_N_OUTPUTS = _N_OCTAVES + 3
# Each of the top voices has a range of its own, and the others share one.
_N_RANGES = 5

# How it is fitted: by AdamW, at a rate that falls to 0. These were chosen on a fifth of Bach's chorales.
_BATCH = 128
_EPOCHS = 7
_FEWEST_STEPS = 300
_MOST_STEPS = 5000
_WARM_UP = 100
_RATE = 0.012
_DECAY = 0.15
_SHARE_OF_CUES_DROPPED = 0.3
_WEIGHT_OF_HARMONY = 0.2
_FIRST_SPREAD = 0.05


class Harmony(NamedTuple):
    """What sounds as each note begins, counted from its reference: shape (notes, 12), and the bass's pitch class."""

    chord: Array
    bass: Array


class _Pass(NamedTuple):
    """What a pass through the network leaves for its gradient. A hidden layer has shape (notes x 12, width)."""

    first: Array
    second: Array
    outputs: Array
    heights: Array
    log_chances: Array


class Network(NamedTuple):
    """The weights, in float32: of facts, of tones, of the hidden layer and the outputs, and of each move and pitch."""

    facts: Array
    tones: Array
    hidden: Array
    outputs: Array
    moves: Array
    ranges: Array

    @classmethod
    def starting(cls, rng: np.random.Generator) -> Network:
        """One that finds every move equally likely."""
        arrays = (
            rng.normal(0, _FIRST_SPREAD, (N_VALUES, _WIDTH)),
            rng.normal(0, _FIRST_SPREAD, (N_ROLES, 12 * _WIDTH)),
            rng.normal(0, _WIDTH**-0.5, (_WIDTH, _WIDTH)),
            np.zeros((_WIDTH, _N_OUTPUTS)),
            np.zeros(len(_MOVES)),
            np.zeros(_N_RANGES * N_PITCHES),
        )
        return cls(*(array.astype(np.float32) for array in arrays))

    def log_chances(self, cues: Cues) -> Array:
        """Shape (notes, 128): the log of each pitch's probability, but for a constant."""
        of_moves = self._run(cues, 1).log_chances
        move = np.arange(N_PITCHES) - cues.reference[:, None] - _MOVES[0]
        is_scored = (move >= 0) & (move < len(_MOVES))
        of_pitches = np.take_along_axis(of_moves, move.clip(0, len(_MOVES) - 1), axis=1)
        return np.where(is_scored, of_pitches, of_moves.min(axis=1, keepdims=True))

    def _run(self, cues: Cues, gain: float) -> _Pass:
        n_notes = len(cues.reference)
        first = np.empty((n_notes, 12 * _WIDTH), np.float32)
        _embed(self.facts, self.tones, cues, np.float32(gain), first)
        first = first.reshape(-1, _WIDTH)
        second = first @ self.hidden
        np.maximum(second, 0, out=second)
        outputs = (first @ self.outputs + second @ self.outputs).reshape(n_notes, 12, _N_OUTPUTS)

        by_octave = outputs[:, :, :_N_OCTAVES] + outputs[:, :, _ANY_OCTAVE, None]
        pitches = np.clip(cues.reference[:, None] + _MOVES, 0, N_PITCHES - 1)
        heights = N_PITCHES * np.minimum(cues.voice, _N_RANGES - 1)[:, None] + pitches
        scores = by_octave.transpose(0, 2, 1).reshape(n_notes, -1) + self.moves + self.ranges[heights]
        return _Pass(first, second, outputs, heights, log_softmax(scores, axis=1))

    def gradient(self, cues: Cues, pitch: Array, harmony: Harmony, gain: float = 1) -> Network:
        """That of the mean cost in nats of these pitches, and of their harmony. `gain` multiplies the first layer."""
        run = self._run(cues, gain)
        notes = np.arange(len(pitch))
        error = np.exp(run.log_chances)
        error[notes, np.clip(pitch - cues.reference - _MOVES[0], 0, len(_MOVES) - 1)] -= 1
        of_bass = softmax(run.outputs[:, :, _AS_BASS], axis=1)
        of_bass[notes, harmony.bass] -= 1

        of_outputs = np.empty_like(run.outputs)
        of_outputs[:, :, :_N_OCTAVES] = error.reshape(-1, _N_OCTAVES, 12).transpose(0, 2, 1)
        of_outputs[:, :, _ANY_OCTAVE] = of_outputs[:, :, :_N_OCTAVES].sum(axis=2)
        of_outputs[:, :, _IN_CHORD] = _WEIGHT_OF_HARMONY * (
            expit(run.outputs[:, :, _IN_CHORD]) - harmony.chord
        )
        of_outputs[:, :, _AS_BASS] = _WEIGHT_OF_HARMONY * of_bass
        of_outputs = of_outputs.reshape(-1, _N_OUTPUTS) / np.float32(len(pitch))

        of_first = of_outputs @ self.outputs.T
        of_second = of_first * (run.second > 0)
        of_first += of_second @ self.hidden.T
        facts = np.zeros_like(self.facts)
        tones = np.zeros_like(self.tones)
        _spread(
            of_first.reshape(len(pitch), -1),
            run.first.reshape(len(pitch), -1),
            cues,
            np.float32(gain),
            facts,
            tones,
        )
        return Network(
            facts=facts,
            tones=tones,
            hidden=run.first.T @ of_second,
            outputs=run.first.T @ of_outputs + run.second.T @ of_outputs,
            moves=error.mean(axis=0),
            ranges=(np.bincount(run.heights.ravel(), error.ravel(), len(self.ranges)) / len(pitch)).astype(
                np.float32
            ),
        )


def fitted(cues: Cues, pitch: Array, harmony: Harmony, notes: Array, rng: np.random.Generator) -> Network:
    """A network fitted on some of the notes. The work is bounded, however many they are."""
    network = Network.starting(rng)
    means = [np.zeros(weights.size, np.float32) for weights in network]
    squares = [np.zeros(weights.size, np.float32) for weights in network]
    n_steps = int(np.clip(_EPOCHS * len(notes) // _BATCH, _FEWEST_STEPS, _MOST_STEPS))
    n_rounds = -(-n_steps * _BATCH // len(notes))
    turns = np.concatenate([rng.permutation(notes) for _ in range(n_rounds)])

    for step, batch in enumerate(turns[: n_steps * _BATCH].reshape(n_steps, _BATCH)):
        some = cues.at(batch)
        # All but the reference may be dropped, so that no cue is relied on alone.
        for columns in (some.facts, some.tones[:, 1:]):
            columns[rng.random(columns.shape, np.float32) < _SHARE_OF_CUES_DROPPED] = NO_CUE
        truth = Harmony(harmony.chord[batch], harmony.bass[batch])
        gradient = network.gradient(some, pitch[batch], truth, gain=1 / (1 - _SHARE_OF_CUES_DROPPED))
        rate = _RATE * min((step + 1) / _WARM_UP, 1) * (1 - step / n_steps)
        for weights, slope, mean, square in zip(network, gradient, means, squares, strict=True):
            adam_step(weights.ravel(), slope.ravel(), mean, square, np.float32(rate), np.float32(_DECAY))
    return network


@kernel
def _embed(facts: Array, tones: Array, cues: Cues, gain: np.float32, out: Array) -> None:
    """The first layer. A role has 12 blocks of weights, which a tone turns round to its own pitch class."""
    shared = np.empty(_WIDTH, np.float32)
    for note in range(len(out)):
        shared[:] = 0
        for value in cues.facts[note]:
            if value != NO_CUE:
                _add(facts[value], shared)
        total = out[note]
        for pitch_class in range(12):
            total[pitch_class * _WIDTH : (pitch_class + 1) * _WIDTH] = 0
            _add(shared, total[pitch_class * _WIDTH : (pitch_class + 1) * _WIDTH])
        for tone in cues.tones[note]:
            if tone != NO_CUE:
                cut = tone % 12 * _WIDTH
                _add(tones[tone // 12, : 12 * _WIDTH - cut], total[cut:])
                _add(tones[tone // 12, 12 * _WIDTH - cut :], total[:cut])
        for unit in range(len(total)):
            total[unit] = max(gain * total[unit], np.float32(0))


@kernel
def _spread(of_first: Array, first: Array, cues: Cues, gain: np.float32, facts: Array, tones: Array) -> None:
    """`_embed` backward: add each note's gradient to the weights of its cues."""
    shared = np.empty(_WIDTH, np.float32)
    for note in range(len(first)):
        total = of_first[note]
        for unit in range(len(total)):
            total[unit] *= gain if first[note, unit] > 0 else np.float32(0)
        shared[:] = 0
        for pitch_class in range(12):
            _add(total[pitch_class * _WIDTH : (pitch_class + 1) * _WIDTH], shared)
        for value in cues.facts[note]:
            if value != NO_CUE:
                _add(shared, facts[value])
        for tone in cues.tones[note]:
            if tone != NO_CUE:
                cut = tone % 12 * _WIDTH
                _add(total[cut:], tones[tone // 12, : 12 * _WIDTH - cut])
                _add(total[:cut], tones[tone // 12, 12 * _WIDTH - cut :])


@helper
def _add(values: Array, total: Array) -> None:
    for place in range(len(values)):
        total[place] += values[place]
