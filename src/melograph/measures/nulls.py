"""Null models: what a graph's measures would be by chance."""

from dataclasses import replace
from itertools import product
from typing import get_args

import numpy as np
import polars as pl

from melograph._util.arrays import Array, offsets_of, ratio
from melograph._util.errors import MelographError, check_at_least, check_choice
from melograph._util.seeds import seeds_for
from melograph._util.workers import batches, thread_map
from melograph.choices import NullModel
from melograph.graphs.graphs import Graphs
from melograph.measures.catalogue import DEFAULT_SWAPS, MAIN_MEASURES
from melograph.measures.components import largest_component
from melograph.measures.null_kernel import draw
from melograph.measures.walk import blank_values
from melograph.measures.walk_kernel import GRAPH_COLUMNS, measure

MODELS = get_args(NullModel)
MAX_NODES = 5000
# Differences this small are rounding, as between two numberings of one cycle.
_ROUNDING = 1e-10


class _Draws:
    """The draws of a model, numbered graph by graph and replicate by replicate."""

    def __init__(self, core: Graphs, model: NullModel, count: int, seed: int, swaps: int) -> None:
        check_choice("null model", model, MODELS)
        check_at_least("the number of nulls", count, 1)
        check_at_least("swaps", swaps, 1)
        self.core, self.model, self.swaps = core, MODELS.index(model), swaps
        self.graphs = np.flatnonzero((core.sizes > 0) & (core.sizes <= MAX_NODES))
        self.which = np.repeat(self.graphs, count)
        self.replicates = np.tile(np.arange(count), len(self.graphs))
        self.seeds = seeds_for(seed, core.pieces["piece"], model)

    def make(self, cut: slice) -> tuple[Array, Array, Array, Array]:
        """Node offsets, edge offsets, targets and counts."""
        core, which = self.core, self.which[cut]
        node_offsets, edges = offsets_of(core.sizes[which]), core.edge_counts[which].sum()
        made = np.zeros(node_offsets[-1] + 1, np.int64), np.empty(edges, np.int64), np.empty(edges)
        real = core.node_offsets, core.edge_offsets, core.targets, core.counts
        draw(self.model, self.swaps, *real, which, self.seeds[which], self.replicates[cut], *made)
        return node_offsets, *made


def null_graphs(
    graphs: Graphs, model: NullModel, count: int = 1, *, seed: int = 0, swaps: int = DEFAULT_SWAPS
) -> Graphs:
    """`count` nulls of each graph's largest strongly connected component; `pieces` gains `replicate`.

    random: any strongly connected graph with as many nodes and edges, and the same weights in any order.
    rewired: any such graph with the same degrees; each weight stays with its source.
    shuffled: the same edges with their weights permuted.
    swaps: attempted moves for each edge.
    """
    core = largest_component(graphs)
    if core.sizes.max(initial=0) > MAX_NODES:
        raise MelographError(f"null models are limited to graphs of {MAX_NODES:,} nodes")
    draws = _Draws(core, model, count, seed, swaps)
    _, edge_offsets, targets, counts = draws.make(slice(None))
    copies = core[draws.which]
    pieces = copies.pieces.with_columns(replicate=draws.replicates)
    return replace(copies, pieces=pieces, edge_offsets=edge_offsets, targets=targets, counts=counts)


def null_values(
    core: Graphs, model: NullModel, count: int, *,
    weighted: bool, eta: float, seed: int, swaps: int, jobs: int | None,
) -> Array:  # fmt: skip
    """Shape (graphs, count, `GRAPH_COLUMNS`). The null graphs themselves are never all in memory."""
    draws = _Draws(core, model, count, seed, swaps)
    values = np.full((len(core), count, len(GRAPH_COLUMNS)), np.nan)

    def work(cut: slice) -> None:
        nulls = draws.make(cut)
        graph_values, node_values = blank_values(len(nulls[0]) - 1, nulls[0][-1])
        measure(*nulls, weighted, float(eta), graph_values, node_values)
        values[draws.which[cut], draws.replicates[cut]] = graph_values

    costs = core.edge_counts * (1 + core.sizes / 200)
    thread_map(work, batches(costs[draws.which], 60_000), jobs)
    return values


def against(real: Array, nulls: Array, name: str) -> list[pl.Series]:
    """The nulls' mean and standard deviation, and the real value's z and two-sided empirical p."""
    count = nulls.shape[1]
    mean = nulls.mean(axis=1)
    spread = nulls.std(axis=1, ddof=1) if count > 1 else np.full(len(real), np.nan)
    spread[spread < _ROUNDING] = 0
    above = nulls - real[:, None]
    tail = np.minimum((above >= -_ROUNDING).sum(axis=1), (above <= _ROUNDING).sum(axis=1))
    p = np.where(np.isnan(mean + real), np.nan, np.minimum(2 * (tail + 1) / (count + 1), 1))
    columns = {"": mean, "_sd": spread, "_z": ratio(real - mean, spread), "_p": p}
    return [pl.Series(name + suffix, values) for suffix, values in columns.items()]


def null_summary(table: pl.DataFrame) -> pl.DataFrame:
    """For each measure and model of an `analyze` table: the means, and pieces above and below at p < 0.05."""
    rows = []
    for name, model in product(MAIN_MEASURES[:3], MODELS):
        if f"{name}_{model}" in table.columns:
            real, null, clear = pl.col(name), pl.col(f"{name}_{model}"), pl.col(f"{name}_{model}_p") < 0.05
            rows.append(table.select(
                measure=pl.lit(name), model=pl.lit(model), real=real.mean(), null=null.mean(), pieces=null.count(),
                above=(clear & (real > null)).sum(), below=(clear & (real < null)).sum(),
            ))  # fmt: skip
    return pl.concat(rows)
