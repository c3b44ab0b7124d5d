"""Context trees and the predictors that walk them, compiled. One file, so that the cache sees every edit.

A tree node is a context: its parent's, and one older symbol. It keeps two counts of each next symbol: all
occurrences, and those that no longer context had seen (update exclusion). Both can be taken back exactly,
so a piece or a fold is held out without rebuilding. A context seen once stays a leaf that remembers where,
which keeps unbounded trees about as large as their data.
"""

from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel


class Tree(NamedTuple):
    buckets: Array
    nodes: Array
    entries: Array
    used: Array


class Text(NamedTuple):
    """Shape (notes, views): each note's root, its symbol, and the token that later notes remember it by."""

    condition: Array
    symbol: Array
    token: Array
    position: Array


_PARENT, _TOKEN, _CHAIN, _FIRST, _PENDING = range(5)
_SYMBOL, _NEXT, _ALL, _NOVEL = range(4)
_EXPANDED = -1
DEEPEST = 100
# Typed, because Numba compiles a callee anew for each literal argument.
_ONE: int = np.int64(1)  # type: ignore[assignment]
_FIRST_VIEW = _ONE - 1


def new_tree(capacity: int) -> Tree:
    """Rows that are never written cost no memory."""
    buckets = np.zeros(1 << max(capacity // 4, 64).bit_length(), np.int32)
    rows = capacity + 4 * DEEPEST
    return Tree(
        buckets, np.zeros((rows, 5), np.int32), np.zeros((2 * rows, 4), np.int32), np.zeros(2, np.int64)
    )


@helper
def _hash(a: int, b: int) -> int:
    mixed = (np.uint64(a) * np.uint64(0x9E3779B1) + np.uint64(b) + np.uint64(1)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    return np.int64(mixed >> np.uint64(33))  # type: ignore[return-value]


@helper
def _find(tree: Tree, parent: int, token: int) -> int:
    node: int = tree.buckets[_hash(parent, token) & (len(tree.buckets) - 1)]
    while node and (tree.nodes[node, _PARENT] != parent or tree.nodes[node, _TOKEN] != token):
        node = tree.nodes[node, _CHAIN]
    return node + 0


@helper
def _child(tree: Tree, parent: int, token: int) -> int:
    node = _find(tree, parent, token)
    if not node:
        tree.used[0] = node = tree.used[0] + 1
        nodes, bucket = tree.nodes, _hash(parent, token) & (len(tree.buckets) - 1)
        nodes[node, _PARENT], nodes[node, _TOKEN], nodes[node, _CHAIN] = parent, token, tree.buckets[bucket]
        nodes[node, _FIRST] = nodes[node, _PENDING] = 0
        tree.buckets[bucket] = node
    return node


@helper
def _entry(tree: Tree, node: int, symbol: int) -> int:
    entries, last, entry = tree.entries, 0, tree.nodes[node, _FIRST] + 0
    while entry and entries[entry, _SYMBOL] != symbol:
        last, entry = entry, entries[entry, _NEXT]
    if not entry:
        tree.used[1] = entry = tree.used[1] + 1
        entries[entry, _SYMBOL] = symbol
        entries[entry, _NEXT] = entries[entry, _ALL] = entries[entry, _NOVEL] = 0
        if last:  # at the end, so that common symbols, which come early, are found first
            entries[last, _NEXT] = entry
        else:
            tree.nodes[node, _FIRST] = entry
    return entry  # type: ignore[no-any-return]


@helper
def _count(tree: Tree, text: Text, i: int, view: int, order: int, change: int, path: Array) -> None:
    """Add or take back note `i`."""
    nodes, entries = tree.nodes, tree.entries
    node, k = _child(tree, -1 - view, text.condition[i, view]), 0
    while True:
        path[k], other = node, nodes[node, _PENDING] - 1
        if other == -1 or other == i:
            nodes[node, _PENDING] = i + 1
            break
        nodes[node, _PENDING] = _EXPANDED
        if other >= 0 and k < min(order, text.position[other]):
            below = _child(tree, node, text.token[other - k - 1, view])
            entry, nodes[below, _PENDING] = _entry(tree, below, text.symbol[other, view]), other + 1
            entries[entry, _ALL] = entries[entry, _NOVEL] = entries[nodes[node, _FIRST], _ALL]
        if k == min(order, text.position[i]):
            break
        node, k = _child(tree, node, text.token[i - k - 1, view]), k + 1
    novel = True
    for level in range(k, -1, -1):
        entry = _entry(tree, path[level], text.symbol[i, view])
        entries[entry, _ALL] += change
        entries[entry, _NOVEL] += change * novel
        novel = entries[entry, _ALL] == (change > 0)


@helper
def _descend(tree: Tree, learned: Text, text: Text, i: int, view: int, order: int, path: Array) -> int:
    """Put the nodes of note `i`'s contexts in `path`, shortest first, and return how many there are."""
    node, k = _find(tree, -1 - view, text.condition[i, view]), 0
    while node:
        entry = tree.nodes[node, _FIRST]
        while entry and not tree.entries[entry, _ALL]:
            entry = tree.entries[entry, _NEXT]
        if not entry:
            break
        path[k], other = node, tree.nodes[node, _PENDING] - 1
        k += 1
        if k > min(order, text.position[i]):
            break
        if other < 0:
            node = _find(tree, node, text.token[i - k, view])
        elif k > learned.position[other] or learned.token[other - k, view] != text.token[i - k, view]:
            break
    return k


@kernel
def count(tree: Tree, text: Text, orders: Array, rows: Array, change: int) -> bool:
    """Count notes in every view whose order is not negative. False if the tree is full."""
    path = np.empty(DEEPEST + 1, np.int64)
    for view in range(len(orders)):
        for i in rows if orders[view] >= 0 else rows[:0]:
            if tree.used[0] + 2 * DEEPEST > len(tree.nodes) or tree.used[1] + 3 * DEEPEST > len(tree.entries):
                return False
            _count(tree, text, i, view, orders[view], change, path)
    return True


# Prediction by partial matching, as IDyOM computes it.

ESCAPES = ("a", "b", "c", "d", "ax")
NEVER, FOR_THE_PIECE, FOR_GOOD = range(3)


@helper
def _blend(
    tree: Tree,
    path: Array,
    top: int,
    full_counts: bool,
    options: Array,
    slot: Array,
    seen_at: Array,
    out: Array,
) -> None:
    escape, interpolated, exclusion, update_exclusion = options[0], options[1], options[2], options[3]
    entries, left, types = tree.entries, 1.0, 0
    discount = 1.0 if escape == 1 else 0.5 if escape == 3 else 0.0
    for s in range(len(out)):
        seen_at[s], out[s] = -1, 0.0
    for level in range(top, -1, -1):
        column = _NOVEL if update_exclusion and not (full_counts and level == top) else _ALL
        total, types, singles, entry = 0.0, 0, 0, tree.nodes[path[level], _FIRST]
        while entry:
            if entries[entry, _ALL]:
                types, singles = types + 1, singles + (entries[entry, column] == 1)
                if not (exclusion and seen_at[slot[entries[entry, _SYMBOL]]] > level):
                    total += entries[entry, column] - discount
            entry = entries[entry, _NEXT]
        escapes = (
            1.0 if escape == 0 else singles + 1.0 if escape == 4 else types / (2.0 if escape == 3 else 1.0)
        )
        share, entry = left / (total + escapes) if total > 0 else 0.0, tree.nodes[path[level], _FIRST]
        while entry:
            if entries[entry, _ALL]:
                s = slot[entries[entry, _SYMBOL]]
                if interpolated or seen_at[s] <= level:
                    out[s] += share * (entries[entry, column] - discount)
                seen_at[s] = max(seen_at[s], level)
            entry = entries[entry, _NEXT]
        left -= share * total
    rest, total = left / max(len(out) + 1 - (types if exclusion else 1), 1), 0.0
    for s in range(len(out)):
        out[s] += rest if interpolated or out[s] == 0 else 0.0
        total += out[s]
    for s in range(len(out)):
        out[s] /= total


@kernel
def ppm(
    tree: Tree, text: Text, rows: Array, bound: int, learns: int, options: Array, slot: Array, out: Array
) -> None:
    """Fill a distribution over slots for each row. The tree was built with the rows, which are now taken back.

    `bound` below 0 is PPM*, which starts from the shortest context that has only one continuation.
    """
    path, seen_at = np.empty(DEEPEST + 1, np.int64), np.empty(out.shape[1], np.int64)
    order, view = DEEPEST if bound < 0 else bound + 1, _FIRST_VIEW
    for place, i in enumerate(rows):
        longest = _descend(tree, text, text, i, view, order, path) - 1
        top = longest if bound < 0 else min(longest, bound)
        for level in range(1, longest if bound < 0 else 0):
            types, entry = 0, tree.nodes[path[level], _FIRST]
            while entry and types < 2:
                types, entry = types + (tree.entries[entry, _ALL] > 0), tree.entries[entry, _NEXT]
            if types == 1:
                top = level
                break
        _blend(tree, path, top, top < longest, options, slot, seen_at, out[place])
        if learns != NEVER:
            _count(tree, text, i, view, order, _ONE, path)
        if learns == FOR_THE_PIECE and (place + 1 == len(rows) or not text.position[rows[place + 1]]):
            for heard in range(i - text.position[i], i + 1):
                _count(tree, text, heard, view, order, -_ONE, path)


# The mixture. Each level of each tree offers its evidence for the symbols it has seen: the log of how much
# it raises their interpolated probability. A softmax over all 128 pitches sums that evidence, with weights
# that depend on the tree, the level, how much it has seen and where the note stands.


class Setting(NamedTuple):
    """What is known of notes before their pitches: see `design.py`."""

    anchors: Array
    conditions: Array
    companions: Array
    situation: Array
    key: Array


REFERENCE, FOLDED, BY_MODE, REMEMBERS, ALSO, COARSE, LONG_ORDER, SHORT_ORDER = range(8)
ZERO, TONIC, CENTRE, FIRST_ANCHOR = range(4)
SITUATIONS = 8
_LEVELS = 8
_GATES = _LEVELS * 5 * 4
_PER_TREE = _GATES + _LEVELS + 2 * SITUATIONS
_LEAPS, _AGES = 49, 10
_SPARE = 1  # weight 0 stays 0, for groups that need fewer than three


class State(NamedTuple):
    """What the walk carries from note to note."""

    memory: Array
    reference: Array
    heard: Array


def new_state(views: int) -> State:
    return State(np.zeros(25), np.zeros(views, np.int64), np.full(128, -1))


def weight_count(views: int) -> int:
    return _SPARE + _LEAPS + _AGES + 2 * views * _PER_TREE


@helper
def _prepare(
    text: Text,
    setting: Setting,
    views: Array,
    profiles: Array,
    pitch: Array,
    i: int,
    memory: Array,
    reference: Array,
) -> None:
    """Note `i`'s references and roots, from earlier pitches alone. `memory` holds key scores and the centre."""
    if not text.position[i]:
        for cell in range(25):
            memory[cell] = 0.0 if cell < 24 else 67.0
    else:
        last = pitch[i - 1]
        for key in range(24):
            memory[key] += profiles[key // 12 + 2 * (text.position[i] == 1), (last - key) % 12]
        memory[24] += (last - memory[24]) / min(text.position[i], 16)
    best = -1
    for step in range(24):  # counted from the first note, so that ties fall alike in every key
        key = (step + pitch[i - text.position[i]] * (text.position[i] > 0)) % 12 + step // 12 * 12
        allowed = setting.key[i] < 0 or setting.key[i] == key or setting.key[i] == 24 + key % 12
        if allowed and (best < 0 or memory[key] > memory[best]):
            best = key
    for view in range(len(views)):
        kind = views[view, REFERENCE]
        anchor = setting.anchors[i, max(kind - FIRST_ANCHOR, 0)]
        value = pitch[anchor] if anchor >= 0 else pitch[i - 1] if text.position[i] else 67
        if kind < FIRST_ANCHOR:
            value = 0 if kind == ZERO else best % 12 if kind == TONIC else int(memory[24] + 0.5)
        reference[view] = value
        flavour = (anchor < 0 if kind >= FIRST_ANCHOR else kind != ZERO and not text.position[i]) + 2 * (
            views[view, BY_MODE] * (1 + best // 12)
        )
        text.condition[i, view] = _hash(setting.conditions[i, view], flavour)


@helper
def _observe(text: Text, setting: Setting, views: Array, pitch: int, i: int, reference: Array) -> None:
    for view in range(len(views)):
        difference = pitch - reference[view]
        text.symbol[i, view] = difference % 12 if views[view, FOLDED] else difference
    for view in range(len(views)):
        first, second = text.symbol[i, views[view, REMEMBERS]] + 0, text.symbol[i, views[view, ALSO]] + 0
        if views[view, COARSE]:  # direction, and step or leap; major and minor seconds alike
            first = second = ((first > 0) - (first < 0)) * (1 + (abs(first) > 2) + (abs(first) > 4))
        text.token[i, view] = _hash(_hash(first + 512, second + 512), setting.companions[i, view])


@kernel
def encode(text: Text, setting: Setting, views: Array, profiles: Array, pitch: Array) -> None:
    memory, reference = np.empty(25), np.empty(len(views), np.int64)
    for i in range(len(pitch)):
        _prepare(text, setting, views, profiles, pitch, i, memory, reference)
        _observe(text, setting, views, pitch[i], i, reference)


@helper
def _evidence(
    tree: Tree, path: Array, depth: int, folded: int, reference: int, first_weight: int, situation: int,
    chance: Array, groups: Array, slots: Array, values: Array, n: int,
) -> int:  # fmt: skip
    """Append a group for each level: three weights, and a run of (slot, value). Slots from 128 are pitch classes."""
    entries = tree.entries
    for level in range(depth):
        column = _ALL if level == depth - 1 else _NOVEL
        total, seen, types, entry = 0, 0, 0, tree.nodes[path[level], _FIRST]
        while entry:
            total, seen = total + entries[entry, column], seen + entries[entry, _ALL]
            types, entry = types + (entries[entry, _ALL] > 0), entries[entry, _NEXT]
        at, entry, escape = groups[n, 3], tree.nodes[path[level], _FIRST], 1.5 * types
        while entry:
            if entries[entry, _ALL]:
                symbol = entries[entry, _SYMBOL]
                before = escape * (chance[symbol + 128] if level else 1 / 12 if folded else 1 / 40)
                chance[symbol + 128] = (entries[entry, column] + before) / (total + escape)
                if folded or 0 <= symbol + reference < 128:
                    slots[at] = 128 + (symbol + reference) % 12 if folded else symbol + reference
                    values[at] = log(np.float32(1 + entries[entry, column] / before))
                    at += 1
            entry = entries[entry, _NEXT]
        rung = min(level, _LEVELS - 1)
        plenty = (seen > 1) + (seen > 2) + (seen > 6) + (seen > 40)
        groups[n, 0] = first_weight + (rung * 5 + plenty) * 4 + 2 * (types == 1) + (level == depth - 1)
        groups[n, 1] = first_weight + _GATES + rung
        groups[n, 2] = first_weight + _GATES + _LEVELS + 2 * situation + (level > 0)
        n += 1
        groups[n, 3] = at
    return n


@helper
def _habits(
    text: Text, pitch: Array, i: int, heard: Array, groups: Array, slots: Array, values: Array
) -> int:
    """Groups that need no counts: the size of the leap, and how lately each pitch was heard."""
    n, last = 0, pitch[i - 1] if text.position[i] else 67
    for candidate in range(max(last - _LEAPS // 2, 0), min(last + _LEAPS // 2 + 1, 128)):
        age, lately = i - heard[candidate], 0
        while age >> lately > 1 and lately < _AGES - 1:
            lately += 1
        groups[n, 0] = (_SPARE + candidate - last + _LEAPS // 2) * (text.position[i] > 0)
        groups[n, 1] = (_SPARE + _LEAPS + lately) * (0 < age <= text.position[i])
        groups[n, 2], groups[n, 3], slots[n], values[n] = 0, n, candidate, 1.0
        n += 1
    groups[n, 3] = n
    return n


@helper
def _softmax(weights: Array, groups: Array, slots: Array, values: Array, n: int, p: Array) -> None:
    for slot in range(140):
        p[slot] = 0.0
    for g in range(n):
        weight = weights[groups[g, 0]] + weights[groups[g, 1]] + weights[groups[g, 2]]
        for at in range(groups[g, 3], groups[g + 1, 3]):
            p[slots[at]] += weight * values[at]
    top, total = -np.inf, 0.0
    for candidate in range(128):
        p[candidate] += p[128 + candidate % 12]
        top = max(top, p[candidate])
    for candidate in range(128):
        p[candidate] = exp(np.float32(max(p[candidate] - top, -25.0)))
        total += p[candidate]
    for candidate in range(128):
        p[candidate] /= total


@helper
def _learn(
    weights: Array, inertia: Array, groups: Array, slots: Array, values: Array, n: int, p: Array, heard: int
) -> None:
    """One AdaGrad step of unit rate; `inertia` holds each weight's sum of squared gradients, suitably scaled."""
    p[heard] -= 1
    for folded in range(128, 140):
        p[folded] = 0.0
    for candidate in range(128):
        p[128 + candidate % 12] += p[candidate]
    for g in range(n):
        gradient = 0.0
        for at in range(groups[g, 3], groups[g + 1, 3]):
            gradient += values[at] * p[slots[at]]
        for part in range(3 if abs(gradient) > 1e-3 else 0):
            inertia[groups[g, part]] += 2500 * gradient * gradient
            weights[groups[g, part]] -= gradient / sqrt(inertia[groups[g, part]])
    weights[0] = 0.0


@kernel
def mixture(
    long: Tree, learned: Text, short: Tree, text: Text, setting: Setting, views: Array, profiles: Array,
    pitch: Array, rows: Array, weights: Array, inertia: Array, state: State, out: Array,
) -> None:  # fmt: skip
    """Walk notes in order, from a piece's start or on from `state`.

    With `inertia`, learn the weights; otherwise fill a row of `out` each.
    """
    memory, reference, heard = state
    path, chance, p = np.empty(DEEPEST + 1, np.int64), np.empty(256), np.empty(140)
    groups = np.empty((_LEAPS + 32 * len(views), 4), np.int64)
    slots, values = np.empty(128 * len(groups), np.uint8), np.empty(128 * len(groups), np.float32)
    for place, i in enumerate(rows):
        if not text.position[i]:
            for node in range(1, short.used[0] + 1):
                short.buckets[
                    _hash(short.nodes[node, _PARENT] + 0, short.nodes[node, _TOKEN])
                    & (len(short.buckets) - 1)
                ] = 0
            short.used[0] = short.used[1] = 0
        else:  # only now is the last pitch needed, so a generator can choose it between two calls
            heard[pitch[i - 1]] = i - 1
            _observe(text, setting, views, pitch[i - 1], i - 1, reference)
            for view in range(len(views)):
                if views[view, SHORT_ORDER] >= 0:
                    _count(short, text, i - 1, view, views[view, SHORT_ORDER], _ONE, path)
        _prepare(text, setting, views, profiles, pitch, i, memory, reference)
        n = _habits(text, pitch, i, heard, groups, slots, values)
        for view in range(len(views)):
            for brief in range(2):
                tree, order = (short, views[view, SHORT_ORDER]) if brief else (long, views[view, LONG_ORDER])
                if order >= 0:
                    depth = _descend(tree, text if brief else learned, text, i, view, order, path)
                    first = _SPARE + _LEAPS + _AGES + (2 * view + brief) * _PER_TREE
                    about = views[view, FOLDED], reference[view], first, setting.situation[i]
                    n = _evidence(tree, path, depth, *about, chance, groups, slots, values, n)
        _softmax(weights, groups, slots, values, n, p)
        if len(inertia):
            _learn(weights, inertia, groups, slots, values, n, p, pitch[i])
        else:
            for candidate in range(128):
                out[place, candidate] = p[candidate]
