"""Views: ways to name a pitch. Each is the pitch less a reference, so it can name unheard pitches too."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from melograph.core.arrays import Array
from melograph.sequences.lines import Lines
from melograph.sequences.tonic import tonics


@dataclass(frozen=True)
class View:
    """`melodic` views refer to an earlier note: they need single notes, and give a line's first no name."""

    reference: Callable[[Lines], Array]
    octave_free: bool = False
    melodic: bool = False

    def name(self, pitch: Array, reference: Array) -> Array:
        difference: Array = pitch - reference
        return difference % 12 if self.octave_free else difference

    def of(self, lines: Lines) -> Array:
        return self.name(lines.pitch, self.reference(lines))


def _zero(lines: Lines) -> Array:
    return np.zeros(len(lines), np.int64)


def _tonic(lines: Lines) -> Array:
    tonic: Array = tonics(lines.corpus)["tonic"].fill_null(0).to_numpy()[lines.owners]
    return tonic


def _local_tonic(lines: Lines) -> Array:
    from melograph.sequences.tracker import shipped_tracker

    tonic: Array = shipped_tracker().track(lines.corpus)[0][lines.rows] % 12
    return tonic


def _previous(lines: Lines) -> Array:
    return np.where(lines.new_line, lines.pitch, np.roll(lines.pitch, 1))


VIEWS = {
    "pitch": View(_zero),
    "pitch-class": View(_zero, octave_free=True),
    "degree": View(_tonic, octave_free=True),
    "local-degree": View(_local_tonic, octave_free=True),
    "interval": View(_previous, melodic=True),
}
# The views whose symbols are notes, and so have a spelling.
PITCH_VIEWS = ("pitch", "pitch-class")
