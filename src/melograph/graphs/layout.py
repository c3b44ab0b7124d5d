"""Where nodes go in a drawing, and what they are called there."""

import numpy as np

from melograph._util.arrays import Array
from melograph.features.sequences import SPELLINGS
from melograph.features.views import view_named
from melograph.graphs.build import GraphSource, graph
from melograph.graphs.export import seeded_igraph, to_igraph
from melograph.graphs.graphs import NO_SYMBOL, Graphs

# A piano's keys fit round a circle. More names than that would overlap.
_MOST_ON_A_CIRCLE = 90
# Kamada and Kawai's layout is the clearer, but its time grows with the square of the nodes.
_MOST_FOR_KAMADA_KAWAI = 400
_SPRING_STEPS = 200


def display_names(graphs: GraphSource) -> list[str]:
    """Each node's name as a drawing shows it.

    Parameters
    ----------
    graphs : Graphs, or whatever `graph` takes

    Returns
    -------
    list of str
        In the words of the graphs' view, such as C#4, b3 or +2. Notes are spelled as their piece most often has them.

    Examples
    --------
    >>> import polars as pl
    >>> display_names(pl.DataFrame({"pitch": ["C4", "Eb4"]}))
    ['C4', 'Eb4']
    """
    graphs = graph(graphs)
    view = view_named(graphs.view)
    is_spelled = SPELLINGS in graphs.pieces.columns
    spellings = graphs.pieces[SPELLINGS].to_list() if is_spelled else [None] * len(graphs)
    alphabet = graphs.alphabet.to_list()

    names = []
    for owner, context in zip(graphs.owners.tolist(), graphs.contexts.tolist(), strict=True):
        values = [alphabet[symbol] for symbol in context if symbol != NO_SYMBOL]
        names.append(view.in_words(values, spellings[owner]))
    return names


def positions(graphs: Graphs) -> Array:
    """Where to draw the nodes of one graph. Shape (nodes, 2), within [-1, 1]."""
    n_nodes = len(graphs.only().contexts)
    if graphs.order == 1 and graphs.view is not None and n_nodes <= _MOST_ON_A_CIRCLE:
        return _on_a_circle(graphs)
    if not n_nodes:
        return np.zeros((0, 2))

    network = to_igraph(graphs)
    with seeded_igraph(0):
        if n_nodes <= _MOST_FOR_KAMADA_KAWAI:
            layout = network.layout_kamada_kawai()
        else:
            layout = network.layout_fruchterman_reingold(niter=_SPRING_STEPS)
    places = np.array(layout.coords)
    places -= (places.max(axis=0) + places.min(axis=0)) / 2
    scaled: Array = places / (np.abs(places).max() or 1)
    return scaled


def _on_a_circle(graphs: Graphs) -> Array:
    """Clockwise from the top, from low to high. Each of 12 degrees or pitch classes keeps its hour."""
    symbols = graphs.contexts[:, 0]
    turns = np.arange(len(symbols)) / max(len(symbols), 1)
    if view_named(graphs.view).octave_free:
        turns = symbols / 12
    return np.column_stack((np.sin(2 * np.pi * turns), np.cos(2 * np.pi * turns)))
