"""What each command draws when `-o` names a figure."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import melograph as mg
from melograph.choices import Features
from melograph.measures.catalogue import MAIN_MEASURES

if TYPE_CHECKING:
    from collections.abc import Callable

    import polars as pl
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_GRAPHS = 12


def graphs(graphs: mg.Graphs, kind: str) -> Figure:
    if len(graphs) > _MOST_GRAPHS:
        raise mg.MelographError(f"a figure holds up to {_MOST_GRAPHS} graphs, not {len(graphs)}; try --pool")
    plot = mg.plot_table if kind == "table" else mg.plot_network
    return mg.panels([partial(plot, graphs[i]) for i in range(len(graphs))], size=(6.5, 6))


def analysis(table: pl.DataFrame) -> Figure:
    if "stop" in table.columns:
        return mg.panels([partial(mg.plot_course, table, name) for name in MAIN_MEASURES[:3]], 1, (8, 2.4))
    if "eta" in table.columns:
        return mg.panels([partial(mg.plot_course, table, "kl_divergence", over="eta")], size=(6, 4))
    if models := [name for name in ("random", "rewired", "shuffled") if f"entropy_{name}" in table.columns]:
        return mg.panels(
            [partial(mg.plot_nulls, table, name, m) for m in models for name in MAIN_MEASURES[:3]]
        )
    pairs = [("transitions", "entropy"), ("entropy", "kl_divergence"), ("clustering", "kl_divergence")]
    return mg.panels([partial(mg.plot_scatter, table, x, y) for x, y in pairs])


def comparison(result: mg.Comparison) -> Figure:
    by_length = partial(mg.plot_scatter, result.pieces, "transitions", "entropy")
    return mg.panels([*(partial(mg.plot_comparison, result, name) for name in MAIN_MEASURES), by_length])


def profile(table: pl.DataFrame) -> Figure:
    return mg.panels([partial(mg.plot_profile, table, name) for name in ("bits", "revisit_rate", "nodes")])


def rolls(table: pl.DataFrame, plot: Callable[[pl.DataFrame, Axes], object]) -> Figure:
    pieces = table.partition_by("piece")
    if len(pieces) > _MOST_GRAPHS:
        raise mg.MelographError(f"a figure holds up to {_MOST_GRAPHS} pieces, not {len(pieces)}")
    return mg.panels([partial(plot, notes) for notes in pieces], 1, (11, 3.2))


def kinship(corpus: mg.Corpus, result: mg.Evaluation, features: Features) -> Figure:
    return mg.panels([
        partial(mg.plot_confusion, result.confusion()),
        partial(mg.plot_map, mg.style_map(corpus, features=features)),
        partial(mg.plot_kinship, mg.confusion_distances(result.confusion()), "distance by confusion"),
        partial(mg.plot_kinship, mg.graph_distances(corpus), "distance between degree graphs (root bits)"),
    ], 2, (5.4, 4.4))  # fmt: skip


def modes(found: mg.Modes) -> Figure:
    each = (partial(mg.plot_network, found.graphs[i]) for i in range(len(found.graphs)))
    return mg.panels([partial(mg.plot_return_times, found.degrees), *each], size=(5.4, 4.2))
