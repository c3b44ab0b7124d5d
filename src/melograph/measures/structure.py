"""The shape of each graph and the place of each node in it."""

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array, ratio
from melograph.graphs.export import to_scipy
from melograph.graphs.graphs import Graphs
from melograph.measures.components import largest_component
from melograph.measures.shape import shapes
from melograph.measures.spectrum import spectral_gap
from melograph.measures.walk import walk_values
from melograph.measures.walk_kernel import NODE_COLUMNS

_ONE_BY_ONE = (
    "period", "spectral_gap", "communities", "modularity", "core_nodes", "core_periphery",
    "global_efficiency", "automorphisms", "orbits",
)  # fmt: skip
_WHOLE = ("period", "communities", "core_nodes", "orbits")


def graph_structure(
    graphs: Graphs, core: Graphs, stationary: Array, weighted: bool, eta: float, seed: int
) -> pl.DataFrame:
    """The structural columns of `analyze`; `core` holds the largest components of `graphs`."""
    values = np.full((len(core), len(_ONE_BY_ONE)), np.nan)
    probabilities = core.probabilities(weighted)
    with threadpool_limits(1):  # threads only slow down matrices this small
        for shape, walk in zip(
            shapes(core, core.weights(weighted), seed), shapes(core, probabilities, 0), strict=True
        ):
            (community, modularity), (inner, fit), period = shape.communities(), shape.core(), shape.period()
            values[shape.index] = (
                period, spectral_gap(walk) if period == 1 else 0, community.max() + 1, modularity, inner.sum(), fit,
                shape.efficiency(), shape.automorphisms(), shape.orbits().max() + 1,
            )  # fmt: skip
    one_by_one = pl.DataFrame(values, _ONE_BY_ONE, orient="row").with_columns(
        pl.col(_WHOLE).fill_nan(None).cast(pl.Int64)
    )

    present, steps = to_scipy(core), to_scipy(core)
    present.data, steps.data = np.ones(len(probabilities)), probabilities
    loops = core.per_graph(core.sources == core.targets)
    nodes, edges = core.sizes, core.edge_counts

    def over_nodes(node_values: Array) -> Array:
        return np.bincount(core.owners, node_values, len(core))

    degree = np.diff(core.edge_offsets)
    mean_degree = ratio(edges, nodes)
    spread = ratio(over_nodes(degree**2), nodes) / mean_degree**2 - 1
    shortcuts = over_nodes(stationary * (present * (steps @ steps)).sum(axis=1))
    mean_count = ratio(core.per_graph(core.counts), edges)
    deviations = (core.counts / mean_count[core.owners[core.sources]] - 1) ** 2
    return pl.DataFrame(
        {
            "revisit_rate": graphs.revisit_rates(),
            "density": ratio(edges - loops, nodes * (nodes - 1)),
            "reciprocity": ratio(over_nodes((present * present.T).sum(axis=1)) - loops, edges - loops),
            "weight_heterogeneity": ratio(core.per_graph(deviations), np.maximum(edges - 1, 0)),
            "approximate_entropy": np.log2(mean_degree) + spread / (2 * np.log(2)),
            "approximate_divergence": np.where(
                nodes > 0, -np.log2(1 - eta) - eta / np.log(2) * shortcuts, np.nan
            ),
        }
    ).hstack(one_by_one)


def analyze_nodes(
    graphs: Graphs, *, weighted: bool | None = None, seed: int = 0, jobs: int | None = None
) -> pl.DataFrame:
    """A row for each node of each graph's largest strongly connected component.

    Columns: stationary probability, mean `return_time` in steps, degrees, entropy in bits, clustering,
    community, whether it is in the `core`, and its `orbit` under the graph's automorphisms.
    """
    core = largest_component(graphs)
    _, values = walk_values(core, core.weighted if weighted is None else weighted, 0.0, jobs)
    walk = dict(zip(NODE_COLUMNS, values.T, strict=True))
    community, inner, orbit = np.zeros((3, len(values)), np.int64)
    for shape in shapes(core, core.weights(weighted), seed):
        community[shape.nodes], inner[shape.nodes] = shape.communities()[0], shape.core()[0]
        orbit[shape.nodes] = shape.orbits()
    columns = {
        "node": core.node_names(),
        "stationary": walk.pop("stationary"),
        "return_time": 1 / values[:, 0],
        "degree_in": np.bincount(core.targets, minlength=len(values)),
        "degree_out": np.diff(core.edge_offsets),
        **walk,
        "community": community,
        "core": inner > 0,
        "orbit": orbit,
        **core.marks,
    }
    return core.pieces.select("piece", "label")[core.owners].with_columns(**columns).fill_nan(None)
