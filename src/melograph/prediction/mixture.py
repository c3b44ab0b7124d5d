"""The mixture: experts that count the corpus and the piece so far, weighed by a small network."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, get_args

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import check_choice
from melograph._util.seeds import generator
from melograph.choices import Given
from melograph.features.melodies import Melodies
from melograph.models.weights import shipped
from melograph.prediction.adaptation import adapted
from melograph.prediction.counted import CountedExperts
from melograph.prediction.experts import Expert, network_experts
from melograph.prediction.listening import NOTES_AT_ONCE, Listening
from melograph.prediction.network import Network
from melograph.prediction.predictor import Prediction, Wanted


@cache
def _shipped_network(given: Given) -> dict[str, Array]:
    return shipped(f"network-{given}")


def _network_of(weights: dict[str, Array]) -> Network:
    return Network(*(np.ascontiguousarray(weights[name], np.float32) for name in Network._fields))


class Mixture(CountedExperts):
    """The default predictor. It learns nothing from its training melodies but counts, which can be taken back exactly.

    Parameters
    ----------
    training : Melodies
    given : "all" or "pitch"
    experts, weights : sequence of Expert, and dict of array, optional
        Those of a saved model. By default, the shipped ones.
    """

    def __init__(
        self,
        training: Melodies,
        given: Given = "all",
        experts: Sequence[Expert] | None = None,
        weights: dict[str, Array] | None = None,
    ) -> None:
        check_choice("given", given, get_args(Given))
        super().__init__(training, given, network_experts(given) if experts is None else experts)
        known = _shipped_network(given) if weights is None else weights
        self._weights = {name: known[name] for name in Network._fields}
        self._network = _network_of(self._weights)
        # Kept, since each fold of a cross-validation predicts some of these very melodies.
        self._own_listening = Listening(self, training)
        # Kernels check no bounds, so the shapes are checked here.
        shapes = Network.shapes(self._own_listening.evidence)
        for name, array in self._network._asdict().items():
            if array.shape != shapes[name] or not np.isfinite(array).all():
                raise ValueError("its weights do not fit its experts")

    def __reduce__(self) -> tuple[Any, ...]:
        return Mixture, (self.training, self.given, self.experts, self._weights)

    def arrays(self) -> dict[str, Array]:
        """The network's weights."""
        return self._weights

    def improvise(self, rhythm: Melodies) -> tuple[Array, Iterator[Array]]:
        """Go through one melody note by note, for a generator.

        Returns
        -------
        pitches : array of int, shape (notes,)
            Write each pitch here as it is chosen, before asking for the next distribution.
        distributions : iterator of array, shape (128,)
            The probability of each pitch for the next note.
        """
        listening = Listening(self, rhythm)
        single_rows = np.arange(len(rhythm.notes))[:, None]
        return listening.encoded.pitch, (self._distributions(listening, row)[0] for row in single_rows)

    def _ready_for(self, melodies: Melodies, wanted: Wanted) -> Callable[[Array], Prediction]:
        is_usual = melodies is self.training and wanted.memory is None
        listening = self._own_listening if is_usual else Listening(self, melodies, wanted.memory)

        def predict_some(pieces: Array) -> Prediction:
            rows = melodies.rows(pieces)
            whole = Prediction.blank(len(rows), self.targets, wanted.distributions)
            for start in range(0, len(rows), NOTES_AT_ONCE):
                lot = slice(start, start + NOTES_AT_ONCE)
                pitches = self._distributions(listening, rows[lot])
                whole.put(lot, Prediction.of_pitches(pitches, melodies.notes["pitch"][rows[lot]]))
            return whole

        return predict_some

    def _distributions(self, listening: Listening, rows: Array) -> Array:
        return self._network.distributions(listening.hear(rows), len(rows))


class AdaptedMixture(Mixture):
    """A mixture whose network is fitted further on the training melodies, which suits a large corpus of one style.

    Weights cannot forget a piece, so it is tuned anew for each set of pieces to be held out, and is never saved.
    """

    has_weights_to_tune = True

    def tune(self, seed: int) -> None:
        """Start from the shipped weights, and learn from the melodies that are counted."""
        with self._turn:
            rng = generator(seed, "", "adaptation")
            pieces = rng.permutation(np.flatnonzero(self._is_counted))
            self._network = adapted(_network_of(self._weights), self._own_listening, pieces, rng)
