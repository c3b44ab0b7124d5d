"""Windows of one length that cover each piece, so that their mean does not grow with the piece.

A window is a stretch of one line. It takes a single note from each chord, and so every window holds the same number
of transitions, each of which is an edge of the whole piece's graph.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes, offsets_of, owners_of, positions_of, ranges, ratio
from melograph._util.workers import batches, thread_map
from melograph.choices import PresetName
from melograph.features.presets import PRESETS
from melograph.features.sequences import Sequences
from melograph.graphs.build import check_graph_options, graphs_of_sequences
from melograph.graphs.graphs import Graphs
from melograph.measures.catalogue import measures_of_kind
from melograph.measures.defaults import DEFAULT_LENGTH, LEAST_LENGTH
from melograph.measures.values import Request, Values
from melograph.measures.walks import Walks
from melograph.notices import Notice, tell

# The default length may leave out this share of all the pieces, so that a few fragments do not set it.
_SHARE_LEFT_OUT = 1 / 6
# It keeps half of every label that has so many pieces.
_LEAST_IN_A_LABEL = 10
# It is a multiple of this, so that similar corpora get the same one.
_LENGTH_STEP = 4
# Each note lies in at least so many windows, apart from those near the ends of its line.
_OVERLAP = 2
# A piece with chords is threaded so many times, which takes in every note of a triad.
_THREADS = 3
# The draws that choose among a chord's notes. A line with more chords than this uses them again.
_N_DRAWS = 1 << 16
# So many notes of windows are measured at once: arrays that stay near a processor's cache.
_NOTES_A_LOT = 300_000


@dataclass(frozen=True, eq=False)
class EqualWindows:
    """The windows of many pieces, piece by piece.

    Attributes
    ----------
    threads : Sequences
        Lines of single notes.
    length : int
        The notes in each window.
    starts : array of int, shape (windows,)
        The row of `threads` at which each begins.
    overlap : array of float, shape (pieces,)
        In how many windows a moment of a line lies, on average.
    preset, order
        As in `graph`.

    Examples
    --------
    >>> EqualWindows.of(Sequences.from_lists(["abcdefgh"]), 4).starts.tolist()
    [0, 2, 4]
    """

    threads: Sequences
    length: int
    starts: Array
    overlap: Array
    preset: PresetName
    order: int

    @classmethod
    def of(
        cls,
        sequences: Sequences,
        length: int | None,
        *,
        preset: PresetName | None = None,
        order: int | None = None,
        seed: int = 0,
    ) -> EqualWindows:
        """Cover every line that is long enough.

        By default the length is `DEFAULT_LENGTH`, or less if too many pieces lack so long a line.
        """
        check_graph_options(preset, order)
        preset = preset or sequences.preset or "network"
        order = order or 1
        # Where a note that is struck again makes no edge, it takes no place in a window.
        repeats = PRESETS[preset].loops or order > 1
        threads, n_threads = _threaded(sequences, repeats, seed)
        line_starts = np.flatnonzero(threads.new_line)
        line_sizes = np.diff(line_starts, append=len(threads.symbols))
        longest = np.zeros(len(threads), np.int64)
        np.maximum.at(longest, threads.owners[line_starts], line_sizes)
        if length is None:
            length = _common_length(longest, threads.pieces["label"])

        is_long = line_sizes >= length
        line_starts = line_starts[is_long]
        slack = line_sizes[is_long] - length
        # The windows are evenly spaced from the line's first note to its last.
        n_gaps = -(-slack * _OVERLAP // length)
        offsets = offsets_of(n_gaps + 1)
        line = owners_of(offsets)
        place_in_line = np.arange(len(line)) - offsets[line]
        starts = line_starts[line] + place_in_line * slack[line] // np.maximum(n_gaps[line], 1)

        owners = threads.owners[line_starts]
        covered = np.bincount(owners, (n_gaps + 1) * length, len(threads))
        spanned = np.bincount(owners, slack + length, len(threads))
        return cls(threads, length, starts, n_threads * ratio(covered, spanned, otherwise=1), preset, order)

    @property
    def pieces(self) -> pl.DataFrame:
        """A row for each piece."""
        return self.threads.pieces

    @property
    def view(self) -> str | None:
        """The view that named the notes."""
        return self.threads.view

    @property
    def weighted(self) -> bool:
        """Whether measures use the counts unless told otherwise."""
        return PRESETS[self.preset].weighted

    @cached_property
    def owners(self) -> Array:
        """The piece of each window."""
        owners: Array = self.threads.owners[self.starts]
        return owners

    def report(self) -> None:
        """Tell of the length, and of the pieces that are too short for it."""
        n_short = len(self.threads) - int(np.count_nonzero(changes(self.owners)))
        detail = str(self.length)
        tell(Notice("equal length", detail=detail), Notice("under the length", count=n_short, detail=detail))

    def graphs(self, lot: slice, *, named: bool = False) -> Graphs:
        """The graph of each of some windows. If `named`, each has an id of its own, from which draws are seeded."""
        starts = self.starts[lot]
        owners = self.owners[lot]
        pieces = self.pieces.select("piece", "label")[owners]
        if named:
            number = np.arange(lot.start, lot.stop) - np.searchsorted(self.owners, owners)
            pieces = pieces.with_columns(piece=pl.format("{}@{}", "piece", pl.Series(number)))
        rows = (starts[:, None] + np.arange(self.length)).ravel()
        window = np.repeat(np.arange(len(starts)), self.length)
        sequences = _lines_of(replace(self.threads, pieces=pieces), rows, window, changes(window))
        return graphs_of_sequences(sequences, self.preset, self.order)

    def window_values(self, request: Request, jobs: int | None) -> Values:
        """The values of each window."""
        return Values.concat(thread_map(partial(self._values, request), self._lots(request), jobs))

    def piece_values(self, request: Request, jobs: int | None) -> Values:
        """The mean of each piece's windows, over those that have a value. A piece with no window has sizes of 0."""

        def means(lot: slice) -> Values:
            starts = np.flatnonzero(changes(self.owners[lot]))
            return self._values(request, lot).map(lambda values: _means_of_runs(values, starts))

        found = Values.concat(thread_map(means, self._lots(request), jobs))
        measured = self.owners[changes(self.owners)]

        def in_place(values: Array) -> Array:
            of_all = np.full((len(self.threads), *values.shape[1:]), np.nan)
            of_all[measured] = values
            return of_all

        values = found.map(in_place)
        sizes = {size.name: np.nan_to_num(values.real[size.name]) for size in measures_of_kind("size")}
        del sizes["coverage"]
        return Values(values.real | sizes, {key: self._widened(drawn) for key, drawn in values.nulls.items()})

    def _values(self, request: Request, lot: slice) -> Values:
        graphs = self.graphs(lot, named=bool(request.nulls) or request.structure)
        return request.of(Walks.on(graphs, request.weighted, request.seed, jobs=1))

    def _lots(self, request: Request) -> list[slice]:
        """The windows of whole pieces, in runs that one thread measures at once."""
        offsets = np.searchsorted(self.owners, np.arange(len(self.threads) + 1))
        costs = np.diff(offsets) * (self.length + request.nulls)
        lots = [
            slice(int(offsets[cut.start]), int(offsets[cut.stop])) for cut in batches(costs, _NOTES_A_LOT)
        ]
        return [lot for lot in lots if lot.stop > lot.start] or [slice(0, 0)]

    def _widened(self, drawn: Array) -> Array:
        """Windows that overlap are alike, but their nulls are drawn apart, and so their mean would vary too little."""
        mean = drawn.mean(axis=1, keepdims=True)
        widened: Array = mean + (drawn - mean) * np.sqrt(self.overlap)[:, None]
        return widened


def _means_of_runs(values: Array, starts: Array) -> Array:
    """The mean of the rows from each start to the next, without those that are NaN."""
    if not len(starts):
        return values
    is_known = ~np.isnan(values)
    return ratio(
        np.add.reduceat(np.where(is_known, values, 0), starts), np.add.reduceat(is_known, starts, dtype=int)
    )


def _common_length(longest: Array, labels: pl.Series) -> int:
    """The length that most pieces can fill, in the whole corpus and in each label, from each one's longest line."""
    pieces = pl.DataFrame({"label": labels, "longest": longest}).filter(pl.col("longest") >= LEAST_LENGTH)
    if pieces.is_empty():
        return LEAST_LENGTH
    filled = pl.col("longest").quantile(_SHARE_LEFT_OUT, "lower")
    in_labels = (
        pieces.filter(pl.len().over("label") >= _LEAST_IN_A_LABEL)
        .group_by("label")
        .agg(pl.col("longest").quantile(0.5, "lower"))
    )
    most = int(min(DEFAULT_LENGTH, pieces.select(filled).item(), *in_labels["longest"]))
    return max(most - most % _LENGTH_STEP, LEAST_LENGTH)


def _threaded(sequences: Sequences, repeats: bool, seed: int) -> tuple[Sequences, Array]:
    """Lines of single notes, and for each piece the number of times that its lines were threaded."""
    step_starts = np.flatnonzero(sequences.new_step)
    chord_sizes = np.diff(step_starts, append=len(sequences.symbols))
    owners = sequences.owners[step_starts]
    new_line = sequences.new_line[step_starts]
    has_chords = np.bincount(owners, chord_sizes > 1, len(sequences)) > 0
    n_threads = np.where(has_chords, _THREADS, 1)

    # Each piece's steps are listed once for each of its threads.
    n_steps = np.bincount(owners, minlength=len(sequences))
    piece = np.repeat(np.arange(len(sequences)), n_threads)
    steps = ranges(offsets_of(n_steps)[piece], n_steps[piece])
    thread = np.repeat(positions_of(changes(piece)), n_steps[piece])

    # A draw goes by the step's place in its piece, so that a piece's name and company change nothing.
    draws = np.random.default_rng(seed).random(_N_DRAWS)
    drawn = (draws[positions_of(changes(owners)) % _N_DRAWS] * chord_sizes).astype(np.int64)
    rows = step_starts[steps] + (drawn[steps] + thread) % chord_sizes[steps]
    new_line = new_line[steps]
    if not repeats:
        moves_on = new_line | changes(sequences.symbols[rows])
        rows = rows[moves_on]
        new_line = new_line[moves_on]
    return _lines_of(sequences, rows, sequences.owners[rows], new_line), n_threads


def _lines_of(sequences: Sequences, rows: Array, owners: Array, new_line: Array) -> Sequences:
    """These symbols as lines of single notes."""
    return replace(
        sequences,
        symbols=sequences.symbols[rows],
        owners=owners,
        new_line=new_line,
        new_step=np.ones(len(rows), bool),
        notes=sequences.notes[rows],
        onsets=sequences.onsets[rows],
    )
