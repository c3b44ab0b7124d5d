"""The classifier itself: a linear score for each label, made fair and calibrated on pieces that it has not seen.

With far more figures than pieces, a linear model favours the labels that have most pieces, however its errors are
weighted. Held-out scores show by how much, so the last step is fitted on those.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_array
from scipy.special import log_softmax

from melograph._util.arrays import Array, distinct, ratio, row_keys
from melograph.stats.folds import assign_folds
from melograph.style.products import products

DEFAULT_PENALTY = 0.1
# Up to so many pieces, least squares is solved exactly from their inner products. Beyond, an SVM is fitted in passes.
_MOST_SOLVED_EXACTLY = 2500
_PASSES = 4
# So many held-out pieces of each label are enough to calibrate on.
_ENOUGH_HELD_OUT = 200
_LEAST_SHRINKAGE = 0.05
# Scores may be multiplied by e to these powers: from about 1/3000 to 55.
_LOG_SHARPNESS_BOUNDS = (-8, 4)
_TINY = 1e-9


class Linear(NamedTuple):
    """`weights`, shape (figures or pieces, labels), and an `intercept` for each label."""

    weights: Array
    intercept: Array

    def scores(self, rows: Array | csr_array) -> Array:
        """Shape (rows, labels)."""
        scores: Array = rows @ self.weights + self.intercept
        return scores

    def then(self, other: Linear) -> Linear:
        """This map, followed by another."""
        return Linear(self.weights @ other.weights, other.scores(self.intercept))


class Calibrated(NamedTuple):
    """The fit to `all` the pieces, and the fits to the inner folds, each with a mask of the pieces that it has not seen."""

    all: Linear
    folds: list[tuple[Array, Linear]]


class Learner:
    """Fits any subset of some vectors under any labels, and shares the work that they have in common.

    Parameters
    ----------
    vectors : sparse array of float, shape (pieces, figures)
    penalty : float
        On errors; lower is smoother.
    inner_folds : int
        Those on which it is calibrated.
    """

    def __init__(self, vectors: csr_array, penalty: float = DEFAULT_PENALTY, inner_folds: int = 5) -> None:
        self._inner_folds = inner_folds
        self._vectors = vectors
        self._slack = 1 / (2 * penalty)
        self._is_exact = vectors.shape[0] <= _MOST_SOLVED_EXACTLY

    @cached_property
    def _products(self) -> Array:
        return products(self._vectors, self._vectors)

    def log_odds(self, train: Array, test: Array, labels: Array, groups: Array) -> Array:
        """Shape (test, labels). `labels` and `groups` are those of the rows in `train`; no label may be missing."""
        return self._scores(self._calibrated(train, labels, groups, every_fold=self._is_exact).all, test)

    def fit(self, labels: Array, groups: Array) -> Calibrated:
        """From all the rows, with a weight for each figure. A lone label scores 0."""
        if not labels.any():
            return Calibrated(Linear(np.zeros((self._vectors.shape[1], 1)), np.zeros(1)), [])
        fits = self._calibrated(np.arange(len(labels)), labels, groups, every_fold=True)
        return Calibrated(
            self._of_figures(fits.all), [(held, self._of_figures(fit)) for held, fit in fits.folds]
        )

    def _of_figures(self, fit: Linear) -> Linear:
        return fit._replace(weights=self._vectors.T @ fit.weights) if self._is_exact else fit

    def _scores(self, fit: Linear, rows: Array) -> Array:
        return fit.scores((self._products if self._is_exact else self._vectors)[rows])

    def _fit(self, rows: Array, labels: Array) -> Linear:
        """Raw weights, of every piece or of every figure."""
        sizes = np.bincount(labels)
        slack = self._slack * sizes[labels] / sizes.mean()
        if not self._is_exact:
            return Linear(self._descended(rows, labels, slack), np.zeros(len(sizes)))

        among = self._products[np.ix_(rows, rows)]
        # As if every vector had one more figure of this squared size, whose weight is the intercept.
        constant = among.diagonal().mean()
        among += constant
        among[np.diag_indices(len(rows))] += slack
        fit = np.zeros((len(self._products), len(sizes)))
        fit[rows] = cho_solve(cho_factor(among, overwrite_a=True), np.eye(len(sizes))[labels])
        return Linear(fit, constant * fit.sum(axis=0))

    def _descended(self, rows: Array, labels: Array, slack: Array) -> Array:
        # Imported here, so that small corpora never wait for Numba.
        from melograph.style.descent import descend

        vectors = self._vectors
        label_of_row = np.zeros(vectors.shape[0], np.int64)
        label_of_row[rows] = labels
        slack_of_row = np.zeros(vectors.shape[0])
        slack_of_row[rows] = slack
        visits = np.random.default_rng(0).permuted(np.tile(rows, (_PASSES, 1)), axis=1).ravel()
        weights = np.zeros((vectors.shape[1], labels.max() + 1), np.float32)
        descend(vectors.indptr, vectors.indices, vectors.data, visits, label_of_row, slack_of_row, weights)
        return weights

    def _calibrated(self, rows: Array, labels: Array, groups: Array, every_fold: bool) -> Calibrated:
        whole = self._fit(rows, labels)
        n_labels = len(whole.intercept)
        fold = assign_folds(np.arange(len(rows)), self._inner_folds, labels=labels, groups=groups)
        scores = np.full((len(rows), n_labels), np.nan)
        folds = []
        for number in np.unique(fold):
            is_held = fold == number
            # A label that lies in this fold alone stays in, and is not tested.
            is_held &= np.isin(labels, labels[~is_held])
            inner = self._fit(rows[~is_held], labels[~is_held])
            scores[is_held] = self._scores(inner, rows[is_held])
            folds.append((is_held, inner))
            if not every_fold and np.count_nonzero(fold <= number) >= _ENOUGH_HELD_OUT * n_labels:
                break

        is_tested = ~np.isnan(scores[:, 0])
        if len(np.unique(labels[is_tested])) < 2:
            return Calibrated(whole, [])
        last_step = _discriminant(scores[is_tested], labels[is_tested], groups[is_tested])
        return Calibrated(whole.then(last_step), [(held, inner.then(last_step)) for held, inner in folds])


def _discriminant(scores: Array, labels: Array, groups: Array) -> Linear:
    """From held-out scores, the linear map to log odds under which every label is equally likely beforehand.

    It is Fisher's discriminant. The fewer groups there are, the nearer it stays to a plain shift of each score.
    """
    n_labels = scores.shape[1]
    is_member = labels == np.arange(n_labels)[:, None]
    shares = ratio(is_member, is_member.sum(axis=1, keepdims=True), 0)
    is_tested = is_member.any(axis=1)
    importance = shares.sum(axis=0) / is_tested.sum()
    centre = importance @ scores
    means = shares @ (scores - centre)

    contrasts = np.eye(n_labels) - is_tested / is_tested.sum()
    usual_lead = max(means.diagonal().sum() / (is_tested.sum() - 1), _TINY)
    _, first = np.unique(distinct(row_keys(labels, groups))[1], return_index=True)
    n_groups = np.bincount(labels[first], minlength=n_labels)[:, None]
    means = (n_groups * means + n_labels * usual_lead * contrasts) / (n_groups + n_labels)

    errors = scores - centre - means[labels]
    spread = (errors.T * importance) @ errors
    shrinkage = max(n_labels**2 / (n_labels**2 + n_groups.sum()), _LEAST_SHRINKAGE)
    usual_spread = spread.diagonal().mean() + _TINY
    spread = (1 - shrinkage) * spread + shrinkage * usual_spread * np.eye(n_labels)

    mixing = np.linalg.solve(spread, means.T)
    offset = -centre @ mixing - (means.T * mixing).sum(axis=0) / 2
    sharpness = best_sharpness(scores @ mixing + offset, labels)
    return Linear(sharpness * mixing, sharpness * offset)


def best_sharpness(scores: Array, truth: Array) -> float:
    """The factor on scores, shape (pieces, labels), with the least log loss when every label counts alike.

    As in Platt's scaling, a few right answers prove little: of n pieces, each is taken to be right with probability
    (n + 1) / (n + 2).
    """
    n_pieces, n_labels = scores.shape
    chance_wrong = 1 / (n_pieces + 2)
    targets = np.full(scores.shape, chance_wrong / (n_labels - 1))
    targets[np.arange(n_pieces), truth] = 1 - chance_wrong
    targets /= np.bincount(truth)[truth, None]
    # The search is in units of the scores' own spread, which may be of any size.
    unit = 1 / max(scores.std(axis=1).mean(), 1)

    def log_loss(log_sharpness: float) -> float:
        return -float((targets * log_softmax(unit * np.exp(log_sharpness) * scores, axis=1)).sum())

    return float(unit * np.exp(minimize_scalar(log_loss, bounds=_LOG_SHARPNESS_BOUNDS).x))
