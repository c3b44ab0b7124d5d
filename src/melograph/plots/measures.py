"""Measures against their nulls, against each other, by label and through time."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from melograph._util.errors import MelographError, check_choice
from melograph._util.frames import Frame
from melograph.comparison.compare import Comparison
from melograph.corpus.order import label_order
from melograph.plots.canvas import (
    COLOURS,
    MUTED,
    axes_or_new,
    axis_title,
    colour_of,
    drawable,
    mark_bars,
    marker_of,
    plain,
)

# With more labels there is no legend; with more than the second, it goes below, where it covers no points.
_MOST_IN_LEGEND = 24
_MOST_AMONG_POINTS = 8
# More points than this are drawn smaller.
_MOST_LARGE_POINTS = 100
# More points than these are drawn as pixels even in SVG and PDF, which keeps the files small.
_MOST_VECTOR_POINTS = 5000
_MOST_VECTOR_POINTS_A_LABEL = 2000
# A line of so many points is smooth enough without marking them.
_FEWEST_UNMARKED = 30
# Multiples of the golden ratio spread points evenly, and need no seed.
_GOLDEN_RATIO = 0.618034
# The share of a label's row that its points cover.
_JITTER_WIDTH = 0.6


def plot_scatter(table: Frame, x: str, y: str, axes: Axes | None = None, *, diagonal: bool = False) -> Axes:
    """A point for each row, coloured by `label` if the table has one.

    Parameters
    ----------
    table : Polars or pandas table
        Such as that of `analyze`.
    x, y : str
        The columns to set against each other.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.
    diagonal : bool
        Add the line y = x, and give both axes one range.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> table = pl.DataFrame({"nodes": [5, 7], "entropy": [1.0, 1.5]})
    >>> plot_scatter(table, "nodes", "entropy").lines[0].get_xydata().tolist()
    [[5.0, 1.0], [7.0, 1.5]]
    """
    frame = drawable(table, x, y)
    axes = axes_or_new(axes)
    label = pl.col("label") if "label" in frame.columns else pl.lit(None)
    frame = frame.with_columns(label=label.cast(pl.String).fill_null("no label"))
    groups = frame.sort(pl.col("label").cast(pl.Enum(label_order(frame)))).partition_by("label")
    size = 3 if frame.height > _MOST_LARGE_POINTS else 6
    for place, rows in enumerate(groups):
        axes.plot(
            rows[x],
            rows[y],
            linestyle="",
            color=colour_of(place) if len(groups) > 1 else MUTED,
            marker=marker_of(place),
            markersize=size,
            markeredgewidth=0,
            alpha=0.7,
            label=plain(rows["label"][0], 24),
            rasterized=frame.height > _MOST_VECTOR_POINTS,
        )
    if diagonal:
        _draw_diagonal(axes)
    if 1 < len(groups) <= _MOST_IN_LEGEND:
        position: dict[str, Any] = {}
        if len(groups) > _MOST_AMONG_POINTS:
            position = {"ncols": 3, "loc": "upper center", "bbox_to_anchor": (0.5, -0.15)}
        axes.legend(frameon=False, fontsize=8, markerscale=6 / size, **position)
    axes.set(xlabel=axis_title(x), ylabel=axis_title(y))
    return axes


def _draw_diagonal(axes: Axes) -> None:
    ends = (*axes.get_xlim(), *axes.get_ylim())
    limits = (min(ends), max(ends))
    axes.plot(limits, limits, color=MUTED, linestyle="--", linewidth=0.8, zorder=0)
    axes.set(xlim=limits, ylim=limits)


def plot_nulls(
    table: Frame, measure: str = "entropy", model: str = "random", axes: Axes | None = None
) -> Axes:
    """Each piece's value over the mean of its nulls. On the dashed line, it is no different from chance.

    Parameters
    ----------
    table : Polars or pandas table
        From `analyze(..., nulls=N)`.
    measure : str
    model : "random", "rewired" or "shuffled"
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> plot_nulls(pl.DataFrame({"entropy": [2.0], "entropy_random": [1.5]})).get_xlabel()
    'entropy (bits), random nulls'
    """
    frame = drawable(table)
    if f"{measure}_{model}" not in frame.columns:
        raise MelographError(f"the table has no {model} nulls of {measure}: analyze with nulls first")
    axes = plot_scatter(frame, f"{measure}_{model}", measure, axes, diagonal=True)
    axes.set(xlabel=f"{axis_title(measure)}, {model} nulls", ylabel=f"{axis_title(measure)}, real")
    return axes


def plot_course(
    table: Frame, measure: str = "entropy", axes: Axes | None = None, *, over: str = "stop"
) -> Axes:
    """A line for each piece, through time or over a sweep. Up to seven pieces are coloured and named.

    Parameters
    ----------
    table : Polars or pandas table
        From `analyze_windows`, or from `analyze` with several values of `eta`.
    measure : str
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.
    over : str
        The column along the bottom: "eta", or "stop", the end of each window. That is shown in bars if the table
        has them, and else in quarter notes.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> table = pl.DataFrame({"piece": ["a", "a", "b"], "stop": [8, 16, 8], "entropy": [1.0, 2.0, 1.5]})
    >>> [line.get_label() for line in plot_course(table).lines]
    ['a', 'b']
    """
    frame = drawable(table, "piece", over, measure)
    if "layer" in frame.columns:
        frame = frame.with_columns(piece=pl.format("{}, layer {}", "piece", "layer"))
    pieces = frame.partition_by("piece")
    axes = axes_or_new(axes, (7, 3.2))
    are_few = len(pieces) <= len(COLOURS)
    in_bars = over == "stop" and all("bars" in rows.columns and rows["bars"].count() for rows in pieces)
    for place, rows in enumerate(pieces):
        style: dict[str, Any] = {"color": MUTED, "alpha": 0.3, "linewidth": 0.6}
        if are_few:
            style = {"color": colour_of(place), "label": plain(rows["piece"][0], 30), "linewidth": 1.4}
        marker = "." if rows.height < _FEWEST_UNMARKED else ""
        axes.plot(rows["bars" if in_bars else over], rows[measure], marker=marker, **style)
    if are_few and len(pieces) > 1:
        axes.legend(frameon=False, fontsize=8)
    axes.set(xlabel="end of window (quarter notes)" if over == "stop" else over, ylabel=axis_title(measure))
    if in_bars and len(pieces) == 1:
        mark_bars(axes, pieces[0]["bars"], pieces[0]["last_bar"], "last bar of the window")
    elif in_bars:
        axes.set_xlabel("bars played at the end of the window")
    return axes


def plot_comparison(comparison: Comparison, measure: str = "entropy", axes: Axes | None = None) -> Axes:
    """A row for each label: its pieces, with their mean and its 95% interval.

    These are of whole pieces, unless the comparison is at equal length, as `comparison.equal` is.

    Parameters
    ----------
    comparison : Comparison
        From `compare` or `compare_table`.
    measure : str
        One of those that were compared.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import melograph as mg
    >>> tunes = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(list("xxxyyy")))
    >>> axes = plot_comparison(mg.compare(tunes))
    >>> [label.get_text() for label in axes.get_yticklabels()]
    ['x', 'y']
    """
    check_choice("measure", measure, comparison.summary["measure"].unique(maintain_order=True).to_list())
    axes = axes_or_new(axes)
    summary = comparison.summary.filter(measure=measure)
    for place, row in enumerate(summary.iter_rows(named=True)):
        values = comparison.pieces.filter(label=row["label"])[measure]
        jitter = _JITTER_WIDTH * (np.arange(len(values)) * _GOLDEN_RATIO % 1 - 0.5)
        axes.plot(
            values,
            place + jitter,
            ".",
            color=colour_of(place),
            alpha=0.45,
            markersize=4,
            markeredgewidth=0,
            rasterized=len(values) > _MOST_VECTOR_POINTS_A_LABEL,
        )
        axes.plot([row["ci_low"], row["ci_high"]], [place, place], color="black", linewidth=2)
        axes.plot(row["mean"], place, "o", color="black", markerfacecolor="white", markersize=4)
    axes.set_yticks(range(summary.height), [plain(label, 24) for label in summary["label"]])
    # The first label goes at the top.
    basis = "at equal length" if comparison.length else "of whole pieces"
    axes.set(xlabel=f"{axis_title(measure)}, {basis}", ylim=(summary.height - 0.4, -0.6))
    return axes


def plot_profile(table: Frame, measure: str = "bits", axes: Axes | None = None) -> Axes:
    """What memory buys or costs: the fixed orders as a line, and the rules of variable order as diamonds.

    Parameters
    ----------
    table : Polars or pandas table
        From `order_profile`. If it has a column `label`, each label gets a colour.
    measure : str
        A column, such as "bits", "revisit_rate" or "nodes".
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> table = pl.DataFrame({"memory": ["order 1", "order 2", "idiom"], "bits": [2.5, 2.25, 2.0]})
    >>> plot_profile(table).lines[0].get_ydata().tolist()
    [2.5, 2.25]
    """
    frame = drawable(table, "memory", measure)
    axes = axes_or_new(axes)
    has_labels = "label" in frame.columns
    for place, rows in enumerate(frame.partition_by("label") if has_labels else [frame]):
        is_fixed = rows["memory"].str.starts_with("order").to_numpy()
        x = np.arange(rows.height)
        y = rows[measure].to_numpy()
        label = plain(rows["label"][0]) if has_labels else None
        axes.plot(x[is_fixed], y[is_fixed], "o-", color=colour_of(place), markersize=4, label=label)
        axes.plot(x[~is_fixed], y[~is_fixed], "D", color=colour_of(place), markersize=5)
        axes.set_xticks(x, rows["memory"], rotation=40, ha="right")
    if has_labels:
        axes.legend(frameon=False, fontsize=8)
    axes.set_ylabel("held-out cost (bits a note)" if measure == "bits" else axis_title(measure))
    return axes
