"""Compiled samplers of null graphs. Self-loops stay where they are; every draw is strongly connected.

Each move is as likely as its reverse, and refused attempts count as steps, so the chains are uniform.
A draw is first sought by mixing freely and throwing away what is not connected, which is quick for
most graphs. Where that keeps failing, short bursts of moves are undone whenever they disconnect the
graph. Both ways are uniform and both take a bounded number of steps.

The functions here share three arrays:

- `ends`, shape (2, edges): each edge's source and target, with the graph's nodes numbered from 0.
- `taken`, shape (nodes, nodes): 1 where there is an edge. Its diagonal is full, so that no move makes a self-loop.
- `state`, shape (1,): the state of the random generator.
"""

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.measures.adjacency import Adjacency

# The models, in the order of `choices.NullModel`.
RANDOM, REWIRED, SHUFFLED = range(3)
# The rows of `ends`.
_SOURCE, _TARGET = range(2)

# Edges scattered at random connect most real graphs within so many tries, each of which is cheap.
_PLAIN_TRIES = 60
# A try at mixing freely costs many swaps an edge, so it is given up sooner.
_MIXED_TRIES = 12
# Moves between two tests of connection: few enough that a sparse graph often survives them.
_BURST = 4
# Moves that are refused or undone are commoner in sparse graphs, which need more attempts to mix.
_SPARSE_EFFORT = 5
# Of five kinds of move, two shift a source, two shift a target, and the last is a swap.
_KINDS_OF_MOVE = 5
_SWAP = 4

# These have NumPy's types because Numba would compile a helper anew for each plain number that it is called with.
_FREE = np.uint8(0)
_TAKEN = np.uint8(1)
_ONCE = np.int64(1)

# The constants of SplitMix64 (Steele, Lea and Flood 2014). All are unsigned, since mixing signs would give floats.
_GOLDEN_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)
_HALF_WORD = np.uint64(32)
_LOW_HALF = np.uint64(0xFFFFFFFF)

# In the lists of edges that a search follows: there are no more, and this node has been reached.
_NO_EDGE = -1
_REACHED = -2


@helper
def _random_bits(state: Array) -> np.uint64:
    """The next 64 bits from SplitMix64."""
    state[0] += _GOLDEN_STEP
    bits = (state[0] ^ (state[0] >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    return np.uint64(bits ^ (bits >> np.uint64(31)))


@helper
def _random_pair(state: Array, first_limit: int, second_limit: int) -> tuple[np.uint64, np.uint64]:
    """A whole number below each limit. Each half of the bits is read as a fraction of its limit."""
    bits = _random_bits(state)
    first = ((bits >> _HALF_WORD) * np.uint64(first_limit)) >> _HALF_WORD
    second = ((bits & _LOW_HALF) * np.uint64(second_limit)) >> _HALF_WORD
    return first, second


@helper
def _mark(taken: Array, ends: Array, n_edges: int, value: np.uint8) -> None:
    for edge in range(n_edges):
        taken[ends[_SOURCE, edge], ends[_TARGET, edge]] = value


@helper
def _copy(ends: Array, into: Array, n_edges: int) -> None:
    for edge in range(n_edges):
        into[_SOURCE, edge] = ends[_SOURCE, edge]
        into[_TARGET, edge] = ends[_TARGET, edge]


@helper
def _restore(taken: Array, ends: Array, saved: Array, n_edges: int) -> None:
    """Undo every move since `saved` was copied from `ends`."""
    _mark(taken, ends, n_edges, _FREE)
    _copy(saved, ends, n_edges)
    _mark(taken, ends, n_edges, _TAKEN)


@helper
def _reaches_all(sources: Array, targets: Array, n_nodes: int, n_edges: int, scratch: Array) -> bool:
    """Whether a path leads from node 0 to every node."""
    # Each node's edges as a linked list.
    first_edge = scratch[0]
    next_edge = scratch[1]
    for node in range(n_nodes):
        first_edge[node] = _NO_EDGE
    for edge in range(n_edges):
        next_edge[edge] = first_edge[sources[edge]]
        first_edge[sources[edge]] = edge

    # The lists of the nodes that were reached, and are still to be followed.
    stack = scratch[2]
    stack[0] = first_edge[0]
    first_edge[0] = _REACHED
    depth = 1
    n_reached = 1
    while depth and n_reached < n_nodes:
        depth -= 1
        edge = stack[depth]
        while edge >= 0:
            node = targets[edge]
            if first_edge[node] != _REACHED:
                stack[depth] = first_edge[node]
                first_edge[node] = _REACHED
                depth += 1
                n_reached += 1
            edge = next_edge[edge]
    return n_reached == n_nodes


@helper
def _is_connected(ends: Array, n_nodes: int, n_edges: int, scratch: Array) -> bool:
    """Whether the graph is strongly connected: node 0 reaches every node, both along the edges and against them."""
    if not _reaches_all(ends[_SOURCE], ends[_TARGET], n_nodes, n_edges, scratch):
        return False
    return _reaches_all(ends[_TARGET], ends[_SOURCE], n_nodes, n_edges, scratch)


@helper
def _swap(taken: Array, ends: Array, n_edges: int, attempts: int, state: Array) -> None:
    """Try so many times to turn two edges a->b and c->d into a->d and c->b. Every node keeps its degrees."""
    sources = ends[_SOURCE]
    targets = ends[_TARGET]
    for _ in range(attempts):
        first, second = _random_pair(state, n_edges, n_edges)
        a = sources[first]
        b = targets[first]
        c = sources[second]
        d = targets[second]

        # Whether a swap is allowed is as good as a coin toss to the processor, and an `if` that it guesses wrongly
        # costs more than the swap. So the same steps run either way, and change nothing if it is blocked.
        blocked = taken[a, d] | taken[c, b]
        allowed = 1 - blocked
        taken[a, d] |= allowed
        taken[c, b] |= allowed
        taken[a, b] = blocked
        taken[c, d] = blocked
        exchange = (b ^ d) * allowed  # b ^ (b ^ d) is d, and b ^ 0 is b
        targets[first] = b ^ exchange
        targets[second] = d ^ exchange

        # Swaps alone cannot reach every graph with these degrees: a triangle a->b->d->a must be able to turn round,
        # if none of its reverse edges is there.
        if b == c and taken[d, a] > (taken[b, a] | taken[d, b] | taken[a, d]):
            third = 0
            while sources[third] != d or targets[third] != a:
                third += 1
            targets[first] = d
            targets[second] = a
            targets[third] = b
            taken[a, b] = taken[b, d] = taken[d, a] = _FREE
            taken[b, a] = taken[d, b] = taken[a, d] = _TAKEN


@helper
def _move(
    taken: Array, ends: Array, n_nodes: int, n_edges: int, attempts: int, state: Array, degrees: Array
) -> None:
    """Mix swaps with shifting one end of an edge to another node, never leaving a node without a way in and out."""
    for node in range(n_nodes):
        degrees[_SOURCE, node] = 0
        degrees[_TARGET, node] = 0
    for edge in range(n_edges):
        degrees[_SOURCE, ends[_SOURCE, edge]] += 1
        degrees[_TARGET, ends[_TARGET, edge]] += 1

    for _ in range(attempts):
        kind = np.int64(_random_bits(state) % np.uint64(_KINDS_OF_MOVE))
        if kind == _SWAP:
            _swap(taken, ends, n_edges, int(_ONCE), state)
            continue
        end = kind % 2
        chosen, new_node = _random_pair(state, n_edges, n_nodes)
        old_node = ends[end, chosen]
        new_source = new_node if end == _SOURCE else np.uint64(ends[_SOURCE, chosen])
        new_target = new_node if end == _TARGET else np.uint64(ends[_TARGET, chosen])
        if degrees[end, old_node] > 1 and not taken[new_source, new_target]:
            taken[ends[_SOURCE, chosen], ends[_TARGET, chosen]] = _FREE
            taken[new_source, new_target] = _TAKEN
            degrees[end, old_node] -= 1
            degrees[end, new_node] += 1
            ends[end, chosen] = new_node


@helper
def _scatter(taken: Array, ends: Array, n_nodes: int, n_edges: int, state: Array) -> None:
    """Replace the edges by as many distinct ones, anywhere."""
    _mark(taken, ends, n_edges, _FREE)
    edge = 0
    while edge < n_edges:
        source, target = _random_pair(state, n_nodes, n_nodes)
        ends[_SOURCE, edge] = source
        ends[_TARGET, edge] = target
        edge += 1 - taken[source, target]  # one that is there already is drawn again
        taken[source, target] = _TAKEN


@helper
def _sample(
    model: int,
    taken: Array,
    ends: Array,
    saved: Array,
    n_nodes: int,
    n_edges: int,
    swaps: int,
    state: Array,
    scratch: Array,
) -> None:
    """Turn the real graph in `ends` into a draw from the random or the rewired model."""
    _copy(ends, saved, n_edges)
    if model == RANDOM:
        for _ in range(_PLAIN_TRIES):
            _scatter(taken, ends, n_nodes, n_edges, state)
            if _is_connected(ends, n_nodes, n_edges, scratch):
                return
        _restore(taken, ends, saved, n_edges)

    usual_attempts = swaps * n_edges
    sparse_attempts = _SPARSE_EFFORT * usual_attempts
    for turn in range(_MIXED_TRIES + sparse_attempts // _BURST):
        is_free = turn < _MIXED_TRIES
        if model == RANDOM:
            _move(taken, ends, n_nodes, n_edges, sparse_attempts if is_free else _BURST, state, scratch)
        else:
            _swap(taken, ends, n_edges, usual_attempts if is_free else _BURST, state)

        if not _is_connected(ends, n_nodes, n_edges, scratch):
            _restore(taken, ends, saved, n_edges)
        elif is_free:
            return
        else:
            _copy(ends, saved, n_edges)


@helper
def _load(real: Adjacency, first_node: int, n_nodes: int, ends: Array, weights: Array) -> int:
    """Fill `ends` and `weights` from one real graph, and return how many of its edges are not self-loops.

    Those come first, so that the self-loops are out of the moves' reach.
    """
    n_movable = 0
    first_loop = real.edge_offsets[first_node + n_nodes] - real.edge_offsets[first_node]
    for source in range(n_nodes):
        for edge in range(real.edge_offsets[first_node + source], real.edge_offsets[first_node + source + 1]):
            target = real.targets[edge] - first_node
            if target == source:
                first_loop -= 1
                place = first_loop
            else:
                place = n_movable
                n_movable += 1
            ends[_SOURCE, place] = source
            ends[_TARGET, place] = target
            weights[place] = real.counts[edge]
    return n_movable


@helper
def _shuffle(weights: Array, count: int, state: Array) -> None:
    """Put the first `count` weights in random order (Fisher and Yates)."""
    for edge in range(1, count):
        other, _ = _random_pair(state, edge + 1, count)
        displaced = weights[edge]
        weights[edge] = weights[other]
        weights[other] = displaced


@helper
def _store(
    ends: Array, weights: Array, n_edges: int, nulls: Adjacency, index: int, next_place: Array
) -> None:
    """Write a draw as graph `index` of `nulls`, with its edges sorted by source. The graphs before it must be there."""
    first_node = nulls.node_offsets[index]
    n_nodes = nulls.node_offsets[index + 1] - first_node
    edge_offsets = nulls.edge_offsets[first_node:]
    for edge in range(n_edges):
        edge_offsets[ends[_SOURCE, edge] + 1] += 1
    for node in range(n_nodes):
        next_place[node] = edge_offsets[node]
        edge_offsets[node + 1] += edge_offsets[node]

    for edge in range(n_edges):
        place = next_place[ends[_SOURCE, edge]]
        next_place[ends[_SOURCE, edge]] += 1
        nulls.targets[place] = first_node + ends[_TARGET, edge]
        nulls.counts[place] = weights[edge]


@kernel
def draw(model: int, swaps: int, real: Adjacency, originals: Array, seeds: Array, nulls: Adjacency) -> None:
    """Make graph `k` of `nulls` a null of real graph `originals[k]`, drawn with `seeds[k]`.

    `nulls` comes with its node offsets filled in, and with zeros for its edge offsets.
    """
    node_offsets = real.node_offsets
    most_nodes = 1
    most_edges = 1
    for graph in originals:
        n_edges = real.edge_offsets[node_offsets[graph + 1]] - real.edge_offsets[node_offsets[graph]]
        most_nodes = max(most_nodes, node_offsets[graph + 1] - node_offsets[graph])
        most_edges = max(most_edges, n_edges)

    taken = np.zeros((most_nodes, most_nodes), np.uint8)
    for node in range(most_nodes):
        taken[node, node] = _TAKEN
    ends = np.empty((2, most_edges), np.uint32)
    saved = np.empty((2, most_edges), np.uint32)
    weights = np.empty(most_edges)
    # A strongly connected graph has no more nodes than edges, so these rows can hold either.
    scratch = np.empty((3, most_edges + 1), np.int64)
    state = np.empty(1, np.uint64)

    for index in range(len(originals)):
        first_node = node_offsets[originals[index]]
        n_nodes = node_offsets[originals[index] + 1] - first_node
        n_edges = real.edge_offsets[first_node + n_nodes] - real.edge_offsets[first_node]
        n_movable = _load(real, first_node, n_nodes, ends, weights)

        # The seeds of one graph's draws differ in their last bits only, so each is scrambled first.
        state[0] = seeds[index]
        state[0] = _random_bits(state)

        if model == SHUFFLED:
            _shuffle(weights, n_edges, state)
        else:
            _mark(taken, ends, n_movable, _TAKEN)
            _sample(model, taken, ends, saved, n_nodes, n_movable, swaps, state, scratch)
            _mark(taken, ends, n_movable, _FREE)
        if model == RANDOM:
            _shuffle(weights, n_movable, state)
        _store(ends, weights, n_edges, nulls, index, scratch[0])
