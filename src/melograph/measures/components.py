"""The part of each graph on which a random walk is defined."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from melograph._util.arrays import Array, changes, representatives
from melograph.choices import LinesName, PresetName
from melograph.graphs.build import GraphSource, graph
from melograph.graphs.export import to_scipy
from melograph.graphs.graphs import Graphs


def largest_component(
    graphs: GraphSource,
    *,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
) -> Graphs:
    """Each graph's largest strongly connected component: the most nodes that all lead to each other.

    Of components with as many nodes, the one with more transitions wins, then the one with the lowest node.

    Parameters
    ----------
    graphs : Graphs, Sequences, Corpus, path or table of notes
    preset, order, view, lines : optional
        As in `graph`.

    Returns
    -------
    Graphs
        One for each piece. It is empty if no two nodes lead to each other.

    Examples
    --------
    >>> from melograph import Sequences
    >>> largest_component(Sequences.from_lists(["abcbd"])).node_names().to_list()
    ['b', 'c']
    """
    return cores_of(graph(graphs, preset=preset, order=order, view=view, lines=lines))


def cores_of(graphs: Graphs) -> Graphs:
    """`largest_component` of graphs that are already made, even if there are none."""
    return graphs.keep(nodes=in_largest_component(graphs)) if len(graphs) else graphs


def in_largest_component(graphs: Graphs) -> Array:
    """For each node, whether it is in its graph's `largest_component`."""
    n_components, component = connected_components(to_scipy(graphs), connection="strong")
    sizes = np.bincount(component, minlength=n_components)
    is_inside = component[graphs.sources] == component[graphs.targets]
    transitions = np.bincount(component[graphs.sources], graphs.counts * is_inside, n_components)

    rivals = np.flatnonzero(sizes > 1)
    lowest_node = representatives(component, n_components)[rivals]
    owners = graphs.owners[lowest_node]
    # The last key decides first.
    ranking = np.lexsort((lowest_node, -transitions[rivals], -sizes[rivals], owners))
    winners = rivals[ranking[changes(owners[ranking])]]

    is_winner = np.zeros(n_components, bool)
    is_winner[winners] = True
    return is_winner[component]  # type: ignore[no-any-return]
