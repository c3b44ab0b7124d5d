"""Runs that a melody shares with the training melodies, in any key and whatever their octaves."""

import numpy as np

from melograph._util.arrays import Array, distinct, row_keys
from melograph.features.melodies import Melodies


def runs_of(melodies: Melodies, intervals: int) -> Array:
    """The sorted codes of all runs of so many intervals."""
    steps, ends = (
        np.diff(melodies.notes["pitch"], prepend=0) % 12,
        np.flatnonzero(melodies.position >= intervals),
    )
    code = np.zeros(len(ends), np.int64)
    for back in reversed(range(intervals)):
        code = code * 12 + steps[ends - back]
    return np.unique(code)


def longest_copies(melodies: Melodies, training: Melodies) -> Array:
    """For each melody, the most notes in a row that some training melody has too."""
    both, longest = training + melodies, np.ones(len(melodies), np.int64)
    steps = np.diff(both.notes["pitch"], prepend=0) % 12
    ends, run = np.arange(len(steps)), np.zeros(len(steps), np.int64)
    for notes in range(2, int(melodies.notes.sizes.max()) + 1):
        room = both.position[ends] >= notes - 1
        ends, run = ends[room], distinct(row_keys(run[room], steps[ends[room] - notes + 2]))[1]
        new = ends >= len(training.notes)
        shared = ((np.bincount(run, new) > 0) & (np.bincount(run, ~new) > 0))[run]
        if not shared.any():
            break
        longest[both.notes.owners[ends[shared & new]] - len(training)] = notes
        ends, run = ends[shared], run[shared]
    return longest
