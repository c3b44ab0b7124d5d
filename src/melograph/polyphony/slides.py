"""The null of counterpoint: one voice slid round in time by whole bars, which keeps both lines and the metre."""

import numpy as np
from scipy.special import stdtr

from melograph._util.arrays import Array, ratio

# Euler's constant, which is the mean of the standard Gumbel distribution, and that distribution's spread.
_GUMBEL_MEAN = np.euler_gamma
_GUMBEL_SD = np.pi / np.sqrt(6)


def shifts_of(n_bars: Array, bar: Array, reach: Array, most: int) -> Array:
    """Shape (pieces, 1 + slides): 0, then up to `most` evenly spaced slides of each piece, then -1.

    No slide is shorter than the reach, either way round, or it would keep a real imitation. A piece too short for
    that is slid by half its length.
    """
    least = np.minimum(-(-reach // bar), n_bars // 2)
    n_possible = np.where(least > 0, n_bars - 2 * least + 1, 0)
    n_slides = np.minimum(n_possible, most)
    slide = np.arange(n_slides.max(initial=0))
    bars = least[:, None] + slide * n_possible[:, None] // np.maximum(n_slides, 1)[:, None]
    shifts = np.where(slide < n_slides[:, None], bars * bar[:, None], -1)
    return np.column_stack((np.zeros(len(bar), np.int64), shifts))


def against_slides(values: Array, n_independent: Array, least_spread: Array | float) -> tuple[Array, Array]:
    """The mean of the slides, and the one-sided p of the real value against them.

    A short piece has too few slides for their ranks to give a small p, and neighbouring slides are alike. So p comes
    from their mean and spread: by Student's t while those are uncertain, and by Gumbel's law of maxima in the tail.

    Parameters
    ----------
    values : array of float, shape (pairs, 1 + slides)
        The real value first. NaN is no slide.
    n_independent : array of float, shape (pairs,)
        How many unrelated slides those are worth.
    least_spread : float or array
        What chance gives at the least. It counts as one more slide.
    """
    slid = values[:, 1:]
    n_slides = np.count_nonzero(~np.isnan(slid), axis=1)
    mean = ratio(np.nansum(slid, axis=1), n_slides)
    n_independent = np.clip(n_independent, 1, np.maximum(n_slides, 1))
    squares = n_independent * ratio(np.nansum((slid - mean[:, None]) ** 2, axis=1), n_slides)
    spread = np.sqrt((squares + least_spread**2) / n_independent * (1 + 1 / n_independent))
    z = (values[:, 0] - mean) / spread
    by_gumbel = -np.expm1(-np.exp(-np.maximum(z * _GUMBEL_SD + _GUMBEL_MEAN, -10)))
    return mean, np.maximum(stdtr(n_independent, -z), by_gumbel * (z > 0))
