"""`generate`: new melodies in a corpus's style."""

import logging
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from melograph._util import seeds
from melograph._util.arrays import changes
from melograph._util.errors import MelographError, UsageError, check_at_least
from melograph.choices import GeneratorName
from melograph.corpus import limits
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import PHRASE_END, PIECES, TEXT_FIELDS, empty
from melograph.features.melodies import Melodies, melody_lines
from melograph.features.rhythm import GRID
from melograph.generation.copying import longest_copies
from melograph.generation.generators import Constraints, learn_generator
from melograph.io.bars import Bars
from melograph.io.piece import Piece, assemble
from melograph.theory.metre import whole_meters
from melograph.theory.pitches import MAJOR_MODES, UNSPELLED, Key
from melograph.tonality.home import tonics, with_tonics

_BARS_A_PHRASE = 4


def melody_alone(corpus: Corpus) -> Corpus:
    """Only the melody notes, as written, each cut short where the next begins."""
    corpus = with_tonics(corpus).as_written()
    notes = corpus.notes.filter(np.bincount(melody_lines(corpus).rows, minlength=len(corpus.notes)) > 0)
    room = np.where(
        np.roll(changes(notes.owners), -1), notes["duration"], np.roll(notes["onset"], -1) - notes["onset"]
    )
    zeros, duration = np.zeros_like(notes["part"]), np.maximum(np.minimum(notes["duration"], room), 1)
    notes = notes.replace(duration=duration, part=zeros, voice=zeros, flags=notes["flags"] & PHRASE_END)
    return replace(
        corpus, notes=notes, clefs=empty("clefs", len(corpus)), failures=(), notices=()
    ).with_columns(parts=pl.lit([""]), performed=pl.lit(False))


class _Rhythms:
    """A chain of the whole bars that the corpus has in its commonest metre."""

    def __init__(self, corpus: Corpus) -> None:
        lines = melody_lines(corpus)
        metre = corpus.metre(lines.rows)
        count, unit = whole_meters(np.where(metre.count > 0, metre.count, 4), metre.unit)
        meters = count * 2048 + unit
        commonest = int(np.bincount(meters).argmax())
        self.meter = divmod(commonest, 2048)
        self.length, in_bar = (
            4 * GRID * self.meter[0] // self.meter[1],
            np.rint(metre.offset * GRID / 4).astype(int) * 4,
        )
        mine = np.flatnonzero((meters == commonest) & (in_bar < self.length))
        cuts = np.flatnonzero(changes(lines.owners[mine], metre.bar[mine]))
        bars = [tuple(sorted(set(bar.tolist()))) for bar in np.split(in_bar[mine], cuts[1:])]
        self.bars = [bar for bar in bars if bar[:1] == (0,)] or [(0,)]
        self.after = defaultdict(list)
        for bar, following in pairwise([*self.bars, self.bars[0]]):
            self.after[bar].append(following)
        keys = tonics(corpus)
        minor = bool((~keys["mode"].is_in(MAJOR_MODES)).to_numpy().mean() > 0.5)
        self.key = Key(Counter(keys["tonic"]).most_common(1)[0][0], "minor" if minor else "major")

    def piece(self, length: int, rng: np.random.Generator) -> Piece:
        """`length` notes, of which the last fills its bar."""
        onsets: list[int] = []
        bar, start = self.bars[rng.integers(len(self.bars))], 0
        for luck in rng.random(length).tolist():
            if len(onsets) >= length - 1:
                break
            onsets += [start + offset for offset in bar]
            bar, start = self.after[bar][int(luck * len(self.after[bar]))], start + self.length
        onset = np.array([*onsets[: length - 1], start])
        closes = np.roll(changes(onset // (self.length * _BARS_A_PHRASE)), -1)
        duration = np.diff(onset, append=start + self.length)
        notes = {
            "onset": onset,
            "duration": duration,
            "pitch": np.zeros(length),
            "flags": PHRASE_END * closes,
        }
        return Piece("", notes, GRID, [Bars(0, 1, self.length, 0, *self.meter)], key=self.key, parts=[""])


def generate(
    corpus: Corpus,
    *,
    generator: GeneratorName = "mixture",
    rhythm_from: Corpus | None = None,
    length: int = 48,
    count: int = 1,
    constraints: Constraints | None = None,
    seed: int = 0,
) -> Corpus:
    """Melodies in the style of a corpus. `pieces` gains `longest_copy`, the most notes in a row that it also has.

    generator: "first-order" walks the pooled graph of degrees, "variable" the variable-order graph, and "mixture"
        draws from the surprisal model.
    rhythm_from: take the exact rhythm, metre and key of each of these melodies. Otherwise make `length` notes from
        the corpus's own bars, in its commonest metre and key.
    count: melodies to make, for each rhythm given.
    """
    check_at_least("count", count, 1)
    if not 1 <= length * count <= limits.NOTES:
        raise UsageError(f"length x count must be from 1 to {limits.NOTES:,} notes")
    rules, model = constraints or Constraints(), learn_generator(corpus, generator, seed)
    if len(model.training.notes) == len(model.training):
        raise MelographError("no melody has two notes, so there is nothing to learn")
    names = [
        f"generated-{number + 1}"
        for number in range(count * (1 if rhythm_from is None else len(rhythm_from)))
    ]
    rngs = [seeds.generator(seed, name, "generate") for name in names]
    if rhythm_from is None:
        rhythms = _Rhythms(corpus)
        made = assemble(names, [rhythms.piece(length, rng) for rng in rngs])
    else:
        made = melody_alone(rhythm_from)[np.repeat(np.arange(len(rhythm_from)), count)]
    blanks = Melodies.of(melody_lines(made))
    if blanks.notes.sizes.min() == 1 and len({rules.first, rules.last} - {None}) == 2:
        raise UsageError("a melody of one note cannot have different first and last notes")
    pitch = np.concatenate([model.pitches(blanks[np.array([i])], rules, rng) for i, rng in enumerate(rngs)])
    copies = longest_copies(Melodies(blanks.ids, blanks.notes.replace(pitch=pitch)), model.training)
    logging.getLogger("melograph").info("The longest run copied from the corpus is %d notes.", copies.max())
    # Nothing that was said of a piece that lent its rhythm is true of the new melody.
    pieces = made.pieces.select(list(PIECES)).with_columns(
        pl.lit(None, pl.String).alias(name) for name in (*TEXT_FIELDS, "source_path")
    )
    pieces = pieces.with_columns(
        piece=pl.Series(names), title=pl.Series(names), longest_copy=pl.Series(copies)
    )
    unspelled = np.full_like(made.notes["spelling"], UNSPELLED)
    return replace(
        made, pieces=pieces, notes=made.notes.replace(pitch=pitch.astype(np.int16), spelling=unspelled)
    )
