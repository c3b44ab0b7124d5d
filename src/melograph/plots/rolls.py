"""Piano rolls, coloured by what is known of each note."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex, to_rgb
from matplotlib.patches import Patch
from matplotlib.ticker import MultipleLocator

from melograph._util.arrays import Array, changes
from melograph._util.errors import MelographError
from melograph._util.frames import Frame
from melograph.corpus.spelling import key_name
from melograph.plots.canvas import COLOURS, axes_or_new, colour_of, drawable, mark_bars, plain
from melograph.theory.pitches import parse_note_name, pitch_name

_NOTE_COLUMNS = ("piece", "pitch", "name", "onset", "duration", "seconds", "bar")
_SIZE = (10, 3.2)
_BLACK_KEYS = (1, 3, 6, 8, 10)
# In semitones: a little under a half, so that neighbouring pitches do not touch.
_HALF_HEIGHT = 0.45
# Among so many notes, white outlines would hide the colours.
_FEWEST_WITHOUT_OUTLINES = 800
# The end of the colour scale. One fixed scale lets pieces be compared.
_MOST_BITS = 8
# A region that takes less of the width has no room for its name.
_NARROWEST_NAMED = 1 / 40
# The share of the height that is added at the top for those names.
_HEADROOM = 0.07
# Each time round the palette, its colours move towards white (1) or black (0) by some share.
_SHADES = ((0, 0), (1, 0.55), (0, 0.45), (1, 0.8))


class _Times(NamedTuple):
    start: Array
    length: Array
    unit: str


def _times(notes: pl.DataFrame) -> _Times:
    """Starts and lengths in quarter notes, or in seconds in a performance with no beat."""
    onset, duration, seconds = notes.select("onset", "duration", "seconds").to_numpy().T
    if not notes["bar"].is_null().all():
        return _Times(onset, duration, "quarter notes")
    seconds_a_quarter = np.ptp(seconds) / np.ptp(onset) if np.ptp(onset) else 1
    return _Times(seconds, duration * seconds_a_quarter, "seconds")


def roll(notes: pl.DataFrame, axes: Axes) -> tuple[PolyCollection, Array]:
    """Draw a bar for each note, and return the bars for the caller to colour, with where each starts."""
    if notes["piece"].n_unique() != 1:
        raise MelographError(f"a piano roll shows one piece, not {notes['piece'].n_unique()}")
    start, length, unit = _times(notes)
    end = start + length
    pitch = notes["pitch"].to_numpy()
    bottom = pitch - _HALF_HEIGHT
    top = pitch + _HALF_HEIGHT
    # Shape (notes, corners, 2).
    corners = np.transpose([(start, bottom), (end, bottom), (end, top), (start, top)], (2, 0, 1))
    outline = 0.3 if notes.height < _FEWEST_WITHOUT_OUTLINES else 0
    bars = PolyCollection(list(corners), edgecolors="white", linewidths=outline)
    axes.add_collection(bars)

    _name_pitches(notes, axes)
    axes.set_xlabel(f"time ({unit})")
    if notes["bar"].count():
        mark_bars(axes, notes["onset"], notes["bar"])
    axes.set(xlim=(start.min(), end.max()), ylim=(pitch.min() - 1.5, pitch.max() + 1.5))
    axes.set(ylabel="pitch", title=plain(notes["piece"][0]))
    return bars, start


def _name_pitches(notes: pl.DataFrame, axes: Axes) -> None:
    """Mark octaves, thirds or tones, as the range allows. Black keys are named as the piece most often spells them."""
    compass = np.ptp(notes["pitch"].to_numpy())
    if compass > 30:
        semitones = 12
    elif compass >= 16:
        semitones = 4
    else:
        semitones = 2
    axes.yaxis.set_major_locator(MultipleLocator(semitones))

    rarest_first = notes["name"].value_counts().sort("count", "name")["name"]
    named = filter(None, map(parse_note_name, rarest_first))
    # The axis is a keyboard, on which a B# is still at C.
    spellings = {height % 12: spelling for height, spelling in named if height % 12 in _BLACK_KEYS}
    axes.yaxis.set_major_formatter(lambda value, _: pitch_name(int(value), spellings.get(int(value) % 12)))


def plot_surprisal(table: Frame, axes: Axes | None = None) -> Axes:
    """A piano roll in which the darker a note is, the less it was expected.

    Parameters
    ----------
    table : Polars or pandas table
        One piece's rows of `surprisal`.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import melograph as mg
    >>> notes = mg.read("corpus:kinder")[0].table().with_columns(information=2.0)
    >>> plot_surprisal(notes).get_xlabel()
    'bar'
    """
    notes = drawable(table, *_NOTE_COLUMNS, "information")
    axes = axes_or_new(axes, _SIZE)
    bars, _ = roll(notes, axes)
    bars.set(array=notes["information"].to_numpy(), cmap="viridis_r", clim=(0, _MOST_BITS))
    axes.figure.colorbar(bars, ax=axes, label="surprisal (bits)", extend="max", pad=0.01)
    return axes


def plot_keys(notes: Frame, axes: Axes | None = None) -> Axes:
    """A piano roll coloured by key, with each region shaded and named.

    Parameters
    ----------
    notes : Polars or pandas table
        One piece's rows of `keys(per_note=True)`.
    axes : matplotlib.axes.Axes, optional
        By default those of a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import melograph as mg
    >>> scale = pl.DataFrame({"onset": range(8), "duration": 1, "pitch": [60, 62, 64, 65, 67, 69, 71, 72]})
    >>> plot_keys(mg.keys(mg.from_frame(scale), per_note=True)).get_legend().get_texts()[0].get_text()
    'C major'
    """
    table = drawable(notes, *_NOTE_COLUMNS, "tonic_name", "mode")
    axes = axes_or_new(axes, _SIZE)
    names = table.select(key=key_name()).to_series()
    colours = key_colours(names)
    bars, starts = roll(table, axes)
    bars.set_facecolor([colours[name] for name in names])
    _shade_regions(names, starts, colours, axes)
    key_legend(colours, axes)
    return axes


def key_colours(names: pl.Series) -> dict[str, str]:
    """A colour for each of these keys, the commonest first."""
    commonest_first = names.alias("key").value_counts().sort("count", "key", descending=True)["key"]
    return {name: _own_colour(place) for place, name in enumerate(commonest_first)}


def _own_colour(place: int) -> str:
    """The palette, and then shades of it, so that no two keys look the same."""
    towards, share = _SHADES[place // len(COLOURS) % len(_SHADES)]
    red, green, blue = (1 - share) * np.array(to_rgb(colour_of(place))) + share * towards
    return to_hex((red, green, blue))


def key_legend(colours: dict[str, str], axes: Axes, opacity: float = 1) -> None:
    """Name the colours of `key_colours`, to the right of the axes."""
    swatches = [Patch(color=colour, alpha=opacity, label=name) for name, colour in colours.items()]
    axes.legend(handles=swatches, frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))


def _shade_regions(names: pl.Series, starts: Array, colours: dict[str, str], axes: Axes) -> None:
    """Shade each run of notes in one key, and name it at the top, as "G" or "Em"."""
    first_notes = np.flatnonzero(changes(names.rle_id().to_numpy()))
    edges = [*starts[first_notes], axes.get_xlim()[1]]
    narrowest = _NARROWEST_NAMED * (edges[-1] - edges[0])
    # Across in time, and up in shares of the height.
    along_top = axes.get_xaxis_transform()
    for (start, stop), name in zip(pairwise(edges), names[first_notes], strict=True):
        axes.axvspan(start, stop, color=colours[name], alpha=0.1, linewidth=0, zorder=0)
        if stop - start > narrowest:
            short = name.replace(" major", "").replace(" minor", "m")
            axes.text((start + stop) / 2, 0.99, short, transform=along_top, ha="center", va="top", fontsize=8)
    bottom, top = axes.get_ylim()
    axes.set_ylim(top=top + _HEADROOM * (top - bottom))
