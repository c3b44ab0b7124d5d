"""Counterpoint: stacked layers, voices with arrows of transfer, and entries on the piano roll."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import FancyArrowPatch, Patch, Polygon

from melograph._util.arrays import Array, changes, distinct, positions_of
from melograph._util.errors import MelographError
from melograph._util.frames import Frame
from melograph.features.lines import only_lines
from melograph.graphs.build import GraphSource, graph
from melograph.graphs.layout import display_names
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.measures.multiplex import in_main_layer
from melograph.plots.canvas import COLOURS, MUTED, axes_or_new, colour_of, drawable, plain
from melograph.plots.rolls import roll
from melograph.stats.intervals import SIGNIFICANCE

# Each layer is a ring seen from above and aside: its half depth, and the distance to the next, for a half width of 1.
_DEPTH = 0.32
_SPACING = 1.0
_POINTS_A_RING = 200
_MOST_LAYERS = 12
# Of the edges between layers, only so many of the commonest are drawn.
_MOST_BETWEEN = 80
_MOST_NAMED = 48
# With more arrows than this, only the strongest are drawn; with more than the second number, none is labelled.
_MOST_ARROWS = 40
_MOST_LABELLED_ARROWS = 8
_FORM_SIGNS = {
    "real": "",
    "tonal": "t",
    "inverted": "inv",
    "augmented": "aug",
    "diminished": "dim",
    "inverted augmented": "inv aug",
}
_MOST_LABELLED_ENTRIES = 60
_GREY = "#C8C8C8"


def plot_layers(graphs: GraphSource, axes: Axes | None = None) -> Axes:
    """One graph's layers as rings above each other, with the commonest edges between them in grey.

    Parameters
    ----------
    graphs : Graphs or LayeredSequences
        Of one piece, from `layered`. Stray lines are left out, and of many layers the 12 fullest are drawn.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import melograph as mg
    >>> duet = pl.DataFrame({"part": [0, 0, 1], "pitch": [72, 74, 48], "onset": [0, 1, 0], "duration": [1, 1, 2]})
    >>> sorted(text.get_text() for text in plot_layers(mg.layered(duet)).texts)
    ['C3', 'C5', 'D5', 'line 0', 'line 1']
    """
    network = graph(graphs).only()
    if network.layering is None:
        raise MelographError("this graph has no layers; `layers` gives it some")
    network = network.keep(nodes=in_main_layer(network))
    use = np.bincount(network.layer_of_nodes, network.visits)
    network = network.keep(
        nodes=np.isin(network.layer_of_nodes, np.argsort(-use, kind="stable")[:_MOST_LAYERS])
    )
    layers, level = distinct(network.layer_of_nodes)
    axes = axes_or_new(axes, (7, 1 + 1.7 * len(layers)))
    places = _on_rings(level)
    colours = to_rgba_array([colour_of(place) for place in range(len(layers))])

    assert network.layering is not None
    for place, name in enumerate(network.layering.names(layers)):
        corners = np.array([(-1.3, -1.3), (1.1, -1.3), (1.3, 1.3), (-1.1, 1.3)]) * (1, _DEPTH) - (
            0,
            _SPACING * place,
        )
        axes.add_patch(Polygon(corners, facecolor=colours[place], alpha=0.08, zorder=0))
        title = name if network.layering.views else f"line {name}"
        axes.text(-1.32, -_SPACING * place, title, ha="right", va="center", color=colours[place])

    between = np.flatnonzero(network.is_between)
    between = between[np.argsort(-network.counts[between], kind="stable")[:_MOST_BETWEEN]]
    within = np.flatnonzero(~network.is_between)
    grey = to_rgba_array([MUTED] * len(between)) if len(between) else np.zeros((0, 4))
    for edges, shades, most in (
        (between, grey, 0.35),
        (within, colours[level[network.sources[within]]], 0.9),
    ):
        weight = network.counts[edges] / network.counts[edges].max(initial=1)
        shades[:, 3] = most * (0.3 + 0.7 * weight)
        lines = np.stack((places[network.sources[edges]], places[network.targets[edges]]), axis=1)
        axes.add_collection(LineCollection(list(lines), colors=shades, linewidths=0.4 + 2.2 * weight))

    sizes = 8 + 70 * np.sqrt(network.visits / network.visits.max(initial=1))
    axes.scatter(
        places[:, 0], places[:, 1], sizes, colours[level], edgecolors="white", linewidths=0.5, zorder=3
    )
    is_named = np.bincount(level)[level] <= _MOST_NAMED
    outward = (places + np.outer(level, (0, _SPACING))) * (0.09, 0.18)
    for (x, y), name in zip(
        (places + outward)[is_named], np.array(display_names(network))[is_named], strict=True
    ):
        axes.text(x, y, plain(name, 16), ha="center", va="center", fontsize=6, zorder=4)
    axes.set(xlim=(-1.6, 1.4), ylim=(-_SPACING * (len(layers) - 0.5), _SPACING / 2))
    axes.set_title(plain(network.pieces["piece"][0]))
    axes.set_axis_off()
    return axes


def _on_rings(level: Array) -> Array:
    """Shape (nodes, 2): each layer's nodes from low to high, clockwise from the front and evenly spaced round its ring."""
    turns = positions_of(changes(level)) / np.bincount(level)[level]
    angles = np.linspace(0, 2 * np.pi, _POINTS_A_RING)
    ring = np.column_stack((-np.sin(angles), -_DEPTH * np.cos(angles)))
    way_round = np.append(0, np.cumsum(np.linalg.norm(np.diff(ring, axis=0), axis=1)))
    x, y = (np.interp(turns * way_round[-1], way_round, along) for along in ring.T)
    return np.column_stack((x, y - _SPACING * level))


def plot_transfer(pairs: Frame, axes: Axes | None = None) -> Axes:
    """The voices round a circle, with an arrow from each source to the target that saves bits by it.

    An arrow's width grows with the transfer. It is blue if that is above the slides at p < 0.05, and then has the lag
    and interval of any imitation beside it.

    Parameters
    ----------
    pairs : Polars or pandas table
        One piece's rows of `Counterpoint.pairs`.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> canon = {"piece": "a", "source": [0], "target": 1, "transfer": 2.0, "transfer_p": 0.01, "lag": 4.0, "interval": 7}
    >>> [text.get_text() for text in plot_transfer(pl.DataFrame(canon)).texts]
    ['0', '1', '2.00 bits\\nlag 4, +7']
    """
    table = drawable(pairs, "piece", "source", "target", "transfer", "transfer_p", "lag", "interval")
    if table["piece"].n_unique() != 1:
        raise MelographError(f"arrows of transfer show one piece, not {table['piece'].n_unique()}")
    axes = axes_or_new(axes, (5, 5))
    axes.set(xlim=(-1.4, 1.4), ylim=(-1.3, 1.3), aspect="equal")
    axes.set_title(plain(table["piece"][0], 40))
    axes.set_axis_off()
    measured = table.fill_nan(None).drop_nulls("transfer")
    if measured.is_empty():
        axes.text(0, 0, "no two voices to relate", ha="center", color=MUTED)
        return axes

    lines = sorted({*measured["source"], *measured["target"]})
    angles = 2 * np.pi * np.arange(len(lines)) / len(lines)
    places = dict(zip(lines, np.column_stack((np.sin(angles), np.cos(angles))), strict=True))
    disc = {"boxstyle": "circle", "facecolor": "white", "edgecolor": "black"}
    for line, (x, y) in places.items():
        axes.text(
            x, y, f"{line:.0f}", ha="center", va="center", bbox=disc, fontsize=min(12, 200 / len(lines))
        )

    arrows = measured.filter(pl.col("transfer") > 0).sort("transfer").tail(_MOST_ARROWS)
    arrows = arrows.with_columns(is_clear=(pl.col("transfer_p") < SIGNIFICANCE).fill_null(False))
    for arrow in arrows.iter_rows(named=True):
        start, end = places[arrow["source"]], places[arrow["target"]]
        width = 0.6 + 4 * np.sqrt(min(arrow["transfer"] / 2, 1))
        style: dict[str, Any] = {
            "arrowstyle": "-|>",
            "connectionstyle": "arc3,rad=0.2",
            "shrinkA": 13,
            "shrinkB": 13,
        }
        colour = COLOURS[0] if arrow["is_clear"] else _GREY
        axes.add_patch(
            FancyArrowPatch(start, end, color=colour, linewidth=width, mutation_scale=9 + 2 * width, **style)
        )
        rivals = arrows["is_clear"].sum() if arrow["is_clear"] else len(arrows)
        if rivals <= _MOST_LABELLED_ARROWS:
            words = f"{arrow['transfer']:.2f} bits"
            if arrow["lag"] is not None:
                words += f"\nlag {arrow['lag']:g}, {arrow['interval']:+.0f}"
            # Two fifths of the way along the curve, where crossing arrows are apart.
            x, y = start + 0.4 * (end - start) + 0.096 * (end - start)[::-1] * (1, -1)
            paper = {"facecolor": "white", "edgecolor": "none", "alpha": 0.85, "pad": 1}
            axes.text(x, y, words, ha="center", va="center", fontsize=7, bbox=paper)
    key = [Patch(color=COLOURS[0], label="above slid voices"), Patch(color=_GREY, label="not clearly so")]
    axes.legend(
        handles=key, loc="upper center", bbox_to_anchor=(0.5, 0.06), ncols=2, frameon=False, fontsize=8
    )
    return axes


def plot_entries(corpus: CorpusLike, entries: Frame, axes: Axes | None = None) -> Axes:
    """A piano roll in grey, with each entry in the colour of its voice and marked with its form.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
        One piece.
    entries : Polars or pandas table
        From `entries`, with its default lines. Rows of other pieces are passed over.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import melograph as mg
    >>> tune = pl.DataFrame({"pitch": [60, 58, 57, 60, 59, 67, 65, 64, 67, 66]})
    >>> [text.get_text() for text in plot_entries(tune, mg.entries(tune, subject="Bb3 A3 C4 B3")).texts]
    ['S', 'S']
    """
    notes = only_lines(as_corpus(corpus), "voices").table()
    found = drawable(entries, "piece", "subject", "line", "onset", "duration", "form", "stretto")
    found = found.filter(piece=notes["piece"][0])
    axes = axes_or_new(axes, (12, 3.6))
    bars, starts = roll(notes, axes)
    colours = np.full(notes.height, _GREY)
    lines = sorted(set(found["line"]))
    for entry in found.iter_rows(named=True):
        is_in_time = pl.col("onset").is_between(
            entry["onset"], entry["onset"] + entry["duration"], closed="left"
        )
        own = np.flatnonzero(notes.select(is_in_time & (pl.col("line") == entry["line"])).to_series())
        colour = colour_of(lines.index(entry["line"]))
        colours[own] = colour
        pitches = notes["pitch"].to_numpy()[own]
        axes.plot(starts[own], pitches, color=colour, linewidth=0.7, alpha=0.8)
        if len(own) and found.height <= _MOST_LABELLED_ENTRIES:
            name = f"S{entry['subject'] or ''} {_FORM_SIGNS[entry['form']]}".strip() + "*" * entry["stretto"]
            axes.text(
                starts[own[0]],
                pitches[:3].max() + 1,
                name,
                color=colour,
                fontsize=7,
                fontweight="bold",
                va="bottom",
            )
    bars.set_facecolor(colours.tolist())
    swatches = [
        Patch(color=colour_of(place), label=f"line {line}") for place, line in enumerate(lines[:_MOST_LAYERS])
    ]
    if swatches:
        signs = "t: tonal\n*: stretto"
        axes.legend(
            handles=swatches,
            title=signs,
            title_fontsize=8,
            frameon=False,
            fontsize=8,
            loc="upper left",
            bbox_to_anchor=(1, 1),
        )
    return axes
