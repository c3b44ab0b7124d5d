"""DCML's tables of harmonies. A local key is a numeral in the global key, and chord tones are fifths above it."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from melograph._util.errors import ReadError, UsageError
from melograph.io import cells
from melograph.io.annotations.analysis import Analysis, Chord, tone_bits
from melograph.io.sheet import ROW, read_sheet_file
from melograph.io.time_columns import LATEST
from melograph.theory.chords import NO_HARMONY, QUALITIES, Harmony
from melograph.theory.keys import SCALES
from melograph.theory.metre import beat_length
from melograph.theory.pitches import SHARP, parse_key

_COLUMNS = {"localkey": (), "globalkey": (), "chord_tones": (), "mn": (), "time_signature": ("timesig",)}
_DEGREE = re.compile(r"([#b]*)(VII|VI|IV|V|III|II|I)", re.IGNORECASE)
_DEGREES = ("I", "II", "III", "IV", "V", "VI", "VII")


def read_harmonies(path: Path) -> Analysis:
    """A table's chords. Rows that only mark a phrase or a cadence have no tones, and are passed over."""
    table = read_sheet_file(path, _COLUMNS, "localkey")
    if missing := [name for name in (*_COLUMNS, "mn_onset") if name not in table.columns]:
        raise ReadError(f"it has no column {missing[0]}")
    table = table.drop_nulls(["localkey", "globalkey", "chord_tones"])
    if table.is_empty():
        raise ReadError("it has no chords")
    table = table.with_columns(pl.col("mn").str.extract(r"^(\d+)"))
    bars = cells.numbers(table, "mn", 0, LATEST).astype(np.int64)
    beats = 1 + 4 * cells.numbers(table, "mn_onset", 0, LATEST) / beat_length(*cells.meters(table))
    voltas = (
        cells.numbers(table, "volta", 1, LATEST, empty=1) if "volta" in table.columns else np.ones(len(bars))
    )

    if "relativeroot" not in table.columns:
        table = table.with_columns(relativeroot=pl.lit(None, pl.String))

    chords = []
    rows = table.select(ROW, "globalkey", "localkey", "relativeroot", "chord_tones").iter_rows()
    for (row, home, local, relative, tones), bar, beat, volta in zip(
        rows, bars.tolist(), beats.tolist(), voltas, strict=True
    ):
        try:
            key = local_key(home, local)
            applied_to = local_key(home, f"{relative}/{local}") if relative else key
        except UsageError as error:
            raise ReadError(f"row {row}: {error}") from None
        fifths = [int(fifth) for fifth in re.findall(r"-?\d{1,2}", tones)]
        bits = tone_bits([key + SHARP * fifth for fifth in fifths])
        chords.append(Chord(bar, int(volta) - 1, beat, key, bits, _harmony(fifths, key, applied_to)))
    return Analysis(path, {}, chords)


def _harmony(fifths: list[int], key: int, applied_to: int) -> Harmony:
    """The chord of some tones, listed from the bass up. One with a suspension in it is none of the qualities."""
    for root in fifths:
        for place, quality in enumerate(QUALITIES):
            if {fifth - root for fifth in fifths} == set(quality.fifths):
                inversion = quality.fifths.index(fifths[0] - root)
                return Harmony((key + SHARP * root) % 12, place, inversion, applied_to)
    return NO_HARMONY


def local_key(home: str, numerals: str) -> int:
    """A local key as 0 to 11 if major and 12 to 23 if minor. It may be relative to another, as in V/iii.

    >>> local_key("C", "V"), local_key("f", "III"), local_key("C", "v/V")
    (7, 8, 14)
    """
    tonic = parse_key(home).tonic
    is_minor = home[0].islower()
    for numeral in reversed(numerals.split("/")):
        if not (match := _DEGREE.fullmatch(numeral)):
            raise UsageError(f"{numerals!r} is not a local key such as V or iii")
        # Unlike RomanText, DCML counts the sixth and seventh degrees of minor from the natural scale.
        tonic += (
            SCALES[is_minor][_DEGREES.index(match[2].upper())] + match[1].count("#") - match[1].count("b")
        )
        is_minor = match[2].islower()
    return tonic % 12 + (12 if is_minor else 0)
