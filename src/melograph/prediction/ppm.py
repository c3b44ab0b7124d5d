"""Prediction by partial matching: IDyOM's model, with a long-term and a short-term memory."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, UsageError
from melograph.choices import OneMemory, Split
from melograph.features.melodies import Melodies
from melograph.prediction import ppm_kernel
from melograph.prediction.hearing import N_PITCHES
from melograph.prediction.ppm_settings import PPM, PPMSettings
from melograph.prediction.predictor import Prediction, Predictor, Twins, Wanted, entropy_of
from melograph.prediction.timing import IDYOM_GRID, gaps_of
from melograph.prediction.tree import DEEPEST, Counts, Text

__all__ = ["PPM", "PPMSettings", "PartialMatcher", "predict_while_learning", "text_of"]

# Gaps between onsets are told apart on IDyOM's grid, up to four whole notes.
_N_SYMBOLS = {"pitch": N_PITCHES, "onset": 16 * IDYOM_GRID}
# Keeps the weight of a memory that is certain finite.
_LEAST_ENTROPY = 1e-12


def text_of(symbols: Array, position: Array, roots: Array | int = 0) -> Text:
    """A text of one channel, in which a note is remembered by its symbol. Notes of different `roots` count apart."""

    def column(values: Array | int, kind: type) -> Array:
        return np.broadcast_to(values, len(symbols)).astype(kind).reshape(-1, 1)

    return Text(column(roots, np.int32), column(symbols, np.int16), column(symbols, np.int32), position)


def _count(memory: PPM, text: Text) -> Counts:
    """A tree of a whole text. It goes one level past the bound, as the kernel does."""
    order = DEEPEST if memory.order is None else memory.order + 1
    return Counts(text, np.array([order]), np.arange(len(text.position)))


def _distributions(memory: PPM, counts: Counts, rows: Array, slot_of: Array, learns: int) -> Array:
    """Shape (rows, slots). `slot_of` gives each symbol's column."""
    options = ppm_kernel.Options(
        escape=ppm_kernel.ESCAPES.index(memory.escape),
        bound=ppm_kernel.UNBOUNDED if memory.order is None else int(memory.order),
        interpolated=bool(memory.interpolated),
        exclusion=bool(memory.exclusion),
        update_exclusion=bool(memory.update_exclusion),
    )
    out = np.empty((len(rows), slot_of.max() + 1))
    ppm_kernel.predict_rows(counts.tree, counts.text, rows, options, learns, slot_of, out)
    return out


def predict_while_learning(memory: PPM, text: Text, slot_of: Array) -> Array:
    """Predict every note of a text from those before it that share its root. Shape (notes, slots)."""
    rows = np.arange(len(text.position))
    counts = _count(memory, text)
    counts.change(rows, -1)
    return _distributions(memory, counts, rows, slot_of, ppm_kernel.FOR_GOOD)


def _geometric_mean(long: Array, short: Array, bias: float) -> Array:
    """Row by row, with each memory weighted by its entropy to the power -`bias`."""
    both = np.array([long, short])
    logs = np.log(both)
    # Both have one alphabet, so dividing by the greatest entropy, as IDyOM does, would change no weight.
    entropy = -np.einsum("mns,mns->mn", both, logs)
    log_weights = -bias * np.log(np.maximum(entropy, _LEAST_ENTROPY))
    weights = np.exp(log_weights - np.logaddexp(*log_weights))
    mean: Array = np.exp(np.einsum("mn,mns->ns", weights, logs))
    mean /= mean.sum(axis=1, keepdims=True)
    return mean


def _symbols(melodies: Melodies, target: str) -> Array:
    """Each note's pitch, or its gap."""
    if target == "pitch":
        return melodies.notes["pitch"]
    return gaps_of(melodies).clip(max=_N_SYMBOLS["onset"] - 1)


class _Alphabet(NamedTuple):
    """For each symbol, its slot in a distribution and its share of that slot. Unknown symbols share the last."""

    slot_of: Array
    share: Array

    @classmethod
    def open(cls, is_known: Array) -> "_Alphabet":
        n_unknown = max((~is_known).sum(), 1)
        slot_of = np.where(is_known, np.cumsum(is_known) - 1, is_known.sum())
        return cls(slot_of, np.where(is_known, 1, 1 / n_unknown))

    @classmethod
    def closed(cls, is_known: Array) -> "_Alphabet":
        """Unknown symbols have no slot of their own, and no share of the one that they are put in."""
        slot_of = np.where(is_known, np.cumsum(is_known) - 1, is_known.sum() - 1)
        return cls(slot_of, is_known.astype(np.float64))

    def entropy(self, distributions: Array) -> Array:
        """Over symbols, of distributions over slots: the last slot's symbols add their own even uncertainty."""
        last_share = self.share[self.slot_of == self.slot_of.max()].max()
        entropy: Array = entropy_of(distributions) - distributions[:, -1] * np.log2(last_share)
        return entropy


class PartialMatcher(Predictor):
    """The ppm predictor."""

    name = "ppm"

    def __init__(self, training: Melodies, options: PPMSettings) -> None:
        super().__init__(training)
        self.options = options
        self.targets = options.targets
        self._symbols = {target: _symbols(training, target) for target in self.targets}
        self._occurrences = {
            target: np.bincount(symbols, minlength=_N_SYMBOLS[target])
            for target, symbols in self._symbols.items()
        }
        # The trees have nodes for the melodies last predicted too, so that those can be learned as they go.
        self._guests: Melodies | None = None
        self._counts: dict[str, Counts] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return PartialMatcher, (self.training, self.options)

    def settings(self) -> dict[str, Any]:
        """The fields of its `PPMSettings`."""
        return asdict(self.options)

    def twins(self, melodies: Melodies, pieces: Array, split: Split = "grouped") -> Twins:
        """As for any predictor, but none if the settings keep duplicates."""
        return {} if self.options.keep_duplicates else super().twins(melodies, pieces, split)

    def _change(self, pieces: Array, change: int) -> None:
        rows = self.training.rows(pieces)
        for counts in self._counts.values():
            counts.change(rows, change)
        for target in self.targets:
            np.add.at(self._occurrences[target], self._symbols[target][rows], change)

    def _admit(self, guests: Melodies) -> None:
        """Build the trees with these melodies after the training ones, and take back all that should not count."""
        everyone = guests if guests is self.training else self.training + guests
        absent = np.append(np.flatnonzero(~self._is_counted), np.arange(len(self.training), len(everyone)))
        trees = {}
        for target in self.targets:
            trees[target] = _count(self.options.long, text_of(_symbols(everyone, target), everyone.position))
            trees[target].change(everyone.rows(absent), -1)
        self._counts = trees
        self._guests = guests

    def _ready_for(self, melodies: Melodies, wanted: Wanted) -> Callable[[Array], Prediction]:
        if wanted.memory is not None and not self.options.memory.startswith("both"):
            raise UsageError(f"with `memory={self.options.memory}` there are no two memories to keep `apart`")
        if melodies is not self._guests:
            self._admit(melodies)
        first_row = 0 if melodies is self.training else len(self.training.notes)
        return lambda pieces: self._predict_rows(first_row + melodies.rows(pieces), wanted)

    def _predict_rows(self, rows: Array, wanted: Wanted) -> Prediction:
        probability = {}
        entropy = {}
        pitches = None
        for target, counts in self._counts.items():
            symbols = counts.text.symbol[rows, 0]
            alphabet = self._alphabet(target, symbols)
            by_slot = self._from_memories(counts, rows, alphabet.slot_of, wanted.memory)
            of_own_slot = by_slot[np.arange(len(rows)), alphabet.slot_of[symbols]]
            probability[target] = of_own_slot * alphabet.share[symbols]
            entropy[target] = alphabet.entropy(by_slot)
            if wanted.distributions and target == "pitch":
                pitches = by_slot[:, alphabet.slot_of] * alphabet.share
        return Prediction(probability, entropy, pitches)

    def _alphabet(self, target: str, to_predict: Array) -> _Alphabet:
        is_seen = self._occurrences[target] > 0
        if target != "pitch" or self.options.alphabet is None:
            return _Alphabet.open(is_seen)
        is_listed = np.isin(np.arange(N_PITCHES), self.options.alphabet)
        if (is_seen & ~is_listed).any() or not is_listed[to_predict].all():
            raise MelographError("a melody has a pitch that is not in the alphabet given")
        return _Alphabet.closed(is_listed)

    def _from_memories(self, counts: Counts, rows: Array, slot_of: Array, only: OneMemory | None) -> Array:
        """Shape (rows, slots): what the memories in use say together. The rows are whole melodies."""
        options = self.options
        said = []
        if options.memory != "short" and only != "short":
            learns = ppm_kernel.FOR_THE_PIECE if options.memory.endswith("+") else ppm_kernel.NEVER
            said.append(_distributions(options.long, counts, rows, slot_of, learns))
        if not options.memory.startswith("long") and only != "long":
            position = counts.text.position[rows]
            # A root for each melody, so that each starts from nothing.
            text = text_of(counts.text.symbol[rows, 0], position, roots=np.cumsum(position == 0))
            said.append(predict_while_learning(options.short, text, slot_of))
        return said[0] if len(said) == 1 else _geometric_mean(said[0], said[1], options.bias)
