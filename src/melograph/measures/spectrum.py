"""Eigenvalues of each walk's transition matrix."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.sparse.linalg import ArpackNoConvergence, eigs

from melograph._util.arrays import Array
from melograph._util.errors import MelographError
from melograph.graphs.graphs import Graphs
from melograph.measures.components import largest_component
from melograph.measures.shape import Shape, shapes

SPECTRUM_NODES = 2000
_SMALL = 400


def _eigenvalues(shape: Shape) -> Array:
    """By falling modulus. The shape's weights must be probabilities."""
    matrix = np.zeros((shape.size, shape.size))
    matrix[shape.sources, shape.targets] = shape.weights
    values = np.linalg.eigvals(matrix).astype(complex)
    return values[np.lexsort((-values.imag, -values.real.round(12), -np.abs(values).round(12)))]


def spectral_gap(shape: Shape) -> float:
    """One less the second largest modulus, of an aperiodic chain."""
    if shape.size > _SMALL:
        matrix = csr_array((shape.weights, (shape.sources, shape.targets)), (shape.size,) * 2)
        try:
            # Several at once: eigenvalues crowd near the edge, and asking for two can miss the second.
            start = np.cos(np.arange(shape.size))
            values = eigs(matrix, 8, ncv=60, v0=start, tol=1e-9, maxiter=150, return_eigenvectors=False)
            return float(1 - np.sort(np.abs(values))[-2])
        except ArpackNoConvergence:
            if shape.size > SPECTRUM_NODES:
                return np.nan
    return float(1 - np.abs(_eigenvalues(shape)[1]))


def spectrum(graphs: Graphs, *, weighted: bool | None = None) -> pl.DataFrame:
    """A row for each eigenvalue of each largest component: `rank` (0 is largest), `real`, `imaginary`, `modulus`."""
    core = largest_component(graphs)
    if core.sizes.max(initial=0) > SPECTRUM_NODES:
        raise MelographError(
            f"a whole spectrum takes cubic time, and so is limited to {SPECTRUM_NODES:,} nodes"
        )
    values = np.zeros(len(core.contexts), complex)
    for shape in shapes(core, core.probabilities(weighted), 0):
        values[shape.nodes] = _eigenvalues(shape)
    rank = np.arange(len(values)) - core.node_offsets[core.owners]
    columns = {
        "rank": rank,
        "real": values.real.copy(),
        "imaginary": values.imag.copy(),
        "modulus": np.abs(values),
    }
    return core.pieces.select("piece", "label")[core.owners].with_columns(**columns)
