"""Cutting pieces before they are measured."""

import polars as pl

from melograph._util.errors import MelographError, UsageError
from melograph.choices import LinesName, PresetName
from melograph.features.presets import check_fit, to_sequences
from melograph.features.sequences import Sequences
from melograph.graphs.build import GraphSource
from melograph.graphs.graphs import Graphs
from melograph.io.inputs import as_corpus
from melograph.notices import Notice, tell

# The shortest walk that returns to a note by way of another.
LEAST_LENGTH = 3
# The default length may leave out this share of a label's pieces, so that a few fragments do not set it.
_SHARE_LEFT_OUT = 0.1


def sequences_to_cut(
    source: GraphSource,
    preset: PresetName | None,
    order: int | None,
    view: str | None,
    lines: LinesName | None,
) -> Sequences:
    """The sequences from which `graph` would count, given these options."""
    if isinstance(source, Graphs):
        raise UsageError("cutting pieces to a length or into windows needs notes or sequences, not graphs")
    if isinstance(source, Sequences):
        check_fit(source, preset, view, lines)
        return source
    return to_sequences(
        as_corpus(source),
        preset=preset or "network",
        view=view,
        lines=lines,
        chords=order in (None, 1),
        spell=False,
    )


def common_length(sequences: Sequences) -> int:
    """The most notes that nine in ten pieces of every label have."""
    sizes = sequences.pieces.select("label", size=sequences.sizes).filter(pl.col("size") >= LEAST_LENGTH)
    if sizes.is_empty():
        raise MelographError("no piece has three notes, so there is no length to match")
    of_labels = sizes.group_by("label").agg(pl.col("size").quantile(_SHARE_LEFT_OUT, "lower"))
    return int(of_labels["size"].to_numpy().min())


def cut_to_length(sequences: Sequences, length: int) -> Sequences:
    """The first `length` notes of each piece. Shorter pieces are left out, with a notice."""
    n_short = int((sequences.sizes < length).sum())
    if n_short == len(sequences):
        raise MelographError(f"no piece has {length:,} notes; the longest has {sequences.sizes.max():,}")
    tell(Notice("under the length", count=n_short, detail=str(length)))
    return sequences.head(length)
