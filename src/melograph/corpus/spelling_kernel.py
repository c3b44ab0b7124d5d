"""The loops of `spelling_model.py`. Notes come by piece, onset and pitch, and `offsets` say where each piece begins.

The shipped weights depend on the cues: after a change, run `scripts/fit_spelling.py`.
"""

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel

# The centre of a passage lies at most so many fifths from that of its piece.
_REACH = 9
_PLACES = 2 * _REACH + 1
# The centre may move only between blocks of whole chords with at least so many notes, which saves time.
_BLOCK_NOTES = 4

# A note's context is so many notes on either side. In its three profiles their weights halve at these distances.
_CONTEXT = 48
_FADING = 0.5 ** (np.arange(_CONTEXT + 1)[:, None] / np.array([2.0, 7.0, 30.0]))
# Notes within a fourth may be its melodic neighbours.
_NEAR = 5
_NEAR_PITCHES = 2 * _NEAR + 1
# The centre is also looked up so many notes away, since it is least sure where it moves.
_CENTRE_DISTANCES = (-40, -14, -5, 5, 14, 40)
# Times that differ by less than a note's length over this are the same to it, so that played notes do as well.
_TOLERANCE_DIVISOR = 8

# Where each group of cues begins. Pitch classes are counted up from the note's own.
_OWN_PLACE = 0
_CHORD = 12
_DURING = 24
_BASS = 36
_WHOLE_PIECE = 48
_CENTRES = 60
_IS_TOP = _CENTRES + len(_CENTRE_DISTANCES)
_BEFORE = _IS_TOP + 1
# Each side has three profiles, how soon each near pitch comes, and whether it adjoins the note.
_SOONEST = 36
_ADJOINING = _SOONEST + _NEAR_PITCHES
_SIDE_CUES = _ADJOINING + _NEAR_PITCHES
_AFTER = _BEFORE + _SIDE_CUES
N_CUES = _AFTER + _SIDE_CUES


@helper
def _likeliest_home(fifths: Array, fit: Array, scores: Array) -> int:
    """The centre, from 0 to 11, that suits all these notes best."""
    for centre in range(12):
        scores[centre] = 0
    for place in fifths:
        for centre in range(12):
            scores[centre] += fit[place, centre]
    home = 0
    for centre in range(12):
        if scores[centre] > scores[home]:
            home = centre
    return home


@helper
def _spread(scores: Array, moved: Array, move_cost: float, fifth_cost: float) -> None:
    """Let the best score of each place be that of staying there, or of moving there from any other."""
    best = -np.inf
    for place in range(_PLACES):
        best = max(best - fifth_cost, scores[place])
        moved[place] = best
    for place in range(_PLACES - 1, -1, -1):
        best = max(best - fifth_cost, scores[place])
        scores[place] = max(scores[place], max(moved[place], best) - move_cost)


@helper
def _came_from(scores: Array, place: int, move_cost: float, fifth_cost: float) -> int:
    origin = place
    best = scores[place]
    for other in range(_PLACES):
        score = scores[other] - move_cost - fifth_cost * abs(other - place)
        if score > best:
            best = score
            origin = other
    return origin


@kernel
def local_centres(
    offsets: Array, onset: Array, fifths: Array, profile: Array, costs: Array, longest: int
) -> Array:
    """Each note's centre on the line of fifths, by the Viterbi algorithm.

    Parameters
    ----------
    fifths : array of int, shape (notes,)
        Each note's place on the circle of fifths, from 0 to 11.
    profile : array of float, shape (12,)
        The log probability of a note so many fifths above the centre.
    costs : array of float, shape (3,)
        Of a move of the centre, of each fifth that it moves, and of each note at each fifth from the piece's centre.
    longest : int
        The most notes that a piece has.
    """
    move_cost, fifth_cost, away_cost = costs
    home_fit = np.empty((12, 12))
    fit = np.empty((12, _PLACES))
    for place in range(12):
        for centre in range(12):
            home_fit[place, centre] = profile[(place - centre) % 12]
        for centre in range(-_REACH, _REACH + 1):
            fit[place, centre + _REACH] = profile[(place - centre) % 12] - away_cost * abs(centre)

    centres = np.empty(len(fifths), np.int64)
    most_blocks = longest // _BLOCK_NOTES + 1
    history = np.empty((most_blocks, _PLACES))
    bounds = np.empty(most_blocks + 1, np.int64)
    scores = np.empty(_PLACES)
    moved = np.empty(_PLACES)
    for piece in range(len(offsets) - 1):
        stop = offsets[piece + 1]
        bounds[0] = offsets[piece]
        home = _likeliest_home(fifths[bounds[0] : stop], home_fit, scores)
        # A piece is taken to come from its own centre and to go back there.
        scores[:] = -np.inf
        scores[_REACH] = 0
        blocks = 0
        for note in range(bounds[0], stop):
            if note == bounds[blocks]:
                _spread(scores, moved, move_cost, fifth_cost)
            from_home = (fifths[note] - home) % 12
            for place in range(_PLACES):
                scores[place] += fit[from_home, place]
            if note + 1 == stop or (
                note + 1 - bounds[blocks] >= _BLOCK_NOTES and onset[note + 1] > onset[note]
            ):
                for place in range(_PLACES):
                    history[blocks, place] = scores[place]
                blocks += 1
                bounds[blocks] = note + 1
        place = _REACH
        for block in range(blocks - 1, -1, -1):
            place = _came_from(history[block], place, move_cost, fifth_cost)
            centres[bounds[block] : bounds[block + 1]] = home + place - _REACH
    return centres


@helper
def _add_side(cues: Array, note: int, limit: int, way: int, onset: Array, end: Array, pitch: Array) -> int:
    """Describe the notes before (`way` is -1) or after (1), short of row `limit`. Returns the lowest that sounds."""
    side = _AFTER if way > 0 else _BEFORE
    tolerance = (end[note] - onset[note]) // _TOLERANCE_DIVISOR
    lowest = pitch[note]
    distance = 0
    for other in range(note + way, limit, way):
        interval = pitch[other] - pitch[note]
        pitch_class = interval % 12
        is_struck_with = abs(onset[other] - onset[note]) <= tolerance
        if is_struck_with or (way < 0 and end[other] > onset[note] + tolerance):
            cues[_CHORD + pitch_class] = 1
            lowest = min(lowest, pitch[other])
            if interval > 0:
                cues[_IS_TOP] = 0
        elif way > 0 and onset[other] < end[note] - tolerance:
            cues[_DURING + pitch_class] = 1
        if is_struck_with:
            continue
        for scale in range(3):
            cues[side + 12 * scale + pitch_class] += _FADING[distance, scale]
        if abs(interval) <= _NEAR:
            soonest = side + _SOONEST + _NEAR + interval
            cues[soonest] = max(cues[soonest], _FADING[distance, 1])
            gap = onset[other] - end[note] if way > 0 else onset[note] - end[other]
            if abs(gap) <= 2 * tolerance:
                cues[side + _ADJOINING + _NEAR + interval] = 1
        distance += 1
    for cue in range(side, side + _SOONEST):
        cues[cue] = np.sqrt(cues[cue])
    return int(lowest)


@kernel
def cues_of(
    notes: Array,
    owners: Array,
    offsets: Array,
    onset: Array,
    end: Array,
    pitch: Array,
    plain: Array,
    centres: Array,
    profiles: Array,
) -> Array:
    """Shape (len(notes), N_CUES): what surrounds some notes, as seen from each.

    `plain` is every note's spelling nearest to its centre, and `profiles` say how much each piece uses each pitch class.
    """
    table = np.zeros((len(notes), N_CUES), np.float32)
    for row, note in enumerate(notes):
        cues = table[row]
        first = offsets[owners[note]]
        stop = offsets[owners[note] + 1]
        cues[_OWN_PLACE + (plain[note] - centres[note]) % 12] = 1
        for interval in range(12):
            cues[_WHOLE_PIECE + interval] = profiles[owners[note], (pitch[note] + interval) % 12]
        for place, distance in enumerate(_CENTRE_DISTANCES):
            centre = centres[min(max(note + distance, first), stop - 1)]
            cues[_CENTRES + place] = (centre - centres[note]) / 3
        cues[_IS_TOP] = 1
        lowest_before = _add_side(cues, note, max(note - _CONTEXT, first) - 1, -1, onset, end, pitch)
        lowest_after = _add_side(cues, note, min(note + _CONTEXT + 1, stop), 1, onset, end, pitch)
        cues[_BASS + (min(lowest_before, lowest_after) - pitch[note]) % 12] = 1
    return table


@kernel
def evenly_chosen(groups: Array, sizes: Array, most: int) -> Array:
    """True for at most `most` rows of each group, evenly spread. `sizes` are those of the groups."""
    chosen = np.zeros(len(groups), np.bool_)
    credit = np.zeros(len(sizes), np.int64)
    for row, group in enumerate(groups):
        credit[group] += most
        if 2 * credit[group] >= sizes[group]:
            credit[group] -= sizes[group]
            chosen[row] = True
    return chosen
