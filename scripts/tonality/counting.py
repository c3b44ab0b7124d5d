"""Counting the tables of `melograph/tonality/progressions.py` from analyses."""

import numpy as np

from melograph._util.arrays import changes, cross_counts
from melograph.theory.chords import QUALITIES, UNKNOWN
from melograph.theory.keys import moved
from melograph.tonality.progressions import Progressions

# Each chord counts by this power of its piece's number of chords, so that long pieces do not drown the rest.
LENGTH_POWER = -0.3
# What every cell holds before counting, which is about half a chord.
UNSEEN = 0.05


def _shares(counts):
    return counts / counts.sum(axis=tuple(range(1, counts.ndim)), keepdims=True)


def counted(annotations):
    corpus = annotations.corpus
    rows = corpus.time_order()
    is_known = (annotations.keys != UNKNOWN) & (annotations.harmonies[:, 1] != UNKNOWN)
    rows = rows[is_known[rows] & (annotations.harmonies[rows, 2] < 4)]
    is_first = changes(corpus.notes.owners[rows], annotations.keys[rows], *annotations.harmonies[rows].T)
    first = rows[is_first]
    owner = corpus.notes.owners[first]
    key = annotations.keys[first]
    mode = key // 12
    root, quality, inversion, _ = annotations.harmonies[first].T
    weight = np.bincount(owner)[owner] ** LENGTH_POWER

    chords = np.full((2, 12, len(QUALITIES), 4), UNSEEN)
    np.add.at(chords, (mode, (root - key) % 12, quality, inversion), weight)

    degree = (corpus.notes["pitch"][rows] - annotations.keys[rows]) % 12
    length = np.sqrt(corpus.quarters("duration", rows) + 1e-3)
    struck = cross_counts(np.cumsum(is_first) - 1, degree, (len(first), 12), length)
    notes = np.full((2, 12), UNSEEN)
    np.add.at(notes, mode, weight[:, None] * _shares(struck))

    left = np.flatnonzero((owner[1:] == owner[:-1]) & (key[1:] != key[:-1]))
    moves = np.full((2, 24), UNSEEN)
    np.add.at(moves, (mode[left], moved(key[left + 1], -key[left])), weight[left])
    moves[[0, 1], [0, 12]] = 0  # staying is no move
    return Progressions(_shares(chords), _shares(notes), _shares(moves))
