"""Where nodes go in a drawing, and what they are called there."""

import numpy as np

from melograph._util.arrays import Array
from melograph.features.sequences import SPELLINGS
from melograph.features.views import view_named
from melograph.graphs.export import seeded_igraph, to_igraph
from melograph.graphs.graphs import NO_SYMBOL, Graphs


def display_names(graphs: Graphs) -> list[str]:
    """Each node's name: notes (C#4) as their piece most often spells them, scale degrees (b3) or signed intervals."""
    spelled = SPELLINGS in graphs.pieces.columns
    spellings = graphs.pieces[SPELLINGS].to_list() if spelled else [None] * len(graphs)
    alphabet = graphs.alphabet.to_list()
    names = []
    for owner, context in zip(graphs.owners.tolist(), graphs.contexts.tolist(), strict=True):
        values = [alphabet[symbol] for symbol in context if symbol != NO_SYMBOL]
        names.append(view_named(graphs.view).in_words(values, spellings[owner]))
    return names


def positions(graphs: Graphs) -> Array:
    """Shape (nodes, 2), within [-1, 1]. Single notes go clockwise round a circle, from low to high."""
    size = len(graphs.only().contexts)
    if graphs.contexts.shape[1] == 1 and graphs.view is not None and size <= 90:
        turn = graphs.contexts[:, 0] / 12 if len(graphs.alphabet) == 12 else np.arange(size) / max(size, 1)
        return np.column_stack((np.sin(2 * np.pi * turn), np.cos(2 * np.pi * turn)))
    graph = to_igraph(graphs)
    with seeded_igraph(0):
        layout = graph.layout_kamada_kawai() if size <= 400 else graph.layout_fruchterman_reingold(niter=200)
    places = np.array(layout.coords).reshape(-1, 2)
    places -= (places.max(axis=0) + places.min(axis=0)) / 2 if size else 0
    scaled: Array = places / max(np.abs(places).max(initial=0), 1e-9)
    return scaled
