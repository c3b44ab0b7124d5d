"""A chain over the 24 keys, compiled. Piece `i` owns the steps `offsets[i]:offsets[i + 1]`."""

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import kernel

# Numba compiles this in as a constant, and its cache would miss a change made in another file.
_N_KEYS = 24


@kernel
def forward_backward(
    key_odds: Array, offsets: Array, move_odds: Array, posterior: Array, expected_moves: Array
) -> None:
    """Sum over all paths. A path's odds are the product of the odds of its keys and of its moves.

    Parameters
    ----------
    key_odds : array of float, shape (steps, keys)
        Not their logarithms.
    offsets : array of int, shape (pieces + 1,)
    move_odds : array of float, shape (pieces, keys, keys)
        From the key of the row to that of the column.
    posterior : array of float, shape (steps, keys)
        Filled with the probability of each key at each step.
    expected_moves : array of float, shape (pieces, keys, keys)
        The expected number of each move is added to this.
    """
    # The odds of each key at this step, from the steps before it.
    from_before = np.empty(_N_KEYS)
    # The odds of the steps after this one given each key here; and of this step too.
    after = np.empty(_N_KEYS)
    from_here = np.empty(_N_KEYS)
    # Each step is divided by its total, or a long product would be rounded to zero.
    totals = np.empty(len(key_odds))

    for piece in range(len(offsets) - 1):
        first = offsets[piece]
        stop = offsets[piece + 1]
        moves = move_odds[piece]

        # Forward: `posterior` gets the probability of each key given the steps so far.
        for step in range(first, stop):
            for key in range(_N_KEYS):
                from_before[key] = 1.0 if step == first else 0.0
            if step > first:
                for previous in range(_N_KEYS):
                    for key in range(_N_KEYS):
                        from_before[key] += posterior[step - 1, previous] * moves[previous, key]
            totals[step] = 0.0
            for key in range(_N_KEYS):
                totals[step] += from_before[key] * key_odds[step, key]
            for key in range(_N_KEYS):
                posterior[step, key] = from_before[key] * key_odds[step, key] / totals[step]

        # Backward: weigh that by the steps still to come.
        for key in range(_N_KEYS):
            after[key] = 1.0
        for step in range(stop - 1, first, -1):
            for key in range(_N_KEYS):
                from_here[key] = after[key] * key_odds[step, key] / totals[step]
            for previous in range(_N_KEYS):
                so_far = posterior[step - 1, previous]
                onward = 0.0
                for key in range(_N_KEYS):
                    onward += moves[previous, key] * from_here[key]
                    expected_moves[piece, previous, key] += so_far * moves[previous, key] * from_here[key]
                after[previous] = onward
                posterior[step - 1, previous] = so_far * onward


@kernel
def best_path(posterior: Array, offsets: Array, cost: float) -> Array:
    """The key of each step, along the path with the largest sum of `posterior` less `cost` for each change.

    That is the path which is expected to be right at the most steps. Since every change costs the same, the best
    way into a key is either to stay in it or to come from the key that leads.
    """
    path = np.empty(len(posterior), np.int64)
    leader_before = np.empty(len(posterior), np.int64)
    stayed = np.empty(posterior.shape, np.bool_)
    # The value of the best path so far that ends in each key.
    value = np.zeros(_N_KEYS)

    for piece in range(len(offsets) - 1):
        leader = 0
        for key in range(_N_KEYS):
            value[key] = 0.0
        for step in range(offsets[piece], offsets[piece + 1]):
            leader_before[step] = leader
            by_changing = value[leader] - cost
            for key in range(_N_KEYS):
                stayed[step, key] = value[key] >= by_changing
                value[key] = max(value[key], by_changing) + posterior[step, key]
            for key in range(_N_KEYS):
                if value[key] > value[leader]:
                    leader = key

        # Follow the winner back to the start.
        current = leader
        for step in range(offsets[piece + 1] - 1, offsets[piece] - 1, -1):
            path[step] = current
            if not stayed[step, current]:
                current = leader_before[step]
    return path
