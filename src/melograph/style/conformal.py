"""From a piece's distances under many views to one p-value, by its rank among a label's own examples."""

import numpy as np
from scipy.special import ndtri, stdtr

from melograph._util.arrays import Array, ratio

_LEAST_GROUPS = 4
_N_STRANGEST = 3
# Values that agree so far are tied.
_DECIMALS = 4
_LEAST_SPREAD = 0.01
# In median errors, which is about three standard deviations.
_FAR_OUT = 4.5
# In standard deviations: for a view in which the label's pieces have no figures, as tunes have no counterpoint.
_UNHEARD_OF = 10.0
# In standard deviations: by so much more must the views speak against a piece.
_LEAD_OF_LINEUP = 0.25


def conformal_p(known: Array, known_sizes: Array, groups: Array, new: Array, new_sizes: Array) -> Array:
    """The share of a label's examples that are stranger than each new piece. NaN if they are under four groups.

    Parameters
    ----------
    known : array of float, shape (cuts, examples, views + 1)
        The distances of the whole examples, and then of their openings. The last column is the line-up's doubt.
    known_sizes : array of float, shape (cuts, examples)
    groups : array of int, shape (examples,)
    new, new_sizes : array of float, shapes (pieces, views + 1) and (pieces,)
    """
    n_groups = len(np.unique(groups))
    if n_groups < _LEAST_GROUPS:
        return np.full(len(new), np.nan)
    of_known, of_new = _strangeness(known, known_sizes, groups, new, new_sizes)
    return _ranked(of_new, of_known, n_groups)


def _strangeness(
    known: Array, known_sizes: Array, groups: Array, new: Array, new_sizes: Array
) -> tuple[Array, Array]:
    """How strange a label's own examples are for their sizes, and how strange the new pieces are."""
    n_examples = known.shape[1]
    n_known = known_sizes.size
    distances = np.vstack((*known, new))
    sizes = np.concatenate((*known_sizes, new_sizes.clip(known_sizes.min(), None)))
    # No curve is trusted beyond the longest example. To be long only makes a piece look more typical.
    sizes = sizes.clip(None, known_sizes.max()) - known_sizes.mean()

    kin = np.nonzero(np.tile(groups[:, None] == groups, (len(known), 1)))
    by_view = [
        _as_normal(_standardised(column, sizes, n_known), n_examples, kin) for column in distances.T[:-1]
    ]
    strangest = np.sort(by_view, axis=0)[-_N_STRANGEST:].mean(axis=0)
    strangeness = _standardised(strangest, sizes, n_known)
    if not np.isnan(known[..., -1]).any():
        # Either witness can speak against a piece, and neither excuses it. The line-up is the sharper.
        doubt = _as_normal(_standardised(distances[:, -1], sizes, n_known), n_examples, kin)
        strangeness = np.maximum(doubt, _as_normal(strangeness, n_examples, kin) - _LEAD_OF_LINEUP)
    return strangeness[:n_examples], strangeness[n_known:]


def _as_normal(values: Array, n_examples: int, kin: tuple[Array, ...]) -> Array:
    """Normal scores by rank among the examples, which come first, so that no view counts more for having long tails.

    `kin` pairs each value with the examples of its own group, which are left out. What lies beyond the rest is added.
    """
    values = values.round(_DECIMALS)
    known = np.sort(values[:n_examples])
    rows, examples = kin
    n_kin = np.bincount(rows, minlength=len(values))
    n_below = (np.searchsorted(known, values) + np.searchsorted(known, values, "right")) / 2
    n_below -= np.bincount(rows, np.heaviside(values[rows] - values[examples], 1 / 2), len(values))

    greatest = np.full(len(values), known[-1])
    with_greatest = rows[examples == values[:n_examples].argmax()]
    greatest[with_greatest] = np.delete(values[:n_examples], with_greatest[with_greatest < n_examples]).max()
    scores: Array = ndtri((n_below + 1 / 2) / (n_examples - n_kin + 1)) + np.maximum(values - greatest, 0)
    return scores


def _standardised(values: Array, sizes: Array, n_known: int) -> Array:
    """Values less what the first `n_known` have at each size, over their spread at that size. NaN gives 0."""
    known = np.flatnonzero(~np.isnan(values[:n_known]))
    if len(known) < _LEAST_GROUPS:
        return np.where(np.isnan(values), 0, _UNHEARD_OF)
    terms = np.vander(sizes, 3, increasing=True)
    errors = values - terms @ np.linalg.lstsq(terms[known], values[known])[0]
    # Fitted again without the few that are far out, such as a chant among motets.
    known = known[np.abs(errors[known]) <= _FAR_OUT * np.median(np.abs(errors[known])) + _LEAST_SPREAD]
    errors = values - terms @ np.linalg.lstsq(terms[known], values[known])[0]
    misses = np.abs(errors[known])
    spread = terms[:, :2] @ np.linalg.lstsq(terms[known, :2], misses)[0]
    standard: Array = np.nan_to_num(errors / np.maximum(spread, max(misses.mean() / 4, _LEAST_SPREAD)))
    return standard


def _ranked(new: Array, known: Array, n_groups: int) -> Array:
    """The share of the known values that are as great. Beyond the greatest, it falls as Student's t does."""
    as_great = len(known) - np.searchsorted(np.sort(known), new - 10.0**-_DECIMALS)
    spread = max(known.std(), _LEAST_SPREAD)
    tail, last_tail = (stdtr(n_groups - 1, (known.mean() - value) / spread) for value in (new, known.max()))
    p_values: Array = (1 + as_great) / (1 + len(known)) * np.minimum(ratio(tail, last_tail, 0), 1)
    return p_values
