"""The material of a blind test: one label's pieces, shared out, and excerpts of them that are rendered alike."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from melograph._util.arrays import Array, Ragged, offsets_of
from melograph._util.errors import MelographError
from melograph._util.seeds import seeds_for
from melograph.choices import GeneratorName
from melograph.corpus.corpus import Corpus
from melograph.features.duplicates import duplicate_groups
from melograph.features.melodies import Melodies, melody_lines
from melograph.generation.generators import Constraints, Generator, learn_generator
from melograph.generation.kernel import in_register
from melograph.stats.folds import assign_folds

# A piece gives at most this many excerpts, since a generator must play all that comes before each.
_LESSONS_A_PIECE = 4
_TRIALS_A_PIECE = 16
# Fewer notes in a row than this are common to many tunes.
_SHORTEST_RECALLED = 12
# Every excerpt is heard from G3 to G5, beginning near the middle.
_LOWEST = 55
_MIDDLE = 67
_HIGHEST = 79
# Generators may use any register, as the real melodies do; both are brought into one afterward.
_FREE = Constraints(low=36, high=100)
# Pieces are dealt into quarters: one for the judge, one for the test, and the others for the generator.
_QUARTERS = 4
_JUDGE, _TEST = range(2)
# A control needs two different pieces.
_FEWEST_PIECES = 2


@dataclass(frozen=True)
class Source:
    """One label's generator, and the pieces kept from it for the judge and for the test. `length` is in notes."""

    generator: Generator
    judge: Melodies
    test: Melodies
    length: int

    @classmethod
    def of(cls, corpus: Corpus, label: str, generator: GeneratorName, length: int, seed: int) -> "Source":
        """Share out one label's pieces, keeping near-duplicates together, and teach the generator."""
        lines = melody_lines(corpus)
        melodies = Melodies.of(lines)
        is_long = melodies.notes.sizes >= length
        turns = seeds_for(seed, melodies.ids, "blind")
        quarter = assign_folds(turns, _QUARTERS, labels=is_long.astype(int), groups=duplicate_groups(lines))

        judge = np.flatnonzero(is_long & (quarter == _JUDGE))
        test = np.flatnonzero(is_long & (quarter == _TEST))
        taught = np.flatnonzero(quarter > _TEST)
        if min(len(judge), len(test), len(taught)) < _FEWEST_PIECES:
            raise MelographError(
                f"a blind test needs {_QUARTERS * _FEWEST_PIECES} unrelated melodies of {length} notes in each label; "
                f"{label!r} has too few"
            )
        return cls(learn_generator(corpus[taught], generator, seed), melodies[judge], melodies[test], length)

    def windows(self, melodies: Melodies, count: int, rng: np.random.Generator) -> Array:
        """Rows of (piece, first note), for the judge's lessons. They repeat only when all are used."""
        return np.resize(self._every_window(melodies, _LESSONS_A_PIECE, rng), (count, 2))

    def fresh_windows(self, count: int, rng: np.random.Generator) -> Array:
        """Up to so many windows of the test's pieces, of which none has half of another's notes in a row."""
        run = min(max(self.length // 2, _SHORTEST_RECALLED), self.length) - 1
        heard: set[bytes] = set()
        fresh: list[tuple[int, int]] = []
        for piece, start in self._every_window(self.test, _TRIALS_A_PIECE, rng):
            steps = np.diff(self.test.stretches(piece, start, start + self.length).notes["pitch"]) % 12
            runs = {some.tobytes() for some in sliding_window_view(steps, run)}
            if heard.isdisjoint(runs):
                heard |= runs
                fresh.append((piece, start))
            if len(fresh) == count:
                break
        return np.array(fresh)

    def _every_window(self, melodies: Melodies, most: int, rng: np.random.Generator) -> list[tuple[int, int]]:
        """Each piece once before any twice."""
        pieces = rng.permutation(len(melodies))
        sizes = melodies.notes.sizes
        starts = range(0, most * self.length, self.length)
        return [(piece, start) for start in starts for piece in pieces if start + self.length <= sizes[piece]]

    def excerpts(
        self, melodies: Melodies, windows: Array, rng: np.random.Generator | None = None
    ) -> Melodies:
        """Real excerpts, or with `rng` generated ones on their rhythm; in C, with octaves set by one rule."""
        pieces, starts = windows.T
        rows = (melodies.notes.offsets[pieces] + starts)[:, None] + np.arange(self.length)
        columns = melodies.notes.gather(rows.ravel())

        pitches = columns["pitch"].reshape(rows.shape)
        if rng is not None:
            for place, (piece, start) in enumerate(windows):
                from_the_top = self.generator.pitches(melodies[piece[None]], _FREE, rng, start + self.length)
                pitches[place] = from_the_top[start:]

        degrees = (pitches - columns["key"].reshape(rows.shape)) % 12
        columns["pitch"] = np.concatenate([in_register(row, _MIDDLE, _LOWEST, _HIGHEST) for row in degrees])
        columns["key"] -= columns["key"] % 12

        first_barlines = (columns["onset"] - columns["in_bar"])[:: self.length]
        columns["onset"] = (columns["onset"] - np.repeat(first_barlines, self.length)).clip(0)
        return Melodies(melodies.ids[pieces], Ragged(offsets_of([self.length] * len(windows)), columns))
