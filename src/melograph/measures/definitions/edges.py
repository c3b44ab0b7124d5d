"""Which edges there are, and how evenly they are used."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from melograph._util.arrays import Array, ratio
from melograph.measures.definitions.measure import Measure, register

if TYPE_CHECKING:
    from melograph.measures.walks import Walks


def _self_loops(walks: Walks) -> Array:
    return walks.sum_over_edges(walks.graphs.sources == walks.graphs.targets)


def _density(walks: Walks) -> Array:
    ordered_pairs = walks.sizes * (walks.sizes - 1)
    return ratio(walks.edge_counts - _self_loops(walks), ordered_pairs)


def _reciprocity(walks: Walks) -> Array:
    present = walks.sparse(np.ones(len(walks.graphs.targets)))
    both_ways = walks.sum_over_nodes((present * present.T).sum(axis=1))
    # A self-loop is its own reverse, and is left out.
    loops = _self_loops(walks)
    return ratio(both_ways - loops, walks.edge_counts - loops)


def _weight_heterogeneity(walks: Walks) -> Array:
    graphs = walks.graphs
    mean_count = ratio(walks.sum_over_edges(graphs.counts), walks.edge_counts)
    graph_of_edge = graphs.owners[graphs.sources]
    deviations = graphs.counts / mean_count[graph_of_edge] - 1
    return ratio(walks.sum_over_edges(deviations**2), walks.edge_counts - 1)


register(
    Measure(
        name="revisit_rate",
        meaning="share of visits to a node already seen, in the whole graph",
        values=lambda walks: walks.whole.revisit_rates(),
        kind="structure",
        needs_walk=False,
    )
)
register(
    Measure(
        name="density",
        meaning="share of ordered pairs of nodes with an edge",
        values=_density,
        kind="structure",
    )
)
register(
    Measure(
        name="reciprocity",
        meaning="share of edges whose reverse is an edge too",
        values=_reciprocity,
        kind="structure",
    )
)
register(
    Measure(
        name="weight_heterogeneity",
        meaning="variance of the edges' counts over their squared mean",
        values=_weight_heterogeneity,
        kind="structure",
    )
)
