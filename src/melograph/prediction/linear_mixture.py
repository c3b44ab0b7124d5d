"""The linear mixture: many experts under one softmax.

Models of versions 1 and 2 are of this kind. So are the model of timing, and the listener of the statistical judge,
which thereby shares no weight with the generator.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import UsageError
from melograph.choices import Given
from melograph.features.melodies import Melodies
from melograph.prediction.counted import CountedExperts
from melograph.prediction.encoding import Encoded
from melograph.prediction.experts import Expert
from melograph.prediction.hearing import N_PITCHES, Hearing
from melograph.prediction.linear_kernel import walk
from melograph.prediction.predictor import Prediction, Wanted
from melograph.prediction.weights import by_name, weight_count

_NO_INERTIA = np.empty(0)


class LinearMixture(CountedExperts):
    """`weights` are flat, as `weights.py` lays them out for the `experts`."""

    def __init__(self, training: Melodies, given: Given, experts: Sequence[Expert], weights: Array) -> None:
        super().__init__(training, given, experts)
        self.weights = np.asarray(weights, np.float64)
        if self.weights.shape != (weight_count(self.experts),) or not np.isfinite(self.weights).all():
            raise ValueError("its weights do not fit its experts")

    def __reduce__(self) -> tuple[Any, ...]:
        return LinearMixture, (self.training, self.given, self.experts, self.weights)

    def settings(self) -> dict[str, Any]:
        """What it is given, the definition of each expert, and the weights by name."""
        blocks = by_name(self.weights, self.experts)
        return super().settings() | {"weights": {name: block.tolist() for name, block in blocks.items()}}

    @staticmethod
    def learned_from(
        lessons: Sequence[tuple["LinearMixture", int]], inertia: Array, rng: np.random.Generator
    ) -> Array:
        """Weights, for the scripts. Each lesson is a training melody, heard without its own counts."""
        weights = np.zeros(len(inertia))
        # The second pass is averaged, which takes out the noise of single steps.
        mean = np.zeros(len(inertia))
        for is_averaged in (False, True):
            for lesson in rng.permutation(len(lessons)):
                model, piece = lessons[lesson]
                training = model.training
                pieces = np.array([piece])
                hearing = model.hearing_for(training[pieces])
                with model.without_copies_of(piece):
                    model._walk(weights, model.learned, training.rows(pieces), hearing, inertia)
                if is_averaged:
                    mean += weights / len(lessons)
        return mean

    def _ready_for(self, melodies: Melodies, wanted: Wanted) -> Callable[[Array], Prediction]:
        if wanted.memory is not None:
            raise UsageError("a model of an earlier release cannot keep its memories `apart`; train it again")
        return self.ready_with(melodies, self.weights)

    def ready_with(self, melodies: Melodies, weights: Array) -> Callable[[Array], Prediction]:
        """A function that predicts some of these melodies, under any weights for its experts."""
        encoded = self.encoded(melodies)
        hearing = self.hearing_for(melodies)

        def predict_some(pieces: Array) -> Prediction:
            rows = melodies.rows(pieces)
            return Prediction.of_pitches(self._walk(weights, encoded, rows, hearing), encoded.pitch[rows])

        return predict_some

    def _walk(
        self, weights: Array, encoded: Encoded, rows: Array, hearing: Hearing, inertia: Array = _NO_INERTIA
    ) -> Array:
        """The distribution for each row. With `inertia`, change the weights and give none."""
        out = np.empty((0 if len(inertia) else len(rows), N_PITCHES))
        walk(self.counts.tree, self.counts.text, self.panel, weights, *encoded, rows, hearing, inertia, out)
        return out
