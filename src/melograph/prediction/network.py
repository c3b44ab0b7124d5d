"""The small network that weighs the evidence on the next pitch. `scripts/fit_network` learns its weights.

A few *heads* each look back for the passage that is coming back, and vote for what followed then. The note's facts and
gauges make a state, which says how far to trust each share. Two hidden layers then hear each candidate on its own.
"""

from collections.abc import Callable
from math import exp, log
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.prediction.callees import digest_of
from melograph.prediction.evidence import N_CANDIDATES, N_TONES, N_VALUES, OTHERS, Evidence
from melograph.prediction.hearing import N_PITCHES
from melograph.prediction.returns import N_LAGS, N_SIGNS

# Even heads vote for the same pitch, and odd ones for the same interval.
N_HEADS = 4
# A head adds three shares: the votes for a candidate, their logarithm, and that of the votes for its neighbours.
_SHARES_A_HEAD = 3
N_VOTE_SHARES = _SHARES_A_HEAD * N_HEADS
N_SIGN_UNITS = 16
WIDTH = 64
# Shares are heard as log(share + LEAST_SHARE) / LOG_SCALE + 1, which is about -1 to 1.
LEAST_SHARE = 3e-4
LOG_SCALE = 4.0
# No candidate is less likely than the best by more than this, in nats, so that every surprisal is finite.
_LEAST_LOG_ODDS = -20.0
# Votes are kept with room on either side for a neighbour.
MARGIN = 2


class Inputs(NamedTuple):
    """As in `Evidence`, but with the shares as logarithms, and with the heads' votes after the shares and the gauges."""

    shares: Array
    gauges: Array
    facts: Array
    tones: Array


class Layers(NamedTuple):
    """What a pass through the network leaves. `chances` has the probability of each candidate."""

    state: Array
    first: Array
    second: Array
    chances: Array


class Network(NamedTuple):
    """The weights, in float32. `shapes` says how they fit together."""

    signs: Array
    sign_bias: Array
    heads: Array
    facts: Array
    gauges: Array
    state: Array
    tones: Array
    shares: Array
    hidden: Array
    hidden_bias: Array
    output: Array

    @staticmethod
    def shapes(evidence: Evidence) -> dict[str, tuple[int, ...]]:
        """Of the weights for evidence of this layout."""
        n_shares = evidence.shares.shape[2] + N_VOTE_SHARES
        return {
            "signs": (N_SIGNS, N_SIGN_UNITS),
            "sign_bias": (N_SIGN_UNITS,),
            "heads": (N_SIGN_UNITS, N_HEADS),
            "facts": (evidence.facts.shape[1] * N_VALUES, WIDTH),
            "gauges": (evidence.gauges.shape[1] + N_HEADS, WIDTH),
            "state": (WIDTH, WIDTH + n_shares),
            "tones": (N_TONES * N_VALUES, WIDTH),
            "shares": (n_shares, WIDTH),
            "hidden": (WIDTH, WIDTH),
            "hidden_bias": (WIDTH,),
            "output": (WIDTH,),
        }

    def inputs(self, evidence: Evidence, n_notes: int) -> Inputs:
        """For the first notes of the evidence."""
        n_shares = evidence.shares.shape[2]
        n_gauges = evidence.gauges.shape[1]
        shares = np.zeros((n_notes, N_CANDIDATES, n_shares + N_VOTE_SHARES), np.float32)
        gauges = np.empty((n_notes, n_gauges + N_HEADS), np.float32)
        shares[:, :, :n_shares] = np.log(evidence.shares[:n_notes] + LEAST_SHARE) / LOG_SCALE + 1
        gauges[:, :n_gauges] = evidence.gauges[:n_notes]
        _look_back(self, evidence, shares, gauges)
        return Inputs(shares, gauges, evidence.facts[:n_notes], evidence.tones[:n_notes])

    def run(self, inputs: Inputs, *, keep: bool = False) -> Layers:
        """All but the `chances` are those of the last note alone, unless they are to be kept for a gradient."""
        n_kept = len(inputs.shares) if keep else 1
        layers = Layers(
            state=np.empty((n_kept, WIDTH), np.float32),
            first=np.empty((n_kept, N_CANDIDATES, WIDTH), np.float32),
            second=np.empty((n_kept, N_CANDIDATES, WIDTH), np.float32),
            chances=np.empty((len(inputs.shares), N_CANDIDATES)),
        )
        _weigh(self, inputs, layers)
        return layers

    def distributions(self, evidence: Evidence, n_notes: int) -> Array:
        """Shape (notes, 128): the probability of each pitch, for the first notes of the evidence."""
        chances = self.run(self.inputs(evidence, n_notes)).chances
        pitches: Array = chances[:, OTHERS:] * evidence.proposal[:n_notes]
        np.put_along_axis(pitches, evidence.candidates[:n_notes, :OTHERS], chances[:, :OTHERS], axis=1)
        return pitches


@helper
def _add(values: Array, total: Array) -> None:
    for place in range(len(values)):
        total[place] += values[place]


@helper
def _vote(scores: Array, moves: Array, votes: Array) -> np.float32:
    """Share out one vote by a softmax over the lags and over abstaining, whose score is 0. Return what is cast."""
    best = np.float32(0)
    for score in scores:
        best = max(best, score)
    for place in range(len(votes)):
        votes[place] = 0
    cast = np.float32(0)
    for lag in range(len(scores)):
        weight = exp(scores[lag] - best)
        votes[MARGIN + moves[lag]] += weight
        cast += weight
    total = cast + exp(-best)
    for place in range(len(votes)):
        votes[place] /= total
    return cast / total


@helper
def _write_votes(votes: Array, candidates: Array, inputs: Array, first: int) -> None:
    for place in range(OTHERS):
        own = MARGIN + candidates[place]
        near = votes[own - 1] + votes[own + 1] + (votes[own - 2] + votes[own + 2]) / np.float32(2)
        inputs[place, first] = votes[own]
        inputs[place, first + 1] = log(votes[own] + np.float32(LEAST_SHARE)) / LOG_SCALE + 1
        inputs[place, first + 2] = log(near + np.float32(LEAST_SHARE)) / LOG_SCALE + 1


@helper
def _add_tones(table: Array, tones: Array, units: Array) -> None:
    """Two at a time, which halves the writing."""
    for tone in range(0, N_TONES, 2):
        first = table[N_VALUES * tone + tones[tone]]
        second = table[N_VALUES * (tone + 1) + tones[tone + 1]]
        for unit in range(len(units)):
            units[unit] += first[unit] + second[unit]


@helper
def _rectify(units: Array, bias: Array) -> None:
    for row in range(len(units)):
        own = units[row]
        for unit in range(len(own)):
            own[unit] = max(own[unit] + bias[unit], np.float32(0))


@helper
def _softmax(scores: Array, out: Array) -> None:
    best = scores[0]
    for score in scores:
        best = max(best, score)
    total = 0.0
    for place in range(N_CANDIDATES):
        out[place] = exp(max(scores[place] - best, np.float32(_LEAST_LOG_ODDS)))
        total += out[place]
    for place in range(N_CANDIDATES):
        out[place] /= total


def _compiled(callees: str) -> tuple[Callable[..., None], Callable[..., None]]:
    """Both kernels go note by note, so that no value depends on what else is in the batch."""

    @kernel
    def look_back(network: Network, evidence: Evidence, shares: Array, gauges: Array) -> None:
        """Fill the last columns of `shares` and `gauges` with the heads' votes."""
        _ = callees  # see callees.py
        units = np.empty((N_LAGS, N_SIGN_UNITS), np.float32)
        attention = np.empty((N_LAGS, N_HEADS), np.float32)
        votes = np.empty(N_PITCHES + 2 * MARGIN, np.float32)
        for note in range(len(shares)):
            n_lags = evidence.n_lags[note]
            if n_lags:
                np.dot(evidence.signs[note, :n_lags], network.signs, units[:n_lags])
                _rectify(units[:n_lags], network.sign_bias)
                np.dot(units[:n_lags], network.heads, attention[:n_lags])
            for head in range(N_HEADS):
                gauges[note, head - N_HEADS] = _vote(
                    attention[:n_lags, head], evidence.moves[note, :, head % 2], votes
                )
                _write_votes(
                    votes,
                    evidence.candidates[note],
                    shares[note],
                    shares.shape[2] - _SHARES_A_HEAD * (N_HEADS - head),
                )

    @kernel
    def weigh(network: Network, inputs: Inputs, layers: Layers) -> None:
        _ = callees  # see callees.py
        says = np.empty(network.state.shape[1], np.float32)
        scores = np.empty(N_CANDIDATES, np.float32)
        trusted = np.empty(N_CANDIDATES, np.float32)
        for note in range(len(inputs.shares)):
            kept = note % len(layers.state)
            state = layers.state[kept]
            np.dot(inputs.gauges[note], network.gauges, state)
            for fact in range(inputs.facts.shape[1]):
                _add(network.facts[N_VALUES * fact + inputs.facts[note, fact]], state)
            for unit in range(WIDTH):
                state[unit] = max(state[unit], np.float32(0))
            np.dot(state, network.state, says)

            first = layers.first[kept]
            np.dot(inputs.shares[note], network.shares, first)
            for place in range(N_CANDIDATES):
                _add_tones(network.tones, inputs.tones[note, place], first[place])
            _rectify(first, says[:WIDTH])
            second = layers.second[kept]
            np.dot(first, network.hidden, second)
            _rectify(second, network.hidden_bias)

            np.dot(second, network.output, scores)
            np.dot(inputs.shares[note], says[WIDTH:], trusted)
            _add(trusted, scores)
            _softmax(scores, layers.chances[note])

    return look_back, weigh


_look_back, _weigh = _compiled(digest_of("evidence.py", "returns.py"))
