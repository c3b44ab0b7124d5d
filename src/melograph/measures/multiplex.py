"""What is particular to layers: how far their edges overlap, how nodes take part in them, and which can be merged."""

from itertools import combinations, pairwise

import numpy as np
from scipy.special import entr

from melograph._util.arrays import Array, distinct, ratio, representatives, row_keys
from melograph.graphs.graphs import Graphs

# Entropies that differ by less than this are equal but for rounding.
_ROUNDING = 1e-9
# A voice with under this share of the notes of the fullest is a stray.
_STRAY_SHARE = 0.05


def in_main_layer(graphs: Graphs) -> Array:
    """For each node, whether its layer counts here. The added notes of a last chord would dilute every measure."""
    if not _shares_nodes(graphs):
        return np.ones(len(graphs.contexts), bool)
    layer = distinct(row_keys(graphs.owners, graphs.layer_of_nodes))[1]
    visits = np.bincount(layer, graphs.visits)[layer]
    fullest = np.zeros(len(graphs))
    np.maximum.at(fullest, graphs.owners, visits)
    is_main: Array = visits >= _STRAY_SHARE * fullest[graphs.owners]
    return is_main


def layer_counts(graphs: Graphs) -> Array:
    """The number of layers in each graph, without stray lines."""
    graphs = graphs.keep(nodes=in_main_layer(graphs))
    keys, layer = distinct(row_keys(graphs.owners, graphs.layer_of_nodes))
    return np.bincount(graphs.owners[representatives(layer, len(keys))], minlength=len(graphs))


def _notes(graphs: Graphs) -> Array:
    """For each node, a number that it shares with the same symbols in its graph's other layers."""
    return distinct(row_keys(graphs.owners, *(graphs.contexts + 1).T))[1]


def edge_overlap(graphs: Graphs) -> Array:
    """For each graph, the chance that an edge of one layer is in another too. NaN for views, which share no node."""
    inner = np.flatnonzero(_is_inner(graphs))
    note = _notes(graphs)
    edge = distinct(row_keys(note[graphs.sources[inner]], note[graphs.targets[inner]]))[1]
    in_others = np.bincount(edge)[edge] - 1
    owners = graphs.owners[graphs.sources[inner]]
    could_be = np.bincount(owners, minlength=len(graphs)) * (layer_counts(graphs) - 1)
    return ratio(np.bincount(owners, in_others, len(graphs)), could_be * _shares_nodes(graphs))


def _is_inner(graphs: Graphs) -> Array:
    """For each edge, whether it lies within a layer that counts."""
    is_inner: Array = ~graphs.is_between & in_main_layer(graphs)[graphs.sources]
    return is_inner


def _shares_nodes(graphs: Graphs) -> bool:
    return graphs.layering is not None and not graphs.layering.views


def participation(graphs: Graphs) -> Array:
    """For each node, how evenly its edges are spread over the layers: 0 if all are in one, and 1 if evenly.

    Among voices these are the note's own edges in each voice (Battiston et al. 2014). A view has its nodes to itself,
    so there an edge counts for the layer at its other end.
    """
    edges = np.flatnonzero(_is_inner(graphs)) if _shares_nodes(graphs) else np.arange(len(graphs.targets))
    note = _notes(graphs)
    ends = np.concatenate((graphs.sources[edges], graphs.targets[edges]))
    other_ends = np.concatenate((graphs.targets[edges], graphs.sources[edges]))
    cell = distinct(row_keys(note[ends], graphs.layer_of_nodes[other_ends]))[1]
    # Summed over a note's edges, each with the size of its cell, this is the sum of the cells' squares.
    squares = np.bincount(note[ends], np.bincount(cell)[cell], len(note))
    spread = 1 - ratio(squares, np.bincount(note[ends], minlength=len(note)) ** 2)[note]
    n_layers = layer_counts(graphs)[graphs.owners]
    return ratio(spread * n_layers, n_layers - 1)


def reducibility(graphs: Graphs) -> Array:
    """For each graph, the share of its layers that can be merged away (De Domenico et al. 2015). NaN for views."""
    shares = np.full(len(graphs), np.nan)
    if not _shares_nodes(graphs):
        return shares
    note = _notes(graphs)
    inner = np.flatnonzero(_is_inner(graphs) & (graphs.sources != graphs.targets))
    offsets = np.searchsorted(graphs.owners[graphs.sources[inner]], np.arange(len(graphs) + 1))
    for index, (start, stop) in enumerate(pairwise(offsets)):
        sources = graphs.sources[inner[start:stop]]
        layers, layer = distinct(graphs.layer_of_nodes[sources])
        if len(layers) < 2:
            continue
        notes, ends = np.unique(note[[sources, graphs.targets[inner[start:stop]]]], return_inverse=True)
        links = np.zeros((len(layers), len(notes), len(notes)))
        links[layer, ends[0], ends[1]] = 1
        links[layer, ends[1], ends[0]] = 1
        shares[index] = (len(layers) - _best_number_of_layers(links)) / (len(layers) - 1)
    return shares


def _densities(links: Array) -> Array:
    """The Laplacians of symmetric matrices, of shape (layers, notes, notes), each scaled to a trace of 1."""
    laplacians = links.sum(axis=2)[:, :, None] * np.eye(links.shape[1]) - links
    densities: Array = laplacians / links.sum(axis=(1, 2), keepdims=True)
    return densities


def _von_neumann(densities: Array) -> Array:
    entropies: Array = entr(np.maximum(np.linalg.eigvalsh(densities), 0)).sum(axis=1)
    return entropies


def _best_number_of_layers(links: Array) -> int:
    """Merge the most alike layers in turn, and stop where their mean entropy is lowest beside that of them all."""
    from scipy.cluster.hierarchy import linkage

    densities = _densities(links)
    own = _von_neumann(densities)
    first, second = np.array(list(combinations(range(len(links)), 2))).T
    divergences = _von_neumann((densities[first] + densities[second]) / 2) - (own[first] + own[second]) / 2
    merges = linkage(np.sqrt(np.maximum(divergences, 0)), "ward")[:, :2].astype(np.int64)

    merged = list(links)
    for one, other in merges:
        merged.append(merged[one] + merged[other])
    entropies = _von_neumann(_densities(np.array(merged)))
    gained = entropies[len(links) :] - entropies[merges].sum(axis=1)
    n_left = np.arange(len(links), 0, -1)
    means = (own.sum() + np.append(0, np.cumsum(gained))) / n_left
    return int(n_left[means <= means.min() + _ROUNDING].min())
