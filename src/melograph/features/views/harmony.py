"""Views of a line against the notes that sound with it."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from melograph._util.arrays import Array
from melograph.corpus.sounding import lowest_pitches, sounding_at
from melograph.features.views.view import UNDEFINED, Figures, View, register

if TYPE_CHECKING:
    from melograph.features.lines import Lines

_SILENCE = 128  # above every MIDI pitch
# A pedal point counts under this many notes and no more, which bounds the work.
_LONGEST_PEDAL = 32


def _over_bass(lines: Lines) -> Array:
    bass = np.full(len(lines), _SILENCE)
    # The top lines of all pieces at once, then their second lines, and so on: each has other notes beside it.
    for number in range(int(lines.numbers.max(initial=0)) + 1):
        events = np.flatnonzero(lines.numbers == number)
        bass[events] = _lowest_other_pitch(lines, lines.rows[events])
    return np.where(bass == _SILENCE, UNDEFINED, (lines.pitch - bass) % 12)


def _lowest_other_pitch(lines: Lines, rows: Array) -> Array:
    """At the onset of each of these notes, which are in order of time, the lowest pitch of the corpus's others."""
    notes = lines.corpus.notes
    starts = lines.corpus.moments()
    others = np.delete(np.arange(len(notes)), rows)
    ends = starts[others] + notes["duration"][others]
    sounding, places = sounding_at(starts[rows], starts[others], ends, most=_LONGEST_PEDAL)
    return lowest_pitches(places, notes["pitch"][others][sounding], len(rows), _SILENCE)


register(
    View(
        name="over-bass",
        meaning="semitones above the lowest other note that sounds, without octaves",
        values=_over_bass,
        alphabet=range(12),
        figures=Figures("semitones over the bass", lengths=(1, 2, 3)),
    )
)
