"""Information measures of the random walk on each graph. All are in bits."""

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, UsageError
from melograph._util.workers import batches, thread_map
from melograph.graphs.export import to_scipy
from melograph.graphs.graphs import Graphs, Moves
from melograph.measures.catalogue import DEFAULT_ETA
from melograph.measures.components import largest_component
from melograph.measures.walk_kernel import DENSE_NODES, GRAPH_COLUMNS, NODE_COLUMNS, measure


def check_eta(eta: float) -> None:
    if not 0 <= eta < 1:
        raise UsageError(f"eta must be at least 0 and below 1, not {eta}")


def blank_values(graphs: int, nodes: int) -> tuple[Array, Array]:
    return np.full((graphs, len(GRAPH_COLUMNS)), np.nan), np.full((nodes, len(NODE_COLUMNS)), np.nan)


def walk_values(core: Graphs, weighted: bool, eta: float, jobs: int | None) -> tuple[Array, Array]:
    """`GRAPH_COLUMNS` and `NODE_COLUMNS` of strongly connected graphs."""
    check_eta(eta)
    graph_values, node_values = blank_values(len(core), len(core.contexts))

    def work(cut: slice) -> None:
        offsets = core.node_offsets[cut.start : cut.stop + 1]
        edges = core.edge_offsets, core.targets, core.counts
        measure(offsets, *edges, weighted, float(eta), graph_values[cut], node_values)

    thread_map(work, batches((core.sizes + 10.0) * core.edge_counts, 5e6), jobs)
    return graph_values, node_values


def inferred_network(graphs: Graphs, *, weighted: bool | None = None, eta: float = DEFAULT_ETA) -> Graphs:
    """The graphs that a listener infers: `(1 - eta) P (I - eta P)^-1` on each largest component.

    Every node leads to every node, and an edge's count is its probability.
    """
    check_eta(eta)
    core = largest_component(graphs)
    if core.sizes.max(initial=0) > DENSE_NODES:
        raise MelographError(f"the inferred network is dense, and so limited to {DENSE_NODES:,} nodes")
    steps = to_scipy(core)
    steps.data = core.probabilities(weighted)
    edges = []
    for start, stop in zip(core.node_offsets, core.node_offsets[1:], strict=False):
        p = steps[start:stop, start:stop].toarray()
        q = (1 - eta) * np.linalg.solve(np.eye(stop - start) - eta * p, p)
        sources, targets = np.nonzero(q > 0)
        edges.append((sources + start, targets + start, q[sources, targets]))
    sources, targets, counts = (np.concatenate(column) for column in zip(*edges, strict=True))
    moves = Moves(core.owners, core.contexts, sources, targets, counts)
    return Graphs.from_moves(moves, core.pieces, core.alphabet, core.view, weighted=True)
