"""Everything that `melograph classify` can be asked, checked as a whole before any score is read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, get_args

import polars as pl

from melograph._util.errors import check_at_least, check_choice, refuse
from melograph._util.files import PathLike
from melograph.choices import Features, Split
from melograph.corpus.corpus import Corpus
from melograph.features.lines import openings
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.style.evaluation import Evaluation
from melograph.style.inputs import StyleModelLike, as_style_model, is_built_in
from melograph.style.model import StyleModel
from melograph.style.training import train_style
from melograph.style.verdicts import work_verdicts


class StyleResult(NamedTuple):
    """What a `StyleTask` gives.

    Attributes
    ----------
    table : DataFrame
        The held-out verdicts, or a model's verdicts, reasons or markers.
    corpus : Corpus
        The pieces as they were used: cut to their openings, and with the labels asked for.
    model : StyleModel or None
        The model that was given or trained, if any.
    evaluation : Evaluation or None
        If the task was to cross-validate.
    """

    table: pl.DataFrame
    corpus: Corpus
    model: StyleModel | None
    evaluation: Evaluation | None


@dataclass(frozen=True)
class StyleTask:
    """A question about style. Making one refuses any option that could have no effect.

    ======= ===== ===================================================
    `model` `why` the table
    ======= ===== ===================================================
    none    no    `classify`: each piece's held-out verdict
    none    yes   `StyleModel.markers` of a model of all the pieces
    given   no    `StyleModel.predict`
    given   yes   `StyleModel.explain`
    ======= ===== ===================================================

    Parameters
    ----------
    model : StyleModel, path or "six", optional
    why : bool
    features, split, folds, within, permutations, seed : optional
        As for `classify`. A saved model is refused if it has other `features`.
    save : path, optional
        Also fit a model on every piece, and save it there.
    impostors : Corpus, path or table of notes, optional
        For the model that is saved, as for `train_style`.
    first : int, optional
        Use only so many melody notes of each piece.
    by : "work", optional
        Give the table of `work_verdicts`.
    window : float, optional
        As for `StyleModel.predict`.
    label_from : str, optional
        Take the labels from this column of the pieces.

    Examples
    --------
    >>> songs = as_corpus("corpus:kinder")[:6].with_columns(half=pl.Series(["odd", "even"] * 3))
    >>> StyleTask(why=True, label_from="half").run(songs).model
    <StyleModel: full features; even, odd>
    """

    model: StyleModelLike | None = None
    why: bool = False
    features: Features | None = None
    split: Split | None = None
    folds: int | None = None
    seed: int = 0
    save: PathLike | None = None
    first: int | None = None
    label_from: str | None = None
    within: str | None = None
    permutations: int | None = None
    by: str | None = None
    window: float | None = None
    impostors: CorpusLike | None = None

    def __post_init__(self) -> None:
        if self.features is not None:
            check_choice("features", self.features, get_args(Features))
        if self.split is not None:
            check_choice("split", self.split, get_args(Split))
        if self.folds is not None:
            check_at_least("`folds`", self.folds, 2)
        if self.first is not None:
            check_at_least("`first`", self.first, 2)
        if self.permutations is not None:
            check_at_least("`permutations`", self.permutations, 1)
        if self.by is not None:
            check_choice("by", self.by, ["work"])
            refuse("judges parts of pieces, so it does not go with `by`", window=self.window)
        if self.window is not None:
            check_at_least("`window`", self.window, 1)
        if self.model is None:
            refuse("needs a `model`", window=self.window)
        if self.save is None:
            refuse("needs `save`", impostors=self.impostors)
        if self.why:
            refuse("gives verdicts, so it does not go with `why`", by=self.by, window=self.window)

        if not self.cross_validates:
            other = "`why`" if self.model is None else "`model`"
            refuse(f"is for cross-validation, so it does not go with {other}", **self._fold_options())
        if self.model is not None:
            refuse("fits a new model, so it does not go with `model`", save=self.save)
            if self.why:
                refuse(
                    "changes nothing in the reasons that `model` and `why` give", label_from=self.label_from
                )
            if not is_built_in(self.model):
                # Loaded now, so that a missing file or other features are found before any long work.
                _ = self._given_model

    @property
    def cross_validates(self) -> bool:
        """Whether the result has an `evaluation`."""
        return self.model is None and not self.why

    def can_stream(self, scheduler: str | None = None) -> bool:
        """Whether `stream` can do this task in chunks. If not, a `scheduler` is refused."""
        is_saved = self.model is not None and not (
            isinstance(self.model, StyleModel) or is_built_in(self.model)
        )
        others = (self.first, self.label_from, self.by, self.window)
        if is_saved and not self.why and all(option is None for option in others):
            return True
        refuse(
            "needs a saved `model`, and no `why`, `first`, `label_from`, `by` or `window`",
            scheduler=scheduler,
        )
        return False

    def run(self, corpus: CorpusLike) -> StyleResult:
        """Answer the question for a corpus, a path or a table of notes."""
        corpus = as_corpus(corpus)
        if self.label_from is not None:
            corpus = corpus.labelled_by(self.label_from)
        if self.first is not None:
            corpus = openings(corpus, self.first)

        model = self._given_model
        if model is not None:
            table = model.explain(corpus) if self.why else model.predict(corpus, window=self.window)
            return StyleResult(self._by_work(table, corpus), corpus, model, None)
        if self.why:
            model = self._trained(corpus)
            return StyleResult(model.markers(corpus=corpus), corpus, model, None)
        if self.save is not None and corpus.pieces["label"].drop_nulls().n_unique() == 1:
            # One author cannot be cross-validated against others, but each piece can be set against the rest.
            refuse("needs two labels", **self._fold_options())
            model = self._trained(corpus)
            return StyleResult(self._by_work(model.predict(corpus), corpus), corpus, model, None)

        # Only the baselines need scikit-learn, which is slow to load.
        from melograph.style.evaluate import classify

        evaluation = classify(
            corpus, features=self.features or "full", seed=self.seed, **self._fold_options()
        )
        if self.save is not None:
            model = self._trained(corpus)
        return StyleResult(self._by_work(evaluation.table, corpus), corpus, model, evaluation)

    def _by_work(self, verdicts: pl.DataFrame, corpus: Corpus) -> pl.DataFrame:
        return verdicts if self.by is None else work_verdicts(verdicts, corpus)

    @cached_property
    def _given_model(self) -> StyleModel | None:
        return None if self.model is None else as_style_model(self.model, self.features)

    def _fold_options(self) -> dict[str, Any]:
        """Those of the options of cross-validation that were given."""
        options = {
            "split": self.split,
            "folds": self.folds,
            "within": self.within,
            "permutations": self.permutations,
        }
        return {name: value for name, value in options.items() if value is not None}

    def _trained(self, corpus: Corpus) -> StyleModel:
        """A model of all the pieces, saved if that was asked."""
        model = train_style(corpus, features=self.features or "full", impostors=self.impostors)
        if self.save is not None:
            model.save(self.save)
        return model
