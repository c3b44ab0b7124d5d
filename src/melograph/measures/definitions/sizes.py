"""How large a graph is, and how much of it is measured."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from melograph._util.arrays import Array, ratio
from melograph.measures.definitions.measure import Measure, register

if TYPE_CHECKING:
    from melograph.measures.walks import Walks


def _transitions(walks: Walks) -> Array:
    """Whole numbers, unless the graphs came from matrices that hold fractions."""
    totals = walks.whole.per_graph(walks.whole.counts)
    return totals.astype(np.int64) if (totals % 1 == 0).all() else totals


def _coverage(walks: Walks) -> Array:
    return ratio(walks.sum_over_edges(walks.graphs.counts), _transitions(walks))


register(
    Measure(
        name="nodes",
        meaning="nodes in the largest strongly connected component, which is what is measured",
        values=lambda walks: walks.sizes,
        kind="size",
        needs_walk=False,
    )
)
register(
    Measure(
        name="edges",
        meaning="edges in that component",
        values=lambda walks: walks.edge_counts,
        kind="size",
        needs_walk=False,
    )
)
register(
    Measure(
        name="transitions",
        meaning="transitions counted in the whole piece",
        values=_transitions,
        kind="size",
        needs_walk=False,
    )
)
register(
    Measure(
        name="coverage",
        meaning="share of those transitions inside the component",
        values=_coverage,
        kind="size",
        needs_walk=False,
    )
)
