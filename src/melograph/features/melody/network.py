"""The network that scores notes as melody. `scripts/fit_melody` holds its twin in PyTorch, and fits the weights.

Each note has a state, which starts from its cues. In a round, it hears from the notes that it is linked to and from
its part as a whole, and revises its state. Half way through the rounds, an LSTM reads the notes forward and backward,
which carries a phrase's worth of context.
"""

from functools import cache

import numpy as np

from melograph._util.arrays import Array, distinct
from melograph._util.jit import helper, kernel
from melograph.features.melody.cues import NO_NOTE, describe
from melograph.features.melody.texture import Texture
from melograph.models.weights import shipped

# The outputs: the note is in the tune of a song; it is in the line that leads for the moment; the piece is a song.
TUNE, LEADING, SONG = range(3)

N_ROUNDS = 4
# So many notes are scored at once, which bounds the memory, with so many more on each side for context.
WINDOW = 2048
_MARGIN = 96
# The variance that PyTorch's layer norm adds, so as never to divide by zero.
_LEAST_VARIANCE = 1e-5

Weights = dict[str, Array]


@cache
def shipped_weights() -> Weights:
    """The arrays of `models/melody.npz`, with matrices turned to multiply from the right."""
    return {name: np.ascontiguousarray(values.T, np.float32) for name, values in shipped("melody").items()}


def log_odds(texture: Texture, weights: Weights) -> Array:
    """The three outputs for each note of a piece, of shape (notes, 3)."""
    n_notes = len(texture.pitch)
    odds = np.empty((n_notes, 3), np.float32)
    for start in range(0, n_notes, WINDOW):
        stop = min(start + WINDOW, n_notes)
        first = max(start - _MARGIN, 0)
        last = min(stop + _MARGIN, n_notes)
        cues, links = describe(texture, first, last)
        scored = forward(weights, cues, links, distinct(texture.part[first:last])[1])
        odds[start:stop] = scored[start - first : stop - first]
    return odds


def forward(weights: Weights, cues: Array, links: Array, parts: Array) -> Array:
    """The outputs for a run of notes, from what `describe` gives and from their parts, numbered without gaps."""
    n_notes = len(parts)
    sizes = np.bincount(parts)
    part_means = np.zeros((len(sizes), n_notes), np.float32)
    part_means[parts, np.arange(n_notes)] = 1 / sizes[parts]
    # Messages lie in a table: one from each note, one from each part, and an empty one.
    empty = n_notes + len(sizes)
    senders = np.column_stack((np.where(links == NO_NOTE, empty, links), n_notes + parts))

    state = _linear(weights, "enter", cues)
    for number in range(N_ROUNDS):
        if number == N_ROUNDS // 2:
            state += _recalled(weights, _standardised(state))
        state += _revision(weights, f"rounds.{number}", _standardised(state), senders, part_means)
    return _linear(weights, "leave", _standardised(state))


def _linear(weights: Weights, name: str, values: Array) -> Array:
    result: Array = values @ weights[f"{name}.weight"]
    result += weights[f"{name}.bias"]
    return result


def _standardised(state: Array) -> Array:
    """Each row with a mean of 0 and a variance of 1."""
    width = state.shape[1]
    centred: Array = state - np.einsum("ij->i", state)[:, None] / width
    centred *= 1 / np.sqrt(np.einsum("ij,ij->i", centred, centred)[:, None] / width + _LEAST_VARIANCE)
    return centred


def _revision(weights: Weights, name: str, state: Array, senders: Array, part_means: Array) -> Array:
    """What one round adds to the state."""
    sent = _linear(weights, f"{name}.send", state)
    table = np.concatenate((sent, part_means @ np.maximum(sent, 0), np.zeros_like(sent[:1])))
    heard = table.take(senders, axis=0).reshape(len(state), -1)
    hidden = _linear(weights, f"{name}.own", state)
    hidden += heard @ weights[f"{name}.heard.weight"]
    return _linear(weights, f"{name}.revise", np.maximum(hidden, 0, out=hidden))


def _recalled(weights: Weights, state: Array) -> Array:
    """What the LSTM adds to the state."""
    both_ways = []
    for suffix, backward in (("l0", False), ("l0_reverse", True)):
        drive = state @ weights[f"memory.weight_ih_{suffix}"]
        drive += weights[f"memory.bias_ih_{suffix}"] + weights[f"memory.bias_hh_{suffix}"]
        both_ways.append(lstm(drive, weights[f"memory.weight_hh_{suffix}"], backward))
    return _linear(weights, "recall", np.concatenate(both_ways, axis=1))


@kernel
def lstm(drive: Array, feedback: Array, backward: bool) -> Array:
    """The outputs of an LSTM, of shape (notes, cells).

    `drive`, of shape (notes, 4 * cells), is what the input gives to the gates, in PyTorch's order: admit, keep,
    candidate, show. `feedback`, of shape (cells, 4 * cells), weighs the output for the note before.
    """
    n_cells = len(feedback)
    half = np.float32(0.5)
    outputs = np.empty((len(drive), n_cells), np.float32)
    output = np.zeros(n_cells, np.float32)
    memory = np.zeros(n_cells, np.float32)
    gates = np.empty(4 * n_cells, np.float32)
    admit = gates[:n_cells]
    keep = gates[n_cells : 2 * n_cells]
    candidate = gates[2 * n_cells : 3 * n_cells]
    show = gates[3 * n_cells :]
    for count in range(len(drive)):
        note = len(drive) - 1 - count if backward else count
        np.dot(output, feedback, gates)
        for gate in range(len(gates)):
            gates[gate] += drive[note, gate]
        # The logistic function of x is (1 + tanh(x / 2)) / 2.
        for cell in range(n_cells):
            kept = (half + half * _tanh(half * keep[cell])) * memory[cell]
            memory[cell] = kept + (half + half * _tanh(half * admit[cell])) * _tanh(candidate[cell])
        for cell in range(n_cells):
            output[cell] = (half + half * _tanh(half * show[cell])) * _tanh(memory[cell])
            outputs[note, cell] = output[cell]
    return outputs


@helper
def _tanh(value: np.float32) -> np.float32:
    """Lambert's continued fraction, good to 1e-4. Unlike the library's tanh, a loop of it is vectorised."""
    limit = np.float32(4.97)  # where the fraction reaches 1
    value = min(max(value, -limit), limit)
    square = value * value
    above = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    below = np.float32(135135) + square * (
        np.float32(62370) + square * (np.float32(3150) + square * np.float32(28))
    )
    return value * above / below
