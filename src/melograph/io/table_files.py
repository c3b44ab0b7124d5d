"""Writing tables: atomically, and with text that stays text in a spreadsheet."""

import os
from collections.abc import Iterable
from itertools import chain
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

from melograph._util.errors import MelographError
from melograph._util.files import PathLike, atomic, output_suffix
from melograph._util.frames import Frame, as_polars
from melograph.choices import TABLE_SUFFIXES

# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_START = r"[=+\-@\t\r]"
# CSV is made this many rows at a time, so that the text of a large table is never all in memory.
_CSV_ROWS = 100_000
# The limits of the xlsx format.
_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_CHARACTERS = 32_767


def spreadsheet_safe(table: pl.DataFrame) -> pl.DataFrame:
    """Flatten lists, and put an apostrophe before text that a spreadsheet would run as a formula.

    >>> spreadsheet_safe(pl.DataFrame({"title": ["=1+1", "-3"]}))["title"].to_list()
    ["'=1+1", '-3']
    """
    table = _flat(table)
    text = pl.col(pl.String)
    is_risky = text.str.contains(f"^{FORMULA_START}") & ~text.str.contains(r"^-\d+$")
    return table.with_columns(pl.when(is_risky).then(text.str.replace("^", "'")).otherwise(text))


def _flat(table: pl.DataFrame) -> pl.DataFrame:
    """With each list as words."""
    lists = [name for name, kind in table.schema.items() if kind == pl.List]
    return table.with_columns(pl.col(lists).cast(pl.List(pl.String)).list.join(" "))


def write_table(table: Frame, path: PathLike) -> None:
    """Write a table to a file. If writing fails, any file that was there stays as it was.

    Parameters
    ----------
    table : Polars or pandas frame
    path : path
        A .csv, .parquet, .json or .xlsx file. In CSV and xlsx, lists become words. Text that a spreadsheet would run
        as a formula gets a leading apostrophe in CSV, and in xlsx every text is a cell of text.

    Examples
    --------
    >>> write_table(pl.DataFrame({"entropy": [1.5]}), "measures.csv")
    >>> pl.read_csv("measures.csv").rows()
    [(1.5,)]
    """
    write_tables([as_polars(table)], path)


def write_tables(
    tables: Iterable[pl.DataFrame], output: PathLike | BinaryIO, metadata: dict[str, str] | None = None
) -> None:
    """Write tables of one schema as one, holding few at a time. A stream gets CSV; only Parquet takes `metadata`."""
    if not isinstance(output, str | os.PathLike):
        _write_csv(tables, output)
        return

    suffix = output_suffix(output, TABLE_SUFFIXES)
    with atomic(output) as scratch, scratch.open("wb") as file:
        if suffix == ".csv":
            _write_csv(tables, file)
        elif suffix == ".xlsx":
            _write_xlsx(tables, file)
        elif suffix == ".json":
            _write_json(tables, file)
        else:
            _write_parquet(tables, file, metadata)


def _write_csv(tables: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    needs_header = True
    for table in tables:
        for start in range(0, max(table.height, 1), _CSV_ROWS):  # an empty table still has a header
            rows = spreadsheet_safe(table.slice(start, _CSV_ROWS))
            file.write(rows.write_csv(include_header=needs_header).encode())
            needs_header = False


def _write_xlsx(tables: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    import xlsxwriter

    # Left to itself, the library makes formulas and links of text, even of "{=1}" whatever its options say.
    book = xlsxwriter.Workbook(file, {"constant_memory": True, "nan_inf_to_errors": True})
    sheet = book.add_worksheet()
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
    sheet.freeze_panes(1, 0)
    with book:
        n_rows = 0
        for table in map(_flat, tables):
            _check_fits_a_sheet(table, n_rows)
            if not n_rows:
                sheet.write_row(0, 0, table.columns, book.add_format({"bold": True}))
            for row in table.fill_nan(None).iter_rows():
                n_rows += 1
                sheet.write_row(n_rows, 0, row)


def _check_fits_a_sheet(table: pl.DataFrame, n_rows_before: int) -> None:
    """Refuse what a worksheet would cut short in silence."""
    if n_rows_before + table.height >= _SHEET_ROWS or table.width > _SHEET_COLUMNS:
        raise MelographError(
            f"a worksheet holds under {_SHEET_ROWS:,} rows; write this table as .csv or .parquet"
        )
    for column in table.select(pl.col(pl.String)):
        if (column.str.len_chars() > _CELL_CHARACTERS).any():
            raise MelographError(
                f"{column.name} has text too long for a worksheet's cell; write .csv or .parquet"
            )


def _write_json(tables: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    file.write(b"[")
    separator = b""
    for table in tables:
        if table.height:
            without_brackets = table.write_json()[1:-1]
            file.write(separator + without_brackets.encode())
            separator = b","
    file.write(b"]")


def _write_parquet(tables: Iterable[pl.DataFrame], file: BinaryIO, metadata: dict[str, str] | None) -> None:
    rest = iter(tables)
    first = next(rest)
    source = register_io_source(lambda *_: chain([first], rest), schema=first.schema)
    try:
        source.sink_parquet(file, metadata=metadata)
    except pl.exceptions.ComputeError as error:  # how Polars reports a full disk
        raise OSError(str(error)) from error
