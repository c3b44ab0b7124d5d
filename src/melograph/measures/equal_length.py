"""Windows of one length that cover each piece, so that their mean does not grow with the piece.

A window is a stretch of one line. It takes a single note from each chord, and so every window holds the same number
of transitions, each of which is an edge of the whole piece's graph. With layers, a window is a stretch of time that
holds so many notes for each line.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from melograph._util.arrays import Array, changes, offsets_of, owners_of, positions_of, ranges, ratio
from melograph._util.workers import batches, thread_map
from melograph.choices import PresetName
from melograph.features.layers import LayeredSequences
from melograph.features.presets import PRESETS
from melograph.features.sequences import Sequences
from melograph.graphs.build import check_graph_options, graphs_of_sequences
from melograph.graphs.graphs import Graphs
from melograph.measures.defaults import DEFAULT_LENGTH, LEAST_LENGTH
from melograph.measures.values import COUNTS, Request, Values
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
        Lines of single notes, or sequences with layers.
    length : int
        The notes of a line in each window.
    starts, sizes : array of int, shape (windows,)
        Where each begins among the `rows` of `threads`, and how many it holds.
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
    sizes: Array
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
        most: int = DEFAULT_LENGTH,
    ) -> EqualWindows:
        """Cover every line that is long enough.

        By default the length is `most`, or less if too many pieces lack so long a line.
        """
        check_graph_options(preset, order)
        preset = preset or sequences.preset or "network"
        order = order or 1
        # Where a note that is struck again makes no edge, it takes no place in a window.
        repeats = PRESETS[preset].loops or order > 1
        if isinstance(sequences, LayeredSequences):
            threads: Sequences = sequences
            n_threads = np.ones(len(threads))
            # Each piece, in order of time, is one long line.
            line_starts = np.flatnonzero(changes(threads.owners))
            widths = _full_lines(threads)[threads.owners[line_starts]]
        else:
            threads, n_threads = _threaded(sequences, repeats, seed)
            line_starts = np.flatnonzero(threads.new_line)
            widths = np.ones(len(line_starts), np.int64)
        line_sizes = np.diff(line_starts, append=len(threads.symbols))
        if length is None:
            longest = np.zeros(len(threads), np.int64)
            np.maximum.at(longest, threads.owners[line_starts], line_sizes // widths)
            length = _common_length(longest, threads.pieces["label"], most)

        is_long = line_sizes >= length * widths
        line_starts = line_starts[is_long]
        sizes = length * widths[is_long]
        slack = line_sizes[is_long] - sizes
        # The windows are evenly spaced from the line's first note to its last.
        n_gaps = -(-slack * _OVERLAP // sizes)
        offsets = offsets_of(n_gaps + 1)
        line = owners_of(offsets)
        place_in_line = np.arange(len(line)) - offsets[line]
        starts = line_starts[line] + place_in_line * slack[line] // np.maximum(n_gaps[line], 1)

        owners = threads.owners[line_starts]
        covered = np.bincount(owners, (n_gaps + 1) * sizes, len(threads))
        overlap = n_threads * ratio(covered, np.bincount(owners, slack + sizes, len(threads)), otherwise=1)
        return cls(threads, length, starts, sizes[line], overlap, preset, order)

    @cached_property
    def rows(self) -> Array:
        """The rows of `threads` in the order in which windows run over them."""
        is_layered = isinstance(self.threads, LayeredSequences)
        return self.threads.time_order() if is_layered else np.arange(len(self.threads.symbols))

    @property
    def middles(self) -> Array:
        """The time of each window's middle note, in quarter notes."""
        middles: Array = self.threads.onsets[self.rows[self.starts + self.sizes // 2]]
        return middles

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

    def sequences(self, lot: slice, *, named: bool = False) -> Sequences:
        """Some windows, each as a piece. If `named`, each has an id of its own, from which draws are seeded."""
        owners = self.owners[lot]
        pieces = self.pieces.select("piece", "label")[owners]
        if named:
            number = np.arange(lot.start, lot.stop) - np.searchsorted(self.owners, owners)
            pieces = pieces.with_columns(piece=pl.format("{}@{}", "piece", pl.Series(number)))
        rows = self.rows[ranges(self.starts[lot], self.sizes[lot])]
        window = np.repeat(np.arange(len(owners)), self.sizes[lot])
        if isinstance(self.threads, LayeredSequences):
            return self.threads.excerpts(rows, window, pieces)
        return self.threads.at(rows, pieces=pieces, owners=window, new_line=changes(window))

    def graphs(self, lot: slice, *, named: bool = False) -> Graphs:
        """The graphs of `sequences`."""
        return graphs_of_sequences(self.sequences(lot, named=named), self.preset, self.order)

    def piece_means(self, values: Array) -> Array:
        """From a value for each window, the mean of each piece; NaN where there is none."""
        is_known = ~np.isnan(values)
        owners = self.owners[is_known]
        n_pieces = len(self.threads)
        return ratio(np.bincount(owners, values[is_known], n_pieces), np.bincount(owners, minlength=n_pieces))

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
        sizes = {name: np.nan_to_num(values.real[name]) for name in COUNTS}
        return Values(values.real | sizes, {key: self._widened(drawn) for key, drawn in values.nulls.items()})

    def _values(self, request: Request, lot: slice) -> Values:
        graphs = self.graphs(lot, named=bool(request.nulls) or request.structure)
        return request.of(Walks.on(graphs, request.weighted, request.seed, jobs=1))

    def _lots(self, request: Request) -> list[slice]:
        """The windows of whole pieces, in runs that one thread measures at once."""
        offsets = np.searchsorted(self.owners, np.arange(len(self.threads) + 1))
        costs = np.bincount(self.owners, self.sizes + request.nulls, len(self.threads))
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


def _common_length(longest: Array, labels: pl.Series, most: int) -> int:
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
    most = int(min(most, pieces.select(filled).item(), *in_labels["longest"]))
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
    return sequences.at(rows, new_line=new_line, new_step=np.ones(len(rows), bool)), n_threads


def _full_lines(sequences: Sequences) -> Array:
    """For each piece, how many lines it has, if a line with few notes counts for little: the inverse Simpson index."""
    line_sizes = np.diff(np.flatnonzero(sequences.new_line), append=len(sequences.symbols))
    squares = np.bincount(sequences.owners[sequences.new_line], line_sizes**2, len(sequences))
    return np.rint(ratio(sequences.sizes**2, squares, otherwise=1)).astype(np.int64)
