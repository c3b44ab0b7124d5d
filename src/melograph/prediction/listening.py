"""One pass of some experts through some melodies, which gathers the evidence for the network."""

from collections.abc import Generator

import numpy as np

from melograph._util.arrays import Array
from melograph.choices import OneMemory
from melograph.features.melodies import Melodies
from melograph.prediction.briefing import briefing_of
from melograph.prediction.counted import CountedExperts
from melograph.prediction.evidence import OTHERS, Evidence, Memory, gather

# The evidence on so many notes stays in the processor's cache.
NOTES_AT_ONCE = 256


class Listening:
    """With a `memory`, the other one is not consulted."""

    def __init__(self, experts: CountedExperts, melodies: Melodies, memory: OneMemory | None = None) -> None:
        self.experts = experts
        self._briefing = briefing_of(melodies, experts.experts, experts.given, memory)
        self._hearing = experts.hearing_for(melodies)
        n_trees = len(self._briefing.trees)
        self._memory = Memory.blank(n_trees)
        self.encoded = experts.encoded(melodies)
        self.evidence = Evidence.blank(NOTES_AT_ONCE, n_trees, self._briefing.facts.shape[1])

    def hear(self, rows: Array) -> Evidence:
        """Go on through up to `NOTES_AT_ONCE` rows. Their evidence comes first in arrays that the next call reuses."""
        experts = self.experts
        counts = experts.counts
        state = (self._hearing, self._memory, self.evidence)
        gather(counts.tree, counts.text, experts.panel, *self.encoded, self._briefing, rows, *state)
        return self.evidence

    def lessons(self, piece: int) -> Generator[tuple[Evidence, Array, Array], None, None]:
        """A training melody, heard without its own counts, in lots.

        Each has its evidence, the pitches that came, and the place of each among the candidates.
        """
        training = self.experts.training
        rows = training.rows(np.array([piece]))
        with self.experts.without_copies_of(piece):
            for lot in np.split(rows, range(NOTES_AT_ONCE, len(rows), NOTES_AT_ONCE)):
                evidence = self.hear(lot)
                came = training.notes["pitch"][lot]
                is_it = evidence.candidates[: len(lot), :OTHERS] == came[:, None]
                yield evidence, came, np.where(is_it.any(axis=1), is_it.argmax(axis=1), OTHERS)
