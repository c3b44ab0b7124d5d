"""The pieces that a style model can learn from, and its training."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array
from melograph._util.errors import MelographError
from melograph.choices import Features
from melograph.corpus.corpus import Corpus
from melograph.corpus.order import id_order
from melograph.features.duplicates import duplicate_groups
from melograph.features.lines import Lines, melodies
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.notices import Notice, tell
from melograph.style.blocks import feature_set
from melograph.style.linear import Learner, Linear
from melograph.style.model import StyleModel
from melograph.style.typicality import Typicality
from melograph.style.weighting import Counts, Weighting

# Three notes make one pair of intervals, the least that tells of a style.
_LEAST_NOTES = 3
# A larger model drops the figures that one piece alone has. In so large a corpus they have next to no say.
_MOST_WEIGHTS = 4_000_000
# The built-in music of several parts, but for Bach and Palestrina, on whom the p-values are tested.
_IMPOSTORS = ("monteverdi", "trecento")


@dataclass(frozen=True)
class LabelledPieces:
    """The pieces that have a label and enough notes, in order of their ids, so that no input order is learned.

    Attributes
    ----------
    melodies : Lines
    names : list of str
        The labels, in alphabetical order.
    labels : array of int, shape (pieces,)
        Each piece's place in `names`.
    input_rows : array of int, shape (pieces,)
        Each piece's row in the corpus that was given.
    """

    melodies: Lines
    names: list[str]
    labels: Array
    input_rows: Array

    @classmethod
    def of(cls, corpus: Corpus, least_labels: int = 2) -> LabelledPieces:
        """Tells of the pieces that are left out, and refuses a corpus that has too few labels."""
        lines = melodies(corpus.in_id_order())
        label = lines.corpus.pieces["label"]
        is_long_enough = np.diff(lines.offsets) >= _LEAST_NOTES
        is_kept = is_long_enough & label.is_not_null().to_numpy()
        label = label.filter(is_kept)
        names = label.unique().sort().to_list()

        tell(Notice("too few notes", count=int((~is_long_enough).sum())))
        if len(names) < least_labels:
            found = f"there is only one label, {names[0]!r}" if names else "no piece has a label"
            raise MelographError(
                f"{found}. Put each label's pieces in a subfolder, or give a table as `labels`; "
                "or use `model=six` to compare with the built-in styles"
            )
        tell(Notice("unlabelled", count=int((is_long_enough & ~is_kept).sum())))

        return cls(
            melodies=_of_pieces(lines, is_kept),
            names=names,
            labels=label.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64),
            input_rows=id_order(corpus.pieces["piece"])[is_kept],
        )

    def only(self, is_kept: Array) -> LabelledPieces:
        """The pieces that a mask marks, with the labels that they have."""
        present, labels = np.unique(self.labels[is_kept], return_inverse=True)
        names = [self.names[label] for label in present]
        return LabelledPieces(_of_pieces(self.melodies, is_kept), names, labels, self.input_rows[is_kept])


def _of_pieces(lines: Lines, is_kept: Array) -> Lines:
    """The lines of the pieces that a mask marks, in a corpus of those pieces alone."""
    if is_kept.all():
        return lines
    new_row = np.cumsum(is_kept[lines.corpus.notes.owners]) - 1
    events = is_kept[lines.owners]
    rows = new_row[lines.rows[events]]
    return Lines(lines.corpus[is_kept], rows, lines.new_line[events], lines.new_step[events])


def train_style(
    corpus: CorpusLike, *, features: Features = "full", impostors: CorpusLike | None = None
) -> StyleModel:
    """Fit a model on all the labelled pieces.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
        Its order does not matter. A model of one label only says how typical of it a piece is.
    features : "full", "pitch" or "first-order"
        As for `classify`.
    impostors : Corpus, path or table of notes, optional
        Music by none of the labels, best by their contemporaries. It sharpens the p-values, and changes no probability.
        By default, music of several parts is set against the built-in Monteverdi and Trecento.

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
    pieces = LabelledPieces.of(as_corpus(corpus), least_labels=1)
    strangers = _default_impostors(pieces) if impostors is None else as_corpus(impostors)
    groups = duplicate_groups(pieces.melodies)
    counts = Counts.from_melodies(pieces.melodies, chosen)
    # On one thread, sums are taken in one order on every machine.
    with threadpool_limits(1):
        fit = _fit(counts, pieces.labels, groups)
        typicality = Typicality.fit(pieces.melodies, chosen, pieces.labels, groups, strangers)
    coef = fit.weights.T

    keys = counts.keys if coef.size <= _MOST_WEIGHTS else counts.shared_keys()
    is_member = pieces.labels == np.arange(len(pieces.names))[:, None]
    shares = (is_member / is_member.sum(axis=1, keepdims=True)) @ (counts.under(keys) > 0)
    return StyleModel(
        labels=pieces.names,
        weighting=Weighting(chosen, keys),
        coef=coef[:, np.searchsorted(counts.keys, keys)].astype(np.float32, order="C"),
        intercept=fit.intercept,
        # Three digits are enough to show, and make a much smaller file.
        shares=shares.astype(np.float16).astype(np.float32),
        familiarity=typicality,
    )


def _default_impostors(pieces: LabelledPieces) -> Corpus | None:
    """Lone tunes have nothing to learn from them, and a label is no impostor to itself."""
    is_ensemble = (pieces.melodies.corpus.pieces["parts"].list.len() > 1).any()
    others = tuple(name for name in _IMPOSTORS if name not in map(str.casefold, pieces.names))
    return _built_in(others) if is_ensemble and others else None


@cache
def _built_in(names: tuple[str, ...]) -> Corpus:
    return Corpus.concat([as_corpus(f"corpus:{name}") for name in names])


def _fit(counts: Counts, labels: Array, groups: Array) -> Linear:
    if not counts.features.is_first_order or not labels.any():
        return Learner(counts.vectors().matrix).fit(labels, groups).all
    # Imported here, since scikit-learn is slow to load.
    from melograph.style.estimators import StyleClassifier

    regression = StyleClassifier(logistic=True).fit(counts.matrix, labels)
    return Linear(regression.coef_.T, regression.intercept_)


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
