"""Choosing the idioms to list: whole figures, without their fragments and overlaps."""

from collections.abc import Iterator

import numpy as np

from melograph._util.arrays import Array, row_keys
from melograph.contexts.by_label import LabelContexts

# A figure is old news once this share of its notes belong to figures that are listed already.
_MOST_COVERED = 0.5


def whole_figures(found: LabelContexts, which: Array) -> Iterator[tuple[int, list[int], Array]]:
    """The figures to list among those of some contexts, the most widespread first.

    Yields
    ------
    place : int
        In `which`.
    figure : list of int
        Its places in the alphabet.
    starts : array of int
        The rows at which it starts in the label's own melodies, rising.
    """
    figures = found.figures(which)
    context_ends = _own_ends(found, which)
    # By the square of its length, a longer figure wins over its fragment unless it is much rarer.
    lengths = found.contexts.order[which] + 1
    merit = found.verdicts.pieces[which] * lengths**2

    is_covered = np.zeros(len(found.labels), bool)
    listed: list[str] = []
    for place in np.argsort(-merit, kind="stable").tolist():
        figure = figures[place]
        starts = context_ends[place] + 1 - found.contexts.order[which[place]]
        notes = starts[:, None] + np.arange(len(figure))
        # With a character for each symbol, `in` finds one figure within another.
        text = "".join(map(chr, figure))
        if is_covered[notes].mean() >= _MOST_COVERED:
            continue
        if any(text in other or other in text for other in listed):
            continue
        is_covered[notes] = True
        listed.append(text)
        yield place, figure, starts


def _own_ends(found: LabelContexts, which: Array) -> list[Array]:
    """For each context, the rows of the label's own melodies at which it ends before its favourite."""
    ends, places = found.occurrences(which)
    is_own = found.labels[ends] == found.own
    ends = ends[is_own]
    places = places[is_own]
    order = np.argsort(row_keys(places, ends))
    return np.split(ends[order], np.searchsorted(places[order], np.arange(1, len(which))))
