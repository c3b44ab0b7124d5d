"""Near-duplicates: pieces whose melodies share many runs of intervals, in any key."""

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from melograph._util.arrays import Array, changes, distinct, row_keys
from melograph.features.lines import Lines

RUN = 8
SHARED = 0.25
_LEAST_RUNS = 3
_MOST_MOVEMENTS = 30  # files often name a whole collection as their work
# A run that more pieces hold is a commonplace. Only neighbours on its list are compared, which keeps the time
# linear and still chains together any number of copies of one tune.
_NEIGHBOURS = 12


def duplicate_groups(melodies: Lines) -> Array:
    """The same number for pieces that share a work, or `SHARED` of the longer one's runs of `RUN` intervals.

    Repeated notes are passed over, since they follow a tune's words.
    """
    pieces = len(melodies.corpus)
    moving = melodies.filter(melodies.new_line | changes(melodies.pitch))
    steps = np.diff(moving.pitch, prepend=0) % 128
    # A melody too short for one run is its own run.
    last = np.roll(moving.new_line, -1)
    ends = np.flatnonzero((moving.position >= RUN) | last)
    run = row_keys(
        *(steps[np.maximum(ends - back, 0)] * (moving.position[ends] > back) for back in range(RUN))
    )
    run, owner = np.divmod(distinct(distinct(run)[1] * pieces + moving.owners[ends])[0], pieces)
    sizes = np.bincount(owner, minlength=pieces)
    alike = [np.flatnonzero(run[gap:] == run[:-gap]) for gap in range(1, _NEIGHBOURS + 1)]
    pairs = np.concatenate([owner[rows] * pieces + owner[rows + gap] for gap, rows in enumerate(alike, 1)])
    pairs, shared = np.unique(pairs, return_counts=True)
    first, second = np.divmod(pairs, pieces)
    longer, shorter = np.maximum(sizes[first], sizes[second]), np.minimum(sizes[first], sizes[second])
    close = (shared >= np.maximum(SHARED * longer, np.minimum(_LEAST_RUNS, longer))) | (
        shared >= np.maximum(0.6 * shorter, 8)
    )
    works = melodies.corpus.pieces.select(pl.when(pl.len().over("work") <= _MOST_MOVEMENTS).then("work"))[
        "work"
    ]
    named = np.flatnonzero(works.is_not_null().to_numpy())
    work = pieces + works.drop_nulls().rank("dense").to_numpy().astype(np.int64) - 1
    links = np.concatenate((first[close], named)), np.concatenate((second[close], work))
    size = pieces + len(named)
    groups = connected_components(coo_array((np.ones(len(links[0])), links), (size, size)), directed=False)[1]
    return distinct(groups[:pieces].astype(np.int64))[1]
