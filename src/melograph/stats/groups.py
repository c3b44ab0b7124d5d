"""How two groups differ, and how to allow for making many such tests."""

from typing import NamedTuple

import numpy as np
from scipy.stats import mannwhitneyu

from melograph._util.arrays import Array, ratio


class RankTest(NamedTuple):
    """Cliff's delta, from -1 to 1, and the two-sided p of Mann and Whitney."""

    cliffs_delta: float
    p: float


def rank_test(first: Array, second: Array) -> RankTest:
    """Compare two samples by rank. Delta is the share of pairs that the first wins, less the share that it loses.

    >>> rank_test(np.array([3, 4]), np.array([1, 2])).cliffs_delta
    1.0
    """
    test = mannwhitneyu(first, second)
    # The statistic U counts the pairs that the first sample wins, and half of those that tie.
    delta = 2 * test.statistic / (len(first) * len(second)) - 1
    # Where all values tie there is no variance, and no sign of a difference.
    p = 1.0 if np.isnan(test.pvalue) else test.pvalue
    return RankTest(float(delta), float(p))


def hedges_g(first: Array, second: Array) -> Array:
    """The first mean less the second, in pooled standard deviations, corrected for the bias of small samples.

    Parameters
    ----------
    first, second : array of float, shape (cases, variables)
        The number of cases may differ.

    Returns
    -------
    array of float, shape (variables,)
        NaN where neither sample varies.

    Examples
    --------
    The means differ by one standard deviation, and the correction for 4 degrees of freedom is 0.8.

    >>> hedges_g(np.array([[2], [3], [4]]), np.array([[1], [2], [3]])).tolist()
    [0.8]
    """
    degrees_of_freedom = len(first) + len(second) - 2
    squares = len(first) * first.var(axis=0) + len(second) * second.var(axis=0)
    pooled_sd = np.sqrt(squares / max(degrees_of_freedom, 1))
    correction = 1 - 3 / (4 * degrees_of_freedom - 1)  # Hedges' (1981) approximation
    return ratio(first.mean(axis=0) - second.mean(axis=0), pooled_sd) * correction


def holm(p_values: Array) -> Array:
    """Holm's correction of p-values for the number of tests, in the order given.

    The least is multiplied by their number, the next by one less, and so on; none falls below an earlier one.

    >>> holm(np.array([0.25, 0.01, 0.02])).tolist()
    [0.25, 0.03, 0.04]
    """
    rising = np.argsort(p_values)
    tests_left = np.arange(len(p_values), 0, -1)
    corrected = np.empty(len(p_values))
    corrected[rising] = np.maximum.accumulate(p_values[rising] * tests_left)
    return np.minimum(corrected, 1)
