"""The part of each graph on which a random walk is defined."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from melograph._util.arrays import changes, representatives
from melograph.graphs.export import to_scipy
from melograph.graphs.graphs import Graphs


def largest_component(graphs: Graphs) -> Graphs:
    """Each graph's largest strongly connected component, or nothing if that is a single node.

    Of components with as many nodes, the one with more transitions wins, then the one with the lowest node.
    """
    count, component = connected_components(to_scipy(graphs), connection="strong")
    inside = component[graphs.sources] == component[graphs.targets]
    sizes = np.bincount(component, minlength=count)
    rivals = np.flatnonzero(sizes > 1)
    traffic = np.bincount(component[graphs.sources], graphs.counts * inside, count)[rivals]
    first = representatives(component, count)[rivals]
    order = np.lexsort((first, -traffic, -sizes[rivals], graphs.owners[first]))
    wins = np.zeros(count, bool)
    wins[rivals[order[changes(graphs.owners[first][order])]]] = True
    return graphs.keep(nodes=wins[component])
