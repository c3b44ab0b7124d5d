"""What sounds when."""

import numpy as np

from melograph._util.arrays import Array, ranges


def sounding_at(times: Array, starts: Array, ends: Array, most: int | None = None) -> tuple[Array, Array]:
    """Every pair of a note and a time at which it sounds: from its start to just before its end.

    All times are in one unit. For many pieces at once, make them with `timing.moments`.

    Parameters
    ----------
    times : array, shape (times,)
        In rising order.
    starts, ends : array, shape (notes,)
    most : int, optional
        Count each note at only its first so many times, which bounds the work where a note is held very long.

    Returns
    -------
    notes, places : array of int, shape (pairs,)
        Indices into `starts` and into `times`, by note and then by time.

    Examples
    --------
    >>> notes, places = sounding_at(np.array([0, 1, 2]), starts=np.array([0, 1]), ends=np.array([2, 3]))
    >>> notes.tolist(), places.tolist()
    ([0, 0, 1, 1], [0, 1, 1, 2])
    """
    first = np.searchsorted(times, starts)
    n_times = np.searchsorted(times, ends) - first
    if most is not None:
        n_times = np.minimum(n_times, most)
    return np.repeat(np.arange(len(starts)), n_times), ranges(first, n_times)


def lowest_pitches(places: Array, pitches: Array, n_times: int, silence: int) -> Array:
    """The lowest of the `pitches` at each of `n_times` places, or `silence`, which must be above them all.

    >>> lowest_pitches(np.array([0, 0, 2]), np.array([64, 48, 50]), 3, silence=128).tolist()
    [48, 128, 50]
    """
    lowest = np.full(n_times, silence)
    np.minimum.at(lowest, places, pitches.astype(np.int64, copy=False))
    return lowest


def in_force(starts: Array, times: Array) -> Array:
    """Of things that each last until the next starts, such as tempos, the one at each time; -1 before the first.

    >>> in_force(np.array([0, 4]), np.array([3, 4])).tolist()
    [0, 1]
    """
    return np.searchsorted(starts, times, "right") - 1
