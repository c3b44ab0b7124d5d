"""Where an observed value lies among values drawn by chance."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from melograph._util.arrays import Array, ratio
from melograph.stats.intervals import TAIL

# Differences this small are rounding, as between two orders of one sum.
_ROUNDING = 1e-10


class AgainstChance(NamedTuple):
    """For each case: the draws' mean and sample standard deviation, and the observed value's z and two-sided p."""

    mean: Array
    sd: Array
    z: Array
    p: Array


def empirical_p(as_extreme: Array, n_draws: int) -> Array:
    """A one-sided p from the number of draws as extreme as the observed value, which counts as one more draw.

    >>> empirical_p(np.array([0, 9]), 99).tolist()
    [0.01, 0.1]
    """
    p: Array = (as_extreme + 1) / (n_draws + 1)
    return p


def clear_z(n_draws: int) -> float:
    """The size of z that one more normal draw exceeds one time in twenty, when mean and spread come from so many.

    >>> round(clear_z(10**9), 2)
    1.96
    """
    return float(stdtrit(n_draws - 1, 1 - TAIL) * np.sqrt(1 + 1 / n_draws))


def against_chance(observed: Array, draws: Array) -> AgainstChance:
    """Compare each observed value with its own draws.

    Parameters
    ----------
    observed : array of float, shape (cases,)
    draws : array of float, shape (cases, draws)

    Returns
    -------
    AgainstChance
        z is NaN where the draws do not vary. p is twice that of the rarer tail, and at most 1.

    Examples
    --------
    >>> result = against_chance(np.array([5.0]), np.array([[1.0, 2.0, 3.0]]))
    >>> result.z.tolist(), result.p.tolist()
    ([3.0], [0.5])
    """
    n_draws = draws.shape[1]
    mean = draws.mean(axis=1)
    sd = draws.std(axis=1, ddof=1) if n_draws > 1 else np.full(len(observed), np.nan)
    sd[sd < _ROUNDING] = 0

    excess = draws - observed[:, None]
    as_high = (excess >= -_ROUNDING).sum(axis=1)
    as_low = (excess <= _ROUNDING).sum(axis=1)
    p = np.minimum(2 * empirical_p(np.minimum(as_high, as_low), n_draws), 1)
    p[np.isnan(observed) | np.isnan(mean)] = np.nan
    return AgainstChance(mean, sd, ratio(observed - mean, sd), p)
