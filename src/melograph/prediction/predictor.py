"""What both predictors share: counted melodies that can be held out and put back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from melograph._util.arrays import Array, offsets_of, ranges
from melograph._util.workers import batches
from melograph.choices import OneMemory, Split
from melograph.features.duplicates import VariantIndex
from melograph.features.melodies import Melodies
from melograph.prediction.hearing import N_PITCHES

# The distributions of this many notes take 20 MB.
_CHUNK_NOTES = 20_000
# A stretch of a very long melody is heard after so many notes, and before so many more, so that it seems no ending.
_NOTES_BEFORE = 5_000
_NOTES_AFTER = 100
# Stands in for a probability of 0 under a logarithm.
TINY = 1e-300
# A line with fewer notes, such as the lower notes of two double stops, is found in other pieces by chance.
_FEWEST_TELLING_NOTES = 16

# For some melodies, the training melodies to leave out for each.
Twins = dict[int, list[int]]


class Wanted(NamedTuple):
    """Whether to give the probability of every pitch too, and the `memory` to consult if only one."""

    distributions: bool = False
    memory: OneMemory | None = None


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

    @classmethod
    def of_pitches(cls, pitches: Array, came: Array) -> "Prediction":
        """From the distribution for each note, and the pitch that came."""
        return cls({"pitch": pitches[np.arange(len(came)), came]}, {"pitch": entropy_of(pitches)}, pitches)

    @classmethod
    def joined(cls, parts: list["Prediction"]) -> "Prediction":
        """Of the same notes, for different targets. Any distributions are the first's."""
        return cls(
            probability={target: values for part in parts for target, values in part.probability.items()},
            entropy={target: values for part in parts for target, values in part.entropy.items()},
            pitches=parts[0].pitches,
        )

    def at(self, rows: Array) -> "Prediction":
        """That of some of the notes."""
        return Prediction(
            probability={target: values[rows] for target, values in self.probability.items()},
            entropy={target: values[rows] for target, values in self.entropy.items()},
            pitches=None if self.pitches is None else self.pitches[rows],
        )

    def put(self, rows: Array | slice, part: "Prediction") -> None:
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
    has_weights_to_tune = False
    # In notes. A longer melody is heard in stretches.
    longest_stretch = 50_000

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
    def _ready_for(self, melodies: Melodies, wanted: Wanted) -> Callable[[Array], Prediction]:
        """A function that predicts some of these melodies, with the counts as they are when it is called."""

    def tune(self, seed: int) -> None:  # noqa: B027 - most have nothing to learn but counts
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

    def twins(self, melodies: Melodies, pieces: Array, split: Split = "grouped") -> Twins:
        """For each of these melodies, all lines of the training pieces that share a line with its own piece.

        Lines are shared if they have the same pitches, in any key; and unless `split` is "random", if one is a variant
        of the other. A very short line counts only if its piece has no longer one. A melody with no twins is left out.
        """
        of_these_pieces = {line for melody in pieces.tolist() for line in melodies.siblings[melody]}
        lines = np.array(sorted(of_these_pieces), int)
        known = self.training.by_fingerprint
        alike = {line: set(known.get(melodies.fingerprints[line], ())) for line in lines.tolist()}
        sizes = melodies.notes.sizes
        long_enough = lines[sizes[lines] >= _FEWEST_TELLING_NOTES]
        if split == "grouped" and len(long_enough):
            notes = melodies[long_enough].notes
            ours, theirs = self._variant_index.variants(notes["pitch"], notes.owners)
            for line, variant in zip(long_enough[ours].tolist(), theirs.tolist(), strict=True):
                alike[line].add(variant)

        twins = {}
        for melody in pieces.tolist():
            own = melodies.siblings[melody]
            fewest = min(_FEWEST_TELLING_NOTES, max(sizes[line] for line in own))
            same = [twin for line in own if sizes[line] >= fewest for twin in alike[line]]
            if same:
                twins[melody] = sorted({line for twin in same for line in self.training.siblings[twin]})
        return twins

    def counted(self, twins: Twins) -> Twins:
        """Without the melodies whose twins are all held out already."""
        with self._turn:
            return {melody: same for melody, same in twins.items() if self._is_counted[same].any()}

    @cached_property
    def _variant_index(self) -> VariantIndex:
        return VariantIndex(self.training.notes["pitch"], self.training.notes.owners)

    def predict(
        self,
        melodies: Melodies,
        pieces: Array | None = None,
        twins: Twins | None = None,
        *,
        distributions: bool = False,
        memory: OneMemory | None = None,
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
        memory : "long" or "short", optional
            Consult only the counts of the training melodies, or only the piece so far.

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

        wanted = Wanted(distributions, memory)
        is_long = sizes > self.longest_stretch
        # Only the other melodies are made ready all at once, so that memory does not grow with the longest.
        is_usual = melodies.notes.sizes <= self.longest_stretch
        usual = melodies if is_usual.all() else melodies[np.flatnonzero(is_usual)]
        among_usual = (np.cumsum(is_usual) - 1)[pieces]

        # A melody with twins needs counts of its own, and the others go in chunks.
        is_apart = is_long | np.isin(pieces, list(twins))
        plain = np.flatnonzero(~is_apart)
        chunks = [plain[cut] for cut in batches(sizes[plain], _CHUNK_NOTES) if len(plain)]
        with self._turn:
            if not is_long.all():
                predict_some = self._ready_for(usual, wanted)
            for chunk in chunks:
                whole.put(ranges(offsets[chunk], sizes[chunk]), predict_some(among_usual[chunk]))
            for place in np.flatnonzero(is_apart & ~is_long):
                with self.without(np.array(twins[pieces[place]])):
                    whole.put(slice(*offsets[place : place + 2]), predict_some(among_usual[[place]]))
            for place in np.flatnonzero(is_long):
                with self.without(np.array(twins.get(pieces[place], []), int)):
                    for places, part in self._in_stretches(melodies, pieces[place], wanted):
                        whole.put(offsets[place] + places, part)
        return whole

    def _in_stretches(
        self, melodies: Melodies, melody: int, wanted: Wanted
    ) -> Iterator[tuple[Array, Prediction]]:
        """The places of each stretch of a very long melody, and its prediction after hearing the notes just before."""
        size = melodies.notes.sizes[melody]
        for start in range(0, size, self.longest_stretch):
            places = np.arange(start, min(start + self.longest_stretch, size))
            first = max(start - _NOTES_BEFORE, 0)
            heard = melodies.stretches(melody, first, min(places[-1] + 1 + _NOTES_AFTER, size))
            yield places, self._ready_for(heard, wanted)(np.zeros(1, int)).at(places - first)
