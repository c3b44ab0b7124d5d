"""Rhythms for new melodies: borrowed from a piece, or chained from a corpus's bars."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from melograph._util.arrays import changes, row_keys
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import PHRASE_END, empty
from melograph.features.melodies import melody_lines
from melograph.features.rhythm import GRID
from melograph.io.bars import Bars
from melograph.io.piece import Piece
from melograph.theory.metre import whole_meters
from melograph.theory.pitches import MAJOR_MODES, Key
from melograph.tonality.home import tonics, with_tonics

_BARS_A_PHRASE = 4
_FREE_METRE_COUNT = 4
# Onsets are rounded to this many units of the `GRID`, a 24th of a quarter note, so that like bars are equal.
_FINEST = 4

# The onsets of a bar's notes, on the `GRID`.
Bar = tuple[int, ...]


def melody_alone(corpus: Corpus) -> Corpus:
    """Only the melody notes, as written, each cut short where the next begins. Every piece has a key."""
    corpus = with_tonics(corpus).as_written()
    is_melody = np.zeros(len(corpus.notes), bool)
    is_melody[melody_lines(corpus).rows] = True
    notes = corpus.notes.filter(is_melody)

    is_last = np.roll(changes(notes.owners), -1)
    room = np.where(is_last, notes["duration"], np.roll(notes["onset"], -1) - notes["onset"])
    zeros = np.zeros_like(notes["part"])
    notes = notes.replace(
        duration=np.maximum(np.minimum(notes["duration"], room), 1),
        part=zeros,
        voice=zeros,
        flags=notes["flags"] & PHRASE_END,
    )
    alone = replace(corpus, notes=notes, clefs=empty("clefs", len(corpus)), failures=(), notices=())
    return alone.with_columns(parts=pl.lit([""]), performed=pl.lit(False))


def _commonest_key(corpus: Corpus) -> Key:
    """The commonest tonic, in the mode of most pieces."""
    keys = tonics(corpus)
    tonic, _ = Counter(keys["tonic"]).most_common(1)[0]
    minor_share = (~keys["mode"].is_in(MAJOR_MODES)).to_numpy().mean()
    return Key(tonic, "minor" if minor_share > 0.5 else "major")


class BarChain:
    """A Markov chain of the bars that a corpus has in its commonest metre, and that begin with a note."""

    def __init__(self, corpus: Corpus) -> None:
        lines = melody_lines(corpus)
        metre = corpus.metre(lines.rows)
        counts, units = whole_meters(np.where(metre.count > 0, metre.count, _FREE_METRE_COUNT), metre.unit)
        meters = row_keys(counts, units)
        is_commonest = meters == np.bincount(meters).argmax()
        self.meter = (int(counts[is_commonest][0]), int(units[is_commonest][0]))
        self.bar_length = 4 * GRID * self.meter[0] // self.meter[1]
        self.key = _commonest_key(corpus)

        in_bar = np.rint(metre.offset * GRID / _FINEST).astype(int) * _FINEST
        usable = np.flatnonzero(is_commonest & (in_bar < self.bar_length))
        bar_starts = np.flatnonzero(changes(lines.owners[usable], metre.bar[usable]))
        bars = [tuple(sorted(set(onsets.tolist()))) for onsets in np.split(in_bar[usable], bar_starts[1:])]
        self.bars: list[Bar] = [bar for bar in bars if bar[:1] == (0,)] or [(0,)]

        # The last bar leads to the first, so that the chain has no dead end.
        self.followers: dict[Bar, list[Bar]] = defaultdict(list)
        for bar, following in pairwise([*self.bars, self.bars[0]]):
            self.followers[bar].append(following)

    def piece(self, length: int, rng: np.random.Generator) -> Piece:
        """`length` notes with no pitches, of which the last fills its bar."""
        onsets: list[int] = []
        bar = self.bars[rng.integers(len(self.bars))]
        barline = 0
        for draw in rng.random(length).tolist():
            if len(onsets) >= length - 1:
                break
            onsets += [barline + offset for offset in bar]
            followers = self.followers[bar]
            bar = followers[int(draw * len(followers))]
            barline += self.bar_length

        onset = np.array([*onsets[: length - 1], barline])
        phrase = onset // (self.bar_length * _BARS_A_PHRASE)
        notes = {
            "onset": onset,
            "duration": np.diff(onset, append=barline + self.bar_length),
            "pitch": np.zeros(length),
            "flags": np.where(np.roll(changes(phrase), -1), PHRASE_END, 0),
        }
        return Piece("", notes, GRID, [Bars(0, 1, self.bar_length, 0, *self.meter)], key=self.key, parts=[""])
