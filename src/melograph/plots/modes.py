"""Return times of the degrees of each mode."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from melograph._util.frames import Frame
from melograph.plots.canvas import axes_or_new, colour_of, drawable, marker_of

# The modes stand side by side at each degree, within this width in semitones.
_SPREAD = 0.6


def plot_return_times(degrees: Frame, axes: Axes | None = None) -> Axes:
    """How rarely each mode returns to each degree. Structural tones are filled, and the others hollow.

    Parameters
    ----------
    degrees : Polars or pandas table
        `Modes.degrees`.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> tones = {"degree": [0, 1], "return_time": [4.0, 90.0], "structural": [True, False]}
    >>> filled, hollow = plot_return_times(pl.DataFrame({"mode": "0 2 7", "pieces": 9, **tones})).lines
    >>> filled.get_xydata().tolist(), hollow.get_xydata().tolist()
    ([[0.0, 4.0]], [[1.0, 90.0]])
    """
    modes = drawable(degrees, "mode", "pieces", "degree", "return_time", "structural").partition_by("mode")
    axes = axes_or_new(axes)
    for place, rows in enumerate(modes):
        x = rows["degree"].to_numpy() + _SPREAD * ((place + 0.5) / len(modes) - 0.5)
        y = rows["return_time"].to_numpy()
        filled = rows["structural"].cast(pl.Boolean).fill_null(False).to_numpy()
        marker = marker_of(place)
        colour = colour_of(place)
        label = f"{rows['mode'][0]} ({rows['pieces'][0]})"
        axes.plot(x[filled], y[filled], marker, color=colour, markersize=5, label=label)
        axes.plot(x[~filled], y[~filled], marker, color=colour, markersize=5, markerfacecolor="none")
    axes.legend(
        title="mode (tunes)",
        fontsize=7,
        title_fontsize=8,
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    axes.set(yscale="log", xticks=np.arange(12))
    axes.set(xlabel="semitones above the final", ylabel="mean return time (notes)")
    return axes
