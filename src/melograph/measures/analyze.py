"""`analyze`: a table of measures with a row for each piece."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from melograph.choices import LinesName, NullModel, PresetName
from melograph.features.sequences import Sequences
from melograph.features.views import view_named
from melograph.graphs.build import GraphSource, graphs_of
from melograph.graphs.graphs import Graphs
from melograph.io.inputs import as_corpus
from melograph.measures.catalogue import DEFAULT_ETA, Measure, measures_of_kind
from melograph.measures.nulls import null_columns, null_values
from melograph.measures.options import check_options, models_to_draw
from melograph.measures.reasons import reason
from melograph.measures.walks import Walks
from melograph.measures.works import Works

_KEY_COLUMNS = ("tonic", "mode", "tonic_source")
# Structural measures share each graph's copy in igraph. So many of those take some tens of megabytes.
_GRAPHS_A_LOT = 2000


def analyze(
    source: GraphSource,
    *,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
    eta: float | Sequence[float] = DEFAULT_ETA,
    nulls: int = 0,
    null_models: Sequence[NullModel] | None = None,
    swaps: int | None = None,
    structure: bool = False,
    by: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> pl.DataFrame:
    """Information measures of each piece's graph, on its largest strongly connected component.

    Parameters
    ----------
    source : Corpus, path, table of notes, Sequences or Graphs
    preset, order, view, lines : optional
        As in `graph`. One that conflicts with how sequences or graphs were made is refused.
    weighted : bool, optional
        Walk by the counts; by default, as the preset says.
    eta : float or list of float
        How far a listener blurs transitions together, from 0 (not at all) to below 1. A list gives rows for each
        value, and a column `eta`.
    nulls : int
        Null graphs of each model to compare with.
    null_models : list of str, optional
        See `null_graphs`. By default "random" and "rewired", and "shuffled" too if the walk is weighted.
    swaps : int, optional
        Attempted moves for each edge of a null graph; 10 by default.
    structure : bool
        Add the slower measures of shape, such as spectral gap, modularity and symmetry.
    by : str, optional
        Average the pieces that share a value in this column of `pieces`, such as the movements of a "work".
    seed : int
        Of the null graphs and the search for communities.
    jobs : int, optional
        Threads to use; all cores by default. It changes no value.

    Returns
    -------
    DataFrame
        A row for each piece: piece, label and the measures that `docs/measures.md` defines, with information in
        bits. Under a view that uses the home key, that follows. Each null model adds its mean for each measure, as
        `entropy_random`, with `_sd`, `_z` and `_p`. A value that is not defined is null, and `reason` says why.

    Examples
    --------
    >>> every_move = Sequences.from_lists([[1, 2, 3, 1, 3, 2, 1]])
    >>> analyze(every_move).select("nodes", "edges", "entropy").rows()
    [(3, 6, 1.0)]
    """
    check_options(eta=eta, nulls=nulls, null_models=null_models, swaps=swaps)
    if not isinstance(source, Graphs | Sequences):
        source = as_corpus(source, matrices=True)
    graphs = graphs_of(source, preset, order, view, lines, spell=False)
    walks = Walks.on(graphs, weighted, seed, jobs)
    models = models_to_draw(null_models, walks.weighted) if nulls else []
    works = None if by is None else Works(graphs.pieces, by, is_measured=walks.sizes > 0)

    def table_at(value: float) -> pl.DataFrame:
        listened = replace(walks, eta=value)
        measured = _measured(listened, structure)
        if works:
            table = works.average_table(measured)
        else:
            table = graphs.pieces.select("piece", "label").hstack(measured).hstack(_home_keys(graphs))
        for model in models:
            table = table.hstack(_against_nulls(table, listened, model, nulls, swaps, works))
        return table.fill_nan(None).with_columns(reason=reason(table.columns))

    etas = [float(value) for value in np.atleast_1d(eta)]
    if np.ndim(eta) == 0:
        return table_at(etas[0])
    return pl.concat(table_at(value).insert_column(2, pl.lit(value).alias("eta")) for value in etas)


def _measures_with_nulls(walks: Walks) -> list[Measure]:
    return measures_of_kind("always", "weighted") if walks.weighted else measures_of_kind("always")


def _measured(walks: Walks, structure: bool) -> pl.DataFrame:
    """A column for each measure of this run."""
    table = _columns(walks, [*measures_of_kind("size"), *_measures_with_nulls(walks)])
    if not structure:
        return table
    lots = (walks.part(slice(start, start + _GRAPHS_A_LOT)) for start in range(0, len(walks), _GRAPHS_A_LOT))
    return table.hstack(pl.concat(_columns(lot, measures_of_kind("structure")) for lot in lots))


def _columns(walks: Walks, measures: Sequence[Measure]) -> pl.DataFrame:
    columns = []
    for measure in measures:
        column = pl.Series(measure.name, measure.of(walks), nan_to_null=True)
        columns.append(column.cast(pl.Int64) if measure.integer else column)
    return pl.DataFrame(columns)


def _home_keys(graphs: Graphs) -> list[pl.Series]:
    """The keys by which the view named the notes, if it used any. Pooled graphs have none."""
    if not view_named(graphs.view).uses_home_key:
        return []
    if not set(_KEY_COLUMNS) <= set(graphs.pieces.columns):
        return []
    return graphs.pieces.select(_KEY_COLUMNS).get_columns()


def _against_nulls(
    table: pl.DataFrame, walks: Walks, model: NullModel, count: int, swaps: int | None, works: Works | None
) -> list[pl.Series]:
    """The columns of one null model, for a table of real values."""
    columns = []
    for name, drawn in null_values(walks, _measures_with_nulls(walks), model, count, swaps).items():
        # Nulls are averaged replicate by replicate, so that a work's z and p are those of its mean.
        columns += null_columns(table[name], works.average(drawn) if works else drawn, model)
    return columns
