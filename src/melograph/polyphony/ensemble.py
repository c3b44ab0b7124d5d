"""`Ensemble`: the voices of many pieces, as the arrays that the kernels of counterpoint read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes, owners_of, ratio
from melograph._util.errors import UsageError
from melograph._util.seeds import generator
from melograph.choices import LinesName
from melograph.corpus.corpus import Corpus
from melograph.corpus.ties import in_order
from melograph.corpus.timing import moments
from melograph.features.layers import LayeredSequences, layered
from melograph.features.lines import lines_named
from melograph.io.inputs import CorpusLike, as_corpus

# Times are in so many parts of a quarter note, which holds sixty-fourths and triplets.
GRID = 48
# A move wider than two octaves counts as two octaves.
WIDEST = 24
# The move of a voice's first note.
NO_MOVE = 99
# How a note is approached: the classes of gaps, so many to a doubling, and the sizes of moves.
_GAPS_A_DOUBLING = 5
_N_GAPS = 60
_N_STEPS = 10
N_APPROACHES = _N_GAPS * _N_STEPS

# A piece was played by hand if more than this share of its onsets lie off the grid.
_OFF_GRID_SHARE = 0.2
# Then onsets within so many quarter notes are one, and lengths that differ by this share are the same.
_CHORD_SPREAD = 0.07
_RUBATO = 0.25
# The steps of a scale that each number of semitones usually spans. So nothing depends on how a file spells its notes.
_STEPS_IN_AN_OCTAVE = np.array([0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6])


def scale_steps(semitones: Array) -> Array:
    """Signed intervals in steps of a scale, so that a major and a minor third are alike.

    >>> scale_steps(np.array([3, 4, -7, 12])).tolist()
    [2, 2, -4, 7]
    """
    octaves, within = np.divmod(np.abs(semitones), 12)
    steps: Array = np.sign(semitones) * (7 * octaves + _STEPS_IN_AN_OCTAVE[within])
    return steps


class Notes(NamedTuple):
    """The notes of all voices, end to end, each an array of int of shape (notes,).

    Attributes
    ----------
    onset, end
        On the `GRID`, from the start of the piece's first bar.
    pitch
    move, step
        From the note before, in semitones and in `scale_steps`; `NO_MOVE` at a first note.
    gap
        The time since the note before.
    approach
        Below `N_APPROACHES`, the same for notes that come after as long a gap and after a move of as many steps.
    """

    onset: Array
    end: Array
    pitch: Array
    move: Array
    step: Array
    gap: Array
    approach: Array


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Lines of single notes, piece by piece.

    Attributes
    ----------
    sequences : LayeredSequences
        The pitches of the voices. Its symbols are the rows of `notes`.
    notes : Notes
    voice_offsets : array of int, shape (voices + 1,)
        Where each voice's notes begin.
    bar, beat : array of int, shape (pieces,)
        Each piece's usual lengths of these, on the `GRID`.
    rubato : array of float, shape (pieces,)
        The share by which two lengths may differ and count as the same: 0 unless the piece was played by hand.
    """

    sequences: LayeredSequences
    notes: Notes
    voice_offsets: Array
    bar: Array
    beat: Array
    rubato: Array

    @classmethod
    def of(cls, sequences: LayeredSequences) -> Ensemble:
        """From the result of `voices_of`, or from excerpts of it."""
        owners = sequences.owners
        n_pieces = len(sequences)
        metre = sequences.corpus.metre(sequences.notes)
        bar_lengths = np.where(metre.count > 0, 4 * metre.count / metre.unit, 4)
        facts = pl.DataFrame({"piece": owners, "bar": bar_lengths, "beat": metre.beat_length})
        facts = facts.with_columns(downbeat=sequences.onsets - metre.offset)
        usual = facts.group_by("piece").agg(pl.col("bar", "beat").quantile(0.5, "lower"), pl.min("downbeat"))
        of_pieces = np.ones((n_pieces, 3))
        of_pieces[usual["piece"]] = usual["bar", "beat", "downbeat"].to_numpy()
        bar, beat = np.maximum(np.rint(GRID * of_pieces[:, :2].T), 1).astype(np.int64)

        exact = GRID * (sequences.onsets - of_pieces[owners, 2])
        is_off_grid = ~np.isclose(exact, np.rint(exact))
        is_loose = ratio(np.bincount(owners, is_off_grid, n_pieces), sequences.sizes) > _OFF_GRID_SHARE
        onset = np.rint(exact).astype(np.int64)
        if is_loose.any():
            onset = np.where(is_loose[owners], _together(owners, onset), onset)
        end = np.maximum(
            np.rint(exact + GRID * (sequences.ends - sequences.onsets)).astype(np.int64), onset + 1
        )

        is_first = changes(owners, sequences.layers)
        pitch = sequences.symbols.astype(np.int64)
        move = np.diff(pitch, prepend=0).clip(-WIDEST, WIDEST)
        gap = np.where(is_first, 0, np.diff(onset, prepend=0))
        step = np.where(is_first, NO_MOVE, scale_steps(move))
        # A performance's gaps are told apart more coarsely.
        gap_class = np.rint(np.where(is_loose[owners], 1.5, _GAPS_A_DOUBLING) * np.log2(np.maximum(gap, 1)))
        last_step = np.abs(np.roll(step, 1)).clip(max=_N_STEPS - 1)
        notes = Notes(
            onset=onset,
            end=end,
            pitch=pitch,
            move=np.where(is_first, NO_MOVE, move),
            step=step,
            gap=gap,
            approach=gap_class.clip(max=_N_GAPS - 1).astype(np.int64) * _N_STEPS + last_step,
        )
        return cls(
            sequences, notes, np.append(np.flatnonzero(is_first), len(pitch)), bar, beat, _RUBATO * is_loose
        )

    @property
    def pieces(self) -> pl.DataFrame:
        """A row for each piece."""
        return self.sequences.pieces

    @cached_property
    def voice_of_note(self) -> Array:
        """Each note's voice, counted through all the pieces."""
        return owners_of(self.voice_offsets)

    @cached_property
    def owners(self) -> Array:
        """Each voice's piece."""
        owners: Array = self.sequences.owners[self.voice_offsets[:-1]]
        return owners

    @cached_property
    def lines(self) -> Array:
        """Each voice's number in its piece; 0 is the top."""
        lines: Array = self.sequences.layers[self.voice_offsets[:-1]]
        return lines

    @cached_property
    def piece_offsets(self) -> Array:
        """Where each piece's voices begin."""
        return np.searchsorted(self.owners, np.arange(len(self.sequences) + 1))

    @cached_property
    def n_bars(self) -> Array:
        """The bars of usual length that hold all of each piece's onsets."""
        last = np.zeros(len(self.sequences), np.int64)
        np.maximum.at(last, self.sequences.owners, self.notes.onset)
        n_bars: Array = last // self.bar + 1
        return n_bars

    def reach(self, beats: float) -> Array:
        """So many beats of each piece on the `GRID`. A beat is taken to be at least a quarter note."""
        return np.rint(beats * np.maximum(self.beat, GRID)).astype(np.int64)


def _together(owners: Array, onset: Array) -> Array:
    """With each onset moved to the first of those that follow closely on each other."""
    times, place = np.unique(moments(owners, onset), return_inverse=True)
    is_new = np.diff(times, prepend=-GRID) > _CHORD_SPREAD * GRID
    early_by = times - times[is_new][np.cumsum(is_new) - 1]
    together: Array = onset - early_by[place]
    return together


def voices_of(corpus: CorpusLike, lines: LinesName | None = None) -> LayeredSequences:
    """The pitches of each voice, or of each part's top notes, as written."""
    if lines == "melody":
        raise UsageError("`lines=melody` leaves one line, and so no counterpoint")
    corpus = as_corpus(corpus)
    corpus.require_notes()
    return layered(corpus, preset="melody", view="pitch", lines=lines, chords=False, spell=False)


def slide_voices(corpus: CorpusLike, *, seed: int = 0) -> Corpus:
    """Each voice moved round in time by its own number of whole bars, which keeps the lines and loses their counterpoint.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
    seed : int

    Returns
    -------
    Corpus
        With a part for each voice, and repeats as written. What slides past a piece's end comes round to its start.

    Examples
    --------
    >>> duet = pl.DataFrame({"part": [0, 0, 1, 1], "pitch": [72, 74, 48, 43], "onset": [0, 4, 0, 4], "duration": 4})
    >>> slide_voices(duet).table()["pitch"].to_list() in ([43, 72, 48, 74], [48, 74, 43, 72])
    True
    """
    corpus = as_corpus(corpus).as_written()
    lines = lines_named(corpus, "voices")
    ensemble = Ensemble.of(voices_of(corpus))
    n_voices = np.diff(ensemble.piece_offsets)
    # The voices go to evenly spaced bars, in an order drawn for the piece.
    turns = [
        generator(seed, piece, "slides").permutation(count) * n_bars // count
        for piece, count, n_bars in zip(corpus.pieces["piece"], n_voices, ensemble.n_bars, strict=True)
    ]
    bar = np.rint(ensemble.bar * corpus.resolution / GRID).astype(np.int64)[lines.owners]
    onset = corpus.notes["onset"][lines.rows] + np.concatenate(turns)[lines.line] * bar
    columns = corpus.notes.gather(lines.rows)
    columns |= {
        "onset": onset % (ensemble.n_bars[lines.owners] * bar),
        "part": lines.numbers.astype(np.int16),
    }
    notes = in_order(corpus.notes.replace(**columns))
    names = pl.Series([[""] * count for count in n_voices], dtype=pl.List(pl.String))
    clefs = corpus.clefs.filter(np.zeros(len(corpus.clefs), bool))
    return replace(corpus, notes=notes, clefs=clefs).with_columns(parts=names)
