"""Cutting the inputs into chunks of about equal numbers of notes."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np
import polars as pl

from melograph._util.workers import batches
from melograph.io.note_table import ALIASES
from melograph.io.sheet import renamed
from melograph.io.source import Source
from melograph.io.tables import scan

CHUNK_NOTES = 400_000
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
_SCANNED_ROWS = 2_000_000


def _slices(source: Source, notes: float) -> Iterator[Source]:
    """Stretches of a Parquet file that hold whole pieces; the file itself if its pieces are mixed together."""
    try:
        rows = scan(source.path)
        columns = rows.collect_schema().names()
        pieces, total = (
            rows.select(piece=columns[renamed(columns, ALIASES).index("piece")]),
            rows.select(pl.len()).collect().item(),
        )
        firsts = []
        for start in range(0, total, _SCANNED_ROWS):
            block = (
                pieces.slice(max(start - 1, 0), _SCANNED_ROWS + bool(start))
                .collect()
                .with_row_index("row", max(start - 1, 0))
            )
            opens = pl.col("piece").ne_missing(pl.col("piece").shift()) & (pl.col("row") >= start)
            firsts.append(block.filter(opens).select("row", pl.col("piece").hash()))
        first = pl.concat(firsts)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError):
        first = None  # reading it will say what is wrong
    if first is None or first["piece"].n_unique() < first.height:
        yield source
        return
    starts = first["row"].to_numpy().astype(np.int64)
    for start, stop in pairwise(
        [*(int(starts[cut.start]) for cut in batches(np.diff(starts, append=total), notes)), total]
    ):
        yield source._replace(rows=(start, stop))


def estimated_notes(source: Source) -> float:
    if source.rows:
        return source.rows[1] - source.rows[0]
    if source.suffix == ".parquet":
        with suppress(pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
            return float(scan(source.path).select(pl.len()).collect().item())
    return 50 + source.size * _NOTES_A_BYTE.get(source.suffix, _USUAL_NOTES_A_BYTE)


def plan(sources: list[Source], notes: float) -> list[list[Source]]:
    if any(source.sampled for source in sources):  # the sample is drawn from all its files at once
        return [sources]
    parts = [
        part for s in sources for part in (_slices(s, notes) if s.suffix == ".parquet" and s.size else [s])
    ]
    sizes = [estimated_notes(part) for part in parts]
    return [parts[cut] for cut in batches(np.array(sizes, float), notes)]
