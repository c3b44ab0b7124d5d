"""Cutting a stretch of bars out of each piece."""

import re
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, Ragged, changes
from melograph._util.errors import UsageError
from melograph.corpus.timing import bar_edges

_LAST_BAR = 10**9


class BarRange(NamedTuple):
    """Bar numbers from `first` to `last`, both included."""

    first: int
    last: int


def parse_bars(bars: str | int | tuple[int, int]) -> BarRange:
    """A range from "9-16", "9", "9-", "-16" or a pair of numbers.

    >>> parse_bars("9-16")
    BarRange(first=9, last=16)
    """
    text = "{}-{}".format(*bars) if isinstance(bars, tuple) else str(bars)
    match = re.fullmatch(r"\s*(\d{0,9})\s*(-|\N{EN DASH}|\.\.|:)?\s*(\d{0,9})\s*", text)
    if not match or not (match[1] or match[3]) or (match[3] and not match[2]):
        raise UsageError(f"{text!r} is not a range of bars such as 9-16")
    first = int(match[1] or 0)
    last = int(match[3] or _LAST_BAR) if match[2] else first
    if last < first:
        raise UsageError(f"the bars {text} run backward")
    return BarRange(first, last)


def stretch_of(notes: Ragged, by_time: Array, inside: Array) -> Array:
    """A mask of each piece's first unbroken run of notes that are `inside`.

    A trio may count its bars from 1 again, and joining two stretches would invent a transition.
    """
    owners = notes.owners[by_time]
    run = np.cumsum(changes(owners, inside[by_time]))
    first_run = np.full(len(notes.sizes), len(run) + 1)
    np.minimum.at(first_run, owners[inside[by_time]], run[inside[by_time]])
    keep = np.zeros(len(notes), bool)
    keep[by_time] = run == first_run[owners]
    return keep


def bounds(notes: Ragged, bars: Ragged) -> tuple[Array, Array]:
    """For each piece, the ticks at which the bar of its first note begins and the bar of its last note ends."""
    pieces = np.arange(len(notes.sizes))
    first_onset = np.minimum.reduceat(notes["onset"], notes.offsets[:-1])
    last_onset = np.maximum.reduceat(notes["onset"], notes.offsets[:-1])
    return bar_edges(bars, pieces, first_onset)[0], bar_edges(bars, pieces, last_onset)[1]


def spans_within(spans: Ragged, start: Array, stop: Array) -> Ragged:
    """The playing order of a stretch: the longest time for which the music stays from `start` to `stop`.

    So a repeat that lies within the stretch is taken, and one that leaves it is not.
    """
    low = np.maximum(spans["start"], start[spans.owners])
    high = np.minimum(spans["stop"], stop[spans.owners])
    inside = low < high
    came_from_outside = (low > spans["start"]) | np.roll(~inside | (high < spans["stop"]), 1)
    visit = np.cumsum(changes(spans.owners) | came_from_outside)
    length = np.bincount(visit, (high - low) * inside)[visit]

    best_first = np.lexsort((visit, -length, spans.owners))
    chosen = visit[best_first[changes(spans.owners[best_first])]]
    return spans.replace(start=low, stop=high).filter(inside & np.isin(visit, chosen))
