"""What all figures share: colours, plain text, axis titles and saving."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil
from string import ascii_lowercase

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase

from melograph._util.files import PathLike, atomic, output_suffix
from melograph.choices import FIGURE_SUFFIXES
from melograph.measures.catalogue import MEASURES

# Okabe and Ito's palette, which people with the common kinds of colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#444444")
MARKERS = "osD^v<>Pp"
MUTED = "#666666"


def plain(text: object, most: int = 60) -> str:
    """Users' text, with nothing that Matplotlib would read as mathematics or hide from a legend."""
    words = " ".join(str(text).split())
    words = words if len(words) <= most else f"...{words[3 - most :]}"
    return (" " * words.startswith("_") + words).replace("$", r"\$")


def axis_title(measure: str) -> str:
    name = measure.replace("kl_", "KL ").replace("_", " ")
    unit = MEASURES[measure].unit if measure in MEASURES else ""
    return name + f" ({unit})" * bool(unit)


def axes_or_new(axes: Axes | None, size: tuple[float, float] = (5.5, 4.5)) -> Axes:
    axes = axes or Figure(size, layout="constrained").add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def panels(
    draw: Sequence[Callable[[Axes], object]], columns: int = 3, size: tuple[float, float] = (4.6, 4.0)
) -> Figure:
    """A figure with a panel for each function."""
    columns = min(columns, len(draw))
    figure = Figure((size[0] * columns, size[1] * ceil(len(draw) / columns)), layout="constrained")
    _fill(figure, draw, columns)
    return figure


def sheet(figures: Mapping[str, Sequence[Callable[[Axes], object]]]) -> Figure:
    """Titled figures one above the other, each with lettered panels in two columns."""
    heights = [0.4 + 3.6 * ceil(len(draw) / 2) for draw in figures.values()]
    whole = Figure((10, sum(heights)), layout="constrained")
    parts = whole.subfigures(len(figures), squeeze=False, height_ratios=heights)[:, 0]
    for part, (title, draw) in zip(parts, figures.items(), strict=True):
        part.suptitle(title, fontweight="bold")
        for letter, axes in zip(ascii_lowercase, _fill(part, draw, min(2, len(draw))), strict=False):
            axes.set_title(f"({letter})", loc="left", fontsize=10)
    return whole


def _fill(figure: FigureBase, draw: Sequence[Callable[[Axes], object]], columns: int) -> list[Axes]:
    """Draw panels, and move a legend that several share out to the side."""
    all_axes = [figure.add_subplot(ceil(len(draw) / columns), columns, i + 1) for i in range(len(draw))]
    for one, axes in zip(draw, all_axes, strict=True):
        one(axes)
    legends = [axes for axes in all_axes if axes.get_legend()]
    if (
        len(legends) > 1
        and len({tuple(axes.get_legend_handles_labels()[1]) for axes in legends}) == 1
        and legends[0].lines
    ):
        figure.legend(
            *legends[0].get_legend_handles_labels(), loc="outside right upper", frameon=False, fontsize=8
        )
        for axes in legends:
            axes.get_legend().remove()  # type: ignore[union-attr]
    return all_axes


def write_figure(drawing: Figure | Axes, path: PathLike) -> None:
    """Write PNG, SVG or PDF, by the suffix of `path`."""
    kind = output_suffix(path, FIGURE_SUFFIXES)[1:]
    figure = drawing.get_figure(root=True)
    assert figure is not None
    with atomic(path) as scratch, rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
        figure.savefig(scratch, format=kind, dpi=150)
