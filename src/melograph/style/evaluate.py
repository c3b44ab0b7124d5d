"""`classify`: an evaluation that cannot flatter."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import get_args

import numpy as np
import polars as pl
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array, cross_counts, distinct, ratio, row_keys
from melograph._util.errors import MelographError, check_at_least, check_choice
from melograph._util.seeds import seeds_for
from melograph.choices import Features, Split
from melograph.corpus.dates import with_years
from melograph.corpus.order import label_order
from melograph.features.duplicates import duplicate_groups
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.notices import Notice, tell
from melograph.stats.folds import assign_folds
from melograph.style.blocks import FIRST_ORDER, FeatureSet, feature_set
from melograph.style.confounds import metadata_terms, strata_of
from melograph.style.estimators import StyleClassifier
from melograph.style.evaluation import Evaluation
from melograph.style.linear import Learner
from melograph.style.training import LabelledPieces
from melograph.style.weighting import Counts

# The natural log of about 90 notes. Lengths are measured from it, which keeps them and their squares small.
_USUAL_LOG_LENGTH = 4.5

# From the rows to train on, the rows to test, and the labels and groups of the first, to the probabilities of the second.
Guesser = Callable[[Array, Array, Array, Array], Array]


def classify(
    corpus: CorpusLike,
    *,
    features: Features = "full",
    split: Split = "grouped",
    folds: int = 5,
    within: str | None = None,
    permutations: int = 0,
    seed: int = 0,
) -> Evaluation:
    """Attribute each labelled piece with a model fitted on the other folds.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
        With at least two labels. Pieces with no label, or under three melody notes, are left out. To classify by
        another column, or by openings alone, pass `corpus.labelled_by(column)` or `openings(corpus, notes)`.
    features : "full", "pitch" or "first-order"
        "first-order" is the melody's 12 x 12 table under logistic regression. "pitch" is the figures of the pitches
        of the melody and of each part. "full" adds rhythm, and the harmony, counterpoint and texture of the parts.
    split : "grouped" or "random"
        "grouped" keeps near-duplicates and the movements of a work in one fold.
    folds : int
        At least 2. A label with fewer unrelated pieces is left out, with a message.
    within : str, optional
        Columns of the pieces, such as "genre" or "enc,parts". Pieces are then trained on and tested only among those
        that agree in them. "parts" is the number of parts.
    permutations : int
        How often to shuffle the labels among the groups and do it all again, for `Evaluation.p`.
    seed : int
        Decides which pieces share a fold.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> songs = as_corpus("corpus:kinder")[:12].with_columns(label=pl.Series(["a", "a", "b"] * 4))
    >>> round(classify(songs, features="first-order", folds=2).baselines["majority"], 3)
    0.667
    """
    chosen = feature_set(features)
    check_choice("split", split, get_args(Split))
    check_at_least("`folds`", folds, 2)
    check_at_least("`permutations`", permutations, 0)
    corpus = as_corpus(corpus)
    pieces = LabelledPieces.of(corpus)
    groups = duplicate_groups(pieces.melodies) if split == "grouped" else np.arange(len(pieces.labels))
    strata = strata_of(pieces.melodies.corpus, within)
    is_kept = _testable(pieces, groups, strata, folds)
    pieces = pieces.only(is_kept)
    about = pieces.melodies.corpus.pieces
    turns = seeds_for(seed, about["piece"], "folds")
    trial = _Trial.dealt(pieces.labels, distinct(groups[is_kept])[1], strata[is_kept], turns, folds)

    # On one thread, sums are taken in one order on every machine.
    with threadpool_limits(1):
        guesser = _guesser(pieces, chosen)
        probabilities = trial.held_out(guesser)
        metadata, baselines, balanced_baselines = _baselines(
            pieces, trial, probabilities if chosen.is_first_order else None
        )
        rng = np.random.default_rng(seed)
        shuffles = (trial.shuffled(rng, turns, folds) for _ in range(permutations))
        shuffled = [one.balanced_accuracy(one.held_out(guesser)) for one in shuffles]

    table = about.select("piece", "label").with_columns(
        predicted=pl.Series(pieces.names)[probabilities.argmax(axis=1)],
        probability=probabilities.max(axis=1),
        fold=trial.fold,
        group=trial.groups,
        **{f"p_{name}": probabilities[:, place] for place, name in enumerate(pieces.names)},
    )
    table = with_years(table[np.argsort(pieces.input_rows)], about)
    order = [str(name) for name in label_order(about)]
    return Evaluation(table, baselines, balanced_baselines, metadata, shuffled, order)


def _testable(pieces: LabelledPieces, groups: Array, strata: Array, folds: int) -> Array:
    """Which pieces have a label that can be in every fold of their stratum, beside another such."""
    table = pl.DataFrame({"label": pieces.labels, "group": groups, "stratum": strata})
    table = table.with_columns(unrelated=pl.col("group").n_unique().over("stratum", "label"))
    is_enough = pl.col("unrelated") >= folds
    n_rivals = pl.col("label").filter(is_enough).n_unique().over("stratum")
    is_kept = table.select(is_enough & (n_rivals >= 2)).to_series().to_numpy()

    if strata.any():
        if not is_kept.any():
            raise MelographError(
                f"no pieces that agree in `within` have two labels with {folds} unrelated works or tunes each"
            )
        tell(Notice("small strata", count=int((~is_kept).sum())))
        return is_kept

    sizes = table.group_by("label").agg(pl.len(), pl.first("unrelated")).sort("label")
    small = [
        f"{pieces.names[label]!r} has {n_pieces} piece(s)"
        + (f" but only {n_unrelated} unrelated works or tunes" if n_unrelated < n_pieces else "")
        for label, n_pieces, n_unrelated in sizes.filter(~is_enough).iter_rows()
    ]
    if not is_kept.any():
        # The second largest label says how many folds there can be.
        most_folds = sizes["unrelated"].sort()[-2]
        remedies = [f"use `folds={most_folds}`"] if most_folds > 1 else []
        if sizes["len"].sort()[-2] >= folds:
            remedies.append("use `split=random`")
        advice = " or ".join([*remedies, "add pieces"])
        raise MelographError(f"label {small[0]}, too few for {folds} folds: {advice}")
    if small:
        tell(Notice("small labels", detail="; ".join(small)))
    return is_kept


@dataclass(frozen=True)
class _Trial:
    """One labelling of the pieces, dealt into folds. Each array has a value for each piece."""

    labels: Array
    groups: Array
    strata: Array
    fold: Array

    @classmethod
    def dealt(cls, labels: Array, groups: Array, strata: Array, turns: Array, folds: int) -> "_Trial":
        kinds = distinct(row_keys(strata, labels))[1]
        return cls(labels, groups, strata, assign_folds(turns, folds, labels=kinds, groups=groups))

    def shuffled(self, rng: np.random.Generator, turns: Array, folds: int) -> "_Trial":
        """With the labels passed round among the groups of each stratum."""
        _, first, unit = np.unique(row_keys(self.strata, self.groups), return_index=True, return_inverse=True)
        donors = first[np.lexsort((rng.random(len(first)), self.strata[first]))]
        return self.dealt(self.labels[donors][unit], self.groups, self.strata, turns, folds)

    def splits(self) -> Iterator[tuple[Array, Array]]:
        """For each fold of each stratum, the pieces to train on and its own."""
        for stratum, number in np.unique(np.column_stack((self.strata, self.fold)), axis=0):
            is_near = self.strata == stratum
            yield (
                np.flatnonzero(is_near & (self.fold != number)),
                np.flatnonzero(is_near & (self.fold == number)),
            )

    def held_out(self, guesser: Guesser) -> Array:
        """Shape (pieces, labels): each piece's probabilities under a model fitted on the other folds."""
        probabilities = np.zeros((len(self.labels), self.labels.max() + 1))
        for train, test in self.splits():
            present, labels = np.unique(self.labels[train], return_inverse=True)
            guesses = guesser(train, test, labels, self.groups[train]) if len(present) > 1 else 1
            probabilities[np.ix_(test, present)] = guesses
        return probabilities

    def balanced_accuracy(self, scores: Array) -> float:
        is_right = scores.argmax(axis=1) == self.labels
        return float(np.mean([is_right[self.labels == label].mean() for label in np.unique(self.labels)]))


def _guesser(pieces: LabelledPieces, features: FeatureSet) -> Guesser:
    vectors = Counts.from_melodies(pieces.melodies, features).vectors().matrix
    if features.is_first_order:
        return _regression(vectors)
    learner = Learner(vectors)
    return lambda train, test, labels, groups: softmax(learner.log_odds(train, test, labels, groups), axis=1)


def _regression(terms: Array) -> Guesser:
    def guess(train: Array, test: Array, labels: Array, _: Array) -> Array:
        return StyleClassifier(logistic=True).fit(terms[train], labels).predict_proba(terms[test])

    return guess


def _baselines(
    pieces: LabelledPieces, trial: _Trial, first_order: Array | None
) -> tuple[list[str], dict[str, float], dict[str, float]]:
    """The metadata at hand, and the plain and balanced accuracy of each baseline. `first_order` may be known already."""
    if first_order is None:
        first_order = trial.held_out(_guesser(pieces, FIRST_ORDER))
    log_length = np.log(np.diff(pieces.melodies.offsets)) - _USUAL_LOG_LENGTH
    # The square lets a label of middling lengths win somewhere.
    guesses = {
        "length only": trial.held_out(_regression(np.column_stack((log_length, log_length**2)))),
        "first-order": first_order,
    }
    metadata, terms = metadata_terms(pieces.melodies.corpus.pieces)
    if metadata:
        guesses["metadata"] = trial.held_out(_regression(terms))

    shares = trial.held_out(lambda train, test, labels, groups: np.bincount(labels) / len(labels))
    in_stratum = cross_counts(trial.strata, trial.labels, (trial.strata.max() + 1, len(pieces.names)))
    plain = {"majority": float(in_stratum.max(axis=1).sum() / len(trial.labels))}
    # The best that can be done from the stratum alone, which without strata is 1 over the number of labels.
    balanced = {"majority": trial.balanced_accuracy((in_stratum / in_stratum.sum(axis=0))[trial.strata])}
    for name, probabilities in guesses.items():
        plain[name] = float(np.mean(probabilities.argmax(axis=1) == trial.labels))
        balanced[name] = trial.balanced_accuracy(ratio(probabilities, shares, 0))
    return metadata, plain, balanced
