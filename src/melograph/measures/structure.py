"""The place of each node in its graph."""

import numpy as np
import polars as pl

from melograph._util.errors import UsageError
from melograph.choices import LinesName, PresetName
from melograph.corpus.dates import with_years
from melograph.graphs.build import GraphSource, graph
from melograph.measures.components import in_largest_component
from melograph.measures.multiplex import participation
from melograph.measures.shape import shapes
from melograph.measures.walks import Walks


def analyze_nodes(
    graphs: GraphSource,
    *,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> pl.DataFrame:
    """Measures of each node of each graph's largest strongly connected component.

    Parameters
    ----------
    graphs : Graphs, Sequences, Corpus, path or table of notes
    preset, order, view, lines : optional
        As in `graph`.
    weighted : bool, optional
        Use the counts; by default, as the preset says.
    seed : int
        Of the search for communities.
    jobs : int, optional
        Threads to use; all cores by default.

    Returns
    -------
    DataFrame
        A row for each node: piece, label, node, its stationary probability, the mean return_time in steps,
        degree_in, degree_out, the entropy of the step from it in bits, clustering, its community, whether it is in
        the core, and its orbit under the graph's automorphisms. The graphs' marks follow, if there are any.
        With layers there are also its `layer`, and its `participation` in them all.

    Examples
    --------
    >>> from melograph import Sequences
    >>> analyze_nodes(Sequences.from_lists(["abaca"])).select("node", "return_time", "entropy").rows()
    [('a', 2.0, 1.0), ('b', 4.0, 0.0), ('c', 4.0, 0.0)]
    """
    walks = Walks.on(graph(graphs, preset=preset, order=order, view=view, lines=lines), weighted, seed, jobs)
    core = walks.graphs
    n_nodes = len(core.owners)

    community = np.zeros(n_nodes, np.int64)
    is_in_core = np.zeros(n_nodes, bool)
    orbit = np.zeros(n_nodes, np.int64)
    for shape in shapes(core, weighted, seed):
        community[shape.nodes] = shape.communities.membership
        is_in_core[shape.nodes] = shape.core.membership
        orbit[shape.nodes] = shape.orbits()

    rows = core.pieces.select("piece", "label")[core.owners]
    table = rows.with_columns(
        node=core.node_names(),
        stationary=walks.stationary,
        return_time=1 / walks.stationary,
        degree_in=np.bincount(core.targets, minlength=n_nodes),
        degree_out=np.diff(core.edge_offsets),
        entropy=walks.solved.node_entropy,
        clustering=walks.neighbours.node_clustering,
        community=community,
        core=is_in_core,
        orbit=orbit,
        **core.marks,
        **_of_layers(walks),
    )
    return with_years(table.fill_nan(None), core.pieces)


def _of_layers(walks: Walks) -> dict[str, pl.Series]:
    """The columns of nodes in layers, if there are any. Participation counts every edge, in the component or not."""
    core = walks.graphs
    if core.layering is None:
        return {}
    if not core.layering.coupling:
        raise UsageError("at `coupling=0` no walk reaches all the layers, so nodes have no share of it")
    shares = participation(walks.whole)[in_largest_component(walks.whole)]
    return {**core.layer_columns(layer=np.arange(len(shares))), "participation": pl.Series(shares)}
