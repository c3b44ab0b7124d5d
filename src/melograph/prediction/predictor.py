"""What both predictors share: counted melodies that can be held out and put back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.workers import batches
from melograph.features.melodies import Melodies
from melograph.prediction import kernel

_CHUNK_NOTES = 20_000


class Prediction(NamedTuple):
    """For some rows of the melodies: the probability of what came, and the entropy, by target."""

    rows: Array
    probability: dict[str, Array]
    entropy: dict[str, Array]
    pitches: Callable[[], Array] | None


def entropy_of(distributions: Array) -> Array:
    entropy: Array = -np.einsum("ij,ij->i", distributions, np.log2(np.maximum(distributions, 1e-300)))
    return entropy


class Counts:
    """A tree of some rows of a text."""

    def __init__(self, text: kernel.Text, orders: Array, rows: Array) -> None:
        self.text, self.orders = text, orders
        capacity = 3 * len(rows) * max(int((orders >= 0).sum()), 1)
        while not kernel.count(tree := kernel.new_tree(capacity), text, orders, rows, 1):
            capacity *= 3
        self.tree = tree

    def change(self, rows: Array, change: int) -> None:
        """Only for rows that the tree was built with, which need no new nodes."""
        kernel.count(self.tree, self.text, self.orders, rows, change)


class Predictor(ABC):
    """Not for use by two threads at once: holding a piece out changes the counts for a while."""

    name: str

    def __init__(self, training: Melodies) -> None:
        self.training, self.counted = training, np.ones(len(training), bool)

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """What a saved model keeps beside its melodies."""

    @abstractmethod
    def _change(self, pieces: Array, change: int) -> None:
        """Take training pieces out of the counts (-1), or put them back (1)."""

    @abstractmethod
    def _predictions(self, melodies: Melodies, pieces: Array) -> Prediction: ...

    def tune(self, seed: int) -> None:  # noqa: B027 - PPM has nothing to learn but counts
        """Learn whatever is not a count from the training pieces that are not held out."""

    def __repr__(self) -> str:
        return f"<{self.name} predictor: {len(self.training):,} melodies, {len(self.training.notes):,} notes>"

    @contextmanager
    def without(self, pieces: Array) -> Iterator[None]:
        pieces = pieces[self.counted[pieces]]
        self._change(pieces, -1)
        self.counted[pieces] = False
        try:
            yield
        finally:
            self._change(pieces, 1)
            self.counted[pieces] = True

    def twins(self, melodies: Melodies, pieces: Array) -> dict[int, list[int]]:
        """For each of these melodies, all lines of the training pieces that share a line with its own piece."""
        known = self.training.by_fingerprint
        twins = {}
        for melody in pieces.tolist():
            same = [
                twin
                for line in melodies.siblings[melody]
                for twin in known.get(melodies.fingerprints[line], ())
            ]
            if same:
                twins[melody] = sorted({line for twin in same for line in self.training.siblings[twin]})
        return twins

    def predict(self, melodies: Melodies, pieces: Array, twins: dict[int, list[int]]) -> Iterator[Prediction]:
        """Predict pieces in chunks, each without its twins."""
        plain = pieces[~np.isin(pieces, list(twins))]
        for cut in batches(melodies.notes.sizes[plain], _CHUNK_NOTES) if len(plain) else ():
            yield self._predictions(melodies, plain[cut])
        for piece, same in twins.items():
            with self.without(np.array(same)):
                prediction = self._predictions(melodies, np.array([piece]))
            yield prediction
