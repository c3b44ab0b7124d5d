"""Files that hold a table of notes: CSV and its kin, DCML's tables, plain Parquet, and our own store."""

import re
from pathlib import Path

import polars as pl

from melograph._util.errors import ReadError
from melograph.corpus.corpus import Corpus
from melograph.io import dcml, store
from melograph.io.note_table import ALIASES, from_frame
from melograph.io.piece import Piece
from melograph.io.sheet import read_first_rows, read_sheet_file, renamed
from melograph.io.source import printable_path, suffix_of
from melograph.theory.pitches import parse_note_name

_FIRST_ROWS = 50
# MIDI numbers. Smaller ones in a column called `note` are more likely marks or counts.
_PIANO = range(21, 109)


def scan(path: str) -> pl.LazyFrame:
    """A Parquet file, whatever signs its name has."""
    return pl.scan_parquet(path, glob=False, hive_partitioning=False)


def plainly_holds_notes(path: str) -> bool:
    """Whether a table's first rows have pitches. A column called `note` or `midi` may hold remarks or file names."""
    try:
        if suffix_of(path) == ".parquet":
            rows = scan(path).head(_FIRST_ROWS).collect()
            rows = pl.DataFrame(dict(zip(renamed(rows.columns, ALIASES), rows, strict=True)))
        elif suffix_of(path) == ".xlsx":
            rows = read_sheet_file(path, ALIASES, "pitch")
        else:
            rows = read_first_rows(path, ALIASES, "pitch")
        cells = rows["pitch"].head(_FIRST_ROWS).drop_nulls().cast(pl.String).to_list()
    except (ReadError, OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return False
    return 2 * sum(map(_is_pitch, cells)) > len(cells)


def _is_pitch(cell: str) -> bool:
    number = re.fullmatch(r"(\d{1,3})([.,]0*)?", cell)
    return int(number[1]) in _PIANO if number else parse_note_name(cell) is not None


def read_table(path: str, name: str, stretch: tuple[int, int] | None = None) -> Corpus | Piece:
    """The corpus in a table, or in a `stretch` of a Parquet file's rows. A DCML table is one piece, as a score is."""
    try:
        if path.lower().endswith(".parquet"):
            return _read_parquet(path, name, stretch)
        rows = read_sheet_file(path, ALIASES, "pitch")
        if not dcml.is_notes_table(rows) or "piece" in rows.columns or rows.is_empty():
            return _from(path, from_frame(rows, name))
        return dcml.piece_of(rows, dcml.read_companion(path, "measures"), dcml.read_companion(path, "chords"))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, KeyError) as error:
        raise ReadError(f"a damaged table: {str(error).splitlines()[0]}") from None


def _read_parquet(path: str, name: str, stretch: tuple[int, int] | None) -> Corpus:
    with Path(path).open("rb") as file:
        metadata = pl.read_parquet_metadata(file)
    start = stretch[0] if stretch else 0
    rows = scan(path).slice(start, stretch[1] - start if stretch else None)
    if store.KEY in metadata:
        return store.restored(rows.select(store.needed_columns(rows.collect_schema())).collect(), metadata)
    return _from(path, from_frame(rows.collect(), name, start + 1))


def _from(path: str, corpus: Corpus) -> Corpus:
    return corpus.with_columns(source_path=pl.lit(printable_path(path)))
