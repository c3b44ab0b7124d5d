"""Chains of choices, compiled: the best path, by which keys and chords are both found, and the chance of each choice."""

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel


@kernel
def best_path(gains: Array, costs: Array) -> Array:
    """The state at each step that gives the most gain in all, less a cost for each change of state.

    Parameters
    ----------
    gains : array of float, shape (steps, states)
    costs : array of float, shape (steps,)
        Of changing just before each step. They must not be negative.

    Returns
    -------
    array of int, shape (steps,)
        In a tie the path stays where it is, and otherwise takes the lowest state.
    """
    n_steps, n_states = gains.shape
    # For each state, the total of the best path so far that ends in it.
    totals = np.zeros(n_states)
    stayed = np.empty((n_steps, n_states), np.bool_)
    leader_before = np.empty(n_steps, np.int64)
    leader = 0
    for step in range(n_steps):
        leader_before[step] = leader
        by_changing = totals[leader] - costs[step]
        for state in range(n_states):
            stayed[step, state] = totals[state] >= by_changing
            totals[state] = max(totals[state], by_changing) + gains[step, state]
        leader = 0
        for state in range(n_states):
            if totals[state] > totals[leader]:
                leader = state

    path = np.empty(n_steps, np.int64)
    state = leader
    for step in range(n_steps - 1, -1, -1):
        path[step] = state
        if not stayed[step, state]:
            state = leader_before[step]
    return path


@kernel
def state_chances(fit: Array, moves: Array) -> Array:
    """The probability of each state at each step, given all the steps: the forward-backward algorithm.

    Parameters
    ----------
    fit : array of float, shape (steps, states)
        The likelihood of each step in each state, up to a factor for the step.
    moves : array of float, shape (states, states)
        The probability of going from each state to each.

    Returns
    -------
    array of float, shape (steps, states)
    """
    n_steps, n_states = fit.shape
    chances = np.empty((n_steps, n_states))
    # What the earlier steps say of this one.
    expected = np.ones(n_states)
    for step in range(n_steps):
        _set_to_product(chances[step], expected, fit[step])
        _carry(expected, chances[step], moves)

    # And what the later ones say.
    expected = np.ones(n_states)
    from_here_on = np.empty(n_states)
    moves_back = moves.T.copy()
    for step in range(n_steps - 1, -1, -1):
        _set_to_product(chances[step], chances[step], expected)
        _set_to_product(from_here_on, expected, fit[step])
        _carry(expected, from_here_on, moves_back)
    return chances


@helper
def _set_to_product(shares: Array, one: Array, other: Array) -> None:
    total = 0.0
    for state in range(len(shares)):
        shares[state] = one[state] * other[state]
        total += shares[state]
    for state in range(len(shares)):
        shares[state] /= total


@helper
def _carry(after: Array, before: Array, moves: Array) -> None:
    for state in range(len(after)):
        after[state] = 0
    for source in range(len(before)):
        for state in range(len(after)):
            after[state] += before[source] * moves[source, state]
