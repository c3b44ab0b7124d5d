"""Graphs for other tools: SciPy, igraph, NetworkX, pandas and GraphML files."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import polars as pl

from melograph._util.files import PathLike, atomic, output_suffix
from melograph._util.frames import Frame, as_polars, is_frame
from melograph.choices import GRAPH_SUFFIXES, NETWORK_SUFFIXES
from melograph.graphs.build import GraphSource, graph
from melograph.graphs.edge_lists import write_edge_lists
from melograph.graphs.graphs import Graphs
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.io.table_files import write_table

# igraph has one random generator for the whole process, so threads must take turns with it.
_IGRAPH_GENERATOR = RLock()


def to_scipy(graphs: GraphSource) -> Any:
    """The counts as one sparse matrix, with a block on its diagonal for each graph.

    Parameters
    ----------
    graphs : Graphs, or whatever `graph` takes

    Returns
    -------
    scipy.sparse.csr_array, shape (nodes, nodes)
        Entry (i, j) counts the moves from node i to node j. `graphs.node_names()` names the nodes.

    Examples
    --------
    >>> from melograph import Sequences
    >>> to_scipy(Sequences.from_lists([["a", "b", "a", "b"]])).toarray().tolist()
    [[0.0, 2.0], [1.0, 0.0]]
    """
    from scipy.sparse import csr_array

    graphs = graph(graphs)
    n_nodes = len(graphs.contexts)
    return csr_array((graphs.counts, graphs.targets, graphs.edge_offsets), shape=(n_nodes, n_nodes))


def to_igraph(graphs: GraphSource) -> Any:
    """All the graphs as one directed igraph.

    Parameters
    ----------
    graphs : Graphs, or whatever `graph` takes

    Returns
    -------
    igraph.Graph
        Nodes have `name`, `piece`, and any `layer` and marks. Edges have `probability` and `weight`, which is the
        count, between layers times their coupling.

    Examples
    --------
    >>> from melograph import Sequences
    >>> to_igraph(Sequences.from_lists([["a", "b"]])).vs["name"]
    ['a', 'b']
    """
    import igraph

    graphs = graph(graphs)
    texts = {"name": graphs.node_names().cast(pl.String), "piece": graphs.pieces["piece"][graphs.owners]}
    layers = graphs.layer_columns(layer=np.arange(len(graphs.contexts)))
    texts |= {name: layer.cast(pl.String) for name, layer in layers.items()}
    # XML cannot hold control characters, even escaped.
    of_nodes = {name: text.str.replace_all(r"\p{Cc}", " ").to_list() for name, text in texts.items()}
    of_nodes |= {name: values.tolist() for name, values in graphs.marks.items()}
    return igraph.Graph(
        len(graphs.contexts),
        list(zip(graphs.sources.tolist(), graphs.targets.tolist(), strict=True)),
        directed=True,
        vertex_attrs=of_nodes,
        edge_attrs={"weight": graphs.weights(True).tolist(), "probability": graphs.probabilities().tolist()},
    )


@contextmanager
def seeded_igraph(seed: int) -> Iterator[None]:
    """Make igraph's random draws within a block follow from a seed, whatever other threads are doing."""
    import igraph

    with _IGRAPH_GENERATOR:
        igraph.set_random_number_generator(random.Random(seed))
        try:
            yield
        finally:
            igraph.set_random_number_generator(random)


def to_networkx(graphs: GraphSource) -> Any:
    """One graph for NetworkX, which must be installed.

    Parameters
    ----------
    graphs : Graphs, or whatever `graph` takes
        Of one piece, or pooled into one graph.

    Returns
    -------
    networkx.DiGraph
        Edges have `weight`, as in `to_igraph`, and `probability`. With layers, a node is a pair (name, layer).

    Examples
    --------
    >>> from melograph import Sequences
    >>> to_networkx(Sequences.from_lists([["a", "b"]])).edges["a", "b"]
    {'weight': 1, 'probability': 1.0}
    """
    import networkx

    graphs = graph(graphs).only()
    result = networkx.DiGraph()
    nodes = graphs.node_names().to_list()
    for layers in graphs.layer_columns(layer=np.arange(len(nodes))).values():
        nodes = list(zip(nodes, layers, strict=True))
    result.add_nodes_from(nodes)
    for name, values in graphs.marks.items():
        networkx.set_node_attributes(result, dict(zip(result, values.tolist(), strict=True)), name)
    weights = graphs.edges()["count"] if graphs.layering is None else graphs.weights(True).tolist()
    edges = (graphs.sources, graphs.targets, weights, graphs.probabilities().tolist())
    for source, target, weight, probability in zip(*edges, strict=True):
        result.add_edge(nodes[source], nodes[target], weight=weight, probability=probability)
    return result


def to_pandas(result: "Frame | Graphs | CorpusLike") -> Any:
    """A result as a pandas frame. This needs pandas, but not Arrow.

    Parameters
    ----------
    result : table, Graphs, Corpus or path
        Graphs give their edges, and a corpus its notes.

    Returns
    -------
    pandas.DataFrame

    Examples
    --------
    >>> to_pandas(pl.DataFrame({"entropy": [1.5]}))["entropy"].tolist()
    [1.5]
    """
    import pandas

    if isinstance(result, Graphs):
        table = result.edges()
    elif is_frame(result):
        table = as_polars(result)
    else:
        table = as_corpus(result).table()
    return pandas.DataFrame({column.name: column.to_numpy() for column in table})


def write_graphs(graphs: GraphSource, path: PathLike) -> None:
    """Write graphs to a file.

    Parameters
    ----------
    graphs : Graphs, or whatever `graph` takes
    path : path
        A .graphml file gets what `to_igraph` gives. A .csv, .parquet, .json or .xlsx file gets the table of edges.
        One graph can also go to .edges for muxViz, or to .multiplex for pymnet, which has no edges between layers.
        Both number nodes and layers from 1, and name them in `FILE.nodes` and `FILE.layers`.

    Examples
    --------
    >>> from melograph import Sequences
    >>> write_graphs(Sequences.from_lists([["a", "b"]]), "moves.graphml")
    """
    from melograph.io.outputs import check_not_over_source

    suffix = output_suffix(path, GRAPH_SUFFIXES)
    check_not_over_source(path, graphs)
    graphs = graph(graphs)
    if suffix == ".graphml":
        with atomic(path) as scratch, scratch.open("wb") as file:
            to_igraph(graphs).write_graphml(file)
    elif suffix in NETWORK_SUFFIXES:
        write_edge_lists(graphs.only(), Path(path))
    else:
        write_table(graphs.edges(), path)
