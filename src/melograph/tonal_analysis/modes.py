"""Modes, found from return times with no scale supplied."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from melograph._util.arrays import Array, cross_counts
from melograph.corpus.dates import with_years
from melograph.corpus.order import id_order
from melograph.features.lines import Lines, melodies
from melograph.features.ngrams import NO_RUN, run_codes
from melograph.graphs.build import graph, graph_from_matrices
from melograph.graphs.graphs import Graphs
from melograph.io.inputs import CorpusLike, as_corpus
from melograph.measures.walks import Walks
from melograph.notices import Notice, tell
from melograph.tonal_analysis.rotations import Mode, pooling_table, rotation_table
from melograph.tonal_analysis.scales import shared_scale

# A tune is in a mode if this share of its notes, and its last, are structural. The rest allows for ornaments.
_FITTING_SHARE = 0.95
_NOT_STRUCTURAL = -1


@dataclass(frozen=True, repr=False)
class Modes:
    """The result of `modes`. A mode is named by its structural tones, in semitones above the final: "0 2 4 7 9".

    Attributes
    ----------
    degrees : polars.DataFrame
        For each mode and degree, the mean `return_time` in notes, and whether it is `structural`.
    pieces : polars.DataFrame
        Each piece's `final` (a pitch class) and `mode`, which is null where it fits none.
    graphs : Graphs
        Each mode's pooled graph of degrees.
    pooled : Graphs or None
        The modes' one shared graph, with structural tones numbered from the final. None if no scale was found.
    rotations : polars.DataFrame
        For each pair of modes, the `rotation` of those numbers that brings their graphs closest, and its
        Jensen-Shannon `divergence` in bits. Beside it are the divergence with the scale's tones lined up
        (`by_collection`), the median for random renumberings (`by_chance`), and the share `p` of those that do as well.
    pooling : polars.DataFrame
        Held-out bits a note from a few tunes a mode: alone, and pooled by the final or by the collection.

    Examples
    --------
    >>> pitches = [62, 64, 67, 69, 60] * 4
    >>> found = modes(pl.DataFrame({"onset": range(20), "duration": 1, "pitch": pitches}))
    >>> found.degrees.filter("structural")["return_time"].round(6).to_list()
    [5.0, 5.0, 5.0, 5.0, 5.0]
    """

    degrees: pl.DataFrame
    pieces: pl.DataFrame
    graphs: Graphs
    pooled: Graphs | None
    rotations: pl.DataFrame
    pooling: pl.DataFrame

    def __repr__(self) -> str:
        return repr(self.pieces["mode"].value_counts(sort=True))


def modes(corpus: CorpusLike, *, seed: int = 0) -> Modes:
    """Find the melodies' structural tones, group the melodies by their final's place among them, and compare the groups.

    Parameters
    ----------
    corpus : Corpus, path or table of notes
        Melodies that share a scale, in any transpositions. Their order makes no difference.
    seed : int
        For the random renumberings and training sets.

    Returns
    -------
    Modes

    Examples
    --------
    >>> pitches = [62, 64, 67, 69, 60] * 4
    >>> modes(pl.DataFrame({"onset": range(20), "duration": 1, "pitch": pitches})).pieces["mode"].to_list()
    ['0 2 4 7 9']
    """
    as_given = as_corpus(corpus)
    # Ties between tunes, and random choices among them, go by their order.
    corpus = as_given.in_id_order()
    given_order = np.argsort(id_order(as_given.pieces["piece"]))

    lines = melodies(corpus)
    final = lines.pitch[lines.offsets[1:] - 1] % 12
    degree = (lines.pitch - final[lines.owners]) % 12
    heard = cross_counts(lines.owners, degree, (len(corpus), 12))
    tones, final_place = shared_scale(heard)
    # Shape (pieces, 12), by degree above each piece's final.
    is_structural = tones[(final_place[:, None] + np.arange(12)) % 12]
    names = _mode_names(heard, is_structural)
    fits = names.is_not_null().to_numpy()
    pieces = with_years(
        corpus.pieces.select("piece", "label", final=final, mode=names)[given_order], corpus.pieces
    )

    by_mode = corpus.with_columns(tonic=pl.Series(final, dtype=pl.Int8), label=names.fill_null("none"))
    if not fits.any():
        tell(Notice("no gap"))
        graphs = graph(by_mode, preset="melody", pool=True)
        degrees = _degree_table(graphs, by_mode.pieces["label"]).with_columns(
            structural=pl.lit(None, pl.Boolean), reason=pl.lit("no gap in return times")
        )
        return Modes(degrees, pieces, graphs, None, pl.DataFrame(), pl.DataFrame())

    graphs = graph(by_mode[fits], preset="melody", pool=True)
    moves = _structural_moves(lines, degree, is_structural)
    groups = []
    for name in graphs.pieces["piece"]:
        members = np.flatnonzero(names.eq_missing(name).to_numpy())
        tones_below_final = int(tones[: final_place[members[0]]].sum())
        groups.append(Mode(name, moves[members], tones_below_final))
    return Modes(
        degrees=_degree_table(graphs, by_mode.pieces["label"]),
        pieces=pieces,
        graphs=graphs,
        pooled=graph_from_matrices({"all modes": moves[fits].sum(axis=0)}, preset="melody"),
        rotations=rotation_table(groups, seed),
        pooling=pooling_table(groups, seed),
    )


def _mode_names(heard: Array, is_structural: Array) -> pl.Series:
    """Each piece's structural degrees as text, or null if its final or too many of its notes are not among them."""
    n_structural = (heard * is_structural).sum(axis=1)
    fits = is_structural[:, 0] & (n_structural >= _FITTING_SHARE * heard.sum(axis=1))
    names = [
        " ".join(map(str, np.flatnonzero(degrees))) if fit else None
        for degrees, fit in zip(is_structural, fits, strict=True)
    ]
    return pl.Series(names, dtype=pl.String)


def _degree_table(graphs: Graphs, mode_of_piece: pl.Series) -> pl.DataFrame:
    """`Modes.degrees`, with the commonest mode first."""
    walks = Walks.on(graphs, weighted=True)
    return_times = np.full((len(graphs), 12), np.nan)
    return_times[walks.graphs.owners, walks.graphs.contexts[:, 0]] = 1 / walks.stationary
    tables = []
    for name, return_time in zip(graphs.pieces["piece"], return_times, strict=True):
        columns = {
            "mode": name,
            "pieces": (mode_of_piece == name).sum(),
            "degree": np.arange(12),
            "return_time": return_time,
            "structural": [str(degree) in name.split() for degree in range(12)],
        }
        tables.append(pl.DataFrame(columns))
    table = pl.concat(tables).fill_nan(None)
    reason = pl.when(pl.col("return_time").is_null()).then(pl.lit("never returned to"))
    return table.with_columns(reason=reason).sort("pieces", descending=True, maintain_order=True)


def _structural_moves(lines: Lines, degree: Array, is_structural: Array) -> Array:
    """Shape (pieces, tones, tones): the moves between structural tones, which are numbered up from the final."""
    n_pieces = len(is_structural)
    n_tones = int(is_structural[0].sum())
    number_of_degree = np.where(is_structural, np.cumsum(is_structural, axis=1) - 1, _NOT_STRUCTURAL)
    codes = run_codes(number_of_degree[lines.owners, degree], lines.new_line, 2, base=n_tones)
    is_move = codes != NO_RUN
    counts = cross_counts(lines.owners[is_move], codes[is_move], (n_pieces, n_tones**2))
    return counts.reshape(n_pieces, n_tones, n_tones)
