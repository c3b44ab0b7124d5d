"""What every reader hands over for one piece, and how many such pieces become a `Corpus`."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged, offsets_of, row_keys
from melograph.corpus import limits, schema
from melograph.corpus.corpus import Corpus
from melograph.corpus.ties import in_order, merge_ties
from melograph.corpus.timing import moments
from melograph.io.bars import FREE, Bars
from melograph.io.durations import Ticks
from melograph.notices import NOTABLE_SHARE, Notice
from melograph.theory.pitches import Key

DEFAULT_QUARTER_SECONDS = 0.5
# Trills, turns and mordents stay this near to their printed note.
ORNAMENT_SEMITONES = 2

Rows = Sequence[Sequence[Any]]

# The columns that every reader of notation gives for every note.
ROW = ("onset", "duration", "pitch", "spelling", "part", "voice", "flags")


class NoteRows(Mapping[str, Array]):
    """Columns by name, kept as one `table` of shape (notes, len(ROW)).

    Cutting a short tune into columns and joining those again costs a tenth as much as reading it, so
    `assemble` joins the tables of many tunes first.
    """

    def __init__(self, table: Array) -> None:
        self.table = table

    def __getitem__(self, name: str) -> Array:
        if name not in ROW:
            raise KeyError(name)
        return self.table[:, ROW.index(name)]

    def __contains__(self, name: object) -> bool:
        return name in ROW

    def __iter__(self) -> Iterator[str]:
        return iter(ROW)

    def __len__(self) -> int:
        return len(ROW)


@dataclass(slots=True)
class Piece:
    """One piece in integer ticks.

    Attributes
    ----------
    name : str
        Tells it from the other pieces of its file, as in "#2".
    notes : mapping
        Columns of `schema.NOTES` by name. The rest take their defaults.
    quarter : int
        Ticks to a quarter note.
    bars, tempos, spans, signatures, clefs, edges : sequence of rows
        The side tables of `schema`.
    about : dict
        Text by column: the fields of `schema.TEXT_FIELDS`, and any other header records.
    left_out : dict
        How many pitched notes the reader passed over, by reason.
    """

    name: str = ""
    notes: Mapping[str, Array] = field(default_factory=dict)
    quarter: int = 1
    bars: Rows = (Bars(0, 1, 4, 0, *FREE),)
    tempos: Rows = ((0, DEFAULT_QUARTER_SECONDS),)
    spans: Rows = ()
    signatures: Rows = ()
    clefs: Rows = ()
    edges: Rows = ()
    about: dict[str, str] = field(default_factory=dict)
    key: Key | None = None
    parts: list[str] = field(default_factory=list)
    performed: bool = False
    barred: bool = True
    left_out: Mapping[str, int] = field(default_factory=dict)
    source_path: str | None = None


class Skipped(NamedTuple):
    """A piece that cannot be read, in a file whose other pieces can."""

    name: str
    cause: str


def describe(about: dict[str, str], record: str, text: str | None) -> None:
    """Keep a header record. Of our own fields the first value counts; other records gather theirs."""
    if not text or not (text := " ".join(text.split())):
        return
    name = schema.metadata_name(record)
    if name not in about:
        if name and len(about) < limits.HEADER_RECORDS:
            about[name] = text
    elif name not in schema.TEXT_FIELDS and len(about[name]) < limits.RECORD_LETTERS:
        about[name] += f"; {text}"


def in_force(settings: Mapping[Any, Any], start: Ticks, stop: Ticks) -> list[tuple[Any, Any]]:
    """The changes of a setting from `start` to `stop`, beginning with the one that holds at `start`."""
    if len(settings) == 1 and start in settings:  # as in most pieces
        return list(settings.items())
    rows: list[tuple[Any, Any]] = []
    for at in sorted(settings):
        if at <= start:
            rows = [(start, settings[at])]
        elif at < stop and (not rows or rows[-1][1] != settings[at]):
            rows.append((at, settings[at]))
    return rows


def as_movements(pieces: Sequence[Piece | Skipped]) -> list[Piece | Skipped]:
    """Number the pieces of one work, if there are several."""
    if len(pieces) == 1:
        return list(pieces)
    numbered: list[Piece | Skipped] = []
    for number, piece in enumerate(pieces, 1):
        if isinstance(piece, Skipped):
            numbered.append(piece._replace(name=f"#{number}"))
        else:
            numbered.append(replace(piece, name=f"#{number}", about=piece.about | {"movement": str(number)}))
    return numbered


def assemble(
    ids: Sequence[str],
    pieces: Sequence[Piece],
    failures: Sequence[schema.Failure] = (),
) -> Corpus:
    """Pieces as a corpus. All array work happens here, once for many: its cost would dwarf reading a short tune."""
    table = _pieces_table(ids, pieces)
    merged = merge_ties(_notes(pieces), table["ticks_per_quarter"].to_numpy())
    notes = _without_played_out_ornaments(merged)
    side_tables = {
        name: _stack(name, [getattr(piece, name) for piece in pieces]) for name in schema.SIDE_TABLES
    }
    losses = _losses(ids, pieces, notes.sizes, merged.sizes - notes.sizes)
    return Corpus(table, notes, **side_tables, failures=tuple(failures), notices=losses)


def _notes(pieces: Sequence[Piece]) -> Ragged:
    """All the pieces' notes, in order."""
    sizes = [_note_count(piece.notes) for piece in pieces]
    blocks = _with_tables_joined([piece.notes for piece in pieces])
    columns = {}
    for name in set().union(*blocks):
        kind, default = schema.NOTES[name]
        defaults = np.broadcast_to(np.array(default, kind), sum(sizes))
        stretches = [block[name] if name in block else defaults[: _note_count(block)] for block in blocks]
        columns[name] = np.concatenate(stretches, dtype=kind, casting="unsafe")
    # Columns that no piece gives are added after sorting, which they do not need.
    given = Ragged(offsets_of(sizes), columns)
    return schema.notes_of(given.offsets, **(in_order(given) if "part" in columns else given).columns)


def _note_count(notes: Mapping[str, Array]) -> int:
    return len(notes.table if type(notes) is NoteRows else notes.get("pitch", ()))


def _with_tables_joined(notes_of_pieces: list[Any]) -> list[Mapping[str, Array]]:
    """The same notes, with each run of `NoteRows` as one."""
    blocks: list[Mapping[str, Array]] = []
    for kind, run in groupby(notes_of_pieces, type):
        if kind is NoteRows:
            blocks.append(NoteRows(np.concatenate([notes.table for notes in run])))
        else:
            blocks += run
    return blocks


def _pieces_table(ids: Sequence[str], pieces: Sequence[Piece]) -> pl.DataFrame:
    keys = [piece.key or (None, None, None) for piece in pieces]
    table: dict[str, Sequence[Any]] = {
        "piece": ids,
        **{name: [piece.about.get(name) for piece in pieces] for name in schema.TEXT_FIELDS},
        "tonic": [key[0] for key in keys],
        "mode": [key[1] for key in keys],
        "tonic_source": [piece.key and "file" for piece in pieces],
        "tonic_name": [key[2] for key in keys],
        "parts": ["\n".join(" ".join(name.split()) for name in piece.parts) for piece in pieces],
        "ticks_per_quarter": [piece.quarter for piece in pieces],
        "performed": [piece.performed for piece in pieces],
        "barred": [piece.barred for piece in pieces],
        "source_path": [piece.source_path for piece in pieces],
    }
    for name in sorted(set().union(*(piece.about for piece in pieces)) - table.keys()):
        table[name] = [piece.about.get(name) for piece in pieces]
    # Polars builds a column of lists from Python slowly, and splits text fast.
    kinds = dict.fromkeys(table, pl.String) | schema.PIECES | {"parts": pl.String}
    return pl.DataFrame(table, schema=kinds).with_columns(pl.col("parts").str.split("\n"))


def _stack(name: str, pieces: list[Rows]) -> Ragged:
    kinds = schema.SIDE_TABLES[name]
    # Doubles hold every tick below the limit exactly.
    values = np.fromiter(chain.from_iterable(chain.from_iterable(pieces)), np.float64).reshape(-1, len(kinds))
    columns = {}
    for place, (column, kind) in enumerate(kinds.items()):
        columns[column] = (
            values[:, place].copy() if kind is np.float64 else np.rint(values[:, place]).astype(kind)
        )
    if name == "bars":
        columns["length"] = np.maximum(columns["length"], 1)
    return Ragged(offsets_of([len(rows) for rows in pieces]), columns)


def _without_played_out_ornaments(notes: Ragged) -> Ragged:
    """Without the invisible notes that sound during a printed note at or beside their pitch.

    Engravers add them to make a trill, a tremolo or an arpeggio play back. Any other invisible note is
    the only record of its sound, and stays.
    """
    invisible = notes["flags"] & schema.INVISIBLE != 0
    if not invisible.any():
        return notes
    concerned = np.bincount(notes.owners[invisible], minlength=len(notes.sizes)) > 0
    printed = np.flatnonzero(~invisible & concerned[notes.owners])
    hidden = np.flatnonzero(invisible)
    # One strand for each pitch of each instrument, so that neighbouring pitches are neighbouring strands.
    instrument = row_keys(notes.owners, notes["instrument"] + np.int16(1))
    strand = np.unique(instrument, return_inverse=True)[1] * 256 + notes["pitch"] + ORNAMENT_SEMITONES
    end = notes["onset"] + notes["duration"]

    starts = moments(strand[printed], notes["onset"][printed])
    order = np.argsort(starts)
    reach = np.maximum.accumulate(np.append(-1, moments(strand[printed], end[printed])[order]))
    keep = np.ones(len(notes), bool)
    for step in range(-ORNAMENT_SEMITONES, ORNAMENT_SEMITONES + 1):
        begun = np.searchsorted(starts[order], moments(strand[hidden] + step, end[hidden]))
        keep[hidden] &= reach[begun] <= moments(strand[hidden] + step, notes["onset"][hidden])
    return notes.replace(flags=notes["flags"] & ~np.int8(schema.INVISIBLE)).filter(keep)


def _losses(
    ids: Sequence[str], pieces: Sequence[Piece], sizes: Array, ornaments: Array
) -> tuple[Notice, ...]:
    notices = []
    for name, piece, kept, played_out in zip(ids, pieces, sizes.tolist(), ornaments.tolist(), strict=True):
        if not piece.left_out and not played_out:
            continue
        reasons = {**piece.left_out, "ornament": played_out}
        lost = sum(reasons.values())
        if lost > NOTABLE_SHARE * (lost + kept):
            notices += [
                Notice(reason, name, count=count, total=kept) for reason, count in reasons.items() if count
            ]
    return tuple(notices)
