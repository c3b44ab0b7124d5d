"""Null models: what a graph's measures would be by chance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from melograph._util.arrays import Array, offsets_of
from melograph._util.errors import MelographError, check_at_least
from melograph._util.frames import Frame, as_polars
from melograph._util.seeds import seeds_for
from melograph._util.workers import batches, thread_map
from melograph.choices import LinesName, NullModel, PresetName
from melograph.graphs.build import GraphSource, graph
from melograph.graphs.graphs import Graphs
from melograph.measures.adjacency import Adjacency
from melograph.measures.catalogue import DEFAULT_SWAPS, MEASURES, Measure
from melograph.measures.null_kernel import draw
from melograph.measures.options import NULL_MODELS, check_options
from melograph.measures.walks import Walks
from melograph.stats.chance import against_chance, clear_z
from melograph.stats.intervals import SIGNIFICANCE

# The sampler keeps a byte for each pair of nodes, which makes 25 MB a thread at this size.
MAX_NODES = 5000
# With fewer nulls than this, a two-sided empirical p cannot be below `SIGNIFICANCE`.
LEAST_NULLS = 40
# Drawing a null costs as its edges, and measuring it as edges x nodes. The two are equal near this many nodes.
_NODES_AT_EQUAL_COST = 200
# The cost of one task of a thread, in edges drawn: some milliseconds, and arrays that fit in a processor's cache.
_EDGES_A_TASK = 60_000


class _Draws:
    """The draws from one model, numbered graph by graph and replicate by replicate.

    Graphs that are empty or too large have none.

    Attributes
    ----------
    originals, replicates : array of int, shape (draws,)
        The real graph of each draw, and its number among that graph's draws.
    """

    def __init__(self, real: Walks, model: NullModel, count: int, swaps: int | None) -> None:
        self.core = core = real.graphs
        self.adjacency = real.adjacency
        self.model = model
        self.swaps = DEFAULT_SWAPS if swaps is None else swaps
        drawable = np.flatnonzero((core.sizes > 0) & (core.sizes <= MAX_NODES))
        self.originals = np.repeat(drawable, count)
        self.replicates = np.tile(np.arange(count), len(drawable))
        self.piece_seeds = seeds_for(real.seed, core.pieces["piece"], model)

    def make(self, cut: slice) -> Adjacency:
        """The edges of some of the draws. Each depends only on the seed, its piece's id and its replicate."""
        originals = self.originals[cut]
        seeds = self.piece_seeds[originals] ^ self.replicates[cut].astype(np.uint64)
        node_offsets = offsets_of(self.core.sizes[originals])
        n_edges = self.core.edge_counts[originals].sum()
        nulls = Adjacency(
            node_offsets=node_offsets,
            edge_offsets=np.zeros(node_offsets[-1] + 1, np.int64),
            targets=np.empty(n_edges, np.int64),
            counts=np.empty(n_edges),
        )
        draw(NULL_MODELS.index(self.model), self.swaps, self.adjacency, originals, seeds, nulls)
        return nulls

    def as_graphs(self, cut: slice, nulls: Adjacency) -> Graphs:
        """Those draws with the pieces and nodes of their originals."""
        copies = self.core[self.originals[cut]]
        return replace(
            copies,
            pieces=copies.pieces.with_columns(replicate=self.replicates[cut]),
            edge_offsets=nulls.edge_offsets,
            targets=nulls.targets,
            counts=nulls.counts,
            # The counts of a null hold the coupling already, wherever its edges now lead.
            layering=None if copies.layering is None else copies.layering._replace(coupling=1.0),
        )


def null_graphs(
    graphs: GraphSource,
    model: NullModel,
    count: int = 1,
    *,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    seed: int = 0,
    swaps: int | None = None,
) -> Graphs:
    """Null graphs of each graph's largest strongly connected component: those that `analyze` compares it with.

    Parameters
    ----------
    graphs : Graphs, Sequences, Corpus, path or table of notes
    model : "random", "rewired" or "shuffled"
        "random" draws any strongly connected graph with as many nodes and edges, and the same counts in any order.
        "rewired" draws any such graph with the same degrees; each count stays with its source. "shuffled" keeps the
        edges and permutes their counts. Self-loops stay where they are.
    count : int
        Draws for each graph.
    preset, order, view, lines : optional
        As in `graph`.
    seed : int
    swaps : int, optional
        Attempted moves for each edge; 10 by default. The shuffled model makes none.

    Returns
    -------
    Graphs
        `count` for each piece that has a component. Their `pieces` gain a column `replicate`.

    Examples
    --------
    >>> from melograph import Sequences
    >>> null_graphs(Sequences.from_lists(["abcda"]), "rewired", 3)
    <Graphs: 3 graphs, 12 nodes, 12 edges>
    """
    check_at_least("the number of nulls", count, 1)
    check_options(nulls=count, null_models=[model], swaps=swaps)
    real = Walks.on(graph(graphs, preset=preset, order=order, view=view, lines=lines), True, seed)
    if real.sizes.max() > MAX_NODES:
        raise MelographError(f"null models are limited to graphs of {MAX_NODES:,} nodes")
    draws = _Draws(real, model, count, swaps)
    every_draw = slice(None)
    return draws.as_graphs(every_draw, draws.make(every_draw))


def null_values(
    real: Walks, measures: Sequence[Measure], model: NullModel, count: int, swaps: int | None
) -> dict[str, Array]:
    """Each measure's values on the nulls, of shape (graphs, count). The nulls themselves are never all in memory."""
    draws = _Draws(real, model, count, swaps)
    values = {measure.name: np.full((len(real), count), np.nan) for measure in measures}

    def draw_and_measure(cut: slice) -> None:
        nulls = draws.make(cut)
        walks = replace(
            real, adjacency=nulls, make_graphs=lambda: draws.as_graphs(cut, nulls), jobs=1, cut_from=None
        )
        for measure in measures:
            values[measure.name][draws.originals[cut], draws.replicates[cut]] = measure.of(walks)

    if len(draws.originals):
        costs = real.edge_counts * (1 + real.sizes / _NODES_AT_EQUAL_COST)
        thread_map(draw_and_measure, batches(costs[draws.originals], _EDGES_A_TASK), real.jobs)
    return values


def null_columns(real: pl.Series, nulls: Array, model: NullModel) -> list[pl.Series]:
    """The four columns that set a measure's real values against those of its nulls, of shape (rows, count)."""
    name = f"{real.name}_{model}"
    chance = against_chance(real.to_numpy(), nulls)
    return [
        pl.Series(name, chance.mean),
        pl.Series(f"{name}_sd", chance.sd),
        pl.Series(f"{name}_z", chance.z),
        pl.Series(f"{name}_p", chance.p),
    ]


def null_summary(table: Frame) -> pl.DataFrame:
    """How many pieces lie clearly above and below their nulls.

    Parameters
    ----------
    table : Polars or pandas DataFrame
        From `analyze` or `analyze_windows` with `nulls`.

    Returns
    -------
    DataFrame
        A row for each measure and model: the means over pieces of the `real` and the `null` values, the number of
        `pieces` with nulls, and how many are `above` and `below` theirs at p < 0.05. With fewer than 40 nulls
        no empirical p is so small, and z decides instead, by Student's t. With only one, the counts are null.

    Examples
    --------
    >>> table = pl.DataFrame({"entropy": [3.0, 1.0], "entropy_random": 2.0, "entropy_random_p": [0.02, 0.5]})
    >>> null_summary(table).rows()
    [('entropy', 'random', 2.0, 2.0, 2, 1, 0)]
    """
    table = as_polars(table)
    if table.is_empty():
        raise MelographError("the table has no rows, so there is nothing to summarise")
    rows = [
        _summary_row(table, name, model)
        for name, measure in MEASURES.items()
        for model in NULL_MODELS
        if measure.in_null_summary and {name, f"{name}_{model}", f"{name}_{model}_p"} <= set(table.columns)
    ]
    if not rows:
        raise MelographError("the table has no null models: analyze with `nulls` first")
    return pl.concat(rows)


def _summary_row(table: pl.DataFrame, name: str, model: NullModel) -> pl.DataFrame:
    real = pl.col(name).cast(pl.Float64)
    null = pl.col(f"{name}_{model}").cast(pl.Float64)
    is_clear = pl.col(f"{name}_{model}_p").cast(pl.Float64) < SIGNIFICANCE
    n_nulls = table["nulls"].to_numpy().min() if "nulls" in table.columns else LEAST_NULLS
    if n_nulls < LEAST_NULLS:
        is_clear = pl.col(f"{name}_{model}_z").cast(pl.Float64).abs() > clear_z(n_nulls)
    is_testable = pl.lit(n_nulls > 1)
    return table.select(
        measure=pl.lit(name),
        model=pl.lit(model),
        real=real.mean(),
        null=null.mean(),
        pieces=null.count(),
        above=pl.when(is_testable).then((is_clear & (real > null)).sum()),
        below=pl.when(is_testable).then((is_clear & (real < null)).sum()),
    )
