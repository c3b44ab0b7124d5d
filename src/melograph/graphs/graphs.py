"""`Graphs`: many graphs of counts in one block-sparse structure."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from melograph._util.arrays import (
    Array,
    chosen_indices,
    distinct,
    offsets_of,
    owners_of,
    ranges,
    ratio,
    representatives,
    row_keys,
)
from melograph._util.errors import MelographError, check_choice
from melograph.corpus.dates import with_years
from melograph.corpus.order import label_order
from melograph.features.layers import LAYER, Layering
from melograph.features.sequences import SPELLINGS
from melograph.features.views import view_named

NO_SYMBOL = -1
_UNNAMED_GROUP = "all"
_EXACT_INTEGERS = 2**53  # as far as floats count in ones


class Moves(NamedTuple):
    """What graphs are counted from: visits to contexts, and moves between those visits.

    Attributes
    ----------
    owners : array of int, shape (visits,)
        Each visit's piece.
    contexts : array of int, shape (visits, order)
        Its symbols, oldest first, padded on the left with `NO_SYMBOL`.
    sources, targets : array of int, shape (moves,)
        The visits that each move joins.
    counts, visits : array of float, optional
        How much each move, and each visit, counts; 1 by default.
    marks : dict of arrays of bool, shape (visits,), optional
        See `Graphs`.
    layers : array of int, shape (visits,), optional
        Visits in different layers never share a node.
    """

    owners: Array
    contexts: Array
    sources: Array
    targets: Array
    counts: Array | None = None
    visits: Array | None = None
    marks: dict[str, Array] | None = None
    layers: Array | None = None


def _chosen(marks: dict[str, Array], nodes: Array) -> dict[str, Array]:
    return {name: values[nodes] for name, values in marks.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Graphs:
    """The graphs of many pieces, as one sparse matrix with a block for each. `graph` makes them.

    Only counts are kept; probabilities are derived from them when asked for.

    Attributes
    ----------
    pieces : DataFrame
        A row for each graph.
    alphabet : Series
        What each symbol stands for.
    view : str or None
        The view that named the notes; None for matrices and plain lists.
    weighted : bool
        Whether measures use the counts unless told otherwise.
    contexts : array of int, shape (nodes, order)
        Each node's symbols, oldest first, padded on the left with `NO_SYMBOL`.
    visits : array of float, shape (nodes,)
        How often the piece came to each node. NaN for a matrix.
    node_offsets : array of int, shape (graphs + 1,)
        Graph `g` has the nodes `node_offsets[g]:node_offsets[g + 1]`.
    edge_offsets : array of int, shape (nodes + 1,)
        The edges `edge_offsets[i]:edge_offsets[i + 1]` leave node `i`, as in a CSR matrix.
    targets : array of int, shape (edges,)
        The node to which each edge leads.
    counts : array of float, shape (edges,)
        How often it was taken.
    marks : dict of arrays of bool, shape (nodes,)
        What is true of each node, as `informative` and `idiom` are in a variable-order graph.
    layers : array of int, shape (nodes,), or None
        Each node's layer, if the graphs came from `layered`.
    layering : Layering or None
        Then, what the layers are and how strongly they are coupled.

    Examples
    --------
    >>> import melograph as mg
    >>> graphs = mg.graph(mg.Sequences.from_lists([[1, 2, 1], [1, 2, 3]]))
    >>> graphs.sizes.tolist(), graphs[1]
    ([2, 3], <Graphs: 1 graphs, 3 nodes, 2 edges>)
    """

    pieces: pl.DataFrame
    alphabet: pl.Series
    view: str | None
    weighted: bool
    contexts: Array
    visits: Array
    node_offsets: Array
    edge_offsets: Array
    targets: Array
    counts: Array
    marks: dict[str, Array]
    layers: Array | None = None
    layering: Layering | None = None

    @classmethod
    def from_moves(
        cls, moves: Moves, pieces: pl.DataFrame, alphabet: pl.Series, view: str | None, weighted: bool
    ) -> Graphs:
        """Count moves into graphs. The visits of one piece to one context become one node."""
        # Adding 1 lifts `NO_SYMBOL` to 0.
        layers = [] if moves.layers is None else [moves.layers]
        node_keys, node_of_visit = distinct(row_keys(moves.owners, *layers, *(moves.contexts + 1).T))
        n_nodes = len(node_keys)
        first_visit = representatives(node_of_visit, n_nodes)
        node_owners = moves.owners[first_visit]
        node_offsets = np.searchsorted(node_owners, np.arange(pieces.height + 1))

        # An edge is keyed by its source and by its target's place in their graph, which keeps the keys small.
        first_node = node_offsets[node_owners]
        most_nodes = int(np.diff(node_offsets).max(initial=1))
        place_in_graph = np.arange(n_nodes) - first_node
        move_keys = node_of_visit[moves.sources] * most_nodes + place_in_graph[node_of_visit[moves.targets]]
        edge_keys, edge_of_move = distinct(move_keys)
        sources, target_places = np.divmod(edge_keys, most_nodes)

        return cls(
            pieces=pieces,
            alphabet=alphabet,
            view=view,
            weighted=weighted,
            contexts=moves.contexts[first_visit],
            visits=np.bincount(node_of_visit, moves.visits, n_nodes),
            node_offsets=node_offsets,
            edge_offsets=np.searchsorted(sources, np.arange(n_nodes + 1)),
            targets=first_node[sources] + target_places,
            counts=np.bincount(edge_of_move, moves.counts, len(edge_keys)).astype(np.float64),
            marks=_chosen(moves.marks or {}, first_visit),
            layers=None if moves.layers is None else moves.layers[first_visit],
        )

    @property
    def order(self) -> int:
        """The most symbols that a node remembers."""
        return int(self.contexts.shape[1])

    def __len__(self) -> int:
        return self.pieces.height

    def __repr__(self) -> str:
        return f"<Graphs: {len(self):,} graphs, {len(self.contexts):,} nodes, {len(self.targets):,} edges>"

    def _repr_html_(self) -> str:
        shown = self.pieces.select("piece", "label", nodes=self.sizes, edges=self.edge_counts)
        return f"<p>{escape(repr(self))}</p>{shown._repr_html_()}"

    def __getitem__(self, which: int | slice | ArrayLike) -> Graphs:
        """The graphs at an index, a slice, a list of indices or a mask."""
        chosen = chosen_indices(which, len(self))
        sizes = self.sizes[chosen]
        nodes = ranges(self.node_offsets[chosen], sizes)
        degrees = self.edge_offsets[nodes + 1] - self.edge_offsets[nodes]
        edges = ranges(self.edge_offsets[nodes], degrees)
        # An edge's target moves to its new number by as much as its source does.
        shift = np.repeat(np.arange(len(nodes)) - nodes, degrees)
        return replace(
            self,
            pieces=self.pieces[chosen],
            **self._of_nodes(nodes),
            node_offsets=offsets_of(sizes),
            edge_offsets=offsets_of(degrees),
            targets=self.targets[edges] + shift,
            counts=self.counts[edges],
        )

    def _of_nodes(self, nodes: Array) -> dict[str, Any]:
        """The fields that have a value for each node, at some of them."""
        return {
            "contexts": self.contexts[nodes],
            "visits": self.visits[nodes],
            "marks": _chosen(self.marks, nodes),
            "layers": None if self.layers is None else self.layers[nodes],
        }

    @cached_property
    def layer_of_nodes(self) -> Array:
        """`layers`, or 0 for every node if there are none."""
        return np.zeros(len(self.contexts), np.int64) if self.layers is None else self.layers

    @cached_property
    def is_between(self) -> Array:
        """For each edge, whether it joins two layers."""
        is_between: Array = self.layer_of_nodes[self.sources] != self.layer_of_nodes[self.targets]
        return is_between

    def separated(self) -> Graphs:
        """Each layer alone, as a graph of its own. Their `pieces` gain `#graph`, the graph that each is of."""
        assert self.layering is not None
        keys, owners = distinct(row_keys(self.owners, self.layer_of_nodes))
        first = representatives(owners, len(keys))
        pieces = self.pieces.select("piece", "label").with_row_index("#graph")[self.owners[first]]
        return replace(
            self.keep(edges=~self.is_between),
            pieces=pieces.with_columns(self.layering.names(self.layer_of_nodes[first]).alias(LAYER)),
            # A graph's nodes lie layer by layer already.
            node_offsets=np.append(first, len(owners)),
            layers=None,
            layering=None,
        )

    def layer_columns(self, **nodes: Array) -> dict[str, pl.Series]:
        """Under each name, the layers of those nodes as tables show them. Without layers there are no columns."""
        if self.layering is None:
            return {}
        return {name: self.layering.names(self.layer_of_nodes[some]) for name, some in nodes.items()}

    @cached_property
    def sizes(self) -> Array:
        """The number of nodes in each graph."""
        return np.diff(self.node_offsets)

    @cached_property
    def edge_counts(self) -> Array:
        """The number of edges in each graph."""
        return np.diff(self.edge_offsets[self.node_offsets])

    @cached_property
    def owners(self) -> Array:
        """The graph of each node."""
        return owners_of(self.node_offsets)

    @cached_property
    def sources(self) -> Array:
        """The node that each edge leaves."""
        return owners_of(self.edge_offsets)

    def weights(self, weighted: bool | None = None) -> Array:
        """Each edge's count if `weighted`, or else 1, and between layers times their coupling.

        None leaves the choice to the graphs' preset.
        """
        if weighted is None:
            weighted = self.weighted
        weights = self.counts if weighted else np.ones(len(self.counts))
        return (
            weights
            if self.layering is None
            else np.where(self.is_between, self.layering.coupling * weights, weights)
        )

    def probabilities(self, weighted: bool | None = True) -> Array:
        """Each edge's share of the `weights` that leave its source."""
        weights = self.weights(weighted)
        leaving = np.bincount(self.sources, weights, len(self.contexts))
        shares: Array = weights / leaving[self.sources]
        return shares

    def per_graph(self, edge_values: Array) -> Array:
        """The sum of a value over each graph's edges."""
        return np.bincount(self.owners[self.sources], edge_values, len(self))

    def revisit_rates(self) -> Array:
        """For each graph, the share of visits that came to a node already seen. NaN for a matrix."""
        return 1 - ratio(self.sizes, np.bincount(self.owners, self.visits, len(self)))

    def keep(self, *, nodes: Array | None = None, edges: Array | None = None) -> Graphs:
        """The graphs with only the nodes and edges that the masks mark. An edge goes with either of its ends."""
        if nodes is None:
            nodes = np.ones(len(self.contexts), bool)
        kept_edges = nodes[self.sources] & nodes[self.targets]
        if edges is not None:
            kept_edges &= edges

        # How many are kept before each: for one that is kept, its new number.
        nodes_before = offsets_of(nodes)
        edges_before = offsets_of(kept_edges)
        return replace(
            self,
            **self._of_nodes(nodes),
            node_offsets=nodes_before[self.node_offsets],
            edge_offsets=edges_before[self.edge_offsets[np.append(nodes, True)]],
            targets=nodes_before[self.targets[kept_edges]],
            counts=self.counts[kept_edges],
        )

    def pooled(self, by: str | None = "label") -> Graphs:
        """One graph for each group of pieces, with their counts summed.

        Parameters
        ----------
        by : str or None
            The column of `pieces` that gives the groups. Pieces with no value pool as "all"; under None, all do.

        Returns
        -------
        Graphs
            In the order of the labels, or of the groups' names, which become their ids and labels.

        Examples
        --------
        >>> import melograph as mg
        >>> mg.graph(mg.Sequences.from_lists([[1, 2], [1, 2]])).pooled().counts.tolist()
        [2.0]
        """
        if by is None:
            names = pl.Series([_UNNAMED_GROUP] * len(self))
        else:
            check_choice(
                "column", by, [name for name, kind in self.pieces.schema.items() if not kind.is_nested()]
            )
            names = self.pieces[by].cast(pl.String).fill_null(_UNNAMED_GROUP)
        named = self.pieces.with_columns(label=names)
        groups = pl.Series(label_order(named if by == "label" else named.select("label")))
        group_of_piece = names.cast(pl.Enum(groups)).to_physical().to_numpy().astype(np.int64)
        pieces = pl.DataFrame({"piece": groups, "label": groups})
        if SPELLINGS in self.pieces.columns:
            pieces = pieces.with_columns(_commonest_spellings(self.pieces, pl.Series(group_of_piece)))

        owners = group_of_piece[self.owners]
        moves = Moves(
            owners,
            self.contexts,
            self.sources,
            self.targets,
            self.counts,
            self.visits,
            self.marks,
            self.layers,
        )
        return replace(
            Graphs.from_moves(moves, pieces, self.alphabet, self.view, self.weighted), layering=self.layering
        )

    def node_names(self) -> pl.Series:
        """Each node's value under its view. At higher orders, its values as text, oldest first."""
        columns = [self.alphabet[pl.Series(column).replace(NO_SYMBOL, None)] for column in self.contexts.T]
        if len(columns) == 1:
            return columns[0]
        view = view_named(self.view)
        separator = view.separator if view.shown_in_words else " "  # a word may be two, as "alto sax" is
        return pl.select(pl.concat_str(columns, separator=separator, ignore_nulls=True)).to_series()

    def edges(self) -> pl.DataFrame:
        """The edges as a table.

        Returns
        -------
        DataFrame
            `piece`, `label`, `source`, `target`, `count`, and `probability`: the count's share of all that leave the
            source. With layers, `source_layer` and `target_layer` follow, and the coupling weighs on the share. So
            do the source's marks, if there are any.

        Examples
        --------
        >>> import melograph as mg
        >>> edges = mg.graph(mg.Sequences.from_lists([[1, 2, 1, 3]])).edges()
        >>> edges.select("source", "target", "probability").rows()
        [(1, 2, 0.5), (1, 3, 0.5), (2, 1, 1.0)]
        """
        names = self.node_names()
        are_whole = (self.counts == np.round(self.counts)).all() and self.counts.max(
            initial=0
        ) < _EXACT_INTEGERS
        table = self.pieces.select("piece", "label")[self.owners[self.sources]].with_columns(
            source=names[self.sources],
            target=names[self.targets],
            count=self.counts.astype(np.int64) if are_whole else self.counts,
            probability=self.probabilities(),
            **self.layer_columns(source_layer=self.sources, target_layer=self.targets),
            **_chosen(self.marks, self.sources),
        )
        return with_years(table, self.pieces)

    def only(self) -> Graphs:
        """These graphs, if they are just one."""
        if len(self) != 1:
            raise MelographError(f"this takes one graph, not {len(self)}: choose one piece, or pool them")
        return self

    def tables(self) -> Array:
        """Shape (graphs, 12, 12): the probability of each move in first-order graphs of degrees or pitch classes."""
        if self.layering is not None:
            raise MelographError("a graph with layers has no one 12 x 12 table")
        if self.order != 1 or not view_named(self.view).octave_free:
            raise MelographError("the 12 x 12 table needs a first-order graph of degrees or pitch classes")
        symbol = self.contexts[:, 0]
        tables = np.zeros((len(self), 12, 12))
        tables[self.owners[self.sources], symbol[self.sources], symbol[self.targets]] = self.probabilities()
        return tables


def _commonest_spellings(pieces: pl.DataFrame, groups: pl.Series) -> pl.Series:
    """For each group in order, each pitch class as most of its pieces spell it. A tie goes to the flatter."""
    votes = [pl.col(SPELLINGS).arr.get(place).mode().min().alias(str(place)) for place in range(12)]
    usual = pieces.group_by(groups.alias("#group")).agg(votes).sort("#group").drop("#group")
    return pl.Series(SPELLINGS, usual.to_numpy())
