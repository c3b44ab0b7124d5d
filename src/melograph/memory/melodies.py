"""`Melodies`: what predictors know of each piece's melody, in flat columns."""

from __future__ import annotations

import logging
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl

from melograph.core.arrays import Array, Ragged, changes, ranges
from melograph.core.choices import LinesName
from melograph.core.pitches import MAJOR_MODES
from melograph.core.seeds import streams
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import PHRASE_END
from melograph.sequences.lines import Lines, lines_named

# Times are in 96ths of a quarter note. `key` is the stated one: 0-11 major, 12-23 minor, 24-35 either, or -1.
GRID = 96
COLUMNS = ("pitch", "onset", "duration", "in_bar", "bar_length", "beat_length", "phrase_end", "key")


@dataclass(frozen=True, eq=False)
class Melodies:
    """Lines of single notes. Each has the id of its piece, so the parts of one piece share an id."""

    ids: pl.Series
    notes: Ragged

    @classmethod
    def of(cls, lines: Lines) -> Melodies:
        corpus, rows = lines.corpus, lines.rows
        metre = corpus.metre(rows)
        times = {
            "onset": corpus.quarters("onset", rows),
            "duration": corpus.quarters("duration", rows),
            "in_bar": metre.offset,
            "bar_length": 4 * np.where(metre.count > 0, metre.count, 4) / metre.unit,
            "beat_length": metre.beat_length,
        }
        shift = pl.when(pl.col("mode").is_null()).then(24).otherwise(12 * ~pl.col("mode").is_in(MAJOR_MODES))
        key = corpus.pieces.select((pl.col("tonic") + shift).fill_null(-1)).to_series().to_numpy()
        columns = {
            "pitch": lines.pitch,
            **{name: np.rint(values * GRID) for name, values in times.items()},
            "phrase_end": corpus.notes["flags"][rows] & PHRASE_END > 0,
            "key": key[lines.owners],
        }
        starts = np.flatnonzero(lines.new_line)
        notes = Ragged(
            np.append(starts, len(lines)), {name: columns[name].astype(np.int64) for name in COLUMNS}
        )
        return cls(corpus.pieces["piece"][lines.owners[starts]], notes)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, pieces: Array) -> Melodies:
        return Melodies(self.ids[pieces], self.notes.take(pieces))

    def __add__(self, other: Melodies) -> Melodies:
        return Melodies(pl.concat([self.ids, other.ids]), Ragged.concat([self.notes, other.notes]))

    @cached_property
    def position(self) -> Array:
        position: Array = np.arange(len(self.notes)) - self.notes.offsets[self.notes.owners]
        return position

    def rows(self, pieces: Array) -> Array:
        return ranges(self.notes.offsets[pieces], self.notes.offsets[pieces + 1] - self.notes.offsets[pieces])

    def shuffled(self, seed: int, purpose: str) -> Array:
        """The pieces in an order that only the seed and their ids decide."""
        return np.argsort(streams(seed, self.ids, purpose), kind="stable")

    def folds(self, count: int, seed: int) -> Array:
        """The fold of each melody. The lines of one piece share theirs."""
        return np.unique(streams(seed, self.ids, "folds"), return_inverse=True)[1] % count

    @cached_property
    def fingerprints(self) -> list[bytes]:
        """Equal for melodies with the same pitches, in any key."""
        pitch, offsets = self.notes["pitch"], self.notes.offsets.tolist()
        data = (pitch - pitch[np.arange(len(pitch)) - self.position]).astype(np.int8).tobytes()
        return [data[start:stop] for start, stop in pairwise(offsets)]

    @cached_property
    def siblings(self) -> list[range]:
        """For each melody, the melodies of its piece."""
        starts = np.flatnonzero(changes(self.ids.rle_id().to_numpy())).tolist()
        pieces = (range(start, stop) for start, stop in pairwise([*starts, len(self)]))
        return [piece for piece in pieces for _ in piece]

    @cached_property
    def by_fingerprint(self) -> dict[bytes, list[int]]:
        found = defaultdict(list)
        for piece, fingerprint in enumerate(self.fingerprints):
            found[fingerprint].append(piece)
        return dict(found)


def melody_lines(corpus: Corpus, name: LinesName | None = None, *, announce: bool = False) -> Lines:
    """Lines of single notes: the melody, or the top of every part. A user who chose neither may be told."""
    corpus.require_notes()
    lines = lines_named(corpus, name or "melody").tops()
    if announce and name is None and (fuller := int((np.diff(lines.offsets) < corpus.notes.sizes).sum())):
        logging.getLogger("melograph").warning("%d polyphonic piece(s): only the melody is used.", fuller)
    return lines
