"""Figures: runs of a melody's notes under some view, which are the edges of its graphs of every order.

No view knows an absolute pitch, an absolute length, the metre, or anything of the file.
"""

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from melograph._util.arrays import Array, changes, ranges, row_keys
from melograph.corpus.corpus import Corpus
from melograph.corpus.timing import moments
from melograph.features.lines import Lines, melodies, parts
from melograph.features.views import VIEWS
from melograph.theory.pitches import DEGREE_NAMES
from melograph.tonality.home import PROFILES

UNDEFINED = -1
CODE_BITS = 40
_OWNER_BITS = 23
_ARROWS = "\\-/"
_REPEATED_RUNS = (1, 2, 3, 4, 6, 8, 12, 16)
_CONTOURS = ("leap down", "skip down", "step down", "same", "step up", "skip up", "leap up")


class Melody:
    """Each note's symbol, from 0 to 255 or `UNDEFINED`, under each view."""

    def __init__(self, lines: Lines) -> None:
        self.lines, self.pitch = lines, lines.pitch
        self.last = np.roll(lines.new_line, -1)
        self.notes_left = lines.offsets[lines.owners + 1] - np.arange(len(lines)) - 1

    def after_first(self, values: Array) -> Array:
        return np.where(self.lines.new_line, UNDEFINED, values)

    @cached_property
    def steps(self) -> Array:
        return VIEWS["interval"].of(self.lines)

    @cached_property
    def final(self) -> Array:
        final: Array = self.pitch[self.last][self.lines.owners]
        return final

    @cached_property
    def degree(self) -> Array:
        """In the major scale that fits the pitches best, so that relative keys and modes share their names."""
        owners, above = self.lines.owners, (self.pitch - self.final) % 12
        heard = np.bincount(owners * 12 + above, minlength=12 * len(self.lines.corpus)).reshape(-1, 12)
        scale = PROFILES[0] + np.roll(PROFILES[1], 9)
        fits = heard @ np.rint(100 * np.array([np.roll(scale, tonic) for tonic in range(12)])).T
        degree: Array = (above - fits.argmax(axis=1)[owners]) % 12
        return degree

    @cached_property
    def height(self) -> Array:
        mean = np.bincount(self.lines.owners, self.pitch - self.final) / np.diff(self.lines.offsets)
        height: Array = self.pitch - self.final - np.rint(mean).astype(int)[self.lines.owners]
        return np.asarray(height.clip(-15, 15) + 15)

    @cached_property
    def contour(self) -> Array:
        size = np.abs(self.steps)
        return self.after_first(np.sign(self.steps) * (1 + (size > 2) + (size > 4)) + 3)

    @cached_property
    def direction(self) -> Array:
        return self.after_first(np.sign(self.steps) + 1)

    def leap_from(self, back: int) -> Array:
        leap = np.clip(self.pitch - np.roll(self.pitch, back), -14, 14)
        return np.where(self.lines.position >= back, leap + 14, UNDEFINED)

    @cached_property
    def repetition(self) -> Array:
        """How many of `_REPEATED_RUNS`, ending at each note, the piece has played before."""
        run, found = self.lines.owners, np.zeros(len(self.pitch), int)
        for back in range(_REPEATED_RUNS[-1]):
            run = row_keys(run, np.where(self.lines.position >= back, np.roll(self.pitch, back) + 1, 0))
            if back + 1 in _REPEATED_RUNS:
                order = np.argsort(run, kind="stable")
                new = changes(run[order])
                found[order] += ~new
                run[order] = np.cumsum(new)
        return found

    @cached_property
    def gaps(self) -> Array:
        """Half-octaves of the time to the next note, against the piece's commonest."""
        onset, owners = self.lines.corpus.notes["onset"][self.lines.rows], self.lines.owners
        gap = np.where(self.last, 1, np.maximum(np.roll(onset, -1) - onset, 1))
        fine = np.clip(np.rint(12 * np.log2(gap / gap[self.lines.offsets[owners]])), -96, 95).astype(int) + 96
        usual = (
            np.bincount(owners * 192 + fine, ~self.last, 192 * len(self.lines.corpus))
            .reshape(-1, 192)
            .argmax(axis=1)
        )
        gaps: Array = (fine - usual[owners] + 3) // 6
        return gaps.clip(-7, 7)

    @cached_property
    def length(self) -> Array:
        return np.where(self.last, UNDEFINED, self.gaps + 7)

    @cached_property
    def ratio(self) -> Array:
        return np.where(
            self.last, UNDEFINED, self.after_first(np.clip(np.diff(self.gaps, prepend=0), -4, 4) + 4)
        )

    @cached_property
    def bass(self) -> Array:
        """The lowest other pitch that sounds at each note; 128 if none."""
        notes, rows = self.lines.corpus.notes, self.lines.rows
        others = np.delete(np.arange(len(notes)), rows)
        now, start = (
            moments(self.lines.owners, notes["onset"][rows]),
            moments(notes.owners[others], notes["onset"][others]),
        )
        first = np.searchsorted(now, start)
        sizes = np.minimum(np.searchsorted(now, start + notes["duration"][others]) - first, 32)
        at = ranges(first, sizes)
        lowest = np.full(len(rows), 128)
        np.minimum.at(lowest, at, np.repeat(notes["pitch"][others].astype(int), sizes))
        return lowest


def _pair(first: Array, second: Array, size: int) -> Array:
    return np.where((first < 0) | (second < 0), UNDEFINED, first * size + second)


def _interval(melody: Melody, most: int) -> Array:
    return melody.after_first(np.clip(melody.steps, -most, most) + most)


def _times(half_octaves: int) -> str:
    return f"x{2 ** (half_octaves / 2):.2g}"


class View(NamedTuple):
    """`reach` is how many notes before its first a figure's first symbol takes in."""

    symbols: Callable[[Melody], Array]
    name: Callable[[int], str]
    lengths: tuple[int, ...]
    reach: int = 0
    every_part: bool = False


PITCH_VIEWS = {
    "intervals": View(lambda m: _interval(m, 24), lambda s: f"{s - 24:+d}", (1, 2, 3, 4, 5), 1),
    "scale steps": View(lambda m: m.degree, DEGREE_NAMES.__getitem__, (1, 2, 3, 4)),
    "degrees from the last note": View(
        lambda m: np.clip(m.pitch - m.final, -24, 24) + 24, lambda s: f"{s - 24:+d}", (1, 2, 3)
    ),
    "contour": View(lambda m: m.contour, lambda s: _CONTOURS[s] + ",", (2, 3, 4, 5), 1),
    "directions": View(
        lambda m: _pair(m.direction, np.roll(m.direction, 1), 3), lambda s: _ARROWS[s % 3] + _ARROWS[s // 3], (4, 5), 2
    ),
    "intervals from two notes back": View(lambda m: m.leap_from(2), lambda s: f"{s - 14:+d}", (1, 2), 2),
    "intervals from four notes back": View(lambda m: m.leap_from(4), lambda s: f"{s - 14:+d}", (1, 2), 4),
    "contour with repetition": View(
        lambda m: _pair(m.repetition, m.contour, 7),
        lambda s: f"{_CONTOURS[s % 7]} ({(0, *_REPEATED_RUNS)[s // 7]} notes heard before),", (1, 2), 1,
    ),
    "heights from the mean": View(lambda m: m.height, lambda s: f"{s - 15:+d}", (1, 2)),
    "closing intervals": View(
        lambda m: np.where(m.notes_left < 4, _interval(m, 24), UNDEFINED),
        lambda s: f"{s - 24:+d}", (2, 3, 4), 1,
    ),
    "intervals in every part": View(lambda m: _interval(m, 24), lambda s: f"{s - 24:+d}", (1, 2, 3, 4), 1, True),
    "contour in every part": View(lambda m: m.contour, lambda s: _CONTOURS[s] + ",", (2, 3, 4), 1, True),
}  # fmt: skip
OTHER_VIEWS = {
    "lengths": View(lambda m: m.length, lambda s: _times(s - 7), (1, 2, 3, 4, 5)),
    "intervals with changes of length": View(
        lambda m: _pair(_interval(m, 12), m.ratio, 9),
        lambda s: f"{s // 9 - 12:+d}{_times(s % 9 - 4)}",
        (1, 2),
        1,
    ),
    "contour with lengths": View(
        lambda m: _pair(m.contour, m.length, 15),
        lambda s: f"{_CONTOURS[s // 15]} {_times(s % 15 - 7)},",
        (1, 2, 3),
        1,
    ),
    "semitones over the bass": View(
        lambda m: np.where(m.bass < 128, (m.pitch - m.bass) % 12, UNDEFINED), str, (1, 2, 3)
    ),
}
ALL_VIEWS = PITCH_VIEWS | OTHER_VIEWS
# A figure's key is its block, then its symbols. Saved models hold keys, so blocks keep their numbers.
BLOCKS = [(name, length) for name, view in ALL_VIEWS.items() for length in view.lengths]
BLOCK_SETS = {
    "pitch": [place for place, (name, _) in enumerate(BLOCKS) if name in PITCH_VIEWS],
    "full": list(range(len(BLOCKS))),
    "tune": [BLOCKS.index(("intervals", length)) for length in (2, 3, 4, 5)],
}


def occurrences(corpus: Corpus, blocks: list[int]) -> Iterator[tuple[int, Lines, Array, Array]]:
    """For each block: its lines, where in them its figures end, and their codes."""
    top, every = cache(lambda: Melody(melodies(corpus))), cache(lambda: Melody(parts(corpus).tops()))
    for name, view in ALL_VIEWS.items():
        wanted = {BLOCKS[block][1]: block for block in blocks if BLOCKS[block][0] == name}
        if not wanted:
            continue
        melody = every() if view.every_part else top()
        lines = melody.lines
        code = symbols = view.symbols(melody).astype(np.int64)
        for length in range(1, max(wanted) + 1):
            if length > 1:  # any `UNDEFINED` in the run makes its code negative
                code = np.where(lines.new_line, UNDEFINED, np.roll(code, 1) << 8 | symbols)
            if length in wanted:
                ends = np.flatnonzero(code >= 0)
                yield wanted[length], lines, ends, code[ends]


def count_figures(corpus: Corpus, features: str) -> tuple[Array, csc_array]:
    """The sorted keys of all figures that occur, and each piece's count of each."""
    corpus.require_notes()
    keys, firsts, owners, counts = [], [], [], []
    for block, lines, ends, codes in occurrences(corpus, BLOCK_SETS[features]):
        pairs = np.sort(codes << _OWNER_BITS | lines.owners[ends])
        starts = np.flatnonzero(changes(pairs))
        pairs = pairs[starts]
        firsts.append(changes(pairs >> _OWNER_BITS))
        keys.append(block << CODE_BITS | pairs[firsts[-1]] >> _OWNER_BITS)
        owners.append((pairs & (1 << _OWNER_BITS) - 1).astype(np.int32))
        counts.append(np.diff(starts, append=len(ends)).astype(np.float32))
    columns = np.flatnonzero(np.concatenate([*firsts, [True]])).astype(np.int32)
    matrix = csc_array(
        (np.concatenate(counts), np.concatenate(owners), columns), (len(corpus), len(columns) - 1)
    )
    return np.concatenate(keys), matrix


def describe(key: int) -> tuple[str, str]:
    """A figure's view, and its symbols in words."""
    name, length = BLOCKS[key >> CODE_BITS]
    symbols = [key >> 8 * back & 255 for back in reversed(range(length))]
    return name, " ".join(map(ALL_VIEWS[name].name, symbols)).rstrip(",")
