"""The columns of a corpus. Times are integer ticks; each piece says how many make a quarter note.

To add a column of notes, list it in `NOTES` and give it by keyword in the readers that know it.
Tables, CSV and the store follow from this list.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged
from melograph.theory import instruments
from melograph.theory.pitches import UNSPELLED

Kinds = dict[str, Any]

# The bits of a note's `flags`. Once ties are merged, the two tie bits stay only on ties that lead
# nowhere as written, since they may still meet when repeats are unfolded.
TIED = 1
PHRASE_END = 2
TIE_STOP = 4
INVISIBLE = 8


class Column(NamedTuple):
    """A column of notes: its NumPy type, and its value where a file or an older store lacks it."""

    kind: Any
    default: int = 0


# Notes are sorted by piece, part and onset.
NOTES = {
    "onset": Column(np.int64),
    "duration": Column(np.int64),
    "pitch": Column(np.int16),  # MIDI number, as it sounds
    "part": Column(np.int16),  # 0 is the top
    "voice": Column(np.int16),
    "flags": Column(np.int8),
    "spelling": Column(np.int8, UNSPELLED),  # see theory/pitches.py
    "velocity": Column(np.int8),  # 1 to 127 as in MIDI; 0 if unknown
    "instrument": Column(np.int8, instruments.UNKNOWN),  # see theory/instruments.py
    "sung": Column(np.bool_, False),
    "passes": Column(np.int8),  # bit n is set if the note sounds on pass n + 1; 0 if it always does
}
MOST_NAMED_PASSES = 7  # the bits that a signed byte has

# From `onset` on, bars of `length` ticks count up from `number`; `lead` ticks of the first are past.
# `count` over `unit` is the time signature: the unit of a breve is 0.5, and a count of 0 is free metre.
BARS: Kinds = dict.fromkeys(("onset", "number", "length", "lead", "count"), np.int64) | {"unit": np.float64}
TEMPOS: Kinds = {"onset": np.int64, "quarter_seconds": np.float64}
# Stretches of the written piece in playing order; none if it is played as written.
SPANS: Kinds = dict.fromkeys(("start", "stop"), np.int64)
# Key signatures at concert pitch: the number of sharps, or of flats if negative.
SIGNATURES: Kinds = dict.fromkeys(("onset", "fifths"), np.int64)
# The MIDI `pitch` that a clef puts on its `line`, counted from the bottom: the treble clef has 67 on line 2.
CLEFS: Kinds = dict.fromkeys(("onset", "part", "pitch", "line"), np.int64)
# For pieces that came as adjacency matrices, and so have no notes.
EDGES: Kinds = {"source": np.int64, "target": np.int64, "count": np.float64}

SIDE_TABLES: dict[str, Kinds] = {
    "bars": BARS,
    "tempos": TEMPOS,
    "spans": SPANS,
    "signatures": SIGNATURES,
    "clefs": CLEFS,
    "edges": EDGES,
}
TABLES = ("notes", *SIDE_TABLES)

TEXT_FIELDS = ("label", "title", "composer", "work", "date", "genre", "origin", "movement")
KEY_FIELDS = ("tonic", "mode", "tonic_source", "tonic_name")
# Any further column of `pieces` is text: a header record of the score, or a column of the user's labels.
PIECES: Kinds = {
    "piece": pl.String,
    **dict.fromkeys(TEXT_FIELDS, pl.String),
    "tonic": pl.Int8,
    "mode": pl.String,
    "tonic_source": pl.String,
    "tonic_name": pl.String,
    "parts": pl.List(pl.String),
    "ticks_per_quarter": pl.Int64,
    "performed": pl.Boolean,
    "barred": pl.Boolean,  # false where there is no beat to count bars by
    "source_path": pl.String,
}


class Failure(NamedTuple):
    """A file, or one piece in a file, that was skipped."""

    file: str
    cause: str


def column_name(text: object) -> str:
    """The name under which a header becomes a column.

    >>> column_name("Attribution-Level"), column_name("Onset (s)")
    ('attribution_level', 'onset_s')
    """
    return "_".join(re.findall(r"[^\W_]+", str(text or "").casefold()))


@lru_cache(maxsize=4096)
def metadata_name(text: object) -> str:
    """The column for a header record or a cell of a user's table, which must not displace one of ours.

    >>> metadata_name("Composer"), metadata_name("mode")
    ('composer', 'header_mode')
    """
    name = column_name(text)
    is_ours = name in PIECES and name not in TEXT_FIELDS
    return f"header_{name}" if is_ours else name


def metadata_columns(pieces: pl.DataFrame) -> list[str]:
    """The columns of `pieces` beyond `PIECES`."""
    return [name for name in pieces.columns if name not in PIECES]


def complete_pieces(known: pl.DataFrame) -> pl.DataFrame:
    """A table of pieces with every column of `PIECES`, followed by its metadata."""
    absent = [name for name in PIECES if name not in known.columns]
    known = known.with_columns(pl.lit(None).alias(name) for name in absent)
    known = known.cast({name: PIECES.get(name, pl.String) for name in known.columns})
    filled = known.with_columns(
        pl.col("performed").fill_null(False),
        pl.col("barred").fill_null(True),
        pl.col("parts").fill_null([""]),
    )
    return filled[[*PIECES, *metadata_columns(known)]]


def notes_of(offsets: Array, **columns: Array) -> Ragged:
    """A table of notes from the columns given by name. The others take their defaults."""
    complete = {}
    for name, column in NOTES.items():
        if name in columns:
            complete[name] = columns[name].astype(column.kind, copy=False)
        elif column.default:
            complete[name] = np.full(offsets[-1], column.default, column.kind)
        else:  # zeros cost nothing until they are written
            complete[name] = np.zeros(offsets[-1], column.kind)
    return Ragged(offsets, complete)


def empty(table: str, pieces: int) -> Ragged:
    """A side table in which no piece has a row."""
    columns = {name: np.zeros(0, kind) for name, kind in SIDE_TABLES[table].items()}
    return Ragged(np.zeros(pieces + 1, np.int64), columns)
