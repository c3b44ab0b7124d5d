"""Eigenvalues of each walk's transition matrix."""

import numpy as np
import polars as pl

from melograph._util.errors import MelographError
from melograph.choices import LinesName, PresetName
from melograph.corpus.dates import with_years
from melograph.graphs.build import GraphSource
from melograph.measures.components import largest_component
from melograph.measures.shape import SPECTRUM_NODES, shapes


def spectrum(
    graphs: GraphSource,
    *,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
) -> pl.DataFrame:
    """The eigenvalues of the walk on each graph's largest strongly connected component.

    Parameters
    ----------
    graphs : Graphs, Sequences, Corpus, path or table of notes
    preset, order, view, lines : optional
        As in `graph`.
    weighted : bool, optional
        Use the counts; by default, as the preset says.

    Returns
    -------
    DataFrame
        A row for each eigenvalue: piece, label, rank (0 has the largest modulus), real, imaginary and modulus.

    Examples
    --------
    >>> from melograph import Sequences
    >>> spectrum(Sequences.from_lists(["aba"]))["real"].round(6).to_list()
    [1.0, -1.0]
    """
    core = largest_component(graphs, preset=preset, order=order, view=view, lines=lines)
    if core.sizes.max() > SPECTRUM_NODES:
        raise MelographError(
            f"a whole spectrum takes cubic time, and so is limited to {SPECTRUM_NODES:,} nodes"
        )

    # A graph has as many eigenvalues as nodes.
    values = np.zeros(len(core.owners), complex)
    for shape in shapes(core, weighted):
        values[shape.nodes] = shape.eigenvalues()
    rows = core.pieces.select("piece", "label")[core.owners]
    table = rows.with_columns(
        rank=np.arange(len(values)) - core.node_offsets[core.owners],
        real=values.real.copy(),
        imaginary=values.imag.copy(),
        modulus=np.abs(values),
    )
    return with_years(table, core.pieces)
