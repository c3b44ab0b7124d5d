"""How each expert of the mixture names a note, compiled.

An expert's symbol for a note is its pitch less a *reference*. `prepare` finds the references from earlier pitches
alone, and `observe` then names the note, so that a prediction made between the two cannot know the answer.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.prediction.callees import digest_of
from melograph.prediction.tree import Text, hash_pair, wide

# The columns of `Panel.experts`. The two that are remembered are rows of other experts, whose symbols make the token.
REFERENCE, BY_MODE, REMEMBERS, ALSO_REMEMBERS, COARSE, LONG_ORDER, SHORT_ORDER = range(7)
# Kinds of reference. From `FIRST_ANCHOR` on, they count the columns of `Setting.anchors`.
ZERO, TONIC, CENTRE, FIRST_ANCHOR = range(4)

# G4, the middle of the treble staff: what a first note is measured from.
USUAL_PITCH = 67
_N_KEYS = 24
# The cells of `Listener.impressions` are the fit of each key, and then the centre.
_CENTRE_CELL = _N_KEYS
# The centre is the mean pitch so far, and later a running mean of about this many notes.
_CENTRE_NOTES = 16
# Melodies tend to begin in the tonic chord, so the first note counts this many times toward the key.
_FIRST_NOTE_WEIGHT = 3.0
# Added to symbols, so that none is negative when it is hashed.
_SYMBOL_SHIFT = 512


class Panel(NamedTuple):
    """The experts in numbers. Constants of other files come in here, since Numba's cache would freeze them.

    Attributes
    ----------
    experts : array of int, shape (experts, 7)
    key_profiles : array of float, shape (24, 12)
        The log probability of each pitch class in each key.
    widest_step, widest_skip : int
        In semitones, for contours.
    """

    experts: Array
    key_profiles: Array
    widest_step: int
    widest_skip: int


class Setting(NamedTuple):
    """What is known of notes before their pitches.

    Attributes
    ----------
    anchors : array of int, shape (notes, anchors)
        The row of an earlier note, or -1.
    conditions, companions : array of int, shape (notes, experts)
        A number for the facts under which the note is predicted, and one for those remembered beside it.
    situation : array of int, shape (notes,)
        Where the note stands, as one of a few cases that have weights of their own.
    key : array of int, shape (notes,)
        The stated key: from 0 for the major keys, 12 for the minor, and 24 for a tonic alone; or -1.
    """

    anchors: Array
    conditions: Array
    companions: Array
    situation: Array
    key: Array


class Listener(NamedTuple):
    """What is carried from note to note: the `impressions` of key and centre, and each expert's latest reference."""

    impressions: Array
    references: Array


def new_listener(n_experts: int) -> Listener:
    """One who has heard nothing yet."""
    return Listener(np.zeros(_CENTRE_CELL + 1), np.zeros(n_experts, np.int64))


@helper
def _update_impressions(
    impressions: Array, key_profiles: Array, pitch: Array, row: int, position: int
) -> None:
    """Take in the note before this one, or at a first note, start afresh."""
    if position == 0:
        for key in range(_N_KEYS):
            impressions[key] = 0.0
        impressions[_CENTRE_CELL] = USUAL_PITCH
        return

    last = pitch[row - 1]
    weight = _FIRST_NOTE_WEIGHT if position == 1 else 1.0
    for key in range(_N_KEYS):
        impressions[key] += weight * key_profiles[key, last % 12]
    impressions[_CENTRE_CELL] += (last - impressions[_CENTRE_CELL]) / min(position, _CENTRE_NOTES)


@helper
def best_key(impressions: Array, stated: int, first_pitch: int) -> int:
    """The key that fits best, of those that the stated key allows."""
    best = -1
    for minor in range(2):
        for step in range(12):
            tonic = (first_pitch + step) % 12  # from the first note, so that ties fall alike in every key
            key = 12 * minor + tonic
            is_allowed = stated < 0 or stated == key or stated == _N_KEYS + tonic
            if is_allowed and (best < 0 or impressions[key] > impressions[best]):
                best = key
    return best


@helper
def prepare(text: Text, setting: Setting, panel: Panel, pitch: Array, row: int, listener: Listener) -> None:
    """Find a note's references and conditions, from earlier pitches alone."""
    position = text.position[row]
    _update_impressions(listener.impressions, panel.key_profiles, pitch, row, position)
    first_pitch = pitch[row - position] if position else 0
    last_pitch = pitch[row - 1] if position else USUAL_PITCH
    key = best_key(listener.impressions, setting.key[row], first_pitch)

    for expert in range(len(panel.experts)):
        kind = panel.experts[expert, REFERENCE]
        is_guess = position == 0
        if kind == ZERO:
            reference = 0
            is_guess = False
        elif kind == TONIC:
            reference = key % 12
        elif kind == CENTRE:
            reference = int(listener.impressions[_CENTRE_CELL] + 0.5)
        else:
            anchor = setting.anchors[row, kind - FIRST_ANCHOR]
            is_guess = anchor < 0
            reference = last_pitch if is_guess else pitch[anchor]
        listener.references[expert] = reference

        # Notes whose reference is a mere stand-in are counted apart, and so are the modes if the expert asks.
        mode = 1 + key // 12 if panel.experts[expert, BY_MODE] else 0
        text.condition[row, expert] = hash_pair(setting.conditions[row, expert], 2 * mode + is_guess)


@helper
def _contour(interval: int, widest_step: int, widest_skip: int) -> int:
    """0 for the same note, and 1, 2 or 3 for a step, skip or leap; negative if it falls."""
    if interval == 0:
        return 0
    size = 1 + (abs(interval) > widest_step) + (abs(interval) > widest_skip)
    return size if interval > 0 else -size


@helper
def observe(text: Text, setting: Setting, panel: Panel, pitch: int, row: int, listener: Listener) -> None:
    """Write the symbols and tokens of the note that was last prepared, now that its pitch is known."""
    experts = panel.experts
    for expert in range(len(experts)):
        semitones = pitch - listener.references[expert]
        text.symbol[row, expert] = semitones % 12 if experts[expert, REFERENCE] == TONIC else semitones

    for expert in range(len(experts)):
        first = wide(text.symbol[row, experts[expert, REMEMBERS]])
        second = wide(text.symbol[row, experts[expert, ALSO_REMEMBERS]])
        if experts[expert, COARSE]:
            first = _contour(first, panel.widest_step, panel.widest_skip)
            second = _contour(second, panel.widest_step, panel.widest_skip)
        both = hash_pair(first + _SYMBOL_SHIFT, second + _SYMBOL_SHIFT)
        text.token[row, expert] = hash_pair(both, setting.companions[row, expert])


def _compiled(callees: str) -> Callable[[Text, Setting, Panel, Array, Listener], None]:
    @kernel
    def name_notes(text: Text, setting: Setting, panel: Panel, pitch: Array, listener: Listener) -> None:
        """Fill in the whole of a text."""
        _ = callees  # see callees.py
        for row in range(len(pitch)):
            prepare(text, setting, panel, pitch, row, listener)
            observe(text, setting, panel, pitch[row], row, listener)

    return name_notes


name_notes = _compiled(digest_of("tree.py"))
