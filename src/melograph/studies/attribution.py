"""Two questions of authorship: Haydn or Mozart, and which of the works ascribed to Josquin are his."""

from __future__ import annotations

from functools import partial

import polars as pl

import melograph as mg
from melograph._util.errors import MelographError, UsageError
from melograph.corpus.identity import column_or_nulls
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.studies.study import NOT_TESTED, Claim, Panel, Study, verdict

HAS_FIGURES = True
# Kempfert and Wong (2020), leaving out one movement at a time.
_PUBLISHED_BALANCED = 0.775
_QUARTETS = {"Haydn": "haydn", "Mozart": "mozart"}
_MASTERS = {"Josquin": "josquin|^jos$", "Ockeghem": "ockeghem|^ock$", "La Rue": "la.rue|^rue$"}
# The Josquin Research Project's levels: 1 is secure, 2 provisional, 3 problematic, and 4 doubtful or spurious.
_SECURE = "1"
_LEVEL = pl.col("attribution_level").str.extract(r"^(\d[ab]?)")
_NOTES = [
    "Folds keep the movements of a work together. The published figure leaves out one movement at a time, which is easier.",
    "A doubtful work can only be given to one of three composers, or to none. One that is typical of Josquin may still "
    "be by any of his many contemporaries whom the model has not heard.",
]


def reproduce(*, scores: CorpusLike | None = None, seed: int = 0, jobs: int | None = None) -> Study:
    """Test whichever of the two questions the scores allow."""
    if scores is None:
        raise UsageError(
            "the attribution study needs scores: data/HM285 of github.com/wongswk/haydn-mozart, or Jos, Ock and Rue "
            "of github.com/josquin-research-project"
        )
    corpus = as_corpus(scores)
    corpus = corpus.with_columns(attribution_level=column_or_nulls(corpus.pieces, "attribution_level"))
    panels: dict[str, list[Panel]] = {}
    tables: dict[str, pl.DataFrame] = {}

    claim = "the notes tell Haydn's quartets from Mozart's"
    published = f"{_PUBLISHED_BALANCED:.1%} balanced"
    quartets = _by_composer(corpus, _QUARTETS)
    claims = [Claim(claim, published, "needs both composers", NOT_TESTED)]
    if quartets.pieces["label"].n_unique() == len(_QUARTETS):
        result = _classified(quartets, seed)
        ours = _in_words(result, quartets)
        claims = [Claim(claim, published, ours, verdict(result.balanced_accuracy >= _PUBLISHED_BALANCED))]
        panels["Haydn or Mozart"] = _plots(result)

    claim = "and secure Josquin from Ockeghem and La Rue, better than metadata does"
    masters = _by_composer(corpus, _MASTERS)
    is_secure = (_LEVEL == _SECURE).fill_null(pl.col("label") != "Josquin")
    secure = masters.filter(is_secure)
    if secure.pieces["label"].n_unique() < len(_MASTERS):
        claims.append(Claim(claim, "none", "needs all three, with levels of attribution", NOT_TESTED))
    else:
        result = _classified(secure, seed)
        beats_metadata = result.balanced_accuracy > result.balanced_baselines.get("metadata", 0)
        claims.append(Claim(claim, "none", _in_words(result, secure), verdict(beats_metadata)))
        panels["Josquin, Ockeghem or La Rue"] = _plots(result)
        doubtful = masters.filter(~is_secure & (pl.col("label") == "Josquin"))
        if len(doubtful):
            tables = _of_doubtful(mg.train_style(secure), doubtful)
    return Study("Attribution", claims, _NOTES, tables, panels)


def _by_composer(corpus: mg.Corpus, patterns: dict[str, str]) -> mg.Corpus:
    """The pieces of some composers, labelled with their names. A folder's name counts before a file's own word."""
    found = (
        pl.when(pl.col(column).cast(pl.String).str.contains(f"(?i){pattern}")).then(pl.lit(name))
        for column in ("label", "composer")
        for name, pattern in patterns.items()
    )
    return corpus.with_columns(label=pl.coalesce(found)).filter(pl.col("label").is_not_null())


def _classified(corpus: mg.Corpus, seed: int) -> mg.Evaluation:
    try:
        return mg.classify(corpus, seed=seed)
    except MelographError as error:
        # The advice that follows is for the options of `classify`.
        raise MelographError(str(error).partition(": ")[0]) from None


def _in_words(result: mg.Evaluation, corpus: mg.Corpus) -> str:
    works = mg.work_verdicts(result.table, corpus)
    n_right = (works["label"] == works["predicted"]).sum()
    words = f"{result.balanced_accuracy:.1%} balanced; {n_right} of {works.height} works"
    by_metadata = result.balanced_baselines.get("metadata")
    return words if by_metadata is None else f"{words}; metadata alone {by_metadata:.1%}"


def _plots(result: mg.Evaluation) -> list[Panel]:
    return [partial(mg.plot_confusion, result.confusion()), partial(mg.plot_map, result.map())]


def _of_doubtful(model: mg.StyleModel, doubtful: mg.Corpus) -> dict[str, pl.DataFrame]:
    """The verdicts on the works that are not secure, by level and one by one."""
    # With its level as its label, a work keeps that level in the table of works.
    doubtful = doubtful.with_columns(label=_LEVEL.fill_null("none"))
    works = mg.work_verdicts(model.predict(doubtful), doubtful).rename({"label": "level"})
    verdicts = [*model.labels, "none of these"]
    by_level = works.group_by("level").agg(
        pl.len().alias("works"), *((pl.col("verdict") == name).sum().alias(name) for name in verdicts)
    )
    each = works.select("work", "level", "movements", "verdict", "probability", "agreement")
    return {
        "Works ascribed to Josquin, by level of doubt": by_level.sort("level"),
        "Each of them": each.sort("level", "work"),
    }
