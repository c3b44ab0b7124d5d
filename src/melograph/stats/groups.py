"""How groups differ, for all pairs at once, and how to allow for making many such tests.

Each function takes one variable's values with the group of each, numbered from 0 without gaps. It gives arrays of
shape (groups, groups), which are positive where the row's group is higher than the column's.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.special import chdtrc, ndtr

from melograph._util.arrays import Array, ratio
from melograph.stats.intervals import Estimate, student

# If one of two samples is no larger than this and no values tie, p is exact, as it is in SciPy.
_MOST_FOR_EXACT = 8


def cliffs_deltas(values: Array, groups: Array) -> Array:
    """The share of pairs of values that a group wins, less the share that it loses: from -1 to 1.

    >>> cliffs_deltas(np.array([3, 4, 1, 2]), np.array([0, 0, 1, 1])).tolist()
    [[0.0, 1.0], [-1.0, 0.0]]
    """
    wins = _wins(np.unique(values, return_inverse=True)[1], groups)
    deltas: Array = (wins - wins.T) / (wins + wins.T)
    return deltas


def _wins(level: Array, groups: Array) -> Array:
    """The statistic U, which counts the pairs that a group wins and half of those that tie, from dense ranks."""
    wins = []
    for other in range(groups.max() + 1):
        at_level = np.bincount(level[groups == other], minlength=level.max() + 1)
        wins.append(np.bincount(groups, (np.cumsum(at_level) - at_level / 2)[level]))
    return np.transpose(wins)


def rank_tests(values: Array, groups: Array) -> Array:
    """The two-sided p of Mann and Whitney.

    >>> float(rank_tests(np.array([4, 5, 6, 1, 2, 3]), np.array([0, 0, 0, 1, 1, 1]))[0, 1].round(6))
    0.1
    """
    sizes = np.bincount(groups)
    level = np.unique(values, return_inverse=True)[1]
    wins = _wins(level, groups)
    n_pairs = np.outer(sizes, sizes)
    n_both = np.add.outer(sizes, sizes)

    # The sum of t^3 - t over the levels, where t = a + b values of the two groups tie.
    counts = coo_array((np.ones(len(values)), (level, groups))).tocsr()
    cubes = counts.power(3).sum(axis=0)
    mixed = (counts.power(2).T @ counts).toarray()
    ties = np.add.outer(cubes, cubes) + 3 * (mixed + mixed.T) - n_both

    variance = n_pairs / 12 * (n_both + 1 - ties / (n_both * (n_both - 1)))
    # Where all values tie there is no variance, and no sign of a difference.
    z = ratio(np.abs(wins - n_pairs / 2) - 0.5, np.sqrt(np.maximum(variance, 0)), otherwise=0)
    p = 2 * ndtr(-z)
    is_exact = (ties == 0) & (np.minimum.outer(sizes, sizes) <= _MOST_FOR_EXACT)
    fewer_wins = np.minimum(wins, wins.T).astype(np.int64)
    pairs = pl.DataFrame(
        {
            "smaller": np.minimum.outer(sizes, sizes)[is_exact],
            "larger": np.maximum.outer(sizes, sizes)[is_exact],
            "cell": np.flatnonzero(is_exact),
        }
    )
    for smaller, larger, cells in pairs.group_by("smaller", "larger").agg("cell").rows():
        p.flat[cells] = 2 * _exact_tail(smaller, larger)[fewer_wins.flat[cells]]
    return np.minimum(p, 1)  # type: ignore[no-any-return]


@lru_cache(maxsize=1024)
def _exact_tail(smaller: int, larger: int) -> Array:
    """The chance that U is at most 0, 1 and so on up to its middle, in samples of these sizes.

    The chances are the coefficients of the product of (1 - q^(larger + i)) / (1 - q^i), for i up to `smaller`.
    """
    chances = np.zeros(smaller * larger // 2 + 1)
    chances[0] = 1
    for i in range(1, smaller + 1):
        for start in range(i):
            chances[start::i] = np.cumsum(chances[start::i])
        shift = larger + i
        chances[shift:] = chances[shift:] - chances[:-shift]
        chances *= i / shift
    return np.cumsum(chances)


def any_difference(values: Array, groups: Array) -> float:
    """The p of Kruskal and Wallis's test that no group tends to be higher than another.

    >>> any_difference(np.array([5, 5, 5, 5]), np.array([0, 0, 1, 1]))
    1.0
    """
    _, level, at_level = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (np.cumsum(at_level) - at_level / 2)[level] - len(values) / 2
    if not ranks.any():
        return 1.0
    between = (np.bincount(groups, ranks) ** 2 / np.bincount(groups)).sum()
    return float(chdtrc(groups.max(), (len(values) - 1) * between / (ranks**2).sum()))


def hedges_g(values: Array, groups: Array) -> Array:
    """Differences of means in pooled standard deviations, corrected for the bias of small samples.

    They are NaN where neither group varies. Here the means differ by one standard deviation, and the correction for
    4 degrees of freedom is 0.8.

    >>> float(hedges_g(np.array([2, 3, 4, 1, 2, 3]), np.array([0, 0, 0, 1, 1, 1]))[0, 1])
    0.8
    """
    sizes = np.bincount(groups)
    means = np.bincount(groups, values) / sizes
    squares = np.bincount(groups, (values - means[groups]) ** 2)
    degrees_of_freedom = np.add.outer(sizes, sizes) - 2
    pooled_sd = np.sqrt(np.add.outer(squares, squares) / np.maximum(degrees_of_freedom, 1))
    correction = 1 - 3 / (4 * degrees_of_freedom - 1)  # Hedges' (1981) approximation
    g: Array = ratio(np.subtract.outer(means, means), pooled_sd) * correction
    return g


class MeanTests(NamedTuple):
    """Each group's mean, of shape (groups,), and the differences between them."""

    means: Estimate
    differences: Estimate


def mean_tests(values: Array, groups: Array, units: Array) -> MeanTests:
    """Compare means by Welch's t, which lets groups differ in spread.

    `units` says whose each value is. A unit has at most one value in a group, and where two groups share units, as
    early and late works share composers, the test is paired to that extent.

    >>> tests = mean_tests(np.array([1.0, 3, 5, 9]), np.array([0, 0, 1, 1]), np.arange(4))
    >>> tests.means.value.tolist(), float(tests.differences.value[0, 1])
    ([2.0, 7.0], -5.0)
    """
    sizes = np.bincount(groups)
    means = np.bincount(groups, values) / sizes
    freedom = np.where(sizes > 1, sizes - 1, np.nan)
    # Scaled so that the squares of a group's residuals add up to the variance of its mean.
    residuals = np.nan_to_num((values - means[groups]) / np.sqrt(sizes * freedom)[groups])
    by_unit = coo_array((residuals, (groups, units))).tocsr()
    covariance = (by_unit @ by_unit.T).toarray()
    variance = np.where(sizes > 1, covariance.diagonal(), np.nan)
    is_member = coo_array((np.ones(len(values)), (groups, units))).tocsr()
    n_units = np.add.outer(sizes, sizes) - (is_member @ is_member.T).toarray()

    summed = np.add.outer(variance, variance)
    satterthwaite = ratio(summed**2, np.add.outer(variance**2 / freedom, variance**2 / freedom))
    error = np.sqrt(np.maximum(summed - 2 * covariance, 0))
    return MeanTests(
        student(means, np.sqrt(variance), freedom),
        student(np.subtract.outer(means, means), error, np.minimum(satterthwaite, n_units - 1)),
    )


def holm(p_values: Array) -> Array:
    """Holm's correction of p-values for the number of tests, in the order given. A NaN is no test.

    The least is multiplied by their number, the next by one less, and so on; none falls below an earlier one.

    >>> holm(np.array([0.25, 0.01, 0.02])).tolist()
    [0.25, 0.03, 0.04]
    """
    rising = _rising(p_values)
    tests_left = np.arange(len(rising), 0, -1)
    corrected = np.full(len(p_values), np.nan)
    corrected[rising] = np.maximum.accumulate(p_values[rising] * tests_left)
    return corrected.clip(max=1)


def false_discovery_rates(p_values: Array) -> Array:
    """Benjamini and Hochberg's q: the share of false alarms to expect among the tests with a p this small.

    >>> false_discovery_rates(np.array([0.5, 0.01])).tolist()
    [0.5, 0.02]
    """
    falling = _rising(p_values)[::-1]
    ranks = np.arange(len(falling), 0, -1)
    rates = np.full(len(p_values), np.nan)
    rates[falling] = np.minimum.accumulate(p_values[falling] * len(falling) / ranks)
    return rates


def _rising(p_values: Array) -> Array:
    """The places of the values that are not NaN, from the least up."""
    return np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
