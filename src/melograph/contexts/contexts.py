"""Which contexts earn their memory.

A *context* is a run of symbols, and what matters of it is what comes next. Its *parent* is the same without its
oldest symbol, and its *prefix* the same without its newest. Its *favourite* is the symbol that most often follows.
"""

from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, changes, distinct, representatives
from melograph._util.errors import MelographError, UsageError, check_at_least
from melograph.choices import Rule
from melograph.features.ngrams import lengthened, run_ends, run_numbers
from melograph.features.sequences import Sequences
from melograph.graphs.graphs import NO_SYMBOL

# About a phrase. Longer contexts recur only where a passage is repeated.
LONGEST = 8
NO_CONTEXT = -1
# The informative rule may use as many nodes as the graph of this fixed order has.
_BUDGET_ORDER = 3


@dataclass(frozen=True)
class Thresholds:
    """The limits of the two rules that promote a context to a node.

    Parameters
    ----------
    count : int
        A context must occur so often to be a candidate under either rule.
    pieces : int
        An idiom must go on to its favourite in so many pieces.
    evidence : float
        An informative context's G statistic exceeds this for each degree of freedom and each symbol remembered:
        long contexts are many, and one repeated passage can fill them.
    confidence : float
        An idiom and its parent both give their favourite at least this probability.

    Examples
    --------
    >>> Thresholds(count=20)
    Thresholds(count=20, pieces=3, evidence=1.0, confidence=0.7)
    """

    count: int = 8
    pieces: int = 3
    evidence: float = 1.0
    confidence: float = 0.7

    def __post_init__(self) -> None:
        for name in ("count", "pieces", "evidence"):
            check_at_least(f"the threshold {name}", getattr(self, name), 0)
        if not 0 <= self.confidence <= 1:
            raise UsageError(f"the threshold confidence must be from 0 to 1, not {self.confidence}")


class Verdicts(NamedTuple):
    """What is known of each context. Every array has shape (contexts,).

    Attributes
    ----------
    occurrences : array of int
        How often anything follows it.
    pieces : array of int
        In how many pieces its favourite follows it.
    favourite : array of int
        A place in `Contexts.values`.
    gain : array of float
        The divergence of its continuations from its parent's, in bits.
    confidence : array of float
        The probability of its favourite.
    informative, idiom : array of bool
        Whether each rule promotes it.
    """

    occurrences: Array
    pieces: Array
    favourite: Array
    gain: Array
    confidence: Array
    informative: Array
    idiom: Array

    def promoted(self, rule: Rule) -> Array:
        """True for the contexts that a rule promotes."""
        by_rule = {
            "informative": self.informative,
            "idiom": self.idiom,
            "both": self.informative | self.idiom,
        }
        return by_rule[rule]


def check_usable(sequences: Sequences) -> None:
    """Refuse sequences that have no contexts to count."""
    if not len(sequences.symbols):
        raise MelographError("the lines have no symbols under this view, and so no contexts")
    if not sequences.new_step.all():
        raise MelographError("contexts need single notes: make the sequences with chords=False")


class Continuations(NamedTuple):
    """How often symbols follow contexts. Only the pairs that occur are listed, since chords make large alphabets.

    Attributes
    ----------
    context, symbol, count : array of int, shape (pairs,)
        By context, and then by symbol.
    totals : array of int, shape (contexts,)
    n_symbols : int
    """

    context: Array
    symbol: Array
    count: Array  # type: ignore[assignment]  # it hides tuple.count, which nobody needs
    totals: Array
    n_symbols: int

    def of(self, contexts: Array, symbols: Array) -> Array:
        """The counts of some pairs, which may be 0."""
        listed = np.append(self.context * self.n_symbols + self.symbol, -1)
        wanted = contexts.astype(np.int64) * self.n_symbols + symbols
        places = np.searchsorted(listed[:-1], wanted)
        return np.where(listed[places] == wanted, np.append(self.count, 0)[places], 0)


class Contexts:
    """Every context of some sequences, numbered by order and then by their symbols, and what follows each.

    A *row* is a place in `sequences.symbols`.

    Parameters
    ----------
    sequences : Sequences
        That `check_usable` accepts.
    learn : array of bool, shape (rows,), optional
        Count only these rows, which are whole pieces. Contexts are still located in the others.
    least : int
        Above order 1, only contexts that are counted so often get a number.
    longest : int
        The highest order.

    Attributes
    ----------
    values : array of int, shape (symbols,)
        The places in the alphabet that occur. Their numbers here are also those of the contexts of order 1.
    at : array of int, shape (longest, rows)
        `at[k, i]` is the context of k + 1 symbols that ends at row `i`, or `NO_CONTEXT`.
    is_followed, following : array, shape (rows,)
        Whether the line goes on after each row, and with which of `values`.
    order, parent, prefix : array of int, shape (contexts,)
        A context of order 1 is its own parent and prefix.
    counts : Continuations
    """

    def __init__(
        self, sequences: Sequences, learn: Array | None = None, least: int = 1, longest: int = LONGEST
    ) -> None:
        self.sequences = sequences
        self.values, self._symbols = distinct(sequences.symbols)
        self.is_followed = ~np.roll(sequences.new_line, -1)
        self.following = np.roll(self._symbols, -1)
        self._learn = np.ones(len(self._symbols), bool) if learn is None else learn
        is_counted = self.is_followed & self._learn

        self.at, ends_by_order = self._numbered(is_counted, least, longest)
        self._example_end = np.concatenate(ends_by_order)
        self.order = np.repeat(np.arange(1, longest + 1), [len(ends) for ends in ends_by_order])
        level_below = np.maximum(self.order - 2, 0)
        self.parent = self.at[level_below, self._example_end]
        self.prefix = self.at[level_below, np.where(self.order > 1, self._example_end - 1, self._example_end)]

        levels, self._counted_rows = np.nonzero((self.at != NO_CONTEXT) & is_counted)
        self._counted_contexts = self.at[levels, self._counted_rows].astype(np.int64)
        self.counts = self.continuations(self._counted_contexts, self._counted_rows)

    def _numbered(self, is_counted: Array, least: int, longest: int) -> tuple[Array, list[Array]]:
        """The table `at`, and for each order the row at which one occurrence of each of its contexts ends."""
        symbols = self._symbols
        at = np.full((longest, len(symbols)), NO_CONTEXT, np.int32)
        at[0] = symbols
        n_contexts = len(self.values)
        ends_by_order = [representatives(symbols, n_contexts)]

        for level in range(1, longest):
            # A context is no commoner than its parent, so only those that have a number are lengthened.
            ends = np.flatnonzero((at[level - 1] != NO_CONTEXT) & (self.sequences.position >= level))
            runs = lengthened(at[level - 1, ends], symbols, ends, level + 1)
            is_frequent = np.bincount(runs, is_counted[ends]) >= least
            numbers = np.where(is_frequent, n_contexts + np.cumsum(is_frequent) - 1, NO_CONTEXT)
            at[level, ends] = numbers[runs]
            ends_by_order.append(ends[representatives(runs, len(is_frequent))[is_frequent]])
            n_contexts += len(ends_by_order[-1])
        return at, ends_by_order

    def __len__(self) -> int:
        return len(self.order)

    def continuations(self, contexts: Array, rows: Array) -> Continuations:
        """What follows these contexts where they end at these rows."""
        n_symbols = len(self.values)
        pairs, count = np.unique(contexts * n_symbols + self.following[rows], return_counts=True)
        context, symbol = np.divmod(pairs, n_symbols)
        return Continuations(context, symbol, count, np.bincount(contexts, minlength=len(self)), n_symbols)

    def symbols(self, which: Array) -> Array:
        """A row for each of these contexts: its places in the alphabet, oldest first and padded on the left."""
        steps_back = np.arange(self.order[which].max(initial=1))[::-1]
        rows = np.maximum(self._example_end[which, None] - steps_back, 0)
        return np.where(steps_back < self.order[which, None], self.sequences.symbols[rows], NO_SYMBOL)

    def judged(self, thresholds: Thresholds) -> Verdicts:
        """Weigh every context under both rules."""
        counts = self.counts
        occurrences = counts.totals
        probabilities = counts.count / occurrences[counts.context]
        # Within each context the commonest symbol comes first, and of equals the lowest.
        commonest_first = np.lexsort((-counts.count, counts.context))
        best = commonest_first[changes(counts.context)]
        favourite = np.zeros(len(self), np.int64)
        favourite[counts.context[best]] = counts.symbol[best]
        confidence = np.zeros(len(self))
        confidence[counts.context[best]] = probabilities[best]
        pieces = self._pieces_with(favourite)
        is_candidate = (self.order > 1) & (occurrences >= thresholds.count)

        parent = self.parent[counts.context]
        inherited = counts.of(parent, counts.symbol) / occurrences[parent]
        gain = np.bincount(counts.context, probabilities * np.log2(probabilities / inherited), len(self))
        g_statistic = 2 * np.log(2) * gain * occurrences
        n_continuations = np.bincount(counts.context, minlength=len(self))
        degrees_of_freedom = np.maximum(n_continuations[self.parent] - 1, 1)
        surplus = g_statistic - thresholds.evidence * degrees_of_freedom * (self.order - 1)
        informative = self._affordable(np.where(is_candidate, surplus, 0))

        is_sure = confidence >= thresholds.confidence
        parent_agrees = is_sure[self.parent] & (favourite == favourite[self.parent])
        idiom = is_candidate & is_sure & parent_agrees & (pieces >= thresholds.pieces)
        return Verdicts(occurrences, pieces, favourite, gain, confidence, informative, idiom)

    def _pieces_with(self, favourite: Array) -> Array:
        """For each context, the number of pieces in which it goes on to its favourite."""
        is_favoured = self.following[self._counted_rows] == favourite[self._counted_contexts]
        contexts = self._counted_contexts[is_favoured]
        owners = self.sequences.owners[self._counted_rows[is_favoured]]
        n_pieces = len(self.sequences)
        pairs, _ = distinct(contexts * n_pieces + owners)
        return np.bincount(pairs // n_pieces, minlength=len(self))

    def _affordable(self, surplus: Array) -> Array:
        """True for the contexts with evidence to spare, best first, until their graph would outgrow its budget."""
        best_first = np.argsort(-surplus, kind="stable")[: np.count_nonzero(surplus > 0)]

        def best(count: int) -> Array:
            is_chosen = np.zeros(len(self), bool)
            is_chosen[best_first[:count]] = True
            return is_chosen

        def n_nodes(count: int) -> int:
            return int(self.nodes(best(count)).sum())

        return best(bisect_right(range(1, len(best_first) + 1), self._node_budget(), key=n_nodes))

    def _node_budget(self) -> int:
        """The number of nodes in the graph of fixed order of the rows that are learned from."""
        ends = run_ends(self.sequences.position, _BUDGET_ORDER)
        runs = run_numbers(self._symbols, ends[self._learn[ends]], _BUDGET_ORDER)
        return int(runs.max(initial=-1)) + 1

    def nodes(self, promoted: Array) -> Array:
        """True for the promoted contexts, all single symbols, and those that a walk must pass to reach them."""
        is_node: Array = promoted | (self.order == 1)
        for order in range(len(self.at), 2, -1):
            is_node[self.prefix[is_node & (self.order == order)]] = True
        return is_node

    def states(self, is_node: Array) -> Array:
        """For each row, the longest of these contexts that ends there."""
        state: Array = self.at[0].astype(np.int64)
        for level in self.at[1:]:
            state = np.where((level != NO_CONTEXT) & is_node[level], level, state)
        return state
