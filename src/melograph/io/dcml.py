"""The tables of the DCML corpora, as ms3 writes them: notes, measures, chords and metadata.

A corpus has a folder for each kind of file (`MS3`, `notes`, `measures`, `harmonies`), and `metadata.tsv` beside
them. In the tables `mc` counts bars as they stand in the file and `mn` is the printed number. Positions and
durations are fractions of a whole note.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import ReadError, UsageError
from melograph.corpus import limits
from melograph.corpus.table import TIE_CODES
from melograph.io import cells
from melograph.io.bars import FREE, Meter, meter_of
from melograph.io.draft import Draft
from melograph.io.durations import QUARTER, WHOLE, Ticks, scaled
from melograph.io.musescore_form import OTTAVAS, Jump, Marker, marks_of
from melograph.io.piece import Piece, describe
from melograph.io.sheet import ROW, read_sheet_file
from melograph.io.signs import Mark, Sign, passes_in
from melograph.io.staves import Staff
from melograph.io.time_columns import LATEST
from melograph.theory.pitches import parse_key

FOLDERS = ("MS3", "notes", "reviewed")
SUFFIXES = (".mscx", ".mscz", ".tsv")
METADATA_FILE = "metadata.tsv"
# The tables that go with a table of notes, and the column by which each is known.
COMPANIONS = {"measures": "act_dur", "chords": "chord_id"}
_COMPANION_COLUMNS = {"mc": (), "act_dur": (), "chord_id": (), "time_signature": ("timesig",)}
_METADATA_COLUMNS = {"piece": ("fname", "fnames")}
_OUR_NAMES = {"worktitle": "work", "movementtitle": "title", "movementnumber": "movement"}
_TIE_FLAGS = {code: flags for flags, code in TIE_CODES.items()}
_UNTIED = 2
# No note is a finer fraction of a whole note than this.
_FINEST_FRACTION = 1_000_000
_FINAL_BARLINES = ("end", "final")


class _Bar(NamedTuple):
    start: Ticks
    stop: Ticks
    number: int | None
    meter: Meter


def is_notes_table(frame: pl.DataFrame) -> bool:
    """Whether a table places its notes as DCML's do."""
    return {"mc", "mc_onset", "duration"} <= set(frame.columns)


def is_notes_file(path: str) -> bool:
    """Whether a file is named or placed as DCML's tables of notes are."""
    folder, name = os.path.split(path.lower())
    return name.endswith(".notes.tsv") or (name.endswith(".tsv") and os.path.basename(folder) == "notes")


def piece_name(path: str) -> str:
    """The name that all of a piece's files share.

    >>> piece_name("notes/K279-1.notes.tsv"), piece_name("reviewed/K279-1_reviewed.mscx")
    ('K279-1', 'K279-1')
    """
    stem = os.path.splitext(os.path.basename(path))[0]
    return re.sub(r"(\.notes|\.measures|\.harmonies|\.expanded|_reviewed)$", "", stem)


def metadata_file(path: str) -> str | None:
    """The `metadata.tsv` of the corpus in which a score or a table of notes lies."""
    corpus, folder = os.path.split(os.path.dirname(path))
    candidate = os.path.join(corpus, METADATA_FILE)
    return candidate if folder in FOLDERS and os.path.isfile(candidate) else None


def companion_file(path: str, kind: str) -> str | None:
    """The table of a `kind`, "measures" or "chords", that goes with a table of notes."""
    folder = os.path.dirname(path)
    name = piece_name(path)
    beside = os.path.join(os.path.dirname(folder), kind)
    candidates = (f"{beside}/{name}.{kind}.tsv", f"{beside}/{name}.tsv", f"{folder}/{name}.{kind}.tsv")
    return next((one for one in candidates if one != path and os.path.isfile(one)), None)


def read_companion(path: str, kind: str) -> pl.DataFrame | None:
    """The table of measures or of chords that goes with a table of notes, if there is one."""
    if (file := companion_file(path, kind)) is None:
        return None
    try:
        return read_sheet_file(file, _COMPANION_COLUMNS, COMPANIONS[kind])
    except ReadError as error:
        raise ReadError(f"{os.path.basename(file)}: {error}") from None


def with_our_columns(metadata: pl.DataFrame) -> pl.DataFrame:
    """A table of metadata, with what DCML's columns say of the work, title, date and key under our names too."""
    has = set(metadata.columns)
    ours = {name: pl.col(theirs) for theirs, name in _OUR_NAMES.items() if theirs in has}
    years = [
        pl.col(name).str.extract(r"^(\d{3,4})") for name in ("composed_start", "composed_end") if name in has
    ]
    if years:
        ours["date"] = pl.concat_list(years).list.drop_nulls().list.unique(maintain_order=True).list.join("-")
    if "annotated_key" in has:
        # A key is its tonic, in lower case if minor.
        tonic = pl.col("annotated_key").str.extract(r"^([A-Ga-g][#b]?)$")
        ours["tonic"] = tonic
        ours["mode"] = pl.when(tonic.str.contains("^[a-g]")).then(pl.lit("minor")).otherwise(pl.lit("major"))
        # Their `key` and `mode` are free text from the scores' headers, such as "B minor / F sharp".
        has -= {"tonic", "mode"}
    return metadata.with_columns(
        **{name: value.replace("", None) for name, value in ours.items() if name not in has}
    ).drop(*_OUR_NAMES, strict=False)


@lru_cache(maxsize=16)
def _metadata(path: str, changed: int) -> dict[str, dict[str, Any]]:
    table = with_our_columns(read_sheet_file(path, _METADATA_COLUMNS, "piece")).drop(ROW)
    return {row.pop("piece"): row for row in table.iter_rows(named=True)}


def add_metadata(piece: Piece, path: str, metadata_path: str) -> None:
    """Give a piece its row of the corpus's `metadata.tsv`, which the curators keep better than the scores' own."""
    try:
        row = dict(_metadata(metadata_path, Path(metadata_path).stat().st_mtime_ns).get(piece_name(path), {}))
    except ReadError as error:
        raise ReadError(f"{METADATA_FILE}: {error}") from None
    tonic = row.pop("tonic", None)
    mode = row.pop("mode", None)
    # A file of several movements has one row, whose key and title are at best those of the first.
    if piece.name:
        row.pop("title", None)
        row.pop("movement", None)
    if tonic and piece.name in ("", "#1"):
        with suppress(UsageError):
            piece.key = parse_key(f"{tonic} {mode or ''}")
    curated: dict[str, str] = {}
    for record, text in row.items():
        describe(curated, record, text)
    piece.about = piece.about | curated


def _wholes(frame: pl.DataFrame, column: str) -> list[Ticks]:
    """A column of fractions of a whole note, in ticks."""
    values = cells.numbers(frame, column, 0, LATEST)
    distinct, places = np.unique(values, return_inverse=True)
    ticks = [
        scaled(WHOLE, Fraction(value).limit_denominator(_FINEST_FRACTION), 1) for value in distinct.tolist()
    ]
    return [ticks[place] for place in places.tolist()]


def _integers(frame: pl.DataFrame, column: str, least: int, most: int, empty: int) -> list[int]:
    if column not in frame.columns:
        return [empty] * frame.height
    values: list[int] = cells.numbers(frame, column, least, most, empty=empty).astype(np.int64).tolist()
    return values


def _meters(frame: pl.DataFrame) -> list[Meter]:
    count, unit = cells.meters(frame)
    return [
        meter_of(beats, int(of)) if beats else FREE
        for beats, of in zip(count.tolist(), unit.tolist(), strict=True)
    ]


def _bar_numbers(frame: pl.DataFrame) -> list[int | None]:
    if "mn" not in frame.columns:
        return [None] * frame.height
    # The endings of a bar may be called 8a and 8b.
    return frame["mn"].cast(pl.String).str.extract(r"^(\d{1,7})").cast(pl.Int64).to_list()


def piece_of(
    notes: pl.DataFrame, measures: pl.DataFrame | None = None, chords: pl.DataFrame | None = None
) -> Piece:
    """One piece from its notes. Without its measures it has no repeats, and its bars are inferred."""
    draft = Draft()
    counts = cells.numbers(notes, "mc", 0, LATEST).astype(np.int64).tolist()
    offsets = _wholes(notes, "mc_onset")
    durations = _wholes(notes, "duration")
    bars = _bars_from_notes(notes, counts, offsets, durations) if measures is None else _bars(measures, draft)
    cells.refuse(
        notes, "mc", pl.Series([count not in bars for count in counts]), "a bar of the table of measures"
    )
    draft.barlines = [(bar.start, bar.number, bar.meter) for bar in bars.values()]

    staves = _integers(notes, "part", 0, limits.PARTS, 1)
    parts = {staff: draft.add_staff(Staff()) for staff in sorted(set(staves))}
    voices = _integers(notes, "voice", 0, limits.PARTS, 1)
    ties = _integers(notes, "tied", -1, 1, _UNTIED)
    pitches = cells.pitches(notes)
    spellings = cells.spellings(notes, pitches)
    if chords is not None and "chord_id" in notes.columns:
        pitches = (pitches + _ottava_shifts(notes, chords)).clip(0, 127)
    columns = counts, offsets, durations, pitches.tolist(), spellings.tolist(), staves, voices, ties
    for count, offset, duration, pitch, spelling, staff, voice, tie in zip(*columns, strict=True):
        onset = bars[count].start + offset
        if duration:
            draft.notes += (
                onset,
                duration,
                pitch,
                spelling,
                parts[staff],
                max(voice - 1, 0),
                _TIE_FLAGS.get(tie, 0),
            )
        else:
            draft.left_out["grace"].append(onset)
    # The draft has no seams, so it is one movement, as each of DCML's files is.
    (piece,) = draft.finish(max(bar.stop for bar in bars.values()))
    return piece


def _ottava_shifts(notes: pl.DataFrame, chords: pl.DataFrame) -> Array:
    """A table of notes gives the printed octave. Only the table of chords says which lie under an ottava."""
    shifts = np.zeros(notes.height, np.int64)
    for name, semitones in OTTAVAS.items():
        if (column := f"ottava_{name}") in chords.columns:
            moved = chords.filter(pl.col(column).is_not_null())["chord_id"].drop_nulls()
            shifts[notes["chord_id"].is_in(moved.to_list()).fill_null(False).to_numpy()] = semitones
    return shifts


def _bars(measures: pl.DataFrame, draft: Draft) -> dict[int, _Bar]:
    """The bars by their count, from a table of measures. Their signatures and signs go to the draft."""
    bars = {}
    start: Ticks = 0
    counts = cells.numbers(measures, "mc", 0, LATEST).astype(np.int64).tolist()
    columns = counts, _wholes(measures, "act_dur"), _bar_numbers(measures), _meters(measures)
    for count, length, number, meter in zip(*columns, strict=True):
        bars[count] = _Bar(start, start + length, number, meter)
        start += length
    if not bars or len(bars) < measures.height:
        raise ReadError("its table of measures does not count each bar once")
    if "keysig" in measures.columns:
        for bar, fifths in zip(bars.values(), _integers(measures, "keysig", -7, 7, 0), strict=True):
            draft.set_signature(bar.start, fifths)
    draft.marks += _marks(list(zip(bars.values(), measures.iter_rows(named=True), strict=True)))
    return bars


def _marks(rows: list[tuple[_Bar, dict[str, Any]]]) -> Iterator[Mark]:
    jumps = []
    markers = []
    for bar, row in rows:
        repeats = row.get("repeats") or ""
        if repeats.startswith("start"):
            yield Mark(bar.start, Sign.START)
        if repeats.endswith("end"):
            yield Mark(bar.stop, Sign.END)
        if "section" in (row.get("breaks") or "") or row.get("barline") in _FINAL_BARLINES:
            yield Mark(bar.stop, Sign.SECTION)
        markers += [
            Marker(label, bar.start, bar.stop) for label in re.findall(r"\w+", row.get("markers") or "")
        ]
        if row.get("jump_bwd"):
            jumps.append(
                Jump(bar.stop, row["jump_bwd"], row.get("play_until") or "", row.get("jump_fwd") or "")
            )
    yield from marks_of(jumps, markers)
    for volta, group in groupby(rows, lambda pair: pair[1].get("volta")):
        if volta:
            bars = [bar for bar, _ in group]
            yield Mark(bars[0].start, Sign.ENDING, passes_in(volta)[-1:] or (1,))
            yield Mark(bars[-1].stop, Sign.ENDING_STOP)


def _bars_from_notes(
    notes: pl.DataFrame, counts: list[int], offsets: list[Ticks], durations: list[Ticks]
) -> dict[int, _Bar]:
    """A bar fills its time signature, less what its `mn_onset` or the next bar's shows to be another's."""
    numbers = _bar_numbers(notes)
    meters = _meters(notes)
    in_printed_bar = _wholes(notes, "mn_onset") if "mn_onset" in notes.columns else offsets
    first_row = {count: row for row, count in reversed(list(enumerate(counts)))}
    sounding: dict[int, Ticks] = {}
    for count, offset, duration in zip(counts, offsets, durations, strict=True):
        sounding[count] = max(sounding.get(count, 0), offset + duration)
    lead = {count: in_printed_bar[row] - offsets[row] for count, row in first_row.items()}
    printed_at = _printed_starts(notes, first_row, offsets)

    bars = {}
    start: Ticks = 0
    row = first_row[min(counts)]
    for count in range(min(min(counts), 1), max(counts) + 1):
        row = first_row.get(count, row)
        length = max(
            (lead.get(count + 1) or scaled(WHOLE, *meters[row])) - lead.get(count, 0), sounding.get(count, 0)
        )
        if count in printed_at and printed_at.get(count + 1, 0) > printed_at[count]:
            length = printed_at[count + 1] - printed_at[count]
        bars[count] = _Bar(start, start + length, numbers[row] if count in first_row else None, meters[row])
        start += length
    return bars


def _printed_starts(notes: pl.DataFrame, first_row: dict[int, int], offsets: list[Ticks]) -> dict[int, Ticks]:
    """Where the table itself says that bars start. `quarterbeats` is empty in all but the last ending."""
    column = next(
        (name for name in ("quarterbeats_all_endings", "quarterbeats") if name in notes.columns), None
    )
    if column is None:
        return {}
    quarters = cells.as_number(notes, column)
    return {
        count: scaled(QUARTER, Fraction(quarters[row]).limit_denominator(_FINEST_FRACTION), 1) - offsets[row]
        for count, row in first_row.items()
        if quarters[row] is not None and 0 <= quarters[row] <= LATEST
    }
