"""The approximations by which Kulkarni et al. trace entropy to degrees, and divergence to triangles."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from melograph._util.arrays import Array, ratio
from melograph.measures.definitions.measure import PAPER, Measure, register

if TYPE_CHECKING:
    from melograph.measures.walks import Walks


def _approximate_entropy(walks: Walks) -> Array:
    """log2(mean) + variance / (2 mean^2 ln 2), of the out-degrees. The paper omits the ln 2 that gives bits."""
    degrees = np.diff(walks.graphs.edge_offsets)
    mean = ratio(walks.edge_counts, walks.sizes)
    mean_square = ratio(walks.sum_over_nodes(degrees**2), walks.sizes)
    relative_variance = mean_square / mean**2 - 1
    bits: Array = np.log2(mean) + relative_variance / (2 * np.log(2))
    return bits


def _approximate_divergence(walks: Walks) -> Array:
    """-log2(1 - eta), less eta / ln 2 times the chance that two steps end where one could have led."""
    present = walks.sparse(np.ones(len(walks.probabilities)))
    steps = walks.sparse(walks.probabilities)
    shortcut_from_node = (present * (steps @ steps)).sum(axis=1)
    shortcut = walks.sum_over_nodes(walks.stationary * shortcut_from_node)
    bits: Array = -np.log2(1 - walks.eta) - walks.eta / np.log(2) * shortcut
    return bits


register(
    Measure(
        name="approximate_entropy",
        meaning="entropy from the out-degrees' mean and variance",
        values=_approximate_entropy,
        unit="bits",
        reference=f"{PAPER}, Eq. 4",
        kind="structure",
    )
)
register(
    Measure(
        name="approximate_divergence",
        meaning="divergence to first order in eta",
        values=_approximate_divergence,
        unit="bits",
        reference=f"{PAPER}, Eq. 9",
        kind="structure",
    )
)
