"""One pass of some experts through some melodies, which gathers the evidence for the network."""

from melograph._util.arrays import Array
from melograph.choices import OneMemory
from melograph.features.melodies import Melodies
from melograph.prediction.briefing import briefing_of
from melograph.prediction.counted import CountedExperts
from melograph.prediction.evidence import Evidence, Memory, gather

# The evidence on so many notes stays in the processor's cache.
NOTES_AT_ONCE = 256


class Listening:
    """With a `memory`, the other one is not consulted."""

    def __init__(self, experts: CountedExperts, melodies: Melodies, memory: OneMemory | None = None) -> None:
        self._experts = experts
        self._briefing = briefing_of(melodies, experts.experts, experts.given, memory)
        self._hearing = experts.hearing_for(melodies)
        n_trees = len(self._briefing.trees)
        self._memory = Memory.blank(n_trees)
        self.encoded = experts.encoded(melodies)
        self.evidence = Evidence.blank(NOTES_AT_ONCE, n_trees, self._briefing.facts.shape[1])

    def hear(self, rows: Array) -> Evidence:
        """Go on through up to `NOTES_AT_ONCE` rows. Their evidence comes first in arrays that the next call reuses."""
        experts = self._experts
        counts = experts.counts
        state = (self._hearing, self._memory, self.evidence)
        gather(counts.tree, counts.text, experts.panel, *self.encoded, self._briefing, rows, *state)
        return self.evidence
