"""Triangles, and the spread of degrees. `neighbour_kernel.py` does the work."""

from melograph.measures.definitions.measure import PAPER, Measure, register

register(
    Measure(
        name="clustering",
        meaning="transitive clustering, as its authors' code computes it",
        values=lambda walks: walks.neighbours.clustering,
        reference=f"{PAPER}, code",
        headline=True,
    )
)
register(
    Measure(
        name="clustering_printed",
        meaning="transitive clustering, as printed",
        values=lambda walks: walks.neighbours.clustering_printed,
        reference=f"{PAPER}, Eq. A8",
        in_null_summary=False,
    )
)
register(
    Measure(
        name="heterogeneity_in",
        meaning="variance of in-degrees over their squared mean",
        values=lambda walks: walks.neighbours.heterogeneity_in,
        reference=f"{PAPER}, Eq. 5",
        headline=True,
        in_null_summary=False,
    )
)
register(
    Measure(
        name="heterogeneity_out",
        meaning="the same of out-degrees",
        values=lambda walks: walks.neighbours.heterogeneity_out,
        reference=f"{PAPER}, Eq. 5",
        headline=True,
        in_null_summary=False,
    )
)
register(
    Measure(
        name="weighted_clustering",
        meaning="clustering, each triangle by the geometric mean of its relative counts",
        values=lambda walks: walks.weighted_neighbours.clustering,
        kind="weighted",
        in_null_summary=False,
    )
)
register(
    Measure(
        name="strength_heterogeneity_in",
        meaning="heterogeneity of incoming counts",
        values=lambda walks: walks.weighted_neighbours.heterogeneity_in,
        kind="weighted",
        in_null_summary=False,
    )
)
register(
    Measure(
        name="strength_heterogeneity_out",
        meaning="heterogeneity of outgoing counts",
        values=lambda walks: walks.weighted_neighbours.heterogeneity_out,
        kind="weighted",
        in_null_summary=False,
    )
)
