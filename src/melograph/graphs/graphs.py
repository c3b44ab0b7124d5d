"""`Graphs`: many graphs of counts in one block-sparse structure."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from html import escape
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from melograph._util.arrays import (
    Array,
    distinct,
    offsets_of,
    owners_of,
    ranges,
    ratio,
    representatives,
    row_keys,
)
from melograph._util.errors import MelographError
from melograph.features.sequences import SPELLINGS

NO_SYMBOL = -1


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
    """

    owners: Array
    contexts: Array
    sources: Array
    targets: Array
    counts: Array | None = None
    visits: Array | None = None
    marks: dict[str, Array] | None = None


def _chosen(marks: dict[str, Array], nodes: Array) -> dict[str, Array]:
    return {name: values[nodes] for name, values in marks.items()}


@dataclass(frozen=True, eq=False, repr=False)
class Graphs:
    """Graph `g` owns nodes `node_offsets[g]:node_offsets[g + 1]`, and node `i` owns edges
    `edge_offsets[i]:edge_offsets[i + 1]`, as in a CSR matrix. Probabilities are derived, never stored.

    A row of `contexts` is a node's symbols, oldest first, padded on the left with `NO_SYMBOL`.
    `weighted` says whether measures use the counts unless told otherwise. `marks` are true or false
    of each node, as `informative` and `idiom` are in a variable-order graph.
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

    @classmethod
    def from_moves(
        cls, moves: Moves, pieces: pl.DataFrame, alphabet: pl.Series, view: str | None, weighted: bool
    ) -> Graphs:
        """Count moves into graphs. The visits of one piece to one context become one node."""
        # Adding 1 lifts `NO_SYMBOL` to 0.
        node_keys, node_of_visit = distinct(row_keys(moves.owners, *(moves.contexts + 1).T))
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
        chosen = np.atleast_1d(np.arange(len(self))[which if isinstance(which, slice) else np.asarray(which)])
        sizes = self.sizes[chosen]
        nodes, node_offsets = ranges(self.node_offsets[chosen], sizes), offsets_of(sizes)
        degrees = self.edge_offsets[nodes + 1] - self.edge_offsets[nodes]
        edges = ranges(self.edge_offsets[nodes], degrees)
        moved = np.repeat(np.arange(len(nodes)) - nodes, degrees)
        return replace(
            self, pieces=self.pieces[chosen], contexts=self.contexts[nodes], node_offsets=node_offsets,
            visits=self.visits[nodes], marks=_chosen(self.marks, nodes),
            edge_offsets=offsets_of(degrees), targets=self.targets[edges] + moved, counts=self.counts[edges],
        )  # fmt: skip

    @cached_property
    def sizes(self) -> Array:
        """Nodes in each graph."""
        return np.diff(self.node_offsets)

    @cached_property
    def edge_counts(self) -> Array:
        return np.diff(self.edge_offsets[self.node_offsets])

    @cached_property
    def owners(self) -> Array:
        """The graph of each node."""
        return owners_of(self.node_offsets)

    @cached_property
    def sources(self) -> Array:
        return owners_of(self.edge_offsets)

    def weights(self, weighted: bool | None = None) -> Array:
        return self.counts if (self.weighted if weighted is None else weighted) else np.ones(len(self.counts))

    def probabilities(self, weighted: bool | None = True) -> Array:
        """Each edge's share of what leaves its source."""
        weights = self.weights(weighted)
        shares: Array = weights / np.bincount(self.sources, weights, len(self.contexts))[self.sources]
        return shares

    def per_graph(self, edge_values: Array) -> Array:
        """The sum of a value over each graph's edges."""
        return np.bincount(self.owners[self.sources], edge_values, len(self))

    def revisit_rates(self) -> Array:
        """1 - distinct nodes / visits. NaN for matrices, which record no visits."""
        return 1 - ratio(self.sizes, np.bincount(self.owners, self.visits, len(self)))

    def keep(self, *, nodes: Array | None = None, edges: Array | None = None) -> Graphs:
        """The graphs with only the nodes and edges that the masks mark."""
        nodes = np.ones(len(self.contexts), bool) if nodes is None else nodes
        kept = nodes[self.sources] & nodes[self.targets] & (True if edges is None else edges)
        renumbered = offsets_of(nodes)
        return replace(
            self, contexts=self.contexts[nodes], visits=self.visits[nodes], marks=_chosen(self.marks, nodes),
            node_offsets=renumbered[self.node_offsets],
            edge_offsets=offsets_of(kept)[self.edge_offsets[np.append(nodes, True)]],
            targets=renumbered[self.targets[kept]], counts=self.counts[kept],
        )  # fmt: skip

    def pooled(self, by: str | None = "label") -> Graphs:
        """One graph for each value of a column of `pieces`, with counts summed. No value pools as "all"."""
        names = self.pieces[by].cast(pl.String).fill_null("all") if by else pl.Series(["all"] * len(self))
        groups = names.unique().sort()
        pieces = pl.DataFrame({"piece": groups, "label": groups})
        if SPELLINGS in self.pieces.columns:
            # Each pitch class is spelled as most of the group's pieces spell it.
            votes = [pl.col(SPELLINGS).arr.get(place).mode().min().alias(str(place)) for place in range(12)]
            usual = self.pieces.group_by(names.alias("#group")).agg(votes).sort("#group").drop("#group")
            pieces = pieces.with_columns(pl.Series(SPELLINGS, usual.to_numpy()))
        owners = (names.rank("dense").to_numpy().astype(np.int64) - 1)[self.owners]
        moves = Moves(owners, self.contexts, self.sources, self.targets, self.counts, self.visits, self.marks)
        return Graphs.from_moves(moves, pieces, self.alphabet, self.view, self.weighted)

    def node_names(self) -> pl.Series:
        """Each node's symbol; at higher orders its symbols as text, oldest first."""
        columns = [self.alphabet[pl.Series(column).replace(NO_SYMBOL, None)] for column in self.contexts.T]
        if len(columns) == 1:
            return columns[0]
        return pl.select(pl.concat_str(columns, separator=" ", ignore_nulls=True)).to_series()

    def edges(self) -> pl.DataFrame:
        """A row for each edge: piece, label, source, target, count, and the count's share of its source's.

        The source's marks follow, if there are any.
        """
        names = self.node_names()
        whole = (self.counts == np.round(self.counts)).all() and self.counts.max(initial=0) < 2**53
        return self.pieces.select("piece", "label")[self.owners[self.sources]].with_columns(
            source=names[self.sources],
            target=names[self.targets],
            count=self.counts.astype(np.int64) if whole else self.counts,
            probability=self.probabilities(),
            **_chosen(self.marks, self.sources),
        )

    def only(self) -> Graphs:
        """These graphs, if they are just one."""
        if len(self) != 1:
            raise MelographError(f"this takes one graph, not {len(self)}: choose one piece, or pool them")
        return self

    def tables(self) -> Array:
        """Shape (graphs, 12, 12): the rows of probabilities of first-order degree or pitch-class graphs."""
        if self.contexts.shape[1] != 1 or len(self.alphabet) != 12:
            raise MelographError("the 12 x 12 table needs a first-order graph of degrees or pitch classes")
        symbol = self.contexts[:, 0]
        tables = np.zeros((len(self), 12, 12))
        tables[self.owners[self.sources], symbol[self.sources], symbol[self.targets]] = self.probabilities()
        return tables
