"""Blind trials: pairs of excerpts, rendered alike, of which one is to be picked as real."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from hashlib import blake2b
from operator import add
from typing import NamedTuple

import numpy as np
import polars as pl

from melograph._util import seeds
from melograph._util.arrays import Array
from melograph._util.errors import check_at_least
from melograph.choices import GeneratorName
from melograph.features.melodies import Melodies
from melograph.generation.copying import longest_copies
from melograph.generation.excerpts import Source
from melograph.generation.generators import check_generator
from melograph.generation.scoring import SIDES, KeyedAnswers, Outcome, scored
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.notices import Notice, tell
from melograph.tonality.home import with_tonics

# One real excerpt for the test, and two for its control.
_EXCERPTS_A_TRIAL = 3
# Fewer notes than this have no shape to judge.
_SHORTEST_EXCERPT = 4

Excerpt = list[list[int]]


@dataclass(frozen=True, repr=False)
class Trials:
    """The pairs of a blind test, from `blind_trials`.

    Attributes
    ----------
    key : DataFrame
        A row for each `trial`, from 1: its `condition`, `label` and source `piece`, and which side is `real`.
    first, second : Melodies
        Sides A and B of each.
    sources : dict
        For each label, its generator and the pieces that were kept from it.
    seed : int
    n_asked : int
        The number of tests that was asked for, of which a small corpus gives fewer.

    Examples
    --------
    >>> import melograph as mg
    >>> mg.blind_trials("corpus:kinder", generator="first-order", trials=2).key["trial"].to_list()
    [1, 2, 3, 4]
    """

    key: pl.DataFrame
    first: Melodies
    second: Melodies
    sources: dict[str, Source]
    seed: int
    n_asked: int

    def __repr__(self) -> str:
        return f"<Trials: {self.key.height} pairs>"

    @property
    def fingerprint(self) -> str:
        """A digest of the pitches and onsets, which tells whether saved answers are to these very trials."""
        heard = [side.notes[name] for side in (self.first, self.second) for name in ("pitch", "onset")]
        return blake2b(np.concatenate(heard).astype("<i8").tobytes(), digest_size=8).hexdigest()

    def score(self, answers: Iterable[str | None]) -> Outcome:
        """Mark a judge's answers.

        Parameters
        ----------
        answers : list of str or None
            One for each trial: "A", "B", or None for an abstention, which counts neither way.

        Returns
        -------
        Outcome

        Examples
        --------
        >>> import melograph as mg
        >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=2)
        >>> trials.score(trials.key["real"]).summary["accuracy"].to_list()
        [1.0, 1.0]
        """
        return scored(answers.key if isinstance(answers, KeyedAnswers) else self.key, list(answers))

    def pairs(self) -> list[tuple[Excerpt, Excerpt]]:
        """The notes of sides A and B of each trial, as a judge gets them.

        Returns
        -------
        list of pairs of lists
            Each note is [pitch, onset, duration, time since the downbeat], with 96 units of time to a quarter note.

        Examples
        --------
        >>> import melograph as mg
        >>> len(mg.blind_trials("corpus:kinder", generator="first-order", trials=1, length=8).pairs()[0][0])
        8
        """
        sides = []
        for side in (self.first, self.second):
            notes = np.column_stack([side.notes[name] for name in ("pitch", "onset", "duration", "in_bar")])
            sides.append([excerpt.tolist() for excerpt in np.split(notes, side.notes.offsets[1:-1])])
        return list(zip(*sides, strict=True))


def first_release_key(trials: Trials) -> pl.DataFrame:
    """The key that melograph 0.1.0 made for these labels and this seed. It always gave as many trials as were asked for."""
    shares = _shares(list(trials.sources), trials.n_asked)
    key = pl.concat(_conditions(label, count, count) for label, count in shares.items())
    unknown = {"piece": pl.String, "copied_real": pl.Int64, "copied_other": pl.Int64}
    key = key.with_columns(pl.lit(None, kind).alias(name) for name, kind in unknown.items())
    return _shuffled(key, trials.seed)[0]


def _shares(labels: list[str], trials: int) -> dict[str, int]:
    return {label: len(range(place, trials, len(labels))) for place, label in enumerate(labels)}


def _conditions(label: str, n_tests: int, n_controls: int) -> pl.DataFrame:
    return pl.DataFrame({"condition": ["test"] * n_tests + ["control"] * n_controls, "label": label})


def _shuffled(key: pl.DataFrame, seed: int) -> tuple[pl.DataFrame, Array]:
    """With the `trial` and the `real` side of each row; and where each row stood. Answers of version 1 rest on this."""
    rng = seeds.generator(seed, "", "order")
    order = rng.permutation(key.height)
    real = pl.Series(SIDES)[rng.integers(0, 2, key.height)]
    return key[order].with_row_index("trial", 1).with_columns(real=real), order


class _Pairs(NamedTuple):
    """Trials before they are shuffled: the excerpts that are the right answers, and those that they are set against."""

    key: pl.DataFrame
    real: Melodies
    other: Melodies


def _pairs(source: Source, label: str, count: int, seed: int) -> _Pairs:
    """Up to `count` tests of one label, and then as many controls. No excerpt comes twice."""
    rng = seeds.generator(seed, label, "trials")
    windows = source.fresh_windows(_EXCERPTS_A_TRIAL * count, rng)
    n_controls = len(windows) // _EXCERPTS_A_TRIAL
    # A label too small for any control still gives one test.
    n_tests = max(n_controls, 1)
    if n_controls < count:
        tell(Notice("fewer trials", place=label, count=n_controls, total=count))
    # Mixed, so that nothing in a real excerpt tells its condition.
    windows = rng.permutation(windows[: n_tests + 2 * n_controls])
    tests, controls, rivals = np.split(windows, [n_tests, n_tests + n_controls])

    real = source.excerpts(source.test, np.vstack((tests, controls)))
    other = source.excerpts(source.test, tests, rng)
    if n_controls:
        other += source.excerpts(source.test, rivals)
    key = _conditions(label, n_tests, n_controls).with_columns(
        piece=real.ids,
        copied_real=longest_copies(real, source.generator.training),
        copied_other=longest_copies(other, source.generator.training),
    )
    return _Pairs(key, real, other)


def blind_trials(
    corpus: CorpusLike,
    *,
    generator: GeneratorName = "mixture",
    trials: int = 100,
    length: int = 32,
    seed: int = 0,
) -> Trials:
    """Pairs of excerpts for a judge, shuffled, and shared out among the labels, each with its own generator.

    A test pairs a held-out real excerpt with one generated on its rhythm. A control pairs two real ones, of which
    one is called the right answer. In each label, half the pieces teach the generator, a quarter are kept for the
    statistical judge, and a quarter are tested.

    Parameters
    ----------
    corpus : Corpus, path or table
    generator : str
        As in `generate`.
    trials : int
        The number of tests, and of controls. No excerpt is heard twice, so a small corpus gives fewer, with a message.
    length : int
        Notes in an excerpt.
    seed : int

    Returns
    -------
    Trials

    Examples
    --------
    >>> import melograph as mg
    >>> mg.blind_trials("corpus:kinder", generator="first-order", trials=5)
    <Trials: 10 pairs>
    """
    check_generator(generator)
    check_at_least("trials", trials, 1)
    check_at_least("length", length, _SHORTEST_EXCERPT)
    corpus = with_tonics(as_corpus(corpus).in_id_order()).with_columns(pl.col("label").fill_null("all"))
    labels = corpus.pieces["label"].unique().sort().to_list()[:trials]

    sources = {}
    unshuffled = []
    for label, share in _shares(labels, trials).items():
        sources[label] = Source.of(corpus.filter(pl.col("label") == label), label, generator, length, seed)
        unshuffled.append(_pairs(sources[label], label, share, seed))
    key, order = _shuffled(pl.concat(pairs.key for pairs in unshuffled), seed)

    # All the real excerpts, and then all the others.
    excerpts = reduce(add, [pairs.real for pairs in unshuffled] + [pairs.other for pairs in unshuffled])
    first, second = (np.where(key["real"] == side, order, key.height + order) for side in SIDES)
    return Trials(key, excerpts[first], excerpts[second], sources, seed, n_asked=trials)
