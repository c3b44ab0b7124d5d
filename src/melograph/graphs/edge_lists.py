"""One graph as the edge lists that tools for multilayer networks read."""

from pathlib import Path

import numpy as np
import polars as pl

from melograph._util.arrays import distinct, representatives, row_keys
from melograph._util.files import atomic
from melograph.graphs.graphs import Graphs


def write_edge_lists(graph: Graphs, path: Path) -> None:
    """Write muxViz's extended list to an .edges file, or else pymnet's multiplex list, with two files of names."""
    # Both tools give a symbol one number in all layers, and count from 1.
    symbols, node = distinct(row_keys(*(graph.contexts + 1).T))
    layers, layer = distinct(graph.layer_of_nodes)
    edges = pl.DataFrame(
        {
            "source": node[graph.sources] + 1,
            "source_layer": layer[graph.sources] + 1,
            "target": node[graph.targets] + 1,
            "target_layer": layer[graph.targets] + 1,
            "weight": graph.weights(True),
        }
    )
    separator = " "
    if path.suffix.lower() != ".edges":
        edges = edges.filter(~graph.is_between).select("source_layer", "source", "target", "weight")
        separator = "\t"

    layer_names = pl.Series(layers) if graph.layering is None else graph.layering.names(layers)
    names = {"node": graph.node_names()[representatives(node, len(symbols))], "layer": layer_names}
    for kind, labels in names.items():
        # R ends a cell at a space, and a row at "#", unless they are in quotes.
        words = labels.cast(pl.String).str.replace_all(r'[\p{Cc}"]', " ")
        table = pl.DataFrame({f"{kind}ID": np.arange(len(labels)) + 1, f"{kind}Label": words})
        with atomic(f"{path}.{kind}s") as scratch:
            table.write_csv(scratch, separator=" ", quote_style="non_numeric")
    with atomic(path) as scratch:
        edges.write_csv(scratch, include_header=False, separator=separator)
