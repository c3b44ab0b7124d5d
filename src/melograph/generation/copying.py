"""Runs that a melody shares with the training melodies, in any key and whatever their octaves."""

import numpy as np

from melograph._util.arrays import Array
from melograph.features.melodies import Melodies
from melograph.features.ngrams import NO_RUN, lengthened, run_codes


def _steps(melodies: Melodies) -> Array:
    """The semitones up from the note before, without octaves; -1 for a first note."""
    return np.where(melodies.position > 0, np.diff(melodies.notes["pitch"], prepend=0) % 12, -1)


def runs_of(melodies: Melodies, intervals: int) -> Array:
    """The sorted codes, in base 12, of all runs of so many intervals."""
    codes = run_codes(_steps(melodies), melodies.position == 0, intervals, base=12)
    return np.unique(codes[codes != NO_RUN])


def longest_copies(melodies: Melodies, training: Melodies) -> Array:
    """For each melody, the most notes in a row that some training melody has too."""
    both = training + melodies
    steps = _steps(both)
    longest = np.ones(len(melodies), np.int64)
    ends = np.arange(len(steps))
    runs = np.zeros(len(steps), np.int64)
    for intervals in range(1, int(melodies.notes.sizes.max())):
        has_room = both.position[ends] >= intervals
        ends = ends[has_room]
        runs = lengthened(runs[has_room], steps, ends, intervals)

        is_new = ends >= len(training.notes)
        is_shared = ((np.bincount(runs, is_new) > 0) & (np.bincount(runs, ~is_new) > 0))[runs]
        if not is_shared.any():
            break
        longest[both.notes.owners[ends[is_shared & is_new]] - len(training)] = intervals + 1
        # Only a shared run can grow into a longer one.
        ends = ends[is_shared]
        runs = runs[is_shared]
    return longest
