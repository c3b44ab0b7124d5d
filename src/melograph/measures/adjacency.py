"""Graphs as the compiled kernels take them: numbers only."""

from __future__ import annotations

from typing import NamedTuple

from melograph._util.arrays import Array
from melograph.graphs.graphs import Graphs


class Adjacency(NamedTuple):
    """The edges of many graphs, laid out as in `Graphs`.

    Attributes
    ----------
    node_offsets : array of int, shape (graphs + 1,)
        Graph `g` owns nodes `node_offsets[g]:node_offsets[g + 1]`.
    edge_offsets : array of int, shape (nodes + 1,)
        Node `i` owns edges `edge_offsets[i]:edge_offsets[i + 1]`.
    targets : array of int, shape (edges,)
        The node that each edge leads to, numbered through all the graphs.
    counts : array of float, shape (edges,)
    """

    node_offsets: Array
    edge_offsets: Array
    targets: Array
    counts: Array

    @classmethod
    def of(cls, graphs: Graphs) -> Adjacency:
        """The arrays of these graphs, not copied."""
        return cls(graphs.node_offsets, graphs.edge_offsets, graphs.targets, graphs.counts)
