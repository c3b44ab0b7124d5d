"""`Walks`: what every measure is a function of."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from melograph._util.arrays import Array, ratio
from melograph._util.workers import batches, thread_map
from melograph.graphs.graphs import Graphs
from melograph.measures.adjacency import Adjacency
from melograph.measures.components import cores_of
from melograph.measures.neighbour_kernel import NeighbourValues, neighbours
from melograph.measures.walk_kernel import WalkValues, walk

if TYPE_CHECKING:  # igraph loads only if a measure asks for shapes
    from melograph.measures.shape import Shape

Value = TypeVar("Value")

# A graph costs about nodes x edges steps, and each edge as much again as ten nodes would add.
_OVERHEAD_IN_NODES = 10.0
# Steps in one task of a thread: some milliseconds, next to which handing it over costs nothing.
_STEPS_A_TASK = 5e6


class _once(Generic[Value]):
    """As `functools.cached_property`, which in Python 3.11 lets only one thread compute at a time, even for two objects."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, instance: object, owner: type) -> Value:
        if instance is None:
            raise AttributeError(f"{self.compute.__name__} belongs to each {owner.__name__}")
        value = self.compute(instance)
        vars(instance)[self.compute.__name__] = value
        return value


@dataclass(frozen=True, eq=False)
class Walks:
    """Random walks on many strongly connected graphs, real or null. A piece too short for one has an empty graph.

    Nodes and edges of all the graphs lie end to end, as in `Graphs`. Each property is computed when a measure first
    asks for it, and then shared by all; do not change the arrays.

    Attributes
    ----------
    adjacency : Adjacency
        The edges.
    make_graphs : callable
        Gives them as `Graphs`. The compiled measures do without, which saves time on millions of nulls.
    weighted : bool
        Whether a walk follows the counts, or takes every edge alike.
    eta : float
        How far a listener blurs transitions together.
    seed : int
    jobs : int or None
        Threads for the kernels; None for all cores.
    cut_from : Graphs or None
        The graphs of which these are the largest components.
    is_coupled : bool
        Whether edges between layers have a weight of their own, which `adjacency` holds, even if not `weighted`.

    Examples
    --------
    >>> from melograph import Sequences, graph
    >>> walks = Walks.on(graph(Sequences.from_lists(["abacad"])))
    >>> walks.sizes.tolist(), walks.stationary.tolist()
    ([3], [0.5, 0.25, 0.25])
    """

    adjacency: Adjacency
    make_graphs: Callable[[], Graphs]
    weighted: bool
    eta: float = 0.0
    seed: int = 0
    jobs: int | None = None
    cut_from: Graphs | None = None
    is_coupled: bool = False

    @classmethod
    def on(
        cls, graphs: Graphs, weighted: bool | None = None, seed: int = 0, jobs: int | None = None
    ) -> Walks:
        """The walks on the largest components of these graphs, for a listener who blurs nothing."""
        core = cores_of(graphs)
        weighted = graphs.weighted if weighted is None else bool(weighted)
        adjacency = Adjacency.of(core)
        if graphs.layering is not None:
            adjacency = adjacency._replace(counts=core.weights(weighted))
        is_coupled = graphs.layering is not None and graphs.layering.coupling != 1
        return cls(
            adjacency, lambda: core, weighted, seed=seed, jobs=jobs, cut_from=graphs, is_coupled=is_coupled
        )

    def __len__(self) -> int:
        return len(self.adjacency.node_offsets) - 1

    def part(self, cut: slice) -> Walks:
        """The walks on some of the graphs."""
        if cut.indices(len(self)) == (0, len(self), 1):
            return self
        return replace(Walks.on(self.whole[cut], self.weighted, self.seed, self.jobs), eta=self.eta)

    @_once
    def apart(self) -> Walks:
        """The walks on each layer alone."""
        return replace(Walks.on(self.whole.separated(), self.weighted, self.seed, self.jobs), eta=self.eta)

    def mean_of_layers(self, values: Array) -> Array:
        """From the values of `apart`, of shape (layers, ...), each graph's mean, weighted by the layers' transitions."""
        layers = self.apart.whole
        weights = layers.per_graph(layers.counts) * ~np.isnan(values.T)
        sums = np.zeros((2, len(self), *values.shape[1:]))
        for total, terms in zip(sums, (np.nan_to_num(values.T) * weights, weights), strict=True):
            np.add.at(total, layers.pieces["#graph"].to_numpy(), terms.T)
        return ratio(*sums)

    @_once
    def graphs(self) -> Graphs:
        """The graphs that are walked on, with their `sources`, `targets`, `counts` and `owners`."""
        return self.make_graphs()

    @property
    def whole(self) -> Graphs:
        """The graphs before they were cut down to their largest components."""
        return self.graphs if self.cut_from is None else self.cut_from

    @_once
    def sizes(self) -> Array:
        """The number of nodes in each graph."""
        return np.diff(self.adjacency.node_offsets)

    @_once
    def edge_counts(self) -> Array:
        """The number of edges in each graph."""
        return np.diff(self.adjacency.edge_offsets[self.adjacency.node_offsets])

    @_once
    def probabilities(self) -> Array:
        """For each edge, the chance that a walk at its source takes it."""
        return self.graphs.probabilities(self.weighted)

    @property
    def stationary(self) -> Array:
        """For each node, the share of its time that the walk spends there."""
        return self.solved.stationary

    @_once
    def solved(self) -> WalkValues:
        """The entropy, divergence and stationary distribution of each walk."""
        found = WalkValues(
            entropy=self._blank_for_graphs(),
            divergence=self._blank_for_graphs(),
            stationary=self._blank_for_nodes(),
            node_entropy=self._blank_for_nodes(),
        )
        self._run(walk, self.weighted or self.is_coupled, float(self.eta), found)
        return found

    @_once
    def neighbours(self) -> NeighbourValues:
        """Clustering and heterogeneity, with every edge counted as 1."""
        return self._neighbours(weighted=False)

    @_once
    def weighted_neighbours(self) -> NeighbourValues:
        """Clustering and heterogeneity by the counts."""
        return self._neighbours(weighted=True)

    @_once
    def shapes(self) -> list[Shape]:
        """Each graph that has nodes, on its own."""
        from melograph.measures.shape import shapes

        return list(shapes(self.graphs, self.weighted, self.seed))

    def each(self, value_of: Callable[[Shape], float]) -> Array:
        """A value for each graph from a function of one. This is the easy way to a measure, and the slow one."""
        values = self._blank_for_graphs()
        for shape in self.shapes:
            values[shape.index] = value_of(shape)
        return values

    def sum_over_nodes(self, node_values: Array) -> Array:
        """For each graph, the sum of its nodes' values."""
        return np.bincount(self.graphs.owners, node_values, len(self))

    def sum_over_edges(self, edge_values: Array) -> Array:
        """For each graph, the sum of its edges' values."""
        return self.graphs.per_graph(edge_values)

    def sparse(self, edge_values: Array) -> Any:
        """A value for each edge as one block-diagonal SciPy array, of shape (nodes, nodes)."""
        from scipy.sparse import csr_array

        n_nodes = int(self.adjacency.node_offsets[-1])
        entries = (edge_values, self.adjacency.targets, self.adjacency.edge_offsets)
        # SciPy may sort the entries in place.
        return csr_array(entries, shape=(n_nodes, n_nodes), copy=True)

    def _neighbours(self, weighted: bool) -> NeighbourValues:
        found = NeighbourValues(
            clustering=self._blank_for_graphs(),
            clustering_printed=self._blank_for_graphs(),
            heterogeneity_in=self._blank_for_graphs(),
            heterogeneity_out=self._blank_for_graphs(),
            node_clustering=self._blank_for_nodes(),
        )
        self._run(neighbours, weighted, found)
        return found

    def _blank_for_graphs(self) -> Array:
        return np.full(len(self), np.nan)

    def _blank_for_nodes(self) -> Array:
        return np.full(self.adjacency.node_offsets[-1], np.nan)

    def _run(self, kernel: Callable[..., None], *arguments: object) -> None:
        """Call a kernel on all the graphs, shared out between threads."""
        if self.jobs == 1:
            kernel(self.adjacency, 0, len(self), *arguments)
            return
        steps = (self.sizes + _OVERHEAD_IN_NODES) * self.edge_counts
        tasks = batches(steps, _STEPS_A_TASK)
        thread_map(lambda task: kernel(self.adjacency, task.start, task.stop, *arguments), tasks, self.jobs)
