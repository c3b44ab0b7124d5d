"""Which notes form lines: every part with its chords, or the melody alone."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from melograph._util.arrays import Array, changes, positions_of, ranges, row_keys
from melograph._util.errors import check_at_least, check_choice
from melograph.choices import LinesName
from melograph.corpus.corpus import Corpus
from melograph.corpus.timing import moments
from melograph.features.melody.leaders import NO_LEADER, leading_parts
from melograph.io.inputs import CorpusLike, as_corpus


@dataclass(frozen=True, eq=False)
class Lines:
    """Notes of a corpus, line after line. A chord is one step, with its distinct pitches rising.

    Attributes
    ----------
    corpus : Corpus
    rows : array of int, shape (notes,)
        Each note's row in `corpus.notes`.
    new_line, new_step : array of bool, shape (notes,)
        True at the first note of a line, and of a step.
    """

    corpus: Corpus
    rows: Array
    new_line: Array
    new_step: Array

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def owners(self) -> Array:
        """Each note's piece."""
        owners: Array = self.corpus.notes.owners[self.rows]
        return owners

    @cached_property
    def pitch(self) -> Array:
        """Each note's MIDI pitch."""
        pitch: Array = self.corpus.notes["pitch"][self.rows].astype(np.int64)
        return pitch

    @cached_property
    def offsets(self) -> Array:
        """Where each piece's notes start."""
        return np.searchsorted(self.owners, np.arange(len(self.corpus) + 1))

    @cached_property
    def position(self) -> Array:
        """How many notes of its line come before each note."""
        return positions_of(self.new_line)

    @cached_property
    def line(self) -> Array:
        """Each note's line, counted from 0 through all the pieces."""
        line: Array = np.cumsum(self.new_line) - 1
        return line

    @property
    def n_lines(self) -> int:
        """The number of lines in all the pieces."""
        return int(np.count_nonzero(self.new_line))

    @cached_property
    def is_last(self) -> Array:
        """True at the last note of each line."""
        return np.roll(self.new_line, -1)

    @cached_property
    def known_values(self) -> dict[str, Array]:
        """Where `View.of` keeps what it has computed, by the name of the view."""
        return {}

    @cached_property
    def numbers(self) -> Array:
        """Each note's line within its piece; 0 is the top."""
        numbers: Array = self.line - self.line[self.offsets[self.owners]]
        return numbers

    def step_onsets(self) -> Array:
        """When each note's step begins, in quarter notes. The notes of a played chord share one."""
        starts = np.flatnonzero(self.new_step)
        return np.repeat(self.corpus.quarters("onset", self.rows[starts]), np.diff(starts, append=len(self)))

    def filter(self, keep: Array) -> Lines:
        """Only the notes that a mask marks. Those left in a line stay one line."""
        line = np.cumsum(self.new_line)[keep]
        step = np.cumsum(self.new_step)[keep]
        return Lines(self.corpus, self.rows[keep], changes(line), changes(step))

    def tops(self) -> Lines:
        """The highest note of each step."""
        return self if self.new_step.all() else self.filter(np.roll(self.new_step, -1))


def _lines(corpus: Corpus, rows: Array, *, by_part: bool = True, unisons: bool = False) -> Lines:
    """A line for each part that these notes are in, or for each piece. A doubled note counts once, unless `unisons`."""
    notes = corpus.notes
    owners = notes.owners[rows]
    pitch = notes["pitch"][rows]
    new_line = changes(owners, notes["part"][rows]) if by_part else changes(owners)
    new_step = new_line | changes(notes["onset"][rows])

    played = np.flatnonzero(corpus.pieces["performed"].to_numpy()[owners])
    if len(played):
        # Imported here, so that written scores never wait for Numba.
        from melograph.features.performance import chord_starts

        starts = corpus.seconds(rows[played])
        ends = corpus.seconds(rows[played], end=True)
        new_step[played] = chord_starts(new_line[played], new_step[played], starts, ends)

    if not new_step.all():
        order = np.argsort(row_keys(np.cumsum(new_step), pitch), kind="stable")
        rows = rows[order]
        pitch = pitch[order]
    lines = Lines(corpus, rows, new_line, new_step)
    doubled = ~(new_step | changes(pitch))
    return lines.filter(~doubled) if doubled.any() and not unisons else lines


def parts(corpus: Corpus) -> Lines:
    """Every part as a line of its own."""
    return _lines(corpus, np.arange(len(corpus.notes)))


def all_together(corpus: Corpus, *, unisons: bool = False) -> Lines:
    """All the parts of each piece as one line."""
    return _lines(corpus, corpus.time_order(), by_part=False, unisons=unisons)


def melodies(corpus: Corpus) -> Lines:
    """One line of single notes for each piece, in time order.

    Where one part plainly has the melody (see `leading_parts`), it is that part's top line. In any other piece a
    network chooses among the notes of all parts.
    """
    notes = corpus.notes
    leaders = leading_parts(corpus)
    plain = _top_lines(corpus, np.flatnonzero(notes["part"] == leaders[notes.owners]))
    undecided = np.flatnonzero(leaders == NO_LEADER)
    if not len(undecided):
        return plain

    # Imported here, so that tunes and songs never wait for Numba.
    from melograph.features.melody.choice import melody_rows

    found = melody_rows(corpus, undecided)
    owners = notes.owners[found]
    places = np.searchsorted(plain.rows, notes.offsets[owners])
    rows = np.insert(plain.rows, places, found)
    new_line = np.insert(plain.new_line, places, changes(owners))
    return Lines(corpus, rows, new_line, np.ones(len(rows), bool))


def _top_lines(corpus: Corpus, rows: Array) -> Lines:
    """The highest of these notes at each onset. They are of one part in each piece.

    In a score, notes that begin under a held higher one belong to an inner voice, and are left out. In playing,
    such an overlap is legato.
    """
    lines = _lines(corpus, rows).tops()
    onset = corpus.notes["onset"][lines.rows]
    end = onset + corpus.notes["duration"][lines.rows]
    overlaps = np.flatnonzero((end[:-1] > onset[1:]) & ~lines.new_line[1:])
    overlapping = np.unique(lines.owners[overlaps])
    overlapping = overlapping[~corpus.pieces["performed"].to_numpy()[overlapping]]
    if not len(overlapping):
        return lines

    written = ranges(lines.offsets[overlapping], np.diff(lines.offsets)[overlapping])
    starts = moments(lines.owners[written], onset[written])
    ends = moments(lines.owners[written], end[written])
    keep = np.ones(len(lines), bool)
    keep[written] = ~_under_a_held_note(lines.pitch[written], starts, ends)
    return lines.filter(keep)


def _under_a_held_note(pitch: Array, onset: Array, end: Array) -> Array:
    """For notes in order of their distinct onsets, whether a higher one before them is still sounding."""
    sounding_until = np.maximum.accumulate(end)
    overlapped = np.append(False, sounding_until[:-1] > onset[1:])
    # Only notes that overlap another can matter, and they are usually few.
    involved = np.flatnonzero(overlapped | np.roll(overlapped, -1))
    covered = np.zeros(len(pitch), bool)
    for height in np.unique(pitch[overlapped]):
        higher_until = np.maximum.accumulate(np.where(pitch[involved] > height, end[involved], 0))
        covered[involved] |= (pitch[involved] == height) & (higher_until > onset[involved])
    return covered


LINES = ("parts", "voices", "melody")


def lines_named(corpus: Corpus, name: LinesName) -> Lines:
    """A corpus's parts, its voices or its melodies."""
    check_choice("lines", name, LINES)
    if name == "voices":
        # Imported here, since that package builds on this module.
        from melograph.features.voices import voices

        return voices(corpus)
    return parts(corpus) if name == "parts" else melodies(corpus)


def only_lines(corpus: CorpusLike, lines: LinesName = "melody") -> Corpus:
    """The notes of some lines alone. The corpus's table gains `line`, in which 0 is the top.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    lines : "melody", "voices" or "parts"
        The melody; every note, in lines of single notes; or every part with all its notes.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> from melograph import from_frame
    >>> import polars as pl
    >>> held = from_frame(pl.DataFrame({"pitch": [76, 60, 74], "onset": [0, 1, 2], "duration": [2, 1, 1]}))
    >>> only_lines(held).table().select("pitch", "line").rows()
    [(76, 0), (74, 0)]
    """
    corpus = as_corpus(corpus)
    notes = corpus.notes
    if lines == "parts":  # with its unisons, which a line counts once
        new_line = changes(notes.owners, notes["part"])
        chosen = Lines(corpus, np.arange(len(notes)), new_line, new_line)
    else:
        chosen = lines_named(corpus, lines)
    line = np.full(len(notes), -1, np.int16)
    line[chosen.rows] = chosen.numbers
    return replace(corpus, notes=notes.replace(line=line).filter(line >= 0))


def openings(corpus: CorpusLike, notes: int) -> Corpus:
    """The opening of each piece, as written and in all its parts.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    notes : int
        The opening stops where the melody's next note after so many would begin. A shorter piece stays whole.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> import polars as pl
    >>> openings(pl.DataFrame({"pitch": [60, 62, 64, 65]}), 2).table()["pitch"].to_list()
    [60, 62]
    """
    check_at_least("the number of notes", notes, 2)
    corpus = as_corpus(corpus)
    lines = melodies(corpus)
    first_left_out = np.flatnonzero(lines.position == notes)
    stop = np.full(len(corpus), np.iinfo(np.int64).max)
    stop[lines.owners[first_left_out]] = corpus.notes["onset"][lines.rows[first_left_out]]
    return corpus.before(stop)
