"""Adjacency matrices in a MATLAB file: each variable is one matrix, or a cell array of them."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from scipy.io import loadmat

from melograph._util.errors import ReadError
from melograph.io.piece import Piece, Skipped


def edges_of(matrix: Any) -> list[tuple[int, int, float]]:
    """The source, target and weight of each edge of a dense or sparse adjacency matrix."""
    matrix = matrix if sparse.issparse(matrix) else np.asarray(matrix)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise ReadError(f"not a square matrix of numbers (its shape is {matrix.shape})")
    edges = sparse.coo_array(matrix.astype(np.float64))
    edges.sum_duplicates()
    edges.eliminate_zeros()
    if not (np.isfinite(edges.data) & (edges.data > 0)).all():
        raise ReadError("a weight is negative or not finite")
    return list(zip(edges.row.tolist(), edges.col.tolist(), edges.data.tolist(), strict=True))


def read_matlab(data: bytes) -> Iterator[Piece | Skipped]:
    try:
        variables = loadmat(io.BytesIO(data))
    except NotImplementedError:
        raise ReadError("a version 7.3 MAT-file; save it in MATLAB with -v7") from None
    except Exception as error:  # SciPy has no one exception for a damaged file
        raise ReadError(f"not a readable MAT-file: {error}") from None
    for name, value in variables.items():
        if name.startswith("__"):
            continue
        for index, matrix in enumerate(value.ravel("F") if value.dtype == object else [value]):
            try:
                yield Piece(f"{name}/{index}", edges=edges_of(matrix), about={"label": name})
            except ReadError as error:
                yield Skipped(f"{name}/{index}", str(error))
