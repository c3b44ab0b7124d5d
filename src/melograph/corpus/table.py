"""Notes as a plain table: the columns that people read, and enough else to read the table back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged, changes, offsets_of
from melograph.corpus import schema
from melograph.corpus.spelling import note_names, spellings_of
from melograph.corpus.timing import Metre
from melograph.theory import instruments
from melograph.theory.pitches import UNSPELLED, nearest_spelling, spelling_name

if TYPE_CHECKING:
    from melograph.corpus.corpus import Corpus

# What `about` holds of each piece, beside its metadata: all that no other column shows.
ABOUT_FACTS = (*(name for name in schema.TEXT_FIELDS if name != "label"), "tonic_source", "parts")
ABOUT_TABLES = ("spans", "signatures", "clefs")
METADATA = "metadata."
# The values of `tied`, as in DCML's tables.
TIE_CODES = {schema.TIED: 1, schema.TIED | schema.TIE_STOP: 0, schema.TIE_STOP: -1}
_SHOWN_IN_WORDS = ("onset", "duration", "pitch", "part", "voice", "flags", "spelling", "instrument")


def located_notes(corpus: Corpus, rows: Array, metre: Metre | None = None) -> pl.DataFrame:
    """Which notes these are and where they fall: the first columns of every table with a row for each note.

    `onset` and `duration` are in quarter notes. `bar` and `beat` are empty in a piece with no beat.
    """
    notes = corpus.notes
    owners = notes.owners[rows]
    metre = metre or corpus.metre(rows)
    barred = corpus.pieces["barred"][owners]
    return corpus.pieces.select("piece", "label")[owners].with_columns(
        part=notes["part"][rows],
        voice=notes["voice"][rows],
        onset=corpus.quarters("onset", rows),
        duration=corpus.quarters("duration", rows),
        pitch=notes["pitch"][rows],
        bar=pl.when(barred).then(pl.Series(metre.bar)),
        beat=pl.when(barred).then(pl.Series(metre.beat)),
        seconds=corpus.seconds(rows),
        name=note_names(notes["pitch"][rows], spellings_of(corpus, rows)),
    )


def whole_table(corpus: Corpus, rows: Array) -> pl.DataFrame:
    """The table that `Corpus.table` describes."""
    notes = corpus.notes
    owners = notes.owners[rows]
    metre = corpus.metre(rows)
    flags = notes["flags"][rows]
    numbers = {
        name: pl.Series(values[rows]) for name, values in notes.columns.items() if name not in _SHOWN_IN_WORDS
    }
    if not notes["passes"].any():  # hardly any score needs it
        del numbers["passes"]
    keys = corpus.pieces.select(_stated_tonic(), "mode", "performed")[owners]
    return located_notes(corpus, rows, metre).with_columns(
        velocity=numbers.pop("velocity").replace(0, None),
        instrument=pl.Series([None, *instruments.NAMES])[notes["instrument"][rows].astype(np.int64) + 1],
        sung=numbers.pop("sung"),
        phrase_end=flags & schema.PHRASE_END > 0,
        tied=pl.Series(flags & (schema.TIED | schema.TIE_STOP)).replace_strict(TIE_CODES, default=None),
        time_signature=_time_signatures(metre),
        **keys.to_dict(),
        about=on_first_rows(_about(corpus), owners),
        **numbers,
    )


def _stated_tonic() -> pl.Expr:
    plainest = {tonic: spelling_name(nearest_spelling(tonic, centre=1)) for tonic in range(12)}
    return pl.coalesce("tonic_name", pl.col("tonic").replace_strict(plainest, default=None)).alias("tonic")


def _time_signatures(metre: Metre) -> pl.Series:
    """Such as 6/8; empty in free metre."""
    opens = changes(metre.count, metre.unit)
    runs = pl.DataFrame({"count": metre.count[opens], "unit": metre.unit[opens]})
    unit = pl.col("unit").cast(pl.String).str.strip_suffix(".0")
    names = runs.select(pl.when(pl.col("count") > 0).then(pl.concat_str("count", unit, separator="/")))
    return names.to_series().gather(np.cumsum(opens) - 1)


def _about(corpus: Corpus) -> pl.Series:
    spelled = np.bincount(corpus.notes.owners, corpus.notes["spelling"] != UNSPELLED, len(corpus)) > 0
    facts = corpus.pieces.select(*ABOUT_FACTS, spelled=pl.Series(spelled))
    metadata = corpus.pieces.select(sorted(schema.metadata_columns(corpus.pieces)))
    prefixed = [
        column.cast(pl.String).alias(METADATA + schema.column_name(column.name)) for column in metadata
    ]
    return as_json(corpus, facts.with_columns(prefixed), ABOUT_TABLES)


def as_json(corpus: Corpus, facts: pl.DataFrame, tables: Sequence[str]) -> pl.Series:
    """For each piece, JSON with its resolution, some facts, and each column of some side tables as a list."""
    columns = [corpus.pieces["ticks_per_quarter"], *facts]
    for table in tables:
        columns += _as_lists(table, getattr(corpus, table))
    text = pl.DataFrame(columns).to_struct().struct.json_encode()
    # Without its empty entries, a piece's text does not depend on the pieces read with it.
    return text.str.replace_all(r',"[\w.]+":null', "")


def _as_lists(table: str, rows: Ragged) -> list[pl.Series]:
    named = {f"{table}.{name}": values for name, values in rows.columns.items()}
    lists = pl.DataFrame({"piece": rows.owners} | named).group_by("piece").all()
    everyone = pl.DataFrame({"piece": np.arange(len(rows.sizes))})
    return everyone.join(lists, "piece", "left", maintain_order="left").drop("piece").get_columns()


def list_kinds(tables: Sequence[str]) -> dict[str, pl.DataType]:
    """The types under which `as_json` wrote side tables."""
    return {
        f"{table}.{name}": pl.List(pl.Float64 if kind is np.float64 else pl.Int64)
        for table in tables
        for name, kind in schema.SIDE_TABLES[table].items()
    }


def from_lists(table: str, decoded: pl.DataFrame) -> Ragged:
    """A side table from the lists that `as_json` wrote. Raises ValueError if they are not of one length."""
    lists = {name: decoded[f"{table}.{name}"] for name in schema.SIDE_TABLES[table]}
    offsets = offsets_of(next(iter(lists.values())).list.len().fill_null(0).to_numpy())
    columns = {name: values.explode().drop_nulls().to_numpy() for name, values in lists.items()}
    if any(len(values) != offsets[-1] for values in columns.values()):
        raise ValueError(f"its {table} are inconsistent")
    return Ragged(offsets, columns)


def decoded_about(texts: pl.Series) -> pl.DataFrame:
    """The facts, metadata and lists in each piece's `about`."""
    keys = texts.str.extract_all(rf',"{METADATA}\w+":').explode().drop_nulls().unique().sort()
    metadata = keys.str.slice(2).str.strip_suffix('":').to_list()
    kinds = {name: schema.PIECES[name] for name in ("ticks_per_quarter", *ABOUT_FACTS)}
    kinds |= {"spelled": pl.Boolean} | dict.fromkeys(metadata, pl.String) | list_kinds(ABOUT_TABLES)
    return texts.str.json_decode(pl.Struct(kinds)).struct.unnest()


def on_first_rows(values: pl.Series, owners: Array) -> pl.Series:
    """One value for each piece, on the first of its rows and empty on the others."""
    piece = pl.repeat(None, len(owners), dtype=pl.UInt32, eager=True)
    firsts = np.flatnonzero(changes(owners))
    piece.scatter(firsts, owners[firsts])
    return values[piece]
