"""The network that a listener infers from a random walk."""

from itertools import pairwise

import numpy as np

from melograph._util.errors import MelographError
from melograph.choices import LinesName, PresetName
from melograph.graphs.build import GraphSource, graph
from melograph.graphs.graphs import Graphs, Moves
from melograph.measures.defaults import DEFAULT_ETA
from melograph.measures.options import check_one_eta
from melograph.measures.walk_kernel import DENSE_NODES
from melograph.measures.walks import Walks


def inferred_network(
    graphs: GraphSource,
    *,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
    eta: float = DEFAULT_ETA,
) -> Graphs:
    """The graphs that a listener infers: `(1 - eta) P (I - eta P)^-1` on each largest component.

    P holds the walk's transition probabilities. The listener takes a note for the next one with weight 1 - eta, for
    the one after with eta times that, and so on.

    Parameters
    ----------
    graphs : Graphs, Sequences, Corpus, path or table of notes
    preset, order, view, lines : optional
        As in `graph`.
    weighted : bool, optional
        Walk by the counts; by default, as the preset says.
    eta : float
        From 0, which gives P, to below 1.

    Returns
    -------
    Graphs
        Unless eta is 0, every node leads to every node. An edge's count is its probability.

    Examples
    --------
    Between two notes, the odd numbers of steps have weight 1 / (1 + eta) in all.

    >>> from melograph import Sequences
    >>> inferred_network(Sequences.from_lists(["aba"]), eta=0.25).counts.round(6).tolist()
    [0.2, 0.8, 0.8, 0.2]
    """
    check_one_eta(eta)
    walks = Walks.on(graph(graphs, preset=preset, order=order, view=view, lines=lines), weighted)
    core = walks.graphs
    if core.sizes.max() > DENSE_NODES:
        raise MelographError(f"the inferred network is dense, and so limited to {DENSE_NODES:,} nodes")

    all_steps = walks.sparse(walks.probabilities)
    sources = []
    targets = []
    probabilities = []
    for start, stop in pairwise(core.node_offsets):
        steps = all_steps[start:stop, start:stop].toarray()
        inferred = (1 - eta) * np.linalg.solve(np.eye(stop - start) - eta * steps, steps)
        rows, columns = np.nonzero(inferred > 0)
        sources.append(start + rows)
        targets.append(start + columns)
        probabilities.append(inferred[rows, columns])

    moves = Moves(
        owners=core.owners,
        contexts=core.contexts,
        sources=np.concatenate(sources),
        targets=np.concatenate(targets),
        counts=np.concatenate(probabilities),
    )
    return Graphs.from_moves(moves, core.pieces, core.alphabet, core.view, weighted=True)
