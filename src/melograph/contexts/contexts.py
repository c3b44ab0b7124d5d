"""Which contexts earn their memory. A context's parent is the same without its oldest symbol."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import get_args

import numpy as np

from melograph._util.arrays import Array, distinct, representatives, row_keys
from melograph._util.errors import MelographError, check_choice
from melograph.choices import Rule
from melograph.features.sequences import Sequences
from melograph.graphs.graphs import NO_SYMBOL

LONGEST = 8
MOST_SYMBOLS = 256


@dataclass(frozen=True)
class Thresholds:
    """
    count, pieces: a candidate occurs this often, and an idiom in this many pieces.
    evidence: an informative context's G statistic exceeds this for each degree of freedom and each
        symbol remembered: long contexts are many, and one repeated passage can fill them.
    confidence: an idiom and its parent both give their favourite this probability.
    """

    count: int = 8
    pieces: int = 3
    evidence: float = 1.0
    confidence: float = 0.7


class Contexts:
    """Every context of the symbols: `at[k, i]` numbers the k + 1 symbols that end at `i`, or is -1.

    Counts come from the symbols that `learn` marks. Above order 1, only candidates get a number.
    """

    def __init__(
        self, sequences: Sequences, learn: Array | None = None, least: int = 1, longest: int = LONGEST
    ) -> None:
        if not sequences.new_step.all():
            raise MelographError("contexts need single notes: make the sequences with chords=False")
        values, symbols = distinct(sequences.symbols)
        if len(values) > MOST_SYMBOLS:
            raise MelographError(f"contexts are limited to {MOST_SYMBOLS} different symbols")
        self.sequences, self.values, size = sequences, values, len(symbols)
        row = np.arange(size)
        position = row - np.maximum.accumulate(row * sequences.new_line)
        self.followed, self.next = ~np.roll(sequences.new_line, -1), np.roll(symbols, -1)
        counted = self.followed if learn is None else self.followed & learn
        self.at = np.full((longest, size), -1, np.int32)
        self.at[0], total = symbols, len(values)
        ends = [representatives(symbols, total)]
        for k in range(1, longest):
            rows = np.flatnonzero((self.at[k - 1] >= 0) & (position >= k))
            keys, group = distinct(row_keys(self.at[k - 1, rows], symbols[rows - k]))
            frequent = np.bincount(group, counted[rows], len(keys)) >= least
            self.at[k, rows] = np.where(frequent, total + np.cumsum(frequent) - 1, -1)[group]
            ends.append(rows[representatives(group, len(keys))[frequent]])
            total += len(ends[-1])
        whole = np.flatnonzero((position >= 2) & (True if learn is None else learn))
        self.third_order_nodes = len(distinct(row_keys(*(symbols[whole - back] for back in range(3))))[0])
        self.end = np.concatenate(ends)  # where one occurrence of each context ends
        self.order = np.repeat(np.arange(1, longest + 1), [len(one) for one in ends])
        shorter = np.maximum(self.order - 2, 0)
        self.parent = self.at[shorter, self.end]
        self.prefix = self.at[shorter, self.end - (self.order > 1)]
        level, self.rows = np.nonzero((self.at >= 0) & counted)
        self.occurring = self.at[level, self.rows].astype(np.int64)
        self.counts = self.table(self.occurring, self.rows)

    def __len__(self) -> int:
        return len(self.order)

    def table(self, contexts: Array, rows: Array) -> Array:
        """Shape (contexts, symbols): what follows these occurrences."""
        width = len(self.values)
        return np.bincount(contexts * width + self.next[rows], minlength=len(self) * width).reshape(-1, width)

    def symbols(self, which: Array) -> Array:
        """Rows of places in the sequences' alphabet, oldest first and padded on the left."""
        back = np.arange(self.order[which].max(initial=1))[::-1]
        found = self.sequences.symbols[np.maximum(self.end[which, None] - back, 0)]
        return np.where(back < self.order[which, None], found, NO_SYMBOL)

    def judged(self, thresholds: Thresholds) -> dict[str, Array]:
        """For each context: count, pieces, favourite next symbol, gain in bits, confidence, and both verdicts."""
        count, favourite = self.counts.sum(axis=1), self.counts.argmax(axis=1)
        p = self.counts / np.maximum(count, 1)[:, None]
        confidence, inherited = p.max(axis=1, initial=0), p[self.parent]
        gain = (p * np.log2(np.divide(p, inherited, out=np.ones(p.shape), where=p > 0))).sum(axis=1)
        freedom = np.maximum((inherited > 0).sum(axis=1) - 1, 1)
        as_favoured = self.next[self.rows] == favourite[self.occurring]
        contexts, owners = self.occurring[as_favoured], self.sequences.owners[self.rows[as_favoured]]
        width = len(self.sequences)
        pieces = np.bincount(distinct(contexts * width + owners)[0] // width, minlength=len(self))
        candidate = (self.order > 1) & (count >= thresholds.count)
        sure = confidence >= thresholds.confidence
        idiom = (
            sure & sure[self.parent] & (favourite == favourite[self.parent]) & (pieces >= thresholds.pieces)
        )
        surplus = candidate * (
            2 * np.log(2) * gain * count - thresholds.evidence * freedom * (self.order - 1)
        )
        return {
            "count": count, "pieces": pieces, "next": favourite, "gain": gain, "confidence": confidence,
            "informative": self._affordable(surplus), "idiom": candidate & idiom,
        }  # fmt: skip

    def _affordable(self, surplus: Array) -> Array:
        """The contexts with evidence to spare, best first, until their graph would outgrow that of order 3."""
        best = np.argsort(-surplus, kind="stable")[: (surplus > 0).sum()]

        def first(count: int) -> Array:
            return np.bincount(best[:count], minlength=len(self)) > 0

        sizes = range(1, len(best) + 1)
        return first(
            bisect_right(sizes, self.third_order_nodes, key=lambda count: self.closed(first(count)).sum())
        )

    def closed(self, promoted: Array) -> Array:
        """With all single symbols, and the contexts that a walk must pass through to reach the promoted ones."""
        nodes: Array = promoted | (self.order == 1)
        for order in range(len(self.at), 2, -1):
            nodes[self.prefix[nodes & (self.order == order)]] = True
        return nodes

    def states(self, nodes: Array) -> Array:
        """For each symbol, the longest of these contexts that ends there."""
        state: Array = self.at[0].astype(np.int64)
        for level in self.at[1:]:
            state = np.where((level >= 0) & nodes[level], level, state)
        return state

    def nodes(self, rule: Rule, judged: dict[str, Array]) -> Array:
        """The nodes of the variable-order graph under a rule, from the verdicts of `judged`."""
        check_choice("rule", rule, get_args(Rule))
        return self.closed(
            np.any([judged[name] for name in ("informative", "idiom") if rule in (name, "both")], axis=0)
        )
