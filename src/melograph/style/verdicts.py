"""Verdicts on more or less than a piece: on a work, and on stretches of a piece."""

from dataclasses import replace

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes, positions_of
from melograph._util.errors import MelographError, UsageError
from melograph._util.frames import Frame, as_polars
from melograph.choices import NONE_OF_THESE
from melograph.corpus.corpus import Corpus
from melograph.corpus.identity import works
from melograph.io.inputs import CorpusLike, as_corpus

# Each stretch is cut from a copy of its piece, so this bounds the memory.
_MOST_NOTES_COPIED = 50_000_000


def work_verdicts(verdicts: Frame, corpus: CorpusLike) -> pl.DataFrame:
    """A verdict for each work, from those on its movements.

    Parameters
    ----------
    verdicts : Polars or pandas DataFrame
        From `StyleModel.predict`, or the `table` of an `Evaluation`.
    corpus : Corpus, path or table of notes
        The pieces, whose `work` says which belong together. A piece with none is a work of its own.

    Returns
    -------
    DataFrame
        For each `work`: its `label`, its number of `movements`, the label `predicted` by their mean `probability`, and
        as `agreement` the share of them that name it too. Movements are no independent witnesses, so their evidence
        is averaged and not multiplied. If most are unfamiliar, the `verdict` is "none of these".

    Examples
    --------
    >>> notes = pl.DataFrame({"piece": ["1", "2"], "work": "Mass", "pitch": 60})
    >>> verdicts = pl.DataFrame({"piece": ["1", "2"], "predicted": ["a", "b"], "p_a": [0.9, 0.5], "p_b": [0.1, 0.5]})
    >>> corpus = as_corpus(notes).with_columns(work=pl.lit("Mass"))
    >>> work_verdicts(verdicts, corpus).select("work", "verdict", "probability", "agreement").rows()
    [('Mass', 'a', 0.7, 0.5)]
    """
    table = as_polars(verdicts)
    labels = [name.removeprefix("p_") for name in table.columns if name.startswith("p_")]
    if not labels or not {"piece", "predicted"} <= set(table.columns):
        raise UsageError("these are no verdicts: give the table of `classify`, or of a model's `predict`")
    pieces = as_corpus(corpus).pieces
    about = pieces.select("piece", "label", work=pl.coalesce("work", "piece")).hstack(works(pieces))
    about = about.with_columns(title=pl.coalesce("title", "piece"))
    if "unfamiliar" not in table.columns:
        table = table.with_columns(unfamiliar=False)
    movements = table.drop("label", strict=False).join(about, on="piece", maintain_order="left")

    whole = movements.group_by("title", "owner", "label", maintain_order=True).agg(
        pl.first("work"),
        pl.col("^p_.*$").mean(),
        movements=pl.len(),
        named=pl.col("predicted").drop_nulls(),
        unfamiliar=pl.mean("unfamiliar") > 1 / 2,
    )
    chances = pl.concat_list(f"p_{label}" for label in labels)
    likeliest = chances.list.arg_max().replace_strict(dict(enumerate(labels)), return_dtype=pl.String)
    commonest = pl.col("named").list.eval(pl.element().mode().sort()).list.first()
    whole = whole.with_columns(predicted=pl.coalesce(likeliest, commonest), probability=chances.list.max())
    n_agreeing = pl.sum_horizontal(
        pl.col("named").list.count_matches(label) * (pl.col("predicted") == label) for label in labels
    )
    return whole.select(
        "work",
        "label",
        "movements",
        pl.when("unfamiliar").then(pl.lit(NONE_OF_THESE)).otherwise("predicted").alias("verdict"),
        "predicted",
        pl.when(~pl.col("unfamiliar")).then("probability"),
        pl.when(pl.col("predicted").is_not_null()).then(n_agreeing / pl.col("movements")).alias("agreement"),
        "unfamiliar",
        pl.when(~pl.col("unfamiliar")).then(pl.col("^p_.*$")).name.keep(),
        reason=pl.when(pl.col("predicted").is_null()).then(pl.lit("too short: no movement has a verdict")),
    )


def stretches(corpus: Corpus, window: float) -> tuple[Corpus, pl.DataFrame, Array]:
    """Each piece cut into stretches of `window` quarter notes, which overlap by half. The last ends with the piece.

    Returns them as a corpus; their `start`, `stop`, `first_bar` and `last_bar`; and the piece of each.
    """
    corpus = corpus.as_written()
    notes = corpus.notes
    ends = np.zeros(len(corpus))
    np.maximum.at(ends, notes.owners, corpus.quarters("onset") + corpus.quarters("duration"))
    last_starts = np.maximum(ends - window, 0)
    counts = np.ceil(last_starts / (window / 2)).astype(np.int64) + 1
    if counts.astype(float) @ notes.sizes > _MOST_NOTES_COPIED:
        raise MelographError(f"that makes {counts.sum():,} stretches: use a longer `window`, or fewer pieces")
    owners = np.repeat(np.arange(len(corpus)), counts)
    starts = np.minimum(positions_of(changes(owners)) * window / 2, last_starts[owners])

    copies = corpus[owners]
    since = copies.quarters("onset") - starts[copies.notes.owners]
    cut = replace(copies, notes=copies.notes.filter((since >= 0) & (since < window)))
    bars = pl.DataFrame({"stretch": cut.notes.owners, "bar": cut.metre().bar})
    bars = bars.filter(cut.pieces["barred"][cut.notes.owners])
    spans = bars.group_by("stretch").agg(first_bar=pl.min("bar"), last_bar=pl.max("bar"))
    places = pl.DataFrame({"start": starts, "stop": np.minimum(starts + window, ends[owners])})
    places = places.with_columns(stretch=pl.int_range(len(owners)).cast(bars["stretch"].dtype))
    return cut, places.join(spans, on="stretch", how="left", maintain_order="left").drop("stretch"), owners
