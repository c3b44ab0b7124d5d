"""The compiled measures that look only at each node's neighbours: clustering and heterogeneity."""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.measures.adjacency import Adjacency


class NeighbourValues(NamedTuple):
    """What `neighbours` finds. It leaves the values of an empty graph as they were.

    Attributes
    ----------
    clustering : array of float, shape (graphs,)
        The mean over nodes of their triangles over those that their neighbours could form.
    clustering_printed : array of float, shape (graphs,)
        The same, if a neighbour that is joined both ways could form a triangle with itself.
    heterogeneity_in, heterogeneity_out : array of float, shape (graphs,)
        The sample variance of what enters, or leaves, each node, over its squared mean.
    node_clustering : array of float, shape (nodes,)
    """

    clustering: Array
    clustering_printed: Array
    heterogeneity_in: Array
    heterogeneity_out: Array
    node_clustering: Array


class _Graph(NamedTuple):
    """One graph, with nodes and edges numbered from 0. Node `i` owns edges `starts[i]:starts[i + 1]`."""

    n_nodes: int
    starts: Array
    targets: Array
    weights: Array


class _Tallies(NamedTuple):
    """For each node: its triangles, its edges in and out, and its neighbours that are joined both ways."""

    triangles: Array
    degree: Array
    mutual: Array


@helper
def _load(graphs: Adjacency, first_node: int, weighted: bool, graph: _Graph) -> None:
    """Fill `graph` with the one that begins at `first_node`."""
    first_edge = graphs.edge_offsets[first_node]
    for node in range(graph.n_nodes + 1):
        graph.starts[node] = graphs.edge_offsets[first_node + node] - first_edge
    for edge in range(graph.starts[graph.n_nodes]):
        graph.targets[edge] = graphs.targets[first_edge + edge] - first_node
        graph.weights[edge] = graphs.counts[first_edge + edge] if weighted else 1.0


@helper
def _heterogeneities(graph: _Graph, entering: Array, leaving: Array) -> tuple[float, float]:
    """The heterogeneity of the weight that enters each node, and of that which leaves it."""
    n_nodes = graph.n_nodes
    for node in range(n_nodes):
        entering[node] = 0.0
        leaving[node] = 0.0
    total = 0.0
    for node in range(n_nodes):
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            entering[graph.targets[edge]] += graph.weights[edge]
            leaving[node] += graph.weights[edge]
        total += leaving[node]

    squares_in = 0.0
    squares_out = 0.0
    for node in range(n_nodes):
        squares_in += (entering[node] * n_nodes / total - 1) ** 2
        squares_out += (leaving[node] * n_nodes / total - 1) ** 2
    return squares_in / (n_nodes - 1), squares_out / (n_nodes - 1)


@helper
def _weigh_for_triangles(graph: _Graph, weighted: bool) -> None:
    """Change the weights so that the product of three is their geometric mean over the largest. Self-loops get 0."""
    heaviest = 0.0
    for node in range(graph.n_nodes):
        for edge in range(graph.starts[node], graph.starts[node + 1]):
            if graph.targets[edge] == node:
                graph.weights[edge] = 0.0
            heaviest = max(heaviest, graph.weights[edge])
    if weighted:
        for edge in range(graph.starts[graph.n_nodes]):
            graph.weights[edge] = (graph.weights[edge] / heaviest) ** (1 / 3)


@helper
def _count_triangles(graph: _Graph, one_step: Array, two_steps: Array, tallies: _Tallies) -> None:
    """Fill `tallies`. A transitive triangle is i->j, j->k and i->k, and counts as the product of their weights."""
    n_nodes, starts, targets, weights = graph
    triangles, degree, mutual = tallies
    for node in range(n_nodes):
        triangles[node] = 0.0
        degree[node] = 0.0
        mutual[node] = 0.0
        one_step[node] = 0.0
        two_steps[node] = 0.0

    for i in range(n_nodes):
        # These will hold the weight with which i reaches each node. Only i and its targets are read, and so reset.
        two_steps[i] = 0.0
        for edge in range(starts[i], starts[i + 1]):
            one_step[targets[edge]] = weights[edge]
            two_steps[targets[edge]] = 0.0

        for edge in range(starts[i], starts[i + 1]):
            j = targets[edge]
            returns_before = two_steps[i]
            closing = 0.0
            for onward in range(starts[j], starts[j + 1]):
                # Unsigned indices spare this innermost loop Numba's test for negative ones.
                k = np.uint64(targets[np.uint64(onward)])
                onward_weight = weights[np.uint64(onward)]
                closing += onward_weight * one_step[k]
                two_steps[k] += weights[edge] * onward_weight
            triangles[i] += weights[edge] * closing
            triangles[j] += weights[edge] * closing
            if i != j:
                degree[i] += 1
                degree[j] += 1
            leads_back = two_steps[i] > returns_before
            mutual[i] += leads_back

        # The third corner of each triangle.
        for edge in range(starts[i], starts[i + 1]):
            triangles[targets[edge]] += weights[edge] * two_steps[targets[edge]]
            one_step[targets[edge]] = 0.0


@helper
def _clustering(n_nodes: int, tallies: _Tallies, as_printed: np.bool_, node_clustering: Array) -> float:
    """Fill `node_clustering`, and return its mean."""
    total = 0.0
    for node in range(n_nodes):
        possible = tallies.degree[node] * (tallies.degree[node] - 1)
        if not as_printed:
            possible -= 2 * tallies.mutual[node]
        node_clustering[node] = tallies.triangles[node] / possible if tallies.triangles[node] > 0 else 0.0
        total += node_clustering[node]
    return total / n_nodes


@kernel
def neighbours(graphs: Adjacency, start: int, stop: int, weighted: bool, found: NeighbourValues) -> None:
    """Write the values of graphs `start` to before `stop` into `found`. Unless `weighted`, every edge counts as 1."""
    node_offsets = graphs.node_offsets
    most_nodes = 0
    most_edges = 0
    for index in range(start, stop):
        n_edges = graphs.edge_offsets[node_offsets[index + 1]] - graphs.edge_offsets[node_offsets[index]]
        most_nodes = max(most_nodes, node_offsets[index + 1] - node_offsets[index])
        most_edges = max(most_edges, n_edges)

    starts = np.empty(most_nodes + 1, np.int64)
    targets = np.empty(most_edges, np.int64)
    weights = np.empty(most_edges)
    tallies = _Tallies(np.empty(most_nodes), np.empty(most_nodes), np.empty(most_nodes))
    scratch = np.empty(most_nodes)
    more_scratch = np.empty(most_nodes)

    for index in range(start, stop):
        first_node = node_offsets[index]
        n_nodes = node_offsets[index + 1] - first_node
        if n_nodes < 2:
            continue
        graph = _Graph(n_nodes, starts, targets, weights)
        _load(graphs, first_node, weighted, graph)

        of_entering, of_leaving = _heterogeneities(graph, scratch, more_scratch)
        found.heterogeneity_in[index] = of_entering
        found.heterogeneity_out[index] = of_leaving

        _weigh_for_triangles(graph, weighted)
        _count_triangles(graph, scratch, more_scratch, tallies)
        node_clustering = found.node_clustering[first_node:]
        found.clustering_printed[index] = _clustering(n_nodes, tallies, np.True_, scratch)
        found.clustering[index] = _clustering(n_nodes, tallies, np.False_, node_clustering)
