"""One graph as a network, or as its 12 x 12 table."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from scipy.spatial import KDTree

from melograph._util.arrays import Array
from melograph._util.errors import MelographError
from melograph.features.views import view_named
from melograph.graphs.graphs import Graphs
from melograph.graphs.layout import display_names, positions
from melograph.plots.canvas import MUTED, axes_or_new, plain

MAX_DRAWN_EDGES = 50_000
_NAMED_NODES = 120
_MARKS = {"not promoted": "#DDDDDD", "informative": "#56B4E9", "idiom": "#E69F00", "both": "#CC79A7"}


def plot_network(graphs: Graphs, axes: Axes | None = None) -> Axes:
    """Nodes are sized and coloured by degree; an edge's width grows with its count."""
    if len(graphs.only().targets) > MAX_DRAWN_EDGES:
        raise MelographError(f"a drawing is limited to {MAX_DRAWN_EDGES:,} edges; write GraphML instead")
    axes = axes_or_new(axes, (7, 7))
    places, size = positions(graphs), len(graphs.contexts)
    degree = np.bincount(np.concatenate((graphs.sources, graphs.targets)), minlength=size)
    share = degree / max(degree.max(initial=0), 1)
    room = np.median(KDTree(places).query(places, 2)[0][:, 1]) if size > 1 else 1
    radius = min(0.13, 0.4 * room) * (0.65 + 0.35 * np.sqrt(share))
    radius = np.maximum(radius, 0.008)
    weight = graphs.counts / graphs.counts.max(initial=1)
    curves = _curves(
        places[graphs.sources], places[graphs.targets], radius[graphs.sources], radius[graphs.targets]
    )
    colours = np.column_stack((np.tile([0.2, 0.25, 0.35], (len(weight), 1)), 0.22 + 0.6 * np.sqrt(weight)))
    heading = curves[:, -1] - curves[:, -2]
    heading *= ((0.022 + 0.03 * weight) / np.maximum(np.linalg.norm(heading, axis=1), 1e-9))[:, None]
    wing = heading[:, ::-1] * [0.4, -0.4]
    heads = np.stack((curves[:, -1], curves[:, -1] - heading + wing, curves[:, -1] - heading - wing), axis=1)
    curves[:, -1] -= 0.5 * heading
    axes.add_collection(LineCollection(list(curves), colors=colours, linewidths=0.4 + 3.5 * weight))
    axes.add_collection(PolyCollection(list(heads), facecolors=colours, edgecolors="none"))
    turn = np.linspace(0, 2 * np.pi, 40)
    discs = places[:, None] + radius[:, None, None] * np.column_stack((np.cos(turn), np.sin(turn)))
    fills = colormaps["YlGnBu"](0.12 + 0.4 * share)
    if graphs.marks:
        kind = graphs.marks["informative"] + 2 * graphs.marks["idiom"]
        fills = to_rgba_array(list(_MARKS.values()))[kind]
        keys = [Patch(color=colour, label=name) for name, colour in _MARKS.items()]
        axes.legend(
            handles=keys, frameon=False, fontsize=8, ncols=4, loc="upper center", bbox_to_anchor=(0.5, 0)
        )
    axes.add_collection(
        PolyCollection(list(discs), facecolors=fills, edgecolors=MUTED, linewidths=0.5, zorder=3)
    )
    points = 0.4 * axes.get_window_extent().width * 72 / axes.figure.dpi
    for (x, y), name, r in zip(
        places, display_names(graphs) if size <= _NAMED_NODES else [], radius, strict=False
    ):
        axes.text(x, y, plain(name, 24), ha="center", va="center", fontsize=np.clip(r * points * 0.85, 5, 12))
    reach = 1.1 + radius.max(initial=0) * (2.3 if (graphs.sources == graphs.targets).any() else 1)
    axes.set(
        xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal", title=plain(graphs.pieces["piece"][0])
    )
    axes.set_axis_off()
    return axes


def _curves(start: Array, end: Array, start_radius: Array, end_radius: Array) -> Array:
    """Shape (edges, points, 2): arcs from rim to rim, bent so that opposite edges part; loops point outward."""
    loop = (start == end).all(axis=1, keepdims=True)
    outward = (start + 1e-9) / np.linalg.norm(start + 1e-9, axis=1, keepdims=True)
    span = np.linalg.norm(end - start, axis=1, keepdims=True)
    # Short edges swing wide, or they would hide behind the nodes between their ends.
    swing = np.maximum(0.16 * span, 1.1 * (start_radius + end_radius)[:, None])
    bend = (end - start)[:, ::-1] * [1, -1] * swing / np.maximum(span, 1e-9)
    side = outward[:, ::-1] * [0.6, -0.6]
    controls = []
    for centre, radius, sign in ((start, start_radius[:, None], 1), (end, end_radius[:, None], -1)):
        toward = np.where(loop, 2.4 * radius * (outward + sign * side), sign * (end - start) / 3 + bend)
        controls.append(
            (centre + radius * toward / np.linalg.norm(toward, axis=1, keepdims=True), centre + toward)
        )
    (a, b), (d, c) = controls
    t = np.linspace(0, 1, 16)[:, None, None]
    points: Array = (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t**2 * c + t**3 * d
    return points.swapaxes(0, 1)


def plot_table(graphs: Graphs, axes: Axes | None = None) -> Axes:
    """The 144 numbers of a first-order graph of degrees or pitch classes."""
    table = graphs.only().tables()[0]
    axes = axes_or_new(axes, (6, 5))
    image = axes.imshow(table, cmap="Blues", vmin=0, vmax=1)
    axes.figure.colorbar(image, ax=axes, label="probability", shrink=0.8)
    names = [view_named(graphs.view).display(value) for value in range(12)]
    kind = "pitch class" if graphs.view == "pitch-class" else "degree"
    axes.set_xticks(range(12), names, fontsize=8)
    axes.set_yticks(range(12), names, fontsize=8)
    for row, column in zip(*np.nonzero(table >= 0.095), strict=True):
        colour = "white" if table[row, column] > 0.55 else "black"
        text = f"{table[row, column]:.1f}".lstrip("0")
        axes.text(column, row, text, ha="center", va="center", fontsize=7, color=colour)
    axes.set(xlabel=f"to {kind}", ylabel=f"from {kind}", title=plain(graphs.pieces["piece"][0]))
    return axes
