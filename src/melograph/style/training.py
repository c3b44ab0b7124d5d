"""The pieces that a style model can learn from, and one fit of it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array
from melograph._util.errors import MelographError
from melograph.corpus.corpus import Corpus
from melograph.corpus.order import id_order
from melograph.features.lines import Lines, melodies
from melograph.notices import Notice, tell
from melograph.style.estimators import StyleClassifier
from melograph.style.weighting import Counts, Weighting

# Three notes make one pair of intervals, the least by which a melody can be judged familiar.
_LEAST_NOTES = 3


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
    def of(cls, corpus: Corpus) -> LabelledPieces:
        """Tells of the pieces that are left out, and refuses a corpus that has under two labels."""
        lines = melodies(corpus.in_id_order())
        label = lines.corpus.pieces["label"]
        is_long_enough = np.diff(lines.offsets) >= _LEAST_NOTES
        is_kept = is_long_enough & label.is_not_null().to_numpy()
        label = label.filter(is_kept)
        names = label.unique().sort().to_list()

        tell(Notice("too few notes", count=int((~is_long_enough).sum())))
        if len(names) < 2:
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


def _of_pieces(lines: Lines, is_kept: Array) -> Lines:
    """The lines of the pieces that a mask marks, in a corpus of those pieces alone."""
    if is_kept.all():
        return lines
    new_row = np.cumsum(is_kept[lines.corpus.notes.owners]) - 1
    events = is_kept[lines.owners]
    rows = new_row[lines.rows[events]]
    return Lines(lines.corpus[is_kept], rows, lines.new_line[events], lines.new_step[events])


def fit_counts(counts: Counts, labels: Array, groups: Array) -> tuple[Weighting, StyleClassifier]:
    """Learn the weighting and the classifier from the same pieces."""
    weighting = Weighting.fit(counts)
    classifier = StyleClassifier(logistic=counts.features.is_first_order)
    # On one thread, sums are taken in one order on every machine.
    with threadpool_limits(1):
        classifier.fit(weighting.vectors(counts), labels, groups)
    return weighting, classifier
