"""How nearly a graph maps onto itself when its notes are transposed or inverted."""

import numpy as np
import polars as pl

from melograph._util.arrays import distinct, ratio, representatives, row_keys
from melograph._util.errors import MelographError
from melograph.graphs.graphs import NO_SYMBOL, Graphs


def symmetry(graphs: Graphs, *, weighted: bool | None = None) -> pl.DataFrame:
    """A row for each graph and each of the 24 maps x -> n + x (`Tn`) and x -> n - x (`In`), modulo 12.

    `overlap` is the share of the edges' weight that lands on like weight: 1 for an exact symmetry.
    Pitches are first folded into pitch classes.
    """
    if graphs.view in (None, "interval"):
        raise MelographError("transposition and inversion need a graph of pitches, pitch classes or degrees")
    symbols = np.hstack((graphs.contexts[graphs.sources], graphs.contexts[graphs.targets]))
    owners = graphs.owners[graphs.sources]
    keys, folded = distinct(row_keys(owners, *np.where(symbols == NO_SYMBOL, 12, symbols % 12).T))
    first = representatives(folded, len(keys))
    symbols, owners, weights = symbols[first], owners[first], np.bincount(folded, graphs.counts, len(keys))
    if not (graphs.weighted if weighted is None else weighted):
        weights = np.ones_like(weights)
    total = np.bincount(owners, weights, len(graphs))
    names, overlaps = [], []
    for kind, sign in (("T", 1), ("I", -1)):
        for shift in range(12):
            both = np.vstack((symbols, shift + sign * symbols)) % 12
            both[np.tile(symbols == NO_SYMBOL, (2, 1))] = 12
            edges, place = distinct(row_keys(np.tile(owners, 2), *both.T))
            met = np.bincount(place[: len(keys)], weights, len(edges))[place[len(keys) :]]
            names.append(f"{kind}{shift}")
            overlaps.append(ratio(np.bincount(owners, np.minimum(weights, met), len(graphs)), total))
    rows = graphs.pieces.select("piece", "label")[np.repeat(np.arange(len(graphs)), 24)]
    return rows.with_columns(
        map=pl.Series(names * len(graphs)), overlap=np.array(overlaps).T.ravel()
    ).fill_nan(None)
