"""Weighted least squares in which whole clusters of cases may err together."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array

from melograph._util.arrays import Array, ratio
from melograph.stats.chance import empirical_p
from melograph.stats.intervals import Estimate, student
from melograph.stats.resampling import RESAMPLES

# More clusters than this are merged in turn. That is as valid, costs hardly any precision, and bounds the work.
_MOST_CLUSTERS = 2000
# A singular value below this share of the largest, or a share of variance below it, is rounding.
_ROUNDING = 1e-9


class BestTerm(NamedTuple):
    """Of some candidate terms: the one that fits best, its coefficient, and a p that allows for the search."""

    place: int
    coefficient: float
    p: float


class Design:
    """The terms of a regression, for any number of outcomes.

    Standard errors are those of Bell and McCaffrey (2002), called CR2, with Satterthwaite's degrees of freedom. They
    stay honest where clusters are few or unequal.

    Parameters
    ----------
    terms : array of float, shape (cases, terms)
        Any constant must be among them. Some may be redundant.
    weights : array of float, shape (cases,)
    clusters : array of int, shape (cases,)
        Numbered from 0.

    Examples
    --------
    >>> x = np.arange(6.0)
    >>> design = Design(np.column_stack((np.ones(6), x)), np.ones(6), np.arange(6))
    >>> design.estimate(np.array([[0, 1]]), 2 * x[:, None]).value.round(6).tolist()
    [[2.0]]
    """

    def __init__(self, terms: Array, weights: Array, clusters: Array) -> None:
        self._root_weights = np.sqrt(weights)[:, None]
        clusters = clusters % _MOST_CLUSTERS
        # Multiplying by this sums over the cases of each cluster.
        self._by_cluster = coo_array((np.ones(len(clusters)), (clusters, np.arange(len(clusters))))).tocsr()

        left, sizes, right = np.linalg.svd(terms * self._root_weights, full_matrices=False)
        is_real = sizes > _ROUNDING * sizes[0]
        self._basis = left[:, is_real]
        self._directions = right[is_real]
        self._sizes = sizes[is_real]

    def contrasts(self, of_first_terms: Array) -> Array:
        """Contrasts of the first terms alone, filled up with zeros for the others."""
        return np.pad(of_first_terms, ((0, 0), (0, self._directions.shape[1] - of_first_terms.shape[1])))

    def is_estimable(self, contrast: Array) -> bool:
        """Whether the cases can tell this combination of coefficients apart from the other terms."""
        return bool(np.allclose(self._directions.T @ (self._directions @ contrast), contrast, atol=1e-6))

    def estimate(self, contrasts: Array, outcomes: Array) -> Estimate:
        """Combinations of the coefficients.

        Parameters
        ----------
        contrasts : array of float, shape (contrasts, terms)
        outcomes : array of float, shape (cases, outcomes)

        Returns
        -------
        Estimate
            Of arrays of shape (contrasts, outcomes).
        """
        outcomes = outcomes * self._root_weights
        in_basis = contrasts @ self._directions.T / self._sizes
        values = in_basis @ (self._basis.T @ outcomes)
        residuals = self._residuals(outcomes)

        # A cluster pulls the fit toward itself, which shrinks its residuals. `inflation` undoes that.
        leverage = np.stack(
            [self._by_cluster @ (self._basis * column[:, None]) for column in self._basis.T], 1
        )
        shares, axes = np.linalg.eigh(leverage)
        stretch = np.where(1 - shares > _ROUNDING, np.maximum(1 - shares, _ROUNDING) ** -0.5, 0)
        inflation = (axes * stretch[:, None, :]) @ axes.transpose(0, 2, 1)
        scores = np.stack([self._by_cluster @ (residuals * column[:, None]) for column in self._basis.T], 1)

        errors = np.empty(values.shape)
        freedom = np.empty((len(contrasts), 1))
        for row, contrast in enumerate(in_basis):
            inflated = inflation @ contrast
            errors[row] = np.linalg.norm(np.einsum("gk,gko->go", inflated, scores), axis=0)
            freedom[row] = _degrees_of_freedom(inflated, leverage)
        return student(values, errors, freedom)

    def best_term(self, candidates: Array, outcome: Array, rng: np.random.Generator) -> BestTerm:
        """Which further term explains most, and how often one does as well if each cluster's residuals may flip sign.

        `candidates` has shape (cases, candidates), and `outcome` shape (cases,).
        """
        residuals = self._residuals(outcome[:, None] * self._root_weights)
        weighted = candidates * self._root_weights
        novel = self._residuals(weighted)
        sizes = np.linalg.norm(novel, axis=0)
        is_new = sizes > _ROUNDING * np.linalg.norm(weighted, axis=0)
        total = float((residuals**2).sum())
        if not is_new.any() or total <= _ROUNDING**2 * len(outcome):
            return BestTerm(0, np.nan, np.nan)

        scores = self._by_cluster @ (ratio(novel, sizes * is_new, otherwise=0) * residuals)
        signs = rng.choice([-1.0, 1.0], (1 + RESAMPLES, len(scores)))
        signs[0] = 1  # the data as they are
        fits = signs @ scores
        # After a flip, the old terms can explain some of the residuals again.
        unexplained = total - ((signs @ (self._by_cluster @ (self._basis * residuals))) ** 2).sum(axis=1)
        best_shares = ratio((fits**2).max(axis=1), unexplained, otherwise=0)
        as_good = (best_shares[1:] >= best_shares[0] - _ROUNDING).sum()
        place = int(np.abs(fits[0]).argmax())
        return BestTerm(place, float(fits[0, place] / sizes[place]), float(empirical_p(as_good, RESAMPLES)))

    def _residuals(self, weighted: Array) -> Array:
        residuals: Array = weighted - self._basis @ (self._basis.T @ weighted)
        return residuals


def _degrees_of_freedom(inflated: Array, leverage: Array) -> float:
    """Satterthwaite's: the squared trace, over the sum of squares, of the covariance of the clusters' scores.

    That matrix is diag(own) - shared shared', and is never formed.
    """
    shared = np.einsum("gkl,gl->gk", leverage, inflated)
    own = (inflated * shared).sum(axis=1)
    lengths = (shared**2).sum(axis=1)
    squares = (own**2).sum() - 2 * (own * lengths).sum() + ((shared.T @ shared) ** 2).sum()
    return float((own - lengths).sum() ** 2 / squares) if squares > 0 else np.nan
