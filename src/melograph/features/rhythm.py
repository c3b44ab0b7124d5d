"""What rhythm, metre and phrases say of each note of a melody. None of it looks at a pitch.

Saved predictors were tuned on these very values, so a change here needs a new name for what uses it.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, Ragged, changes, hashed, row_keys
from melograph.corpus.sounding import in_force
from melograph.corpus.timing import moments
from melograph.features.views.view import NO_NOTE

# Times are in 96ths of a quarter note, which holds triplets and 128th notes exactly.
GRID = 96
# Lengths are logarithms with three steps to a doubling, so that a dotted note has a step of its own.
_STEPS_A_DOUBLING = 3
_GREATEST_CHANGE = 4
_PLACES_A_BEAT = 12
# The length of a note beyond either end of the melody. No real length reaches it.
_NO_LENGTH = -99
# An echo of rank n matches the lengths of the notes at these distances, and at those of the ranks before.
_ECHO_RANKS = ((1,), (2, -1), (3, 4), (5, 6, -2), (7, 8, 9, 10))

OFF_BEAT, ON_BEAT, MID_BAR, DOWNBEAT = range(4)


class Echo(NamedTuple):
    """For each note, the `row` of its echo or `NO_NOTE`, and the `rank` of the match, from 0 for none to 5."""

    row: Array
    rank: Array


@dataclass(frozen=True, eq=False)
class Rhythm:
    """The rhythm of `Melodies`. Every attribute and method gives an array with a value for each note."""

    notes: Ragged
    position: Array

    @cached_property
    def rows(self) -> Array:
        """Each note's own row."""
        return np.arange(len(self.position))

    @cached_property
    def remaining(self) -> Array:
        """How many notes of the melody come after each."""
        remaining: Array = self.notes.sizes[self.notes.owners] - self.position - 1
        return remaining

    @cached_property
    def beat(self) -> Array:
        """The length of a beat, on the `GRID`."""
        beat: Array = np.maximum(self.notes["beat_length"], 1)
        return beat

    @cached_property
    def bar(self) -> Array:
        """The length of a bar, on the `GRID`."""
        bar: Array = np.maximum(self.notes["bar_length"], 1)
        return bar

    @cached_property
    def gap(self) -> Array:
        """The time to the next onset, on the `GRID`. For a last note, its duration."""
        onset = self.notes["onset"]
        gap = np.where(self.remaining > 0, np.roll(onset, -1) - onset, self.notes["duration"])
        return np.asarray(np.maximum(gap, 1))

    @cached_property
    def length(self) -> Array:
        """The gap against a beat: 0 is a beat, 3 is two beats and -3 is half of one."""
        length: Array = np.rint(_STEPS_A_DOUBLING * np.log2(self.gap / self.beat)).astype(np.int64)
        return length

    def length_at(self, distance: int) -> Array:
        """The length of the note so many later, or earlier if negative."""
        exists = (self.position + distance >= 0) & (self.remaining >= distance)
        return np.where(exists, np.roll(self.length, -distance), _NO_LENGTH)

    @cached_property
    def change(self) -> Array:
        """How much longer than the note before, in the steps of `length`."""
        change: Array = np.clip(self.length - self.length_at(-1), -_GREATEST_CHANGE, _GREATEST_CHANGE)
        return change

    @cached_property
    def figure(self) -> Array:
        """A number for the lengths from the note before to the second after."""
        return hashed(*(self.length_at(distance) for distance in (-1, 0, 1, 2)))

    @cached_property
    def place(self) -> Array:
        """A number for the beats in the bar, and the place among them to the nearest twelfth of one."""
        twelfths = (self.notes["in_bar"] * _PLACES_A_BEAT + self.beat // 2) // self.beat
        return hashed(self.bar * GRID // self.beat, twelfths)

    @cached_property
    def strength(self) -> Array:
        """`DOWNBEAT`, `MID_BAR`, `ON_BEAT` or `OFF_BEAT`."""
        in_bar = self.notes["in_bar"]
        places = [in_bar == 0, 2 * in_bar == self.bar, in_bar % self.beat == 0]
        return np.select(places, [DOWNBEAT, MID_BAR, ON_BEAT], OFF_BEAT)

    @cached_property
    def closes(self) -> Array:
        """Whether a phrase ends here. Where a piece marks no phrases, its long rests and long notes stand in."""
        owners = self.notes.owners
        is_marked = self.notes["phrase_end"] > 0
        has_marks = np.bincount(owners, is_marked & (self.remaining > 0))[owners] > 0

        rests_half_a_beat = self.gap - self.notes["duration"] >= self.beat // 2
        is_twice_the_next = self.length >= self.length_at(1) + _STEPS_A_DOUBLING
        pauses = rests_half_a_beat | ((self.gap >= 2 * self.beat) & is_twice_the_next)
        closes: Array = np.where(has_marks, is_marked, pauses) | (self.remaining == 0)
        return closes

    @cached_property
    def opens(self) -> Array:
        """Whether a phrase begins here."""
        return np.roll(self.closes, 1)

    @cached_property
    def _phrase(self) -> Array:
        """The phrase, counted through all the melodies."""
        phrase: Array = np.cumsum(self.opens) - 1
        return phrase

    @cached_property
    def phrase_number(self) -> Array:
        """The phrase within its melody, from 0."""
        number: Array = self._phrase - self._phrase[self.rows - self.position]
        return number

    @cached_property
    def into_phrase(self) -> Array:
        """How many notes of the phrase come before."""
        count: Array = self.rows - np.flatnonzero(self.opens)[self._phrase]
        return count

    @cached_property
    def to_phrase_end(self) -> Array:
        """How many notes of the phrase come after."""
        count: Array = np.flatnonzero(self.closes)[self._phrase] - self.rows
        return count

    @cached_property
    def in_last_phrase(self) -> Array:
        """Whether the phrase is the melody's last."""
        is_last: Array = self.to_phrase_end == self.remaining
        return is_last

    def note_at(self, times: Array) -> Array:
        """The row of the last note to begin by each of these times, and before the note itself; or `NO_NOTE`."""
        owners = self.notes.owners
        found = in_force(moments(owners, self.notes["onset"]), moments(owners, np.maximum(times, 0)))
        found = np.minimum(found, self.rows - 1)
        is_in_melody = (times >= 0) & (found >= self.rows - self.position)
        return np.where(is_in_melody, found, NO_NOTE)

    def last_beat(self) -> Array:
        """The row of the note that sounded on the last beat before each note."""
        since_beat = (self.notes["in_bar"] - 1) % self.beat + 1
        return self.note_at(self.notes["onset"] - since_beat)

    def bars_back(self, bars: int) -> Array:
        """The row of the note that sounded so many bars before."""
        return self.note_at(self.notes["onset"] - bars * self.bar)

    def phrase_start(self) -> Array:
        """The row of the first note of the phrase; for that note itself, of the phrase before."""
        of_phrase_before = np.where(self.phrase_number > 0, self._start_of_phrase_before(), NO_NOTE)
        return np.where(self.opens, of_phrase_before, self.rows - self.into_phrase)

    def phrase_back(self) -> Array:
        """The row of the note that sounded as long after the start of the phrase before."""
        onset = self.notes["onset"]
        start = self.rows - self.into_phrase
        parallel = self.note_at(onset[self._start_of_phrase_before()] + onset - onset[start])
        return np.where(self.phrase_number > 0, np.minimum(parallel, start - 1), NO_NOTE)

    def _start_of_phrase_before(self) -> Array:
        start: Array = np.flatnonzero(self.opens)[self._phrase - 1]
        return start

    @cached_property
    def echo(self) -> Echo:
        """The latest earlier note at the same place in the bar, with the longest like rhythm around it."""
        owners = self.notes.owners
        echo = Echo(np.full(len(owners), NO_NOTE), np.zeros(len(owners), np.int64))
        pattern = hashed(self.place, self.length, self.closes)
        for rank, distances in enumerate(_ECHO_RANKS, 1):
            pattern = hashed(pattern, *map(self.length_at, distances))
            # Sorted so, each note follows the latest earlier one of its melody with the same pattern.
            order = np.argsort(row_keys(owners, pattern), kind="stable")
            again = np.flatnonzero(~changes(owners[order], pattern[order]))
            echo.row[order[again]] = order[again - 1]
            echo.rank[order[again]] = rank
        return echo
