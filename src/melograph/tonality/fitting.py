"""Fitting the tracker to analysts' keys.

Its tables are counted: each is the log of how much likelier a degree or an edge is in a key than by chance. Only
how much each table weighs is optimised, for the probability of the right key at each note. The gradient of that
loss is the change in expected features under a small push of the potentials along its slope (Domke 2010).
"""

import numpy as np
import polars as pl
from scipy.optimize import minimize

from melograph._util.arrays import Array
from melograph.io.annotations.pairing import Annotations
from melograph.tonality.tracker import COLUMNS, TABLES, Evidence, Tracker, rotations
from melograph.tonality.tracker_kernel import KEYS

# Imagined observations in each cell of a table, spread as the profile is.
SMOOTHING = 2.0
# Added to the right key's probability, so that a reading which no model would give costs only so much.
DOUBT = 0.05
_PUSH = 1e-4


def _counted(evidence: Evidence, votes: Array) -> Array:
    """Shape (factors, weights): the tables and the odds of key changes, each alone in a row, then three constants."""
    cells, changes = rotations()
    counts = np.bincount(cells.ravel(), (evidence.features.T @ votes).ravel(), 2 * COLUMNS).reshape(
        2, COLUMNS
    )
    profile = (counts[:, :12] + 1) / (counts[:, :12] + 1).sum(axis=1, keepdims=True)
    basis, first = np.zeros((len(TABLES) + 4, 2 * COLUMNS + 50)), 0
    for factor, rows in enumerate(TABLES.values()):
        chance = (
            profile[:, :, None] * profile[:, None] if rows == 12 else np.tile(profile, rows) / rows
        ).reshape(2, -1)
        table = (counts[:, first : first + 12 * rows] + SMOOTHING * 12 * rows * chance).reshape(2, rows, 12)
        # Against the same event in every key of both modes.
        row, column = np.indices((rows, 12))
        shape = (column - row) % 12 if rows == 12 else row
        table /= table.sum(axis=(1, 2), keepdims=True)
        anywhere = np.bincount(shape.ravel(), table.sum(axis=0).ravel())[shape] / KEYS
        for minor, odds in enumerate(np.log(table / anywhere)):
            basis[factor, minor * COLUMNS + first :][: 12 * rows] = odds.ravel()
        first += 12 * rows
    key = votes.argmax(axis=1)
    moved = np.setdiff1d(np.flatnonzero((key != np.roll(key, 1)) & votes.any(axis=1)), evidence.offsets)
    seen = np.bincount(changes[key[moved - 1], key[moved]], minlength=48).reshape(2, 24) + 0.5
    basis[-4, -50:-2], basis[-3, -50:-2] = np.log(seen / seen.sum(axis=1, keepdims=True)).ravel(), -1
    basis[-2, -2] = basis[-1, -1] = -1
    return basis


def train_tracker(annotations: Annotations) -> Tracker:
    corpus, keys = annotations.corpus, annotations.keys
    evidence, (cells, changes) = Evidence.of(corpus), rotations()
    known, owners = keys >= 0, corpus.notes.owners[keys >= 0]
    # Pieces count alike, and so do labels, so that a few chorales are not drowned by many madrigals.
    per_label = corpus.pieces.select(pl.len().over("label")).to_series().to_numpy()
    share = 1 / (np.bincount(owners)[owners] * per_label[owners])
    cell = evidence.step_of_note[known] * KEYS + keys[known]
    votes = np.bincount(cell, share / share.sum(), evidence.offsets[-1] * KEYS).reshape(-1, KEYS)
    basis = _counted(evidence, votes * len(votes) / 2)
    start = np.array([0.15] * len(TABLES) + [1, 2, 1, 0.3])

    def loss(factors: Array) -> tuple[float, Array]:
        tracker = Tracker(factors @ basis)
        posterior, expected = tracker.posterior(evidence)
        pushed, pushed_expected = tracker.posterior(evidence, -_PUSH * votes / (posterior + DOUBT))
        shift, moves = pushed - posterior, (pushed_expected - expected) * (1 - np.eye(KEYS))
        gradient = np.concatenate((
            np.bincount(cells.ravel(), (evidence.features.T @ (shift * tracker.emphasis(evidence))).ravel(), 2 * COLUMNS),
            np.bincount(changes.ravel(), moves.sum(axis=0).ravel(), 48),
            [moves.sum(axis=(1, 2)) @ evidence.log_size],
            [(shift * tracker.scores(evidence)).sum(axis=1) @ np.repeat(evidence.log_size, np.diff(evidence.offsets))],
        ))  # fmt: skip
        return -(votes * np.log(posterior + DOUBT)).sum(), basis @ gradient / _PUSH

    best = minimize(loss, start, jac=True, bounds=[(0, 8)] * len(start), options={"maxiter": 40})
    return Tracker(best.x @ basis)
