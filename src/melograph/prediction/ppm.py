"""Prediction by partial matching with IDyOM's options and defaults."""

from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, get_args

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, UsageError, check_choice
from melograph.choices import Escape, Memory, Target
from melograph.corpus.corpus import Corpus
from melograph.features.melodies import Melodies, melody_lines
from melograph.prediction import kernel
from melograph.prediction.predictor import Counts, Prediction, Predictor, entropy_of

# Gaps between onsets are told apart on IDyOM's grid of 24 to a quarter note, up to this many.
_GAPS = 24 * 16


@dataclass(frozen=True)
class PPM:
    """One memory's options. `order=None` is PPM*, with contexts of up to 100 symbols."""

    escape: Escape = "c"
    order: int | None = None
    interpolated: bool = True
    update_exclusion: bool = False
    exclusion: bool = True

    def __post_init__(self) -> None:
        check_choice("escape", self.escape, kernel.ESCAPES)
        if self.order is not None and not 0 <= self.order < kernel.DEEPEST:
            raise UsageError(f"a PPM order must be from 0 to {kernel.DEEPEST - 1}, not {self.order}")

    def counts(self, text: kernel.Text, rows: Array) -> Counts:
        return Counts(text, np.array([kernel.DEEPEST if self.order is None else self.order + 1]), rows)

    def distributions(self, counts: Counts, rows: Array, slot: Array, learns: int) -> Array:
        """Over the slots that `slot` maps symbols to."""
        flags = kernel.ESCAPES.index(self.escape), self.interpolated, self.exclusion, self.update_exclusion
        out, bound = np.empty((len(rows), slot.max() + 1)), -1 if self.order is None else self.order
        kernel.ppm(counts.tree, counts.text, rows, bound, learns, np.array(flags, np.int64), slot, out)
        return out

    def learning(self, text: kernel.Text, slot: Array) -> Array:
        """Predict every note of a text from those before it that share its root."""
        counts = self.counts(text, rows := np.arange(len(text.position)))
        counts.change(rows, -1)
        return self.distributions(counts, rows, slot, kernel.FOR_GOOD)


@dataclass(frozen=True)
class PPMSettings:
    """
    memory: "long" (the corpus), "short" (the piece so far), or "both": their geometric mean, each weighted by
        its relative entropy to the power -`bias`. With "+", the long-term memory also learns the piece as it goes.
    target: "pitch", "onset" (the time since the last one), or "both", whose information adds.
    alphabet: the pitches that can occur. By default, those of the training melodies and one more symbol for all
        the rest, so that no value depends on a later note. IDyOM takes every pitch of the data set.
    keep_duplicates: let a training melody that equals the one predicted count, as IDyOM does.
    """

    memory: Memory = "both+"
    target: Target = "pitch"
    long: PPM = field(default_factory=PPM)
    short: PPM = field(default_factory=lambda: PPM("ax", update_exclusion=True))
    bias: float = 7
    alphabet: tuple[int, ...] | None = None
    keep_duplicates: bool = False

    def __post_init__(self) -> None:
        check_choice("memory", self.memory, get_args(Memory))
        check_choice("target", self.target, get_args(Target))

    def as_idyom(self, *corpora: Corpus) -> "PPMSettings":
        """With IDyOM's two conventions: every pitch of these melodies is expected, and duplicates count."""
        pitches = np.unique(np.concatenate([melody_lines(corpus).pitch for corpus in corpora]))
        return replace(self, alphabet=tuple(pitches.tolist()), keep_duplicates=True)


def text_of(symbols: Array, position: Array, roots: Array | int = 0) -> kernel.Text:
    def column(values: Array | int, kind: type) -> Array:
        return np.broadcast_to(values, len(symbols)).astype(kind).reshape(-1, 1)

    return kernel.Text(
        column(roots, np.int32), column(symbols, np.int16), column(symbols, np.int32), position
    )


def _symbols(melodies: Melodies, target: str) -> Array:
    notes = melodies.notes
    if target == "pitch":
        return notes["pitch"]
    gaps = np.where(melodies.position > 0, np.diff(notes["onset"], prepend=0), notes["in_bar"])
    return np.asarray(np.minimum((gaps + 2) // 4, _GAPS - 1))


class PartialMatcher(Predictor):
    name = "ppm"

    def __init__(self, training: Melodies, options: PPMSettings) -> None:
        super().__init__(training)
        self.options = options
        self.targets = ("pitch", "onset") if options.target == "both" else (options.target,)
        self.guests: Melodies | None = None
        self.symbols = {target: _symbols(training, target) for target in self.targets}
        self.seen = {
            t: np.bincount(s, minlength=128 if t == "pitch" else _GAPS) for t, s in self.symbols.items()
        }
        self.counts: dict[str, Counts] = {}

    def _admit(self, melodies: Melodies) -> int:
        """Make room in the trees for the melodies to predict, and return their first row there."""
        first = 0 if melodies is self.training else len(self.training.notes)
        if melodies is not self.guests:
            self.guests, everyone = melodies, self.training + melodies if first else melodies
            absent = np.flatnonzero(
                ~np.append(self.counted, np.zeros(len(everyone) - len(self.counted), bool))
            )
            for target in self.targets:
                self.symbols[target] = _symbols(everyone, target)
                text = text_of(self.symbols[target], everyone.position)
                self.counts[target] = self.options.long.counts(text, np.arange(len(everyone.notes)))
                self.counts[target].change(everyone.rows(absent), -1)
        return first

    def settings(self) -> dict[str, Any]:
        return asdict(self.options)

    def twins(self, melodies: Melodies, pieces: Array) -> dict[int, list[int]]:
        return {} if self.options.keep_duplicates else super().twins(melodies, pieces)

    def _change(self, pieces: Array, change: int) -> None:
        rows = self.training.rows(pieces)
        for counts in self.counts.values():
            counts.change(rows, change)
        for target in self.targets:
            np.add.at(self.seen[target], self.symbols[target][rows], change)

    def _predictions(self, melodies: Melodies, pieces: Array) -> Prediction:
        rows, first = melodies.rows(pieces), self._admit(melodies)
        probability, entropy, pitches = {}, {}, None
        for target in self.targets:
            symbols = self.symbols[target][first + rows]
            slot, share = self._alphabet(target, symbols)
            p = self._distributions(self.counts[target], first + rows, slot)
            probability[target] = p[np.arange(len(rows)), slot[symbols]] * share[symbols]
            entropy[target] = entropy_of(p) - p[:, -1] * np.log2(share[slot == slot.max()].max())
            pitches = partial(_spread, p, slot, share) if target == "pitch" else pitches
        return Prediction(rows, probability, entropy, pitches)

    def _alphabet(self, target: str, symbols: Array) -> tuple[Array, Array]:
        """Each symbol's slot in a distribution, and its share of that slot."""
        known = self.seen[target] > 0
        fixed = target == "pitch" and self.options.alphabet is not None
        if fixed:
            listed = np.isin(np.arange(128), self.options.alphabet or ())
            if (known & ~listed).any() or not listed[symbols].all():
                raise MelographError("a melody has a pitch that is not in the alphabet given")
            known = listed
        slot = np.where(known, np.cumsum(known) - 1, known.sum() - fixed)
        return slot, np.where(known, 1, 0 if fixed else 1 / max((~known).sum(), 1))

    def _distributions(self, counts: Counts, rows: Array, slot: Array) -> Array:
        options, found = self.options, []
        if options.memory != "short":
            learns = kernel.FOR_THE_PIECE if options.memory.endswith("+") else kernel.NEVER
            found.append(options.long.distributions(counts, rows, slot, learns))
        if not options.memory.startswith("long"):
            symbols, position = counts.text.symbol[rows, 0], counts.text.position[rows]
            found.append(options.short.learning(text_of(symbols, position, np.cumsum(position == 0)), slot))
        if len(found) == 1:
            return found[0]
        logs = np.log(found)
        certainty = -options.bias * np.log(np.maximum(-np.einsum("mij,mij->mi", found, logs), 1e-12))
        weights = np.exp(certainty - np.logaddexp(*certainty))
        combined: Array = np.exp(np.einsum("mi,mij->ij", weights, logs))
        combined /= combined.sum(axis=1, keepdims=True)
        return combined


def _spread(p: Array, slot: Array, share: Array) -> Array:
    spread: Array = p[:, slot] * share
    return spread
