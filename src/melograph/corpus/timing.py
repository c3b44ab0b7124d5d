"""Bars, beats and seconds at any tick, from a corpus's tables of bars and tempos."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged
from melograph.corpus.limits import TICK_BITS
from melograph.corpus.sounding import in_force
from melograph.theory.metre import beat_length


@dataclass(frozen=True)
class Metre:
    """Where moments fall. Lengths are in quarter notes; a beat of 6/8, 9/8 or 12/8 is three quavers."""

    bar: Array
    offset: Array
    beat_length: Array
    count: Array
    unit: Array

    @property
    def beat(self) -> Array:
        """Counted from 1."""
        beat: Array = 1 + self.offset / self.beat_length
        return beat


def moments(owners: Array, ticks: Array) -> Array:
    """One number that orders (piece, tick) pairs."""
    key: Array = (owners << TICK_BITS) + ticks
    return key


def _in_force(table: Ragged, owners: Array, ticks: Array) -> Array:
    return in_force(moments(table.owners, table["onset"]), moments(owners, ticks))


def metre_at(bars: Ragged, resolution: Array, owners: Array, ticks: Array) -> Metre:
    """Where moments fall, each given by its piece and tick. `resolution` is each piece's ticks to a quarter note."""
    row = bars.gather(_in_force(bars, owners, ticks))
    elapsed, offset = np.divmod(ticks - row["onset"] + row["lead"], row["length"])
    count = row["count"]
    unit = row["unit"]
    return Metre(row["number"] + elapsed, offset / resolution[owners], beat_length(count, unit), count, unit)


def bar_edges(bars: Ragged, owners: Array, ticks: Array) -> tuple[Array, Array]:
    """The ticks at which the bar around each moment starts and stops."""
    current = _in_force(bars, owners, ticks)
    row = bars.gather(current)
    downbeat = ticks - (ticks - row["onset"] + row["lead"]) % row["length"]
    stop = downbeat + row["length"]
    # A short bar ends where the next row of the table begins.
    has_next = current + 1 < bars.offsets[owners + 1]
    stop[has_next] = np.minimum(stop[has_next], bars["onset"][current[has_next] + 1])
    return np.maximum(downbeat, row["onset"]), stop


def bars_played(bars: Ragged, owners: Array, ticks: Array) -> Array:
    """How many bars of its piece, and what part of one, lie before each moment, whatever their numbers."""
    since_last = np.diff(bars["onset"], prepend=0) / np.roll(bars["length"], 1)
    since_last[bars.offsets[:-1]] = 0
    row = _in_force(bars, owners, ticks)
    played: Array = _sums_so_far(bars, since_last)[row] + (ticks - bars["onset"][row]) / bars["length"][row]
    return played


def _sums_so_far(table: Ragged, values: Array) -> Array:
    """Summed within each piece, so that rounding does not depend on the other pieces."""
    steps = pl.DataFrame({"piece": table.owners, "value": values})
    return steps.select(pl.col("value").cum_sum().over("piece")).to_series().to_numpy()


def seconds_at(tempos: Ragged, resolution: Array, owners: Array, ticks: Array) -> Array:
    """The time of moments in seconds. The arguments are as in `metre_at`."""
    onset = tempos["onset"]
    tick_seconds = tempos["quarter_seconds"] / resolution[tempos.owners]
    since_last = np.diff(onset, prepend=0) * np.roll(tick_seconds, 1)
    since_last[tempos.offsets[:-1]] = 0
    start = _sums_so_far(tempos, since_last)
    row = _in_force(tempos, owners, ticks)
    seconds: Array = start[row] + (ticks - onset[row]) * tick_seconds[row]
    return seconds
