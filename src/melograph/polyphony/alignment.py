"""How well a subject fits the notes that follow each note of a piece.

Each of the subject's moves is matched with a move of the piece, and gets a quality: 1 if its scale steps and its length
are right, and less or below 0 if not. The best match from every note is found at once, from the subject's end back.
"""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.polyphony.ensemble import scale_steps

NO_NOTE = -1
# The quality of a move that is a semitone out, though not by scale steps; that is a step out; that is in the wrong
# octave; and that is plain wrong.
_SEMITONE_OUT = 0.6
_STEP_OUT = 0.2
_WRONG_OCTAVE = 0.5
_WRONG = -0.7
# A tonal answer is a step out among its first so many moves, which costs it little.
HEAD = 4
_TONAL = 0.8
# What is taken off for a wrong length, which the first note often has; for notes in between; for leaving out a note;
# and for going on in another voice, as where voices were separated by guessing.
_OTHER_LENGTH = 0.7
_OTHER_FIRST_LENGTH = 0.15
_ORNAMENTED = 0.4
_LEFT_OUT = 0.4
_OTHER_VOICE = 0.8
# No note of an entry comes later than so many times its due.
_MOST_DELAY = 4
_STEPS = scale_steps(np.arange(-255, 256))


class Texture(NamedTuple):
    """A piece's notes in order of time, each an array of int of shape (notes,).

    Attributes
    ----------
    onset, pitch, voice
    following
        The next note of the same voice, or `NO_NOTE`.
    """

    onset: Array
    pitch: Array
    voice: Array
    following: Array


class Alignment(NamedTuple):
    """The best match from each note.

    Attributes
    ----------
    quality : array of float, shape (notes, moves)
        0 after the match has ended.
    path : array of int, shape (notes, moves + 1)
        The note that stands for each of the subject's, or `NO_NOTE`.
    starts : array of int, shape (notes,)
        The notes from which they begin. Those whose match is hopeless are not among them.
    """

    quality: Array
    path: Array
    starts: Array


def align(texture: Texture, pitch: Array, onset: Array | None, rubato: float, least: float) -> Alignment:
    """Match a subject's pitches, and its onsets if it has any, from every note where the qualities add up to `least`."""
    times = np.zeros(0) if onset is None else onset.astype(np.float64)
    return Alignment(*_align(texture, pitch.astype(np.int64), times, rubato, least, _STEPS))


@helper
def _quality(wanted: int, found: int, is_head: bool, steps: Array) -> float:
    """Of one move for another, both in semitones."""
    middle = len(steps) // 2
    steps_out = abs(steps[middle + wanted] - steps[middle + found])
    semitones_out = abs(wanted - found)
    if steps_out == 0:
        return 1.0
    # A tritone counts among the fourths, but may be a fifth.
    if semitones_out == 1 and abs(wanted + found) == 13:
        return 1.0
    if steps_out == 1 and wanted * found >= 0 and semitones_out <= 3:
        return _TONAL if is_head else (_SEMITONE_OUT if semitones_out == 1 and wanted * found else _STEP_OUT)
    return _WRONG_OCTAVE if steps_out == 7 else _WRONG


@kernel
def _align(
    texture: Texture, pitch: Array, onset: Array, rubato: float, least: float, steps: Array
) -> tuple[Array, Array, Array]:
    n_notes = len(texture.pitch)
    n_moves = len(pitch) - 1
    # From each of the subject's notes at each of the piece's: the best sum of qualities, and the move that begins it.
    best = np.zeros((n_moves + 2, n_notes), np.float32)
    to_note = np.full((n_moves, n_notes), NO_NOTE, np.int32)
    to_place = np.zeros((n_moves, n_notes), np.int16)
    for place in range(n_moves - 1, -1, -1):
        is_head = place < HEAD
        for note in range(n_notes):
            other = texture.following[note]
            if other == NO_NOTE:
                continue
            value = _quality(
                pitch[place + 1] - pitch[place], texture.pitch[other] - texture.pitch[note], is_head, steps
            )
            if len(onset):
                due = onset[place + 1] - onset[place]
                gap = texture.onset[other] - texture.onset[note]
                if gap > _MOST_DELAY * due and place:
                    continue
                if abs(gap - due) > rubato * due:
                    value -= _OTHER_LENGTH if place else _OTHER_FIRST_LENGTH
            if value + best[place + 1, other] > 0:
                best[place, note] = value + best[place + 1, other]
                to_note[place, note] = other
                to_place[place, note] = place + 1

        # Any note that comes just when the subject's next is due, or the one after that.
        for goal in range(place + 1, min(place + 3, len(onset))):
            due = onset[goal] - onset[place]
            first = 0
            for note in range(n_notes):
                while first < n_notes and texture.onset[first] < texture.onset[note] + (1 - rubato) * due:
                    first += 1
                other = first
                while other < n_notes and texture.onset[other] <= texture.onset[note] + (1 + rubato) * due:
                    value = _quality(
                        pitch[goal] - pitch[place], texture.pitch[other] - texture.pitch[note], is_head, steps
                    )
                    value -= _LEFT_OUT * (goal > place + 1)
                    if texture.voice[other] != texture.voice[note]:
                        value -= _OTHER_VOICE
                    elif other != texture.following[note]:
                        value -= _ORNAMENTED
                    if value + best[goal, other] > best[place, note]:
                        best[place, note] = value + best[goal, other]
                        to_note[place, note] = other
                        to_place[place, note] = goal
                    other += 1

    starts = np.flatnonzero(best[0] >= least)
    quality = np.zeros((len(starts), n_moves))
    path = np.full((len(starts), n_moves + 1), NO_NOTE)
    for row, start in enumerate(starts):
        note = int(start)
        place = 0
        path[row, 0] = note
        while place < n_moves and to_note[place, note] != NO_NOTE:
            goal = to_place[place, note]
            other = to_note[place, note]
            quality[row, goal - 1] = best[place, note] - best[goal, other]
            path[row, goal] = other
            place = goal
            note = other
    return quality, path, starts
