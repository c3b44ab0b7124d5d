"""Communities, cores, distances and automorphisms of one strongly connected graph, mostly through igraph."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import igraph
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from melograph._util.arrays import Array, ratio
from melograph._util.seeds import seeds_for
from melograph.graphs.export import seeded_igraph
from melograph.graphs.graphs import Graphs

EFFICIENCY_WORK = 4e9


class Shape:
    def __init__(self, graphs: Graphs, index: int, weights: Array, stream: int) -> None:
        first, last = graphs.node_offsets[index : index + 2]
        edges = slice(*graphs.edge_offsets[[first, last]])
        self.index, self.nodes, self.size, self.stream = index, slice(first, last), int(last - first), stream
        self.sources, self.targets = graphs.sources[edges] - first, graphs.targets[edges] - first
        self.weights = weights[edges]

    @cached_property
    def graph(self) -> Any:
        pairs = list(zip(self.sources.tolist(), self.targets.tolist(), strict=True))
        return igraph.Graph(self.size, pairs, directed=True)

    def communities(self) -> tuple[Array, float]:
        """Each node's community by the Leiden method, and their directed modularity."""
        weights = self.weights.tolist()
        with seeded_igraph(self.stream):
            found = self.graph.community_leiden("modularity", weights=weights, n_iterations=3).membership
        return np.array(found), self.graph.modularity(found, weights, directed=True)

    def period(self) -> int:
        depth = np.array(self.graph.distances(0)[0])
        return int(np.gcd.reduce(depth[self.sources] + 1 - depth[self.targets]))

    def efficiency(self) -> float:
        if self.size * len(self.sources) > EFFICIENCY_WORK:
            return np.nan
        return float(np.mean(self.graph.harmonic_centrality(mode="out")))

    def automorphisms(self) -> float:
        return float(min(self.graph.count_automorphisms(), 10**308))

    def orbits(self) -> Array:
        """The same number for nodes that some automorphism exchanges."""
        images = np.array(self.graph.automorphism_group(), int).ravel()
        if not len(images):
            return np.arange(self.size)
        moves = coo_array(
            (np.ones(len(images)), (np.arange(len(images)) % self.size, images)), (self.size,) * 2
        )
        orbit: Array = connected_components(moves, directed=False)[1]
        return orbit

    def core(self) -> tuple[Array, float]:
        """The top nodes by degree that best fit a full core with an empty periphery, and that correlation.

        As in Borgatti and Everett (2000), pairs with one end in each are left out.
        """
        n, real = self.size, self.sources != self.targets
        ends = np.array([self.sources[real], self.targets[real]])
        rank = np.argsort(np.argsort(-np.bincount(ends.ravel(), minlength=n), kind="stable"))
        k = np.arange(2.0, n - 1)
        in_core = np.cumsum(np.bincount(rank[ends].max(axis=0), minlength=n))[1:-2]
        outside = real.sum() - np.cumsum(np.bincount(rank[ends].min(axis=0), minlength=n))[1:-2]
        core_pairs, other_pairs, edges = k * (k - 1), (n - k) * (n - k - 1), in_core + outside
        spread = np.sqrt(core_pairs * other_pairs * edges * (core_pairs + other_pairs - edges))
        fit = ratio(in_core * other_pairs - outside * core_pairs, spread)
        if np.isnan(fit).all():
            return np.zeros(n, bool), np.nan
        return rank < k[fit == np.nanmax(fit)][-1], float(np.nanmax(fit))


def shapes(graphs: Graphs, weights: Array, seed: int) -> Iterator[Shape]:
    """Every graph that has nodes."""
    seeds = seeds_for(seed, graphs.pieces["piece"], "communities").tolist()
    return (Shape(graphs, index, weights, seeds[index]) for index in np.flatnonzero(graphs.sizes).tolist())
