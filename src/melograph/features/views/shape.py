"""Views of a line's shape, which know no absolute pitch and no key that a file states."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from melograph._util.arrays import Array, cross_counts, representatives
from melograph.features.ngrams import lengthened
from melograph.features.views.notes import INTERVAL, INTERVALS, notes_back
from melograph.features.views.view import (
    NO_NOTE,
    UNDEFINED,
    Expectation,
    Figures,
    View,
    register,
    semitones_from,
    signed,
    where_defined,
)
from melograph.theory.pitches import DEGREE_NAMES
from melograph.theory.profiles import SCALES, key_fits

if TYPE_CHECKING:
    from melograph.features.lines import Lines
    from melograph.features.melodies import Melodies

CONTOURS = ("leap down", "skip down", "step down", "same", "step up", "skip up", "leap up")
_SAME = CONTOURS.index("same")
# The widest step is a major second, and the widest skip a major third.
WIDEST_STEP = 2
WIDEST_SKIP = 4
_ARROWS = "\\-/"
# Lengths of run, in notes, that a line may have played before: from a note to a phrase.
_REPEATED_RUNS = (1, 2, 3, 4, 6, 8, 12, 16)
_CLOSING_NOTES = 4


def _from_last(lines: Lines) -> Array:
    semitones: Array = lines.pitch - lines.pitch[lines.is_last][lines.line]
    return semitones


def _scale_step(lines: Lines) -> Array:
    # Counted from the last note, so that scales which fit equally well tie alike in every key.
    above_last = FROM_LAST.of(lines) % 12
    heard = cross_counts(lines.line, above_last, (lines.n_lines, 12))
    scale = key_fits(heard, SCALES).argmax(axis=1)
    step: Array = (above_last - scale[lines.line]) % 12
    return step


def _contour(lines: Lines) -> Array:
    interval = INTERVAL.of(lines)
    size = 1 + (np.abs(interval) > WIDEST_STEP) + (np.abs(interval) > WIDEST_SKIP)
    return where_defined(_SAME + np.sign(interval) * size, interval)


def _directions(lines: Lines) -> Array:
    interval = INTERVAL.of(lines)
    direction = np.sign(interval) + 1
    both = direction * len(_ARROWS) + np.roll(direction, 1)
    return where_defined(both, interval, np.roll(interval, 1))


def _directions_in_words(value: int) -> str:
    latest, earlier = divmod(value, len(_ARROWS))
    return _ARROWS[earlier] + _ARROWS[latest]


def _repetition(lines: Lines) -> Array:
    """How many of the `_REPEATED_RUNS` that end at each note its line has played before."""
    heard_before = np.zeros(len(lines), np.int64)
    ends = np.arange(len(lines))
    runs = lines.line
    for length in range(1, _REPEATED_RUNS[-1] + 1):
        has_room = lines.position[ends] >= length - 1
        ends = ends[has_room]
        runs = lengthened(runs[has_room], lines.pitch, ends, length)
        if length in _REPEATED_RUNS:
            heard_before[ends] += representatives(runs, len(runs))[runs] < np.arange(len(runs))
        # A run that occurs once cannot grow into one that recurs.
        recurs = np.bincount(runs)[runs] > 1
        ends = ends[recurs]
        runs = runs[recurs]
    return heard_before


def _contour_with_repetition(lines: Lines) -> Array:
    contour = CONTOUR.of(lines)
    return where_defined(_repetition(lines) * len(CONTOURS) + contour, contour)


def _repetition_in_words(value: int) -> str:
    repetition, contour = divmod(value, len(CONTOURS))
    return f"{CONTOURS[contour]} ({(0, *_REPEATED_RUNS)[repetition]} notes heard before)"


def _height(lines: Lines) -> Array:
    # From the last note, so that a mean halfway between two pitches rounds alike in every key.
    from_last = FROM_LAST.of(lines)
    mean = np.bincount(lines.line, from_last) / np.bincount(lines.line)
    height: Array = from_last - np.rint(mean).astype(np.int64)[lines.line]
    return height


def _closing_interval(lines: Lines) -> Array:
    notes_left = np.flatnonzero(lines.is_last)[lines.line] - np.arange(len(lines))
    return np.where(notes_left < _CLOSING_NOTES, INTERVAL.of(lines), UNDEFINED)


def _first_note(lines: Lines | Melodies) -> Array:
    position = lines.position
    return np.where(position > 0, np.arange(len(position)) - position, NO_NOTE)


register(
    View(
        name="scale-step",
        meaning="the degree in the major scale that fits the line best, so that relative keys and modes agree",
        values=_scale_step,
        alphabet=range(12),
        display=DEGREE_NAMES.__getitem__,
        transposes=True,
        octave_free=True,
        pitch_only=True,
        figures=Figures("scale steps", lengths=(1, 2, 3, 4)),
    )
)
FROM_LAST = register(
    View(
        name="from-last",
        meaning="semitones from the line's last note",
        values=_from_last,
        alphabet=INTERVALS,
        display=signed,
        pitch_only=True,
        figures=Figures("degrees from the last note", lengths=(1, 2, 3), limit=24),
    )
)
CONTOUR = register(
    View(
        name="contour",
        meaning="a leap, skip or step, up or down, or the same note",
        values=_contour,
        alphabet=range(len(CONTOURS)),
        display=CONTOURS.__getitem__,
        separator=", ",
        pitch_only=True,
        figures=Figures("contour", lengths=(2, 3, 4, 5), reach=1),
    )
)
register(
    View(
        name="directions",
        meaning="whether each of the last two moves rose, fell or stayed",
        values=_directions,
        alphabet=range(len(_ARROWS) ** 2),
        display=_directions_in_words,
        pitch_only=True,
        figures=Figures("directions", lengths=(4, 5), reach=2),
    )
)
register(
    View(
        name="two-back",
        meaning="semitones from the note two before",
        values=lambda lines: semitones_from(lines, notes_back(lines, 2)),
        alphabet=INTERVALS,
        display=signed,
        pitch_only=True,
        figures=Figures("intervals from two notes back", lengths=(1, 2), reach=2, limit=14),
        expectation=Expectation(lambda melodies: notes_back(melodies, 2), long=2, short=2),
    )
)
register(
    View(
        name="four-back",
        meaning="semitones from the note four before",
        values=lambda lines: semitones_from(lines, notes_back(lines, 4)),
        alphabet=INTERVALS,
        display=signed,
        pitch_only=True,
        figures=Figures("intervals from four notes back", lengths=(1, 2), reach=4, limit=14),
        expectation=Expectation(lambda melodies: notes_back(melodies, 4), long=2, short=2),
    )
)
register(
    View(
        name="repetition",
        meaning="the contour, and how long a run up to here the line has played before",
        values=_contour_with_repetition,
        alphabet=range((len(_REPEATED_RUNS) + 1) * len(CONTOURS)),
        display=_repetition_in_words,
        separator=", ",
        pitch_only=True,
        figures=Figures("contour with repetition", lengths=(1, 2), reach=1),
    )
)
register(
    View(
        name="height",
        meaning="semitones from the line's mean pitch",
        values=_height,
        alphabet=INTERVALS,
        display=signed,
        pitch_only=True,
        figures=Figures("heights from the mean", lengths=(1, 2), limit=15),
        expectation=Expectation("centre", long=2),
    )
)
register(
    View(
        name="closing-interval",
        meaning="the interval, for the last four notes of a line only",
        values=_closing_interval,
        alphabet=INTERVALS,
        display=signed,
        pitch_only=True,
        figures=Figures("closing intervals", lengths=(2, 3, 4), reach=1, limit=24),
    )
)
register(
    View(
        name="from-first",
        meaning="semitones from the line's first note",
        values=lambda lines: semitones_from(lines, _first_note(lines)),
        alphabet=INTERVALS,
        display=signed,
        pitch_only=True,
        expectation=Expectation(_first_note, long=3),
    )
)
