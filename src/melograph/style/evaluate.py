"""Training a style model, and an evaluation of it that cannot flatter."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import get_args

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, check_at_least, check_choice
from melograph._util.seeds import seeds_for
from melograph.choices import Features, Split
from melograph.corpus.dates import with_years
from melograph.features.duplicates import duplicate_groups
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.stats.folds import assign_folds
from melograph.stats.intervals import exact_interval
from melograph.style.blocks import FIRST_ORDER, FeatureSet, feature_set
from melograph.style.estimators import StyleClassifier
from melograph.style.familiarity import Familiarity
from melograph.style.model import StyleModel
from melograph.style.training import LabelledPieces, fit_counts
from melograph.style.weighting import Counts

# The natural log of about 90 notes. Lengths are measured from it, which keeps them and their squares small.
_USUAL_LOG_LENGTH = 4.5


@dataclass(frozen=True, repr=False)
class Evaluation:
    """What `classify` found.

    Attributes
    ----------
    table : DataFrame
        For each `piece`, its `label`, the label `predicted` by a model that had not seen it, that one's
        `probability`, its `fold`, and its `group` of near-duplicates and movements.
    baselines : dict of float
        Accuracies on the same folds: of the commonest label ("majority"), of the melody's length alone ("length
        only"), and of the 144 first-order numbers ("first-order").

    Examples
    --------
    >>> table = pl.DataFrame({"label": ["a", "a", "a", "b"], "predicted": ["a", "a", "a", "a"]})
    >>> result = Evaluation(table, baselines={})
    >>> result.accuracy, result.balanced_accuracy
    (0.75, 0.5)
    """

    table: pl.DataFrame
    baselines: dict[str, float]

    def __repr__(self) -> str:
        low, high = self.interval
        others = ", ".join(f"{name} {value:.1%}" for name, value in self.baselines.items())
        return (
            f"Accuracy {self.accuracy:.1%} (95% interval {low:.1%} to {high:.1%}) on {self.table.height:,} pieces; "
            f"balanced {self.balanced_accuracy:.1%}.\nBaselines: {others}."
        )

    @property
    def _is_right(self) -> Array:
        return (self.table["label"] == self.table["predicted"]).to_numpy()

    @property
    def accuracy(self) -> float:
        """The share of the pieces that were attributed rightly."""
        return float(self._is_right.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """An exact 95% binomial interval, widened where the pieces of a group are right or wrong together.

        The number of pieces is divided by the design effect: the variance of the accuracy with groups as the units,
        over that with pieces as the units. It is never narrowed. A few errors cannot show how alike a group's pieces
        are, so both variances take in one more group that is wrong as a whole. With no error, a group is one piece.
        """
        residuals = self._is_right - self.accuracy
        variance_by_piece = (residuals**2).sum()
        variance_by_group = (np.bincount(self.table["group"], residuals) ** 2).sum()
        group_sizes = np.bincount(self.table["group"])
        usual_group = (group_sizes**2).sum() / len(residuals)
        design_effect = (variance_by_group + usual_group**2) / (variance_by_piece + usual_group)
        n_independent = len(residuals) / max(design_effect, 1)
        return exact_interval(self.accuracy * n_independent, n_independent)

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the labels' recalls, in which a rare label counts as much as a common one."""
        return float(self.recall()["recall"].to_numpy().mean())

    def recall(self) -> pl.DataFrame:
        """How well each label is recognised.

        Returns
        -------
        DataFrame
            For each `label`, its number of `pieces`, and as `recall` the share of them attributed to it.

        Examples
        --------
        >>> table = pl.DataFrame({"label": ["a", "a", "b"], "predicted": ["a", "b", "b"]})
        >>> Evaluation(table, baselines={}).recall().rows()
        [('a', 2, 0.5), ('b', 1, 1.0)]
        """
        is_right = pl.col("label") == pl.col("predicted")
        return self.table.group_by("label").agg(pieces=pl.len(), recall=is_right.mean()).sort("label")

    def confusion(self) -> pl.DataFrame:
        """What each label is taken for.

        Returns
        -------
        DataFrame
            A row for each `true label`, and a column for each label with the share of its pieces that went there.

        Examples
        --------
        >>> table = pl.DataFrame({"label": ["a", "a", "b"], "predicted": ["a", "b", "b"]})
        >>> Evaluation(table, baselines={}).confusion().rows()
        [('a', 0.5, 0.5), ('b', 0.0, 1.0)]
        """
        names = self.table["label"].unique().sort()
        shares = [(pl.col("predicted") == name).mean().alias(name) for name in names]
        return self.table.group_by(pl.col("label").alias("true label")).agg(shares).sort("true label")


def classify(
    corpus: CorpusLike,
    *,
    features: Features = "full",
    split: Split = "grouped",
    folds: int = 5,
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
        of the melody and of each part. "full" adds relative rhythm and the interval over the bass.
    split : "grouped" or "random"
        "grouped" keeps near-duplicates and the movements of a work in one fold.
    folds : int
        At least 2. Every label needs so many unrelated pieces.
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
    pieces = LabelledPieces.of(as_corpus(corpus))
    labels = pieces.labels
    table = pieces.melodies.corpus.pieces.select("piece", "label")

    groups = duplicate_groups(pieces.melodies) if split == "grouped" else np.arange(len(labels))
    _check_enough(pieces, groups, folds)
    fold = assign_folds(seeds_for(seed, table["piece"], "folds"), folds, labels=labels, groups=groups)

    probabilities = _held_out(pieces, chosen, groups, fold)
    first_order = probabilities if chosen.is_first_order else _held_out(pieces, FIRST_ORDER, groups, fold)
    baselines = {
        "majority": float(np.bincount(labels).max() / len(labels)),
        "length only": float(np.mean(_held_out_by_length(pieces, fold) == labels)),
        "first-order": float(np.mean(first_order.argmax(axis=1) == labels)),
    }
    table = table.with_columns(
        predicted=pl.Series(pieces.names)[probabilities.argmax(axis=1)],
        probability=probabilities.max(axis=1),
        fold=fold,
        group=groups,
    )
    return Evaluation(
        with_years(table[np.argsort(pieces.input_rows)], pieces.melodies.corpus.pieces), baselines
    )


def _check_enough(pieces: LabelledPieces, groups: Array, folds: int) -> None:
    """Refuse a label that cannot be in every fold, and say what would work."""
    for place, name in enumerate(pieces.names):
        own_groups = groups[pieces.labels == place]
        n_pieces = len(own_groups)
        n_unrelated = len(np.unique(own_groups))
        if n_unrelated >= folds:
            continue

        found = f"{n_pieces} piece(s)"
        if n_unrelated < n_pieces:
            found += f" but only {n_unrelated} unrelated works or tunes"
        remedies = []
        if n_unrelated > 1:
            remedies.append(f"use `folds={n_unrelated}`")
        if n_pieces >= folds:
            remedies.append("use `split=random`")
        remedies += ["add pieces", "or leave it out"]
        raise MelographError(f"label {name!r} has {found}, too few for {folds} folds: {', '.join(remedies)}")


def _splits(fold: Array) -> Iterator[tuple[Array, Array]]:
    """For each fold, the pieces to train on and its own."""
    for number in np.unique(fold):
        yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def _held_out(pieces: LabelledPieces, features: FeatureSet, groups: Array, fold: Array) -> Array:
    """Shape (pieces, labels): each piece's probabilities under a model fitted on the other folds."""
    counts = Counts.from_melodies(pieces.melodies, features)
    probabilities = np.zeros((len(pieces.labels), len(pieces.names)))
    for train, test in _splits(fold):
        weighting, classifier = fit_counts(counts[train], pieces.labels[train], groups[train])
        vectors = weighting.vectors(counts[test])
        probabilities[np.ix_(test, classifier.classes_)] = classifier.predict_proba(vectors)
    return probabilities


def _held_out_by_length(pieces: LabelledPieces, fold: Array) -> Array:
    """Each piece's label as a logistic regression on the number of melody notes guesses it, from the other folds."""
    log_length = np.log(np.diff(pieces.melodies.offsets)) - _USUAL_LOG_LENGTH
    # The square lets a label of middling lengths win somewhere.
    terms = np.column_stack((log_length, log_length**2))
    guesses = np.zeros_like(pieces.labels)
    with threadpool_limits(1):
        for train, test in _splits(fold):
            regression = StyleClassifier(logistic=True).fit(terms[train], pieces.labels[train])
            guesses[test] = regression.predict(terms[test])
    return guesses


def train_style(corpus: CorpusLike, *, features: Features = "full") -> StyleModel:
    """Fit a model on all the labelled pieces.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
        With at least two labels. Its order does not matter.
    features : "full", "pitch" or "first-order"
        As for `classify`.

    Returns
    -------
    StyleModel

    Examples
    --------
    >>> songs = as_corpus("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
    >>> train_style(songs).labels
    ['even', 'odd']
    """
    chosen = feature_set(features)
    pieces = LabelledPieces.of(as_corpus(corpus))
    counts = Counts.from_melodies(pieces.melodies, chosen)
    weighting, classifier = fit_counts(counts, pieces.labels, duplicate_groups(pieces.melodies))

    is_member = pieces.labels == np.arange(len(pieces.names))[:, None]
    has_figure = counts.under(weighting.keys) > 0
    shares = (is_member / is_member.sum(axis=1, keepdims=True)) @ has_figure
    return StyleModel(
        labels=pieces.names,
        weighting=weighting,
        coef=classifier.coef_,
        intercept=classifier.intercept_,
        # Three digits are enough to show, and make a much smaller file.
        shares=shares.astype(np.float16).astype(np.float32),
        familiarity=Familiarity.fit(pieces.melodies, pieces.labels),
    )


@cache
def six_styles(features: Features = "full") -> StyleModel:
    """A model of the built-in styles, fitted on `corpus:six` when first asked for, which takes some seconds.

    Parameters
    ----------
    features : "full", "pitch" or "first-order"
        As for `classify`.

    Returns
    -------
    StyleModel

    Examples
    --------
    >>> six_styles().labels  # doctest: +SKIP
    ['bach', 'essen', 'monteverdi', 'palestrina', 'ryans', 'trecento']
    """
    return train_style("corpus:six", features=features)
