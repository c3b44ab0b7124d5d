"""A chain over the 24 keys (major 0-11, then minor), compiled."""

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import kernel

KEYS = 24


@kernel
def forward_backward(odds: Array, offsets: Array, moves: Array, posterior: Array, expected: Array) -> None:
    """Fill each step's posterior and each piece's expected moves.

    `odds` (steps, keys) and `moves` (pieces, keys, keys) are potentials, not their logarithms.
    """
    later, ahead = np.empty(KEYS), np.empty(KEYS)
    scale = np.empty(len(odds))
    for piece in range(len(offsets) - 1):
        first, move = offsets[piece], moves[piece]
        for t in range(first, offsets[piece + 1]):
            for b in range(KEYS):
                ahead[b] = t == first
            for a in range(KEYS if t > first else 0):
                for b in range(KEYS):
                    ahead[b] += posterior[t - 1, a] * move[a, b]
            scale[t] = 0.0
            for b in range(KEYS):
                scale[t] += ahead[b] * odds[t, b]
            for b in range(KEYS):
                posterior[t, b], later[b] = ahead[b] * odds[t, b] / scale[t], 1.0
        for t in range(offsets[piece + 1] - 1, first, -1):
            for b in range(KEYS):
                ahead[b] = later[b] * odds[t, b] / scale[t]
            for a in range(KEYS):
                onward = 0.0
                for b in range(KEYS):
                    onward += move[a, b] * ahead[b]
                    expected[piece, a, b] += posterior[t - 1, a] * move[a, b] * ahead[b]
                later[a] = onward
                posterior[t - 1, a] *= onward


@kernel
def best_path(posterior: Array, offsets: Array, cost: float) -> Array:
    """The keys that are right at most steps, in expectation, less `cost` for each change."""
    path, stayed, best = (
        np.empty(len(posterior), np.int64),
        np.empty(posterior.shape, np.bool_),
        np.zeros(KEYS),
    )
    for piece in range(len(offsets) - 1):
        leader = 0
        for key in range(KEYS):
            best[key] = 0.0
        for t in range(offsets[piece], offsets[piece + 1]):
            path[t], switched = leader, best[leader] - cost
            for key in range(KEYS):
                stayed[t, key] = best[key] >= switched
                best[key] = max(best[key], switched) + posterior[t, key]
            for key in range(KEYS):
                leader = key if best[key] > best[leader] else leader
        for t in range(offsets[piece + 1] - 1, offsets[piece] - 1, -1):
            path[t], leader = leader, leader if stayed[t, leader] else path[t]
    return path
