"""Inner products of many sparse vectors."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from melograph._util.arrays import Array

# A figure that over this share of the pieces have is multiplied faster as a dense column.
_DENSE_SHARE = 1 / 16
_CELLS_AT_ONCE = 4_000_000


def products(first: csr_array, second: csr_array) -> Array:
    """`first @ second.T`, dense.

    >>> products(csr_array([[1.0, 2.0]]), csr_array([[3.0, 0.0], [1.0, 1.0]])).tolist()
    [[3.0, 3.0]]
    """
    return np.vstack([np.zeros((0, second.shape[0])), *product_rows(first, second)])


def product_rows(first: csr_array, second: csr_array) -> Iterator[Array]:
    """The rows of `first @ second.T`, some at a time."""
    n_others, n_columns = second.shape
    is_dense = np.bincount(second.indices, minlength=n_columns) > _DENSE_SHARE * n_others
    dense = np.flatnonzero(is_dense)
    sparse = np.flatnonzero(~is_dense)
    common = second[:, dense].toarray().T
    rare = second[:, sparse].T.tocsr()

    n_rows = max(_CELLS_AT_ONCE // max(n_others, len(dense), 1), 1)
    for start in range(0, first.shape[0], n_rows):
        rows = first[start : start + n_rows]
        yield rows[:, dense].toarray() @ common + (rows[:, sparse] @ rare).toarray()
