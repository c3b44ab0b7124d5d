"""`Melodies`: lines of single notes with their rhythm and key, apart from any corpus, as a saved predictor has them."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from melograph._util.arrays import Array, Ragged, changes, offsets_of, ranges
from melograph.choices import LinesName
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import PHRASE_END
from melograph.features.lines import Lines, lines_named
from melograph.features.rhythm import GRID, Rhythm
from melograph.notices import Notice, tell
from melograph.theory.pitches import MAJOR_MODES

COLUMNS = ("pitch", "onset", "duration", "in_bar", "bar_length", "beat_length", "phrase_end", "key")
# A stated key is its tonic plus one of these, or `NO_KEY`.
MAJOR = 0
MINOR = 12
EITHER_MODE = 24
NO_KEY = -1
_FREE_METRE_COUNT = 4  # a bar of free metre is taken to have four units


@dataclass(frozen=True, eq=False)
class Melodies:
    """Lines of single notes.

    Attributes
    ----------
    ids : Series of str
        The piece of each melody. The parts of one piece share an id, and lie together.
    notes : Ragged
        The `COLUMNS` of each melody's notes. Times are in `GRID` units, 96 to a quarter note, and `in_bar` is the
        time since the downbeat.
    """

    ids: pl.Series
    notes: Ragged

    @classmethod
    def of(cls, lines: Lines) -> Melodies:
        """From lines that have no chords."""
        corpus = lines.corpus
        metre = corpus.metre(lines.rows)
        quarters = {
            "onset": corpus.quarters("onset", lines.rows),
            "duration": corpus.quarters("duration", lines.rows),
            "in_bar": metre.offset,
            "bar_length": 4 * np.where(metre.count > 0, metre.count, _FREE_METRE_COUNT) / metre.unit,
            "beat_length": metre.beat_length,
        }
        columns = {name: np.rint(values * GRID) for name, values in quarters.items()}
        columns["pitch"] = lines.pitch
        columns["phrase_end"] = corpus.notes["flags"][lines.rows] & PHRASE_END > 0
        columns["key"] = _stated_keys(corpus)[lines.owners]

        starts = np.flatnonzero(lines.new_line)
        notes = Ragged(
            np.append(starts, len(lines)), {name: columns[name].astype(np.int64) for name in COLUMNS}
        )
        return cls(corpus.pieces["piece"][lines.owners[starts]], notes)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, melodies: Array) -> Melodies:
        return Melodies(self.ids[melodies], self.notes.take(melodies))

    def __add__(self, other: Melodies) -> Melodies:
        return Melodies(pl.concat([self.ids, other.ids]), Ragged.concat([self.notes, other.notes]))

    @cached_property
    def position(self) -> Array:
        """How many notes of its melody come before each note."""
        position: Array = np.arange(len(self.notes)) - self.notes.offsets[self.notes.owners]
        return position

    @cached_property
    def rhythm(self) -> Rhythm:
        """What is known of each note without any pitch."""
        return Rhythm(self.notes, self.position)

    def rows(self, melodies: Array) -> Array:
        """The rows of the notes of some melodies."""
        starts = self.notes.offsets[melodies]
        return ranges(starts, self.notes.offsets[melodies + 1] - starts)

    def stretches(self, melodies: ArrayLike, starts: ArrayLike, stops: ArrayLike) -> Melodies:
        """A melody for each of these, of its notes from a start up to a stop. The three are broadcast together."""
        chosen, first, stop = np.broadcast_arrays(np.atleast_1d(melodies), starts, stops)
        rows = ranges(self.notes.offsets[chosen] + first, stop - first)
        return Melodies(self.ids[chosen], Ragged(offsets_of(stop - first), self.notes.gather(rows)))

    @cached_property
    def fingerprints(self) -> list[bytes]:
        """For each melody, bytes that are equal for melodies with the same pitches, in any key."""
        pitch = self.notes["pitch"]
        first_pitch = pitch[np.arange(len(pitch)) - self.position]
        relative = (pitch - first_pitch).astype(np.int8).tobytes()
        return [relative[start:stop] for start, stop in pairwise(self.notes.offsets.tolist())]

    @cached_property
    def by_fingerprint(self) -> dict[bytes, list[int]]:
        """The melodies that have each fingerprint."""
        found = defaultdict(list)
        for melody, fingerprint in enumerate(self.fingerprints):
            found[fingerprint].append(melody)
        return dict(found)

    @cached_property
    def siblings(self) -> list[range]:
        """For each melody, all the melodies of its piece."""
        starts = np.flatnonzero(changes(self.ids.rle_id().to_numpy())).tolist()
        pieces = (range(start, stop) for start, stop in pairwise([*starts, len(self)]))
        return [piece for piece in pieces for _ in piece]


def _stated_keys(corpus: Corpus) -> Array:
    mode = pl.col("mode")
    shift = (
        pl.when(mode.is_null()).then(EITHER_MODE).when(mode.is_in(MAJOR_MODES)).then(MAJOR).otherwise(MINOR)
    )
    return corpus.pieces.select((pl.col("tonic") + shift).fill_null(NO_KEY)).to_series().to_numpy()


def melody_lines(corpus: Corpus, name: LinesName | None = None, *, announce: bool = False) -> Lines:
    """Lines of single notes: the melody, or the top of every part.

    With `announce`, a user who chose neither is told of the pieces that have more than their melody.
    """
    corpus.require_notes()
    lines = lines_named(corpus, name or "melody").tops()
    if announce and name is None:
        has_more = np.diff(lines.offsets) < corpus.notes.sizes
        tell(Notice("polyphonic", count=int(has_more.sum())))
    return lines
