"""`analyze`: a table of measures with a row for each piece."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
import polars as pl

from melograph._util.arrays import Array, distinct, ratio, representatives
from melograph._util.errors import check_at_least, check_choice
from melograph.choices import LinesName, NullModel, PresetName
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import column_name
from melograph.graphs.build import GraphSource, graph
from melograph.measures.catalogue import DEFAULT_ETA, DEFAULT_SWAPS, MAIN_MEASURES
from melograph.measures.components import largest_component
from melograph.measures.walk import check_eta, walk_values
from melograph.measures.walk_kernel import GRAPH_COLUMNS
from melograph.tonality.home import tonics

_WEIGHTED_ONLY = ("weighted_clustering", "strength_heterogeneity_in", "strength_heterogeneity_out")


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
    swaps: int = DEFAULT_SWAPS,
    structure: bool = False,
    by: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> pl.DataFrame:
    """Information measures of each piece's graph, on its largest strongly connected component.

    preset, order, view: as in `graph`; ignored if `source` is already `Graphs`.
    lines: "parts" or "melody", if not as the preset says.
    weighted: walk by the counts; by default, as the preset says.
    eta: how far a listener blurs transitions together, from 0 (not at all) to below 1. Several values
        give a row for each, and a column `eta`.
    nulls: null graphs of each model to compare with; see `null_graphs` for the models and `swaps`.
        The default models are random and rewired, and shuffled too if `weighted`.
    structure: add the slower measures of shape, such as spectral gap, modularity and symmetry.
    by: average the pieces that share a value in this column of `pieces`, such as movements of a "work".

    A value that is not defined is null, and `reason` says why.

    >>> from melograph import Sequences
    >>> every_move = Sequences.from_lists([[1, 2, 3, 1, 3, 2, 1]])
    >>> analyze(every_move).select("nodes", "edges", "entropy").rows()
    [(3, 6, 1.0)]
    """
    etas = np.atleast_1d(eta).tolist()
    for value in etas:
        check_eta(value)
    check_at_least("the number of nulls", nulls, 0)
    graphs = graph(source, preset=preset, order=order, view=view, lines=lines)
    weighted = graphs.weighted if weighted is None else weighted
    core = largest_component(graphs)
    moves = graphs.per_graph(graphs.counts)
    sizes = graphs.pieces.select("piece", "label").with_columns(
        nodes=core.sizes,
        edges=core.edge_counts,
        transitions=moves.astype(np.int64) if (moves % 1 == 0).all() else moves,
        coverage=ratio(core.per_graph(core.counts), moves),
    )
    models: Sequence[NullModel] = null_models or get_args(NullModel)[: 2 + weighted]
    works = _Works(graphs.pieces, by, core.sizes > 0)

    def at(eta: float) -> pl.DataFrame:
        values, node_values = walk_values(core, weighted, eta, jobs)
        real = _named(values, weighted)
        table = sizes.with_columns(**real)
        if structure:
            from melograph.measures.structure import graph_structure

            table = table.hstack(graph_structure(graphs, core, node_values[:, 0], weighted, eta, seed))
        if isinstance(source, Corpus) and graphs.view == "degree" and not by:
            table = table.hstack(tonics(source).drop("piece"))
        table = works.average_table(table)
        for model in models if nulls else ():
            from melograph.measures.nulls import against, null_values

            drawn = null_values(
                core, model, nulls, weighted=weighted, eta=eta, seed=seed, swaps=swaps, jobs=jobs
            )
            for name, chance in _named(drawn, weighted).items():
                table = table.hstack(
                    against(table[name].to_numpy(), works.average(chance), f"{name}_{model}")
                )
        table = table.fill_nan(None)
        return table.with_columns(reason=_reason(table.columns))

    if np.ndim(eta) == 0:
        return at(etas[0])
    return pl.concat(at(value).insert_column(2, pl.lit(float(value)).alias("eta")) for value in etas)


def _named(values: Array, weighted: bool) -> dict[str, Array]:
    named = {
        name: values[..., i] for i, name in enumerate(GRAPH_COLUMNS) if weighted or name not in _WEIGHTED_ONLY
    }
    first = {name: named[name] for name in MAIN_MEASURES}
    return first | {"perceived_information": named["entropy"] + named["kl_divergence"]} | named


class _Works:
    """Pieces grouped by a column. One with no value stands alone; one too short to measure counts for nothing.

    Nulls are averaged replicate by replicate, so that a work's z and p are those of its mean.
    """

    def __init__(self, pieces: pl.DataFrame, by: str | None, measured: Array) -> None:
        self.by = by
        if by is None:
            return
        by = by if by in pieces.columns else column_name(by)
        check_choice(
            "column to average by", by, [name for name, kind in pieces.schema.items() if not kind.is_nested()]
        )
        self.names = pieces.select(pl.coalesce(pl.col(by).cast(pl.String), "piece")).to_series()
        works, self.work = distinct(self.names.rank("dense").to_numpy().astype(np.int64))
        self.first = representatives(self.work, len(works))
        self.counted = measured | (np.bincount(self.work, measured) == 0)[self.work]
        self.sizes = np.bincount(self.work[self.counted])

    def average(self, values: Array) -> Array:
        if self.by is None:
            return values
        sums = np.zeros((len(self.sizes), *values.shape[1:]))
        np.add.at(sums, self.work[self.counted], values[self.counted])
        means: Array = (sums.T / self.sizes).T
        return means

    def average_table(self, table: pl.DataFrame) -> pl.DataFrame:
        if self.by is None:
            return table
        means = {name: self.average(table[name].cast(pl.Float64).to_numpy()) for name in table.columns[2:]}
        names = {"piece": self.names[self.first], "label": table["label"][self.first]}
        return pl.DataFrame(names | {"movements": self.sizes} | means)


def _reason(columns: list[str]) -> pl.Expr:
    def missing(*starts: str, end: str = "") -> pl.Expr:
        names = [name for name in columns if name.startswith(starts) and name.endswith(end)]
        return pl.any_horizontal(pl.lit(False), *(pl.col(name).is_null() for name in names))

    reasons = {
        "too short: no transition between different notes": pl.col("transitions") == 0,
        "too short: no note is returned to by way of another": pl.col("nodes") == 0,
        "too large: the stationary distribution did not converge": pl.col("entropy").is_null(),
        "too large: divergence is past its limit on nodes x edges": pl.col("kl_divergence").is_null(),
        "too large for null models": missing("entropy_", end="_p"),
        "no z: the null graphs all give one value": missing("entropy_", "kl_divergence_", end="_z"),
        "no z for clustering: the null graphs all give one value": missing("clustering_r", end="_z"),
        "too large for the spectral gap or efficiency": missing("spectral_gap", "global_efficiency"),
        "no core: the graph is complete, or has under four nodes": missing("core_periphery"),
        "no revisit rate: a matrix records no visits": missing("revisit_rate"),
    }
    return pl.coalesce(pl.when(applies).then(pl.lit(reason)) for reason, applies in reasons.items())
