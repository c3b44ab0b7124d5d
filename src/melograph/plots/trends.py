"""Measures through history, and through the average piece."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from melograph._util.errors import MelographError, check_choice
from melograph.comparison.course import Course
from melograph.comparison.trend import Trend
from melograph.comparison.words import amount, p_in_words
from melograph.plots.canvas import COLOURS, MUTED, axes_or_new, axis_title, colour_of, plain
from melograph.stats.intervals import SIGNIFICANCE

_SIZE = (7.5, 3.6)
_MOST_VECTOR_POINTS = 5000
# The room that a composer's name takes, as shares of the axes: for each letter across, and up.
_LETTER_WIDTH = 0.0105
_NAME_HEIGHT = 0.05
# Of the edges that rose most and of those that fell most, so many each.
_EDGES_EACH_WAY = 6
_MOST_LABELS = 12


def plot_trend(trend: Trend, measure: str = "entropy", axes: Axes | None = None) -> Axes:
    """A timeline: the works, their composers' means, the smooth curve with its band, and any change point.

    Within composers or other groups, each group is moved to the common level, so that only its own change shows.

    Parameters
    ----------
    trend : Trend
    measure : str
        One of those that were followed.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import melograph as mg
    >>> table = pl.DataFrame({"piece": list("abcd"), "date": [1700, 1710, 1720, 1730], "span": [5, 8, 9, 11]})
    >>> plot_trend(mg.trend_table(table, "span"), "span").get_xlabel()
    'year'
    """
    check_choice("measure", measure, trend.summary["measure"].to_list())
    axes = axes_or_new(axes, _SIZE)
    found = trend.summary.filter(measure=measure).row(0, named=True)
    curve = trend.curves.filter(measure=measure)
    works = trend.works.with_columns(value=measure)
    if trend.within is not None:
        works = works.filter(pl.n_unique("time").over(trend.within) > 1)
        level = curve["value"].mean()
        works = works.with_columns(pl.col("value") - pl.mean("value").over(trend.within) + level)

    shows_composers = found["unit"] in ("composer", "label") and trend.within != found["unit"]
    dots: dict[str, Any] = {
        "color": MUTED,
        "alpha": 0.3 if shows_composers else 0.6,
        "rasterized": works.height > _MOST_VECTOR_POINTS,
    }
    half_range = (works["year_to"] - works["year_from"]) / 2
    axes.hlines(works["value"], works["time"] - half_range, works["time"] + half_range, linewidth=0.5, **dots)
    axes.plot(works["time"], works["value"], ".", markersize=4, markeredgewidth=0, **dots)
    band = curve.select("time", "ci_low", "ci_high").fill_null(np.nan).to_numpy().T
    axes.fill_between(*band, color=COLOURS[0], alpha=0.18, linewidth=0)
    axes.plot(curve["time"], curve["value"], color=COLOURS[0], linewidth=2)

    for time in trend.changes.filter(pl.col("p") < SIGNIFICANCE / trend.summary.height, measure=measure)[
        "time"
    ]:
        axes.axvline(time, color=COLOURS[3], linestyle="--", linewidth=1)
    if shows_composers:
        _name_composers(works, found["unit"], axes)
    title = f"{amount(found['slope'], measure, '+.2g')} a decade"
    if found["ci_low"] is not None:
        title += (
            f" (95% interval {found['ci_low']:+.2g} to {found['ci_high']:+.2g}; {p_in_words(found['p'])})"
        )
    axes.set_title(title, loc="right", fontsize=8, color=MUTED)
    axes.set(xlabel=trend.axis, ylabel=plain(axis_title(measure)))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    return axes


def _name_composers(works: pl.DataFrame, column: str, axes: Axes) -> None:
    """Mark each composer's mean, and name as many as have room, those with most pieces first."""
    means = works.drop_nulls(column).group_by(column).agg(pl.mean("time", "value"), pl.sum("pieces"))
    means = means.sort("pieces", column, descending=[True, False])
    axes.plot(means["time"], means["value"], "o", color="black", markerfacecolor="white", markersize=4)
    axes.autoscale_view()
    to_shares = axes.transLimits.transform
    taken: list[tuple[float, float, float]] = []
    for name, time, value in zip(_surnames(means[column]), means["time"], means["value"], strict=True):
        across, up = to_shares((time, value))
        reach = _LETTER_WIDTH * len(name) / 2
        if all(abs(across - x) > reach + other or abs(up - y) > _NAME_HEIGHT for x, y, other in taken):
            taken.append((across, up, reach))
            place: dict[str, Any] = {
                "xytext": (0, 3),
                "textcoords": "offset points",
                "ha": "center",
                "va": "bottom",
            }
            axes.annotate(plain(name, 24), (time, value), fontsize=6.5, **place)


def _surnames(names: pl.Series) -> list[str]:
    """Such as "Chopin", and "C. Schumann" where two share a surname."""
    turned = names.str.replace_all("_", " ").str.replace(r"\(.*", "").str.replace(r"^([^,]*),(.*)$", "$2 $1")
    words = [name.split() or [name] for name in turned]
    surnames = [name[-1] for name in words]
    return [
        name[-1]
        if surnames.count(name[-1]) == 1
        else "".join(f"{word[0]}." for word in name[:-1]) + f" {name[-1]}"
        for name in words
    ]


def plot_edge_trends(trend: Trend, axes: Axes | None = None) -> Axes:
    """The edges that rose and fell most, with 95% intervals. Filled marks hold at a false discovery rate of 5%.

    Parameters
    ----------
    trend : Trend
        From `trend`.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import melograph as mg
    >>> songs = mg.read("corpus:kinder")[:8].with_columns(date=pl.Series(range(1800, 1880, 10)).cast(pl.String))
    >>> len(plot_edge_trends(mg.trend(songs, preset="melody")).get_yticks())
    12
    """
    if trend.edges is None or trend.edges.is_empty():
        raise MelographError("this trend has no edges to draw")
    axes = axes_or_new(axes)
    place = pl.int_range(pl.len())
    edges = trend.edges.filter((place < _EDGES_EACH_WAY) | (place >= pl.len() - _EDGES_EACH_WAY))
    for row, edge in enumerate(edges.iter_rows(named=True)):
        colour = COLOURS[0] if edge["slope"] > 0 else COLOURS[3]
        is_clear = edge["q"] is not None and edge["q"] < SIGNIFICANCE
        axes.plot([edge["ci_low"], edge["ci_high"]], [row, row], color=colour)
        axes.plot(edge["slope"], row, "o", color=colour, markerfacecolor=colour if is_clear else "white")
    names = [
        f"{plain(source, 20)} \N{RIGHTWARDS ARROW} {plain(target, 20)}"
        for source, target in edges["source", "target"].rows()
    ]
    axes.axvline(0, color=MUTED, linewidth=0.8, zorder=0)
    axes.set_yticks(range(edges.height), names, fontsize=8)
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="change a decade in the share of transitions", ylim=(edges.height - 0.4, -0.6))
    return axes


def plot_mean_course(course: Course, measure: str = "entropy", axes: Axes | None = None) -> Axes:
    """For each label, a line through its average piece, with a 95% band. Up to 12 of the largest labels are drawn.

    Parameters
    ----------
    course : Course
    measure : str
        One of those that were followed.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import melograph as mg
    >>> [line.get_label() for line in plot_mean_course(mg.course("corpus:kinder", length=12)).lines]
    ['kinder']
    """
    check_choice("measure", measure, course.curves["measure"].unique(maintain_order=True).to_list())
    axes = axes_or_new(axes)
    curves = course.curves.filter(measure=measure)
    largest = (
        curves.filter(position=0).sort("pieces", descending=True, maintain_order=True).head(_MOST_LABELS)
    )
    drawn = curves.filter(pl.col("label").is_in(largest["label"].to_list())).partition_by("label")
    for place, rows in enumerate(drawn):
        band = rows.select("position", "ci_low", "ci_high").fill_null(np.nan).to_numpy().T
        axes.fill_between(*band, color=colour_of(place), alpha=0.15, linewidth=0)
        dashes = "-" if place < len(COLOURS) else "--"
        axes.plot(
            rows["position"], rows["mean"], dashes, color=colour_of(place), label=plain(rows["label"][0], 24)
        )
    if len(drawn) > 1:
        axes.legend(frameon=False, fontsize=8)
    axes.set_xticks([0, 0.5, 1], ["start", "middle", "end"])
    axes.set(xlabel="place in the piece", ylabel=axis_title(measure), xlim=(0, 1))
    return axes
