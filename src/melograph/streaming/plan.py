"""Cutting the inputs into chunks of about equal numbers of notes."""

from contextlib import suppress
from itertools import pairwise

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.workers import batches
from melograph.io.note_table import ALIASES
from melograph.io.sheet import renamed
from melograph.io.source import Source
from melograph.io.tables import scan

# A chunk of this many notes takes about a second and 200 MB.
CHUNK_NOTES = 400_000
# Rough figures, which only decide where chunks are cut.
_NOTES_A_BYTE = {
    ".xml": 0.004,
    ".musicxml": 0.004,
    ".mei": 0.01,
    ".mxl": 0.08,
    ".mscz": 0.04,
    ".mscx": 0.003,
    ".csv": 0.04,
    ".tsv": 0.02,
}
_USUAL_NOTES_A_BYTE = 0.15
_OPENING_A_FILE_IN_NOTES = 50
# The column of ids is read this many rows at a time, so that memory stays flat.
_SCANNED_ROWS = 2_000_000
_UNREADABLE = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError)


def plan(sources: list[Source], notes: float) -> list[list[Source]]:
    """Chunks of about so many notes. Only a Parquet file is cut, and then between pieces."""
    if any(source.sampled for source in sources):  # the sample is drawn from all its files at once
        return [sources]

    parts = []
    for source in sources:
        can_be_cut = source.suffix == ".parquet" and source.size
        parts += _stretches(source, notes) if can_be_cut else [source]
    sizes = np.array([estimated_notes(part) for part in parts], float)
    return [parts[cut] for cut in batches(sizes, notes)]


def estimated_notes(source: Source) -> float:
    """How much work a file is, in notes."""
    if source.rows:
        return source.rows[1] - source.rows[0]
    if source.suffix == ".parquet":
        with suppress(*_UNREADABLE):
            return _n_rows(scan(source.path))
    return _OPENING_A_FILE_IN_NOTES + source.size * _NOTES_A_BYTE.get(source.suffix, _USUAL_NOTES_A_BYTE)


def _stretches(source: Source, notes: float) -> list[Source]:
    """Stretches of a Parquet file's rows that hold whole pieces; the file itself if there are no such."""
    try:
        offsets = _piece_offsets(scan(source.path))
    except _UNREADABLE:
        return [source]  # reading it will say what is wrong
    if offsets is None:
        return [source]
    cuts = [int(offsets[cut.start]) for cut in batches(np.diff(offsets), notes)]
    return [source._replace(rows=rows) for rows in pairwise([*cuts, int(offsets[-1])])]


def _piece_offsets(rows: pl.LazyFrame) -> Array | None:
    """The row at which each piece begins, and the number of rows. None if the pieces' rows are mixed together."""
    columns = rows.collect_schema().names()
    ids = rows.select(piece=columns[renamed(columns, ALIASES).index("piece")])
    n_rows = _n_rows(rows)

    blocks = []
    for start in range(0, n_rows, _SCANNED_ROWS):
        # One row more at the top, to see whether the block's first row begins a piece.
        first = max(start - 1, 0)
        block = ids.slice(first, start + _SCANNED_ROWS - first).collect().with_row_index("row", first)
        begins = pl.col("piece").ne_missing(pl.col("piece").shift()) & (pl.col("row") >= start)
        blocks.append(block.filter(begins).select("row", pl.col("piece").hash()))
    beginnings = pl.concat(blocks)
    if beginnings["piece"].n_unique() < beginnings.height:
        return None
    return np.append(beginnings["row"].to_numpy().astype(np.int64), n_rows)


def _n_rows(rows: pl.LazyFrame) -> int:
    return int(rows.select(pl.len()).collect().item())
