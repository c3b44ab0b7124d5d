"""Whether a passage is coming back: how the notes so far agree with those at each earlier distance, compiled.

For each *lag*, in notes, there is a row of *signs* that the note to come answers the one so far before. They tell an
exact return from a sequence and from a variation. The network learns what each is worth.
"""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper

# Two strains of a reel. Longer returns are left to the trees of the piece so far.
N_LAGS = 128

# Four things can agree between two notes. For each there are three signs, which forget at these rates.
_PITCH, _INTERVAL, _SHAPE, _LENGTH = range(0, 12, 3)
_KEPT = (0.0, 0.55, 0.88)
# Then comes an agreement of pitches that bears with a note added or left out, and then what needs no memory.
_ELASTIC = _LENGTH + len(_KEPT)
_N_REMEMBERED = _ELASTIC + 1
_DISTANCE, _AT_START, _SAME_LENGTH, _SAME_NEXT, _SAME_PLACE, _EVEN_BARS, _SAME_ENDING, _BOTH_OPEN = range(
    _N_REMEMBERED, _N_REMEMBERED + 8
)
N_SIGNS = _BOTH_OPEN + 1
_KEPT_ELASTIC = np.float32(0.85)
_COST_OF_A_SLIP = np.float32(0.12)
# Numbers that fade toward 0 become very slow to compute with.
_LEAST_SIGN = np.float32(1e-6)


class Pulse(NamedTuple):
    """The rhythm of each note, as `Rhythm` gives it. It has no rows if the rhythm is not given."""

    onset: Array
    bar: Array
    in_bar: Array
    length: Array
    next_length: Array
    to_phrase_end: Array
    opens: Array


@helper
def _compare(memory: Array, pitch: Array, pulse: Pulse, last: int, n_earlier: int) -> None:
    """Set the note that was `last` heard against each earlier one. Column 0 is for the note just before it."""
    move = pitch[last] - pitch[last - 1] if n_earlier else 0
    for lag in range(min(n_earlier, N_LAGS)):
        # Unsigned, so that Numba does not look for an index that counts from the end.
        other = np.uint64(last - 1 - lag)
        has_move = lag + 1 < n_earlier
        its_move = pitch[other] - pitch[other - np.uint64(has_move)]
        is_varied = (abs(move - its_move) == 1) & (move * its_move > 1)
        memory[_PITCH, lag] = pitch[other] == pitch[last]
        memory[_INTERVAL, lag] = has_move & (move == its_move)
        memory[_SHAPE, lag] = has_move & ((move == its_move) | is_varied)
        if len(pulse.length):
            memory[_LENGTH, lag] = pulse.length[other] == pulse.length[last]


@helper
def _remember(memory: Array, n_lags: int) -> None:
    """Add the latest agreements to the signs that forget slowly."""
    for what in (_PITCH, _INTERVAL, _SHAPE, _LENGTH):
        agrees = memory[what]
        for rate in range(1, len(_KEPT)):
            kept = np.float32(_KEPT[rate])
            sign = memory[what + rate]
            for lag in range(n_lags):
                sign[lag] = max(kept * sign[lag] + (np.float32(1) - kept) * agrees[lag], _LEAST_SIGN)

    elastic = memory[_ELASTIC]
    at_shorter_lag = np.float32(0)
    for lag in range(n_lags):
        before = elastic[lag]
        best = max(before, max(at_shorter_lag, elastic[lag + 1]) - _COST_OF_A_SLIP, _LEAST_SIGN)
        elastic[lag] = _KEPT_ELASTIC * best + (np.float32(1) - _KEPT_ELASTIC) * memory[_PITCH, lag]
        at_shorter_lag = before


@helper
def write_signs(memory: Array, pitch: Array, pulse: Pulse, row: int, position: int, signs: Array) -> None:
    """Take in the note before this row, and fill `signs`, shape (lags, signs), for as many lags as there are.

    `memory`, shape (signs, lags + 1), is carried from note to note.
    """
    if position == 0:
        for sign in range(_N_REMEMBERED):
            for lag in range(N_LAGS + 1):
                memory[sign, lag] = 0
        return
    _compare(memory, pitch, pulse, row - 1, position - 1)
    _remember(memory, min(position - 1, N_LAGS))
    n_lags = min(position, N_LAGS)
    for sign in range(_DISTANCE + 1):
        for lag in range(n_lags):
            signs[lag, sign] = memory[sign, lag]
    for lag in range(n_lags):
        signs[lag, _AT_START] = lag + 1 == position
    for lag in range(n_lags if len(pulse.length) else 0):
        other = np.uint64(row - 1 - lag)
        is_same_place = pulse.in_bar[other] == pulse.in_bar[row]
        n_bars = (pulse.onset[row] - pulse.onset[other]) // pulse.bar[row] if is_same_place else 1
        signs[lag, _SAME_LENGTH] = pulse.length[other] == pulse.length[row]
        signs[lag, _SAME_NEXT] = pulse.next_length[other] == pulse.next_length[row]
        signs[lag, _SAME_PLACE] = is_same_place
        signs[lag, _EVEN_BARS] = ((n_bars % 2 == 0) + (n_bars % 4 == 0)) / 2
        signs[lag, _SAME_ENDING] = pulse.to_phrase_end[other] == pulse.to_phrase_end[row]
        signs[lag, _BOTH_OPEN] = pulse.opens[other] * pulse.opens[row]


def new_memory() -> Array:
    """For `write_signs`, before any note."""
    memory = np.zeros((_DISTANCE + 1, N_LAGS + 1), np.float32)
    memory[_DISTANCE] = 1 / np.sqrt(1 + np.arange(N_LAGS + 1))
    return memory
