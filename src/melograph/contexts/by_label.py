"""The contexts of each label's melodies, counted beside those of the other labels."""

from collections.abc import Iterator

import numpy as np

from melograph._util.arrays import Array, cross_counts, ratio
from melograph.contexts.contexts import NO_CONTEXT, Contexts, Thresholds, check_usable
from melograph.corpus.order import label_order
from melograph.features.sequences import Sequences
from melograph.graphs.graphs import NO_SYMBOL


class LabelContexts:
    """The contexts of one label. A *figure* is one of them followed by its favourite.

    Parameters
    ----------
    sequences : Sequences
        Of all the labels.
    labels : array of int, shape (rows,)
        The label of each symbol, from 0.
    own : int
        The label to learn from.
    thresholds : Thresholds
    """

    def __init__(self, sequences: Sequences, labels: Array, own: int, thresholds: Thresholds) -> None:
        self.labels = labels
        self.own = own
        self.contexts = Contexts(sequences, labels == own, thresholds.count)
        self.verdicts = self.contexts.judged(thresholds)

    def occurrences(self, which: Array) -> tuple[Array, Array]:
        """In any label, the rows at which these contexts end before their favourite, and each one's place in `which`."""
        contexts = self.contexts
        # With one entry to spare, in which `NO_CONTEXT` finds itself.
        place_in_which = np.full(len(contexts) + 1, NO_CONTEXT)
        place_in_which[which] = np.arange(len(which))

        levels, rows = np.nonzero((place_in_which[contexts.at] != NO_CONTEXT) & contexts.is_followed)
        found = contexts.at[levels, rows]
        is_favoured = contexts.following[rows] == self.verdicts.favourite[found]
        return rows[is_favoured], place_in_which[found[is_favoured]]

    def particularity(self, which: Array) -> Array:
        """Each figure's rate in this label over the sum of its rates in all labels. NaN if there is no other."""
        label_sizes = np.bincount(self.labels)
        if np.count_nonzero(label_sizes) < 2:
            return np.full(len(which), np.nan)
        rows, places = self.occurrences(which)
        counts = cross_counts(places, self.labels[rows], (len(which), len(label_sizes)))
        rates = ratio(counts, label_sizes, 0)
        return ratio(rates[:, self.own], rates.sum(axis=1))

    def figures(self, which: Array) -> list[list[int]]:
        """The figure of each of these contexts, as places in the alphabet."""
        favourites = self.contexts.values[self.verdicts.favourite[which]]
        padded = np.column_stack((self.contexts.symbols(which), favourites)).tolist()
        return [[symbol for symbol in figure if symbol != NO_SYMBOL] for figure in padded]


def contexts_by_label(
    sequences: Sequences, thresholds: Thresholds | None, pool: bool
) -> Iterator[tuple[str | None, LabelContexts]]:
    """Each label and its contexts, in their order. Pieces with no label, or all if `pool`, come last as None."""
    check_usable(sequences)
    piece_labels = [None] * len(sequences) if pool else sequences.pieces["label"].to_list()
    names: list[str | None] = [*label_order(sequences.pieces), None]
    number_of = {name: number for number, name in enumerate(names)}
    labels = np.array([number_of[name] for name in piece_labels])[sequences.owners]
    for number in np.unique(labels).tolist():
        yield names[number], LabelContexts(sequences, labels, number, thresholds or Thresholds())
