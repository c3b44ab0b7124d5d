"""`analyze`: a table of measures with a row for each piece."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from melograph.choices import LinesName, NullModel, PresetName
from melograph.corpus.dates import with_years
from melograph.features.layers import layer_column
from melograph.features.views import view_named
from melograph.graphs.build import GraphSource, graphs_of
from melograph.graphs.graphs import Graphs
from melograph.measures.catalogue import DEFAULT_ETA, MEASURES
from melograph.measures.equal_length import EqualWindows
from melograph.measures.excerpts import sequences_to_cut
from melograph.measures.nulls import LEAST_NULLS, null_columns
from melograph.measures.options import check_options, length_asked, models_to_draw
from melograph.measures.reasons import reason
from melograph.measures.values import Request, Values
from melograph.measures.walks import Walks
from melograph.measures.works import Works
from melograph.notices import Notice, tell

_KEY_COLUMNS = ("tonic", "mode", "tonic_source")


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
    match_length: bool | int = False,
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
    match_length : bool or int
        Measure windows of so many notes all through each line, and average them, so that no measure grows with the
        length of the piece. True takes 24 notes, or fewer if the pieces are short. Graphs cannot be cut.
    seed : int
        Of the null graphs, the search for communities, and the note that a window takes from a chord.
    jobs : int, optional
        Threads to use; all cores by default. It changes no value.

    Returns
    -------
    DataFrame
        A row for each piece: piece, label and the measures that `docs/measures.md` defines, with information in
        bits. Under a view that uses the home key, that follows. Each null model adds its mean for each measure, as
        `entropy_random`, with `_sd`, `_z` and `_p`. A value that is not defined is null, and `reason` says why.
        If pieces have dates, `year_from` and `year_to` come last.

    Examples
    --------
    >>> from melograph import Sequences
    >>> every_move = Sequences.from_lists([[1, 2, 3, 1, 3, 2, 1]])
    >>> analyze(every_move).select("nodes", "edges", "entropy").rows()
    [(3, 6, 1.0)]
    """
    check_options(eta=eta, nulls=nulls, null_models=null_models, swaps=swaps)
    length = length_asked(match_length)
    measured: Graphs | EqualWindows
    if match_length:
        sequences = sequences_to_cut(source, preset, order, view, lines)
        measured = EqualWindows.of(sequences, length, preset=preset, order=order, seed=seed)
        measured.report()
    else:
        measured = graphs_of(source, preset, order, view, lines, spell=False)

    weighted = measured.weighted if weighted is None else bool(weighted)
    models = models_to_draw(null_models, weighted) if nulls else []
    if 0 < nulls < LEAST_NULLS:
        tell(Notice("too few nulls", detail=str(nulls)))
    works = None if by is None else Works(measured.pieces, by)
    etas = [float(value) for value in np.atleast_1d(eta)]
    requests = [Request(weighted, value, structure, nulls, models, swaps, seed) for value in etas]
    tables = [table_of(measured, values, works) for values in values_of(measured, requests, jobs)]
    if np.ndim(eta) == 0:
        return tables[0]
    return pl.concat(
        table.insert_column(2, pl.lit(value).alias("eta")) for value, table in zip(etas, tables, strict=True)
    )


def values_of(measured: Graphs | EqualWindows, requests: list[Request], jobs: int | None) -> list[Values]:
    """For each request, the values of each piece: of its whole graph, or the mean of its windows'."""
    if isinstance(measured, EqualWindows):
        return [measured.piece_values(request, jobs) for request in requests]
    walks = Walks.on(measured, requests[0].weighted, requests[0].seed, jobs)
    return [request.of(walks) for request in requests]


def table_of(measured: Graphs | EqualWindows, values: Values, works: Works | None) -> pl.DataFrame:
    """The table of `analyze`, from the values of each piece."""
    pieces = works.pieces if works else measured.pieces
    table = pieces.select("piece", "label", *layer_column(pieces))
    if works:
        is_measured = values.real["nodes"] > 0
        values = values.map(lambda array: works.average(array, is_measured))
        table = table.with_columns(movements=works.sizes(is_measured))

    are_means = works is not None or isinstance(measured, EqualWindows)
    for name, real in values.real.items():
        column = pl.Series(name, real, nan_to_null=True)
        is_whole = name in MEASURES and MEASURES[name].integer
        table = table.with_columns(column.cast(pl.Int64) if is_whole and not are_means else column)
    if not works:
        table = table.hstack(_home_keys(measured))
    for (name, model), drawn in values.nulls.items():
        table = table.hstack(null_columns(table[name], drawn, model))
    if values.nulls:
        table = table.with_columns(nulls=next(iter(values.nulls.values())).shape[1])

    length = measured.length if isinstance(measured, EqualWindows) else None
    return with_years(table.fill_nan(None).with_columns(reason=reason(table.columns, length)), pieces)


def _home_keys(graphs: Graphs | EqualWindows) -> list[pl.Series]:
    """The keys by which the view named the notes, if it used any. Pooled graphs have none."""
    if not view_named(graphs.view).uses_home_key:
        return []
    if not set(_KEY_COLUMNS) <= set(graphs.pieces.columns):
        return []
    return graphs.pieces.select(_KEY_COLUMNS).get_columns()
