"""What all figures share: colours, plain text, axis titles, panels and saving."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil, log2
from string import ascii_lowercase
from threading import Lock

import polars as pl
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from melograph._util.errors import MelographError, UsageError, check_at_least
from melograph._util.files import PathLike, atomic, output_suffix
from melograph._util.frames import Frame, as_polars
from melograph.choices import FIGURE_SUFFIXES
from melograph.measures.catalogue import measure_in_words, unit_of

# A function that draws on the axes that it is given.
Panel = Callable[[Axes], object]

# Okabe and Ito's palette, which people with the common kinds of colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#444444")
# Nine markers and seven colours give 63 different pairs.
MARKERS = "osD^v<>Pp"
MUTED = "#666666"
# Matplotlib's settings are global, so figures are saved under them one at a time.
SAVING = Lock()

# A sheet of figures, in inches: it fits the width of a page.
_SHEET_WIDTH = 10
_SHEET_ROW_HEIGHT = 3.6
_SHEET_TITLE_HEIGHT = 0.4
_SHEET_COLUMNS = 2
_DOTS_AN_INCH = 150
_MOST_BARS_MARKED = 16


def colour_of(place: int) -> str:
    """The colour of the series at this place. The palette repeats."""
    return COLOURS[place % len(COLOURS)]


def marker_of(place: int) -> str:
    """The marker of the series at this place."""
    return MARKERS[place % len(MARKERS)]


def plain(text: object, most: int = 60) -> str:
    """Users' text, with nothing that Matplotlib would read as mathematics or hide from a legend.

    Text of more than `most` characters keeps its end, which is where the names of files differ.

    >>> plain("chorales/bwv66.6.mxl", 14)
    '...bwv66.6.mxl'
    """
    words = " ".join(str(text).split())
    if len(words) > most:
        words = "..." + words[len("...") - most :]
    if words.startswith("_"):
        words = " " + words
    return words.replace("$", r"\$")


def axis_title(measure: str) -> str:
    """A column's name in words, with its unit if it has one.

    >>> axis_title("kl_divergence")
    'KL divergence (bits)'
    """
    name = measure_in_words(measure)
    unit = unit_of(measure)
    return f"{name} ({unit})" if unit else name


def mark_bars(axes: Axes, places: pl.Series, bars: pl.Series, title: str = "bar") -> None:
    """Number the bottom axis by the bars of the score, given the bar at each of some places along it.

    A bar is marked at the first of its places. Where repeats are played out, its number may come again.
    """
    marks = pl.DataFrame({"place": places, "bar": bars}).drop_nulls().sort("place", maintain_order=True)
    marks = marks.filter(pl.col("bar").ne_missing(pl.col("bar").shift()))
    # Phrases go in fours, so bars 1, 5, 9 are marked, or every eighth bar, and so on.
    every = 2 ** max(ceil(log2(max(marks.height, 1) / _MOST_BARS_MARKED)), 0)
    regular = marks.filter((pl.col("bar") - 1) % every == 0)
    # Windows may step over the regular bars, or hit them too often.
    is_even = _MOST_BARS_MARKED / 3 <= regular.height <= 1.5 * _MOST_BARS_MARKED
    marks = regular if is_even else marks.gather_every(every)
    axes.set_xticks(marks["place"], marks["bar"].cast(pl.String))
    axes.set_xlabel(title)


def drawable(table: Frame, *columns: str) -> pl.DataFrame:
    """A Polars or pandas table as Polars, if it has rows and these columns."""
    frame = as_polars(table)
    if frame.is_empty():
        raise MelographError("the table has no rows, so there is nothing to draw")
    missing = [name for name in columns if name not in frame.columns]
    if missing:
        raise UsageError(f"this plot needs the column(s) {', '.join(missing)}, which the table lacks")
    return frame


def axes_or_new(axes: Axes | None, size: tuple[float, float] = (5.5, 4.5)) -> Axes:
    """These axes, or those of a new figure of `size` inches, with no frame at the top and the right."""
    if axes is None:
        axes = Figure(size, layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def panels(draw: Sequence[Panel], columns: int = 3, size: tuple[float, float] = (4.6, 4.0)) -> Figure:
    """A figure with a panel for each function.

    Parameters
    ----------
    draw : list of functions
        Each takes Matplotlib axes and draws on them.
    columns : int
        The most panels in a row.
    size : (float, float)
        The width and height of one panel, in inches.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> line = lambda axes: axes.plot([0, 1])
    >>> panels([line] * 3, columns=2, size=(4, 3)).get_size_inches().tolist()
    [8.0, 6.0]
    """
    check_at_least("the number of panels", len(draw), 1)
    check_at_least("`columns`", columns, 1)
    columns = min(columns, len(draw))
    rows = ceil(len(draw) / columns)
    width, height = size
    figure = Figure((width * columns, height * rows), layout="constrained")
    _fill(figure, draw, columns)
    return figure


def sheet(figures: Mapping[str, Sequence[Panel]]) -> Figure:
    """Titled figures one above the other, each with lettered panels in two columns."""
    heights = [
        _SHEET_TITLE_HEIGHT + _SHEET_ROW_HEIGHT * ceil(len(draw) / _SHEET_COLUMNS)
        for draw in figures.values()
    ]
    whole = Figure((_SHEET_WIDTH, sum(heights)), layout="constrained")
    parts = whole.subfigures(len(figures), squeeze=False, height_ratios=heights)[:, 0]
    for part, (title, draw) in zip(parts, figures.items(), strict=True):
        part.suptitle(title, fontweight="bold")
        all_axes = _fill(part, draw, min(_SHEET_COLUMNS, len(draw)))
        for letter, axes in zip(ascii_lowercase, all_axes, strict=False):
            axes.set_title(f"({letter})", loc="left", fontsize=10)
    return whole


def _fill(figure: FigureBase, draw: Sequence[Panel], columns: int) -> list[Axes]:
    """Draw the panels on a grid, row by row."""
    rows = ceil(len(draw) / columns)
    all_axes = [figure.add_subplot(rows, columns, place + 1) for place in range(len(draw))]
    for panel, axes in zip(draw, all_axes, strict=True):
        panel(axes)
    _share_legend(figure, all_axes)
    return all_axes


def _share_legend(figure: FigureBase, all_axes: list[Axes]) -> None:
    """Where several panels of lines or points have the same legend, show it once, at the side."""
    legends = {axes: legend for axes in all_axes if (legend := axes.get_legend())}
    wordings = {tuple(axes.get_legend_handles_labels()[1]) for axes in legends}
    if len(legends) < 2 or len(wordings) > 1:
        return
    first = next(iter(legends))
    if not first.lines:
        return
    figure.legend(*first.get_legend_handles_labels(), loc="outside right upper", frameon=False, fontsize=8)
    for legend in legends.values():
        legend.remove()


def write_figure(drawing: Figure | Axes, path: PathLike) -> None:
    """Write a figure as PNG, SVG or PDF.

    Parameters
    ----------
    drawing : Figure or Axes
        Axes stand for the whole figure that holds them.
    path : path
        Its suffix chooses the format.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "line.pdf")
    ...     write_figure(panels([lambda axes: axes.plot([0, 1])]), path)
    ...     path.read_bytes()[:4]
    b'%PDF'
    """
    kind = output_suffix(path, FIGURE_SUFFIXES).removeprefix(".")
    figure = drawing.get_figure(root=True)
    assert figure is not None
    # Text stays text in SVG and PDF (42 is TrueType), so that it can be searched and edited.
    with SAVING, atomic(path) as scratch, rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        figure.savefig(scratch, format=kind, dpi=_DOTS_AN_INCH)
