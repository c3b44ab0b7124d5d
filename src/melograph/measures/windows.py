"""Measures through time."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from melograph._util.arrays import Array, offsets_of, owners_of, ranges
from melograph._util.errors import UsageError
from melograph._util.workers import batches
from melograph.choices import LinesName, PresetName
from melograph.corpus.corpus import Corpus
from melograph.features.presets import to_sequences
from melograph.features.sequences import Sequences
from melograph.graphs.build import graph
from melograph.measures.analyze import analyze
from melograph.measures.catalogue import DEFAULT_ETA, DEFAULT_SWAPS

_MOST_DEFAULT_STEPS = 200
MAX_WINDOWS = 100_000


def analyze_windows(
    corpus: Corpus,
    *,
    window: float | None = 32,
    step: float | None = None,
    preset: PresetName = "network",
    order: int = 1,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
    eta: float | Sequence[float] = DEFAULT_ETA,
    nulls: int = 0,
    swaps: int = DEFAULT_SWAPS,
    seed: int = 0,
    jobs: int | None = None,
) -> pl.DataFrame:
    """`analyze` on the notes that begin from `start` to before `stop`, in quarter notes.

    window: its length; None makes every window start with the piece, for cumulative measures.
    step: how far it moves; by default an eighth of it (or 4), and no less than 1/200 of the piece.
    """
    if not all(0 < length < np.inf for length in (window, step) if length is not None):
        raise UsageError("a window and its step must be longer than 0")
    corpus.require_notes()
    sequences = to_sequences(corpus, preset=preset, view=view, lines=lines, chords=order == 1)
    ends = np.zeros(len(corpus))
    np.maximum.at(ends, sequences.owners, sequences.onsets)
    usual = window / 8 if window else 4
    steps = np.full(len(corpus), step) if step else usual * np.ceil((ends + 1) / usual / _MOST_DEFAULT_STEPS)
    first_stop = np.full(len(corpus), float(window)) if window else steps
    counts = np.maximum(np.floor((ends - first_stop) / steps) + 2, 1)
    if counts.max() > MAX_WINDOWS:
        raise UsageError(f"that step gives a piece more than {MAX_WINDOWS:,} windows")
    owners = owners_of(offsets := offsets_of(counts.astype(np.int64)))
    stop = first_stop[owners] + (np.arange(len(owners)) - offsets[owners]) * steps[owners]
    start = stop - window if window else np.zeros(len(stop))

    by_time = sequences.time_order()
    first, last = (_rank(sequences, by_time, owners, edge) for edge in (start, stop))
    tables = []
    for cut in batches(last - first + 1, 2e6):
        sizes = last[cut] - first[cut]
        spans = pl.DataFrame({"start": start[cut], "stop": stop[cut]})
        pieces = sequences.pieces.select("piece", "label")[owners[cut]]
        named = pieces.with_columns(pl.col("piece") + "@" + spans["stop"].cast(pl.String))
        excerpts = sequences.excerpts(by_time[ranges(first[cut], sizes)], owners_of(offsets_of(sizes)), named)
        graphs = graph(excerpts, preset=preset, order=order)
        table = analyze(graphs, weighted=weighted, eta=eta, nulls=nulls, swaps=swaps, seed=seed, jobs=jobs)
        tables.append(pl.concat([pieces.hstack(spans)] * np.size(eta)).hstack(table.drop("piece", "label")))
    return pl.concat(tables, how="vertical_relaxed")


def _rank(sequences: Sequences, by_time: Array, owners: Array, times: Array) -> Array:
    """How many symbols, in order of piece and time, come before each moment."""
    # Complex numbers sort by their real part first.
    return np.searchsorted((sequences.owners + 1j * sequences.onsets)[by_time], owners + 1j * times)
