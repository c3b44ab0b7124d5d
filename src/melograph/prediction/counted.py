"""What both mixtures share: experts, each with a tree of the corpus."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from melograph._util.arrays import Array
from melograph.choices import Given
from melograph.features.melodies import Melodies
from melograph.prediction.encoding import Encoded, encode, panel_of
from melograph.prediction.experts import Expert, check_experts
from melograph.prediction.hearing import Hearing, new_hearing
from melograph.prediction.naming_kernel import LONG_ORDER, name_notes, new_listener
from melograph.prediction.predictor import Predictor
from melograph.prediction.tree import Counts


class CountedExperts(Predictor):
    """A predictor of pitch that has counted its training melodies for some experts."""

    name = "mixture"
    targets = ("pitch",)

    def __init__(self, training: Melodies, given: Given, experts: Sequence[Expert]) -> None:
        super().__init__(training)
        self.given = given
        self.experts = tuple(experts)
        check_experts(self.experts)
        self.panel = panel_of(self.experts)
        self.learned = encode(training, self.experts, given)
        text, setting, pitch = self.learned
        name_notes(text, setting, self.panel, pitch, new_listener(len(self.experts)))
        self.counts = Counts(text, self.panel.experts[:, LONG_ORDER].copy(), np.arange(len(pitch)))

    def settings(self) -> dict[str, Any]:
        """What it is given, and the definition of each expert."""
        return {"given": self.given, "experts": [expert._asdict() for expert in self.experts]}

    def _change(self, pieces: Array, change: int) -> None:
        self.counts.change(self.training.rows(pieces), change)

    def without_copies_of(self, piece: int) -> AbstractContextManager[None]:
        """Hold a training melody out for a block, with every other that has its pitches."""
        training = self.training
        return self.without(np.array(training.by_fingerprint[training.fingerprints[piece]]))

    def encoded(self, melodies: Melodies) -> Encoded:
        """Melodies as the kernels read them."""
        return self.learned if melodies is self.training else encode(melodies, self.experts, self.given)

    def hearing_for(self, melodies: Melodies) -> Hearing:
        """Room to hear any of them."""
        return new_hearing(self.panel, int(melodies.notes.sizes.max(initial=0)))
