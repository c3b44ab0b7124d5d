"""Finding a key by profile: how well the pitch classes heard fit those that each key favours.

Keys are numbered from 0 to 11 for the major keys from C, and from 12 to 23 for the minor.
"""

import numpy as np

from melograph._util.arrays import Array, ratio
from melograph.theory.keys import RELATIVE_MINOR

# Probe-tone ratings of Krumhansl and Kessler (1982), from the tonic up.
MAJOR_RATINGS = np.array([6.35, 2.23, 3.48, 2.33, 4.38, 4.09, 2.52, 5.19, 2.39, 3.66, 2.29, 2.88])
MINOR_RATINGS = np.array([6.33, 2.68, 3.52, 5.38, 2.60, 3.53, 2.54, 4.75, 3.98, 2.69, 3.34, 3.17])
# Fits are rounded, so that keys which tie in exact arithmetic tie here, whatever the order of the sum.
_DECIMALS = 9


def in_every_key(*profiles: Array) -> Array:
    """Each profile moved to each of the 12 tonics. Shape (12 * profiles, 12): a row for a key, a column for a pitch class.

    >>> int(in_every_key(MAJOR_RATINGS, MINOR_RATINGS)[12 + 9].argmax())  # A minor favours A
    9
    """
    return np.array([np.roll(profile, tonic) for profile in profiles for tonic in range(12)])


def standardised(rows: Array) -> Array:
    """Rows with mean 0 and length 1, so that the product of two is their correlation. A flat row becomes zeros."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    return ratio(centred, np.linalg.norm(centred, axis=1, keepdims=True), 0)


# Three ways to weigh a pitch class in a key. The first gives correlations with standardised weights.
CORRELATION = standardised(in_every_key(MAJOR_RATINGS, MINOR_RATINGS))
# The log probability of a note, which can be summed one note at a time as a listener would.
LOG_LIKELIHOOD = np.log(
    in_every_key(MAJOR_RATINGS / MAJOR_RATINGS.sum(), MINOR_RATINGS / MINOR_RATINGS.sum())
)
# A major key together with its relative minor: 12 scales, each known by its major tonic.
SCALES = in_every_key(MAJOR_RATINGS + np.roll(MINOR_RATINGS, RELATIVE_MINOR))


def key_fits(heard: Array, weights: Array) -> Array:
    """How well each row of pitch classes fits each key.

    Parameters
    ----------
    heard : array, shape (rows, 12)
        How much each pitch class sounds, from C.
    weights : array, shape (keys, 12)
        `CORRELATION`, `LOG_LIKELIHOOD` or `SCALES`.

    Returns
    -------
    array of float, shape (rows, keys)
        The larger the better.

    Examples
    --------
    >>> g_major_triad = np.isin(np.arange(12), [7, 11, 2])[None] * 1.0
    >>> int(key_fits(standardised(g_major_triad), CORRELATION).argmax())
    7
    """
    # Not a matrix product: BLAS would start threads for it, and its rounding may depend on the number of rows.
    fits: Array = np.einsum("rc,kc->rk", heard, weights).round(_DECIMALS)
    return fits
