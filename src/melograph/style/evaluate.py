"""Training a style model, and an evaluation of it that cannot flatter."""

import logging
from dataclasses import dataclass
from functools import cache
from typing import get_args

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, check_at_least, check_choice
from melograph._util.seeds import seeds_for
from melograph.choices import Features, Split
from melograph.corpus.corpus import Corpus
from melograph.features.duplicates import duplicate_groups
from melograph.features.lines import melodies
from melograph.io.load import read
from melograph.stats.folds import assign_folds
from melograph.stats.intervals import exact_interval
from melograph.style.estimators import StyleClassifier
from melograph.style.model import StyleModel, fit_familiarity
from melograph.style.weighting import Counts, Weighting

_HOW_TO_LABEL = "Put each label's pieces in a subfolder, or give --labels TABLE"


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`table` has each piece's held-out `predicted` label, its `probability`, its `fold` and its `group`.

    `baselines` are accuracies on the same folds: of the commonest label, of the melody's length alone, and of
    the 144 first-order numbers.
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
    def accuracy(self) -> float:
        return float(np.mean((self.table["label"] == self.table["predicted"]).to_numpy()))

    @property
    def interval(self) -> tuple[float, float]:
        """An exact 95% binomial interval, widened where the pieces of a group are right or wrong together."""
        right = (self.table["label"] == self.table["predicted"]).to_numpy() - self.accuracy
        inflation = (np.bincount(self.table["group"], right) ** 2).sum() / max((right**2).sum(), 1e-12)
        trials = len(right) / max(inflation, 1)
        return exact_interval(self.accuracy * trials, trials)

    @property
    def balanced_accuracy(self) -> float:
        return float(self.recall()["recall"].to_numpy().mean())

    def recall(self) -> pl.DataFrame:
        right = pl.col("label") == pl.col("predicted")
        return self.table.group_by("label").agg(pieces=pl.len(), recall=right.mean()).sort("label")

    def confusion(self) -> pl.DataFrame:
        """The share of each label's pieces that went to each label."""
        shares = {name: (pl.col("predicted") == name).mean() for name in self.table["label"].unique().sort()}
        return self.table.group_by(pl.col("label").alias("true label")).agg(**shares).sort("true label")


def _labelled(corpus: Corpus, features: Features) -> tuple[Corpus, list[str], Array]:
    check_choice("features", features, get_args(Features))
    corpus.require_notes()
    if (short := np.diff(melodies(corpus).offsets) < 3).any():
        logging.getLogger("melograph").warning(
            "Left out %d piece(s) of under three melody notes.", short.sum()
        )
        corpus = corpus[~short]
    names = corpus.pieces["label"].drop_nulls().unique().sort().to_list()
    if len(names) < 2:
        found = f"there is only one label, {names[0]!r}" if names else "no piece has a label"
        raise MelographError(
            f"{found}. {_HOW_TO_LABEL}; or use --model six to compare with the built-in styles"
        )
    if missing := corpus.pieces["label"].null_count():
        advice = f"{_HOW_TO_LABEL}; or attribute them with --save and --model"
        logging.getLogger("melograph").warning("Left out %d piece(s) with no label. %s.", missing, advice)
        corpus = corpus.filter(pl.col("label").is_not_null())
    return (
        corpus,
        names,
        corpus.pieces["label"].cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64),
    )


def _fit(counts: Counts, labels: Array, groups: Array) -> tuple[Weighting, StyleClassifier]:
    weighting = Weighting.fit(counts)
    classifier = StyleClassifier(logistic=counts.features == "first-order")
    with threadpool_limits(1):
        return weighting, classifier.fit(weighting.vectors(counts), labels, groups)


def _held_out(counts: Counts, labels: Array, groups: Array, fold: Array) -> Array:
    p = np.zeros((len(labels), labels.max() + 1))
    for number in np.unique(fold):
        train, test = np.flatnonzero(fold != number), np.flatnonzero(fold == number)
        weighting, classifier = _fit(counts[train], labels[train], groups[train])
        p[np.ix_(test, classifier.classes_)] = classifier.predict_proba(weighting.vectors(counts[test]))
    return p


def classify(
    corpus: Corpus, *, features: Features = "full", split: Split = "grouped", folds: int = 5, seed: int = 0
) -> Evaluation:
    """Attribute each labelled piece with a model fitted on the other folds.

    features: "first-order", the melody's 12 x 12 table under logistic regression; "pitch", figures of the
        pitches of the melody and of each part; or "full", which adds relative rhythm and the interval over the bass.
    split: "grouped" keeps near-duplicates and movements of a work in one fold; "random" does not.
    """
    check_choice("split", split, get_args(Split))
    check_at_least("folds", folds, 2)
    corpus, names, labels = _labelled(corpus, features)
    lines = melodies(corpus)
    groups = duplicate_groups(lines) if split == "grouped" else np.arange(len(corpus))
    for place, name in enumerate(names):
        pieces, apart = (labels == place).sum(), len(np.unique(groups[labels == place]))
        if apart < folds:
            found = f"{pieces} piece(s)" + f" but only {apart} unrelated works or tunes" * int(apart < pieces)
            ways = f"use --folds {apart}, " * (apart > 1) + "use --split random, " * int(pieces >= folds)
            raise MelographError(
                f"label {name!r} has {found}, too few for {folds} folds: {ways}add pieces, or leave it out"
            )
    fold = assign_folds(seeds_for(seed, corpus.pieces["piece"], "folds"), folds, labels=labels, groups=groups)
    p = _held_out(Counts.of(corpus, features), labels, groups, fold)
    length = np.log(np.diff(lines.offsets))
    # A square lets a label of middling lengths win somewhere; the weighting passes these two numbers through.
    by_length = Counts("first-order", np.arange(2), csr_array((length[:, None] - 4.5) ** np.array([1, 2])))
    first_order = (
        p if features == "first-order" else _held_out(Counts.of(corpus, "first-order"), labels, groups, fold)
    )
    baselines = {
        "majority": np.bincount(labels).max() / len(labels),
        "length only": np.mean(_held_out(by_length, labels, groups, fold).argmax(axis=1) == labels),
        "first-order": np.mean(first_order.argmax(axis=1) == labels),
    }
    table = corpus.pieces.select("piece", "label").with_columns(
        predicted=pl.Series(names)[p.argmax(axis=1)], probability=p.max(axis=1), fold=fold, group=groups
    )
    return Evaluation(table, {name: float(value) for name, value in baselines.items()})


def train_style(corpus: Corpus, *, features: Features = "full") -> StyleModel:
    """Fit a model on all the labelled pieces."""
    corpus, names, labels = _labelled(corpus, features)
    counts = Counts.of(corpus, features)
    weighting, classifier = _fit(counts, labels, duplicate_groups(melodies(corpus)))
    members = (labels == np.arange(len(names))[:, None]) / np.bincount(labels)[:, None]
    shares = (members @ (counts.under(weighting.keys) > 0)).astype(np.float16).astype(np.float32)
    return StyleModel(
        names, weighting, classifier.coef_, classifier.intercept_, shares, *fit_familiarity(corpus, labels)
    )


@cache
def six_styles(features: Features = "full") -> StyleModel:
    """A model of the built-in styles, fitted on `corpus:six` when first asked for."""
    return train_style(read("corpus:six"), features=features)
