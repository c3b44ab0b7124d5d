"""Context trees, compiled: how often each symbol has followed each context.

A node is a context: its parent's, and one older token. It keeps two counts of each next symbol: all occurrences, and
those that no longer context had seen (update exclusion). Both can be taken back exactly, so a piece or a fold is held
out without rebuilding. A context seen once stays a leaf that remembers where, which keeps unbounded trees about as
large as their data.
"""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel

# The longest context. Only a long exact repeat reaches it, and by then the next symbol is all but certain.
DEEPEST = 100

# The columns of `Tree.nodes`. `CHAIN` is the next node in the same bucket, and `PENDING` is explained below.
PARENT, TOKEN, CHAIN, FIRST_ENTRY, PENDING = range(5)
# The columns of `Tree.entries`.
SYMBOL, NEXT_ENTRY, ALL, NOVEL = range(4)
# The cells of `Tree.used`.
_NODES, _ENTRIES = range(2)

# `PENDING` is one more than the row of the only note that has reached a node, or one of these.
_UNVISITED = 0
_EXPANDED = -1

# Numba compiles a callee anew for each literal argument, so this has a type.
ONCE: int = np.int64(1)  # type: ignore[assignment]

# Odd numbers near 2**32 and 2**64 over the golden ratio, which spread neighbouring keys far apart.
_MIX_32 = np.uint64(0x9E3779B1)
_MIX_64 = np.uint64(0x9E3779B97F4A7C15)
# Most rows of a tree are never used, so that this many to a bucket still keeps the chains short.
_ROWS_A_BUCKET = 4
_FEWEST_BUCKETS = 64
# Note by note, trees of real melodies need fewer nodes than this for each channel.
_NODES_A_NOTE = 3


class Tree(NamedTuple):
    """Nodes and entries are known by their rows. Row 0 of each stands for none.

    Attributes
    ----------
    buckets : array of int, shape (a power of 2,)
        A hash table from a parent and a token to the first node of a chain.
    nodes : array of int, shape (capacity, 5)
    entries : array of int, shape (2 * capacity, 4)
        For each node, a linked list of the symbols that have followed it, with their counts.
    used : array of int, shape (2,)
        The last node and the last entry in use.
    """

    buckets: Array
    nodes: Array
    entries: Array
    used: Array


class Text(NamedTuple):
    """Notes as a tree reads them. Each channel is counted apart: PPM has one, and the mixture one for each expert.

    Attributes
    ----------
    condition : array of int, shape (notes, channels)
        Chooses the root under which the note is counted.
    symbol : array of int, shape (notes, channels)
        What is predicted.
    token : array of int, shape (notes, channels)
        What later notes remember the note by.
    position : array of int, shape (notes,)
        How many notes of its melody come before it.
    """

    condition: Array
    symbol: Array
    token: Array
    position: Array


def new_tree(capacity: int) -> Tree:
    """An empty tree with room for so many nodes. Rows that are never written cost no memory."""
    n_buckets = 1 << max(capacity // _ROWS_A_BUCKET, _FEWEST_BUCKETS).bit_length()
    n_nodes = capacity + 4 * DEEPEST  # with room for the longest paths of one more note
    return Tree(
        buckets=np.zeros(n_buckets, np.int32),
        nodes=np.zeros((n_nodes, PENDING + 1), np.int32),
        entries=np.zeros((2 * n_nodes, NOVEL + 1), np.int32),
        used=np.zeros(2, np.int64),
    )


class Counts:
    """A tree of some rows of a text. `orders` has each channel's longest context, or -1 to leave the channel out."""

    def __init__(self, text: Text, orders: Array, rows: Array) -> None:
        self.text = text
        self.orders = orders
        n_channels = max(int((orders >= 0).sum()), 1)
        capacity = _NODES_A_NOTE * len(rows) * n_channels
        self.tree = new_tree(capacity)
        while not _count_rows(self.tree, text, orders, rows, 1):
            capacity *= _NODES_A_NOTE
            self.tree = new_tree(capacity)

    def change(self, rows: Array, change: int) -> None:
        """Take rows back (-1) or count them again (1). The tree was built with them, so they need no new nodes."""
        _count_rows(self.tree, self.text, self.orders, rows, change)


@helper
def wide(value: int) -> int:
    """As a 64-bit integer, so that Numba does not compile a callee again for each width of its arguments."""
    return value + 0


@helper
def hash_pair(first: int, second: int) -> int:
    """A number below 2**31 for two integers."""
    mixed = (np.uint64(first) * _MIX_32 + np.uint64(second) + np.uint64(1)) * _MIX_64
    return np.int64(mixed >> np.uint64(33))  # type: ignore[return-value]


@helper
def _bucket(tree: Tree, parent: int, token: int) -> int:
    return hash_pair(parent, token) & (len(tree.buckets) - 1)


@helper
def _find_child(tree: Tree, parent: int, token: int) -> int:
    """The node, or 0. The roots of channel c are the children of -1 - c."""
    node = wide(tree.buckets[_bucket(tree, parent, token)])
    while node and (tree.nodes[node, PARENT] != parent or tree.nodes[node, TOKEN] != token):
        node = tree.nodes[node, CHAIN]
    return node


@helper
def _child(tree: Tree, parent: int, token: int) -> int:
    """The node, made if it is new."""
    node = _find_child(tree, parent, token)
    if not node:
        tree.used[_NODES] += 1
        node = tree.used[_NODES]
        bucket = _bucket(tree, parent, token)
        tree.nodes[node, PARENT] = parent
        tree.nodes[node, TOKEN] = token
        tree.nodes[node, CHAIN] = tree.buckets[bucket]
        tree.nodes[node, FIRST_ENTRY] = 0
        tree.nodes[node, PENDING] = _UNVISITED
        tree.buckets[bucket] = node
    return node


@helper
def _entry(tree: Tree, node: int, symbol: int) -> int:
    """The entry of a symbol at a node, made if it is new."""
    entries = tree.entries
    last = 0
    entry = wide(tree.nodes[node, FIRST_ENTRY])
    while entry and entries[entry, SYMBOL] != symbol:
        last = entry
        entry = entries[entry, NEXT_ENTRY]
    if entry:
        return entry

    tree.used[_ENTRIES] += 1
    entry = wide(tree.used[_ENTRIES])
    entries[entry, SYMBOL] = symbol
    entries[entry, NEXT_ENTRY] = 0
    entries[entry, ALL] = 0
    entries[entry, NOVEL] = 0
    if last:  # at the end, so that common symbols, which come early, are found first
        entries[last, NEXT_ENTRY] = entry
    else:
        tree.nodes[node, FIRST_ENTRY] = entry
    return entry


@helper
def count_note(tree: Tree, text: Text, row: int, channel: int, order: int, change: int, path: Array) -> None:
    """Add a note to the counts of all its contexts (`change` 1), or take it back (-1). `path` is scratch space."""
    nodes = tree.nodes
    entries = tree.entries
    node = _child(tree, -1 - channel, text.condition[row, channel])
    depth = 0
    while True:
        path[depth] = node
        pending = nodes[node, PENDING]
        if pending == _UNVISITED or pending == row + 1:
            nodes[node, PENDING] = row + 1
            break

        # A second note has come to a leaf, so the first moves on to a leaf one level down.
        nodes[node, PENDING] = _EXPANDED
        other = pending - 1
        if pending != _EXPANDED and depth < min(order, text.position[other]):
            below = _child(tree, node, text.token[other - depth - 1, channel])
            nodes[below, PENDING] = pending
            entry = _entry(tree, below, text.symbol[other, channel])
            count = entries[nodes[node, FIRST_ENTRY], ALL]  # 0 if that note is held out
            entries[entry, ALL] = count
            entries[entry, NOVEL] = count

        if depth == min(order, text.position[row]):
            break
        node = _child(tree, node, text.token[row - depth - 1, channel])
        depth += 1

    # A symbol is novel to a context if it has just appeared in, or vanished from, the next longer one.
    count_if_novel = 1 if change > 0 else 0
    is_novel = True
    for level in range(depth, -1, -1):
        entry = _entry(tree, path[level], text.symbol[row, channel])
        entries[entry, ALL] += change
        if is_novel:
            entries[entry, NOVEL] += change
        is_novel = entries[entry, ALL] == count_if_novel


@helper
def find_contexts(
    tree: Tree, learned: Text, text: Text, row: int, channel: int, order: int, path: Array
) -> int:
    """Put the nodes of a note's known contexts in `path`, shortest first, and return how many there are.

    The note is in `text`, and the tree was built from `learned`.
    """
    node = _find_child(tree, -1 - channel, text.condition[row, channel])
    found = 0
    while node:
        entry = tree.nodes[node, FIRST_ENTRY]
        while entry and not tree.entries[entry, ALL]:
            entry = tree.entries[entry, NEXT_ENTRY]
        if not entry:  # all that it saw is held out
            break

        path[found] = node
        found += 1
        if found > min(order, text.position[row]):
            break

        token = text.token[row - found, channel]
        other = tree.nodes[node, PENDING] - 1
        if other < 0:
            node = _find_child(tree, node, token)
        # A leaf stands for the longer contexts of its one note too, as far as they match.
        elif found > learned.position[other] or learned.token[other - found, channel] != token:
            break
    return found


@helper
def clear(tree: Tree) -> None:
    """Empty a tree, in time that goes with its contents and not its capacity."""
    for node in range(1, tree.used[_NODES] + 1):
        tree.buckets[_bucket(tree, wide(tree.nodes[node, PARENT]), tree.nodes[node, TOKEN])] = 0
    tree.used[_NODES] = 0
    tree.used[_ENTRIES] = 0


@kernel
def _count_rows(tree: Tree, text: Text, orders: Array, rows: Array, change: int) -> bool:
    """Count notes in every channel whose order is not negative. False if the tree is full."""
    path = np.empty(DEEPEST + 1, np.int64)
    for channel in range(len(orders)):
        if orders[channel] < 0:
            continue
        for row in rows:
            # At each level a note can make two nodes and three entries: its own, and those of a leaf that it moves.
            if tree.used[_NODES] + 2 * DEEPEST > len(tree.nodes):
                return False
            if tree.used[_ENTRIES] + 3 * DEEPEST > len(tree.entries):
                return False
            count_note(tree, text, row, channel, orders[channel], change, path)
    return True
