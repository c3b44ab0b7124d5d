"""Averages over the pieces that share a value, such as the movements of a work."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array, distinct, representatives
from melograph._util.errors import check_choice
from melograph.corpus.order import id_order
from melograph.corpus.schema import column_name


class Works:
    """Pieces grouped by a column, in the order of its values.

    A piece with no value stands alone. One that is too short to measure counts for nothing, unless all of its work
    is so. A work has the label of its first piece by id.

    Parameters
    ----------
    pieces : DataFrame
    by : str
        One of its columns.
    is_measured : array of bool, shape (pieces,)
    """

    def __init__(self, pieces: pl.DataFrame, by: str, is_measured: Array) -> None:
        column = by if by in pieces.columns else column_name(by)
        plain_columns = [name for name, kind in pieces.schema.items() if not kind.is_nested()]
        check_choice("column to average by", column, plain_columns)

        names = pieces.select(pl.coalesce(pl.col(column).cast(pl.String), "piece")).to_series()
        ranks, work_of_piece = distinct(names.rank("dense").to_numpy().astype(np.int64))
        is_work_measured = np.bincount(work_of_piece, is_measured) > 0
        is_counted = is_measured | ~is_work_measured[work_of_piece]

        # In order of id, so that neither a label nor the rounding of a sum depends on the order of the input.
        by_id = id_order(pieces["piece"])
        self._counted_pieces = by_id[is_counted[by_id]]
        self._their_works = work_of_piece[self._counted_pieces]
        self._sizes = np.bincount(self._their_works)
        first_piece = by_id[representatives(work_of_piece[by_id], len(ranks))]
        self._rows = pl.DataFrame(
            {"piece": names[first_piece], "label": pieces["label"][first_piece], "movements": self._sizes}
        )

    def average(self, values: Array) -> Array:
        """From shape (pieces,) or (pieces, replicates) to the same for works."""
        sums = np.zeros((len(self._sizes), *values.shape[1:]))
        np.add.at(sums, self._their_works, values[self._counted_pieces])
        means: Array = (sums.T / self._sizes).T
        return means

    def average_table(self, measures: pl.DataFrame) -> pl.DataFrame:
        """A row for each work: piece, label, movements, and the mean of each of these columns of numbers."""
        means = {column.name: self.average(column.cast(pl.Float64).to_numpy()) for column in measures}
        return self._rows.with_columns(**means)
