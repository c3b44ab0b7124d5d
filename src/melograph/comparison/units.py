"""What counts as one observation of a label: a composer, a work or a piece.

Movements of a work are alike, and so are works of a composer. Counting each as fresh evidence would let one prolific
composer make any difference significant.
"""

from collections.abc import Sequence
from typing import get_args

import polars as pl

from melograph._util.errors import check_choice
from melograph.choices import Unit
from melograph.corpus.identity import MOST_MOVEMENTS, composers, name_of, works
from melograph.corpus.order import LABEL_ORDER, label_order
from melograph.notices import Notice, tell

UNLABELLED = "(no label)"
# What `with_units` needs to know of a piece, beside its id and label.
FACTS = ("composer", "work", LABEL_ORDER)
# Where a label has two composers or works and one has this share of its pieces, the other is a stray.
_SHARE_BESIDE_A_STRAY = 0.9


def check_unit(unit: Unit | None) -> None:
    """Refuse a unit that there is not."""
    if unit is not None:
        check_choice("unit", unit, get_args(Unit))


def with_facts(table: pl.DataFrame, pieces: pl.DataFrame) -> pl.DataFrame:
    """A table with a row for each of some pieces, and with those of their `FACTS` that are known."""
    return table.with_columns(
        pieces[name] for name in FACTS if name in pieces.columns and pieces[name].count()
    )


def labelled(table: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The rows that have a label, and the labels in their order. If none has one, all form one group."""
    names = label_order(table)
    if not names:
        return table.with_columns(label=pl.lit(UNLABELLED)), [UNLABELLED]
    tell(Notice("no label", count=table["label"].null_count()))
    return table.drop_nulls("label").cast({"label": pl.String}), names


def with_units(table: pl.DataFrame, unit: Unit | None) -> pl.DataFrame:
    """Add each row's kind of `unit`, and numbers for its `#unit` and its `#work`.

    By default a label's units are its composers if it has several and is not named after one; failing that its
    works if it has several; and else its pieces. A piece that names no composer or work stands for itself.
    """
    keys = works(table).with_columns(table["piece"], table["label"], composers(table))
    is_movement = pl.col("title").is_not_null() & (pl.len().over("title", "owner") <= MOST_MOVEMENTS)
    piece = pl.format("piece {}", "piece")
    work = pl.when(is_movement).then(pl.format("work {} by {}", "title", "owner")).otherwise(piece)
    keys = keys.select(
        "label",
        "composer",
        is_movement=is_movement,
        by_piece=piece,
        by_work=work,
        by_composer=pl.coalesce(pl.format("composer {}", "composer"), work),
    )

    is_a_composer = pl.col("label").is_in(_composers_among_labels(table))
    kind = (
        pl.when(~is_a_composer & _has_several("composer"))
        .then(pl.lit("composer"))
        .when(pl.col("is_movement").any().over("label") & _has_several("by_work"))
        .then(pl.lit("work"))
        .otherwise(pl.lit("piece"))
    )
    keys = keys.with_columns(unit=kind if unit is None else pl.lit(unit))
    chosen = pl.coalesce(pl.when(pl.col("unit") == name).then(f"by_{name}") for name in get_args(Unit))
    numbers = {"#unit": chosen.rank("dense") - 1, "#work": pl.col("by_work").rank("dense") - 1}
    return table.with_columns(keys.select("unit", **numbers))


def _has_several(key: str) -> pl.Expr:
    """Whether a row's label has more than one value of a key, a stray apart."""
    values = pl.col(key).drop_nulls()
    n_values = values.n_unique()
    largest_share = values.unique_counts().max() / values.len()
    return ((n_values > 2) | (largest_share < _SHARE_BESIDE_A_STRAY)).over("label").fill_null(False)


def _composers_among_labels(table: pl.DataFrame) -> list[str]:
    """The labels that are the name, or part of the name, of the composer of most of their pieces."""
    named = pl.DataFrame([table["label"], composers(table)]).drop_nulls()
    commonest = named.group_by("label").agg(pl.col("composer").mode().min())
    return [
        label
        for label, composer in commonest.rows()
        if (words := name_of(label)) and words <= name_of(composer)
    ]


def unit_means(table: pl.DataFrame, columns: Sequence[str], *keys: str) -> pl.DataFrame:
    """For each label and unit of a table from `with_units`, the mean of its works' means. `keys` split them further."""
    of_works = table.group_by("label", *keys, "#unit", "#work", maintain_order=True).agg(pl.mean(*columns))
    return of_works.group_by("label", *keys, "#unit", maintain_order=True).agg(pl.mean(*columns))


def units_in_words(kinds: pl.Series) -> str:
    """Such as "composers and works".

    >>> units_in_words(pl.Series(["work", "composer", "work"]))
    'composers and works'
    """
    words = [f"{name}s" for name in get_args(Unit) if name in kinds]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
