"""Views of length: as note values, and relative to each other, which knows no tempo and no metre."""

from __future__ import annotations

from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from melograph._util.arrays import Array, cross_counts
from melograph.features.views.notes import INTERVAL
from melograph.features.views.shape import CONTOUR, CONTOURS
from melograph.features.views.view import UNDEFINED, Figures, View, register, signed, where_defined

if TYPE_CHECKING:
    from melograph.features.lines import Lines

# Lengths are compared on a scale of logarithms. To find the commonest it is as fine as 12 steps a doubling, which
# tells a triplet from a dotted note. Values have 2 steps a doubling.
_FINE_STEPS = 12
_FINE_A_STEP = 6
_FINE_RANGE = 8 * _FINE_STEPS  # 256 times longer or shorter than the first note
# In steps: about 11 times the commonest length, and 4 times the length before.
_LONGEST = 7
_GREATEST_CHANGE = 4
_N_LENGTHS = 2 * _LONGEST + 1
_N_CHANGES = 2 * _GREATEST_CHANGE + 1
_OCTAVE = 12
# The lengths that `rhythm` tells apart, in quarter notes: plain, dotted and triplet values, and whole and half beats.
# Any other, as in a performance, counts as the nearest.
_NOTE_VALUES = sorted(
    {Fraction(2) ** power * kind for power in range(-4, 4) for kind in (1, Fraction(3, 2), Fraction(4, 3))}
    | {Fraction(halves, 2) for halves in range(1, 9)}
    | {Fraction(5, 4), Fraction(7, 4), Fraction(5), Fraction(7), Fraction(16)}
)


def _note_value(lines: Lines) -> Array:
    onset = lines.step_onsets()
    gap = np.where(lines.is_last, lines.corpus.quarters("duration", lines.rows), np.roll(onset, -1) - onset)
    values = np.array(_NOTE_VALUES, float)
    halfway = np.sqrt(values[:-1] * values[1:])
    return np.searchsorted(halfway, gap)


def _length(lines: Lines) -> Array:
    onset = lines.corpus.notes["onset"][lines.rows]
    gap = np.where(lines.is_last, 1, np.maximum(np.roll(onset, -1) - onset, 1))
    first_gap = gap[lines.new_line][lines.line]
    fine = np.rint(_FINE_STEPS * np.log2(gap / first_gap)).astype(np.int64)
    fine = fine.clip(-_FINE_RANGE, _FINE_RANGE - 1) + _FINE_RANGE

    counts = cross_counts(lines.line, fine, (lines.n_lines, 2 * _FINE_RANGE), weights=~lines.is_last)
    commonest = counts.argmax(axis=1)[lines.line]
    steps = (fine - commonest + _FINE_A_STEP // 2) // _FINE_A_STEP
    return np.where(lines.is_last, UNDEFINED, steps.clip(-_LONGEST, _LONGEST))


def _times(steps: int) -> str:
    return f"x{2 ** (steps / 2):.2g}"


def _interval_with_change(lines: Lines) -> Array:
    interval = INTERVAL.of(lines)
    length = LENGTH.of(lines)
    interval_class = interval.clip(-_OCTAVE, _OCTAVE) + _OCTAVE
    change = np.diff(length, prepend=0).clip(-_GREATEST_CHANGE, _GREATEST_CHANGE) + _GREATEST_CHANGE
    return where_defined(interval_class * _N_CHANGES + change, interval, length)


def _interval_with_change_in_words(value: int) -> str:
    interval, change = divmod(value, _N_CHANGES)
    return signed(interval - _OCTAVE) + _times(change - _GREATEST_CHANGE)


def _contour_with_length(lines: Lines) -> Array:
    contour = CONTOUR.of(lines)
    length = LENGTH.of(lines)
    return where_defined(contour * _N_LENGTHS + length + _LONGEST, contour, length)


def _contour_with_length_in_words(value: int) -> str:
    contour, length = divmod(value, _N_LENGTHS)
    return f"{CONTOURS[contour]} {_times(length - _LONGEST)}"


register(
    View(
        name="rhythm",
        meaning="the time to the line's next note, in quarter notes",
        values=_note_value,
        alphabet=range(len(_NOTE_VALUES)),
        display=lambda value: str(_NOTE_VALUES[value]),
        shown_in_words=True,
    )
)
LENGTH = register(
    View(
        name="length",
        meaning="the time to the next note against the line's commonest, in steps of two to a doubling",
        values=_length,
        alphabet=range(-_LONGEST, _LONGEST + 1),
        display=_times,
        figures=Figures("lengths", lengths=(1, 2, 3, 4, 5)),
    )
)
register(
    View(
        name="interval-length",
        meaning="the interval, up to an octave, and the length against that of the note before",
        values=_interval_with_change,
        alphabet=range((2 * _OCTAVE + 1) * _N_CHANGES),
        display=_interval_with_change_in_words,
        figures=Figures("intervals with changes of length", lengths=(1, 2), reach=1),
    )
)
register(
    View(
        name="contour-length",
        meaning="the contour and the length",
        values=_contour_with_length,
        alphabet=range(len(CONTOURS) * _N_LENGTHS),
        display=_contour_with_length_in_words,
        separator=", ",
        figures=Figures("contour with lengths", lengths=(1, 2, 3), reach=1),
    )
)
