"""The measures that take one graph at a time. `shape.py` does the work."""

from __future__ import annotations

from typing import TYPE_CHECKING

from melograph._util.arrays import Array
from melograph.measures.definitions.measure import Measure, register

if TYPE_CHECKING:
    from melograph.measures.walks import Walks


def _spectral_gap(walks: Walks) -> Array:
    from threadpoolctl import threadpool_limits

    # Threads only slow down matrices this small.
    with threadpool_limits(1):
        return walks.each(lambda shape: shape.spectral_gap())


register(
    Measure(
        name="period",
        meaning="greatest common divisor of the lengths of cycles",
        values=lambda walks: walks.each(lambda shape: shape.period),
        kind="structure",
        integer=True,
    )
)
register(
    Measure(
        name="spectral_gap",
        meaning="1 less the second largest modulus of an eigenvalue",
        values=_spectral_gap,
        kind="structure",
    )
)
register(
    Measure(
        name="communities",
        meaning="communities found by the Leiden method",
        values=lambda walks: walks.each(lambda shape: shape.communities.membership.max() + 1),
        kind="structure",
        integer=True,
    )
)
register(
    Measure(
        name="modularity",
        meaning="their directed modularity",
        values=lambda walks: walks.each(lambda shape: shape.communities.fit),
        kind="structure",
    )
)
register(
    Measure(
        name="core_nodes",
        meaning="nodes in the best-fitting core",
        values=lambda walks: walks.each(lambda shape: shape.core.membership.sum()),
        kind="structure",
        integer=True,
    )
)
register(
    Measure(
        name="core_periphery",
        meaning="correlation with a full core and an empty periphery",
        values=lambda walks: walks.each(lambda shape: shape.core.fit),
        kind="structure",
    )
)
register(
    Measure(
        name="global_efficiency",
        meaning="mean of 1 / distance over ordered pairs of nodes",
        values=lambda walks: walks.each(lambda shape: shape.efficiency()),
        kind="structure",
    )
)
register(
    Measure(
        name="automorphisms",
        meaning="order of the automorphism group, without weights",
        values=lambda walks: walks.each(lambda shape: shape.automorphisms()),
        kind="structure",
    )
)
register(
    Measure(
        name="orbits",
        meaning="classes of nodes that automorphisms exchange",
        values=lambda walks: walks.each(lambda shape: shape.orbits().max() + 1),
        kind="structure",
        integer=True,
    )
)
