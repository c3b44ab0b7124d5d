"""Blind trials: pairs of excerpts, rendered alike, of which one is to be picked as real."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from hashlib import blake2b
from operator import add
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.stats import binomtest

from melograph._util import seeds
from melograph._util.errors import UsageError, check_at_least
from melograph.choices import GeneratorName
from melograph.features.melodies import Melodies
from melograph.generation.copying import longest_copies
from melograph.generation.excerpts import Source
from melograph.generation.generators import check_generator
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.notices import Notice, tell
from melograph.stats.intervals import exact_interval
from melograph.tonality.home import with_tonics

SIDES = ("A", "B")
# Fewer notes than this have no shape to judge.
_SHORTEST_EXCERPT = 4


class Outcome(NamedTuple):
    """A judge's results, from `Trials.score`.

    Attributes
    ----------
    table : DataFrame
        The trials' `key`, with each `answer` and whether it was `correct`.
    summary : DataFrame
        A row for the tests and one for the controls. `accuracy` and `chose_a` are shares of the trials that were
        answered; `ci_low` and `ci_high` are the exact 95% interval of the first, and `position_p` tests the second
        against a half. `copied_real` and `copied_other` are the mean longest runs shared with training, in notes.

    Examples
    --------
    >>> import melograph as mg
    >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=2)
    >>> trials.score(["A"] * 4).summary["chose_a"].to_list()
    [1.0, 1.0]
    """

    table: pl.DataFrame
    summary: pl.DataFrame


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
        answers = list(answers)
        if len(answers) != self.key.height or any(answer not in (*SIDES, None) for answer in answers):
            raise UsageError(f"each of the {self.key.height} trials needs one answer: 'A', 'B' or None")

        table = self.key.with_columns(answer=pl.Series(answers, dtype=pl.String))
        table = table.with_columns(correct=pl.col("answer") == pl.col("real"))
        return Outcome(table, pl.DataFrame([_summary(table, condition) for condition in ("test", "control")]))


def _summary(table: pl.DataFrame, condition: str) -> dict[str, Any]:
    """One row of `Outcome.summary`."""
    trials = table.filter(condition=condition)
    n_answered = trials["answer"].count()
    row: dict[str, Any] = {
        "condition": condition,
        "trials": trials.height,
        "abstained": trials.height - n_answered,
        **dict.fromkeys(("accuracy", "ci_low", "ci_high", "chose_a", "position_p")),
        "copied_real": trials["copied_real"].mean(),
        "copied_other": trials["copied_other"].mean(),
    }
    if n_answered:
        n_right = int(trials["correct"].sum())
        n_first = int((trials["answer"] == "A").sum())
        row["accuracy"] = n_right / n_answered
        row["ci_low"], row["ci_high"] = exact_interval(n_right, n_answered)
        row["chose_a"] = n_first / n_answered
        row["position_p"] = binomtest(n_first, n_answered).pvalue
    return row


class _Pairs(NamedTuple):
    """Trials before they are shuffled: the excerpts that are the right answers, and those that they are set against."""

    key: pl.DataFrame
    real: Melodies
    other: Melodies


def _pairs(source: Source, label: str, count: int, seed: int) -> _Pairs:
    """`count` tests of one label, and then as many controls."""
    rng = seeds.generator(seed, label, "trials")
    tests = source.windows(source.test, count, rng)
    controls = source.windows(source.test, 2 * count, rng)
    n_different = len(np.unique(tests, axis=0))
    if n_different < count:
        tell(Notice("recurring excerpts", place=label, count=n_different, total=count))

    real = source.excerpts(source.test, np.vstack((tests, controls[::2])))
    other = source.excerpts(source.test, tests, rng) + source.excerpts(source.test, controls[1::2])
    key = {
        "condition": ["test"] * count + ["control"] * count,
        "label": label,
        "piece": real.ids,
        "copied_real": longest_copies(real, source.generator.training),
        "copied_other": longest_copies(other, source.generator.training),
    }
    return _Pairs(pl.DataFrame(key), real, other)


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
        The number of tests, and of controls.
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
    for place, label in enumerate(labels):
        sources[label] = Source.of(corpus.filter(pl.col("label") == label), label, generator, length, seed)
        share = len(range(place, trials, len(labels)))
        unshuffled.append(_pairs(sources[label], label, share, seed))

    n_pairs = 2 * trials
    rng = seeds.generator(seed, "", "order")
    order = rng.permutation(n_pairs)
    real_side = rng.integers(0, 2, n_pairs)
    key = pl.concat(pairs.key for pairs in unshuffled)[order]
    key = key.with_row_index("trial", 1).with_columns(real=pl.Series(SIDES)[real_side])

    # All the real excerpts, and then all the others.
    excerpts = reduce(add, [pairs.real for pairs in unshuffled] + [pairs.other for pairs in unshuffled])
    first = np.where(real_side == 0, order, n_pairs + order)
    second = np.where(real_side == 1, order, n_pairs + order)
    return Trials(key, excerpts[first], excerpts[second], sources, seed)
