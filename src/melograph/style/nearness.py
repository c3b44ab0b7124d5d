"""How near a piece lies to each label's examples, view by view."""

import numpy as np
from scipy.sparse import csr_array

from melograph._util.arrays import Array, owners_of
from melograph.style.blocks import CODE_BITS
from melograph.style.products import products
from melograph.style.weighting import Counts

_NEIGHBOURS = 3
# Keeps the logarithm of a copy's distance finite.
_LEAST_DISTANCE = 1e-3


def columns_of(counts: Counts, block: int) -> slice:
    """The columns of the block that has this place in the features."""
    return slice(*np.searchsorted(counts.keys, [block << CODE_BITS, (block + 1) << CODE_BITS]))


def distances_from(
    counts: Counts, groups: Array, examples: Counts, labels: Array, their_groups: Array, n_views: int
) -> Array:
    """Shape (pieces, labels present, views): the log of 1 less the Bhattacharyya overlap with the nearest examples.

    The views are the first blocks. Examples of a piece's own group are left out. A distance is NaN where neither the
    piece nor most of the label's examples have any figure.
    """
    is_other = groups[:, None] != their_groups
    members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
    distances = np.zeros((len(groups), len(members), n_views), np.float32)
    # By columns, since each view is a range of those.
    whole = counts.matrix.tocsc()
    known = counts.under(examples.keys).tocsc()
    of_examples = examples.matrix.tocsc()
    for view in range(n_views):
        totals = whole[:, columns_of(counts, view)].sum(axis=1)
        columns = columns_of(examples, view)
        theirs = of_examples[:, columns].tocsr()
        their_totals = theirs.sum(axis=1)
        overlaps = products(
            _root_shares(known[:, columns].tocsr(), totals), _root_shares(theirs, their_totals)
        )
        overlaps *= is_other
        for label, own in enumerate(members):
            nearest = np.sort(overlaps[:, own], axis=1)[:, -_NEIGHBOURS:].mean(axis=1)
            is_empty = (totals == 0) & (np.median(their_totals[own]) == 0)
            distances[:, label, view] = np.where(is_empty, np.nan, np.log(1 + _LEAST_DISTANCE - nearest))
    return distances


def _root_shares(counts: csr_array, totals: Array) -> csr_array:
    shares = counts.data.astype(np.float64) / totals[owners_of(counts.indptr)]
    return csr_array((np.sqrt(shares), counts.indices, counts.indptr), counts.shape)
