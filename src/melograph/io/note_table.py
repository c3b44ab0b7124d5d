"""Plain tables with a row for each note. Only `pitch` is needed."""

from typing import Any

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged, offsets_of, owners_of, row_keys
from melograph._util.errors import NotAScore, ReadError
from melograph._util.frames import as_polars, unnamed_groups
from melograph.corpus import limits, schema, table
from melograph.corpus.corpus import Corpus
from melograph.corpus.dates import YEAR_COLUMNS
from melograph.corpus.ties import in_order, merge_ties
from melograph.corpus.unfold import playable
from melograph.io import cells, dcml, pitch_arrays
from melograph.io.piece import DEFAULT_QUARTER_SECONDS, assemble
from melograph.io.sheet import ROW, renamed
from melograph.io.table_timing import LONGEST, Onsets, bars_of, tempos_of
from melograph.io.time_columns import Times, time_columns, times_in
from melograph.theory import instruments
from melograph.theory.pitches import UNSPELLED

ALIASES = {
    "pitch": (
        "midi", "midi_pitch", "pitch_midi", "midipitch", "midi_note", "midi_number", "note_number", "cpitch",
        "note", "note_name", "pitch_name",
    ),
    "piece": ("file", "melody"),
    "part": ("track", "staff"),
    "bar": ("measure",),
    "time_signature": ("timesig", "time_sig", "metre", "meter"),
    "velocity": ("vel",),
    "onset": (),
    "duration": (),
    "voice": (),
    "beat": (),
}  # fmt: skip
# Ticks to a quarter note: 2^10 x 3^2 x 5 x 7, so that common tuplets are exact.
_QUARTER = 322_560
# Gaps shorter than this, in quarter notes, are too short for notation; a performance has this share of them.
_TINY_GAP = 0.06
_SHARE_OF_TINY_GAPS = 0.02
_OF_NOTES = {
    *ALIASES,
    *schema.NOTES,
    "name",
    "note",
    "tpc",
    "phrase_end",
    "tied",
    "line",
    "gracenote",
    "about",
    *YEAR_COLUMNS,
    ROW,
}


def from_frame(frame: Any, name: str = "table", first_row: int = 1) -> Corpus:
    """A corpus from a table with a row for each note.

    Parameters
    ----------
    frame : Polars or pandas frame
        It needs `pitch`, a MIDI number or a name such as C#4. It may have `piece`; `onset` and `duration` in
        quarter notes, or times whose names give their unit, such as `start (s)` and `end (s)`; any other column
        of `Corpus.table`; and `label`, `title`, `tonic` or other metadata. DCML's notes tables are understood.
        A pandas index counts as columns, and the keys of `pandas.concat` as pieces.
    name : str
        The piece's id, if no column gives one.
    first_row : int
        The number by which messages call the first row.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> chord = pl.DataFrame({"pitch": ["C4", "Eb4"], "onset (beats)": [0, 0]})
    >>> from_frame(chord).table().select("onset", "name").rows()
    [(0.0, 'C4'), (0.0, 'Eb4')]
    """
    frame, sizes = _by_piece(_prepared(frame, name, first_row))
    if dcml.is_notes_table(frame):
        by_piece = frame.partition_by("piece", maintain_order=True)
        return assemble(
            [str(rows["piece"][0]) for rows in by_piece], [dcml.piece_of(rows) for rows in by_piece]
        )

    limits.check("the number of notes in a piece", sizes.max(), limits.NOTES)
    offsets = offsets_of(sizes)
    owners = owners_of(offsets)
    facts = _facts(frame, owners)
    about = _about(facts)
    # A multiple of the piece's own ticks keeps its times exact, and is fine enough for any that were edited.
    own_ticks = about["ticks_per_quarter"].fill_null(_QUARTER).clip(1, LONGEST).to_numpy()
    finer = np.maximum(_QUARTER // own_ticks, 1)

    part, part_names = _numbered(frame, "part", owners)
    times = times_in(frame, owners)
    resolution = own_ticks * finer
    onset, duration = _ticks(times, owners, part, _for_each_note(resolution, owners))
    onsets = Onsets(owners, onset, resolution)
    columns = _note_columns(frame, owners, about["spelled"].fill_null(True).to_numpy())
    notes = in_order(schema.notes_of(offsets, onset=onset, duration=duration, part=part, **columns))
    if "about" not in frame.columns:  # in a table of ours, the ties that remain are those that lead nowhere
        notes = merge_ties(notes, onsets.resolution)

    numbered = _has_bar_numbers(frame, owners)
    pieces = _pieces(facts, about, part_names).with_columns(
        ticks_per_quarter=onsets.resolution,
        performed=cells.truths(facts, "performed")
        if "performed" in facts.columns
        else _look_played(notes, onsets) | times.in_seconds,
        barred=numbered | ("bar" not in frame.columns and not times.in_seconds),
    )
    return Corpus(
        pieces,
        notes,
        bars_of(frame, onsets, numbered),
        tempos_of(None if times.in_seconds else times.seconds, onsets),
        **{table_name: _listed(table_name, about, finer, notes) for table_name in table.ABOUT_TABLES},
        edges=schema.empty("edges", pieces.height),
        failures=(),
        notices=(),
    )


def _prepared(frame: Any, name: str, first_row: int) -> pl.DataFrame:
    """With our names for its columns, and the number and the piece of each row."""
    rows = as_polars(frame)
    if ROW not in rows.columns:
        names = renamed(rows.columns, ALIASES)
        rows = pl.DataFrame(dict(zip(names, rows, strict=True))).with_row_index(ROW, first_row)
    if "pitch" not in rows.columns:
        raise NotAScore("a table of notes needs a column called pitch")
    if pitch_arrays.is_pitch_array(rows):
        rows = pitch_arrays.as_note_table(rows)
    if "gracenote" in rows.columns and not dcml.is_notes_table(rows):
        rows = rows.filter(pl.col("gracenote").is_null())
    if rows.is_empty():
        raise ReadError("it has no notes")
    if "piece" not in rows.columns:
        groups = unnamed_groups(frame)
        rows = rows.with_columns(piece=pl.lit(name) if groups is None else groups[rows[ROW] - first_row])
    cells.refuse(rows, "piece", rows["piece"].is_null(), "a name")
    return rows


def _as_name(column: pl.Series) -> pl.Series:
    """Text in one form, whether an accent came joined to its letter or, as from macOS, after it."""
    if column.dtype.is_numeric():
        return column
    return column.cast(pl.String).str.strip_chars().str.normalize("NFC")


def _by_piece(frame: pl.DataFrame) -> tuple[pl.DataFrame, Array]:
    """The table with each piece's rows together, and the number of rows of each."""
    runs = frame["piece"].rle().struct
    if not _as_name(runs["value"]).equals(runs["value"]):
        frame = frame.with_columns(_as_name(frame["piece"]))
        runs = frame["piece"].rle().struct
    if runs["value"].is_duplicated().any():
        frame = frame.sort(pl.col(ROW).min().over("piece"), maintain_order=True)
        runs = frame["piece"].rle().struct
    return frame, runs["len"].to_numpy().astype(np.int64)


def _facts(frame: pl.DataFrame, owners: Array) -> pl.DataFrame:
    """A row for each piece, with the first filled cell of each column that speaks of whole pieces."""
    of_times = {column.name for found in time_columns(frame.columns).values() for column in found}
    ours = [name for name in (ROW, "about", *schema.PIECES) if name in frame.columns]
    others = [name for name in frame.columns if name not in {*ours, *_OF_NOTES, *of_times}]
    others = [name for name in others if not frame[name].dtype.is_nested()]
    by_piece = frame.select(*ours, *others).group_by(
        pl.Series("#piece", owners).set_sorted(), maintain_order=True
    )
    facts = by_piece.agg(pl.all().first(ignore_nulls=True)).drop("#piece")
    # Any other column is metadata if it never changes within a piece.
    varying = [name for name in others if (frame[name] != facts[name][owners]).any()]
    return facts.drop(varying).with_columns(pl.col(pl.String).str.normalize("NFC"))


def _about(facts: pl.DataFrame) -> pl.DataFrame:
    texts = facts["about"].cast(pl.String) if "about" in facts.columns else pl.Series([None], dtype=pl.String)
    # A column of the user's own may have this name too.
    texts = pl.select(pl.when(texts.str.starts_with('{"ticks_per_quarter"')).then(texts)).to_series()
    try:
        about = table.decoded_about(texts)
    except pl.exceptions.ComputeError:
        raise ReadError("the column about is damaged; remove it to read the notes without it") from None
    return about if about.height == facts.height else about.clear(facts.height)


def _listed(name: str, about: pl.DataFrame, finer: Array, notes: Ragged) -> Ragged:
    """A side table from `about`, in the piece's finer ticks."""
    rows = table.from_lists(name, about)
    times = {
        column: rows[column] * finer[rows.owners]
        for column in {"onset", "start", "stop"} & rows.columns.keys()
    }
    if any(len(ticks) and not 0 <= ticks.min() <= ticks.max() < LONGEST for ticks in times.values()):
        raise ReadError(f"the {name} in the column about are out of range")
    rows = rows.replace(**times)
    return playable(rows, notes) if name == "spans" and len(rows) else rows


def _numbered(frame: pl.DataFrame, column: str, owners: Array) -> tuple[Array, pl.Series | None]:
    """Whole numbers as they are; names by their order in each piece, with each piece's list of them."""
    if column not in frame.columns:
        return np.zeros(len(owners), schema.NOTES[column].kind), None
    values = cells.as_number(frame, column)
    if cells.is_whole(values, limits.PARTS).all():
        return values.to_numpy().astype(np.int64), None
    names = pl.DataFrame(
        {"piece": owners, "name": _as_name(frame[column].cast(pl.String)).fill_null("")}
    ).with_row_index()
    first_row = names.with_columns(pl.col("index").min().over("piece", "name"))
    numbers = first_row.select(pl.col("index").rank("dense").over("piece") - 1).to_series().to_numpy()
    limits.check(f"the number of {column}s", numbers.max(), limits.PARTS)
    listed = names.group_by("piece", maintain_order=True).agg(pl.col("name").unique(maintain_order=True))
    return numbers.astype(np.int64), listed["name"]


def _for_each_note(of_pieces: Array, owners: Array) -> Array:
    """`of_pieces[owners]`, taking no memory where all pieces agree, as they mostly do."""
    if (of_pieces == of_pieces[0]).all():
        return np.broadcast_to(of_pieces[0], len(owners))
    of_notes: Array = of_pieces[owners]
    return of_notes


def _rounded_product(values: Array, factors: Array) -> Array:
    product: Array = values * factors
    np.rint(product, out=product)  # a second array would cost more than the rounding
    return product


def _ticks(times: Times, owners: Array, part: Array, quarter: Array) -> tuple[Array, Array]:
    """Onsets and durations. With no onsets notes follow each other, and with no durations each lasts to the next."""
    unit = quarter / DEFAULT_QUARTER_SECONDS if times.in_seconds else quarter
    start = times.seconds if times.in_seconds else times.quarters
    duration = quarter if times.duration is None else _rounded_product(times.duration, unit)
    if start is None:
        lengths = pl.DataFrame({"line": row_keys(owners, part), "length": duration})
        onset = lengths.select(pl.col("length").cum_sum().over("line")).to_series().to_numpy() - duration
    else:
        onset = _rounded_product(start, unit)
    if times.duration is None and start is not None:
        moments = pl.DataFrame({"line": row_keys(owners, part), "onset": onset})
        gaps = moments.unique().sort("line", "onset").with_columns(gap=-pl.col("onset").diff(-1).over("line"))
        gap = moments.join(gaps, on=["line", "onset"], maintain_order="left")["gap"].to_numpy()
        duration = np.where(np.isnan(gap), quarter, gap)
    limits.check("the length in ticks", (onset + duration).max(), LONGEST)
    return onset.astype(np.int64), duration.astype(np.int64)


def _note_columns(frame: pl.DataFrame, owners: Array, spelled: Array) -> dict[str, Array]:
    """The columns of `schema.NOTES` that the table has, apart from its times and parts."""
    pitch = cells.pitches(frame)
    columns = {
        "pitch": pitch,
        "voice": _numbered(frame, "voice", owners)[0],
        # Names that we only guessed, for MIDI, do not become the piece's spelling.
        "spelling": np.where(_for_each_note(spelled, owners), cells.spellings(frame, pitch), UNSPELLED),
        "flags": np.zeros(len(owners), np.int8),
    }
    if "phrase_end" in frame.columns:
        columns["flags"][cells.truths(frame, "phrase_end")] |= schema.PHRASE_END
    if "tied" in frame.columns and frame["tied"].dtype != pl.Boolean:
        code = cells.as_number(frame, "tied").to_numpy()
        # With no start and no stop in the column, a 0 means "not tied" and not "tied both ways".
        for flags, value in table.TIE_CODES.items() if (code == -1).any() or "about" in frame.columns else ():
            columns["flags"][code == value] |= flags
    if "velocity" in frame.columns:
        velocity = cells.as_number(frame, "velocity").fill_null(0).to_numpy()
        # Some transcribers give loudness from 0 to 1.
        columns["velocity"] = np.rint(
            velocity * (127 if (velocity % 1).any() and velocity.max() <= 1 else 1)
        ).clip(0, 127)
    if "instrument" in frame.columns:
        columns["instrument"] = _instruments(frame)
    if "sung" in frame.columns:
        columns["sung"] = cells.truths(frame, "sung")
    if "passes" in frame.columns:
        columns["passes"] = cells.numbers(frame, "passes", 0, 127, empty=0)
    return columns


def _instruments(frame: pl.DataFrame) -> Array:
    """Names, or General MIDI programs from 0."""
    text = frame["instrument"].cast(pl.String).fill_null("")
    programs = {
        name: int(name) if name.isdecimal() and int(name) <= 127 else instruments.program_named(name)
        for name in text.unique()
    }
    return text.replace_strict(programs, return_dtype=pl.Int8).to_numpy()


def _has_bar_numbers(frame: pl.DataFrame, owners: Array) -> Array:
    """For each piece. In a piece that has some, an empty cell is an error."""
    if "bar" not in frame.columns:
        return np.zeros(owners[-1] + 1, bool)
    numbered: Array = np.bincount(owners, frame["bar"].is_not_null().to_numpy()) > 0
    cells.refuse(frame, "bar", frame["bar"].is_null() & pl.Series(numbered[owners]), "a number")
    return numbered


def _look_played(notes: Ragged, onsets: Onsets) -> Array:
    gaps = np.diff(notes["onset"])
    # Few gaps are small, so only those are looked at piece by piece.
    rows = np.flatnonzero((gaps > 0) & (gaps < int(_TINY_GAP * onsets.resolution.max()) + 1))
    owners = onsets.owners[rows + 1]
    tiny = gaps[rows] < _TINY_GAP * onsets.resolution[owners]
    played: Array = np.bincount(owners, tiny, len(notes.sizes)) > _SHARE_OF_TINY_GAPS * notes.sizes
    return played


def _pieces(facts: pl.DataFrame, about: pl.DataFrame, part_names: pl.Series | None) -> pl.DataFrame:
    """What the table's columns say of each piece, and where they are silent, what `about` does."""
    metadata = [name for name in about.columns if name.startswith(table.METADATA)]
    known = about.select(*table.ABOUT_FACTS, *metadata).rename(lambda name: name.removeprefix(table.METADATA))
    for name in facts.columns:
        if name == "piece" or (name not in (ROW, "about") and schema.metadata_name(name) == name):
            cell = facts[name].cast(pl.String)
            known = known.with_columns(cell.fill_null(known[name]) if name in known.columns else cell)
    stated_by = known["tonic_source"]
    known = known.drop("tonic_source")
    if "tonic" in facts.columns:
        known = known.hstack(cells.keys_of(facts, "file"))
        known = known.with_columns(pl.when(pl.col("tonic").is_not_null()).then(stated_by.fill_null("file")))
    return schema.complete_pieces(known if part_names is None else known.with_columns(parts=part_names))
