"""The mixture: many experts, each with a tree of the corpus and one of the piece so far, under learned weights."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, get_args

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import check_choice
from melograph._util.seeds import seeds_for
from melograph.choices import Given
from melograph.features.melodies import Melodies
from melograph.prediction.encoding import Encoded, encode, panel_of
from melograph.prediction.experts import Expert, check_experts, current_experts
from melograph.prediction.mixture_kernel import N_PITCHES, Hearing, new_hearing, walk
from melograph.prediction.naming_kernel import LONG_ORDER, name_notes, new_listener
from melograph.prediction.predictor import Prediction, Predictor, entropy_of
from melograph.prediction.tree import Counts
from melograph.prediction.weights import by_name, starting_weights, weight_count

# The shipped weights have seen much music; this much of the user's is enough to adapt them.
_TUNING_SHARE = 0.2
_TUNING_NOTES = 20_000
_NO_INERTIA = np.empty(0)


class Mixture(Predictor):
    """The default predictor.

    Parameters
    ----------
    training : Melodies
    given : "all" or "pitch"
    experts : sequence of Expert, optional
        By default, those of the views that are registered now.
    weights : array of float, optional
        Flat weights for those experts. By default the shipped ones, which `tune` adapts.
    """

    name = "mixture"
    targets = ("pitch",)

    def __init__(
        self,
        training: Melodies,
        given: Given = "all",
        experts: Sequence[Expert] | None = None,
        weights: Array | None = None,
    ) -> None:
        check_choice("given", given, get_args(Given))
        super().__init__(training)
        self.given = given
        self.experts = current_experts(given) if experts is None else tuple(experts)
        check_experts(self.experts)

        if weights is None:
            weights, _ = starting_weights(self.experts, given)
        self.weights = np.array(weights, np.float64)
        if self.weights.shape != (weight_count(self.experts),) or not np.isfinite(self.weights).all():
            raise ValueError("its weights do not fit its experts")

        self._panel = panel_of(self.experts)
        self._learned = encode(training, self.experts, given)
        text, setting, pitch = self._learned
        name_notes(text, setting, self._panel, pitch, new_listener(len(self.experts)))
        self._counts = Counts(text, self._panel.experts[:, LONG_ORDER].copy(), np.arange(len(pitch)))

    def __reduce__(self) -> tuple[Any, ...]:
        with self._turn:
            return Mixture, (self.training, self.given, self.experts, self.weights.copy())

    def settings(self) -> dict[str, Any]:
        """What it is given, the definition of each expert, and the weights by name."""
        return {
            "given": self.given,
            "experts": [expert._asdict() for expert in self.experts],
            "weights": {name: block.tolist() for name, block in by_name(self.weights, self.experts).items()},
        }

    def tune(self, seed: int) -> None:
        """Start from the shipped weights, and adapt them on a random share of the melodies that are counted."""
        order = np.argsort(seeds_for(seed, self.training.ids, "tuning"), kind="stable")
        with self._turn:
            order = order[self._is_counted[order]]
            sizes = self.training.notes.sizes[order]
            budget = min(_TUNING_SHARE * sizes.sum(), _TUNING_NOTES)
            self.weights, inertia = starting_weights(self.experts, self.given)
            self.learn(order[np.cumsum(sizes) <= budget], inertia)

    def learn(self, pieces: Array, inertia: Array) -> None:
        """Change the weights and their `inertia` by some training melodies, each predicted without its own counts."""
        training = self.training
        hearing = self._hearing_for(training, pieces)
        for piece in pieces.tolist():
            same = training.by_fingerprint[training.fingerprints[piece]]
            rows = np.arange(training.notes.offsets[piece], training.notes.offsets[piece + 1])
            with self.without(np.array(same)):
                self._walk(self._learned, rows, hearing, inertia)

    def improvise(self, rhythm: Melodies) -> tuple[Array, Iterator[Array]]:
        """Go through one melody note by note, for a generator.

        Returns
        -------
        pitches : array of int, shape (notes,)
            Write each pitch here as it is chosen, before asking for the next distribution.
        distributions : iterator of array, shape (128,)
            The probability of each pitch for the next note.
        """
        encoded = encode(rhythm, self.experts, self.given)
        hearing = new_hearing(self._panel, len(encoded.pitch))
        single_rows = np.arange(len(encoded.pitch))[:, None]
        return encoded.pitch, (self._walk(encoded, row, hearing)[0] for row in single_rows)

    def _change(self, pieces: Array, change: int) -> None:
        self._counts.change(self.training.rows(pieces), change)

    def _ready_for(self, melodies: Melodies, distributions: bool) -> Callable[[Array], Prediction]:
        encoded = self._learned if melodies is self.training else encode(melodies, self.experts, self.given)
        hearing = self._hearing_for(melodies, np.arange(len(melodies)))

        def predict_some(pieces: Array) -> Prediction:
            rows = melodies.rows(pieces)
            pitches = self._walk(encoded, rows, hearing)
            probability = pitches[np.arange(len(rows)), encoded.pitch[rows]]
            return Prediction({"pitch": probability}, {"pitch": entropy_of(pitches)}, pitches)

        return predict_some

    def _hearing_for(self, melodies: Melodies, pieces: Array) -> Hearing:
        return new_hearing(self._panel, int(melodies.notes.sizes[pieces].max(initial=0)))

    def _walk(self, encoded: Encoded, rows: Array, hearing: Hearing, inertia: Array = _NO_INERTIA) -> Array:
        """The distribution for each row. With `inertia`, learn the weights and give none."""
        out = np.empty((0 if len(inertia) else len(rows), N_PITCHES))
        with self._turn:
            counts = self._counts
            walk(counts.tree, counts.text, self._panel, self.weights, *encoded, rows, hearing, inertia, out)
        return out
