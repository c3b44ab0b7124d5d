"""Blind trials: pairs of excerpts, rendered alike, of which one is to be picked as real."""

import logging
from dataclasses import dataclass
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.stats import binomtest

from melograph._util import seeds
from melograph._util.arrays import Array, Ragged, offsets_of
from melograph._util.errors import MelographError, check_at_least
from melograph.choices import GeneratorName
from melograph.corpus.corpus import Corpus
from melograph.features.duplicates import duplicate_groups
from melograph.features.melodies import Melodies, melody_lines
from melograph.generation.copying import longest_copies
from melograph.generation.generators import Constraints, Generator, learn_generator
from melograph.generation.kernel import in_register
from melograph.stats.folds import assign_folds
from melograph.stats.intervals import exact_interval
from melograph.tonality.home import with_tonics

_WINDOWS = 4
_REGISTER = Constraints(low=55, high=79)
# Generators may use any register, as the real melodies do; both are brought into one afterward.
_FREE = Constraints(low=36, high=100)


@dataclass(frozen=True)
class Source:
    """One label's generator, and the pieces kept from it for the judge and for the test."""

    generator: Generator
    judge: Melodies
    test: Melodies
    length: int

    def windows(self, melodies: Melodies, count: int, rng: np.random.Generator) -> Array:
        """Rows of (piece, first note): each piece once before any twice, and repeats only when all are used."""
        order = rng.permutation(len(melodies))
        starts = range(0, _WINDOWS * self.length, self.length)
        every = [(p, s) for s in starts for p in order if s + self.length <= melodies.notes.sizes[p]]
        return np.resize(every, (count, 2))

    def excerpts(
        self, melodies: Melodies, windows: Array, rng: np.random.Generator | None = None
    ) -> Melodies:
        """Real excerpts, or with `rng` generated ones on their rhythm; in C, with octaves set by one rule."""
        rows = (melodies.notes.offsets[windows[:, 0]] + windows[:, 1])[:, None] + np.arange(self.length)
        columns = melodies.notes.gather(rows.ravel())
        pitches = columns["pitch"].reshape(rows.shape)
        for place, (piece, start) in enumerate(windows if rng is not None else ()):
            assert rng is not None
            pitches[place] = self.generator.pitches(melodies[piece[None]], _FREE, rng, start + self.length)[
                start:
            ]
        degrees = (pitches - columns["key"].reshape(rows.shape)) % 12
        columns["pitch"] = np.concatenate(
            [in_register(row, 67, _REGISTER.low, _REGISTER.high) for row in degrees]
        )
        columns["key"] -= columns["key"] % 12
        columns["onset"] -= np.repeat((columns["onset"] - columns["in_bar"])[:: self.length], self.length)
        columns["onset"] = columns["onset"].clip(0)
        return Melodies(
            melodies.ids[windows[:, 0]], Ragged(offsets_of([self.length] * len(windows)), columns)
        )


class Outcome(NamedTuple):
    """`table` has a row for each trial, and `summary` one for each condition."""

    table: pl.DataFrame
    summary: pl.DataFrame


@dataclass(frozen=True, repr=False)
class Trials:
    """Trial t plays `first[t]` and `second[t]`. `key` holds its condition, label, source piece and right answer."""

    key: pl.DataFrame
    first: Melodies
    second: Melodies
    sources: dict[str, Source]
    seed: int

    def __repr__(self) -> str:
        return f"<Trials: {self.key.height} pairs>"

    @property
    def fingerprint(self) -> str:
        """Tells whether saved answers are to these very trials."""
        heard = (
            side.notes[name].astype("<i8").tobytes()
            for side in (self.first, self.second)
            for name in ("pitch", "onset")
        )
        return blake2b(b"".join(heard), digest_size=8).hexdigest()

    def score(self, answers: list[str | None]) -> Outcome:
        """Each answer is "A", "B", or None for an abstention, which counts neither way."""
        table = self.key.with_columns(answer=pl.Series(answers, dtype=pl.String)).with_columns(
            correct=pl.col("answer") == pl.col("real")
        )
        rows = []
        for condition in ("test", "control"):
            own = table.filter(condition=condition)
            given, right, firsts = (
                own["answer"].count(),
                int(own["correct"].sum()),
                int((own["answer"] == "A").sum()),
            )
            found = (
                (
                    right / given,
                    *exact_interval(right, given),
                    firsts / given,
                    binomtest(firsts, given).pvalue,
                )
                if given
                else (None,) * 5
            )
            rows.append(
                (
                    condition,
                    own.height,
                    own.height - given,
                    *found,
                    *own.select(pl.mean("copied_real", "copied_other")).row(0),
                )
            )
        names = [
            "condition",
            "trials",
            "abstained",
            "accuracy",
            "ci_low",
            "ci_high",
            "chose_a",
            "position_p",
            "copied_real",
            "copied_other",
        ]
        return Outcome(table, pl.DataFrame(rows, names, orient="row"))


def _source(corpus: Corpus, label: str, generator: GeneratorName, length: int, seed: int) -> Source:
    """Half the pieces teach the generator, a quarter the judge, and a quarter are tested; near-duplicates stay together."""
    lines = melody_lines(corpus)
    melodies = Melodies.of(lines)
    long = melodies.notes.sizes >= length
    turns = seeds.seeds_for(seed, melodies.ids, "blind")
    part = assign_folds(turns, 4, labels=long.astype(int), groups=duplicate_groups(lines))
    judge, test = (np.flatnonzero(long & (part == number)) for number in (0, 1))
    if min(len(judge), len(test), (part > 1).sum()) < 2:
        raise MelographError(
            f"a blind test needs 8 unrelated melodies of {length} notes in each label; {label!r} has too few"
        )
    return Source(learn_generator(corpus[part > 1], generator, seed), melodies[judge], melodies[test], length)


def blind_trials(
    corpus: Corpus,
    *,
    generator: GeneratorName = "mixture",
    trials: int = 100,
    length: int = 32,
    seed: int = 0,
) -> Trials:
    """`trials` tests and as many controls, shuffled, and shared out among the labels, each with its own generator.

    A test pairs a held-out real excerpt with one generated on its rhythm. A control pairs two real ones, of which
    one is called the right answer.
    """
    check_at_least("trials", trials, 1)
    check_at_least("length", length, 4)
    corpus = with_tonics(corpus).with_columns(pl.col("label").fill_null("all"))
    labels = corpus.pieces["label"].unique().sort().to_list()[:trials]
    sources = {
        label: _source(corpus.filter(pl.col("label") == label), label, generator, length, seed)
        for label in labels
    }
    keys, reals, others = [], [], []
    for place, (label, source) in enumerate(sources.items()):
        rng, count = seeds.generator(seed, label, "trials"), len(range(place, trials, len(labels)))
        tests, controls = source.windows(source.test, count, rng), source.windows(source.test, 2 * count, rng)
        if (different := len(np.unique(tests, axis=0))) < count:
            message = "%s has only %d held-out excerpts for %d trials, so some recur and the intervals are too narrow."
            logging.getLogger("melograph").warning(message, label, different, count)
        reals.append(source.excerpts(source.test, np.vstack((tests, controls[::2]))))
        others.append(source.excerpts(source.test, tests, rng) + source.excerpts(source.test, controls[1::2]))
        copies = {
            f"copied_{name}": longest_copies(side[-1], source.generator.training)
            for name, side in (("real", reals), ("other", others))
        }
        keys.append(
            pl.DataFrame(
                {
                    "condition": ["test"] * count + ["control"] * count,
                    "label": label,
                    "piece": reals[-1].ids,
                    **copies,
                }
            )
        )
    rng, every = seeds.generator(seed, "", "order"), sum([*reals[1:], *others], reals[0])
    order, second = rng.permutation(2 * trials), rng.integers(0, 2, 2 * trials)
    key = pl.concat(keys)[order].with_row_index("trial", 1).with_columns(real=pl.Series(["A", "B"])[second])
    return Trials(
        key, every[order + 2 * trials * second], every[order + 2 * trials * (1 - second)], sources, seed
    )
