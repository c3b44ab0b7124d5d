"""Key regions as communities: groups of nodes in which a walk on the melody's graph lingers."""

import numpy as np

from melograph._util.arrays import Array, cross_counts, distinct, row_keys
from melograph._util.seeds import seeds_for
from melograph.features.lines import Lines
from melograph.features.ngrams import run_ends, run_numbers
from melograph.features.sequences import Sequences
from melograph.graphs.build import graph
from melograph.graphs.export import seeded_igraph, to_igraph
from melograph.graphs.graphs import Graphs
from melograph.theory.profiles import CORRELATION, key_fits, standardised

# Infomap's search is random, and it keeps the best of so many tries.
_INFOMAP_TRIALS = 5


def modules_of_notes(melodies: Lines, order: int, seed: int) -> Array:
    """For each note, the module of the node of `order` pitch classes that ends on it, from 0 in each piece.

    The first few notes, on which no node ends, take the module of the first node. A melody too short for any node
    is all in module 0.
    """
    sequences = Sequences.from_lines(melodies, "pitch-class")
    module_of_node = _infomap(graph(sequences, preset="melody", order=order), seed)
    ends = run_ends(melodies.position, order)
    # Graphs number their nodes in this same order: by piece, and then by symbols.
    node = run_numbers(sequences.symbols, ends, order, within=melodies.owners)
    module = np.zeros(len(melodies), np.int64)
    module[ends] = module_of_node[node]

    has_a_node = (np.diff(melodies.offsets) >= order)[melodies.owners]
    early = np.flatnonzero(has_a_node & (melodies.position < order - 1))
    first_end = early - melodies.position[early] + order - 1
    module[early] = module[first_end]
    return module


def _infomap(graphs: Graphs, seed: int) -> Array:
    """The module of every node. Each piece has a seed of its own, so the others do not affect it."""
    modules: list[int] = []
    for place, piece_seed in enumerate(seeds_for(seed, graphs.pieces["piece"], "infomap").tolist()):
        if graphs.sizes[place]:
            network = to_igraph(graphs[place])
            with seeded_igraph(piece_seed):
                modules += network.community_infomap("weight", trials=_INFOMAP_TRIALS).membership
    return np.array(modules, np.int64)


def keys_of_modules(melodies: Lines, module: Array) -> Array:
    """For each note, the key whose profile best fits the notes of its module."""
    groups, group_of_note = distinct(row_keys(melodies.owners, module))
    heard = cross_counts(group_of_note, melodies.pitch % 12, (len(groups), 12))
    key_of_group = key_fits(standardised(heard), CORRELATION).argmax(axis=1)
    keys: Array = key_of_group[group_of_note]
    return keys
