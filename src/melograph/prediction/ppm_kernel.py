"""Prediction by partial matching as IDyOM computes it, compiled.

From the longest context down, each gives its symbols a share of the probability that is left, and *escapes* with the
rest to the next shorter one. What escapes from them all is spread evenly.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.prediction.callees import digest_of
from melograph.prediction.tree import (
    ALL,
    DEEPEST,
    FIRST_ENTRY,
    NEXT_ENTRY,
    NOVEL,
    ONCE,
    SYMBOL,
    Text,
    Tree,
    count_note,
    find_contexts,
)

ESCAPES = ("a", "b", "c", "d", "ax")
_A, _B, _C, _D, _AX = range(len(ESCAPES))
# For how long a tree learns the notes that it has predicted.
NEVER, FOR_THE_PIECE, FOR_GOOD = range(3)
# In place of a bound on the order: PPM*.
UNBOUNDED = -1
_ONLY_CHANNEL = ONCE - 1
_UNSEEN = -1


class Options(NamedTuple):
    """A `PPM` in numbers. `escape` is a place in `ESCAPES`."""

    escape: int
    bound: int
    interpolated: bool
    exclusion: bool
    update_exclusion: bool


@helper
def _discount(escape: int) -> float:
    """What each symbol's count gives up to the escape."""
    if escape == _B:
        return 1.0
    return 0.5 if escape == _D else 0.0


@helper
def _escape_count(escape: int, types: int, singles: int) -> float:
    """The weight of escaping from a context that has seen `types` symbols, `singles` of them only once."""
    if escape == _A:
        return 1.0
    if escape == _AX:
        return singles + 1.0
    return types / 2 if escape == _D else float(types)


@helper
def _starting_level(tree: Tree, path: Array, longest: int, bound: int) -> int:
    """The longest context within the bound. PPM* takes the shortest that has only one continuation, if any has."""
    if bound != UNBOUNDED:
        return min(longest, bound)
    for level in range(1, longest):
        types = 0
        entry = tree.nodes[path[level], FIRST_ENTRY]
        while entry and types < 2:
            types += tree.entries[entry, ALL] > 0
            entry = tree.entries[entry, NEXT_ENTRY]
        if types == 1:
            return level
    return longest


@helper
def _blend(
    tree: Tree, path: Array, longest: int, options: Options, slot_of: Array, seen_at: Array, out: Array
) -> None:
    """Fill `out` with a distribution over slots. `seen_at` is scratch: the longest context to have seen each."""
    entries = tree.entries
    discount = _discount(options.escape)
    for slot in range(len(out)):
        seen_at[slot] = _UNSEEN
        out[slot] = 0.0

    start = _starting_level(tree, path, longest, options.bound)
    left = 1.0
    types = 0
    for level in range(start, -1, -1):
        # Longer contexts that are passed over cannot speak for the counts that they kept from this one.
        takes_full_counts = not options.update_exclusion or start == level < longest
        column = ALL if takes_full_counts else NOVEL

        total = 0.0
        types = 0
        singles = 0
        entry = tree.nodes[path[level], FIRST_ENTRY]
        while entry:
            if entries[entry, ALL]:
                types += 1
                singles += entries[entry, column] == 1
                if not (options.exclusion and seen_at[slot_of[entries[entry, SYMBOL]]] > level):
                    total += entries[entry, column] - discount
            entry = entries[entry, NEXT_ENTRY]

        share = left / (total + _escape_count(options.escape, types, singles)) if total > 0 else 0.0
        entry = tree.nodes[path[level], FIRST_ENTRY]
        while entry:
            if entries[entry, ALL]:
                slot = slot_of[entries[entry, SYMBOL]]
                if options.interpolated or seen_at[slot] <= level:
                    out[slot] += share * (entries[entry, column] - discount)
                seen_at[slot] = max(seen_at[slot], level)
            entry = entries[entry, NEXT_ENTRY]
        left -= share * total

    n_even_shares = max(len(out) + 1 - types, 1) if options.exclusion else len(out)
    _spread_and_normalise(left / n_even_shares, options.interpolated, out)


@helper
def _spread_and_normalise(even_share: float, interpolated: bool, out: Array) -> None:
    """Give the even share to every slot, or when backing off, to those that have nothing. Then make the sum 1."""
    total = 0.0
    for slot in range(len(out)):
        if interpolated or out[slot] == 0:
            out[slot] += even_share
        total += out[slot]
    for slot in range(len(out)):
        out[slot] /= total


def _compiled(callees: str) -> Callable[[Tree, Text, Array, Options, int, Array, Array], None]:
    @kernel
    def predict_rows(
        tree: Tree, text: Text, rows: Array, options: Options, learns: int, slot_of: Array, out: Array
    ) -> None:
        """Fill a distribution over slots for each row. The tree was built with the rows, which are now taken back."""
        _ = callees  # see callees.py
        path = np.empty(DEEPEST + 1, np.int64)
        seen_at = np.empty(out.shape[1], np.int64)
        # One level past the bound, for update exclusion.
        order = DEEPEST if options.bound == UNBOUNDED else options.bound + 1
        for place, row in enumerate(rows):
            longest = find_contexts(tree, text, text, row, _ONLY_CHANNEL, order, path) - 1
            _blend(tree, path, longest, options, slot_of, seen_at, out[place])
            if learns != NEVER:
                count_note(tree, text, row, _ONLY_CHANNEL, order, ONCE, path)

            ends_piece = place + 1 == len(rows) or text.position[rows[place + 1]] == 0
            if learns == FOR_THE_PIECE and ends_piece:
                for heard in range(row - text.position[row], row + 1):
                    count_note(tree, text, heard, _ONLY_CHANNEL, order, -ONCE, path)

    return predict_rows


predict_rows = _compiled(digest_of("tree.py"))
