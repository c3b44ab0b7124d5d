"""Measures through time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array, offsets_of, owners_of, ranges
from melograph._util.errors import UsageError
from melograph._util.workers import batches
from melograph.choices import LinesName, NullModel, PresetName
from melograph.corpus.corpus import Corpus
from melograph.corpus.dates import with_years
from melograph.corpus.timing import bars_played, metre_at
from melograph.features.layers import LayeredSequences, layer_column
from melograph.features.presets import SequencesLike, as_played
from melograph.features.sequences import Sequences
from melograph.graphs.graphs import Graphs
from melograph.io.inputs import as_corpus
from melograph.measures.analyze import analyze
from melograph.measures.defaults import DEFAULT_ETA
from melograph.measures.excerpts import sequences_to_cut
from melograph.measures.options import check_options, check_windows

# More windows than this in one piece come from a slip in the step, and would fill the memory.
MAX_WINDOWS = 100_000
# By default windows overlap enough to give a smooth curve, and cumulative ones grow by a bar of 4/4.
_STEPS_A_WINDOW = 8
_CUMULATIVE_STEP = 4
# A long piece gets a multiple of that step, since a figure can show no more points than these.
_MOST_DEFAULT_STEPS = 200
# Windows overlap, so each note is copied many times. So many copies at once take some hundred megabytes.
_NOTES_A_LOT = 2e6


class _Windows(NamedTuple):
    """For each window: its piece, and its bounds in quarter notes."""

    owners: Array
    start: Array
    stop: Array


def analyze_windows(
    corpus: SequencesLike,
    *,
    window: float | None = 32,
    step: float | None = None,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
    eta: float | Sequence[float] = DEFAULT_ETA,
    nulls: int = 0,
    null_models: Sequence[NullModel] | None = None,
    swaps: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> pl.DataFrame:
    """`analyze` on the notes that begin in each of a series of windows.

    Parameters
    ----------
    corpus : Corpus, path, table of notes or Sequences
    window : float or None
        Its length in quarter notes. None makes every window start with the piece, for cumulative measures.
    step : float, optional
        How far it moves, in quarter notes. By default an eighth of it (4 if it is None), and no less than 1/200 of
        the piece.
    preset, order, view, lines, weighted, eta, nulls, null_models, swaps, seed, jobs : optional
        As in `analyze`.

    Returns
    -------
    DataFrame
        A row for each window: piece, label, start, stop and the columns of `analyze`. A window holds the notes that
        begin from `start` to before `stop`. The last one takes in the piece's last note. From a corpus there are also
        `first_bar` and `last_bar`, as the score numbers them, and `bars`, how many have been played at its end.

    Examples
    --------
    >>> tune = Sequences.from_lists(["ababcdec"])
    >>> analyze_windows(tune, window=4, step=4).select("start", "stop", "nodes").rows()
    [(0.0, 4.0, 2), (4.0, 8.0, 3)]
    """
    check_windows(window, step)
    check_options(eta=eta, nulls=nulls, null_models=null_models, swaps=swaps)
    notes = (
        None if isinstance(corpus, Sequences | Graphs) else as_played(as_corpus(corpus), preset or "network")
    )
    sequences = sequences_to_cut(corpus if notes is None else notes, preset, order, view, lines)
    windows = _windows(sequences, window, step)
    if isinstance(corpus, LayeredSequences):
        notes = corpus.corpus[corpus.places_in_corpus]
    bars = pl.DataFrame() if notes is None else _bars(notes, windows)
    by_time = sequences.time_order()
    first, sizes = _symbols_in(windows, sequences.owners[by_time], sequences.onsets[by_time])

    tables = []
    for lot in batches(sizes + 1, _NOTES_A_LOT):
        places = sequences.pieces.select("piece", "label", *layer_column(sequences.pieces))[
            windows.owners[lot]
        ]
        places = places.with_columns(start=windows.start[lot], stop=windows.stop[lot])
        # Each window has an id of its own, from which its nulls are seeded.
        pieces = places.select(pl.col("piece") + "@" + pl.col("stop").cast(pl.String), "label")
        rows = by_time[ranges(first[lot], sizes[lot])]
        measured = analyze(
            sequences.excerpts(rows, owners_of(offsets_of(sizes[lot])), pieces),
            preset=preset,
            order=order,
            weighted=weighted,
            eta=eta,
            nulls=nulls,
            null_models=null_models,
            swaps=swaps,
            seed=seed,
            jobs=jobs,
        )
        places_for_each_eta = pl.concat([places] * np.size(eta))
        table = places_for_each_eta.hstack(measured.drop("piece", "label"))
        tables.append(table.hstack(pl.concat([bars[lot]] * np.size(eta))) if bars.width else table)
    return with_years(pl.concat(tables, how="vertical_relaxed"), sequences.pieces)


def _bars(corpus: Corpus, windows: _Windows) -> pl.DataFrame:
    """The numbers of each window's first and last bar, and how many bars have been played when it ends."""
    owners = windows.owners
    ticks_a_quarter = corpus.resolution[owners]
    last_onset = np.maximum.reduceat(corpus.notes["onset"], corpus.notes.offsets[:-1])[owners]
    first = np.minimum(np.rint(windows.start * ticks_a_quarter).astype(np.int64), last_onset)
    stop = np.rint(windows.stop * ticks_a_quarter).astype(np.int64)
    last = np.clip(stop - 1, 0, last_onset)
    columns = {
        "first_bar": metre_at(corpus.bars, corpus.resolution, owners, first).bar,
        "last_bar": metre_at(corpus.bars, corpus.resolution, owners, last).bar,
        "bars": bars_played(corpus.bars, owners, np.minimum(stop, last_onset)),
    }
    return pl.DataFrame(columns).select(pl.when(corpus.pieces["barred"][owners]).then(pl.all()))


def _windows(sequences: Sequences, window: float | None, step: float | None) -> _Windows:
    """Each piece's windows, up to the first that ends after its last onset."""
    last_onsets = np.zeros(len(sequences))
    np.maximum.at(last_onsets, sequences.owners, sequences.onsets)
    if step is None:
        usual_step = _CUMULATIVE_STEP if window is None else window / _STEPS_A_WINDOW
        steps = usual_step * np.ceil((last_onsets + 1) / usual_step / _MOST_DEFAULT_STEPS)
    else:
        steps = np.full(len(sequences), float(step))
    first_stops = steps if window is None else np.full(len(sequences), float(window))

    moves_needed = np.floor((last_onsets - first_stops) / steps) + 1
    counts = 1 + np.maximum(moves_needed, 0)
    if counts.max() > MAX_WINDOWS:
        raise UsageError(f"that step gives a piece more than {MAX_WINDOWS:,} windows")

    offsets = offsets_of(counts.astype(np.int64))
    owners = owners_of(offsets)
    moves_made = np.arange(len(owners)) - offsets[owners]
    stop = first_stops[owners] + moves_made * steps[owners]
    start = np.zeros(len(stop)) if window is None else stop - window
    return _Windows(owners, start, stop)


def _symbols_in(windows: _Windows, owners: Array, onsets: Array) -> tuple[Array, Array]:
    """The first symbol of each window and how many it holds, among symbols that are sorted by piece and onset."""
    moments = np.unique(onsets)

    def keys(pieces: Array, times: Array) -> Array:
        """Integers that sort by piece and then by time, so that one search serves all pieces."""
        return pieces.astype(np.int64) * (len(moments) + 1) + np.searchsorted(moments, times)

    symbol_keys = keys(owners, onsets)
    first = np.searchsorted(symbol_keys, keys(windows.owners, windows.start))
    after_last = np.searchsorted(symbol_keys, keys(windows.owners, windows.stop))
    return first, after_last - first
