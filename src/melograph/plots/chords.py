"""A piece's Roman numerals, set out in rows like a chord chart."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from melograph._util.arrays import Array, changes
from melograph._util.errors import MelographError
from melograph._util.frames import Frame
from melograph.corpus.spelling import key_name
from melograph.plots.canvas import axes_or_new, drawable, plain
from melograph.plots.rolls import key_colours, key_legend
from melograph.theory.pitches import MAJOR_MODES

_CHORDS_A_ROW = 18
# In inches.
_WIDTH = 11
_ROW_HEIGHT = 0.42
_MARGINS = 0.9
# The rest of a row is for the numbers of its bars.
_BOX_HEIGHT = 0.62
# The opacity of a chord whose confidence is 0, and of one whose confidence is 1.
_OPACITIES = (0.05, 0.6)


def chart_size(n_chords: int) -> tuple[float, float]:
    """The inches that so many chords need, across and down."""
    return _WIDTH, _MARGINS + _ROW_HEIGHT * -(-n_chords // _CHORDS_A_ROW)


def plot_chords(table: Frame, axes: Axes | None = None) -> Axes:
    """A box for each chord with its numeral, coloured by its key, and paler the less sure it is.

    The first chord of each bar has the bar's number above it, or in a performance with no beat the first of each row
    has its time.

    Parameters
    ----------
    table : Polars or pandas table
        One piece's rows of `chords`.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import melograph as mg
    >>> triad = pl.DataFrame({"onset": 0, "duration": 4, "pitch": [48, 64, 67, 72]})
    >>> plot_chords(mg.chords(triad)).texts[0].get_text()
    'C: I'
    """
    chords = drawable(table, "piece", "bar", "seconds", "numeral", "confidence", "tonic_name", "mode")
    if chords["piece"].n_unique() != 1:
        raise MelographError(f"a chart of chords shows one piece, not {chords['piece'].n_unique()}")
    axes = axes_or_new(axes, chart_size(chords.height))
    row, column = np.divmod(np.arange(chords.height), _CHORDS_A_ROW)

    keys = chords.select(key=key_name()).to_series()
    colours = key_colours(keys)
    opacities = np.interp(chords["confidence"].to_numpy(), (0, 1), _OPACITIES)
    fills = [to_rgba(colours[key], opacity) for key, opacity in zip(keys, opacities, strict=True)]
    axes.barh(row, 1, _BOX_HEIGHT, left=column, color=fills, edgecolor="white")

    words = zip(column, row, _numerals(chords, keys), _places(chords, column == 0), strict=True)
    for across, down, numeral, place in words:
        axes.text(across + 0.5, down, plain(numeral), ha="center", va="center", fontsize=7, in_layout=False)
        if place:
            axes.text(across, down - _BOX_HEIGHT / 2, place, va="bottom", fontsize=6, in_layout=False)

    axes.set(xlim=(0, _CHORDS_A_ROW), ylim=(row[-1] + 0.5, -0.7), title=plain(chords["piece"][0]))
    axes.set_axis_off()
    key_legend(colours, axes, opacity=_OPACITIES[1])
    return axes


def _numerals(chords: pl.DataFrame, keys: pl.Series) -> list[str]:
    """Each numeral, after its key wherever that is new, as "f#: V7"."""
    tonic = pl.col("tonic_name")
    short_key = pl.when(pl.col("mode").is_in(MAJOR_MODES)).then(tonic).otherwise(tonic.str.to_lowercase())
    is_new = pl.Series(changes(keys.rle_id().to_numpy()))
    with_key = pl.when(is_new).then(pl.format("{}: {}", short_key, "numeral")).otherwise("numeral")
    return chords.select(with_key).to_series().to_list()


def _places(chords: pl.DataFrame, begins_row: Array) -> list[str]:
    """What stands above each chord: the number of its bar, its time, or nothing."""
    if chords["bar"].is_null().all():
        times = zip(chords["seconds"], begins_row, strict=True)
        return [f"{seconds:.0f} s" if first else "" for seconds, first in times]
    begins_bar = changes(chords["bar"].rle_id().to_numpy())
    return [str(bar) if first else "" for bar, first in zip(chords["bar"], begins_bar, strict=True)]
