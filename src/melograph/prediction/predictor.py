"""What both predictors share: counted melodies that can be held out and put back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from melograph._util.arrays import Array, offsets_of, ranges
from melograph._util.workers import batches
from melograph.features.melodies import Melodies
from melograph.prediction.mixture_kernel import N_PITCHES

# The distributions of this many notes take 20 MB.
_CHUNK_NOTES = 20_000
# Stands in for a probability of 0 under a logarithm.
TINY = 1e-300
# A line with fewer notes, such as the lower notes of two double stops, is found in other pieces by chance.
_FEWEST_TELLING_NOTES = 16

# For some melodies, the training melodies to leave out for each.
Twins = dict[int, list[int]]


class Prediction(NamedTuple):
    """What a predictor says of some notes.

    Attributes
    ----------
    probability, entropy : dict of array, shape (notes,)
        For each target, "pitch" or "onset": the probability of what came, and the entropy before it in bits.
    pitches : array, shape (notes, 128), optional
        The probability of each MIDI pitch, if it was asked for.
    """

    probability: dict[str, Array]
    entropy: dict[str, Array]
    pitches: Array | None

    @classmethod
    def blank(cls, n_notes: int, targets: tuple[str, ...], distributions: bool) -> "Prediction":
        """Room for so many notes."""
        return cls(
            probability={target: np.empty(n_notes) for target in targets},
            entropy={target: np.empty(n_notes) for target in targets},
            pitches=np.empty((n_notes, N_PITCHES)) if distributions else None,
        )

    def put(self, rows: Array, part: "Prediction") -> None:
        """Fill in some of the notes."""
        for target in self.probability:
            self.probability[target][rows] = part.probability[target]
            self.entropy[target][rows] = part.entropy[target]
        if self.pitches is not None:
            self.pitches[rows] = part.pitches


def entropy_of(distributions: Array) -> Array:
    """The entropy of each row, in bits.

    >>> entropy_of(np.array([[0.5, 0.25, 0.25, 0]])).tolist()
    [1.5]
    """
    entropy: Array = -np.einsum("ij,ij->i", distributions, np.log2(np.maximum(distributions, TINY)))
    return entropy


class Predictor(ABC):
    """A model of the next note, from `train_predictor` or `load_predictor`, for `surprisal` and `suggest`.

    Threads may share one. They take turns, since holding a piece out changes the counts for a while; to work side by
    side, give each a `copy.copy`. A copy or a pickle holds the melodies and settings, and counts them again.

    Attributes
    ----------
    name : str
        "mixture" or "ppm".
    targets : tuple of str
        What it predicts: "pitch", "onset" or both.
    training : Melodies
        What it has counted.

    Examples
    --------
    >>> import melograph as mg
    >>> model = mg.train_predictor(mg.read("corpus:kinder")[:3], predictor="ppm")
    >>> model.name, model.targets, len(model.training)
    ('ppm', ('pitch',), 3)
    """

    name: str
    targets: tuple[str, ...]

    def __init__(self, training: Melodies) -> None:
        self.training = training
        self._is_counted = np.ones(len(training), bool)
        # Held by whoever reads or changes the counts, and for as long as any piece is held out.
        self._turn = RLock()

    def __repr__(self) -> str:
        return f"<{self.name} predictor: {len(self.training):,} melodies, {len(self.training.notes):,} notes>"

    @abstractmethod
    def settings(self) -> dict[str, Any]:
        """What a saved model keeps beside its melodies, as plain data."""

    def arrays(self) -> dict[str, Array]:
        """What a saved model keeps that is too large for `settings`."""
        return {}

    @abstractmethod
    def _change(self, pieces: Array, change: int) -> None:
        """Take training melodies out of the counts (-1), or put them back (1)."""

    @abstractmethod
    def _ready_for(self, melodies: Melodies, distributions: bool) -> Callable[[Array], Prediction]:
        """A function that predicts some of these melodies, with the counts as they are when it is called."""

    def tune(self, seed: int) -> None:  # noqa: B027 - PPM has nothing to learn but counts
        """Learn whatever is not a count, from the training melodies that are not held out."""

    @contextmanager
    def without(self, pieces: Array) -> Iterator[None]:
        """Hold some training melodies out for a block, by their indices. Other threads wait for its end."""
        with self._turn:
            pieces = pieces[self._is_counted[pieces]]
            self._change(pieces, -1)
            self._is_counted[pieces] = False
            try:
                yield
            finally:
                self._change(pieces, 1)
                self._is_counted[pieces] = True

    def twins(self, melodies: Melodies, pieces: Array) -> Twins:
        """For each of these melodies, all lines of the training pieces that share a line with its own piece.

        Lines are shared if they have the same pitches, in any key. A very short line counts only if its piece has no
        longer one. A melody with no twins is left out.
        """
        known = self.training.by_fingerprint
        twins = {}
        for melody in pieces.tolist():
            fingerprints = [melodies.fingerprints[line] for line in melodies.siblings[melody]]
            fewest = min(_FEWEST_TELLING_NOTES, max(map(len, fingerprints)))
            telling = [fingerprint for fingerprint in fingerprints if len(fingerprint) >= fewest]
            same = [twin for fingerprint in telling for twin in known.get(fingerprint, ())]
            if same:
                twins[melody] = sorted({line for twin in same for line in self.training.siblings[twin]})
        return twins

    def predict(
        self,
        melodies: Melodies,
        pieces: Array | None = None,
        twins: Twins | None = None,
        *,
        distributions: bool = False,
    ) -> Prediction:
        """Predict every note of some melodies. `surprisal` does this for a corpus, and gives a table.

        Parameters
        ----------
        melodies : Melodies
        pieces : array of int, optional
            Which of them; by default all.
        twins : dict, optional
            From `twins`: the training melodies to leave out for each.
        distributions : bool
            Give the probability of every pitch too.

        Returns
        -------
        Prediction
            For the notes of `pieces`, in that order.
        """
        pieces = np.arange(len(melodies)) if pieces is None else pieces
        twins = twins or {}
        sizes = melodies.notes.sizes[pieces]
        offsets = offsets_of(sizes)
        whole = Prediction.blank(offsets[-1], self.targets, distributions)

        # A melody with twins needs counts of its own, and the others go in chunks.
        has_twins = np.isin(pieces, list(twins))
        plain = np.flatnonzero(~has_twins)
        chunks = [plain[cut] for cut in batches(sizes[plain], _CHUNK_NOTES) if len(plain)]
        with self._turn:
            predict_some = self._ready_for(melodies, distributions)
            for chunk in chunks:
                whole.put(ranges(offsets[chunk], sizes[chunk]), predict_some(pieces[chunk]))
            for place in np.flatnonzero(has_twins):
                with self.without(np.array(twins[pieces[place]])):
                    whole.put(np.arange(offsets[place], offsets[place + 1]), predict_some(pieces[[place]]))
        return whole
