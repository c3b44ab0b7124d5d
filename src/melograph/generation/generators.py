"""Generators: pitches for a given rhythm and key."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import get_args

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, UsageError, check_choice
from melograph.choices import GeneratorName
from melograph.contexts.promotion import variable_graph
from melograph.corpus.corpus import Corpus
from melograph.features.melodies import Melodies, melody_lines
from melograph.generation import kernel
from melograph.generation.copying import runs_of
from melograph.graphs.build import graph
from melograph.graphs.export import to_scipy
from melograph.graphs.graphs import Graphs
from melograph.prediction.kernel import new_state
from melograph.prediction.mixture import Encoded, Mixture
from melograph.tonality.home import with_tonics

_TRIES = 30
_HORIZON = 64
# The mixture keeps a little belief in every pitch, to be safe. Played, those are wrong notes, so it leaves out
# any that is this much less likely than the best.
_FLOOR = 0.02


@dataclass(frozen=True)
class Constraints:
    """Pitches are MIDI numbers. `max_copy` caps the notes in a row taken from training, in any key; 0 lifts it."""

    first: int | None = None
    last: int | None = None
    low: int = 57
    high: int = 79
    temperature: float = 1.0
    max_copy: int = 11

    def __post_init__(self) -> None:
        if not 0 <= self.low <= self.high <= 127:
            raise UsageError(f"the range {self.low} to {self.high} is empty or outside 0 to 127")
        if any(not self.low <= pitch <= self.high for pitch in (self.first, self.last) if pitch is not None):
            raise UsageError(f"the first and last notes must lie in the range, {self.low} to {self.high}")
        if not 0.05 <= self.temperature <= 20:
            raise UsageError(f"the temperature must be from 0.05 to 20, not {self.temperature}")
        if not 0 <= self.max_copy <= kernel.LONGEST_RUN:
            raise UsageError(
                f"the cap on copying must be from 1 to {kernel.LONGEST_RUN} notes, or 0 for none"
            )


class Generator(ABC):
    def __init__(self, training: Melodies) -> None:
        self.training = training
        self.copied = cache(lambda cap: runs_of(training, cap) if cap else np.zeros(0, np.int64))

    @abstractmethod
    def _attempt(
        self, rhythm: Melodies, length: int, rules: Constraints, rng: np.random.Generator
    ) -> Array | None: ...

    def pitches(
        self, rhythm: Melodies, rules: Constraints, rng: np.random.Generator, length: int | None = None
    ) -> Array:
        """For one melody's rhythm and key, or its first `length` notes. Its own pitches are never looked at."""
        for _ in range(_TRIES):
            if (pitches := self._attempt(rhythm, length or len(rhythm.notes), rules, rng)) is not None:
                return pitches
        raise MelographError(
            "no melody meets the constraints: widen the range, free the first or last note, raise --max-copy, "
            "or learn from more music"
        )


class Walker(Generator):
    """A random walk on a graph of degrees. From a dead end it goes on as from a note drawn by its frequency."""

    def __init__(self, training: Melodies, graphs: Graphs) -> None:
        super().__init__(training)
        self.degree, self.visits = graphs.contexts[:, -1].astype(np.int64), graphs.visits
        steps = to_scipy(graphs)
        dead = np.diff(steps.indptr) == 0
        self.steps = csr_array(steps + csr_array(dead[:, None] * 1.0) @ csr_array(self.visits[None]))

    def _attempt(
        self, rhythm: Melodies, length: int, rules: Constraints, rng: np.random.Generator
    ) -> Array | None:
        classes, steps = (self.degree + rhythm.notes["key"][0]) % 12, self.steps.copy()
        steps.data = (steps.data / steps.data.max()) ** (1 / rules.temperature)
        steps = csr_array(steps / steps.sum(axis=1)[:, None])
        # Looking back from the end, so that the walk steers toward its last note and never meets a wall.
        singable = np.isin(classes, np.arange(rules.low, rules.high + 1) % 12)
        prospects = [singable * (1.0 if rules.last is None else classes == rules.last % 12)]
        for _ in range(min(length, _HORIZON) - 1 if rules.last is not None or not singable.all() else 0):
            ahead = singable * (steps @ prospects[-1])
            prospects.append(ahead / max(ahead.max(), 1e-300))
        starts = self.visits * prospects[-1] * (1 if rules.first is None else classes == rules.first % 12)
        if not starts.any():
            return None
        out, start = np.empty(length, np.int64), rng.choice(len(starts), p=starts / starts.sum())
        edges = steps.indptr.astype(np.int64), steps.indices.astype(np.int64), steps.data
        copying = self.copied(rules.max_copy), max(rules.max_copy, 1)
        if not kernel.walk(*edges, classes, np.array(prospects), *copying, rng.random(length), start, out):
            return None
        middle = (rules.low + rules.high) // 2
        if rules.last is not None and rules.first is None:
            pitches = kernel.in_register(out[::-1].copy(), rules.last, rules.low, rules.high)[::-1]
        else:
            pitches = kernel.in_register(out, rules.first or middle, rules.low, rules.high)
        pitches[0], pitches[-1] = rules.first or pitches[0], rules.last or pitches[-1]
        return pitches


class Sampler(Generator):
    """Draws from the mixture, which knows the bar, the phrase and what it has played."""

    def __init__(self, training: Melodies, seed: int) -> None:
        super().__init__(training)
        self.model = Mixture(training, "all")
        self.model.tune(seed)

    def _attempt(
        self, rhythm: Melodies, length: int, rules: Constraints, rng: np.random.Generator
    ) -> Array | None:
        encoded, state = Encoded(rhythm, "all"), new_state(len(self.model.views))
        pitches, candidates = encoded.pitch, np.arange(rules.low, rules.high + 1)
        copied, run, modulus = self.copied(rules.max_copy), 0, 12 ** max(rules.max_copy - 1, 0)
        rows, luck = np.arange(length), rng.random(length)
        for i in range(length):
            p = self.model.walk(encoded, rows[i : i + 1], state=state)[0, candidates] ** (
                1 / rules.temperature
            )
            for fixed in (rules.first if i == 0 else None, rules.last if i == length - 1 else None):
                if fixed is not None:
                    p = (p + 1e-300) * (candidates == fixed)
            if rules.last is not None:  # stay within reach of the last note
                p *= np.abs(candidates - rules.last) <= max(4 * (length - 1 - i), 127 * (i == 0))
            longer = run % modulus * 12 + (candidates - pitches[i - 1]) % 12
            if i >= rules.max_copy and len(copied):
                p *= copied[np.searchsorted(copied, longer) % len(copied)] != longer
            p *= p >= _FLOOR * p.max()
            total = p.cumsum()
            if not total[-1] > 0:
                return None
            chosen = total.searchsorted(luck[i] * total[-1], "right")
            pitches[i], run = candidates[chosen], longer[chosen]
        return pitches[:length]


def learn_generator(corpus: Corpus, generator: GeneratorName, seed: int) -> Generator:
    check_choice("generator", generator, get_args(GeneratorName))
    corpus = with_tonics(corpus).with_columns(label=pl.lit("all"))
    training = Melodies.of(melody_lines(corpus))
    if generator == "mixture":
        return Sampler(training, seed)
    if generator == "variable":
        return Walker(training, variable_graph(corpus, rule="informative", pool=True))
    return Walker(training, graph(corpus, preset="melody", pool=True))
