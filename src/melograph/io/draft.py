"""A notated score while it is read, and how it becomes one piece for each movement."""

import struct
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction
from math import gcd, lcm
from typing import Any

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import ReadError
from melograph.corpus import limits, schema
from melograph.io import staves as staff_rules
from melograph.io.bars import FREE, Barline, Bars, bar_table
from melograph.io.durations import QUARTER, Ticks
from melograph.io.form import Span, joined, play_order
from melograph.io.movements import Movement, Seams, movements_of
from melograph.io.piece import DEFAULT_QUARTER_SECONDS, ROW, NoteRows, Piece, describe, in_force
from melograph.io.signs import Mark
from melograph.io.staves import Staff
from melograph.theory.instruments import UNKNOWN
from melograph.theory.pitches import Key

# `Draft.notes` is one flat list with the columns of `ROW` for note after note, since an object for each note
# would cost more than reading it. Other columns are given by keyword: see `annotate` and `Staff.change`.
ONSET, DURATION, PITCH, SPELLING, PART, VOICE, FLAGS = range(len(ROW))
NOTE_WIDTH = len(ROW)

# Ticks to a quarter note past which times are rounded, so that a long piece stays within the limit.
_FINEST = 1 << 26
_MOST_SHARPS = 14
_SLOWEST_TEMPO = 0.001
_FASTEST_TEMPO = 1e6


class Draft:
    """What a reader has found so far. Times are ticks, `QUARTER` to a quarter note, and may be fractions.

    A note's part is its place in `staves`. `keys` holds stated keys, `signatures` sharps at concert pitch,
    and `tempos` the seconds of a quarter note, each by the moment from which it holds.
    """

    def __init__(self) -> None:
        self.notes: list[Any] = []
        self.staves: list[Staff] = []
        self.barlines: list[Barline] = []
        self.marks: list[Mark] = []
        self.seams = Seams()
        self.tempos: dict[Ticks, float] = {}
        self.keys: dict[Ticks, Key] = {}
        self.signatures: dict[Ticks, int] = {}
        self._from_transposed: set[Ticks] = set()
        self.about: dict[str, str] = {}
        self.annotations: dict[str, dict[int, int]] = {}
        self.left_out: dict[str, list[Ticks]] = defaultdict(list)

    def add_staff(self, staff: Staff) -> int:
        """Add a staff, and return its part."""
        limits.check("the number of parts", len(self.staves) + 1, limits.PARTS)
        self.staves.append(staff)
        return len(self.staves) - 1

    def annotate(self, row: int | None = None, /, **columns: int) -> None:
        """Give the note at a `row`, or the latest, further columns of `schema.NOTES`: `annotate(velocity=80)`."""
        note = len(self.notes) // NOTE_WIDTH - 1 if row is None else row // NOTE_WIDTH
        for name, value in columns.items():
            self.annotations.setdefault(name, {})[note] = value

    def describe(self, record: str, text: str | None) -> None:
        """Keep a header record, such as the title."""
        describe(self.about, record, text)

    def set_tempo(self, at: Ticks, quarters_a_minute: float) -> None:
        """Note a tempo, unless it is absurd."""
        if _SLOWEST_TEMPO < quarters_a_minute < _FASTEST_TEMPO:
            self.tempos[max(at, 0)] = 60 / quarters_a_minute

    def set_signature(self, at: Ticks, fifths: int, *, transposed: bool = False) -> None:
        """Note a key signature at concert pitch. The top staff that does not transpose is believed.

        A horn in F often has no signature at all, which says nothing of the key.
        """
        if abs(fifths) <= _MOST_SHARPS and (at not in self.signatures or at in self._from_transposed):
            self.signatures[at] = fifths
            self._from_transposed.discard(at)
            if transposed:
                self._from_transposed.add(at)

    def check_size(self) -> None:
        """Refuse a score as soon as it has too many notes."""
        limits.check("the number of notes", len(self.notes) // NOTE_WIDTH, limits.NOTES)

    def play_again(self, first_row: int, stop_row: int, parts: range | list[int], delay: Ticks) -> None:
        """Add again, `delay` later, the notes of some parts from a stretch of `notes`: a repeated bar."""
        for row in range(first_row, stop_row, NOTE_WIDTH):
            note = self.notes[row : row + NOTE_WIDTH]
            if note[PART] in parts:
                note[ONSET] += delay
                self.notes += note
        self.check_size()

    def finish(
        self, end: Ticks, *, order: list[Span] | None = None, top_down: list[int] | None = None
    ) -> list[Piece]:
        """The score's movements.

        Parameters
        ----------
        end : ticks
            The score's length.
        order : list of spans, optional
            The playing order, where the file spells it out; otherwise `marks` give it.
        top_down : list of int, optional
            The staves to keep, from the top, if that is not simply their order in `staves`.
        """
        if not self.notes:
            raise ReadError("it has no notes")
        self.check_size()
        score = _Score(self, top_down)
        sung = "sung" in score.notes and bool(score.notes["sung"].any())
        movements = movements_of(self.barlines, self.seams, self.marks, end, sung=sung, order=order)
        if len(movements) == 1:
            return [score.piece(movements[0], order, slice(None))]

        pieces = []
        starts = [score.whole(movement.start) for movement in movements]
        owner = np.searchsorted(starts, score.notes["onset"], "right") - 1
        for number, movement in enumerate(movements):
            if len(rows := np.flatnonzero(owner == number)):
                piece = score.piece(movement, order, rows)
                piece.about = movement_header(self.about, self.seams.title(movement.start))
                pieces.append(piece)
        return pieces


def movement_header(about: dict[str, str], heading: str) -> dict[str, str]:
    """A movement's records, from those of its file and its own heading."""
    work = about.get("work") or about.get("title")
    title = ": ".join(filter(None, (work, heading)))
    return about | {name: text for name, text in (("work", work), ("title", title)) if text}


def check_pitch(pitch: int) -> int:
    """The pitch, if MIDI has it."""
    if not 0 <= pitch <= 127:
        raise ReadError(f"pitch {pitch} is outside MIDI's 0 to 127")
    return pitch


class _Score:
    """A finished draft's notes as named arrays in whole ticks, with only the staves that are the music."""

    def __init__(self, draft: Draft, top_down: list[int] | None) -> None:
        self.draft = draft
        self.quarter = QUARTER
        self.factor: Ticks = 1
        try:
            # Of the ways to turn a list into an array, this is by far the fastest.
            flat = np.frombuffer(struct.pack(f"{len(draft.notes)}q", *draft.notes), np.int64)
        except struct.error:  # some time is a fraction of a tick
            flat = np.array(self._rescaled_notes(), np.int64)
        self.latest = int(flat[flat.argmax()])  # only times can be large, and this is faster than `max`
        table = flat.reshape(-1, NOTE_WIDTH)
        self.notes: Mapping[str, Array] = NoteRows(table)
        self.staves = draft.staves
        if not _is_bare(draft):
            self._settle_staves(dict(zip(ROW, table.T, strict=True)), top_down)

    def whole(self, time: Ticks) -> int:
        return round(time * self.factor)

    def _rescaled_notes(self) -> list[int]:
        """Choose the coarsest ticks that make every time whole, and return the notes in them."""
        notes = self.draft.notes
        times = {*notes[ONSET::NOTE_WIDTH], *notes[DURATION::NOTE_WIDTH]}
        times.update(start for start, _, _ in self.draft.barlines)
        finer = lcm(*(time.denominator for time in times))
        needed = QUARTER * finer // gcd(QUARTER * finer, *(int(time * finer) for time in times))
        self.quarter = min(lcm(needed, 8), _FINEST)  # so that a bar of thirty-seconds has a whole length too
        self.factor = Fraction(self.quarter, QUARTER)
        for row in range(0, len(notes), NOTE_WIDTH):
            end = self.whole(notes[row + ONSET] + notes[row + DURATION])
            notes[row + ONSET] = self.whole(notes[row + ONSET])
            notes[row + DURATION] = end - notes[row + ONSET]
        return notes

    def _settle_staves(self, notes: dict[str, Array], top_down: list[int] | None) -> None:
        """Give notes the columns that belong to their staves, drop the alternatives, and number the rest."""
        staves = self.staves
        self.notes = notes
        part = notes["part"]
        staff_rules.name_instruments(staves)
        sizes = np.bincount(part, minlength=len(staves)).tolist()
        staff_rules.mark_alternatives(staves, sizes, notes["onset"], notes["pitch"], part)
        sung = staff_rules.sung_staves(staves, sizes)
        notes["sung"] = np.array(sung)[part]
        notes["instrument"] = np.array([staff.instrument for staff in staves])[part]
        for number, staff in enumerate(staves):
            for name, values in staff.changes.items():
                self._apply_changes(_column(notes, name), np.flatnonzero(part == number), values)
        for name, by_row in self.draft.annotations.items():
            _column(notes, name)[list(by_row)] = list(by_row.values())

        listed = range(len(staves)) if top_down is None else top_down
        kept = [number for number in listed if not staves[number].left_out]
        if kept == list(range(len(staves))):
            return
        for number, staff in enumerate(staves):
            if staff.left_out:
                self.draft.left_out[staff.left_out] += self._struck_onsets(part == number)
        place = np.full(len(staves), -1)
        place[kept] = np.arange(len(kept))
        notes["part"] = place[part]
        self.staves = [staves[number] for number in kept]
        if len(kept) < len(staves):
            self.notes = {name: values[notes["part"] >= 0] for name, values in notes.items()}

    def _struck_onsets(self, chosen: Array) -> list[Ticks]:
        struck = chosen & (self.notes["flags"] & schema.TIE_STOP == 0)
        return [onset / self.factor for onset in self.notes["onset"][struck].tolist()]

    def _apply_changes(self, column: Array, rows: Array, values: dict[Ticks, int]) -> None:
        moments = sorted(values)
        latest = np.searchsorted(
            [float(at * self.factor) for at in moments], self.notes["onset"][rows], "right"
        )
        reached = latest > 0
        column[rows[reached]] = np.array([values[at] for at in moments])[latest[reached] - 1]

    def piece(self, movement: Movement, order: list[Span] | None, rows: Array | slice) -> Piece:
        """One movement, with its times counted from its own start."""
        draft = self.draft
        start, stop, marks = movement
        notes = self.notes
        barlines = draft.barlines
        if not isinstance(rows, slice):
            notes = {name: values[rows] for name, values in notes.items()}
            notes["onset"] -= self.whole(start)
            barlines = [line for line in barlines if start <= line[0] < stop]
        bars = bar_table(barlines or [(start, None, FREE)], stop, QUARTER)
        if order is None:
            spans = play_order(marks, start, stop) if marks else []
        else:
            spans = joined([(max(begin, start), min(end, stop)) for begin, end in order])

        piece = Piece("", notes, self.quarter, bars, about=draft.about)
        piece.parts = [staff.name for staff in self.staves]
        piece.spans = [] if spans == [(start, stop)] else spans
        piece.tempos = self._tempos(movement, notes, bars)
        piece.signatures = in_force(draft.signatures, start, stop)
        piece.clefs = [
            (at, part, *clef)
            for part, staff in enumerate(self.staves)
            for at, clef in in_force(staff.clefs, start, stop)
        ]
        if draft.keys:
            piece.key = self._opening_key(start, notes)
        if draft.left_out:
            piece.left_out = {
                why: sum(start <= at < stop for at in ats) for why, ats in draft.left_out.items()
            }
        if start or self.factor != 1:
            self._recount_times(piece, start)
        self._check_length(piece, self.whole(stop - start))
        return piece

    def _first_note(self, start: Ticks, notes: Mapping[str, Array]) -> Ticks | float:
        """When a movement's first note sounds, in the draft's ticks."""
        return start + int(notes["onset"].min()) / self.factor

    def _opening_key(self, start: Ticks, notes: Mapping[str, Array]) -> Key | None:
        """The first key that is stated between a movement's start and its first note."""
        for at, key in self.draft.keys.items():
            if at == start or start < at <= self._first_note(start, notes):
                return key
        return None

    def _tempos(
        self, movement: Movement, notes: Mapping[str, Array], bars: list[Bars]
    ) -> list[tuple[Ticks, float]]:
        start, stop, _ = movement
        tempos = [(at, pace) for at, pace in sorted(self.draft.tempos.items()) if start <= at < stop]
        if not tempos:
            return [(start, DEFAULT_QUARTER_SECONDS)]
        at, pace = tempos[0]
        if at > start:
            # The first tempo is often printed over the first full bar, and governs the upbeat too.
            first_note = self._first_note(start, notes)
            first_downbeat = (
                first_note + (bars[0].length - bars[0].lead - (first_note - start)) % bars[0].length
            )
            tempos.insert(0, (start, pace if at <= first_downbeat else DEFAULT_QUARTER_SECONDS))
        return tempos

    def _recount_times(self, piece: Piece, start: Ticks) -> None:
        """Count the side tables' times from `start`, in the score's final ticks."""

        def moved(at: Ticks) -> int:
            return self.whole(at) - self.whole(start)

        piece.bars = [
            (moved(at), number, self.whole(length), self.whole(lead), *meter)
            for at, number, length, lead, *meter in piece.bars
        ]
        piece.spans = [(moved(begin), moved(end)) for begin, end in piece.spans]
        piece.tempos = [(moved(at), pace) for at, pace in piece.tempos]
        piece.signatures = [(moved(at), fifths) for at, fifths in piece.signatures]
        piece.clefs = [(moved(at), *clef) for at, *clef in piece.clefs]

    def _check_length(self, piece: Piece, length: int) -> None:
        """Refuse times so large that they would spill into the next piece, and repeats without end."""
        played = sum(stop - start for start, stop in piece.spans)
        limits.check("the length in ticks", max(length, played, self.latest), 1 << limits.TICK_BITS - 1)
        if not piece.spans:
            return
        onsets = piece.notes["onset"]
        first_start, first_stop = piece.spans[0]
        if len(onsets) * len(piece.spans) > limits.NOTES or not first_start <= onsets[0] < first_stop:
            unfolded = np.diff(np.searchsorted(np.sort(onsets), np.array(piece.spans, float))).sum()
            limits.check("the number of notes with repeats unfolded", unfolded, limits.NOTES)
            if not unfolded:  # an order that plays nothing is a slip
                piece.spans = []


def _column(notes: dict[str, Array], name: str) -> Array:
    """A column to write in, added with its default if the notes lack it."""
    if name not in notes:
        notes[name] = np.full(len(notes["pitch"]), schema.NOTES[name].default)
    return notes[name]


def _is_bare(draft: Draft) -> bool:
    """Whether the draft is one plain staff, as most folk tunes are, with nothing about it to settle."""
    staff = draft.staves[0]
    has_facts = (
        staff.name or max(staff.instrument, staff.program) != UNKNOWN or staff.syllables or staff.changes
    )
    return len(draft.staves) == 1 and not has_facts and not draft.annotations
