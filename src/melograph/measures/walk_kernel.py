"""The compiled measures of strongly connected graphs, real or null.

Small graphs are solved exactly in a dense matrix. Large ones are iterated to convergence in memory that
grows with their edges. Neither way minds periodic chains.
"""

from math import log, log2
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel

GRAPH_COLUMNS = (
    "entropy", "kl_divergence", "clustering", "clustering_printed", "heterogeneity_in", "heterogeneity_out",
    "weighted_clustering", "strength_heterogeneity_in", "strength_heterogeneity_out",
)  # fmt: skip
NODE_COLUMNS = ("stationary", "entropy", "clustering")
DENSE_NODES = 3000
DIVERGENCE_WORK = 1.5e11
_ALWAYS_DENSE = 300
_LANES = 8
_BLOCK = 16


@intrinsic  # type: ignore[untyped-decorator]
def _add_lanes(_: Any, values: Any, to: Any, origin: Any, factor: Any) -> Any:
    """`values[to:to + 8] += factor * values[origin:origin + 8]` as one vector operation.

    Rows of a few dozen numbers are too short for LLVM's own vectoriser to enter its fast loop.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        vector = ir.VectorType(ir.DoubleType(), _LANES)
        target, source = (
            builder.bitcast(builder.gep(data, [at]), vector.as_pointer()) for at in arguments[1:3]
        )
        scale = ir.Constant(vector, None)
        for lane in range(_LANES):
            scale = builder.insert_element(scale, arguments[3], ir.IntType(32)(lane))
        product = builder.fmul(scale, builder.load(source, align=8), flags=["contract"])
        builder.store(
            builder.fadd(builder.load(target, align=8), product, flags=["contract"]), target, align=8
        )

    return types.void(values, types.int64, types.int64, types.float64), generate


@helper
def _add_row(values: Array, to: int, origin: int, factor: float, width: int) -> None:
    for lane in range(0, width, _LANES):
        _add_lanes(values, to + lane, origin + lane, factor)


@helper
def _padded(n: int) -> int:
    return (n + _LANES - 1) // _LANES * _LANES


@helper
def _fill(matrix: Array, n: int, starts: Array, to: Array, p: Array, scale: float) -> None:
    width = _padded(n)
    for cell in range((n + 1) * width):
        matrix[cell] = 0.0
    for i in range(n):
        for e in range(starts[i], starts[i + 1]):
            matrix[i * width + to[e]] = scale * p[e]


@helper
def _stationary_dense(matrix: Array, n: int, starts: Array, to: Array, p: Array, pi: Array) -> None:
    """State reduction (Grassmann, Taksar and Heyman 1985), which never subtracts."""
    _fill(matrix, n, starts, to, p, 1.0)
    width = _padded(n)
    spare = n * width
    for k in range(n - 1, 0, -1):
        row, leaving = k * width, 0.0
        for j in range(k):
            leaving += matrix[row + j]
        pi[k] = stay = 1.0 / leaving
        for j in range(_padded(k)):  # zeros keep the last lanes off the columns that are needed below
            matrix[spare + j] = matrix[row + j] * stay if j < k else 0.0
        for i in range(k):
            if matrix[i * width + k] != 0.0:
                _add_row(matrix, i * width, spare, matrix[i * width + k], k)
    pi[0] = 1.0
    for k in range(1, n):
        arriving = 0.0
        for i in range(k):
            arriving += pi[i] * matrix[i * width + k]
        pi[k] *= arriving


@helper
def _stationary_sparse(
    n: int, starts: Array, to: Array, p: Array, pi: Array, mass: Array, ints: Array
) -> bool:
    """Push probability through the nodes in depth-first order, so that a sweep runs down whole paths."""
    order, stack, seen = ints[0], ints[1], ints[2]
    for i in range(n):
        seen[i], mass[i], pi[i] = 0, 1.0 / n, 0.0
    stack[0], seen[0], depth = 0, 1, 1
    for place in range(n):
        depth -= 1
        order[place] = i = stack[depth]
        for e in range(starts[i], starts[i + 1]):
            if not seen[to[e]]:
                stack[depth], seen[to[e]] = to[e], 1
                depth += 1
    for _ in range(20_000):
        change = total = 0.0
        for place in range(n):
            i = order[place]
            moving = 0.95 * mass[i]  # holding a little back stops periodic sweeps from cycling
            mass[i] -= moving
            for e in range(starts[i], starts[i + 1]):
                mass[to[e]] += moving * p[e]
            change += abs(moving - pi[i])
            total += moving
            pi[i] = moving
        if change < 1e-14 * total:
            return True
    return False


@helper
def _inferred_dense(matrix: Array, n: int, starts: Array, to: Array, p: Array, eta: float, q: Array) -> None:
    """`q[e]` is `P (I - eta P)^-1` at each edge. The diagonal dominates, so elimination needs no pivots."""
    _fill(matrix, n, starts, to, p, -eta)
    width = _padded(n)
    for i in range(n):
        matrix[i * width + i] += 1.0
    spare = n * width
    for k in range(n):
        row = k * width
        scale = 1.0 / matrix[row + k]
        matrix[row + k] = 1.0
        for j in range(width):
            matrix[spare + j] = matrix[row + j] = matrix[row + j] * scale
        matrix[spare + k] += 1.0  # so that one update also clears column k
        for i in range(n):
            if i != k and matrix[i * width + k] != 0.0:
                _add_row(matrix, i * width, spare, -matrix[i * width + k], width)
    for i in range(n):
        for e in range(starts[i], starts[i + 1]):
            q[e] = _step_then(matrix, width, i, to[e], to[e], starts, to, p, eta)


@helper
def _step_then(
    inverse: Array, width: int, i: int, j: int, column: int, starts: Array, to: Array, p: Array, eta: float
) -> float:
    """Entry (i, j) of `P R`, from `R = I + eta P R`. On the diagonal that would cancel, so it is summed."""
    if i != j:
        return float(inverse[i * width + column] / eta)
    total = 0.0
    for e in range(starts[i], starts[i + 1]):
        total += p[e] * inverse[to[e] * width + column]
    return total


@helper
def _inferred_sparse(block: Array, n: int, starts: Array, to: Array, p: Array, eta: float, q: Array) -> None:
    """The same, by Gauss-Seidel on a few columns of the inverse at a time."""
    row, total = n * _BLOCK, (n + 1) * _BLOCK
    for first in range(0, n, _BLOCK):
        for cell in range((n + 2) * _BLOCK):
            block[cell] = 0.0
        grown = 1.0
        while grown > 1e-12 * (1 - eta):
            for i in range(n):
                _add_row(block, row, row, -1.0, _BLOCK)
                if first <= i < first + _BLOCK:
                    block[row + i - first] = 1.0
                for e in range(starts[i], starts[i + 1]):
                    _add_row(block, row, to[e] * _BLOCK, eta * p[e], _BLOCK)
                _add_row(block, row, i * _BLOCK, -1.0, _BLOCK)
                _add_row(block, total, row, 1.0, _BLOCK)
                _add_row(block, i * _BLOCK, row, 1.0, _BLOCK)
            grown = 0.0
            for cell in range(total, total + _BLOCK):
                grown, block[cell] = max(grown, block[cell] / n), 0.0
        for i in range(n):
            for e in range(starts[i], starts[i + 1]):
                if first <= to[e] < first + _BLOCK:
                    q[e] = _step_then(block, _BLOCK, i, to[e], to[e] - first, starts, to, p, eta)


@helper
def _triangles(n: int, starts: Array, to: Array, w: Array, scratch: Array) -> None:
    """Leave in `scratch` each node's transitive triangles (row 0), degree (1) and two-way neighbours (2).

    A triangle is i->j, j->k and i->k, and counts as the product of their `w`. Self-loops have `w` 0.
    """
    triangles, degree, mutual, direct, closed = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    for i in range(n):
        triangles[i] = degree[i] = mutual[i] = direct[i] = closed[i] = 0.0
    for i in range(n):
        for e in range(starts[i], starts[i + 1]):
            direct[to[e]], closed[to[e]] = w[e], 0.0
        closed[i] = 0.0
        for e in range(starts[i], starts[i + 1]):
            j, through, back = to[e], 0.0, closed[i]
            for f in range(starts[j], starts[j + 1]):
                k = np.uint64(to[np.uint64(f)])
                through += w[np.uint64(f)] * direct[k]
                closed[k] += w[e] * w[np.uint64(f)]
            triangles[i] += w[e] * through
            triangles[j] += w[e] * through
            degree[i] += i != j
            degree[j] += i != j
            mutual[i] += closed[i] > back
        for e in range(starts[i], starts[i + 1]):
            triangles[to[e]] += w[e] * closed[to[e]]
            direct[to[e]] = 0.0


@helper
def _clustering(n: int, scratch: Array, mutual_factor: float, each: Array) -> float:
    total = 0.0
    for i in range(n):
        possible = scratch[1, i] * (scratch[1, i] - 1) - mutual_factor * scratch[2, i]
        each[i] = scratch[0, i] / possible if scratch[0, i] > 0 else 0.0
        total += each[i]
    return total / n


@helper
def _heterogeneities(n: int, starts: Array, to: Array, w: Array, scratch: Array, out: Array) -> None:
    """Of what enters (`out[0]`) and what leaves (`out[1]`) each node, with the sample variance."""
    total = 0.0
    for i in range(n):
        scratch[0, i] = scratch[1, i] = 0.0
    for i in range(n):
        for e in range(starts[i], starts[i + 1]):
            scratch[0, to[e]] += w[e]
            scratch[1, i] += w[e]
        total += scratch[1, i]
    for side in range(2):
        spread = 0.0
        for i in range(n):
            spread += (scratch[side, i] * n / total - 1) ** 2
        out[side] = spread / (n - 1)


@kernel
def measure(
    node_offsets: Array, edge_offsets: Array, targets: Array, counts: Array,
    weighted: bool, eta: float, graph_values: Array, node_values: Array,
) -> None:  # fmt: skip
    """Fill a row of `graph_values` for each graph and of `node_values` for each node; NaN past a limit."""
    most_nodes = most_edges = 0
    for g in range(len(node_offsets) - 1):
        most_nodes = max(most_nodes, node_offsets[g + 1] - node_offsets[g])
        most_edges = max(most_edges, edge_offsets[node_offsets[g + 1]] - edge_offsets[node_offsets[g]])
    side = min(most_nodes, DENSE_NODES)
    # Pages that no graph touches cost no memory. Vector rows are fastest on 64-byte boundaries.
    matrix = np.empty(max((side + 1) * _padded(side), (most_nodes + 2) * _BLOCK) + _LANES)
    matrix = matrix[-np.int64(matrix.ctypes.data) % 64 // 8 :]
    ints, floats = np.empty((4, most_nodes + 1), np.int64), np.empty((7, most_nodes))
    to, edge_floats = np.empty(most_edges, np.int64), np.empty((3, most_edges))
    starts, pi, each, p, q, w = ints[3], floats[5], floats[6], edge_floats[0], edge_floats[1], edge_floats[2]
    sweeps = 28 / -log(max(eta, 1e-3))

    for g in range(len(node_offsets) - 1):
        base, out = node_offsets[g], graph_values[g]
        n, first = node_offsets[g + 1] - base, edge_offsets[base]
        if n < 2:
            continue
        m = edge_offsets[base + n] - first
        starts[0], heaviest = 0, 0.0
        for i in range(n):
            starts[i + 1] = edge_offsets[base + i + 1] - first
            leaving = entropy = 0.0
            for e in range(starts[i], starts[i + 1]):
                to[e], w[e] = targets[first + e] - base, 1.0
                p[e] = counts[first + e] if weighted else 1.0
                leaving, heaviest = leaving + p[e], max(heaviest, p[e] * (to[e] != i))
            for e in range(starts[i], starts[i + 1]):
                p[e] /= leaving
                entropy -= p[e] * log2(p[e]) if weighted else 0.0
            node_values[base + i, 1] = entropy if weighted else log2(leaving)

        _heterogeneities(n, starts, to, w, floats, out[4:])
        if weighted:
            _heterogeneities(n, starts, to, counts[first:], floats, out[7:])
        for with_counts in range(1 + weighted):
            for i in range(n):
                for e in range(starts[i], starts[i + 1]):
                    w[e] = (to[e] != i) * ((counts[first + e] / heaviest) ** (1 / 3) if with_counts else 1.0)
            _triangles(n, starts, to, w, floats)
            if with_counts:
                out[6] = _clustering(n, floats, 2.0, each)
                continue
            out[3] = _clustering(n, floats, 0.0, each)
            out[2] = _clustering(n, floats, 2.0, each)
            for i in range(n):
                node_values[base + i, 2] = each[i]

        if n <= _ALWAYS_DENSE or not _stationary_sparse(n, starts, to, p, pi, each, ints):
            if n > DENSE_NODES:
                continue
            _stationary_dense(matrix, n, starts, to, p, pi)
        total = entropy = divergence = 0.0
        for i in range(n):
            total += pi[i]
        for i in range(n):
            node_values[base + i, 0] = pi[i] = pi[i] / total
            entropy += pi[i] * node_values[base + i, 1]
        out[0] = entropy

        if eta == 0:
            out[1] = 0.0
            continue
        if n <= _ALWAYS_DENSE or (n <= DENSE_NODES and n * n < sweeps * m):
            _inferred_dense(matrix, n, starts, to, p, eta, q)
        elif sweeps * n * (m + n) < DIVERGENCE_WORK:
            _inferred_sparse(matrix, n, starts, to, p, eta, q)
        else:
            continue
        for i in range(n):
            for e in range(starts[i], starts[i + 1]):
                divergence += pi[i] * p[e] * log2(p[e] / ((1 - eta) * q[e]))
        out[1] = max(divergence, 0.0)
