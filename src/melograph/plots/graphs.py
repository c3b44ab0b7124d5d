"""One graph as a network, or as its 12 x 12 table.

A network's nodes lie within a circle of radius 1, and the lengths in this file are in that unit.
"""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from scipy.spatial import KDTree

from melograph._util.arrays import Array
from melograph._util.errors import MelographError
from melograph.features.sequences import Sequences
from melograph.features.views import view_named
from melograph.graphs.build import GraphSource, graph
from melograph.graphs.graphs import Graphs
from melograph.graphs.layout import display_names, positions
from melograph.plots.canvas import MUTED, axes_or_new, plain

# More edges than this take minutes to draw, and give a solid blot.
MAX_DRAWN_EDGES = 50_000
# The names of more nodes would overlap.
_MOST_NAMED_NODES = 120
_LARGEST_RADIUS = 0.13
_SMALLEST_RADIUS = 0.008
# A node's radius as a share of the usual distance to a neighbour. Under a half leaves room for arrows.
_RADIUS_IN_ROOM = 0.4
# How far a loop's control points lie from the centre of its node, in radii.
_LOOP_REACH = 2.4
_SLATE = (0.2, 0.25, 0.35)
_POINTS_A_CURVE = 16
_POINTS_A_DISC = 40
_POINTS_AN_INCH = 72
# Keeps a vector of no length from being divided by zero.
_TINY = 1e-9
# In the order of informative + 2 * idiom.
_MARK_COLOURS = {"not promoted": "#DDDDDD", "informative": "#56B4E9", "idiom": "#E69F00", "both": "#CC79A7"}
# In a table, a smaller probability would be printed as ".0" or rounded up too far.
_LEAST_PRINTED = 0.095
# Above this, a cell is too dark for black figures.
_DARK_CELL = 0.55


def plot_network(graphs: GraphSource, axes: Axes | None = None) -> Axes:
    """One graph as nodes and arrows. Nodes are sized and coloured by degree; an edge's width grows with its count.

    Parameters
    ----------
    graphs : Graphs, Sequences, Corpus or path
        One graph, or one piece, whose graph is then made by `graph` with its defaults.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> axes = plot_network(Sequences.from_lists([["do", "re", "mi", "do"]]))
    >>> sorted(text.get_text() for text in axes.texts)
    ['do', 'mi', 're']
    """
    network = graph(graphs).only()
    if len(network.targets) > MAX_DRAWN_EDGES:
        raise MelographError(f"a drawing is limited to {MAX_DRAWN_EDGES:,} edges; write GraphML instead")
    axes = axes_or_new(axes, (7, 7))

    places = positions(network)
    degree = np.bincount(np.concatenate((network.sources, network.targets)), minlength=len(places))
    relative_degree = degree / max(degree.max(initial=0), 1)
    radii = _radii(places, relative_degree)
    _draw_edges(axes, network, places, radii)
    _draw_nodes(axes, network, places, radii, relative_degree)
    if len(places) <= _MOST_NAMED_NODES:
        _name_nodes(axes, network, places, radii)

    has_loops = (network.sources == network.targets).any()
    reach = 1.1 + radii.max(initial=0) * (2.3 if has_loops else 1)
    axes.set(xlim=(-reach, reach), ylim=(-reach, reach), aspect="equal")
    axes.set_title(plain(network.pieces["piece"][0]))
    axes.set_axis_off()
    return axes


def _radii(places: Array, relative_degree: Array) -> Array:
    """Nodes are as large as their spacing allows, and the least connected are about two thirds of that."""
    room = 1.0
    if len(places) > 1:
        distances, _ = KDTree(places).query(places, 2)
        # The nearest place to each is itself.
        room = np.median(distances[:, 1])
    full_radius = min(_LARGEST_RADIUS, _RADIUS_IN_ROOM * room)
    radii: Array = np.maximum(full_radius * (0.65 + 0.35 * np.sqrt(relative_degree)), _SMALLEST_RADIUS)
    return radii


def _draw_edges(axes: Axes, network: Graphs, places: Array, radii: Array) -> None:
    """Arrows that are wider, darker and larger in the head the commoner their move is."""
    weight = network.counts / network.counts.max(initial=1)
    opacity = 0.22 + 0.6 * np.sqrt(weight)
    colours = np.column_stack((np.tile(_SLATE, (len(weight), 1)), opacity))
    sources = network.sources
    targets = network.targets
    curves = _curves(places[sources], places[targets], radii[sources, None], radii[targets, None])

    tip = curves[:, -1]
    head_length = 0.022 + 0.03 * weight
    heading = tip - curves[:, -2]
    heading *= (head_length / np.maximum(np.linalg.norm(heading, axis=1), _TINY))[:, None]
    wing = 0.4 * _turned_right(heading)
    heads = np.stack((tip, tip - heading + wing, tip - heading - wing), axis=1)
    # The line stops inside the head, or its square end would blunt the tip.
    curves[:, -1] -= 0.5 * heading

    axes.add_collection(LineCollection(list(curves), colors=colours, linewidths=0.4 + 3.5 * weight))
    axes.add_collection(PolyCollection(list(heads), facecolors=colours, edgecolors="none"))


def _draw_nodes(axes: Axes, network: Graphs, places: Array, radii: Array, relative_degree: Array) -> None:
    """Discs coloured by degree, or in a variable-order graph by the rule that promoted them."""
    angles = np.linspace(0, 2 * np.pi, _POINTS_A_DISC)
    circle = np.column_stack((np.cos(angles), np.sin(angles)))
    discs = places[:, None] + radii[:, None, None] * circle
    if network.marks:
        kind = network.marks["informative"] + 2 * network.marks["idiom"]
        fills = to_rgba_array(list(_MARK_COLOURS.values()))[kind]
        swatches = [Patch(color=colour, label=name) for name, colour in _MARK_COLOURS.items()]
        axes.legend(
            handles=swatches, frameon=False, fontsize=8, ncols=4, loc="upper center", bbox_to_anchor=(0.5, 0)
        )
    else:
        # Only the pale half of the colour map, on which black names can be read.
        fills = colormaps["YlGnBu"](0.12 + 0.4 * relative_degree)
    axes.add_collection(
        PolyCollection(list(discs), facecolors=fills, edgecolors=MUTED, linewidths=0.5, zorder=3)
    )


def _name_nodes(axes: Axes, network: Graphs, places: Array, radii: Array) -> None:
    """Write each node's name in type that fits its disc."""
    width_in_points = axes.get_window_extent().width * _POINTS_AN_INCH / axes.figure.dpi
    # The axes are about two and a half units wide.
    points_a_unit = 0.4 * width_in_points
    for (x, y), name, radius in zip(places, display_names(network), radii, strict=True):
        font_size = np.clip(0.85 * radius * points_a_unit, 5, 12)
        axes.text(x, y, plain(name, 24), ha="center", va="center", fontsize=font_size)


def _turned_right(vectors: Array) -> Array:
    turned: Array = vectors[:, ::-1] * [1, -1]
    return turned


def _unit(vectors: Array) -> Array:
    unit: Array = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit


def _curves(start: Array, end: Array, start_radius: Array, end_radius: Array) -> Array:
    """Arcs from rim to rim, bent so that opposite edges part. Loops point away from the centre.

    Places have shape (edges, 2), radii (edges, 1), and the result (edges, points, 2).
    """
    chord = end - start
    span = np.linalg.norm(chord, axis=1, keepdims=True)
    # Short edges swing wide, or they would hide behind the nodes between their ends.
    swing = np.maximum(0.16 * span, 1.1 * (start_radius + end_radius))
    bend = _turned_right(chord) * swing / np.maximum(span, _TINY)

    is_loop = span == 0
    outward = _unit(start + _TINY)
    sideways = 0.6 * _turned_right(outward)
    leaving = np.where(is_loop, _LOOP_REACH * start_radius * (outward + sideways), bend + chord / 3)
    arriving = np.where(is_loop, _LOOP_REACH * end_radius * (outward - sideways), bend - chord / 3)
    return _bezier(
        start + start_radius * _unit(leaving),
        start + leaving,
        end + arriving,
        end + end_radius * _unit(arriving),
    )


def _bezier(first: Array, second: Array, third: Array, last: Array) -> Array:
    """Points along cubic curves, from their four control points."""
    t = np.linspace(0, 1, _POINTS_A_CURVE)[:, None, None]
    rest = 1 - t
    points: Array = rest**3 * first + 3 * rest**2 * t * second + 3 * rest * t**2 * third + t**3 * last
    return points.swapaxes(0, 1)


def degree_graphs(source: GraphSource) -> Graphs:
    """The graphs of graphs or sequences as they are; of notes, those of the melody's degrees, which fit a table."""
    if isinstance(source, Graphs | Sequences):
        return graph(source)
    return graph(source, preset="melody")


def plot_table(graphs: GraphSource, axes: Axes | None = None) -> Axes:
    """The 144 probabilities of a first-order graph of degrees or pitch classes.

    Parameters
    ----------
    graphs : Graphs, Sequences, Corpus or path
        One graph; or one piece, whose graph is then made under the melody preset.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import melograph as mg
    >>> plot_table(mg.read("corpus:kinder")[0]).get_ylabel()
    'from degree'
    """
    network = degree_graphs(graphs).only()
    table = network.tables()[0]
    axes = axes_or_new(axes, (6, 5))
    image = axes.imshow(table, cmap="Blues", vmin=0, vmax=1)
    axes.figure.colorbar(image, ax=axes, label="probability", shrink=0.8)

    names = [plain(symbol) for symbol in network.alphabet]
    noun = "symbol"
    if network.view is not None:
        view = view_named(network.view)
        names = [view.display(value) for value in network.alphabet]
        noun = view.name.replace("-", " ")
    axes.set_xticks(range(len(names)), names, fontsize=8)
    axes.set_yticks(range(len(names)), names, fontsize=8)

    for row, column in np.argwhere(table >= _LEAST_PRINTED):
        probability = table[row, column]
        colour = "white" if probability > _DARK_CELL else "black"
        text = f"{probability:.1f}".lstrip("0")
        axes.text(column, row, text, ha="center", va="center", fontsize=7, color=colour)
    axes.set(xlabel=f"to {noun}", ylabel=f"from {noun}", title=plain(network.pieces["piece"][0]))
    return axes
