"""`Texture`: notes reduced to what the separation of voices may look at, which is pitch and time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from melograph._util.arrays import Array, changes

# A texture has as many main voices as sound together at this share of its onsets. More are a passing thickening.
_MAIN_SHARE = 0.04


@dataclass(frozen=True, eq=False)
class Texture:
    """Notes by onset, then from the top down, then from the shortest. A *step* is one distinct onset.

    Attributes
    ----------
    pitch : array of int, shape (notes,)
    onset, end : array of float, shape (notes,)
        In any one unit of time. A note can follow another in a voice if it begins at or after the other's end.

    Examples
    --------
    >>> texture, _ = Texture.of(np.array([48, 64, 65]), np.array([0, 0, 1]), np.array([2, 1, 2]))
    >>> texture.pitch.tolist(), texture.release.tolist(), texture.thickness.tolist()
    ([64, 48, 65], [1, 2, 2], [2, 2])
    """

    pitch: Array
    onset: Array
    end: Array

    @classmethod
    def of(cls, pitch: Array, onset: Array, end: Array) -> tuple[Texture, Array]:
        """The texture of notes in any order, and for each of its notes the row that it came from."""
        order = np.lexsort((end, -pitch, onset))
        unsorted = cls(pitch.astype(np.int64), onset.astype(np.float64), end.astype(np.float64))
        return unsorted[order], order

    def __len__(self) -> int:
        return len(self.pitch)

    def __getitem__(self, notes: Array | slice) -> Texture:
        return Texture(self.pitch[notes], self.onset[notes], self.end[notes])

    @cached_property
    def times(self) -> Array:
        """The time of each step."""
        times: Array = self.onset[changes(self.onset)]
        return times

    @cached_property
    def start(self) -> Array:
        """The step at which each note begins."""
        start: Array = np.cumsum(changes(self.onset)) - 1
        return start

    @cached_property
    def release(self) -> Array:
        """The first step at which each note sounds no more. Even a note of no length fills its own step."""
        release: Array = np.maximum(np.searchsorted(self.times, self.end), self.start + 1)
        return release

    @cached_property
    def thickness(self) -> Array:
        """How many notes sound at each step."""
        size = len(self.times) + 1
        change = np.bincount(self.start, minlength=size) - np.bincount(self.release, minlength=size)
        return np.cumsum(change)[:-1]

    @cached_property
    def main_voices(self) -> int:
        """The number of voices, leaving aside rare thick chords."""
        return int(np.quantile(self.thickness, 1 - _MAIN_SHARE, method="higher"))
