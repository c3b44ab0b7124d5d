"""The plainest views: pitches, degrees of the key, and intervals."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from melograph._util.arrays import Array
from melograph.features.views.view import (
    NO_NOTE,
    Expectation,
    Figures,
    View,
    every_note,
    register,
    semitones_from,
    signed,
)
from melograph.theory.pitches import DEGREE_NAMES, nearest_spelling, pitch_name, spelling_name

if TYPE_CHECKING:
    from melograph.features.lines import Lines
    from melograph.features.melodies import Melodies

# Every interval between two MIDI pitches.
INTERVALS = range(-127, 128)


def notes_back(lines: Lines | Melodies, count: int) -> Array:
    """For each note, the row of the note so many before it in its line, or `NO_NOTE`."""
    position = lines.position
    return np.where(position >= count, np.arange(-count, len(position) - count), NO_NOTE)


def _degree(lines: Lines) -> Array:
    from melograph.tonality.home import home_keys

    tonic = home_keys(lines.corpus)["tonic"].fill_null(0).to_numpy()
    degree: Array = (lines.pitch - tonic[lines.owners]) % 12
    return degree


def _local_degree(lines: Lines) -> Array:
    from melograph.tonality.hearing import local_keys

    keys, _ = local_keys(lines.corpus)
    degree: Array = (lines.pitch - keys[lines.rows]) % 12
    return degree


register(
    View(
        name="pitch",
        meaning="the MIDI pitch",
        values=lambda lines: lines.pitch,
        alphabet=range(128),
        display=pitch_name,
        events=every_note,
        spelled=pitch_name,
        transposes=True,
        pitch_only=True,
        expectation=Expectation("zero", long=6, short=12),
    )
)
register(
    View(
        name="pitch-class",
        meaning="the pitch without its octave; 0 is C",
        values=lambda lines: lines.pitch % 12,
        alphabet=range(12),
        display=lambda value: spelling_name(nearest_spelling(value)),
        events=every_note,
        spelled=lambda _, spelling: spelling_name(spelling),
        transposes=True,
        octave_free=True,
        pitch_only=True,
    )
)
DEGREE = register(
    View(
        name="degree",
        meaning="semitones above the home tonic, without octaves",
        values=_degree,
        alphabet=range(12),
        display=DEGREE_NAMES.__getitem__,
        events=every_note,
        transposes=True,
        octave_free=True,
        uses_home_key=True,
        pitch_only=True,  # as the predictor has it: its tonic is judged from the pitches so far
        expectation=Expectation("tonic", long=5, short=2),
    )
)
register(
    View(
        name="local-degree",
        meaning="semitones above the tonic of the local key, without octaves",
        values=_local_degree,
        alphabet=range(12),
        display=DEGREE_NAMES.__getitem__,
        events=every_note,
        transposes=True,
        octave_free=True,
    )
)
INTERVAL = register(
    View(
        name="interval",
        meaning="semitones from the note before",
        values=lambda lines: semitones_from(lines, notes_back(lines, 1)),
        alphabet=INTERVALS,
        display=signed,
        pitch_only=True,
        figures=Figures("intervals", lengths=(1, 2, 3, 4, 5), reach=1, limit=24),
        expectation=Expectation(lambda melodies: notes_back(melodies, 1), long=7, short=8),
    )
)
