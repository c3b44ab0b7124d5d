"""The order profile: what each order of memory costs in nodes and buys in bits."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, check_at_least
from melograph._util.seeds import seeds_for
from melograph.choices import LinesName, Rule
from melograph.contexts.contexts import Contexts, Thresholds, check_usable
from melograph.contexts.promotion import variable_graph
from melograph.corpus.order import id_order
from melograph.features.duplicates import duplicate_groups
from melograph.features.lines import melodies
from melograph.features.presets import SequencesLike, melody_sequences
from melograph.features.sequences import Sequences
from melograph.graphs.build import graph
from melograph.graphs.graphs import Graphs
from melograph.io.inputs import as_corpus
from melograph.stats.folds import assign_folds

# Past the best fixed order of every built-in corpus, so that the profile shows the turn.
ORDERS = range(1, 7)
RULES: tuple[Rule, ...] = ("informative", "idiom", "both")
# Every node is given so many imagined transitions from the first-order graph: as many as a candidate must have.
_SMOOTHING = 8.0
# Krichevsky and Trofimov's addition to each first-order count, so that nothing is impossible.
_PSEUDOCOUNT = 0.5


def order_profile(
    source: SequencesLike,
    *,
    view: str | None = None,
    lines: LinesName | None = None,
    folds: int = 5,
    thresholds: Thresholds | None = None,
    seed: int = 0,
) -> pl.DataFrame:
    """Compare the fixed orders from 1 to 6 and the three rules of promotion, on all the melodies pooled.

    Parameters
    ----------
    source : Corpus, path, table of notes or Sequences
        The near-duplicates in a corpus share a fold. Sequences have no notes by which to find them.
    view, lines, thresholds : optional
        As for `variable_graph`.
    folds : int
        At least 2.
    seed : int
        Decides which pieces share a fold.

    Returns
    -------
    DataFrame
        A row for each kind of `memory`. `nodes` are those of the pooled graph. `piece_nodes` and `revisit_rate` are
        means over single pieces; where the rate nears 0, a graph is a path. `bits` is the mean cost of a held-out
        note, or is empty with a `reason`.

    Examples
    --------
    >>> scales = Sequences.from_lists([[1, 2, 3, 4, 5, 6, 7]] * 2)
    >>> order_profile(scales)["nodes"].to_list()[:6]
    [7, 6, 5, 4, 3, 2]
    """
    check_at_least("`folds`", folds, 2)
    thresholds = thresholds or Thresholds()
    sequences, groups = _sequences_and_groups(source, view, lines)
    if sequences.new_line.all():
        raise MelographError("no melody has two notes")
    check_usable(sequences)

    turns = seeds_for(seed, sequences.pieces["piece"], "folds")
    bits = _mean_bits(sequences, assign_folds(turns, folds, groups=groups), thresholds)
    rows = [
        {
            "memory": name,
            "nodes": len(graphs.pooled(None).contexts),
            "piece_nodes": graphs.sizes.mean(),
            "revisit_rate": pl.Series(graphs.revisit_rates()).fill_nan(None).mean(),
            "bits": cost,
        }
        for (name, graphs), cost in zip(_graphs(sequences, thresholds), bits, strict=True)
    ]
    reason = pl.when(pl.col("bits").is_null()).then(pl.lit("one piece leaves none to hold out"))
    return pl.DataFrame(rows).fill_nan(None).with_columns(reason=reason)


def _sequences_and_groups(
    source: SequencesLike, view: str | None, lines: LinesName | None
) -> tuple[Sequences, Array]:
    """The sequences in order of their ids, and each piece's group of near-duplicates."""
    if isinstance(source, Sequences):
        sequences = melody_sequences(source, view, lines)
        return sequences.take(id_order(sequences.pieces["piece"])), np.arange(len(sequences))
    corpus = as_corpus(source).in_id_order()
    return melody_sequences(corpus, view, lines), duplicate_groups(melodies(corpus))


def _graphs(sequences: Sequences, thresholds: Thresholds) -> Iterator[tuple[str, Graphs]]:
    """The name and the graphs of each order, and then of each rule."""
    for order in ORDERS:
        yield f"order {order}", graph(sequences, order=order, preset="melody")
    for rule in RULES:
        yield rule, variable_graph(sequences, rule=rule, thresholds=thresholds)


def _mean_bits(sequences: Sequences, fold_of_piece: Array, thresholds: Thresholds) -> Array:
    """The bits of a held-out transition under each order, and then each rule. NaN if there is only one fold."""
    totals = np.zeros(len(ORDERS) + len(RULES))
    if not fold_of_piece.any():
        return np.full_like(totals, np.nan)

    fold = fold_of_piece[sequences.owners]
    for number in np.unique(fold):
        learn = fold != number
        seen = Contexts(sequences, learn, longest=ORDERS[-1])
        bits = [_held_out_bits(seen, seen.order <= order, learn) for order in ORDERS]

        frequent = Contexts(sequences, learn, thresholds.count)
        verdicts = frequent.judged(thresholds)
        bits += [_held_out_bits(frequent, frequent.nodes(verdicts.promoted(rule)), learn) for rule in RULES]
        totals += bits
    return totals / np.count_nonzero(~sequences.new_line)


def _held_out_bits(contexts: Contexts, is_node: Array, learn: Array) -> float:
    """The bits of all the transitions outside `learn`. Every graph is smoothed alike, toward the first-order one."""
    state = contexts.states(is_node)
    train = np.flatnonzero(contexts.is_followed & learn)
    test = np.flatnonzero(contexts.is_followed & ~learn)
    following = contexts.following[test]

    last_symbol = contexts.at[0, test]
    first_order = contexts.counts.of(last_symbol, following) + _PSEUDOCOUNT
    prior = first_order / (contexts.counts.totals[last_symbol] + _PSEUDOCOUNT * len(contexts.values))

    counts = contexts.continuations(state[train], train)
    evidence = counts.of(state[test], following) + _SMOOTHING * prior
    total = counts.totals[state[test]] + _SMOOTHING
    return float(-np.log2(evidence / total).sum())
