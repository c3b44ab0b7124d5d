"""The whole figure for each kind of result: which plots it has, and how they are laid out."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Literal, get_args

import polars as pl

# Plots are reached through the package, which loads each when it is first used. A figure of one kind then does not
# wait for the libraries of another.
import melograph as mg
from melograph._util.errors import MelographError, UsageError, check_choice, refuse
from melograph._util.frames import Frame, as_polars, is_frame
from melograph.choices import Features, NullModel
from melograph.measures.catalogue import MAIN_MEASURES
from melograph.plots.canvas import Panel, panels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from melograph.graphs.build import GraphSource
    from melograph.io.inputs import CorpusLike

GraphPlot = Literal["network", "table"]
# With more panels than this, each is too small to read on a page.
MOST_PANELS = 12
# Entropy, divergence and clustering, which fill one row.
_LEADING_MEASURES = MAIN_MEASURES[:3]
_ROLL_SIZE = (11, 3.2)
_LABEL_HEIGHT = 0.17
_LAYER_HEIGHT = 1.7


def figure(
    result: Frame
    | mg.Comparison
    | mg.Course
    | mg.Trend
    | mg.Counterpoint
    | mg.Modes
    | mg.Evaluation
    | GraphSource,
    *,
    plot: GraphPlot | None = None,
    corpus: CorpusLike | None = None,
    features: Features | None = None,
) -> Figure:
    """The usual figure of a result: the one that its command draws when the output is an image.

    Parameters
    ----------
    result : table, Graphs, Comparison, Course, Trend, Counterpoint, Modes or Evaluation
        A Polars or pandas table from `analyze`, `analyze_windows`, `order_profile`, `surprisal`, `chords`, `entries` or
        `keys(per_note=True)`; or the result of `graph`, `compare`, `course`, `trend`, `counterpoint`,
        `modes` or `classify`.
        A corpus or its path is drawn as its graphs. Graphs, piano rolls and chord charts have a panel each, for up to 12.
    plot : "network" or "table", optional
        For graphs: draw nodes and arrows (the default), or the 12 x 12 table.
    corpus : Corpus or path, optional
        For an `Evaluation`: the pieces that were classified. This adds their map, and the tree of the labels' graphs.
        For `entries`, which need it: the pieces to draw them on.
    features : "first-order", "pitch" or "full", optional
        Make that map with `style_map`, and not from the classifier's verdicts.

    Returns
    -------
    matplotlib.figure.Figure
        `write_figure` saves it.

    Examples
    --------
    >>> import melograph as mg
    >>> two_tunes = mg.read("corpus:kinder")[:2]
    >>> len(figure(mg.graph(two_tunes)).axes)
    2
    """
    # Known by name, since importing each class to test for it would load every analysis.
    kind = "table" if is_frame(result) else type(result).__name__
    if kind == "table" and {"subject", "form"} <= set(as_polars(result).columns):
        refuse("has no effect on entries", plot=plot, features=features)
        return _of_entries(as_polars(result), corpus)
    if kind != "Evaluation":
        refuse("applies only to the result of `classify`", corpus=corpus, features=features)
    if kind in ("table", "Comparison", "Course", "Trend", "Counterpoint", "Modes", "Evaluation"):
        refuse("applies only to graphs", plot=plot)

    if kind == "table":
        return _of_table(as_polars(result))
    if kind == "Comparison" and isinstance(result, mg.Comparison):
        return _of_comparison(result)
    if kind == "Course" and isinstance(result, mg.Course):
        measures = _to_draw(result.curves)
        return panels([partial(mg.plot_mean_course, result, name) for name in measures])
    if kind == "Trend" and isinstance(result, mg.Trend):
        return _of_trend(result)
    if kind == "Counterpoint" and isinstance(result, mg.Counterpoint):
        return _of_table(result.pairs)
    if kind == "Modes" and isinstance(result, mg.Modes):
        return _of_modes(result)
    if kind == "Evaluation" and isinstance(result, mg.Evaluation):
        return _of_evaluation(result, corpus, features)
    return _of_graphs(result, plot or "network")


def _of_graphs(source: GraphSource, plot: GraphPlot) -> Figure:
    """A network or a table for each graph."""
    from melograph.plots.graphs import degree_graphs

    check_choice("plot", plot, get_args(GraphPlot))
    graphs = degree_graphs(source) if plot == "table" else mg.graph(source)
    if len(graphs) > MOST_PANELS:
        raise MelographError(f"a figure holds up to {MOST_PANELS} graphs, not {len(graphs)}; try `pool`")
    if graphs.layering is not None and plot == "network":
        from melograph.measures.multiplex import layer_counts

        n_layers = min(layer_counts(graphs).max(), MOST_PANELS)
        stacks = [partial(mg.plot_layers, graphs[place]) for place in range(len(graphs))]
        return panels(stacks, size=(7, 1 + _LAYER_HEIGHT * n_layers))
    draw = mg.plot_table if plot == "table" else mg.plot_network
    return panels([partial(draw, graphs[place]) for place in range(len(graphs))], size=(6.5, 6))


def _of_table(table: pl.DataFrame) -> Figure:
    """A table's columns tell which function made it."""
    if table.is_empty():
        raise MelographError("the table has no rows, so there is nothing to draw")
    columns = set(table.columns)
    if {"pitch", "information"} <= columns:
        return _by_piece(table, mg.plot_surprisal, _ROLL_SIZE)
    if {"pitch", "region"} <= columns:
        return _by_piece(table, mg.plot_keys, _ROLL_SIZE)
    if {"root", "numeral"} <= columns:
        from melograph.plots.chords import chart_size

        return _by_piece(table, mg.plot_chords, chart_size(table["piece"].value_counts()["count"].sort()[-1]))
    if {"source", "transfer"} <= columns:
        return _by_piece(table, mg.plot_transfer, (4.6, 4.6), columns=3)
    if {"memory", "bits"} <= columns:
        return panels([partial(mg.plot_profile, table, name) for name in ("bits", "revisit_rate", "nodes")])
    if set(_LEADING_MEASURES) <= columns:
        return _of_measures(table)
    raise UsageError(
        "this table has no figure; those of analyze, analyze_windows, order_profile, surprisal, chords, "
        "and keys with `per_note` do"
    )


def _by_piece(
    table: pl.DataFrame,
    plot: Callable[[pl.DataFrame, Axes], object],
    size: tuple[float, float],
    columns: int = 1,
) -> Figure:
    """A panel of `size` inches for each piece."""
    pieces = table.partition_by("piece")
    if len(pieces) > MOST_PANELS:
        raise MelographError(f"a figure holds up to {MOST_PANELS} pieces, not {len(pieces)}")
    return panels([partial(plot, notes) for notes in pieces], columns=columns, size=size)


def _of_entries(entries: pl.DataFrame, corpus: CorpusLike | None) -> Figure:
    """A piano roll for each piece that has any."""
    from melograph.io.inputs import as_corpus

    if corpus is None:
        raise UsageError("entries are drawn on the notes, so this needs `corpus`")
    if entries.is_empty():
        raise MelographError("no entry was found, so there is nothing to draw")
    pieces = as_corpus(corpus)

    def plot(rows: pl.DataFrame, axes: Axes) -> None:
        mg.plot_entries(pieces.filter(pl.col("piece") == rows["piece"][0]), rows, axes)

    return _by_piece(entries, plot, (13, 3.8))


def _of_measures(table: pl.DataFrame) -> Figure:
    """Measures through time, over a sweep of eta, against their nulls, or else against each other."""
    if "stop" in table.columns:
        courses = [partial(mg.plot_course, table, name) for name in _LEADING_MEASURES]
        return panels(courses, columns=1, size=(8, 2.4))
    if "eta" in table.columns:
        return panels([partial(mg.plot_course, table, "kl_divergence", over="eta")], size=(6, 4))

    models = [model for model in get_args(NullModel) if f"entropy_{model}" in table.columns]
    if models:
        return panels(
            [partial(mg.plot_nulls, table, name, model) for model in models for name in _LEADING_MEASURES]
        )
    pairs = [("transitions", "entropy"), ("entropy", "kl_divergence"), ("clustering", "kl_divergence")]
    return panels([partial(mg.plot_scatter, table, x, y) for x, y in pairs])


def _to_draw(table: pl.DataFrame) -> list[str]:
    """The measures of a result, as many as a figure holds."""
    return table["measure"].unique(maintain_order=True).head(MOST_PANELS).to_list()


def _of_comparison(comparison: mg.Comparison) -> Figure:
    """Each measure by label, at equal length if possible; then the first over whole pieces, and against length."""
    measures = _to_draw(comparison.summary)
    leading = comparison.equal or comparison
    plots: list[Panel] = [partial(mg.plot_comparison, leading, name) for name in measures]
    if comparison.equal:
        plots.append(partial(mg.plot_comparison, comparison, measures[0]))
    length = "whole_transitions" if "whole_transitions" in comparison.pieces.columns else "transitions"
    plots.append(partial(mg.plot_scatter, comparison.pieces, length, measures[0]))
    # A label needs a line of text.
    height = max(4, _LABEL_HEIGHT * comparison.summary["label"].n_unique())
    return panels(plots, columns=4 if len(plots) > 6 else 3, size=(4.6, height))


def _of_trend(trend: mg.Trend) -> Figure:
    """A timeline for each measure, and then the edges that rose and fell."""
    plots: list[Panel] = [partial(mg.plot_trend, trend, name) for name in _to_draw(trend.summary)]
    if trend.edges is not None and trend.edges.height:
        plots.append(partial(mg.plot_edge_trends, trend))
    return panels(plots, columns=2, size=(6.8, 3.6))


def _of_modes(modes: mg.Modes) -> Figure:
    """The return times, and then each mode's graph."""
    networks = [partial(mg.plot_network, modes.graphs[place]) for place in range(len(modes.graphs))]
    return panels([partial(mg.plot_return_times, modes.degrees), *networks], size=(5.4, 4.2))


def _of_evaluation(evaluation: mg.Evaluation, corpus: CorpusLike | None, features: Features | None) -> Figure:
    """The confusion between labels and its tree; with the corpus, also its map and the tree of its graphs."""
    from melograph.io.inputs import as_corpus

    confusion = evaluation.confusion()
    matrix = partial(mg.plot_confusion, confusion)
    by_confusion = partial(mg.plot_kinship, mg.confusion_distances(confusion), "distance by confusion")
    if corpus is None:
        refuse("needs `corpus`", features=features)
        return panels([matrix, by_confusion], columns=2, size=(5.4, 4.4))

    pieces = as_corpus(corpus)
    places = evaluation.map() if features is None else mg.style_map(pieces, features=features)
    by_graph = partial(
        mg.plot_kinship, mg.graph_distances(pieces), "distance between degree graphs (root bits)"
    )
    return panels([matrix, partial(mg.plot_map, places), by_confusion, by_graph], columns=2, size=(5.4, 4.4))
