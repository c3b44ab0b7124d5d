"""One strongly connected graph on its own: its communities, core, distances, automorphisms and eigenvalues."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import igraph
import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import ArpackNoConvergence, eigs

from melograph._util.arrays import Array, ratio
from melograph._util.seeds import seeds_for
from melograph.graphs.export import seeded_igraph
from melograph.graphs.graphs import Graphs

# All eigenvalues take cubic time, which is some seconds at this size.
SPECTRUM_NODES = 2000
# Above this size, the few largest eigenvalues are found faster by iteration.
_DENSE_SPECTRUM_NODES = 400
# Eigenvalues crowd near the edge, and asking ARPACK for two can miss the second. So it seeks several, among many
# vectors, and gives up when a dense matrix would be quicker.
_ARPACK = {"k": 8, "ncv": 60, "tol": 1e-9, "maxiter": 150}
# Eigenvalues that agree to so many decimals are equal but for rounding.
_DECIMALS = 12
# All distances take nodes x edges steps, and so many take about a minute.
_EFFICIENCY_WORK = 4e9
# Each round of the Leiden method refines the last. Few graphs of music gain from more.
_LEIDEN_ROUNDS = 3
# A group of automorphisms can have more members than a float can count.
_LARGEST_COUNT = 10**308


class Partition(NamedTuple):
    """The group of each node, and how well those groups describe the graph."""

    membership: Array
    fit: float


@dataclass(frozen=True, eq=False)
class Shape:
    """One strongly connected graph, with its nodes numbered from 0.

    Attributes
    ----------
    index : int
        Its place among the graphs that it came from.
    nodes : slice
        The place of its nodes among theirs.
    sources, targets : array of int, shape (edges,)
    weights : array of float, shape (edges,)
        The counts, or all 1 if the walk is not weighted.
    probabilities : array of float, shape (edges,)
        The chance that a walk at an edge's source takes it.
    seed : int
        Its own, for the search for communities.
    """

    index: int
    nodes: slice
    sources: Array
    targets: Array
    weights: Array
    probabilities: Array
    seed: int

    @property
    def size(self) -> int:
        """The number of nodes."""
        return int(self.nodes.stop - self.nodes.start)

    def matrix(self) -> Array:
        """The transition probabilities, of shape (nodes, nodes). Each row sums to 1."""
        matrix = np.zeros((self.size, self.size))
        matrix[self.sources, self.targets] = self.probabilities
        return matrix

    @cached_property
    def graph(self) -> Any:
        """As a directed graph of igraph, without weights."""
        pairs = list(zip(self.sources.tolist(), self.targets.tolist(), strict=True))
        return igraph.Graph(self.size, pairs, directed=True)

    @cached_property
    def communities(self) -> Partition:
        """Each node's community by the Leiden method, and their directed modularity."""
        weights = self.weights.tolist()
        with seeded_igraph(self.seed):
            found = self.graph.community_leiden("modularity", weights=weights, n_iterations=_LEIDEN_ROUNDS)
        membership = found.membership
        return Partition(np.array(membership), self.graph.modularity(membership, weights, directed=True))

    @cached_property
    def core(self) -> Partition:
        """The top nodes by degree that best fit a full core with an empty periphery, and that correlation.

        As in Borgatti and Everett (2000), pairs with one end in each are left out. Of equal fits, the largest wins.
        """
        is_loop = self.sources == self.targets
        ends = np.array([self.sources[~is_loop], self.targets[~is_loop]])
        degrees = np.bincount(ends.ravel(), minlength=self.size)
        rank = np.argsort(np.argsort(-degrees, kind="stable"))

        # Both the core and the periphery need a pair of nodes.
        core_sizes = np.arange(2, self.size - 1)
        periphery_sizes = self.size - core_sizes
        core_pairs = core_sizes * (core_sizes - 1.0)
        periphery_pairs = periphery_sizes * (periphery_sizes - 1.0)

        # A core of k nodes holds those of rank below k.
        both_ends_in = np.cumsum(np.bincount(rank[ends].max(axis=0), minlength=self.size))
        either_end_in = np.cumsum(np.bincount(rank[ends].min(axis=0), minlength=self.size))
        core_edges = both_ends_in[core_sizes - 1]
        periphery_edges = ends.shape[1] - either_end_in[core_sizes - 1]

        # Pearson's correlation, over pairs of nodes, of being in the core with having an edge.
        edges = core_edges + periphery_edges
        spread = np.sqrt(core_pairs * periphery_pairs * edges * (core_pairs + periphery_pairs - edges))
        fits = ratio(core_edges * periphery_pairs - periphery_edges * core_pairs, spread)
        if np.isnan(fits).all():
            return Partition(np.zeros(self.size, bool), np.nan)
        best_fit = float(np.nanmax(fits))
        return Partition(rank < core_sizes[fits == best_fit][-1], best_fit)

    @cached_property
    def period(self) -> int:
        """The greatest common divisor of the lengths of all cycles."""
        depth = np.array(self.graph.distances(0)[0])
        # Each edge gives a way to its target that is so much longer than the shortest.
        detours = depth[self.sources] + 1 - depth[self.targets]
        return int(np.gcd.reduce(detours))

    def efficiency(self) -> float:
        """The mean of 1 / distance over ordered pairs of nodes, or NaN if that would take too long."""
        if self.size * len(self.sources) > _EFFICIENCY_WORK:
            return np.nan
        return float(np.mean(self.graph.harmonic_centrality(mode="out")))

    def automorphisms(self) -> float:
        """The number of ways to rename the nodes that leave the edges as they are."""
        return float(min(self.graph.count_automorphisms(), _LARGEST_COUNT))

    def orbits(self) -> Array:
        """The same number, from 0, for nodes that some automorphism exchanges."""
        generators = np.array(self.graph.automorphism_group(), int)
        if not len(generators):
            return np.arange(self.size)
        # Join each node to its image under each generator of the group.
        nodes = np.tile(np.arange(self.size), len(generators))
        joins = coo_array((np.ones(len(nodes)), (nodes, generators.ravel())), (self.size, self.size))
        orbit: Array = connected_components(joins, directed=False)[1]
        return orbit

    def eigenvalues(self) -> Array:
        """Those of the transition matrix, by falling modulus, then real part, then imaginary part."""
        values = np.linalg.eigvals(self.matrix()).astype(complex)
        modulus = np.abs(values).round(_DECIMALS)
        return values[np.lexsort((-values.imag, -values.real.round(_DECIMALS), -modulus))]

    def spectral_gap(self) -> float:
        """1 less the second largest modulus of an eigenvalue, or NaN if that cannot be found."""
        if self.period > 1:
            return 0.0
        if self.size > _DENSE_SPECTRUM_NODES:
            matrix = csr_array((self.probabilities, (self.sources, self.targets)), (self.size, self.size))
            # Any irregular vector will do, and a fixed one gives the same digits every time.
            start = np.cos(np.arange(self.size))
            try:
                largest = eigs(matrix, v0=start, return_eigenvectors=False, **_ARPACK)
                return float(1 - np.sort(np.abs(largest))[-2])
            except ArpackNoConvergence:
                if self.size > SPECTRUM_NODES:
                    return np.nan
        return float(1 - np.abs(self.eigenvalues()[1]))


def shapes(core: Graphs, weighted: bool | None, seed: int = 0) -> Iterator[Shape]:
    """Each of these strongly connected graphs that has nodes."""
    seeds = seeds_for(seed, core.pieces["piece"], "communities").tolist()
    weights = core.weights(weighted)
    probabilities = core.probabilities(weighted)
    for index in np.flatnonzero(core.sizes).tolist():
        first_node, stop_node = core.node_offsets[index : index + 2].tolist()
        edges = slice(core.edge_offsets[first_node], core.edge_offsets[stop_node])
        yield Shape(
            index=index,
            nodes=slice(first_node, stop_node),
            sources=core.sources[edges] - first_node,
            targets=core.targets[edges] - first_node,
            weights=weights[edges],
            probabilities=probabilities[edges],
            seed=seeds[index],
        )
