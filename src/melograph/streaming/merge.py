"""Joining the tables of chunks into what one batch would have given."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl


def under_one_schema(paths: list[Path]) -> Iterator[pl.DataFrame]:
    """The tables in some files, one at a time, each with the columns and the widest types of them all."""
    headers = [pl.DataFrame(schema=pl.read_parquet_schema(path)) for path in paths]
    header = pl.concat(headers, how="diagonal_relaxed")
    for path in paths:
        yield pl.concat([header, pl.read_parquet(path, glob=False)], how="diagonal_relaxed")


def pooled(edge_tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """The edges of pooled graphs, with the counts of each summed over the chunks."""
    tables = (table.drop("probability") for table in edge_tables)
    total = next(tables)
    for table in tables:
        total = pl.concat([total, table]).group_by(pl.exclude("count")).agg(pl.sum("count"))
    share = pl.col("count") / pl.sum("count").over("piece", "source")
    return total.sort("piece", "source", "target").with_columns(probability=share)


def with_unique_ids(tables: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same tables, but an id that an earlier one had gets a number, as it would in `read`."""
    # Sorted hashes take 8 bytes a piece, where a set of a million ids would take 100 MB.
    seen = np.zeros(0, np.uint64)
    times_again: Counter[str] = Counter()
    for table in tables:
        ids = table["piece"].unique()
        hashes = ids.hash().to_numpy()
        if len(seen):
            nearest = seen[np.searchsorted(seen, hashes) % len(seen)]
            clashing = ids.filter(nearest == hashes)
            times_again.update(clashing)
            if renamed := {piece: f"{piece}~{times_again[piece] + 1}" for piece in clashing}:
                table = table.with_columns(pl.col("piece").replace(renamed))
        # A stable sort merges two sorted runs in linear time.
        seen = np.sort(np.concatenate((seen, np.sort(hashes))), kind="stable")
        yield table
