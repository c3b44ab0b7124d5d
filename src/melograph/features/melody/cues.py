"""What the network is told of each note: its own traits, its surroundings, and its links to other notes.

Every cue is scaled to about unit size. The shipped weights belong to these cues in this order, so any change here
calls for a refit.
"""

import math

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.features.melody.texture import Texture

# A note has each of these links once into the past, and once into the future.
_STEP_TOP = 0  # the top of the next step
_NEAREST = 1  # the closest note in pitch and time
_LIKEST = 2  # the note that best carries on its line, by part, length and loudness too
_SAME_PITCH = 3
_ONE_WAY = 4
# These lead to notes that sound with it.
_BELOW = 8
_ABOVE = 9
_HIGHEST = 10
N_LINKS = 11
NO_NOTE = -1

_OWN_CUES = 39
_SURROUNDING_CUES = 25
_LINK_CUES = 13
N_CUES = _OWN_CUES + _SURROUNDING_CUES + N_LINKS * _LINK_CUES

# How many notes are searched on each side. That is some bars of most music, and bounds the cost of a cluster.
_REACH = 32
# A note that ends within this many mean steps of an onset is no longer heard with it.
_RELEASE = 0.25
# Velocities differ by about this much between a tune and its accompaniment.
_VELOCITY_UNIT = 16


@kernel
def describe(texture: Texture, start: int, stop: int) -> tuple[Array, Array]:
    """The cues and links of the notes from `start` up to `stop`.

    Returns
    -------
    cues : array of float32, shape (notes, N_CUES)
    links : array of int, shape (notes, N_LINKS)
        Counted from `start`, with `NO_NOTE` where a link leads nowhere or out of the stretch.
    """
    cues = np.zeros((stop - start, N_CUES), np.float32)
    links = np.full((stop - start, N_LINKS), NO_NOTE, np.int64)
    for note in range(start, stop):
        row = cues[note - start]
        linked = links[note - start]
        _link_in_time(texture, note, -1, linked[:_ONE_WAY])
        _link_in_time(texture, note, 1, linked[_ONE_WAY:])
        _own_cues(texture, note, row)
        _surrounding_cues(texture, note, row[_OWN_CUES:], linked)
        for kind in range(N_LINKS):
            other = linked[kind]
            if other != NO_NOTE:
                _link_cues(texture, note, other, row[_OWN_CUES + _SURROUNDING_CUES + kind * _LINK_CUES :])
            linked[kind] = other - start if start <= other < stop else NO_NOTE
    return cues, links


@helper
def _squashed(value: float, scale: float) -> float:
    """Between -2 and 2, and half way there at `scale`."""
    return 2 * value / (abs(value) + scale)


@helper
def _spread(position: float, bins: Array) -> None:
    """Share one unit between the two bins on either side of a position."""
    position = min(max(position, 0.0), len(bins) - 1.0)
    lower = min(int(position), len(bins) - 2)
    bins[lower] = lower + 1 - position
    bins[lower + 1] = position - lower


@helper
def _link_in_time(texture: Texture, note: int, direction: int, linked: Array) -> None:
    """Find a note's links into the past (`direction` -1) or the future (1). Costs are in semitones."""
    onset = texture.onset
    end = texture.end
    length = end[note] - onset[note]
    least_distance = math.inf
    least_unlikeness = math.inf
    for other in range(note + direction, note + direction * (_REACH + 1), direction):
        if not 0 <= other < len(onset):
            break
        steps_apart = abs(texture.step[other] - texture.step[note])
        if steps_apart == 0:
            continue
        if steps_apart == 1:
            linked[_STEP_TOP] = max(linked[_STEP_TOP], other)
        leap = abs(texture.pitch[other] - texture.pitch[note])
        if leap == 0 and linked[_SAME_PITCH] == NO_NOTE:
            linked[_SAME_PITCH] = other

        wait = abs(onset[other] - onset[note])
        distance = leap + 2.5 * wait
        if distance < least_distance:
            least_distance = distance
            linked[_NEAREST] = other

        other_length = end[other] - onset[other]
        rest = wait - (length if direction > 0 else other_length)
        unlikeness = (
            0.7 * leap
            + 0.5 * wait
            + (1.5 * rest if rest > 0 else -3 * rest)
            + 2 * abs(length - other_length) / (length + other_length)
            + 0.2 * abs(texture.velocity[other] - texture.velocity[note])
            + (0 if texture.part[other] == texture.part[note] else 40)
        )
        if unlikeness < least_unlikeness:
            least_unlikeness = unlikeness
            linked[_LIKEST] = other


@helper
def _own_cues(texture: Texture, note: int, cues: Array) -> None:
    """A note's height, length, loudness, place and part."""
    pitch = texture.pitch[note]
    onset = texture.onset[note]
    octaves_up = (pitch - texture.mean_pitch) / 12
    cues[0] = octaves_up
    _spread(2 * octaves_up + 2, cues[1:8])
    cues[8] = _squashed(texture.pitch_share[pitch], 0.04) - 1
    cues[9] = 12 * texture.class_share[pitch % 12] - 1

    log_length = math.log2(texture.end[note] - onset)
    cues[10] = log_length / 2
    _spread(log_length + 2, cues[11:18])

    if texture.velocity_spread > 0:
        cues[18] = 1
        cues[19] = _squashed(texture.velocity[note], 2 * texture.velocity_spread)
    if texture.step_seconds > 0:
        cues[20] = 1
        cues[21] = _squashed(math.log2(4 * texture.step_seconds), 2)
        cues[22] = _squashed(onset - texture.step_onset[note], 0.1)
    if texture.accent[note] > 0:
        cues[22 + texture.accent[note]] = 1

    # Tunes seldom sound in the first bars and the last.
    cues[27] = 2 - _squashed(onset, 40)
    cues[28] = 2 - _squashed(texture.step_onset[-1] - texture.step_onset[note], 20)
    cues[29] = note == 0
    cues[30] = note == len(texture.pitch) - 1
    for trait in range(texture.part_traits.shape[1]):
        cues[31 + trait] = texture.part_traits[texture.part[note], trait]


@helper
def _surrounding_cues(texture: Texture, note: int, cues: Array, linked: Array) -> None:
    """Count what is struck with a note, held over it and begun during it, and link it to what sounds with it."""
    pitch = texture.pitch
    onset = texture.onset
    end = texture.end
    first = max(note - _REACH, 0)
    stop = min(note + _REACH + 1, len(pitch))
    highest = note
    for other in range(first, stop):
        if other == note:
            continue
        rise = pitch[other] - pitch[note]
        side = 0 if rise > 0 else 1 if rise < 0 else 2  # above, below or in unison
        in_own_part = texture.part[other] == texture.part[note]
        is_struck = texture.step[other] == texture.step[note]
        is_held = not is_struck and other < note and end[other] > onset[note] + _RELEASE
        if is_struck:
            cues[side] += 1
            if rise == 12 or rise == -12:
                cues[3 + side] += 1
            if abs(end[other] - end[note]) < _RELEASE:
                cues[5] += 1
            if in_own_part:
                cues[6 + min(side, 1)] += 1
        elif is_held:
            cues[8 + side] += 1
            if in_own_part and rise > 0:
                cues[11] += 1
        elif other > note and onset[other] < end[note] - _RELEASE:
            cues[12 + side] += 1

        if is_struck or is_held:
            if pitch[other] > pitch[highest]:
                highest = other
            nearest = _ABOVE if rise > 0 or (rise == 0 and other > note) else _BELOW
            if linked[nearest] == NO_NOTE or abs(rise) <= abs(pitch[linked[nearest]] - pitch[note]):
                linked[nearest] = other
    if highest != note:
        linked[_HIGHEST] = highest
    for count in range(15):
        cues[count] = _squashed(cues[count], 1)
    _passage_cues(texture, note, first, stop, cues[15:])


@helper
def _passage_cues(texture: Texture, note: int, first: int, stop: int, cues: Array) -> None:
    """How a note stands among all those from `first` up to `stop`."""
    length = texture.end[note] - texture.onset[note]
    total_rise = 0
    greatest_rise = 0
    total_excess = 0.0
    for other in range(first, stop):
        rise = texture.pitch[other] - texture.pitch[note]
        excess = texture.velocity[other] - texture.velocity[note]
        other_length = texture.end[other] - texture.onset[other]
        total_rise += rise
        greatest_rise = max(greatest_rise, rise)
        total_excess += excess
        cues[0] += rise > 0
        cues[1] += 4 * (rise == 0)
        cues[2] += 2 * (0 < abs(rise) <= 2)
        cues[3] += excess > 0
        cues[4] += other_length > 1.2 * length
        cues[5] += 1.2 * other_length < length
    n_notes = stop - first
    for share in range(6):
        cues[share] *= 2 / n_notes
    cues[6] = total_rise / n_notes / 12
    cues[7] = _squashed(greatest_rise, 8)
    cues[8] = _squashed(total_excess / n_notes, _VELOCITY_UNIT)
    cues[9] = _squashed(texture.step_onset[stop - 1] - texture.step_onset[first], n_notes / 2) - 1


@helper
def _link_cues(texture: Texture, note: int, other: int, cues: Array) -> None:
    """How a linked note differs from this one."""
    onset = texture.onset
    end = texture.end
    rise = texture.pitch[other] - texture.pitch[note]
    leap = abs(rise)
    cues[0] = 1 if texture.part[other] == texture.part[note] else -1
    cues[1] = _squashed(rise, 8)
    cues[2] = leap == 0
    cues[3] = 1 <= leap <= 2
    cues[4] = 3 <= leap <= 4
    cues[5] = leap == 5 or leap == 7
    cues[6] = leap == 12

    rest = max(onset[other], onset[note]) - min(end[other], end[note])  # negative if they overlap
    length = end[note] - onset[note]
    other_length = end[other] - onset[other]
    cues[7] = _squashed(abs(onset[other] - onset[note]), 1.5)
    cues[8] = _squashed(rest, 1)
    cues[9] = abs(rest) < _RELEASE
    cues[10] = 2 * (other_length - length) / (other_length + length)

    excess = _squashed(texture.velocity[other] - texture.velocity[note], _VELOCITY_UNIT)
    cues[11] = excess
    cues[12] = abs(excess)
