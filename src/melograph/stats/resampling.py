"""Intervals by the bootstrap, and rank correlations with a p by permutation."""

from typing import NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array, ratio
from melograph._util.workers import batches
from melograph.stats.chance import empirical_p
from melograph.stats.intervals import TAIL

# With the sample itself these make 2,000, so that p comes in round steps of 0.0005.
RESAMPLES = 1999
# Resampled values in memory at once: 4 MB, which fits in a processor's cache.
_VALUES_A_LOT = 500_000
# Two cases always correlate perfectly.
_LEAST_TO_CORRELATE = 3
# Correlations that differ by less than this are equal but for rounding.
_ROUNDING = 1e-12


class Correlations(NamedTuple):
    """Spearman's rho and its two-sided p, each symmetric and of shape (variables, variables). p has no diagonal."""

    rho: Array
    p: Array


def bootstrap_interval(
    values: Array, rng: np.random.Generator, weights: Array | None = None
) -> tuple[Array, Array]:
    """The 95% percentile bootstrap interval of each variable's mean.

    Parameters
    ----------
    values : array of float, shape (cases, variables)
    rng : Generator
    weights : array of float, shape (cases,), optional
        How much each case counts in the mean, as the mean of a cluster counts by its size.

    Returns
    -------
    low, high : array of float, shape (variables,)
        NaN if there is only one case.

    Examples
    --------
    A quarter of the resamples of two cases take the first one twice, and a quarter the second.

    >>> bootstrap_interval(np.array([[1.0], [3.0]]), np.random.default_rng(0))
    (array([1.]), array([3.]))
    """
    n_cases, n_variables = values.shape
    if n_cases < 2:
        return np.full(n_variables, np.nan), np.full(n_variables, np.nan)

    weights = np.ones(n_cases) if weights is None else weights
    means = np.empty((n_variables, RESAMPLES))
    for lot in _lots(n_cases):
        chosen_cases = rng.integers(0, n_cases, (lot.stop - lot.start, n_cases))
        total_weight = weights[chosen_cases].sum(axis=1)
        for variable, column in enumerate(values.T * weights):
            means[variable, lot] = column[chosen_cases].sum(axis=1) / total_weight
    low, high = np.quantile(means, [TAIL, 1 - TAIL], axis=1)
    return low, high


def spearman(values: Array, rng: np.random.Generator) -> Correlations:
    """The rank correlation of each pair of variables, and how often shuffling the cases of one gives as strong a one.

    Parameters
    ----------
    values : array of float, shape (cases, variables)
    rng : Generator

    Returns
    -------
    Correlations
        NaN where a variable is constant, or there are under three cases.

    Examples
    --------
    >>> spearman(np.array([[1, 90], [2, 40], [3, 10]]), np.random.default_rng(0)).rho.round(6).tolist()
    [[1.0, -1.0], [-1.0, 1.0]]
    """
    n_cases, n_variables = values.shape
    p = np.full((n_variables, n_variables), np.nan)
    if n_cases < _LEAST_TO_CORRELATE:
        return Correlations(p.copy(), p)

    # With ranks centred and scaled to length 1, a correlation is a dot product.
    ranks = pl.DataFrame(values, orient="row").select(pl.all().rank()).to_numpy() - (n_cases + 1) / 2
    ranks = ratio(ranks, np.linalg.norm(ranks, axis=0))
    rho = ranks.T @ ranks

    as_strong = np.zeros(rho.shape)
    for lot in _lots(n_cases):
        shuffles = rng.permuted(np.tile(np.arange(n_cases), (lot.stop - lot.start, 1)), axis=1)
        # Of each pair, the earlier variable is shuffled.
        for variable in range(n_variables - 1):
            by_chance = ranks[:, variable][shuffles] @ ranks
            as_strong[variable] += (np.abs(by_chance) >= np.abs(rho[variable]) - _ROUNDING).sum(axis=0)

    earlier, later = np.triu_indices(n_variables, k=1)
    p[earlier, later] = empirical_p(as_strong[earlier, later], RESAMPLES)
    p[later, earlier] = p[earlier, later]
    p[np.isnan(rho)] = np.nan
    return Correlations(rho, p)


def _lots(n_cases: int) -> list[slice]:
    """The resamples, in lots that fit in memory."""
    return batches(np.full(RESAMPLES, n_cases), _VALUES_A_LOT)
