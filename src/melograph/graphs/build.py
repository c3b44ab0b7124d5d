"""From notes, symbols or matrices to `Graphs`."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from melograph._util.arrays import Array, owners_of, ranges
from melograph._util.errors import MelographError, UsageError, check_choice, check_settled, refuse
from melograph.choices import LinesName, PresetName
from melograph.corpus.corpus import Corpus
from melograph.features.layers import LayeredSequences
from melograph.features.ngrams import run_ends, run_symbols
from melograph.features.presets import PRESETS, check_fit, to_sequences
from melograph.features.sequences import Sequences, piece_table
from melograph.graphs.between import moves_between
from melograph.graphs.graphs import Graphs, Moves
from melograph.io.inputs import CorpusLike, as_corpus

GraphSource: TypeAlias = "Graphs | Sequences | CorpusLike"
# Far past the order at which every graph of real music has become a path.
MAX_ORDER = 32
# Each note of a chord leads to each of the next, and so many pairs would take several gigabytes.
MAX_TRANSITIONS = 200_000_000


def graph(
    source: GraphSource,
    *,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    pool: bool = False,
) -> Graphs:
    """The graph of transitions of each piece.

    Parameters
    ----------
    source : Corpus, path, table of notes, Sequences or Graphs
        Graphs pass through, and sequences from `layered` give graphs with layers.
        An option that conflicts with how sequences or graphs were made is refused.
    preset : "network" or "melody", optional
        "network" takes every part's MIDI pitches, with repeats unfolded and no self-loops. "melody" takes the
        melody's scale degrees as written, and is measured with its counts as weights. By default "network", or that
        under which sequences were made.
    order : int, optional
        How many symbols a node remembers; 1 by default. Above 1, a chord is its top note.
    view : str, optional
        How notes are named, if not as the preset says.
    lines : "parts", "voices" or "melody", optional
        Which notes form lines, if not as the preset says.
    pool : bool
        Sum the graphs of each label.

    Returns
    -------
    Graphs

    Examples
    --------
    >>> walk = Sequences.from_lists([["do", "re", "do", "re", "mi"]])
    >>> graph(walk).edges().select("source", "target", "count").rows()
    [('do', 're', 2), ('re', 'do', 1), ('re', 'mi', 1)]
    """
    graphs = graphs_of(source, preset, order, view, lines, spell=True)
    return graphs.pooled() if pool else graphs


def graphs_of(
    source: GraphSource,
    preset: PresetName | None,
    order: int | None,
    view: str | None,
    lines: LinesName | None,
    *,
    spell: bool,
) -> Graphs:
    """As `graph`. A caller that shows no node's name need not `spell`, which for MIDI saves time."""
    check_graph_options(preset, order)
    if isinstance(source, Graphs):
        _check_graphs_fit(source, preset, order, view, lines)
        graphs = source
    elif isinstance(source, Sequences):
        check_fit(source, preset, view, lines)
        graphs = graphs_of_sequences(source, preset or source.preset or "network", order or 1)
    else:
        graphs = _of_corpus(
            as_corpus(source, matrices=True), preset or "network", order or 1, view, lines, spell
        )

    if not len(graphs):
        raise MelographError("there are no pieces, and so no graphs")
    return graphs


def check_graph_options(preset: PresetName | None, order: int | None) -> None:
    """Refuse a preset or an order that there is not."""
    if preset is not None:
        check_choice("preset", preset, PRESETS)
    if order is not None and not 1 <= order <= MAX_ORDER:
        raise UsageError(f"order must be from 1 to {MAX_ORDER}, not {order}")


def graphs_of_sequences(sequences: Sequences, preset: PresetName, order: int) -> Graphs:
    """The graphs of sequences, under options that are already checked."""
    return _counted(sequences, _moves(sequences, order), preset)


def graph_from_matrices(
    matrices: Mapping[str, Any] | Iterable[Any],
    *,
    labels: Iterable[str] | None = None,
    preset: PresetName = "network",
) -> Graphs:
    """Graphs from adjacency matrices. Nodes are named by their row, from 0.

    Parameters
    ----------
    matrices : dict or list of square arrays, dense or sparse
        Entry (i, j) counts the moves from i to j. The keys are the pieces' ids.
    labels : list of str, optional
        One for each matrix.
    preset : "network" or "melody"
        "melody" keeps self-loops and weights.

    Returns
    -------
    Graphs

    Examples
    --------
    >>> graph_from_matrices({"ring": np.roll(np.eye(3), 1, axis=1)})
    <Graphs: 1 graphs, 3 nodes, 3 edges>
    """
    from melograph.io.matlab import edges_of
    from melograph.io.piece import Piece, assemble

    named = matrices.items() if isinstance(matrices, Mapping) else enumerate(matrices)
    pieces = {str(name): Piece(edges=edges_of(matrix)) for name, matrix in named}
    label = piece_table(list(pieces), labels)["label"]
    corpus = assemble(list(pieces), list(pieces.values()))
    return graph(corpus.with_columns(label=label), preset=preset)


def _check_graphs_fit(
    graphs: Graphs, preset: PresetName | None, order: int | None, view: str | None, lines: LinesName | None
) -> None:
    refuse("can be chosen only from a corpus; graphs have theirs already", lines=lines)
    check_settled("these graphs", "order", order, graphs.order)
    check_settled("these graphs", "view", view, graphs.view)
    # Whether graphs are weighted is what their preset leaves with them.
    own_preset = next(name for name, settings in PRESETS.items() if settings.weighted == graphs.weighted)
    check_settled("these graphs", "preset", preset, own_preset)


def _of_corpus(
    corpus: Corpus, preset: PresetName, order: int, view: str | None, lines: LinesName | None, spell: bool
) -> Graphs:
    sequences = to_sequences(corpus, preset=preset, view=view, lines=lines, chords=order == 1, spell=spell)
    moves = _moves(sequences, order)
    if not len(corpus.edges):
        return _counted(sequences, moves, preset)

    if order > 1 or view not in (None, PRESETS["network"].view) or lines is not None:
        raise MelographError("an adjacency matrix has no notes, so it has no other order, view or lines")
    moves = _with_matrices(moves, corpus)
    numbers = pl.Series(np.arange(moves.contexts.max() + 1))
    return _counted(replace(sequences, alphabet=numbers, view=None), moves, preset)


def _counted(sequences: Sequences, moves: Moves, preset: PresetName) -> Graphs:
    settings = PRESETS[preset]
    graphs = Graphs.from_moves(moves, sequences.pieces, sequences.alphabet, sequences.view, settings.weighted)
    if isinstance(sequences, LayeredSequences):
        graphs = replace(graphs, layering=sequences.layering)
    return graphs if settings.loops else graphs.keep(edges=graphs.sources != graphs.targets)


def _moves(sequences: Sequences, order: int) -> Moves:
    """A visit for each run of `order` symbols, and a move from each to the next."""
    if order == 1:
        sources, targets = _chord_to_chord(sequences)
        return _joined(
            Moves(sequences.owners, sequences.symbols[:, None], sources, targets), sequences, slice(None)
        )

    if not sequences.new_step.all():
        raise UsageError("orders above 1 need single notes: make the sequences with chords=False")
    ends = run_ends(sequences.position, order)
    contexts = run_symbols(sequences.symbols.astype(np.int32), ends, order)
    # Runs in different lines never end on neighbouring rows.
    sources = np.flatnonzero(np.diff(ends) == 1)
    return _joined(Moves(sequences.owners[ends], contexts, sources, sources + 1), sequences, ends)


def _joined(moves: Moves, sequences: Sequences, rows: Array | slice) -> Moves:
    """With any layers of the sequences, and the moves between those. `rows` has the last symbol of each visit."""
    if not isinstance(sequences, LayeredSequences):
        return moves
    layers = sequences.layers[rows]
    if not sequences.layering.coupling:
        return moves._replace(layers=layers)
    times = (sequences.onsets[rows], sequences.ends[rows])
    sources, targets = moves_between(moves.owners, layers, *times, sequences.layering.between)
    return moves._replace(
        sources=np.concatenate((moves.sources, sources)),
        targets=np.concatenate((moves.targets, targets)),
        layers=layers,
    )


def _chord_to_chord(sequences: Sequences) -> tuple[Array, Array]:
    """The sources and targets of the moves from every note of a step to every note of the next."""
    if sequences.new_step.all():
        targets = np.flatnonzero(~sequences.new_line)
        return targets - 1, targets

    step_offsets = np.append(np.flatnonzero(sequences.new_step), len(sequences.symbols))
    step = owners_of(step_offsets)
    targets = np.flatnonzero(~sequences.new_line[step_offsets[step]])
    step_before = step[targets] - 1
    n_sources = np.diff(step_offsets)[step_before]
    if n_sources.sum() > MAX_TRANSITIONS:
        raise MelographError(f"chords give more than {MAX_TRANSITIONS:,} transitions; use the melody preset")
    return ranges(step_offsets[step_before], n_sources), np.repeat(targets, n_sources)


def _with_matrices(moves: Moves, corpus: Corpus) -> Moves:
    """With a move for each entry of the corpus's matrices, between two visits that count for nothing known."""
    edges = corpus.edges
    sources = len(moves.owners) + np.arange(len(edges))
    return Moves(
        owners=np.concatenate((moves.owners, edges.owners, edges.owners)),
        contexts=np.concatenate((moves.contexts[:, 0], edges["source"], edges["target"]))[:, None],
        sources=np.concatenate((moves.sources, sources)),
        targets=np.concatenate((moves.targets, sources + len(edges))),
        counts=np.concatenate((np.ones(len(moves.sources)), edges["count"])),
        visits=np.concatenate((np.ones(len(moves.owners)), np.full(2 * len(edges), np.nan))),
    )
