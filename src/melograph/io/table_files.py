"""Writing results: atomically, and with text that stays text in a spreadsheet."""

import os
from collections.abc import Iterable
from itertools import chain
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from melograph._util.files import PathLike, atomic, output_suffix
from melograph.choices import TABLE_SUFFIXES

FORMULA_START = r"[=+\-@\t\r]"


def spreadsheet_safe(table: pl.DataFrame) -> pl.DataFrame:
    """Flatten lists, and put an apostrophe before text that a spreadsheet would run as a formula."""
    lists = [name for name, kind in table.schema.items() if kind == pl.List]
    table = table.with_columns(pl.col(lists).cast(pl.List(pl.String)).list.join(" "))
    text = pl.col(pl.String)
    risky = text.str.contains(f"^{FORMULA_START}") & ~text.str.contains(r"^-\d+$")
    return table.with_columns(pl.when(risky).then(text.str.replace("^", "'")).otherwise(text))


def write_table(table: pl.DataFrame, path: PathLike) -> None:
    """Write a table as CSV, Parquet or JSON, by the suffix of `path`."""
    write_tables([table], path)


def write_tables(
    tables: Iterable[pl.DataFrame], output: PathLike | BinaryIO, metadata: dict[str, str] | None = None
) -> None:
    """Write tables of one schema as one, holding few at a time. A stream gets CSV."""
    if not isinstance(output, str | os.PathLike):
        for place, table in enumerate(tables):
            for start in range(0, max(table.height, 1), 100_000):
                rows = spreadsheet_safe(table.slice(start, 100_000))
                output.write(rows.write_csv(include_header=not place and not start).encode())
        return
    suffix = output_suffix(output, TABLE_SUFFIXES)
    with atomic(output) as scratch, scratch.open("wb") as file:
        if suffix == ".csv":
            write_tables(tables, file)
        elif suffix == ".json":
            file.write(b"[")
            for place, table in enumerate(table for table in tables if table.height):
                file.write(b"," * bool(place) + table.write_json()[1:-1].encode())
            file.write(b"]")
        else:
            first = next(rest := iter(tables))
            source = register_io_source(lambda *_: chain([first], rest), schema=first.schema)
            try:
                source.sink_parquet(file, metadata=metadata)
            except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
                raise OSError(str(error)) from error
