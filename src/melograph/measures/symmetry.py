"""How nearly a graph maps onto itself when its notes are transposed or inverted."""

from typing import NamedTuple

import numpy as np
import polars as pl

from melograph._util.arrays import Array, distinct, ratio, representatives, row_keys
from melograph._util.errors import UsageError
from melograph.choices import LinesName, PresetName
from melograph.corpus.dates import with_years
from melograph.features.views import view_named
from melograph.graphs.build import GraphSource, graph
from melograph.graphs.graphs import NO_SYMBOL, Graphs

_OCTAVE = 12
# Stands for the padding of a short context, as a thirteenth pitch class that no map moves.
_NO_CLASS = _OCTAVE
# The map called Tn takes x to n + x, and In takes it to n - x.
_MAPS = {f"{kind}{shift}": (shift, sign) for kind, sign in (("T", 1), ("I", -1)) for shift in range(_OCTAVE)}


class _FoldedEdges(NamedTuple):
    """Edges between pitch classes. A row of `classes` holds those of the source and then those of the target."""

    owners: Array
    classes: Array
    weights: Array


def symmetry(
    graphs: GraphSource,
    *,
    preset: PresetName | None = None,
    order: int | None = None,
    view: str | None = None,
    lines: LinesName | None = None,
    weighted: bool | None = None,
) -> pl.DataFrame:
    """How much of each graph is kept by the 12 transpositions and 12 inversions of pitch classes.

    The view must name notes or degrees. Pitches are first folded into pitch classes.

    Parameters
    ----------
    graphs : Graphs, Sequences, Corpus, path or table of notes
    preset, order, view, lines : optional
        As in `graph`.
    weighted : bool, optional
        Use the counts; by default, as the preset says.

    Returns
    -------
    DataFrame
        A row for each graph and map: piece, label, map and overlap. The map Tn takes x to n + x, and In takes it to
        n - x, modulo 12. The overlap is the share of the edges' weight that lands on like weight: 1 for an exact
        symmetry.

    Examples
    --------
    >>> symmetry("corpus:kinder").filter(map="T0")["overlap"].min()
    1.0
    """
    if view is not None:
        _check_view(view)
    graphs = graph(graphs, preset=preset, order=order, view=view, lines=lines)
    _check_view(graphs.view)

    edges = _folded(graphs, graphs.weighted if weighted is None else weighted)
    total_weight = np.bincount(edges.owners, edges.weights, len(graphs))
    overlaps = np.empty((len(graphs), len(_MAPS)))
    for column, (shift, sign) in enumerate(_MAPS.values()):
        kept_weight = np.bincount(edges.owners, _kept(edges, shift, sign), len(graphs))
        overlaps[:, column] = ratio(kept_weight, total_weight)

    rows = graphs.pieces.select("piece", "label")[np.repeat(np.arange(len(graphs)), len(_MAPS))]
    table = rows.with_columns(map=pl.Series(list(_MAPS) * len(graphs)), overlap=overlaps.ravel())
    return with_years(table.fill_nan(None), graphs.pieces)


def _check_view(name: str | None) -> None:
    if not view_named(name).transposes:
        raise UsageError("transposition and inversion need a graph of pitches, pitch classes or degrees")


def _folded(graphs: Graphs, weighted: bool) -> _FoldedEdges:
    """The edges without octaves. Those that then coincide become one."""
    symbols = np.hstack((graphs.contexts[graphs.sources], graphs.contexts[graphs.targets]))
    values = symbols + view_named(graphs.view).alphabet.start
    classes = np.where(symbols == NO_SYMBOL, _NO_CLASS, values % _OCTAVE)
    owners = graphs.owners[graphs.sources]

    keys, folded_edge = distinct(row_keys(owners, *classes.T))
    first = representatives(folded_edge, len(keys))
    weights = np.bincount(folded_edge, graphs.counts, len(keys)) if weighted else np.ones(len(keys))
    return _FoldedEdges(owners[first], classes[first], weights)


def _kept(edges: _FoldedEdges, shift: int, sign: int) -> Array:
    """For each edge, the lesser of its weight and that of its image under x -> shift + sign * x."""
    images = np.where(edges.classes == _NO_CLASS, _NO_CLASS, (shift + sign * edges.classes) % _OCTAVE)
    # Keys compare only within one call, so edges and images are numbered together.
    keys, places = distinct(row_keys(np.tile(edges.owners, 2), *np.vstack((edges.classes, images)).T))
    place_of_edge, place_of_image = np.split(places, 2)
    weight_at = np.bincount(place_of_edge, edges.weights, len(keys))
    kept: Array = np.minimum(edges.weights, weight_at[place_of_image])
    return kept
