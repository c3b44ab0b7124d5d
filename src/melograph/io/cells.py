"""The cells of a user's table as numbers, pitches and keys, with errors that name the row."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, ReadError
from melograph.corpus import schema
from melograph.io.sheet import ROW
from melograph.theory.pitches import SHARP, UNSPELLED, mode_named, parse_key, parse_note_name

_YES = ("true", "yes", "y", "1", "1.0", "x", "wahr", "vrai")
_NO = ("false", "no", "n", "0", "0.0", "", "falsch", "faux")
_WIDEST_SPELLING = 28


def refuse(frame: pl.DataFrame, column: str, wrong: pl.Series, wanted: str) -> None:
    """Raise an error for the first cell that is `wrong`, if any is."""
    if wrong.any():
        row, value = frame.filter(wrong).select(ROW, column).row(0)
        raise ReadError(f"row {row}: {column} is {'empty' if value is None else repr(value)}, not {wanted}")


def as_number(frame: pl.DataFrame, column: str) -> pl.Series:
    """A column as numbers, however they are written: 1.5, 1,5, 3/2 or 1 500. Anything else is null."""
    values = frame[column]
    if values.dtype != pl.String:
        return values.cast(pl.Float64, strict=False).fill_nan(None)
    plain = values.cast(pl.Float64, strict=False)
    if plain.null_count() == values.null_count():
        return plain.fill_nan(None)

    values = values.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    values = values.str.replace_all(r"(\d) (\d{3})\b", "$1$2")
    values = values.str.replace(r"^(\d+),(\d{3}\.\d+)$", "$1$2").str.replace(r"^(\d+)\.(\d{3},\d+)$", "$1$2")
    if values.str.contains(",").any():
        # Commas are decimal unless they could all be grouping thousands.
        grouped = values.str.contains(r"^[1-9]\d{0,2}(,\d{3})+$")
        if grouped.sum() == values.str.contains(",").sum():
            refuse(frame, column, grouped, "clearly decimal or thousands; write it without the comma")
        values = values.str.replace(",", ".")
    parts = values.str.extract_groups(r"^(\d+)/(\d+)$").struct.unnest().cast(pl.Float64)
    return values.cast(pl.Float64, strict=False).fill_null(parts[:, 0] / parts[:, 1]).fill_nan(None)


def is_whole(values: pl.Series, most: int) -> pl.Series:
    """Which cells hold a whole number from 0 to `most`."""
    return (values.is_between(0, most) & (values == values.floor())).fill_null(False)


def numbers(
    frame: pl.DataFrame, column: str, least: float, most: float, *, empty: float | None = None
) -> Array:
    """A column of numbers in a range. Empty cells are an error unless they have a value for `empty`."""
    values = as_number(frame, column)
    wrong = ~values.is_between(least, most).fill_null(False)
    if empty is not None:
        wrong &= frame[column].is_not_null()
    refuse(frame, column, wrong, f"a number from {least:,} to {most:,}")
    return values.fill_null(empty or 0).to_numpy()


def truths(frame: pl.DataFrame, column: str) -> Array:
    """A column of true and false. An empty cell is false."""
    if frame[column].dtype == pl.Boolean:
        return frame[column].fill_null(False).to_numpy()
    words = frame[column].cast(pl.String).fill_null("").str.to_lowercase()
    refuse(frame, column, ~words.is_in(_YES + _NO), "true or false")
    return words.is_in(_YES).to_numpy()


def meters(frame: pl.DataFrame) -> tuple[Array, Array]:
    """Each row's time signature as its count and its unit. With none, the count is 0 and the unit 4."""
    if "time_signature" not in frame.columns:
        return np.broadcast_to(0, frame.height), np.broadcast_to(4.0, frame.height)
    text = frame["time_signature"].cast(pl.String)
    count, unit = text.str.extract_groups(r"^\s*(\d{1,4})\s*/\s*(\d{1,4}(?:\.\d+)?)\s*$").struct.unnest()
    unit = unit.cast(pl.Float64)
    wrong = text.is_not_null() & ~(unit > 0).fill_null(False)
    refuse(
        frame, "time_signature", wrong, "a time signature such as 3/4 (a spreadsheet may have made it a date)"
    )
    return count.cast(pl.Int64).fill_null(0).to_numpy(), unit.fill_null(4.0).to_numpy()


def named_pitches(names: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The pitches and spellings of names such as C#4; null where a cell is no such name."""
    names = names.cast(pl.String)
    parsed = {name: note for name in names.drop_nulls().unique() if (note := parse_note_name(name))}
    pitch, spelling = (
        names.replace_strict(
            {name: note[place] for name, note in parsed.items()}, default=None, return_dtype=pl.Int64
        )
        for place in (0, 1)
    )
    return pitch, spelling


def pitches(frame: pl.DataFrame) -> Array:
    """The column `pitch` as MIDI numbers."""
    values = frame["pitch"] if frame["pitch"].dtype.is_integer() else as_number(frame, "pitch")
    if values.has_nulls():
        values = values.fill_null(named_pitches(frame["pitch"])[0])
    refuse(frame, "pitch", ~is_whole(values, 127), "a MIDI number from 0 to 127 or a name such as C#4")
    return values.to_numpy().astype(schema.NOTES["pitch"].kind)


def spellings(frame: pl.DataFrame, pitch: Array) -> Array:
    """Each note's spelling, from whichever column gives one that fits its pitch."""
    spelling = np.full(len(pitch), UNSPELLED, schema.NOTES["spelling"].kind)
    for column in {"pitch", "note", "note_name", "pitch_name", "name", "tpc", "spelling"} & set(
        frame.columns
    ):
        if column in ("tpc", "spelling") and not (given := as_number(frame, column)).is_null().all():
            offered = given.fill_null(UNSPELLED).clip(UNSPELLED, -UNSPELLED).to_numpy().astype(np.int64)
        elif frame[column].dtype == pl.String:
            offered = named_pitches(frame[column])[1].fill_null(UNSPELLED).to_numpy()
        else:
            continue
        fits = (np.abs(offered) <= _WIDEST_SPELLING) & ((SHARP * offered - pitch) % 12 == 0)
        spelling = np.where(fits, np.maximum(offered, spelling), spelling)
    return spelling


def keys_of(table: pl.DataFrame, source: str) -> list[pl.Series]:
    """The columns of `schema.KEY_FIELDS` from a table's `tonic` and `mode`."""
    modes = table["mode"] if "mode" in table.columns else [None] * table.height
    keys: list[tuple[int | None, str | None, str | None, str | None]] = []
    for row, text, mode in zip(table[ROW], table["tonic"], modes, strict=True):
        if text is None:
            keys.append((None, None, None, None))
            continue
        try:
            key = parse_key(text)
        except MelographError as error:
            raise ReadError(f"row {row}: {error}") from None
        keys.append((key.tonic, key.mode or mode_named(str(mode or "")), source, key.name))
    return pl.DataFrame(
        keys, {name: schema.PIECES[name] for name in schema.KEY_FIELDS}, orient="row"
    ).get_columns()
