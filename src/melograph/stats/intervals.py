"""Confidence intervals: for a share, and for an estimate with its standard error."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtr, stdtrit

from melograph._util.arrays import Array

# What a 95% interval leaves out on each side.
TAIL = 0.025
SIGNIFICANCE = 2 * TAIL
# A value or an error below this is rounding.
_ROUNDING = 1e-10


class Estimate(NamedTuple):
    """Values with their 95% intervals, and the two-sided p of their being 0."""

    value: Array
    low: Array
    high: Array
    p: Array


def student(value: Array, error: Array, degrees_of_freedom: Array) -> Estimate:
    """Intervals and tests by Student's t. What never varies has no error to go by: p is 1 at 0, and else NaN.

    >>> student(np.array([1.0]), np.array([1.0]), np.array([1.0])).p.round(6).tolist()
    [0.5]
    """
    is_constant = error < _ROUNDING
    error = np.where(is_constant, np.nan, error)
    margin = error * stdtrit(degrees_of_freedom, 1 - TAIL)
    p = 2 * stdtr(degrees_of_freedom, -np.abs(value) / error)
    return Estimate(
        value, value - margin, value + margin, np.where(is_constant & (np.abs(value) < _ROUNDING), 1, p)
    )


def exact_interval(successes: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval for the chance of success. The counts need not be whole.

    >>> [round(end, 4) for end in exact_interval(10, 10)] == [round(0.025**0.1, 4), 1]
    True
    """
    failures = trials - successes
    low = betaincinv(successes, failures + 1, TAIL) if successes > 0 else 0
    high = betaincinv(successes + 1, failures, 1 - TAIL) if failures > 0 else 1
    return float(low), float(high)
