"""What played notes need before they form lines: their chords are spread."""

from melograph._util.arrays import Array
from melograph._util.jit import kernel

# The notes of a played chord follow each other within the first time, and all begin within the second.
CHORD_GAP_SECONDS = 0.035
CHORD_SPREAD_SECONDS = 0.105
# Seconds are sums of floats, so equal stretches of time may differ by this much.
_ROUNDING = 1e-9


@kernel
def chord_starts(new_line: Array, new_onset: Array, start: Array, end: Array) -> Array:
    """Join a note to the chord before it if it follows closely and that chord goes on sounding.

    In a fast run each note ends about when the next begins, so a run stays a run.

    `new_line` and `new_onset` mark the first note of a line and of a tick. `start` and `end` are in seconds.
    The result marks the first note of each chord.
    """
    starts = new_onset.copy()
    began = 0.0
    sounds_until = 0.0
    for i in range(len(start)):
        if new_onset[i] and not new_line[i]:
            gap = start[i] - start[i - 1]
            follows_closely = gap <= CHORD_GAP_SECONDS + _ROUNDING
            chord_is_young = start[i] - began <= CHORD_SPREAD_SECONDS + _ROUNDING
            sound_together = sounds_until - start[i] >= gap - _ROUNDING and end[i] > start[i]
            starts[i] = not (follows_closely and chord_is_young and sound_together)
        if starts[i]:
            began = start[i]
            sounds_until = end[i]
        else:
            sounds_until = max(sounds_until, end[i])
    return starts
