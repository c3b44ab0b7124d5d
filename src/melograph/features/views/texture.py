"""Views of parts against each other: their intervals, their motion, and who strikes, holds or rests."""

from __future__ import annotations

from typing import TYPE_CHECKING, cast

import numpy as np

from melograph._util.arrays import Array
from melograph.features.views.notes import INTERVAL
from melograph.features.views.rhythm import LENGTH
from melograph.features.views.view import NO_NOTE, UNDEFINED, Figures, View, register, signed, where_defined

if TYPE_CHECKING:
    from melograph.features.duets import Meetings
    from melograph.features.lines import Lines

_INTERVAL_NAMES = ("P8", "m2", "M2", "m3", "M3", "P4", "TT", "P5", "m6", "M6", "m7", "M7")
_ACTS = ("rests", "holds", "strikes")
_ACT_SIGNS = ".-x"
_MOVES = ("holds", "leaps down", "skips down", "steps down", "repeats", "steps up", "skips up", "leaps up")
# The least semitones of each move after "leaps down".
_MOVE_BOUNDS = (-4, -2, 0, 1, 3, 5)
_ROLES = ("top", "second", "inner", "bass")
# A crossing counts down to this many semitones, and a gap up to three octaves.
_GAPS = range(-6, 37)
_OCTAVE = 12
_N_STEPS = 2 * _OCTAVE + 1


def _duets(lines: Lines) -> Lines:
    from melograph.features.duets import duets

    return duets(lines)


def _quartets(lines: Lines) -> Lines:
    from melograph.features.duets import quartets

    return quartets(lines)


def _between(events: Lines) -> Array:
    duets = cast("Meetings", events)
    upper, lower = duets.parts.pitch[duets.heard].T
    return np.where((duets.heard == NO_NOTE).any(axis=1), UNDEFINED, np.abs(upper - lower) % _OCTAVE)


def _motion(events: Lines) -> Array:
    duets = cast("Meetings", events)
    steps = np.where(duets.strikes, INTERVAL.of(duets.parts)[duets.heard], 0)
    upper, lower = np.where(duets.strikes, 1 + np.searchsorted(_MOVE_BOUNDS, steps, "right"), 0).T
    between = BETWEEN.of(events)
    return where_defined((upper * len(_MOVES) + lower) * _OCTAVE + between, between, *steps.T)


def _motion_in_words(value: int) -> str:
    moves, between = divmod(value, _OCTAVE)
    upper, lower = divmod(moves, len(_MOVES))
    return f"upper {_MOVES[upper]} and lower {_MOVES[lower]} to {_INTERVAL_NAMES[between]}"


def _acts(events: Lines) -> Array:
    """What the members do, as the digits of one number."""
    meetings = cast("Meetings", events)
    acts = (meetings.heard != NO_NOTE).astype(np.int64) + meetings.strikes
    values: Array = acts @ len(_ACTS) ** np.arange(acts.shape[1])[::-1]
    return values


def _acts_in_signs(value: int) -> str:
    return "".join(_ACT_SIGNS[int(digit)] for digit in np.base_repr(value, len(_ACTS)).zfill(4))


def _interplay(events: Lines) -> Array:
    length = LENGTH.of(events)
    return where_defined(_acts(events) * len(LENGTH.alphabet) + length - LENGTH.alphabet.start, length)


def _interplay_in_words(value: int) -> str:
    acts, length = divmod(value, len(LENGTH.alphabet))
    upper, lower = divmod(acts, len(_ACTS))
    return f"upper {_ACTS[upper]} and lower {_ACTS[lower]} {LENGTH.display(LENGTH.alphabet[length])}"


def _role(lines: Lines) -> Array:
    """For each note, the place of its line in `_ROLES`."""
    lowest = lines.numbers[lines.offsets[lines.owners + 1] - 1]
    is_bass = (lines.numbers == lowest) & (lowest > 0)
    return np.where(is_bass, _ROLES.index("bass"), np.minimum(lines.numbers, _ROLES.index("inner")))


def _spacing(events: Lines) -> Array:
    duets = cast("Meetings", events)
    upper, lower = duets.parts.pitch[duets.heard].T
    upper_role, lower_role = _role(duets.parts)[duets.heard].T
    gap = (upper - lower).clip(_GAPS.start, _GAPS.stop - 1) - _GAPS.start
    return where_defined((upper_role * len(_ROLES) + lower_role) * len(_GAPS) + gap, BETWEEN.of(events))


def _spacing_in_words(value: int) -> str:
    roles, gap = divmod(value, len(_GAPS))
    upper, lower = divmod(roles, len(_ROLES))
    return f"{_ROLES[upper]} {signed(_GAPS[gap])} over {_ROLES[lower]}"


def _role_interval(lines: Lines) -> Array:
    interval = INTERVAL.of(lines)
    return where_defined(_role(lines) * _N_STEPS + interval.clip(-_OCTAVE, _OCTAVE) + _OCTAVE, interval)


def _role_interval_in_words(value: int) -> str:
    role, interval = divmod(value, _N_STEPS)
    return f"{_ROLES[role]} {signed(interval - _OCTAVE)}"


def _stack(events: Lines) -> Array:
    quartets = cast("Meetings", events)
    sounds = quartets.heard != NO_NOTE
    pitch = quartets.parts.pitch[quartets.heard]
    bass = pitch.min(axis=1, where=sounds, initial=-UNDEFINED, keepdims=True)
    above = np.where(sounds, 1 << (pitch - bass) % _OCTAVE, 0)
    # The bass's own bit is always set.
    values: Array = np.bitwise_or.reduce(above, axis=1) >> 1
    return values


def _stack_in_words(value: int) -> str:
    return "{" + ",".join(name for place, name in enumerate(_INTERVAL_NAMES[1:]) if value >> place & 1) + "}"


def _progression(events: Lines) -> Array:
    quartets = cast("Meetings", events)
    step = np.where(quartets.strikes[:, -1], INTERVAL.of(quartets.parts)[quartets.heard[:, -1]], 0)
    return where_defined(_stack(events) * _OCTAVE + step % _OCTAVE, step)


def _progression_in_words(value: int) -> str:
    stack, step = divmod(value, _OCTAVE)
    return f"bass {signed(step if step <= _OCTAVE // 2 else step - _OCTAVE)} to {_stack_in_words(stack)}"


BETWEEN = register(
    View(
        name="duet-interval",
        meaning="the interval between two parts whenever either strikes, without octaves",
        values=_between,
        alphabet=range(_OCTAVE),
        display=_INTERVAL_NAMES.__getitem__,
        events=_duets,
        of_all_parts=True,
        shown_in_words=True,
        figures=Figures("intervals between two parts", lengths=(1, 2, 3, 4), lines="ensemble"),
    )
)
register(
    View(
        name="duet-spacing",
        meaning="the semitones between two parts, and which two they are",
        values=_spacing,
        alphabet=range(len(_ROLES) ** 2 * len(_GAPS)),
        display=_spacing_in_words,
        events=_duets,
        separator=", ",
        of_all_parts=True,
        shown_in_words=True,
        figures=Figures("spacing of two parts", lengths=(1, 2), lines="ensemble"),
    )
)
register(
    View(
        name="duet-motion",
        meaning="how each of two parts moves, and the interval that they reach",
        values=_motion,
        alphabet=range(len(_MOVES) ** 2 * _OCTAVE),
        display=_motion_in_words,
        events=_duets,
        separator="; ",
        of_all_parts=True,
        shown_in_words=True,
        figures=Figures("motion of two parts", lengths=(1, 2), lines="ensemble"),
    )
)
register(
    View(
        name="duet-rhythm",
        meaning="which of two parts strikes, holds or rests, and for how long",
        values=_interplay,
        alphabet=range(len(_ACTS) ** 2 * len(LENGTH.alphabet)),
        display=_interplay_in_words,
        events=_duets,
        separator="; ",
        of_all_parts=True,
        shown_in_words=True,
        figures=Figures("rhythm of two parts", lengths=(1, 2, 3), lines="ensemble"),
    )
)
register(
    View(
        name="texture",
        meaning="whether each of the two highest and two lowest parts strikes (x), holds (-) or rests (.)",
        values=_acts,
        alphabet=range(len(_ACTS) ** 4),
        display=_acts_in_signs,
        events=_quartets,
        of_all_parts=True,
        shown_in_words=True,
        figures=Figures("who strikes (x), holds (-) or rests (.)", lengths=(1, 2, 3), lines="ensemble"),
    )
)
register(
    View(
        name="stack",
        meaning="the intervals that those four parts make over the lowest of them",
        values=_stack,
        alphabet=range(1 << (_OCTAVE - 1)),
        display=_stack_in_words,
        events=_quartets,
        of_all_parts=True,
        shown_in_words=True,
        figures=Figures("intervals over the bass", lengths=(1, 2), lines="ensemble"),
    )
)
register(
    View(
        name="progression",
        meaning="the move of the lowest part, without octaves, and the stack that it reaches",
        values=_progression,
        alphabet=range((1 << (_OCTAVE - 1)) * _OCTAVE),
        display=_progression_in_words,
        events=_quartets,
        separator="; ",
        of_all_parts=True,
        shown_in_words=True,
        figures=Figures("progressions", lengths=(1, 2), lines="ensemble"),
    )
)
register(
    View(
        name="role-interval",
        meaning="the interval, up to an octave, and whether its line is the top, the second, an inner one or the bass",
        values=_role_interval,
        alphabet=range(len(_ROLES) * _N_STEPS),
        display=_role_interval_in_words,
        separator=", ",
        shown_in_words=True,
        figures=Figures("intervals by the role of the part", lengths=(1, 2, 3), reach=1, lines="ensemble"),
    )
)
