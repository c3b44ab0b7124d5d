"""A corpus as one Parquet file: the table of notes that any tool can read, and all else beside it.

Version 2 has the columns of `Corpus.table`, the numbers behind its words (`flags`, `spelling`, `program`,
`passes`), and `piece_info`: on each piece's first row, JSON with its facts and its side tables. The file's
metadata holds the version. Version 1 has fewer columns and facts, which take their defaults.
"""

import json
from collections.abc import Collection, Mapping

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import ReadError
from melograph._util.files import PathLike, output_suffix
from melograph.corpus import limits, schema, table
from melograph.corpus.corpus import Corpus
from melograph.corpus.dates import YEAR_COLUMNS
from melograph.corpus.ties import in_order
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.io.outputs import check_not_over_source
from melograph.io.table_files import write_tables
from melograph.theory import instruments

VERSION = 2
KEY = "melograph"
_SIDE_TABLES = ("bars", "tempos", "spans", "signatures", "clefs")
_FACTS = [name for name in schema.PIECES if name not in ("piece", "label", "ticks_per_quarter")]
# In the table, `instrument` is a name, so its number needs another column.
_STORED_AS = {name: "program" if name == "instrument" else name for name in schema.NOTES}
_RANGES = {
    "pitch": (0, 127),
    "part": (0, limits.PARTS),
    "onset": (0, (1 << limits.TICK_BITS) - 1),
    "duration": (0, (1 << limits.TICK_BITS) - 1),
    "instrument": (instruments.UNKNOWN, len(instruments.NAMES) - 1),
}


def metadata_for(extra: list[str]) -> dict[str, str]:
    """The metadata of a store whose pieces have these further columns."""
    return {KEY: json.dumps({"format": "notes", "version": VERSION, "extra": extra})}


def needed_columns(present: Collection[str]) -> list[str]:
    """Those of a store's columns that `restored` reads."""
    return ["piece", "label", "piece_info", *(name for name in _STORED_AS.values() if name in present)]


def stored_table(corpus: Corpus) -> pl.DataFrame:
    """The rows of a store."""
    order = corpus.time_order()
    notes = corpus.table(order).drop(YEAR_COLUMNS, strict=False)  # the date is among the facts
    shown = set(notes.columns) - {"passes"}
    numbers = {
        stored: corpus.notes[name][order] for name, stored in _STORED_AS.items() if stored not in shown
    }
    extra = schema.metadata_columns(corpus.pieces)
    facts = corpus.pieces.select(_FACTS).with_columns(corpus.pieces[name].cast(pl.String) for name in extra)
    info = table.on_first_rows(table.as_json(corpus, facts, _SIDE_TABLES), corpus.notes.owners)
    return notes.drop("passes", strict=False).with_columns(**numbers, piece_info=info)


def write_corpus(corpus: CorpusLike, path: PathLike) -> None:
    """Save notes, labels, tonics, metadata and repeats, so that `read` gives the same corpus back.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    path : path
        A .parquet file, which any tool can read as a table of notes. It also records the path from which each piece
        was read.

    Examples
    --------
    >>> import melograph as mg
    >>> write_corpus("corpus:kinder", "kinder.parquet")
    >>> len(mg.read("kinder.parquet"))
    213
    """
    output_suffix(path, (".parquet",))
    check_not_over_source(path, corpus)
    corpus = as_corpus(corpus)
    write_tables([stored_table(corpus)], path, metadata_for(schema.metadata_columns(corpus.pieces)))


def restored(rows: pl.DataFrame, metadata: Mapping[str, str]) -> Corpus:
    """The corpus in some rows of a store, which must be whole pieces."""
    about = json.loads(metadata[KEY])
    if about["version"] > VERSION:
        raise ReadError(
            f"it is in store format {about['version']}, from a newer melograph; upgrade to read it"
        )
    starts = rows["piece_info"].is_not_null().arg_true().to_numpy().astype(np.int64)
    if not len(starts) or starts[0] or len(starts) != rows["piece"].rle_id()[-1] + 1:
        raise ReadError(
            "rows of this store were removed or reordered; drop its metadata to read it as plain notes"
        )

    # A column of the user's own may have a name that a later version took for itself.
    extra = {name: schema.metadata_name(name) if name in schema.PIECES else name for name in about["extra"]}
    facts = {name: schema.PIECES[name] for name in ("ticks_per_quarter", *_FACTS)} | dict.fromkeys(
        extra, pl.String
    )
    kinds = pl.Struct(facts | table.list_kinds(_SIDE_TABLES))
    info = rows["piece_info"][starts].str.json_decode(kinds).struct.unnest()
    pieces = schema.complete_pieces(
        rows[starts, ["piece", "label"]].hstack(info.select(list(facts)).rename(extra))
    )

    offsets = np.append(starts, rows.height)
    resolution = np.repeat(info["ticks_per_quarter"].to_numpy(), np.diff(offsets))
    notes = in_order(schema.notes_of(offsets, **_note_columns(rows, resolution)))
    side_tables = {name: table.from_lists(name, info) for name in _SIDE_TABLES}
    return Corpus(
        pieces, notes, edges=schema.empty("edges", len(starts)), **side_tables, failures=(), notices=()
    )


def _note_columns(rows: pl.DataFrame, resolution: Array) -> dict[str, Array]:
    columns = {
        name: rows[stored].fill_null(schema.NOTES[name].default).to_numpy()
        for name, stored in _STORED_AS.items()
        if stored in rows.columns
    }
    for name in ("onset", "duration"):
        columns[name] = np.rint(columns[name] * resolution)
    for name, (least, most) in _RANGES.items():
        if name in columns and not (columns[name].min() >= least and columns[name].max() <= most):
            raise ReadError("a damaged store: its notes are out of range")
    return columns
