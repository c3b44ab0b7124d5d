"""Walking a graph, placing degrees in a register, and telling copied runs, compiled."""

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel

# A run of intervals, modulo the octave, is a number in base 12. This many fit in 63 bits.
LONGEST_RUN = 17
_MOST_RETREATS = 40


@helper
def _is_copied(copied: Array, run: int) -> bool:
    low, high = 0, len(copied)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if copied[middle] < run else (low, middle)
    return bool(low < len(copied) and copied[low] == run)


@kernel
def walk(
    edge_offsets: Array, targets: Array, weights: Array, degree: Array, prospects: Array,
    copied: Array, cap: int, luck: Array, start: int, out: Array,
) -> bool:  # fmt: skip
    """Fill `out` with degrees, starting at a node. At a wall it backs up and tries again; False if that keeps failing.

    Row r of `prospects` weighs the nodes when r notes remain; the last row serves for all earlier notes.
    """
    nodes, runs, chances = np.empty(len(out), np.int64), np.zeros(len(out), np.int64), np.empty(len(targets))
    nodes[0], out[0], modulus = start, degree[start], 12 ** (cap - 1)
    i = furthest = 1
    setbacks = stuck = 0
    while i < len(out):
        first, stop = edge_offsets[nodes[i - 1]], edge_offsets[nodes[i - 1] + 1]
        row, total = min(len(out) - 1 - i, len(prospects) - 1), 0.0
        for e in range(first, stop):
            chances[e] = weights[e] * prospects[row, targets[e]]
            total += chances[e]
        left, found = (luck[i] + 0.6180339887 * setbacks) % 1, False
        while total > 0 and not found:
            e, passed = first, 0.0
            while e < stop - 1 and passed + chances[e] <= left * total:
                e, passed = e + 1, passed + chances[e]
            nodes[i], out[i] = targets[e], degree[targets[e]]
            runs[i] = runs[i - 1] % modulus * 12 + (out[i] - out[i - 1]) % 12
            found = i < cap or not _is_copied(copied, runs[i])
            if not found:  # where the draw fell within the refused edge is a fresh uniform number
                left, chances[e], total = min((left * total - passed) / chances[e], 1 - 1e-9), 0.0, 0.0
                for other in range(first, stop):
                    total += chances[other]
        if found:
            i, furthest, stuck = i + 1, max(furthest, i), stuck * (i <= furthest)
        elif stuck < _MOST_RETREATS:
            i, setbacks, stuck = max(i - 1 - stuck, 1), setbacks + 1, stuck + 1
        else:
            return False
    return True


@kernel
def in_register(classes: Array, first: int, low: int, high: int) -> Array:
    """Each pitch class at the octave nearest the last pitch within the range, with a slight pull to its middle."""
    pitches, last, middle = np.empty(len(classes), np.int64), first, (low + high) / 2
    for i in range(len(classes)):
        aim, best = 0.85 * last + 0.15 * middle, low + (classes[i] - low) % 12
        while best + 12 <= high and abs(best + 12 - aim) < abs(best - aim):
            best += 12
        pitches[i] = last = best
    return pitches
