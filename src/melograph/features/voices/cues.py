"""What the network is shown: the links worth considering, and numbers that describe each note and each link.

Pitches enter only as differences and times only as ratios, so neither key nor tempo changes a cue.
The shipped weights depend on everything here: after a change, run `scripts/fit_voices.py`.
"""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import kernel
from melograph.features.voices.texture import Texture

# A note's predecessor is sought among so many notes before it, which reaches across a rest of several bars.
_LOOK_BACK = 256
# So many candidates are kept at most, and none whose rough cost exceeds the best one's by more than the margin.
_MOST_CANDIDATES = 10
_COST_MARGIN = 4.0
# The rough cost of a link, for each semitone and for the logarithm of the steps that it rests.
_SEMITONE_COST = 0.2
_REST_COST = 1.0
# A note that another seems to continue at once is unlikely to be followed by a rest. This cost of a rest after it
# falls to nothing as the leap to that other note grows to an octave.
_CONTINUED_COST = 4.0
OCTAVE = 12
# Wider leaps than two octaves are all alike.
WIDEST_LEAP = 24
# The surroundings of a note are so many steps on either side.
_SURROUNDINGS = (4, 24)
# The leap of a note that nothing continues.
_NO_LEAP = 36


class Cues(NamedTuple):
    """The input of the network.

    Attributes
    ----------
    notes : array of float32, shape (notes, note cues)
    above, below : array of int, shape (notes,)
        The next higher and next lower note that sounds at each onset; the note itself if there is none.
    source, target : array of int, shape (links,)
        The earlier and the later note of each candidate link, in order of `target`.
    leap : array of int, shape (links,)
        The link's interval in semitones, counted up from two octaves down.
    links : array of float32, shape (links, link cues)
    """

    notes: Array
    above: Array
    below: Array
    source: Array
    target: Array
    leap: Array
    links: Array


def cues_of(texture: Texture) -> Cues:
    """Describe a texture of a few thousand notes at most."""
    pitch = texture.pitch - texture.pitch[0]
    texture = Texture(pitch, texture.onset, texture.end)
    sounding = _sounding_notes(pitch, texture.start, texture.release, texture.thickness.max())
    leap_in, leap_out = _likely_leaps(pitch, texture.start, texture.release, sounding)
    source, target, cost = _candidates(
        pitch,
        texture.start,
        texture.release,
        np.argsort(texture.release, kind="stable"),
        _REST_COST * np.log1p(np.arange(len(texture.times))),
        _CONTINUED_COST * np.maximum(1 - leap_out / OCTAVE, 0),
    )

    own = np.arange(len(texture))
    chord = sounding[texture.start]
    rank = (chord == own[:, None]).argmax(axis=1)
    last_rank = (sounding[texture.release - 1] == own[:, None]).argmax(axis=1)
    above = chord[own, np.maximum(rank - 1, 0)]
    below = chord[own, np.minimum(rank + 1, texture.thickness[texture.start] - 1)]

    notes = [
        *_place_cues(texture, rank, last_rank, above, below),
        *_time_cues(texture),
        *_register_cues(texture, sounding),
        *_style_cues(texture, above, leap_out),
        np.minimum(leap_in, OCTAVE) / OCTAVE,
        np.minimum(leap_out, OCTAVE) / OCTAVE,
        leap_in == _NO_LEAP,
        leap_out == _NO_LEAP,
    ]
    links = [*_link_cues(texture, sounding, source, target, rank, last_rank), cost / _COST_MARGIN]
    leap = np.clip(pitch[target] - pitch[source], -WIDEST_LEAP, WIDEST_LEAP) + WIDEST_LEAP
    return Cues(_columns(notes, len(own)), above, below, source, target, leap, _columns(links, len(source)))


def _columns(cues: list[Array], rows: int) -> Array:
    table = np.empty((len(cues), rows), np.float32)
    for column, cue in zip(table, cues, strict=True):
        column[:] = cue
    return table.T


def _pulse(texture: Texture) -> float:
    """The usual time between steps, which is the unit of every length."""
    return float(np.median(np.diff(texture.times))) if len(texture.times) > 1 else 1.0


def _lengths(texture: Texture) -> Array:
    """The logarithm of each note's length in pulses, kept within what music has."""
    lengths: Array = np.log(np.clip((texture.end - texture.onset) / _pulse(texture), 1 / 8, 64))
    return lengths


def _place_cues(texture: Texture, rank: Array, last_rank: Array, above: Array, below: Array) -> list[Array]:
    """Where each note lies among those that sound with it, and how many voices are silent meanwhile."""
    pitch = texture.pitch
    thickness = texture.thickness[texture.start]
    last_thickness = texture.thickness[texture.release - 1]
    rank_from_below = thickness - 1 - rank
    silent = texture.main_voices - thickness
    cues = [last_rank / 2, (last_thickness - 1 - last_rank) / 2, (texture.main_voices - last_thickness) / 2]
    for count in (rank, rank_from_below, silent):
        cues += [count / 2, count == 0, count == 1]
    for neighbour in (above, below):
        exists = neighbour != np.arange(len(pitch))
        distance = np.abs(pitch[neighbour] - pitch)
        cues += [
            np.minimum(distance, WIDEST_LEAP) / OCTAVE,
            exists & (distance == 0),
            exists & (distance % OCTAVE == 0),
            exists & (distance <= 4),
            exists & (texture.start[neighbour] == texture.start),
            exists & (texture.end[neighbour] == texture.end),
        ]
    return cues


def _time_cues(texture: Texture) -> list[Array]:
    """How long each note is, and how many notes begin and end when it begins and when it ends."""
    size = len(texture.times) + 1
    struck = np.bincount(texture.start, minlength=size)
    released = np.bincount(texture.release, minlength=size)
    next_time = np.append(texture.times, texture.end.max())[texture.release]
    cues = [
        _lengths(texture),
        np.log(texture.release - texture.start),
        np.log1p(np.maximum(next_time - texture.end, 0) / _pulse(texture)),
    ]
    for step in (texture.start, texture.release):
        cues += [struck[step] / 2, released[step] / 2, np.sign(struck[step] - released[step])]
    return cues


def _running_mean(values: Array, reach: int) -> Array:
    sums = np.append(0, np.cumsum(values))
    places = np.arange(len(values))
    first = np.maximum(places - reach, 0)
    stop = np.minimum(places + reach + 1, len(values))
    mean: Array = (sums[stop] - sums[first]) / (stop - first)
    return mean


def _register_cues(texture: Texture, sounding: Array) -> list[Array]:
    """How high each note is against the top and bottom of its surroundings, and of the whole."""
    steps = np.arange(len(texture.times))
    cues = []
    for edge in (sounding[:-1, 0], sounding[steps, texture.thickness - 1]):
        outline = texture.pitch[edge]
        for reach in (*_SURROUNDINGS, len(steps)):
            cues.append((texture.pitch - _running_mean(outline, reach)[texture.start]) / OCTAVE)
    for reach in _SURROUNDINGS:
        cues.append(texture.main_voices - _running_mean(texture.thickness, reach)[texture.start])
    return cues


def _style_cues(texture: Texture, above: Array, leap_out: Array) -> list[Array]:
    """Habits of the whole, which tell keyboard counterpoint from strings that double, repeat and cross."""
    distance = (texture.pitch[above] - texture.pitch)[above != np.arange(len(texture))]
    pairs = max(len(distance), 1)
    shares = [
        np.count_nonzero(distance == 0) / pairs,
        np.count_nonzero(distance == OCTAVE) / pairs,
        np.mean(leap_out == 0),
        np.mean(leap_out == _NO_LEAP),
        len(texture) / texture.thickness.sum(),
    ]
    return [*(3 * np.sqrt(np.array(shares)) - 1), np.array(min(texture.main_voices, 6) - 3)]


def _link_cues(
    texture: Texture, sounding: Array, source: Array, target: Array, rank: Array, last_rank: Array
) -> list[Array]:
    """How far each link leaps, how long it rests, and which other voices it would cross."""
    leap = texture.pitch[target] - texture.pitch[source]
    rest = np.maximum(texture.onset[target] - texture.end[source], 0) / _pulse(texture)
    steps_between = texture.start[target] - texture.release[source]
    lengths = _lengths(texture)
    length_ratio = lengths[target] - lengths[source]
    rank_change = rank[target] - last_rank[source]
    growth = texture.thickness[texture.start[target]] - texture.thickness[texture.release[source] - 1]
    crossings = _crossings(texture.pitch, texture.start, texture.release, sounding, source, target)
    return [
        np.clip(leap, -_NO_LEAP, _NO_LEAP) / OCTAVE,
        np.log1p(np.abs(leap)) - 1,
        np.log1p(rest),
        rest == 0,
        np.log1p(steps_between),
        steps_between == 0,
        np.abs(length_ratio),
        np.abs(length_ratio) < 0.1,
        rank_change,
        rank_change == 0,
        growth - rank_change,
        growth == rank_change,
        *crossings.T,
    ]


@kernel
def _sounding_notes(pitch: Array, start: Array, release: Array, width: int) -> Array:
    """Shape (steps + 1, width): the notes that sound at each step from the top down, and then -1."""
    sounding = np.full((start[-1] + 2, width), -1, np.int64)
    count = np.zeros(len(sounding), np.int64)
    for note in range(len(pitch)):
        for step in range(start[note], release[note]):
            place = count[step]
            while place > 0 and pitch[sounding[step, place - 1]] < pitch[note]:
                sounding[step, place] = sounding[step, place - 1]
                place -= 1
            sounding[step, place] = note
            count[step] += 1
    return sounding


@kernel
def _likely_leaps(pitch: Array, start: Array, release: Array, sounding: Array) -> tuple[Array, Array]:
    """The semitones into and out of each note, if at each step the closest ending and beginning notes pair off."""
    leap_in = np.full(len(pitch), _NO_LEAP)
    leap_out = np.full(len(pitch), _NO_LEAP)
    for step in range(1, len(sounding) - 1):
        while True:
            closest = _NO_LEAP
            source = target = -1
            for old in sounding[step - 1]:
                if old < 0 or release[old] != step or leap_out[old] != _NO_LEAP:
                    continue
                for new in sounding[step]:
                    is_open = new >= 0 and start[new] == step and leap_in[new] == _NO_LEAP
                    if is_open and abs(pitch[new] - pitch[old]) < closest:
                        closest = abs(pitch[new] - pitch[old])
                        source = old
                        target = new
            if source < 0:
                break
            leap_out[source] = closest
            leap_in[target] = closest
    return leap_in, leap_out


@kernel
def _candidates(
    pitch: Array, start: Array, release: Array, by_release: Array, rest_cost: Array, continued_cost: Array
) -> tuple[Array, Array, Array]:
    """The source, target and rough cost of the links into each note that are worth the network's time.

    `by_release` sorts the notes. `rest_cost` is for a rest of so many steps, and `continued_cost` for any after a note.
    """
    source = np.empty(len(pitch) * _MOST_CANDIDATES, np.int64)
    target = np.empty_like(source)
    costs = np.empty(len(source))
    released = 0
    first = 0
    for note in range(len(pitch)):
        while release[by_release[released]] <= start[note]:
            released += 1
        # The best so far are kept in order, from `first` to `stop`.
        stop = first
        for earlier in by_release[max(released - _LOOK_BACK, 0) : released][::-1]:
            rest = start[note] - release[earlier]
            cost = _SEMITONE_COST * abs(pitch[note] - pitch[earlier]) + rest_cost[rest]
            if rest > 0:
                cost += continued_cost[earlier]
            if stop - first == _MOST_CANDIDATES:
                if cost >= costs[stop - 1]:
                    continue
                stop -= 1
            place = stop
            while place > first and costs[place - 1] > cost:
                costs[place] = costs[place - 1]
                source[place] = source[place - 1]
                place -= 1
            costs[place] = cost
            source[place] = earlier
            stop += 1
        while stop > first and costs[stop - 1] > costs[first] + _COST_MARGIN:
            stop -= 1
        target[first:stop] = note
        first = stop
    return source[:first], target[:first], costs[:first]


@kernel
def _crossings(
    pitch: Array, start: Array, release: Array, sounding: Array, source: Array, target: Array
) -> Array:
    """Shape (links, 3): how many other notes lie within each link's leap.

    They are those held while the target begins, those that begin with it, and those that last sounded with the source.
    """
    counts = np.zeros((len(source), 3), np.float32)
    for link in range(len(source)):
        low = min(pitch[source[link]], pitch[target[link]])
        high = max(pitch[source[link]], pitch[target[link]])
        step = start[target[link]]
        for other in sounding[step]:
            if other >= 0 and low < pitch[other] < high:
                counts[link, int(start[other] == step)] += 1
        for other in sounding[release[source[link]] - 1]:
            if other >= 0 and low < pitch[other] < high:
                counts[link, 2] += 1
    return counts
