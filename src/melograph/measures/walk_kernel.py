"""The compiled random walk on strongly connected graphs: where it stays, its entropy, and a listener's error.

Small graphs are solved exactly in a dense matrix. Large ones are iterated to convergence in memory that grows with
their edges. Neither way minds periodic chains.

P is a graph's matrix of transition probabilities. A matrix is kept as one flat array, with rows padded to a whole
number of vectors, so that entry (i, j) is `matrix[i * width + j]`.
"""

from math import log, log2
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.measures.adjacency import Adjacency

# The largest graph to put in a dense matrix, which then takes 72 MB and some seconds.
DENSE_NODES = 3000
# Up to this size, solving exactly is faster than iterating.
_ALWAYS_DENSE = 300
# The most steps (sweeps x nodes x edges) to spend on one graph's divergence: about a minute.
_DIVERGENCE_WORK = 1.5e11

# The widest vector instructions take eight doubles, and are fastest where those begin on a boundary of their size.
_LANES = 8
_DOUBLE_BYTES = 8
_VECTOR_BYTES = _LANES * _DOUBLE_BYTES
# Columns of the inverse that are iterated together: two vectors, which share the cost of looking up each edge.
_BLOCK = 2 * _LANES

# The stationary distribution is settled when a sweep changes it by little more than rounding.
_STATIONARY_TOLERANCE = 1e-14
# A chain that mixes too slowly for so many sweeps is solved exactly, if it is small enough.
_MOST_SWEEPS = 20_000
# Holding a little probability back at each node stops the sweeps of a periodic chain from cycling.
_SHARE_MOVED = 0.95
# Each sweep shrinks the inverse's error by a factor eta, so this tolerance takes about 28 / -ln(eta) of them.
_INVERSE_TOLERANCE = 1e-12
_LOG_TOLERANCE = 28
# However small eta is, some four sweeps are needed, as they are at this value.
_LEAST_ETA_FOR_SWEEPS = 1e-3


class WalkValues(NamedTuple):
    """What `walk` finds. It leaves a value as it was if the graph is empty, or past a limit.

    Attributes
    ----------
    entropy, divergence : array of float, shape (graphs,)
        In bits.
    stationary : array of float, shape (nodes,)
        The share of its time that the walk spends at each node.
    node_entropy : array of float, shape (nodes,)
        Of the step from each node, in bits.
    """

    entropy: Array
    divergence: Array
    stationary: Array
    node_entropy: Array


class _Chain(NamedTuple):
    """One graph, with nodes and edges numbered from 0. Node `i` owns edges `starts[i]:starts[i + 1]`."""

    n_nodes: int
    starts: Array
    targets: Array
    probabilities: Array


@intrinsic  # type: ignore[untyped-decorator]
def _add_lanes(_: Any, values: Any, to: Any, origin: Any, factor: Any) -> Any:
    """`values[to:to + 8] += factor * values[origin:origin + 8]` as one vector operation, written in LLVM.

    The 16 columns that a large graph iterates at a time are too few for LLVM's own vectoriser. The best plain loop
    in `benchmarks/kernel_tricks.py` takes twice as long on those, and the same time on small graphs.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, to_index, origin_index, scalar = arguments
        data = context.make_array(signature.args[0])(context, builder, array).data
        vector = ir.VectorType(ir.DoubleType(), _LANES)
        target = builder.bitcast(builder.gep(data, [to_index]), vector.as_pointer())
        source = builder.bitcast(builder.gep(data, [origin_index]), vector.as_pointer())

        factors = ir.Constant(vector, None)
        for lane in range(_LANES):
            factors = builder.insert_element(factors, scalar, ir.IntType(32)(lane))

        # "contract" lets the processor multiply and add in one instruction.
        product = builder.fmul(factors, builder.load(source, align=_DOUBLE_BYTES), flags=["contract"])
        total = builder.fadd(builder.load(target, align=_DOUBLE_BYTES), product, flags=["contract"])
        builder.store(total, target, align=_DOUBLE_BYTES)

    return types.void(values, types.int64, types.int64, types.float64), generate


@helper
def _add_row(values: Array, to: int, origin: int, factor: float, width: int) -> None:
    """`values[to:to + width] += factor * values[origin:origin + width]`, with `width` rounded up to whole vectors."""
    for lane in range(0, width, _LANES):
        _add_lanes(values, to + lane, origin + lane, factor)


@helper
def _padded(width: int) -> int:
    return (width + _LANES - 1) // _LANES * _LANES


@helper
def _fill(matrix: Array, chain: _Chain, scale: float) -> None:
    """Put `scale * P` in the matrix, and zeros in a spare row after it."""
    width = _padded(chain.n_nodes)
    for cell in range((chain.n_nodes + 1) * width):
        matrix[cell] = 0.0
    for i in range(chain.n_nodes):
        for edge in range(chain.starts[i], chain.starts[i + 1]):
            matrix[i * width + chain.targets[edge]] = scale * chain.probabilities[edge]


@helper
def _stationary_dense(chain: _Chain, matrix: Array, stationary: Array) -> None:
    """The stationary distribution up to a factor, by state reduction (Grassmann, Taksar and Heyman 1985).

    The method never subtracts, so it loses no digits.
    """
    _fill(matrix, chain, 1.0)
    width = _padded(chain.n_nodes)
    spare_row = chain.n_nodes * width

    # Remove nodes from the last on. Whatever entered node k goes straight on to where k would have sent it.
    for k in range(chain.n_nodes - 1, 0, -1):
        row = k * width
        leaving = 0.0
        for j in range(k):
            leaving += matrix[row + j]
        mean_stay = 1.0 / leaving
        stationary[k] = mean_stay
        for j in range(_padded(k)):
            # Zeros keep the last lanes off the columns that are needed below.
            matrix[spare_row + j] = matrix[row + j] * mean_stay if j < k else 0.0
        for i in range(k):
            entering = matrix[i * width + k]
            if entering != 0.0:
                _add_row(matrix, i * width, spare_row, entering, k)

    # Put them back. The time spent at a node is what arrives there, times how long it stays.
    stationary[0] = 1.0
    for k in range(1, chain.n_nodes):
        arriving = 0.0
        for i in range(k):
            arriving += stationary[i] * matrix[i * width + k]
        stationary[k] *= arriving


@helper
def _depth_first(chain: _Chain, order: Array, stack: Array, is_seen: Array) -> None:
    """Fill `order` with the nodes as a depth-first search from node 0 meets them."""
    for node in range(chain.n_nodes):
        is_seen[node] = False
    stack[0] = 0
    is_seen[0] = True
    depth = 1
    for place in range(chain.n_nodes):
        depth -= 1
        node = stack[depth]
        order[place] = node
        for edge in range(chain.starts[node], chain.starts[node + 1]):
            target = chain.targets[edge]
            if not is_seen[target]:
                is_seen[target] = True
                stack[depth] = target
                depth += 1


@helper
def _stationary_sparse(chain: _Chain, order: Array, waiting: Array, stationary: Array) -> bool:
    """The stationary distribution up to a factor, by pushing probability along the edges. False if it did not settle.

    With the nodes in depth-first `order`, one sweep carries probability down whole paths.
    """
    for node in range(chain.n_nodes):
        waiting[node] = 1.0 / chain.n_nodes
        stationary[node] = 0.0
    for _ in range(_MOST_SWEEPS):
        change = 0.0
        total = 0.0
        for place in range(chain.n_nodes):
            node = order[place]
            moving = _SHARE_MOVED * waiting[node]
            waiting[node] -= moving
            for edge in range(chain.starts[node], chain.starts[node + 1]):
                waiting[chain.targets[edge]] += moving * chain.probabilities[edge]
            change += abs(moving - stationary[node])
            total += moving
            stationary[node] = moving
        if change < _STATIONARY_TOLERANCE * total:
            return True
    return False


@helper
def _step_then_inverse(
    chain: _Chain, inverse: Array, width: int, i: int, j: int, column: int, eta: float
) -> float:
    """Entry (i, j) of `P R`, where `R = (I - eta P)^-1` has its column j in `column` of `inverse`."""
    if i != j:
        # R = I + eta P R.
        return float(inverse[i * width + column] / eta)
    # On the diagonal, taking I away would cancel most digits when eta is small.
    total = 0.0
    for edge in range(chain.starts[i], chain.starts[i + 1]):
        total += chain.probabilities[edge] * inverse[chain.targets[edge] * width + column]
    return total


@helper
def _inferred_dense(chain: _Chain, eta: float, matrix: Array, inferred: Array) -> None:
    """Fill `inferred` with `P (I - eta P)^-1` at each edge, by Gauss-Jordan elimination in place.

    The diagonal dominates, so no rows need to be exchanged.
    """
    _fill(matrix, chain, -eta)
    width = _padded(chain.n_nodes)
    spare_row = chain.n_nodes * width
    for i in range(chain.n_nodes):
        matrix[i * width + i] += 1.0

    for k in range(chain.n_nodes):
        row = k * width
        scale = 1.0 / matrix[row + k]
        matrix[row + k] = 1.0
        for j in range(width):
            scaled = matrix[row + j] * scale
            matrix[spare_row + j] = scaled
            matrix[row + j] = scaled
        matrix[spare_row + k] += 1.0  # so that one update also clears column k
        for i in range(chain.n_nodes):
            if i != k and matrix[i * width + k] != 0.0:
                _add_row(matrix, i * width, spare_row, -matrix[i * width + k], width)

    for i in range(chain.n_nodes):
        for edge in range(chain.starts[i], chain.starts[i + 1]):
            j = chain.targets[edge]
            inferred[edge] = _step_then_inverse(chain, matrix, width, i, j, j, eta)


@helper
def _inverse_columns(chain: _Chain, eta: float, first_column: int, block: Array) -> None:
    """Fill `block` with `_BLOCK` columns of `R = (I - eta P)^-1`, by Gauss-Seidel sweeps of `R = I + eta P R`."""
    # Two spare rows: how much the present row grows, and how much all rows have grown in this sweep.
    growth = chain.n_nodes * _BLOCK
    total_growth = growth + _BLOCK
    for cell in range(total_growth + _BLOCK):
        block[cell] = 0.0

    largest_growth = 1.0
    while largest_growth > _INVERSE_TOLERANCE * (1 - eta):
        for i in range(chain.n_nodes):
            _add_row(block, growth, growth, -1.0, _BLOCK)  # a row less itself is zero
            if first_column <= i < first_column + _BLOCK:
                block[growth + i - first_column] = 1.0
            for edge in range(chain.starts[i], chain.starts[i + 1]):
                _add_row(block, growth, chain.targets[edge] * _BLOCK, eta * chain.probabilities[edge], _BLOCK)
            _add_row(block, growth, i * _BLOCK, -1.0, _BLOCK)
            _add_row(block, total_growth, growth, 1.0, _BLOCK)
            _add_row(block, i * _BLOCK, growth, 1.0, _BLOCK)
        largest_growth = 0.0
        for cell in range(total_growth, total_growth + _BLOCK):
            largest_growth = max(largest_growth, block[cell] / chain.n_nodes)
            block[cell] = 0.0


@helper
def _inferred_sparse(chain: _Chain, eta: float, block: Array, inferred: Array) -> None:
    """As `_inferred_dense`, with only a few columns of the inverse in memory at a time."""
    for first_column in range(0, chain.n_nodes, _BLOCK):
        _inverse_columns(chain, eta, first_column, block)
        for i in range(chain.n_nodes):
            for edge in range(chain.starts[i], chain.starts[i + 1]):
                j = chain.targets[edge]
                if first_column <= j < first_column + _BLOCK:
                    inferred[edge] = _step_then_inverse(chain, block, _BLOCK, i, j, j - first_column, eta)


@helper
def _load(graphs: Adjacency, first_node: int, weighted: bool, chain: _Chain, node_entropy: Array) -> None:
    """Fill `chain` with the graph that begins at `first_node`, and `node_entropy` with that of its nodes."""
    first_edge = graphs.edge_offsets[first_node]
    chain.starts[0] = 0
    for node in range(chain.n_nodes):
        chain.starts[node + 1] = graphs.edge_offsets[first_node + node + 1] - first_edge
        leaving = 0.0
        for edge in range(chain.starts[node], chain.starts[node + 1]):
            chain.targets[edge] = graphs.targets[first_edge + edge] - first_node
            chain.probabilities[edge] = graphs.counts[first_edge + edge] if weighted else 1.0
            leaving += chain.probabilities[edge]

        # Among equal choices, one logarithm does for all.
        entropy = 0.0 if weighted else log2(leaving)
        for edge in range(chain.starts[node], chain.starts[node + 1]):
            chain.probabilities[edge] /= leaving
            if weighted:
                entropy -= chain.probabilities[edge] * log2(chain.probabilities[edge])
        node_entropy[node] = entropy


@helper
def _find_stationary(chain: _Chain, matrix: Array, search: Array, stationary: Array) -> bool:
    """Fill `stationary` in whichever way suits the graph's size. False if none can."""
    is_found = False
    if chain.n_nodes > _ALWAYS_DENSE:
        order = search[0]
        _depth_first(chain, order, search[1], search[2])
        is_found = _stationary_sparse(chain, order, matrix, stationary)
    if not is_found:
        if chain.n_nodes > DENSE_NODES:
            return False
        _stationary_dense(chain, matrix, stationary)

    total = 0.0
    for node in range(chain.n_nodes):
        total += stationary[node]
    for node in range(chain.n_nodes):
        stationary[node] /= total
    return True


@helper
def _divergence(chain: _Chain, eta: float, stationary: Array, matrix: Array, inferred: Array) -> float:
    """The divergence of P from `(1 - eta) P (I - eta P)^-1` in bits, or NaN if that would take too long."""
    if eta == 0:
        return 0.0
    n_nodes = chain.n_nodes
    n_edges = chain.starts[n_nodes]
    sweeps = _LOG_TOLERANCE / -log(max(eta, _LEAST_ETA_FOR_SWEEPS))
    # For each column of the inverse, elimination takes nodes^2 steps and iteration sweeps x edges.
    if n_nodes <= _ALWAYS_DENSE or (n_nodes <= DENSE_NODES and n_nodes * n_nodes < sweeps * n_edges):
        _inferred_dense(chain, eta, matrix, inferred)
    elif sweeps * n_nodes * (n_edges + n_nodes) < _DIVERGENCE_WORK:
        _inferred_sparse(chain, eta, matrix, inferred)
    else:
        return np.nan

    divergence = 0.0
    for node in range(n_nodes):
        for edge in range(chain.starts[node], chain.starts[node + 1]):
            probability = chain.probabilities[edge]
            divergence += stationary[node] * probability * log2(probability / ((1 - eta) * inferred[edge]))
    # Rounding can take a divergence of zero just below it.
    return max(divergence, 0.0)


@kernel
def walk(graphs: Adjacency, start: int, stop: int, weighted: bool, eta: float, found: WalkValues) -> None:
    """Write the values of graphs `start` to before `stop` into `found`."""
    node_offsets = graphs.node_offsets
    most_nodes = 0
    most_edges = 0
    for graph in range(start, stop):
        n_edges = graphs.edge_offsets[node_offsets[graph + 1]] - graphs.edge_offsets[node_offsets[graph]]
        most_nodes = max(most_nodes, node_offsets[graph + 1] - node_offsets[graph])
        most_edges = max(most_edges, n_edges)

    # One array serves as the dense matrix or as the block of columns. Pages that no graph touches cost no memory.
    side = min(most_nodes, DENSE_NODES)
    memory = np.empty(max((side + 1) * _padded(side), (most_nodes + 2) * _BLOCK) + _LANES)
    bytes_to_boundary = -np.int64(memory.ctypes.data) % _VECTOR_BYTES
    matrix = memory[bytes_to_boundary // _DOUBLE_BYTES :]
    starts = np.empty(most_nodes + 1, np.int64)
    targets = np.empty(most_edges, np.int64)
    probabilities = np.empty(most_edges)
    inferred = np.empty(most_edges)
    stationary = np.empty(most_nodes)
    search = np.empty((3, most_nodes), np.int64)

    for graph in range(start, stop):
        first_node = node_offsets[graph]
        chain = _Chain(node_offsets[graph + 1] - first_node, starts, targets, probabilities)
        if chain.n_nodes < 2:
            continue
        _load(graphs, first_node, weighted, chain, found.node_entropy[first_node:])
        if not _find_stationary(chain, matrix, search, stationary):
            continue

        entropy = 0.0
        for node in range(chain.n_nodes):
            found.stationary[first_node + node] = stationary[node]
            entropy += stationary[node] * found.node_entropy[first_node + node]
        found.entropy[graph] = entropy
        found.divergence[graph] = _divergence(chain, eta, stationary, matrix, inferred)
