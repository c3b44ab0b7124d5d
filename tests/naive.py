"""Slow, obvious versions of the fast code, straight from the definitions."""

import numpy as np


def transition_matrix(weights):
    return weights / weights.sum(axis=1, keepdims=True)


def stationary(p):
    """The solution of pi P = pi whose entries sum to 1."""
    n = len(p)
    return np.linalg.lstsq(np.vstack([p.T - np.eye(n), np.ones(n)]), np.eye(n + 1)[n], rcond=None)[0]


def inferred(p, eta):
    return (1 - eta) * p @ np.linalg.inv(np.eye(len(p)) - eta * p)


def heterogeneity(values):
    return values.var(ddof=1) / values.mean() ** 2


def measures(counts, weighted=False, eta=0.8):
    """Of one strongly connected graph, in the notation of docs/measures.md."""
    present = (counts > 0).astype(float)
    p = transition_matrix(counts if weighted else present)
    pi, q = stationary(p), inferred(p, eta)
    i, j = np.nonzero(p)
    a = present - np.diag(np.diag(present))
    k = (a + a.T).sum(axis=1)

    def clustering(w, mutual):
        cubes = [np.diag(np.linalg.matrix_power(m, 3)) for m in (w + w.T, w, w.T)]
        triangles = (cubes[0] - cubes[1] - cubes[2]) / 2
        possible = k * (k - 1) - mutual * np.diag(a @ a)
        return np.mean([t / n if t > 1e-12 else 0 for t, n in zip(triangles, possible, strict=True)])

    result = {
        "entropy": -(pi[i] * p[i, j] * np.log2(p[i, j])).sum(),
        "kl_divergence": (pi[i] * p[i, j] * np.log2(p[i, j] / q[i, j])).sum(),
        "clustering": clustering(a, 2),
        "clustering_printed": clustering(a, 0),
        "heterogeneity_in": heterogeneity(present.sum(axis=0)),
        "heterogeneity_out": heterogeneity(present.sum(axis=1)),
    }
    if weighted:
        result["weighted_clustering"] = clustering(np.cbrt(counts * a / (counts * a).max()), 2)
        result["strength_heterogeneity_in"] = heterogeneity(counts.sum(axis=0))
        result["strength_heterogeneity_out"] = heterogeneity(counts.sum(axis=1))
    return result


def strong_graph(seed, nodes, extra_edges):
    """Counts on a cycle through all nodes, and on some other edges, self-loops among them."""
    rng = np.random.default_rng(seed)
    counts, order = np.zeros((nodes, nodes)), rng.permutation(nodes)
    counts[order, np.roll(order, 1)] = rng.integers(1, 9, nodes)
    counts[tuple(rng.integers(0, nodes, (2, extra_edges)))] = rng.integers(1, 9, extra_edges)
    return counts
