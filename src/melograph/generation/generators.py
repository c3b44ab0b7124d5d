"""Generators: pitches for a given rhythm and key."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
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
from melograph.generation.form import Plan
from melograph.graphs.build import graph
from melograph.graphs.export import to_scipy
from melograph.graphs.graphs import Graphs
from melograph.prediction.mixture import AdaptedMixture
from melograph.prediction.predictor import TINY
from melograph.tonality.home import with_tonics

# Fresh starts, before the constraints are taken to be impossible.
_TRIES = 30
# A walk forgets where it was well within this many notes, so its ending has no bearing on earlier ones.
_HORIZON = 64
# The mixture keeps a little belief in every pitch, to be safe. Played, those are wrong notes, so it leaves out
# any that is this much less likely than the best.
_FLOOR = 0.02
# A listener must allow that a return may break off, but a composer has decided. So the surer the mixture is of a note,
# the more its odds are sharpened: at most by this much.
_RESOLVE = 0.3
# Toward a given last note, the mixture stays within this many semitones of it for each note still to come.
_REACH_A_NOTE = 4
# Beyond these, a draw is all but fixed, or all but uniform.
_COLDEST = 0.05
_HOTTEST = 20


@dataclass(frozen=True)
class Constraints:
    """What a generated melody must keep to.

    Parameters
    ----------
    first, last : int, optional
        MIDI pitches of the first and last notes.
    low, high : int
        The range, as MIDI pitches; by default A3 to G5.
    temperature : float
        Probabilities are raised to one over this: below 1 is safer, and above 1 bolder.
    max_copy : int
        The most notes in a row that may be taken from training, in any key. 0 lifts the cap.

    Examples
    --------
    >>> import melograph as mg
    >>> rules = mg.Constraints(first=60, last=72)
    >>> tune = mg.generate("corpus:kinder", generator="first-order", constraints=rules)
    >>> tune.notes["pitch"][[0, -1]].tolist()
    [60, 72]
    """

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
        if not _COLDEST <= self.temperature <= _HOTTEST:
            raise UsageError(f"the temperature must be from {_COLDEST} to {_HOTTEST}, not {self.temperature}")
        if not 0 <= self.max_copy <= kernel.LONGEST_RUN:
            raise UsageError(
                f"the cap on copying must be from 1 to {kernel.LONGEST_RUN} notes, or 0 for none"
            )


class Generator(ABC):
    """Something that has learned from melodies, and finds pitches for new ones. Threads may share it."""

    def __init__(self, training: Melodies) -> None:
        self.training = training
        self._runs_by_cap = {0: np.zeros(0, np.int64)}

    def pitches(
        self, rhythm: Melodies, rules: Constraints, rng: np.random.Generator, length: int | None = None
    ) -> Array:
        """For one melody's rhythm and key, or its first `length` notes. Its own pitches are never looked at."""
        for _ in range(_TRIES):
            pitches = self._attempt(rhythm, length or len(rhythm.notes), rules, rng)
            if pitches is not None:
                return pitches
        raise MelographError(
            "no melody meets the constraints: widen the range, free the first or last note, raise `max_copy`, "
            "or learn from more music"
        )

    def _forbidden_runs(self, cap: int) -> Array:
        """The sorted codes of training's runs of `cap` intervals, which are one note too long to copy."""
        if cap not in self._runs_by_cap:
            self._runs_by_cap[cap] = runs_of(self.training, cap)
        return self._runs_by_cap[cap]

    @abstractmethod
    def _attempt(
        self, rhythm: Melodies, length: int, rules: Constraints, rng: np.random.Generator
    ) -> Array | None:
        """MIDI pitches, or None if this try met a wall."""


class Walker(Generator):
    """A random walk on a graph of degrees. From a dead end it goes on as from a note drawn by its frequency."""

    def __init__(self, training: Melodies, graphs: Graphs) -> None:
        super().__init__(training)
        self._degrees = graphs.contexts[:, -1].astype(np.int64)
        self._visits = graphs.visits
        counts = to_scipy(graphs)
        is_dead_end = np.diff(counts.indptr) == 0
        restarts = csr_array(is_dead_end[:, None].astype(float)) @ csr_array(self._visits[None])
        self._counts = csr_array(counts + restarts)

    def _attempt(
        self, rhythm: Melodies, length: int, rules: Constraints, rng: np.random.Generator
    ) -> Array | None:
        classes = (self._degrees + rhythm.notes["key"][0]) % 12
        moves = self._probabilities(rules.temperature)
        prospects = _prospects(moves, classes, length, rules)

        starts = self._visits * prospects[-1]
        if rules.first is not None:
            starts *= classes == rules.first % 12
        if not starts.any():
            return None
        start = rng.choice(len(starts), p=starts / starts.sum())

        steps = kernel.Steps(
            moves.indptr.astype(np.int64), moves.indices.astype(np.int64), moves.data, classes
        )
        forbidden = self._forbidden_runs(rules.max_copy)
        walked = np.empty(length, np.int64)
        if kernel.walk(
            steps, start, prospects, forbidden, max(rules.max_copy, 1), rng.random(length), walked
        ):
            return _with_octaves(walked, rules)
        return None

    def _probabilities(self, temperature: float) -> csr_array:
        """From each node to each other."""
        weights = self._counts.copy()
        weights.data = (weights.data / weights.data.max()) ** (1 / temperature)
        return csr_array(weights / weights.sum(axis=1)[:, None])


def _prospects(moves: csr_array, classes: Array, length: int, rules: Constraints) -> Array:
    """Shape (horizon, nodes): how likely a walk from each node is to end well, when so many notes remain.

    Weighing nodes by this steers a walk toward its last note, and away from pitch classes that the range lacks.
    """
    is_singable = np.isin(classes, np.arange(rules.low, rules.high + 1) % 12)
    can_end = is_singable if rules.last is None else classes == rules.last % 12
    prospects = [can_end.astype(float)]
    if rules.last is not None or not is_singable.all():
        for _ in range(min(length, _HORIZON) - 1):
            earlier = is_singable * (moves @ prospects[-1])
            prospects.append(earlier / max(earlier.max(), TINY))
    return np.array(prospects)


def _with_octaves(classes: Array, rules: Constraints) -> Array:
    """Pitches for a walk's pitch classes, working from whichever end is fixed."""
    if rules.last is not None and rules.first is None:
        pitches = kernel.in_register(classes[::-1].copy(), rules.last, rules.low, rules.high)[::-1]
    else:
        start = (rules.low + rules.high) // 2 if rules.first is None else rules.first
        pitches = kernel.in_register(classes, start, rules.low, rules.high)
    if rules.first is not None:
        pitches[0] = rules.first
    if rules.last is not None:
        pitches[-1] = rules.last
    return pitches


class Sampler(Generator):
    """Draws from the mixture, fitted to the style, and follows a plan of returns and cadences."""

    def __init__(self, training: Melodies, seed: int) -> None:
        super().__init__(training)
        self._model = AdaptedMixture(training, "all")
        self._model.tune(seed)
        finals = training.notes.gather(training.notes.offsets[1:] - 1)
        self._final_degree = int(np.bincount((finals["pitch"] - finals["key"]) % 12).argmax())

    def _attempt(
        self, rhythm: Melodies, length: int, rules: Constraints, rng: np.random.Generator
    ) -> Array | None:
        pitches, distributions = self._model.improvise(rhythm)
        candidates = np.arange(rules.low, rules.high + 1)
        forbidden = self._forbidden_runs(rules.max_copy)
        n_runs = 12 ** max(rules.max_copy - 1, 0)
        run = 0  # the code of the latest intervals, as `runs_of` has them
        plan = Plan.of(rhythm, self._final_degree if rules.last is None else None)
        for note, draw in enumerate(rng.random(length)):
            chances = next(distributions)[candidates]
            weights = chances ** ((1 + _RESOLVE * chances.max() ** 2) / rules.temperature)
            weights *= plan.preferences(note, candidates, pitches)
            weights = _toward_the_ends(weights, candidates, note, length, rules)

            runs = run % n_runs * 12 + (candidates - pitches[note - 1]) % 12
            if note >= rules.max_copy and len(forbidden):
                nearest = np.searchsorted(forbidden, runs) % len(forbidden)
                weights *= forbidden[nearest] != runs
            weights *= weights >= _FLOOR * weights.max()

            cumulative = weights.cumsum()
            if not cumulative[-1] > 0:
                return None
            chosen = cumulative.searchsorted(draw * cumulative[-1], "right")
            pitches[note] = candidates[chosen]
            run = runs[chosen]
        return pitches[:length]


def _toward_the_ends(weights: Array, candidates: Array, note: int, length: int, rules: Constraints) -> Array:
    """The weights of those candidates that are a fixed first or last note, or are within reach of the last."""
    remaining = length - 1 - note
    # `TINY`, since a low temperature can leave the fixed note with no weight at all.
    if note == 0 and rules.first is not None:
        weights = (weights + TINY) * (candidates == rules.first)
    if rules.last is not None and remaining == 0:
        weights = (weights + TINY) * (candidates == rules.last)
    elif rules.last is not None and note > 0:
        weights = weights * (np.abs(candidates - rules.last) <= _REACH_A_NOTE * remaining)
    return weights


def check_generator(generator: GeneratorName) -> None:
    """Refuse an unknown generator."""
    check_choice("generator", generator, get_args(GeneratorName))


def learn_generator(corpus: Corpus, generator: GeneratorName, seed: int) -> Generator:
    """One generator for all the pieces, whatever their labels. They should be `in_id_order`."""
    corpus = with_tonics(corpus).with_columns(label=pl.lit("all"))
    training = Melodies.of(melody_lines(corpus))
    if len(training.notes) == len(training):
        raise MelographError("no melody has two notes, so there is nothing to learn")
    if generator == "mixture":
        return Sampler(training, seed)
    if generator == "variable":
        return Walker(training, variable_graph(corpus, rule="informative", pool=True))
    return Walker(training, graph(corpus, preset="melody", pool=True))
