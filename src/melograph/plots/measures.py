"""Measures against their nulls, against each other, by label and through time."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from melograph._util.errors import MelographError
from melograph.measures.compare import Comparison
from melograph.plots.canvas import COLOURS, MARKERS, MUTED, axes_or_new, axis_title, plain

_MOST_IN_LEGEND = 24
_MOST_AMONG_POINTS = 8


def plot_scatter(
    table: pl.DataFrame, x: str, y: str, axes: Axes | None = None, *, diagonal: bool = False
) -> Axes:
    """A point for each row, coloured by label. `diagonal` adds the line y = x."""
    axes = axes_or_new(axes)
    groups = table.with_columns(pl.col("label").fill_null("no label")).sort("label").partition_by("label")
    for place, rows in enumerate(groups):
        colour = COLOURS[place % len(COLOURS)] if len(groups) > 1 else MUTED
        style: dict[str, Any] = {"color": colour, "marker": MARKERS[place % len(MARKERS)]}
        size = 3 if table.height > 100 else 6
        name = plain(rows["label"][0], 24)
        axes.plot(
            rows[x],
            rows[y],
            ls="",
            ms=size,
            mew=0,
            alpha=0.7,
            label=name,
            rasterized=table.height > 5000,
            **style,
        )
    if diagonal:
        limits = (min(axes.get_xlim()[0], axes.get_ylim()[0]), max(axes.get_xlim()[1], axes.get_ylim()[1]))
        axes.plot(limits, limits, color=MUTED, ls="--", lw=0.8, zorder=0)
        axes.set(xlim=limits, ylim=limits)
    if 1 < len(groups) <= _MOST_IN_LEGEND:
        # A long legend would cover the points.
        below = {"ncols": 3, "loc": "upper center", "bbox_to_anchor": (0.5, -0.15)}
        position: dict[str, Any] = below if len(groups) > _MOST_AMONG_POINTS else {}
        axes.legend(frameon=False, fontsize=8, markerscale=6 / size, **position)
    axes.set(xlabel=axis_title(x), ylabel=axis_title(y))
    return axes


def plot_nulls(
    table: pl.DataFrame, measure: str = "entropy", model: str = "random", axes: Axes | None = None
) -> Axes:
    """Each real value over the mean of its nulls, from `analyze(..., nulls=N)`."""
    if f"{measure}_{model}" not in table.columns:
        raise MelographError(f"the table has no {model} nulls of {measure}: analyze with nulls first")
    axes = plot_scatter(table, f"{measure}_{model}", measure, axes, diagonal=True)
    axes.set(xlabel=f"{axis_title(measure)}, {model} nulls", ylabel=f"{axis_title(measure)}, real")
    return axes


def plot_course(
    table: pl.DataFrame, measure: str = "entropy", axes: Axes | None = None, *, over: str = "stop"
) -> Axes:
    """A line for each piece: through time, from `analyze_windows`, or `over="eta"` from a sweep."""
    axes = axes_or_new(axes, (7, 3.2))
    pieces = table.partition_by("piece")
    few = len(pieces) <= len(COLOURS)
    for place, rows in enumerate(pieces):
        style = (
            {"color": COLOURS[place], "label": plain(rows["piece"][0], 30)}
            if few
            else {"color": MUTED, "alpha": 0.3}
        )
        axes.plot(
            rows[over], rows[measure], marker="." if rows.height < 30 else "", lw=1.4 if few else 0.6, **style
        )
    if few and len(pieces) > 1:
        axes.legend(frameon=False, fontsize=8)
    axes.set(xlabel="end of window (quarter notes)" if over == "stop" else over, ylabel=axis_title(measure))
    return axes


def plot_comparison(comparison: Comparison, measure: str = "entropy", axes: Axes | None = None) -> Axes:
    """Each label's pieces, with their mean and its 95% interval."""
    axes = axes_or_new(axes)
    summary = comparison.summary.filter(measure=measure)
    for place, row in enumerate(summary.iter_rows(named=True)):
        values = comparison.pieces.filter(label=row["label"])[measure]
        jitter = (np.arange(len(values)) * 0.618034 % 1 - 0.5) * 0.6
        colour = COLOURS[place % len(COLOURS)]
        axes.plot(
            values, place + jitter, ".", color=colour, alpha=0.45, ms=4, mew=0, rasterized=len(values) > 2000
        )
        axes.plot([row["ci_low"], row["ci_high"]], [place] * 2, color="black", lw=2)
        axes.plot(row["mean"], place, "o", color="black", mfc="white", ms=4)
    axes.set_yticks(range(summary.height), [plain(label, 24) for label in summary["label"]])
    axes.set(xlabel=axis_title(measure), ylim=(summary.height - 0.4, -0.6))
    return axes


def plot_profile(table: pl.DataFrame, measure: str = "bits", axes: Axes | None = None) -> Axes:
    """A column of `order_profile` for the fixed orders, joined, and the rules; a colour for each label, if any."""
    axes = axes_or_new(axes)
    for place, rows in enumerate(table.partition_by("label") if "label" in table.columns else [table]):
        fixed, colour = rows["memory"].str.starts_with("order").to_numpy(), COLOURS[place % len(COLOURS)]
        x, y = np.arange(rows.height), rows[measure].to_numpy()
        axes.plot(
            x[fixed],
            y[fixed],
            "o-",
            color=colour,
            ms=4,
            label=plain(rows["label"][0]) if "label" in rows else None,
        )
        axes.plot(x[~fixed], y[~fixed], "D", color=colour, ms=5)
        axes.set_xticks(x, rows["memory"], rotation=40, ha="right")
    if "label" in table.columns:
        axes.legend(frameon=False, fontsize=8)
    axes.set_ylabel("held-out cost (bits a note)" if measure == "bits" else axis_title(measure))
    return axes
