"""Averages over the pieces that share a value, such as the movements of a work."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array, distinct, ratio
from melograph._util.errors import check_choice
from melograph.corpus.dates import years_of
from melograph.corpus.identity import column_or_nulls, composers, folded, works
from melograph.corpus.order import LABEL_ORDER, id_order
from melograph.corpus.schema import column_name
from melograph.notices import Notice, tell


class Works:
    """Pieces grouped by a column, in the order of its values. Letter case makes no difference.

    A piece with no value stands alone. One that is too short to measure counts for nothing, unless all of its work
    is so. A work has the label of its first piece by id.

    Parameters
    ----------
    pieces : DataFrame
    by : str
        One of its columns.

    Attributes
    ----------
    pieces : DataFrame
        A row for each group: its name as `piece`, its label, its composer if it has just one, and its span of dates.
    """

    def __init__(self, pieces: pl.DataFrame, by: str) -> None:
        column = by if by in pieces.columns else column_name(by)
        plain_columns = [name for name, kind in pieces.schema.items() if not kind.is_nested()]
        check_choice("column to average by", column, plain_columns)

        names = _group_names(pieces, column)
        group = distinct(names.rank("dense").to_numpy().astype(np.int64))[1]
        # In order of id, so that neither a label nor the rounding of a sum depends on the order of the input.
        self._by_id = id_order(pieces["piece"])
        self._groups = group[self._by_id]
        facts = pl.DataFrame(
            [names, pieces["label"], column_or_nulls(pieces, LABEL_ORDER), composers(pieces)]
        )
        facts = facts.hstack(years_of(column_or_nulls(pieces, "date")))[self._by_id]
        self.pieces = (
            facts.group_by("piece")
            .agg(
                pl.first("label", LABEL_ORDER),
                composer=pl.when(pl.n_unique("composer") == 1).then(pl.first("composer")),
                date=pl.format("{}-{}", pl.min("year_from"), pl.max("year_to")),
            )
            .sort("piece")
        )
        tell(Notice("grouped", count=self.pieces.height, total=pieces.height, detail=column))

    def average(self, values: Array, is_measured: Array) -> Array:
        """From shape (pieces,) or (pieces, replicates) to the same for works."""
        is_counted = self._is_counted(is_measured)
        sums = np.zeros((self.pieces.height, *values.shape[1:]))
        np.add.at(sums, self._groups[is_counted], values[self._by_id[is_counted]])
        return ratio(sums.T, self.sizes(is_measured)).T

    def sizes(self, is_measured: Array) -> Array:
        """The number of pieces that count in each work."""
        return np.bincount(self._groups[self._is_counted(is_measured)])

    def _is_counted(self, is_measured: Array) -> Array:
        is_measured = is_measured[self._by_id]
        is_work_measured = np.bincount(self._groups, is_measured) > 0
        is_counted: Array = is_measured | ~is_work_measured[self._groups]
        return is_counted


def _group_names(pieces: pl.DataFrame, column: str) -> pl.Series:
    """The name of each piece's group, as most of its pieces spell it. Works of one title are told apart by owner."""
    value = composers(pieces) if column == "composer" else pieces[column].cast(pl.String)
    owner = works(pieces)["owner"] if column == "work" else pl.lit(None, pl.String)
    table = pieces.select("piece", value=value, owner=owner)
    table = table.with_columns(key=pl.col("value") if column == "piece" else folded(pl.col("value")))
    name = pl.col("value").mode().min().over("key")
    is_shared = pl.n_unique("owner").over("key") > 1
    full_name = pl.when(is_shared & pl.col("owner").is_not_null()).then(pl.format("{} ({})", name, "owner"))
    named = pl.when(pl.col("key").is_not_null()).then(pl.coalesce(full_name, name))
    return table.select(piece=pl.coalesce(named, "piece")).to_series()
