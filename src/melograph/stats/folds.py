"""The one dealer of folds. It keeps groups whole and labels balanced."""

import numpy as np

from melograph._util.arrays import Array, cross_counts, distinct

# Too small to outweigh any piece's claim, but enough that the smallest fold wins where labels are equally scarce.
_SIZE_TIE_BREAK = 1e-12


def assign_folds(
    turns: Array, n_folds: int, *, labels: Array | None = None, groups: Array | None = None
) -> Array:
    """Deal pieces into folds.

    Groups are dealt largest first, and each goes to the fold where its labels are scarcest. With neither labels nor
    groups, pieces go round the folds like cards.

    Parameters
    ----------
    turns : array of int, shape (pieces,)
        Among groups of one size, the one with the lowest turn is dealt first. `seeds_for` gives random turns that do
        not depend on the order of the pieces.
    n_folds : int
    labels : array of int, shape (pieces,), optional
        Each piece's label, from 0.
    groups : array of int, shape (pieces,), optional
        Pieces that share a number share a fold.

    Returns
    -------
    array of int, shape (pieces,)
        Each piece's fold, from 0.

    Examples
    --------
    >>> assign_folds(np.arange(5), 2).tolist()
    [0, 1, 0, 1, 0]
    >>> assign_folds(np.arange(4), 2, groups=np.array([0, 1, 1, 2])).tolist()
    [1, 0, 0, 1]
    """
    labels = np.zeros(len(turns), np.int64) if labels is None else labels
    groups = np.arange(len(turns)) if groups is None else distinct(groups)[1]
    n_groups = int(groups.max()) + 1
    n_labels = int(labels.max()) + 1

    members = cross_counts(groups, labels, (n_groups, n_labels)).astype(np.float64)
    # The share of each label that a group holds, so that a rare label counts as much as a common one.
    claims = members / np.maximum(members.sum(axis=0), 1) + _SIZE_TIE_BREAK
    first_turn = np.full(n_groups, turns.max())
    np.minimum.at(first_turn, groups, turns)
    dealing_order = np.lexsort((first_turn, -members.sum(axis=1)))

    dealt = np.zeros((n_folds, n_labels))
    fold_of_group = np.zeros(n_groups, np.int64)
    for group in dealing_order.tolist():
        fold = (dealt @ claims[group]).argmin()
        fold_of_group[group] = fold
        dealt[fold] += members[group]
    folds: Array = fold_of_group[groups]
    return folds
