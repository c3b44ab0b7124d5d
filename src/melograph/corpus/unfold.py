"""Splicing written music into playing order."""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, Ragged, changes, offsets_of, ranges
from melograph.corpus import limits
from melograph.corpus.schema import MOST_NAMED_PASSES, TIE_STOP, TIED
from melograph.corpus.ties import in_order, merge_ties
from melograph.corpus.timing import moments

_FOREVER = (1 << limits.TICK_BITS) - 1


class _Spliced(NamedTuple):
    """Rows at their new onsets, the written row of each, and the ticks cut from either side of it."""

    table: Ragged
    written_rows: Array
    cut_before: Array
    cut_after: Array


def playable(spans: Ragged, notes: Ragged) -> Ragged:
    """Spans that came from outside, checked against the limits, and without any order that plays no note."""
    onsets = np.sort(moments(notes.owners, notes["onset"]))
    first, last = (np.searchsorted(onsets, moments(spans.owners, spans[edge])) for edge in ("start", "stop"))
    played = np.bincount(spans.owners, np.maximum(last - first, 0), len(spans.sizes))
    length = np.bincount(spans.owners, np.abs(spans["stop"] - spans["start"]))
    limits.check("the number of notes with repeats unfolded", played.max(), limits.NOTES)
    limits.check("the length in ticks", length.max(initial=0), _FOREVER // 2)
    return spans.filter((played > 0)[spans.owners] & (spans["stop"] > spans["start"]))


def unfold_notes(notes: Ragged, spans: Ragged, resolution: Array) -> Ragged:
    """Notes as played. Every piece must have spans."""
    end = notes["onset"] + np.maximum(notes["duration"], 1)
    played, written_rows, cut_before, cut_after = _splice(notes, end, spans)
    duration = played["duration"] - cut_before - cut_after
    # A note cut by a jump was tied over it, and may meet its pitch again on the other side.
    flags = np.where(cut_after > 0, played["flags"] & TIE_STOP | TIED, played["flags"])
    played = played.replace(duration=duration, flags=flags)
    if played["passes"].any():
        played = _on_their_passes(played, written_rows)
    return merge_ties(in_order(played), resolution)


def _on_their_passes(played: Ragged, written_rows: Array) -> Ragged:
    """Without the notes that are marked for other times through than the one on which they fall."""
    order = np.argsort(written_rows, kind="stable")
    first_time = np.maximum.accumulate(np.where(changes(written_rows[order]), np.arange(len(order)), 0))
    earlier_passes = np.empty(len(order), np.int64)
    earlier_passes[order] = np.arange(len(order)) - first_time
    passes = played["passes"]
    sounds = (passes == 0) | (passes >> np.minimum(earlier_passes, MOST_NAMED_PASSES) & 1 == 1)
    # A piece must keep some note, even if its markings name passes that never come.
    sounds |= (np.bincount(played.owners, sounds, len(played.sizes)) == 0)[played.owners]
    return played.replace(passes=np.zeros_like(passes)).filter(sounds)


def unfold_settings(table: Ragged, spans: Ragged) -> Ragged:
    """A table whose rows each hold until the next (bars, tempos, signatures, or one part's clefs), as played."""
    if "part" in table.columns:
        order = np.lexsort((table["onset"], table["part"], table.owners))
        table = Ragged(table.offsets, table.gather(order))
        opens = changes(table.owners, table["part"])
    else:
        opens = changes(table.owners)
    until = np.where(np.roll(opens, -1), _FOREVER, np.roll(table["onset"], -1))
    played, _, cut_before, _ = _splice(table, until, spans)
    if "lead" in table.columns:
        return played.replace(lead=played["lead"] + cut_before)
    return played


def _splice(table: Ragged, end: Array, spans: Ragged) -> _Spliced:
    """The rows that overlap each span, span after span."""
    start = spans["start"]
    stop = spans["stop"]
    begins_at = moments(table.owners, table["onset"])
    order = np.argsort(begins_at, kind="stable")
    reach = np.maximum.accumulate(moments(table.owners, end)[order])
    first = np.searchsorted(reach, moments(spans.owners, start), "right")
    last = np.searchsorted(begins_at[order], moments(spans.owners, stop))
    sizes = np.maximum(last - first, 0)
    rows = order[ranges(first, sizes)]
    span = np.repeat(np.arange(len(spans)), sizes)
    overlaps = end[rows] > start[span]
    rows = rows[overlaps]
    span = span[overlaps]

    elapsed = offsets_of(stop - start)
    played_start = elapsed[:-1] - elapsed[spans.offsets[spans.owners]]
    columns = table.gather(rows)
    cut_before = np.maximum(start[span] - columns["onset"], 0)
    columns["onset"] += cut_before - start[span] + played_start[span]
    spliced = Ragged.from_owners(spans.owners[span], len(spans.sizes), columns)
    return _Spliced(spliced, rows, cut_before, np.maximum(end[rows] - stop[span], 0))
