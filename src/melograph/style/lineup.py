"""A line-up: each label's examples are told from the other labels' and from impostors, who are none of them.

A stranger who writes smoothly may lie nearer to a label's pieces than they do to each other. But he differs from them
in the same directions as other strangers do, and impostors show those directions.
"""

import numpy as np
from scipy.sparse import csr_array

from melograph._util.arrays import Array
from melograph.style.linear import Calibrated, Learner, Linear

# The fewer folds, the worse a held-out example fares beside a new piece, and the more the p-values lean to 1.
_FOLDS = 15


def fit_lineup(vectors: csr_array, labels: Array, groups: Array, n_labels: int) -> Calibrated:
    """Maps from a vector to a *doubt* of each label: how far it scores under the field, in natural log odds.

    Impostors have the label `n_labels`. They count as half of the field, and the labels together as the other half.
    """
    fits = Learner(vectors, inner_folds=_FOLDS).fit(labels, groups)
    field = np.full(n_labels, 1 / n_labels)
    if labels.max() == n_labels:
        field = np.append(field, 1) / 2
    to_doubts = Linear(field[:, None] - np.eye(len(field), n_labels), np.zeros(n_labels))
    return Calibrated(fits.all.then(to_doubts), [(held, fit.then(to_doubts)) for held, fit in fits.folds])


def held_out_doubts(lineup: Calibrated, vectors: csr_array) -> Array:
    """The doubts of the line-up's first rows, or of parts of them, from fits that have not seen them. Else NaN."""
    n_rows = vectors.shape[0]
    doubts = np.full((n_rows, len(lineup.all.intercept)), np.nan)
    for is_held, fit in lineup.folds:
        unseen = np.flatnonzero(is_held[:n_rows])
        doubts[unseen] = fit.scores(vectors[unseen])
    return doubts
