"""Compiled samplers of null graphs. Self-loops stay where they are; every draw is strongly connected.

Each move is as likely as its reverse, and refused attempts count as steps, so the chains are uniform.
A draw is first sought by mixing freely and throwing away what is not connected, which is quick for
most graphs. Where that keeps failing, short bursts of moves are undone whenever they disconnect the
graph. Both ways are uniform and both take a bounded number of steps.
"""

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel

RANDOM, REWIRED, SHUFFLED = range(3)
_PLAIN_TRIES = 60
_MIXED_TRIES = 12
_BURST = 4
# Moves that are refused or undone are commoner in sparse graphs, which need more attempts to mix.
_SPARSE_EFFORT = 5
_U = np.uint64


@helper
def _next(state: Array) -> np.uint64:
    """SplitMix64 (Steele, Lea and Flood 2014)."""
    state[0] += _U(0x9E3779B97F4A7C15)
    z = (state[0] ^ (state[0] >> _U(30))) * _U(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> _U(27))) * _U(0x94D049BB133111EB)
    return _U(z ^ (z >> _U(31)))


@helper
def _two(state: Array, first: int, second: int) -> tuple[np.uint64, np.uint64]:
    bits = _next(state)
    return ((bits >> _U(32)) * _U(first)) >> _U(32), ((bits & _U(0xFFFFFFFF)) * _U(second)) >> _U(32)


@helper
def _mark(taken: Array, edges: Array, m: int, value: np.int64) -> None:
    for e in range(m):
        taken[edges[0, e], edges[1, e]] = value


@helper
def _restore(taken: Array, edges: Array, saved: Array, m: int) -> None:
    _mark(taken, edges, m, np.int64(0))
    for e in range(m):
        edges[0, e], edges[1, e] = saved[0, e], saved[1, e]
    _mark(taken, edges, m, np.int64(1))


@helper
def _connected(edges: Array, n: int, m: int, scratch: Array) -> bool:
    head, following, stack = scratch[0], scratch[1], scratch[2]
    for side in range(2):
        for i in range(n):
            head[i] = -1
        for e in range(m):
            following[e], head[edges[side, e]] = head[edges[side, e]], e
        stack[0], head[0], depth, reached = head[0], -2, 1, 1
        while depth and reached < n:
            depth -= 1
            e = stack[depth]
            while e >= 0:
                j = edges[1 - side, e]
                if head[j] != -2:
                    stack[depth], head[j] = head[j], -2
                    depth, reached = depth + 1, reached + 1
                e = following[e]
        if reached < n:
            return False
    return True


@helper
def _swap(taken: Array, edges: Array, m: int, attempts: int, state: Array) -> None:
    """Turn a->b, c->d into a->d, c->b. `taken` has a full diagonal, so no self-loop can appear."""
    source, target = edges[0], edges[1]
    for _ in range(attempts):
        e, f = _two(state, m, m)
        a, b, c, d = source[e], target[e], source[f], target[f]
        # Without a branch: whether a swap is allowed is as good as a coin toss to the processor.
        blocked = taken[a, d] | taken[c, b]
        taken[a, d] |= 1 - blocked
        taken[c, b] |= 1 - blocked
        taken[a, b] = taken[c, d] = blocked
        change = (b ^ d) * (1 - blocked)
        target[e], target[f] = b ^ change, d ^ change
        # Swaps alone cannot reach every graph with these degrees: a lone triangle must be able to turn.
        if b == c and taken[d, a] > (taken[b, a] | taken[d, b] | taken[a, d]):
            g = 0
            while source[g] != d or target[g] != a:
                g += 1
            target[e], target[f], target[g] = d, a, b
            taken[a, b] = taken[b, d] = taken[d, a] = 0
            taken[b, a] = taken[d, b] = taken[a, d] = 1


@helper
def _move(taken: Array, edges: Array, n: int, m: int, attempts: int, state: Array, degree: Array) -> None:
    """Mix swaps with moving one end of an edge, never leaving a node without a way in and out."""
    for i in range(n):
        degree[0, i] = degree[1, i] = 0
    for e in range(m):
        degree[0, edges[0, e]] += 1
        degree[1, edges[1, e]] += 1
    for _ in range(attempts):
        kind = int(np.int64(_next(state) % _U(5)))
        if kind == 4:
            _swap(taken, edges, m, kind - 3, state)
            continue
        side, (chosen, node) = kind % 2, _two(state, m, n)
        a, b = (node, _U(edges[1, chosen])) if side == 0 else (_U(edges[0, chosen]), node)
        if degree[side, edges[side, chosen]] > 1 and not taken[a, b]:
            taken[edges[0, chosen], edges[1, chosen]], taken[a, b] = 0, 1
            degree[side, edges[side, chosen]] -= 1
            degree[side, node] += 1
            edges[side, chosen] = node


@helper
def _scatter(taken: Array, edges: Array, n: int, m: int, state: Array) -> None:
    """Any `m` distinct edges."""
    _mark(taken, edges, m, np.int64(0))
    e = 0
    while e < m:
        a, b = _two(state, n, n)
        edges[0, e], edges[1, e] = a, b
        e += 1 - taken[a, b]
        taken[a, b] = 1


@helper
def _sample(
    model: int,
    taken: Array,
    edges: Array,
    saved: Array,
    n: int,
    m: int,
    swaps: int,
    state: Array,
    scratch: Array,
) -> None:
    """Turn `edges`, which `saved` also holds, into a draw."""
    if model == RANDOM:
        for _ in range(_PLAIN_TRIES):
            _scatter(taken, edges, n, m, state)
            if _connected(edges, n, m, scratch):
                return
        _restore(taken, edges, saved, m)
    for turn in range(_MIXED_TRIES + _SPARSE_EFFORT * swaps * m // _BURST):
        free = turn < _MIXED_TRIES
        if model == RANDOM:
            _move(taken, edges, n, m, _SPARSE_EFFORT * swaps * m if free else _BURST, state, scratch)
        else:
            _swap(taken, edges, m, swaps * m if free else _BURST, state)
        if not _connected(edges, n, m, scratch):
            _restore(taken, edges, saved, m)
        elif free:
            return
        else:
            for e in range(m):
                saved[0, e], saved[1, e] = edges[0, e], edges[1, e]


@kernel
def draw(
    model: int, swaps: int, node_offsets: Array, edge_offsets: Array, targets: Array, counts: Array,
    which: Array, seeds: Array, replicates: Array, new_offsets: Array, new_targets: Array, new_counts: Array,
) -> None:  # fmt: skip
    """Write one null of graph `which[k]` for each k, one after the other, in the layout of `Graphs`."""
    most_nodes = most_edges = 1
    for g in which:
        most_nodes = max(most_nodes, node_offsets[g + 1] - node_offsets[g])
        most_edges = max(most_edges, edge_offsets[node_offsets[g + 1]] - edge_offsets[node_offsets[g]])
    taken = np.zeros((most_nodes, most_nodes), np.uint8)
    for i in range(most_nodes):
        taken[i, i] = 1
    edges, saved = np.empty((2, most_edges), np.uint32), np.empty((2, most_edges), np.uint32)
    weights, scratch = np.empty(most_edges), np.empty((3, most_edges + 1), np.int64)
    state = np.empty(1, np.uint64)
    node = edge = 0
    for k in range(len(which)):
        base = node_offsets[which[k]]
        n = node_offsets[which[k] + 1] - base
        total = edge_offsets[base + n] - edge_offsets[base]
        m, loops = 0, total  # self-loops go last, out of the moves' reach
        for i in range(n):
            for e in range(edge_offsets[base + i], edge_offsets[base + i + 1]):
                loop = targets[e] - base == i
                loops -= loop
                at = loops if loop else m
                m += not loop
                edges[0, at] = saved[0, at] = i
                edges[1, at] = saved[1, at] = targets[e] - base
                weights[at] = counts[e]
        state[0] = seeds[k] ^ _U(replicates[k])
        state[0] = _next(state)
        if model != SHUFFLED:
            _mark(taken, edges, m, np.int64(1))
            _sample(model, taken, edges, saved, n, m, swaps, state, scratch)
            _mark(taken, edges, m, np.int64(0))
        if model != REWIRED:
            for e in range(1, total if model == SHUFFLED else m):
                other = _two(state, e + 1, n)[0]
                weights[e], weights[other] = weights[other], weights[e]
        place = scratch[0]
        for i in range(n + 1):
            place[i] = 0
        for e in range(total):
            place[edges[0, e] + 1] += 1
        for i in range(n):
            place[i + 1] += place[i]
            new_offsets[node + i + 1] = edge + place[i + 1]
        for e in range(total):
            at = edge + place[edges[0, e]]
            place[edges[0, e]] += 1
            new_targets[at], new_counts[at] = node + edges[1, e], weights[e]
        node, edge = node + n, edge + total
