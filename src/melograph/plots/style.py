"""Confusion between labels, their kinship as a tree, and the map of pieces."""

import numpy as np
from matplotlib.axes import Axes
from scipy.cluster.hierarchy import dendrogram, linkage
from scipy.spatial.distance import squareform

from melograph._util.arrays import Array
from melograph._util.errors import UsageError, check_at_least
from melograph._util.frames import Frame
from melograph.plots.canvas import COLOURS, axes_or_new, drawable, plain
from melograph.plots.measures import plot_scatter

# With more labels, the cells are too small for figures.
_MOST_LABELS_WITH_FIGURES = 15
# In per cent: a smaller share would be printed as 0, and above the second a cell is too dark for black figures.
_LEAST_PRINTED = 0.5
_DARK_CELL = 55
# SciPy sets a tree's leaves at 5, 15, 25 and so on.
_LEAF_SPACING = 10


def _square(table: Frame) -> tuple[list[object], Array]:
    """The labels in a table's first column, and the square of numbers beside them."""
    frame = drawable(table)
    if frame.width != frame.height + 1:
        raise UsageError("this plot needs a column of labels, and then a column of numbers for each label")
    return frame[:, 0].to_list(), frame[:, 1:].to_numpy()


def plot_confusion(confusion: Frame, axes: Axes | None = None) -> Axes:
    """Which label each label's pieces were given, in per cent.

    Parameters
    ----------
    confusion : Polars or pandas table
        From `Evaluation.confusion`: the true labels, and a column of shares from 0 to 1 for each label given.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import polars as pl
    >>> confusion = pl.DataFrame({"label": ["a", "b"], "a": [0.75, 0.0], "b": [0.25, 1.0]})
    >>> [text.get_text() for text in plot_confusion(confusion).texts]
    ['75', '25', '100']
    """
    labels, shares = _square(confusion)
    percent = 100 * shares
    axes = axes_or_new(axes)
    image = axes.imshow(percent, cmap="Blues", vmin=0, vmax=100)
    axes.figure.colorbar(image, ax=axes, label="% of the true label", shrink=0.8)
    if len(labels) <= _MOST_LABELS_WITH_FIGURES:
        for row, column in np.argwhere(percent >= _LEAST_PRINTED):
            value = percent[row, column]
            colour = "white" if value > _DARK_CELL else "black"
            axes.text(column, row, f"{value:.0f}", ha="center", va="center", fontsize=8, color=colour)

    names = [plain(label, 20) for label in labels]
    axes.set_xticks(range(len(names)), names, rotation=40, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="true label")
    return axes


def plot_kinship(distances: Frame, title: str = "distance", axes: Axes | None = None) -> Axes:
    """A tree of labels, joined by average linkage.

    Parameters
    ----------
    distances : Polars or pandas table
        From `graph_distances` or `confusion_distances`: the labels, and a column of distances for each.
    title : str
        The name of the axis of distance.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import polars as pl
    >>> distances = pl.DataFrame({"label": ["a", "b"], "a": [0.0, 3.0], "b": [3.0, 0.0]})
    >>> plot_kinship(distances).lines[0].get_xdata().tolist()
    [0.0, 3.0, 3.0, 0.0]
    """
    labels, square = _square(distances)
    check_at_least("the number of labels in a tree", len(labels), 2)
    axes = axes_or_new(axes)
    tree = dendrogram(linkage(squareform(square, checks=False), "average"), no_plot=True)
    for across, along in zip(tree["dcoord"], tree["icoord"], strict=True):
        axes.plot(across, along, color=COLOURS[0])

    leaves = _LEAF_SPACING * (np.arange(len(labels)) + 0.5)
    axes.set_yticks(leaves, [plain(labels[leaf], 24) for leaf in tree["leaves"]])
    axes.set_xlim(left=0)
    axes.set_xlabel(title)
    axes.spines["left"].set_visible(False)
    return axes


def plot_map(places: Frame, axes: Axes | None = None) -> Axes:
    """The pieces as points, near those of like style and coloured by label.

    Parameters
    ----------
    places : Polars or pandas table
        From `style_map`.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import polars as pl
    >>> len(plot_map(pl.DataFrame({"label": ["a", "b", "b"], "x": [0, 1, 2], "y": [1, 0, 1]})).lines)
    2
    """
    axes = plot_scatter(places, "x", "y", axes)
    axes.set(xlabel="first principal component", ylabel="second principal component")
    return axes
