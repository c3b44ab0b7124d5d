"""From notes, symbols or matrices to `Graphs`, under one of the two presets."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from melograph.core.arrays import Array, owners_of, ranges
from melograph.core.choices import LinesName, PresetName, ViewName
from melograph.core.errors import MelographError, UsageError, check_choice
from melograph.corpus.corpus import Corpus
from melograph.graphs.graphs import Graphs
from melograph.readers.piece import Piece, assemble
from melograph.sequences.lines import lines_named
from melograph.sequences.sequences import Sequences, piece_table

GraphSource = Corpus | Sequences | Graphs
MAX_ORDER = 32
MAX_TRANSITIONS = 200_000_000


class Preset(NamedTuple):
    lines: LinesName
    view: ViewName
    unfold: bool
    loops: bool
    weighted: bool


PRESETS = {
    "network": Preset("parts", "pitch", unfold=True, loops=False, weighted=False),
    "melody": Preset("melody", "degree", unfold=False, loops=True, weighted=True),
}


def to_sequences(
    corpus: Corpus,
    *,
    preset: PresetName = "melody",
    view: ViewName | None = None,
    lines: LinesName | None = None,
    chords: bool = True,
) -> Sequences:
    """A corpus's lines as symbols. `view` and `lines` override the preset. Without `chords`, a chord is its top note."""
    check_choice("preset", preset, PRESETS)
    settings = PRESETS[preset]
    chosen = lines_named(corpus.unfolded() if settings.unfold else corpus, lines or settings.lines)
    return Sequences.from_lines(chosen if chords else chosen.tops(), view or settings.view)


def melody_sequences(source: Corpus | Sequences, view: ViewName | None, lines: LinesName | None) -> Sequences:
    """Lines of single notes: the melody, or the top of every part."""
    _check_lines(source, lines)
    if isinstance(source, Sequences):
        return source
    source.require_notes()
    return to_sequences(source, view=view, lines=lines, chords=False)


def _check_lines(source: GraphSource, lines: LinesName | None) -> None:
    if lines is not None and not isinstance(source, Corpus):
        raise UsageError("lines can be chosen only from a corpus; sequences and graphs have theirs already")


def graph(
    source: GraphSource,
    *,
    preset: PresetName = "network",
    order: int = 1,
    view: ViewName | None = None,
    lines: LinesName | None = None,
    pool: bool = False,
) -> Graphs:
    """The graph of transitions of each piece. `Graphs` pass through unchanged, unless pooled.

    preset: "network" takes every part's MIDI pitches, with repeats unfolded and no self-loops; "melody"
        takes the melody's scale degrees as written, and is measured with its counts as weights.
    order: the symbols that a node remembers. Above 1, a chord is its top note.
    view: how notes are named, if not as the preset says.
    lines: "parts" or "melody", if not as the preset says.
    pool: sum the graphs of each label.

    >>> walk = Sequences.from_lists([["do", "re", "do", "re", "mi"]])
    >>> graph(walk).edges().select("source", "target", "count").rows()
    [('do', 're', 2), ('re', 'do', 1), ('re', 'mi', 1)]
    """
    check_choice("preset", preset, PRESETS)
    if not 1 <= order <= MAX_ORDER:
        raise UsageError(f"order must be from 1 to {MAX_ORDER}, not {order}")
    _check_lines(source, lines)
    if isinstance(source, Graphs):
        return source.pooled() if pool else source
    sequences = source
    if not isinstance(sequences, Sequences):
        sequences = to_sequences(sequences, preset=preset, view=view, lines=lines, chords=order == 1)
    visits = transitions(sequences, order)
    alphabet, kind = sequences.alphabet, sequences.view
    if isinstance(source, Corpus) and len(source.edges):
        if order > 1 or view not in (None, "pitch") or lines is not None:
            raise MelographError("an adjacency matrix has no notes, so it has no other order, view or lines")
        visits = _with_matrices(visits, source)
        alphabet, kind = pl.Series(np.arange(visits["contexts"].max() + 1)), None
    graphs = Graphs.from_transitions(
        sequences.pieces, alphabet, kind, PRESETS[preset].weighted, marks={}, **visits
    )
    if not PRESETS[preset].loops:
        graphs = graphs.keep(edges=graphs.sources != graphs.targets)
    return graphs.pooled() if pool else graphs


def graph_from_matrices(
    matrices: Mapping[str, Any] | Iterable[Any],
    *,
    labels: Iterable[str] | None = None,
    preset: PresetName = "network",
) -> Graphs:
    """Graphs from square adjacency matrices, dense or sparse. Nodes are named by their row, from 0."""
    from melograph.readers.matlab import edges_of

    named = matrices.items() if isinstance(matrices, Mapping) else enumerate(matrices)
    pieces = {str(name): Piece(edges=edges_of(matrix)) for name, matrix in named}
    corpus = assemble(list(pieces), list(pieces.values()))
    return graph(corpus.with_columns(label=piece_table(list(pieces), labels)["label"]), preset=preset)


def transitions(sequences: Sequences, order: int) -> dict[str, Array]:
    """The visits and moves that `Graphs.from_transitions` counts."""
    if order == 1:
        sources, targets = _chord_to_chord(sequences)
        contexts, owners = sequences.symbols[:, None], sequences.owners
        return {"owners": owners, "contexts": contexts, "sources": sources, "targets": targets}
    if not sequences.new_step.all():
        raise UsageError("orders above 1 need single notes: make the sequences with chords=False")
    line = np.cumsum(sequences.new_line)
    ends = np.flatnonzero(line[order - 1 :] == line[: max(len(line) - order + 1, 0)]) + order - 1
    sources = np.flatnonzero(np.diff(ends) == 1)
    contexts = sequences.symbols.astype(np.int32)[ends[:, None] + np.arange(1 - order, 1)]
    return {
        "owners": sequences.owners[ends],
        "contexts": contexts,
        "sources": sources,
        "targets": sources + 1,
    }


def _chord_to_chord(sequences: Sequences) -> tuple[Array, Array]:
    """Every note of a step to every note of the next."""
    if sequences.new_step.all():
        targets = np.flatnonzero(~sequences.new_line)
        return targets - 1, targets
    starts = np.append(np.flatnonzero(sequences.new_step), len(sequences.symbols))
    step = owners_of(starts)
    targets = np.flatnonzero(~sequences.new_line[starts[step]])
    before = step[targets] - 1
    sizes = np.diff(starts)[before]
    if sizes.sum() > MAX_TRANSITIONS:
        raise MelographError(f"chords give more than {MAX_TRANSITIONS:,} transitions; use the melody preset")
    return ranges(starts[before], sizes), np.repeat(targets, sizes)


def _with_matrices(visits: dict[str, Array], corpus: Corpus) -> dict[str, Array]:
    edges = corpus.edges
    sources = len(visits["owners"]) + np.arange(len(edges))
    added = {
        "owners": np.tile(edges.owners, 2),
        "contexts": np.concatenate((edges["source"], edges["target"]))[:, None],
        "sources": sources,
        "targets": sources + len(edges),
        "counts": edges["count"],
        "visits": np.full(2 * len(edges), np.nan),
    }
    visits = visits | {"counts": np.ones(len(visits["sources"])), "visits": np.ones(len(visits["owners"]))}
    return {name: np.concatenate((visits[name], more)) for name, more in added.items()}
