"""Fitting the tracker to analysts' keys.

Its tables are counted: each is the log of how much likelier a degree or an edge is in a key than by chance. Only
how much each table weighs is optimised, for the probability of the right key at each note. The gradient of that
loss is the change in expected features under a small push of the potentials along its slope (Domke 2010).
"""

import numpy as np
import polars as pl
from scipy.optimize import minimize

from melograph._util.arrays import Array, changes, cross_counts, ranges
from melograph._util.errors import MelographError, UsageError
from melograph.corpus.order import id_order
from melograph.io.annotations.pairing import Annotations
from melograph.theory.profiles import N_KEYS
from melograph.tonality.evidence import Evidence
from melograph.tonality.tables import (
    CHANGES_BY_LENGTH,
    EMPHASIS_BY_LENGTH,
    KEY_CHANGES,
    N_KEY_CHANGES,
    N_MODES,
    N_WEIGHTS,
    TABLE_WEIGHTS,
    TABLES,
    Table,
    change_places,
    column_places,
    places_by_name,
)
from melograph.tonality.tracker import IS_CHANGE, Tracker, emphasis, key_probabilities, key_scores

# Imagined observations, so that what the analysts never met is unlikely but not impossible. Those in a table's cells
# are spread as the profile is.
_PRIOR_COUNT_OF_A_CELL = 2.0
_PRIOR_COUNT_OF_A_DEGREE = 1
_PRIOR_COUNT_OF_A_CHANGE = 0.5
# A beat counts as half an observation, since neighbouring beats say much the same.
_OBSERVATIONS_A_STEP = 0.5
# Added to the right key's probability, so that a reading which no model would give costs only so much.
_PROBABILITY_FLOOR = 0.05
# Small enough for a finite difference to be a derivative, and large enough not to drown in rounding.
_PUSH = 1e-4

# Where the search starts. The tables repeat each other's evidence, so each starts far below 1.
_START_OF_A_TABLE = 0.15
_START_OF_THE_REST = {
    "counted odds of key changes": 1,
    "cost of any change": 2,
    "fewer changes in long pieces": 1,
    "less emphasis in long pieces": 0.3,
}
# No factor may reverse what was counted, or grow without end on a small corpus.
_FACTOR_LIMITS = (0, 8)
_MOST_ITERATIONS = 40


def train_tracker(annotations: Annotations) -> Tracker:
    """Fit a key tracker to analysts' keys.

    Each label counts alike, and so does each piece within it. The order of the pieces makes no difference.

    Parameters
    ----------
    annotations : Annotations
        From `read_annotations` or `built_in_annotations`.

    Returns
    -------
    Tracker
        For `keys` and `score_keys`. `Tracker.save` keeps it.

    Examples
    --------
    An analyst who hears a scale of C in A minor:

    >>> import melograph as mg
    >>> scale = mg.from_frame(pl.DataFrame({"onset": range(7), "duration": 1, "pitch": [60, 62, 64, 65, 67, 69, 71]}))
    >>> tracker = train_tracker(Annotations(scale, np.full(7, 12 + 9), pl.DataFrame()))
    >>> mg.keys(scale, tracker=tracker).select("tonic_name", "mode").rows()
    [('A', 'minor')]
    """
    check_annotations(annotations)
    annotations = _in_id_order(annotations)
    evidence = Evidence.of(annotations.corpus)
    votes = _votes(annotations, evidence)
    basis = _basis(evidence, votes * len(votes) * _OBSERVATIONS_A_STEP)

    def loss_by_factors(factors: Array) -> tuple[float, Array]:
        loss, gradient = loss_and_gradient(factors @ basis, evidence, votes)
        return loss, basis @ gradient

    start = np.array([_START_OF_A_TABLE] * len(TABLES) + list(_START_OF_THE_REST.values()))
    bounds = [_FACTOR_LIMITS] * len(start)
    best = minimize(loss_by_factors, start, jac=True, bounds=bounds, options={"maxiter": _MOST_ITERATIONS})
    return Tracker(best.x @ basis)


def check_annotations(annotations: Annotations) -> None:
    """Refuse anything but annotations that give some note a key."""
    if not isinstance(annotations, Annotations):
        raise UsageError(f"this takes the result of read_annotations, not {type(annotations).__name__}")
    if not (annotations.keys >= 0).any():
        raise MelographError("the annotations give no note a key")


def _in_id_order(annotations: Annotations) -> Annotations:
    """Sums are rounded according to their order, and the search would magnify the difference."""
    corpus = annotations.corpus
    order = id_order(corpus.pieces["piece"])
    rows = ranges(corpus.notes.offsets[order], corpus.notes.sizes[order])
    return Annotations(corpus[order], annotations.keys[rows], annotations.report)


def _votes(annotations: Annotations, evidence: Evidence) -> Array:
    """Shape (steps, keys): the share of all the analysed notes that begin in each step and are in each key."""
    corpus = annotations.corpus
    analysed = annotations.keys >= 0
    owners = corpus.notes.owners[analysed]
    # Pieces count alike, and so do labels, so that a few chorales are not drowned by many madrigals.
    pieces_of_label = corpus.pieces.select(pl.len().over("label")).to_series().to_numpy()
    share = 1 / (np.bincount(owners)[owners] * pieces_of_label[owners])
    shape = (int(evidence.offsets[-1]), N_KEYS)
    return cross_counts(
        evidence.step_of_note[analysed], annotations.keys[analysed], shape, share / share.sum()
    )


def _basis(evidence: Evidence, observations: Array) -> Array:
    """Shape (factors, weights): what each factor multiplies. One row for each table, then `_START_OF_THE_REST`."""
    counts = _by_degree(evidence.features.T @ observations)
    places = places_by_name()
    profile = counts[places["profile"]][:, 0] + _PRIOR_COUNT_OF_A_DEGREE
    profile /= profile.sum(axis=1, keepdims=True)

    basis = np.zeros((len(TABLES) + len(_START_OF_THE_REST), N_WEIGHTS))
    for row, (name, table) in zip(basis, TABLES.items(), strict=False):
        row[places[name]] = _log_odds(counts[places[name]], table, profile)
    counted_changes, any_change, changes_by_length, emphasis_by_length = basis[len(TABLES) :]
    counted_changes[KEY_CHANGES] = _log_shares_of_changes(evidence, observations)
    any_change[KEY_CHANGES] = -1
    changes_by_length[CHANGES_BY_LENGTH] = -1
    emphasis_by_length[EMPHASIS_BY_LENGTH] = -1
    return basis


def _by_degree(by_column_and_key: Array) -> Array:
    """Sum values of shape (columns, keys) into the weights of the tables that those keys read."""
    return np.bincount(column_places().ravel(), by_column_and_key.ravel(), TABLE_WEIGHTS.stop)


def _log_odds(counts: Array, table: Table, profile: Array) -> Array:
    """Shape (modes, rows, 12): how much likelier each event is in a key than on average over all 24."""
    row, column = np.indices((table.n_rows, 12))
    if table.is_graph:
        expected = profile[:, :, None] * profile[:, None, :]
        # Whatever the key, a move keeps its interval.
        event = (column - row) % 12
    else:
        expected = profile[:, None, :] / table.n_rows
        event = row
    shares = counts + _PRIOR_COUNT_OF_A_CELL * 12 * table.n_rows * expected
    shares /= shares.sum(axis=(1, 2), keepdims=True)
    in_any_key = np.bincount(event.ravel(), shares.sum(axis=0).ravel())[event] / N_KEYS
    log_odds: Array = np.log(shares / in_any_key)
    return log_odds


def _log_shares_of_changes(evidence: Evidence, observations: Array) -> Array:
    """The log of each change's share among the analysts' changes from that mode."""
    key = observations.argmax(axis=1)
    is_change = changes(key) & observations.any(axis=1)
    is_change[evidence.offsets[:-1]] = False
    steps = np.flatnonzero(is_change)
    counts = np.bincount(change_places()[key[steps - 1], key[steps]], minlength=N_KEY_CHANGES)
    by_mode = counts.reshape(N_MODES, -1) + _PRIOR_COUNT_OF_A_CHANGE
    log_shares: Array = np.log(by_mode / by_mode.sum(axis=1, keepdims=True)).ravel()
    return log_shares


def loss_and_gradient(weights: Array, evidence: Evidence, votes: Array) -> tuple[float, Array]:
    """The mean negative log probability of the analysts' keys, and its slope along each weight."""
    posterior, moves = key_probabilities(weights, evidence)
    floored = posterior + _PROBABILITY_FLOOR
    loss = -(votes * np.log(floored)).sum()

    slope_by_posterior = -votes / floored
    pushed_posterior, pushed_moves = key_probabilities(weights, evidence, _PUSH * slope_by_posterior)
    # The slopes of the loss along each log potential, times the push.
    by_score = pushed_posterior - posterior
    by_move = (pushed_moves - moves) * IS_CHANGE

    gradient = np.empty(N_WEIGHTS)
    gradient[TABLE_WEIGHTS] = _by_degree(evidence.features.T @ (by_score * emphasis(weights, evidence)))
    gradient[KEY_CHANGES] = np.bincount(change_places().ravel(), by_move.sum(axis=0).ravel(), N_KEY_CHANGES)
    gradient[CHANGES_BY_LENGTH] = by_move.sum(axis=(1, 2)) @ evidence.log_length
    by_step = (by_score * key_scores(weights, evidence)).sum(axis=1)
    gradient[EMPHASIS_BY_LENGTH] = by_step @ evidence.log_length_by_step()
    return loss, gradient / _PUSH
