"""Walking a graph without copying long runs, and placing degrees in a register, compiled."""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel

# A run of intervals, modulo the octave, is a number in base 12. This many fit in 63 bits.
LONGEST_RUN = 17
# Each retreat from one wall goes a note further back. After this many, a fresh start is likelier to succeed.
_MOST_RETREATS = 40
# Adding the golden ratio again and again spreads a draw evenly, so each retreat tries something else.
_GOLDEN = 0.6180339887
_JUST_UNDER_ONE = 1 - 1e-9
# How far each note's octave is drawn from the last pitch toward the middle of the range, so that no walk drifts off.
_PULL_TO_MIDDLE = 0.15
_NO_EDGE = -1


class Steps(NamedTuple):
    """A graph to walk. Node n's edges are `offsets[n]:offsets[n + 1]` of `targets` and `weights`."""

    offsets: Array
    targets: Array
    weights: Array
    pitch_classes: Array


@helper
def _is_copied(copied: Array, run: int) -> bool:
    """Whether a run is among the sorted codes."""
    low = 0
    high = len(copied)
    while low < high:
        middle = (low + high) // 2
        if copied[middle] < run:
            low = middle + 1
        else:
            high = middle
    return bool(low < len(copied) and copied[low] == run)


@helper
def _draw_edge(
    steps: Steps, node: int, chances: Array, draw: float, run_so_far: int, copied: Array, may_copy: bool
) -> int:
    """One of a node's edges, by their `chances` and a uniform `draw`, that makes no copied run; or `_NO_EDGE`."""
    first = steps.offsets[node]
    stop = steps.offsets[node + 1]
    while True:
        total = 0.0
        for edge in range(first, stop):
            total += chances[edge]
        if not total > 0:
            return _NO_EDGE

        chosen: int = first
        passed = 0.0
        while chosen < stop - 1 and passed + chances[chosen] <= draw * total:
            passed += chances[chosen]
            chosen += 1
        step = (steps.pitch_classes[steps.targets[chosen]] - steps.pitch_classes[node]) % 12
        if may_copy or not _is_copied(copied, run_so_far * 12 + step):
            return chosen

        # Where the draw fell within the refused edge is a fresh uniform number.
        draw = min((draw * total - passed) / chances[chosen], _JUST_UNDER_ONE)
        chances[chosen] = 0.0


@kernel
def walk(
    steps: Steps, start: int, prospects: Array, copied: Array, cap: int, draws: Array, out: Array
) -> bool:
    """Fill `out` with pitch classes. At a wall the walk backs up and tries again; False if that keeps failing.

    Parameters
    ----------
    steps : Steps
    start : int
        The first node.
    prospects : array of float, shape (horizon, nodes)
        Row r weighs the nodes when r notes remain. The last row serves for all earlier notes.
    copied : array of int
        The sorted codes of the runs of `cap` intervals that must not occur.
    cap : int
        At least 1.
    draws : array of float, shape (notes,)
        Uniform, from 0 to 1.
    out : array of int, shape (notes,)
    """
    nodes = np.empty(len(out), np.int64)
    runs = np.zeros(len(out), np.int64)  # the code of the last `cap - 1` intervals
    chances = np.empty(len(steps.targets))
    n_runs = 12 ** (cap - 1)
    nodes[0] = start
    out[0] = steps.pitch_classes[start]

    note = 1
    furthest = 1
    all_retreats = 0
    retreats_here = 0
    while note < len(out):
        node = nodes[note - 1]
        remaining = min(len(out) - 1 - note, len(prospects) - 1)
        for edge in range(steps.offsets[node], steps.offsets[node + 1]):
            chances[edge] = steps.weights[edge] * prospects[remaining, steps.targets[edge]]
        draw = (draws[note] + _GOLDEN * all_retreats) % 1
        chosen = _draw_edge(steps, node, chances, draw, runs[note - 1], copied, note < cap)

        if chosen != _NO_EDGE:
            nodes[note] = steps.targets[chosen]
            out[note] = steps.pitch_classes[nodes[note]]
            runs[note] = (runs[note - 1] * 12 + (out[note] - out[note - 1]) % 12) % n_runs
            if note > furthest:
                furthest = note
                retreats_here = 0
            note += 1
        elif retreats_here < _MOST_RETREATS:
            note = max(note - 1 - retreats_here, 1)
            all_retreats += 1
            retreats_here += 1
        else:
            return False
    return True


@kernel
def in_register(classes: Array, first: int, low: int, high: int) -> Array:
    """Each pitch class at the octave nearest the last pitch within the range, with a slight pull to its middle.

    The first is put nearest to `first`. All are MIDI pitches.
    """
    pitches = np.empty(len(classes), np.int64)
    middle = (low + high) / 2
    last = first
    for note in range(len(classes)):
        aim = (1 - _PULL_TO_MIDDLE) * last + _PULL_TO_MIDDLE * middle
        pitch = low + (classes[note] - low) % 12
        while pitch + 12 <= high and abs(pitch + 12 - aim) < abs(pitch - aim):
            pitch += 12
        pitches[note] = pitch
        last = pitch
    return pitches
