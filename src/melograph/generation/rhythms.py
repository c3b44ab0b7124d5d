"""Rhythms for new melodies: borrowed from a piece, or built in phrases from a corpus's bars."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from melograph._util.arrays import changes, row_keys
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import PHRASE_END, empty
from melograph.features.lines import Lines
from melograph.features.melodies import melody_lines
from melograph.features.rhythm import GRID
from melograph.io.bars import Bars
from melograph.io.piece import Piece
from melograph.theory.metre import whole_meters
from melograph.theory.pitches import MAJOR_MODES, Key
from melograph.tonality.home import tonics

_BARS_A_PHRASE = 4
# A letter stands for the rhythm of a phrase. The earlier forms are preferred.
_FORMS = ("AABA", "ABAB", "ABA", "AA", "AABAA", "ABABA", "AABABA", "A")
_TRIES_A_FORM = 60
_MOST_PHRASES_FITTED = 6
_FREE_METRE_COUNT = 4
# Onsets are rounded to this many units of the `GRID`, a 24th of a quarter note, so that like bars are equal.
_FINEST = 4

# The onsets of a bar's notes, on the `GRID`.
Bar = tuple[int, ...]
Phrase = list[Bar]


def melody_alone(melodies: Lines) -> Corpus:
    """Only the melody notes, as written, each cut short where the next begins."""
    corpus = melodies.corpus.as_written()
    is_melody = np.zeros(len(corpus.notes), bool)
    is_melody[melodies.rows] = True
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

        self._usual_phrase = _BARS_A_PHRASE * np.mean([len(bar) for bar in self.bars])
        # A cadence ends on a long note, and is taken from the bars in which the corpus's melodies end.
        is_final = lines.is_last[usable][np.append(bar_starts[1:], len(usable)) - 1]
        finals = [bar for bar, ends in zip(bars, is_final, strict=True) if ends and bar[:1] == (0,)]
        self.cadences: list[Bar] = [bar for bar in finals if 3 * bar[-1] <= 2 * self.bar_length] or [(0,)]

        # The last bar leads to the first, so that the chain has no dead end.
        self.followers: dict[Bar, list[Bar]] = defaultdict(list)
        for bar, following in pairwise([*self.bars, self.bars[0]]):
            self.followers[bar].append(following)

    def piece(self, length: int, rng: np.random.Generator) -> Piece:
        """`length` notes with no pitches, in phrases that come back. The last note fills its bar."""
        phrases: list[Phrase] = []
        n_left = length
        while n_left > _MOST_PHRASES_FITTED * self._usual_phrase:
            period = self._period(_FORMS[0], rng)
            if _n_notes(period) >= n_left:
                break
            phrases += period
            n_left -= _n_notes(period)
        phrases += self._last_period(n_left, rng)

        bars = [bar for phrase in phrases for bar in phrase]
        onset = np.array(
            [self.bar_length * place + offset for place, bar in enumerate(bars) for offset in bar]
        )
        flags = np.zeros(length, int)
        flags[np.cumsum([_n_notes([phrase]) for phrase in phrases]) - 1] = PHRASE_END
        notes = {
            "onset": onset,
            "duration": np.diff(onset, append=self.bar_length * len(bars)),
            "pitch": np.zeros(length),
            "flags": flags,
        }
        return Piece("", notes, GRID, [Bars(0, 1, self.bar_length, 0, *self.meter)], key=self.key, parts=[""])

    def _phrase(self, rng: np.random.Generator) -> Phrase:
        """Bars of the chain, and then one that cadences."""
        draws = rng.random(_BARS_A_PHRASE).tolist()
        bars = [self.bars[int(draws[0] * len(self.bars))]]
        for draw in draws[1:-1]:
            followers = self.followers[bars[-1]]
            bars.append(followers[int(draw * len(followers))])
        return [*bars, self.cadences[int(draws[-1] * len(self.cadences))]]

    def _period(self, form: str, rng: np.random.Generator) -> list[Phrase]:
        phrases = {letter: self._phrase(rng) for letter in sorted(set(form))}
        return [phrases[letter] for letter in form]

    def _last_period(self, n_notes: int, rng: np.random.Generator) -> list[Phrase]:
        """One of exactly so many notes. If chance gives none, the longest that fits gets a coda."""
        best: list[Phrase] = []
        for form in _FORMS:
            for _ in range(_TRIES_A_FORM):
                period = self._period(form, rng)
                if _n_notes(period) == n_notes:
                    return period
                if _n_notes(best) < _n_notes(period) < n_notes:
                    best = period

        coda: Phrase = []
        n_left = n_notes - _n_notes(best) - 1
        while n_left:
            coda.append(self.bars[rng.integers(len(self.bars))][:n_left])
            n_left -= len(coda[-1])
        return [*best, [*coda, (0,)]]


def _n_notes(phrases: list[Phrase]) -> int:
    return sum(len(bar) for phrase in phrases for bar in phrase)
