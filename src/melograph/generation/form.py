"""The plan of a melody, from its rhythm and key alone: which phrases come back, and where it cadences."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph.features.melodies import Melodies
from melograph.features.views.view import NO_NOTE

# A shorter phrase has another's rhythm by chance.
_SHORTEST_RETURN = 6
# A phrase that comes back is free in its last notes, so that it can close in another way.
_FREE_ENDING = 3
# How many times more likely the plan makes a note that returns, and one that cadences as it should.
_PULL_OF_RETURN = 5.0
_PULL_OF_CADENCE = 1000.0
# In semitones: the last note is reached from a step or a third away, or from the fifth above or the fourth below.
_APPROACHES = (1, 2, 3, 4, 7, 10, 11)


class Plan(NamedTuple):
    """For each note, the earlier one that it should repeat, or `NO_NOTE`; and the pitch class of the last, if any."""

    models: Array
    final: int | None

    @classmethod
    def of(cls, rhythm: Melodies, final_degree: int | None) -> "Plan":
        """A phrase with the very rhythm of an earlier one is that phrase again."""
        notes = rhythm.notes
        models = np.full(len(notes), NO_NOTE)
        first_heard: dict[bytes, int] = {}
        for start, stop in pairwise([0, *(np.flatnonzero(rhythm.rhythm.closes) + 1).tolist()]):
            earlier = first_heard.setdefault(notes["in_bar"][start:stop].tobytes(), start)
            if earlier < start and stop - start >= _SHORTEST_RETURN:
                n_repeated = stop - start - _FREE_ENDING
                models[start : start + n_repeated] = earlier + np.arange(n_repeated)
        return cls(models, None if final_degree is None else int(notes["key"][-1] + final_degree) % 12)

    def preferences(self, note: int, candidates: Array, pitches: Array) -> Array:
        """A factor on the probability of each candidate for a note, after the `pitches` before it."""
        n_left = len(self.models) - 1 - note
        if self.final is not None and n_left <= 1:
            is_right = np.isin((candidates - self.final) % 12, _APPROACHES if n_left else 0)
            return np.where(is_right, _PULL_OF_CADENCE, 1)
        returns = (self.models[note] != NO_NOTE) & (candidates == pitches[self.models[note]])
        return np.where(returns, _PULL_OF_RETURN, 1)
