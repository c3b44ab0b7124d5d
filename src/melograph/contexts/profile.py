"""The order profile: what each order of memory costs in nodes and buys in bits."""

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError
from melograph._util.seeds import seeds_for
from melograph.choices import LinesName, Rule
from melograph.contexts.contexts import Contexts, Thresholds
from melograph.contexts.promotion import variable_graph
from melograph.corpus.corpus import Corpus
from melograph.features.duplicates import duplicate_groups
from melograph.features.lines import melodies
from melograph.features.presets import melody_sequences
from melograph.features.sequences import Sequences
from melograph.graphs.build import graph
from melograph.stats.folds import assign_folds

ORDERS = 6
RULES: tuple[Rule, ...] = ("informative", "idiom", "both")
_SMOOTHING = 8.0


def _held_out_bits(contexts: Contexts, nodes: Array, learn: Array) -> float:
    """The bits of all test transitions. Every graph is smoothed alike, toward the first-order one."""
    state = contexts.states(nodes)
    train, test = (np.flatnonzero(contexts.followed & side) for side in (learn, ~learn))
    counts, width = contexts.table(state[train], train), len(contexts.values)
    first = contexts.counts[:width] + 0.5
    prior = (first / first.sum(axis=1, keepdims=True))[contexts.at[0, test], contexts.next[test]]
    seen = counts[state[test], contexts.next[test]] + _SMOOTHING * prior
    return float(-np.log2(seen / (counts.sum(axis=1)[state[test]] + _SMOOTHING)).sum())


def order_profile(
    source: Corpus | Sequences, *, view: str | None = None, lines: LinesName | None = None, folds: int = 5,
    thresholds: Thresholds | None = None, seed: int = 0,
) -> pl.DataFrame:  # fmt: skip
    """A row for each fixed order and each promotion rule, on all the melodies pooled.

    `nodes` are those of the pooled graph; `piece_nodes` and `revisit_rate` are means over single pieces;
    `bits` is the cost of a note in pieces held out with their near-duplicates.
    Where the revisit rate nears 0, a graph is a path.
    """
    sequences, thresholds = melody_sequences(source, view, lines), thresholds or Thresholds()
    if sequences.new_line.all():
        raise MelographError("no melody has two notes")
    groups = duplicate_groups(melodies(source)) if isinstance(source, Corpus) else np.arange(len(sequences))
    luck = seeds_for(seed, sequences.pieces["piece"], "folds")
    fold = assign_folds(luck, folds, groups=groups)[sequences.owners]
    bits = np.zeros(ORDERS + len(RULES))
    for learn in (fold != number for number in np.unique(fold)):
        every, frequent = (
            Contexts(sequences, learn, longest=ORDERS),
            Contexts(sequences, learn, thresholds.count),
        )
        fixed = [_held_out_bits(every, every.order <= order, learn) for order in range(1, ORDERS + 1)]
        judged = frequent.judged(thresholds)
        bits += [
            *fixed,
            *(_held_out_bits(frequent, frequent.nodes(rule, judged), learn) for rule in RULES),
        ]
    bits /= (~sequences.new_line).sum() if groups.any() else np.nan
    graphs = {f"order {k}": graph(sequences, preset="melody", order=k) for k in range(1, ORDERS + 1)}
    graphs |= {rule: variable_graph(sequences, rule=rule, thresholds=thresholds) for rule in RULES}
    rows = [
        (
            name,
            len(each.pooled(None).contexts),
            each.sizes.mean(),
            pl.Series(each.revisit_rates()).fill_nan(None).mean(),
            cost,
        )
        for (name, each), cost in zip(graphs.items(), bits, strict=True)
    ]
    table = pl.DataFrame(
        rows, ["memory", "nodes", "piece_nodes", "revisit_rate", "bits"], orient="row"
    ).fill_nan(None)
    return table.with_columns(
        reason=pl.when(pl.col("bits").is_null()).then(pl.lit("one piece leaves none to hold out"))
    )
