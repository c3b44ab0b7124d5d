"""The measures of graphs with layers. `multiplex.py` does the work."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from melograph._util.arrays import Array, ratio
from melograph.measures.definitions.measure import Measure, register

if TYPE_CHECKING:
    from melograph.measures.walks import Walks


def _multiplex() -> Any:
    """Loaded late, since `--help` lists these measures."""
    return import_module("melograph.measures.multiplex")


def _mean_participation(walks: Walks) -> Array:
    values = _multiplex().participation(walks.whole)
    has_edges = ~np.isnan(values)
    owners = walks.whole.owners[has_edges]
    return ratio(
        np.bincount(owners, values[has_edges], len(walks)), np.bincount(owners, minlength=len(walks))
    )


register(
    Measure(
        name="layers",
        meaning="the number of layers, without stray lines",
        values=lambda walks: _multiplex().layer_counts(walks.whole),
        kind="layers",
        needs_walk=False,
    )
)
register(
    Measure(
        name="entropy_apart",
        meaning="mean entropy of the layers, each alone",
        values=lambda walks: walks.mean_of_layers(walks.apart.solved.entropy),
        unit="bits",
        kind="layers",
    )
)
register(
    Measure(
        name="kl_divergence_apart",
        meaning="mean divergence of the layers, each alone",
        values=lambda walks: walks.mean_of_layers(walks.apart.solved.divergence),
        unit="bits",
        kind="layers",
    )
)
register(
    Measure(
        name="edge_overlap",
        meaning="chance that an edge of one voice is in another too",
        values=lambda walks: _multiplex().edge_overlap(walks.whole),
        kind="layers",
        needs_walk=False,
    )
)
register(
    Measure(
        name="participation",
        meaning="how evenly a node's edges are spread over the layers, on average",
        values=_mean_participation,
        reference="Battiston et al. 2014",
        kind="layers",
        needs_walk=False,
    )
)
register(
    Measure(
        name="reducibility",
        meaning="share of the voices that can be merged into others",
        values=lambda walks: _multiplex().reducibility(walks.whole),
        reference="De Domenico et al. 2015",
        kind="layers",
        needs_walk=False,
    )
)
