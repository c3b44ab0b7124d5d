"""Graphs for other tools: SciPy, igraph, NetworkX, and GraphML files."""

import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from melograph._util.files import PathLike, atomic, output_suffix
from melograph.choices import GRAPH_SUFFIXES
from melograph.corpus.corpus import Corpus
from melograph.graphs.graphs import Graphs
from melograph.io.table_files import write_table


def to_scipy(graphs: Graphs) -> Any:
    """The counts as one block-diagonal CSR array; `graphs.node_names()` names its rows."""
    from scipy.sparse import csr_array

    size = len(graphs.contexts)
    return csr_array((graphs.counts, graphs.targets, graphs.edge_offsets), shape=(size, size))


def to_igraph(graphs: Graphs) -> Any:
    """One directed graph. Nodes have `name` and `piece`; edges, `weight` (the count) and `probability`."""
    import igraph

    texts = {"name": graphs.node_names().cast(pl.String), "piece": graphs.pieces["piece"][graphs.owners]}
    return igraph.Graph(
        len(graphs.contexts),
        list(zip(graphs.sources.tolist(), graphs.targets.tolist(), strict=True)),
        directed=True,
        # XML cannot hold control characters, even escaped.
        vertex_attrs={name: text.str.replace_all(r"\p{Cc}", " ").to_list() for name, text in texts.items()}
        | {name: values.tolist() for name, values in graphs.marks.items()},
        edge_attrs={"weight": graphs.counts.tolist(), "probability": graphs.probabilities().tolist()},
    )


@contextmanager
def seeded_igraph(stream: int) -> Iterator[None]:
    import igraph

    igraph.set_random_number_generator(random.Random(stream))
    try:
        yield
    finally:
        igraph.set_random_number_generator(random)


def to_networkx(graphs: Graphs) -> Any:
    """One graph as a `DiGraph` whose edges have `weight` and `probability`. Needs NetworkX."""
    import networkx

    result = networkx.DiGraph()
    result.add_nodes_from(graphs.only().node_names())
    for name, values in graphs.marks.items():
        networkx.set_node_attributes(result, dict(zip(result, values.tolist(), strict=True)), name)
    rows = graphs.edges().select("source", "target", "count", "probability").rows()
    result.add_edges_from((a, b, {"weight": count, "probability": share}) for a, b, count, share in rows)
    return result


def to_pandas(result: pl.DataFrame | Corpus | Graphs) -> Any:
    """A table, a corpus's notes or graphs' edges as a pandas frame. Needs pandas, but not Arrow."""
    import pandas

    table = (
        result.table()
        if isinstance(result, Corpus)
        else result.edges()
        if isinstance(result, Graphs)
        else result
    )
    return pandas.DataFrame({column.name: column.to_numpy() for column in table})


def write_graphs(graphs: Graphs, path: PathLike) -> None:
    """Write GraphML, or the table of edges, by the suffix of `path`."""
    if output_suffix(path, GRAPH_SUFFIXES) != ".graphml":
        write_table(graphs.edges(), path)
        return
    with atomic(path) as scratch, scratch.open("wb") as file:
        to_igraph(graphs).write_graphml(file)
