"""A note table's bars and tempos, worked back from each note's bar, beat and seconds."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged, changes, row_keys
from melograph.corpus import limits, schema
from melograph.io import cells
from melograph.io.piece import DEFAULT_QUARTER_SECONDS
from melograph.io.time_columns import LATEST
from melograph.theory.metre import beat_length

LONGEST = 1 << limits.TICK_BITS - 1


class Onsets(NamedTuple):
    """Each row's piece and onset in ticks, and each piece's ticks to a quarter note."""

    owners: Array
    ticks: Array
    resolution: Array

    def distinct(self) -> Array:
        """One row for each distinct onset of each piece, in order."""
        order = np.argsort(row_keys(self.owners, self.ticks), kind="stable")
        return order[changes(self.owners[order], self.ticks[order])]


def _side_table(name: str, owners: Array, columns: Mapping[str, Any]) -> Ragged:
    """Every piece must have a row. A column may be one value for all."""
    kinds = schema.SIDE_TABLES[name]
    full = {
        column: np.broadcast_to(columns[column], len(owners)).astype(kind) for column, kind in kinds.items()
    }
    return Ragged.from_owners(owners, int(owners[-1]) + 1, full)


def bars_of(frame: pl.DataFrame, onsets: Onsets, numbered: Array) -> Ragged:
    """The table of bars. A piece that is not `numbered` has bars of its first time signature, or of four quarters."""
    count, unit = cells.meters(frame)
    rows = onsets.distinct() if numbered.any() else np.flatnonzero(changes(onsets.owners))
    rows = rows[numbered[onsets.owners[rows]] | changes(onsets.owners[rows])]
    owners = onsets.owners[rows]
    count = count[rows]
    unit = unit[rows]
    quarter = onsets.resolution[owners]
    full = np.maximum(np.rint(4 * quarter * np.where(count > 0, count / unit, 1)), 1)
    if not numbered.any():
        plain = {"onset": 0, "number": 1, "length": full, "lead": 0, "count": count, "unit": unit}
        return _side_table("bars", owners, plain)

    has_bars = numbered[owners]
    onset = onsets.ticks[rows] * has_bars
    number = np.where(has_bars, cells.numbers(frame, "bar", -1, LATEST, empty=1)[rows], 1)
    into_bar = np.zeros(len(rows))
    if "beat" in frame.columns:
        beat = cells.numbers(frame, "beat", 1, LATEST, empty=1)[rows]
        into_bar = np.rint((beat - 1) * beat_length(count, unit) * quarter) * has_bars
        opens = changes(owners, number, onset - into_bar, count, unit)
    else:
        opens = changes(owners, number)
    starts = np.flatnonzero(opens)
    if "beat" not in frame.columns:
        into_bar = onset - onset[starts][np.cumsum(opens) - 1]

    # A bar begins at its downbeat, unless that lies before the piece or among the notes of the bar before.
    earliest = np.where(changes(owners), 0, np.roll(onset, 1) + 1)[starts]
    downbeat = (onset - into_bar)[starts]
    begins = np.where(downbeat >= earliest, downbeat, np.where(earliest == 0, 0, onset[starts]))
    length = np.maximum(full[starts], np.maximum.reduceat(into_bar, starts) + 1)
    length = np.where(has_bars[starts] & (count[starts] == 0), LONGEST, length)
    columns = {"onset": begins, "number": number[starts], "length": length, "lead": begins - downbeat}
    return _side_table("bars", owners[starts], columns | {"count": count[starts], "unit": unit[starts]})


def tempos_of(seconds: Array | None, onsets: Onsets) -> Ragged:
    """The table of tempos that puts each onset at its time in `seconds`."""
    if seconds is None:
        steady = {"onset": 0, "quarter_seconds": DEFAULT_QUARTER_SECONDS}
        return _side_table("tempos", np.arange(len(onsets.resolution)), steady)
    rows = onsets.distinct()
    owners = onsets.owners[rows]
    onset = onsets.ticks[rows]
    first = changes(owners)

    # Each stretch runs up to an onset. If a piece's clock is already running at tick 0, its first starts a tick early.
    start = np.where(first, np.where(onset > 0, 0, -1), np.roll(onset, 1))
    elapsed = seconds[rows] - np.where(first, 0, np.roll(seconds[rows], 1))
    pace = elapsed * onsets.resolution[owners] / (onset - start)
    opens = changes(owners, pace)
    last = np.flatnonzero(np.roll(first, -1))
    last_pace = np.where(first[last], DEFAULT_QUARTER_SECONDS, pace[last])

    piece = np.concatenate((owners[opens], owners[last]))
    order = np.argsort(piece, kind="stable")
    columns = {
        "onset": np.concatenate((start[opens], onset[last]))[order],
        "quarter_seconds": np.concatenate((pace[opens], last_pace))[order],
    }
    return _side_table("tempos", piece[order], columns)
