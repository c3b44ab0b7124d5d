"""Times that notation can write. A score's stay as they are, and a performance's are rounded."""

from math import lcm

import numpy as np

from melograph._util.arrays import Array

# Any piece is counted in units of which a quarter note has a multiple of this: 256 times 3.
_LEAST_QUARTER = 768
# A score may divide a quarter note into up to 64, and those again by any of these.
_TUPLETS = 3 * 3 * 5 * 7 * 11 * 13
_FINEST_DIVISION = 64
_GREATEST_TUPLET = 15
# Where no note begins, an end may still lie on this grid, in parts of a quarter note.
_USUAL_DIVISION = 48
# Rounded times lie on sixteenths, or on triplet eighths in a quarter note where those fit at least twice as well.
_PLAIN = 4
_TRIPLET = 3
_LEAD_OF_PLAIN = 2


def fine_quarter(resolution: int) -> int:
    """The units of a quarter note in which `tidied` works."""
    return lcm(resolution, _LEAST_QUARTER)


def tidied(onset: Array, end: Array, quarter: int, *, is_played: bool) -> tuple[Array, Array]:
    """The onsets and ends of one part's notes, counted from a barline in units of which `quarter` make a quarter note.

    >>> onsets, ends = tidied(np.array([0, 768]), np.array([730, 1500]), 768, is_played=False)
    >>> ends.tolist()
    [768, 1536]
    """
    division = quarter // np.gcd(onset, quarter)
    odd_part = division // np.gcd(division, _FINEST_DIVISION)
    is_exact = (odd_part <= _GREATEST_TUPLET) & (_TUPLETS % odd_part == 0) & (not is_played)
    # One stray onset shows that its whole quarter note is not as written.
    is_exact &= ~np.isin(onset // quarter, onset[~is_exact] // quarter)

    ternary = _ternary_quarters(onset, quarter)
    tidy_onset = np.where(is_exact, onset, _rounded(onset, ternary, quarter))
    finest = quarter // np.gcd.reduce(np.append(onset[is_exact], quarter // _USUAL_DIVISION))
    ends_exactly = (
        is_exact & (end * finest % quarter == 0) & ~np.isin(end // quarter, onset[~is_exact] // quarter)
    )
    tidy_end = np.where(ends_exactly, end, _rounded(end, ternary, quarter))

    # Rounding must not make a note vanish, or last into the next.
    starts = np.append(np.unique(tidy_onset), np.iinfo(np.int64).max)
    following = starts[np.searchsorted(starts, tidy_onset, "right")]
    step = _step_at(tidy_onset, ternary, quarter)
    tidy_end = np.where(tidy_end > tidy_onset, tidy_end, (tidy_onset // step + 1) * step)
    is_cut = is_played | (~ends_exactly & (end <= following))
    return tidy_onset, np.where(is_cut, np.minimum(tidy_end, following), tidy_end)


def _ternary_quarters(onset: Array, quarter: int) -> Array:
    """Which quarter notes, counted from the start, are heard as triplets."""
    cells, cell = np.unique(onset // quarter, return_inverse=True)
    plain, triplet = (
        np.bincount(cell, np.abs(onset - np.rint(onset / step) * step))
        for step in (quarter // _PLAIN, quarter // _TRIPLET)
    )
    return np.asarray(cells[_LEAD_OF_PLAIN * triplet < plain])


def _step_at(times: Array, ternary: Array, quarter: int) -> Array:
    """The length of a sixteenth or of a triplet eighth, whichever the quarter note around each time is heard in."""
    return np.asarray(quarter // np.where(np.isin(times // quarter, ternary), _TRIPLET, _PLAIN))


def _rounded(times: Array, ternary: Array, quarter: int) -> Array:
    step = _step_at(times, ternary, quarter)
    return np.asarray((times + step // 2) // step * step)
