"""Piano rolls, coloured by what is known of each note."""

from itertools import pairwise

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MultipleLocator

from melograph._util.arrays import Array, changes
from melograph._util.errors import MelographError
from melograph.corpus.spelling import key_name
from melograph.plots.canvas import COLOURS, axes_or_new, plain
from melograph.theory.pitches import parse_note_name, pitch_name

_BLACK_KEYS = (1, 3, 6, 8, 10)


def _times(notes: pl.DataFrame) -> tuple[Array, Array, str]:
    """Starts, lengths and their unit: quarter notes, or seconds in a performance with no beat."""
    onset, duration, seconds = notes.select("onset", "duration", "seconds").to_numpy().T
    if not notes["bar"].is_null().all():
        return onset, duration, "quarter notes"
    quarter_seconds = np.ptp(seconds) / np.ptp(onset) if np.ptp(onset) else 1
    return seconds, duration * quarter_seconds, "seconds"


def _roll(notes: pl.DataFrame, axes: Axes) -> PolyCollection:
    if notes["piece"].n_unique() != 1:
        raise MelographError(f"a piano roll shows one piece, not {notes['piece'].n_unique()}")
    start, length, unit = _times(notes)
    pitch = notes["pitch"].to_numpy()
    corners = [(start + x * length, pitch + y) for x, y in ((0, -0.45), (1, -0.45), (1, 0.45), (0, 0.45))]
    bars = PolyCollection(
        list(np.transpose(corners, (2, 0, 1))), edgecolors="white", linewidths=0.3 * (notes.height < 800)
    )
    axes.add_collection(bars)
    axes.yaxis.set_major_locator(
        MultipleLocator(12 if np.ptp(pitch) > 30 else 2 if np.ptp(pitch) < 16 else 4)
    )
    rarest_first = notes["name"].value_counts().sort("count", "name")["name"]
    # The axis is a keyboard, on which a B# is still at C.
    named = filter(None, map(parse_note_name, rarest_first))
    spellings = {height % 12: spelling for height, spelling in named if height % 12 in _BLACK_KEYS}
    axes.yaxis.set_major_formatter(lambda value, _: pitch_name(int(value), spellings.get(int(value) % 12)))
    limits = {"xlim": (start.min(), (start + length).max()), "ylim": (pitch.min() - 1.5, pitch.max() + 1.5)}
    axes.set(xlabel=f"time ({unit})", ylabel="pitch", title=plain(notes["piece"][0]), **limits)
    return bars


def plot_surprisal(table: pl.DataFrame, axes: Axes | None = None) -> Axes:
    """One piece's rows of a `surprisal` table: the darker a note, the less it was expected."""
    axes = axes_or_new(axes, (10, 3.2))
    bars = _roll(table, axes)
    bars.set(array=table["information"].to_numpy(), cmap="viridis_r", clim=(0, 8))
    axes.figure.colorbar(bars, ax=axes, label="surprisal (bits)", extend="max", pad=0.01)
    return axes


def plot_keys(notes: pl.DataFrame, axes: Axes | None = None) -> Axes:
    """One piece's rows of `keys(per_note=True)`, coloured by key, with each region shaded."""
    axes = axes_or_new(axes, (10, 3.2))
    names = notes.select(key_name()).to_series()
    order = names.value_counts().sort("count", names.name, descending=True)[names.name].to_list()
    colours = {name: COLOURS[place % len(COLOURS)] for place, name in enumerate(order)}
    _roll(notes, axes).set_facecolor([colours[name] for name in names])
    starts = np.flatnonzero(changes(names.rle_id().to_numpy()))
    edges = [*_times(notes)[0][starts], axes.get_xlim()[1]]
    for (start, stop), name in zip(pairwise(edges), names[starts], strict=True):
        axes.axvspan(start, stop, color=colours[name], alpha=0.1, lw=0, zorder=0)
        if stop - start > (edges[-1] - edges[0]) / 40:
            short = name.split()[0] + "m" * name.endswith("minor")
            axes.text(
                (start + stop) / 2,
                0.99,
                short,
                transform=axes.get_xaxis_transform(),
                ha="center",
                va="top",
                fontsize=8,
            )
    axes.set_ylim(top=axes.get_ylim()[1] + 0.07 * np.ptp(axes.get_ylim()))
    handles = [Patch(color=colour, label=name) for name, colour in colours.items()]
    axes.legend(handles=handles, frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))
    return axes
