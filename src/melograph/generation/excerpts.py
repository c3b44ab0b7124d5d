"""The material of a blind test: one label's pieces, shared out, and excerpts of them that are rendered alike."""

from dataclasses import dataclass

import numpy as np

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
_WINDOWS_A_PIECE = 4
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
        """Rows of (piece, first note): each piece once before any twice, and repeats only when all are used."""
        pieces = rng.permutation(len(melodies))
        sizes = melodies.notes.sizes
        starts = range(0, _WINDOWS_A_PIECE * self.length, self.length)
        every = [
            (piece, start) for start in starts for piece in pieces if start + self.length <= sizes[piece]
        ]
        return np.resize(every, (count, 2))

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
