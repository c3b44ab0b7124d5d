from collections import Counter
from itertools import combinations, permutations

import naive
import networkx as nx
import numba
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from scipy.stats import chisquare

import melograph as mg
from melograph.measures import null_kernel


def matrices(graphs):
    """The counts of graphs of one size, of shape (graphs, nodes, nodes)."""
    size = graphs.sizes[0]
    whole = np.zeros((len(graphs), size, size))
    whole[graphs.owners[graphs.sources], graphs.sources % size, graphs.targets % size] = graphs.counts
    return whole


def matrix_of(edges, n):
    matrix = np.zeros((n, n))
    matrix[tuple(zip(*edges, strict=True))] = 1
    return matrix


def ensemble(real, model):
    """Every graph that the model could draw, as bytes."""
    n = len(real)
    for edges in combinations(permutations(range(n), 2), int(real.sum())):
        a = matrix_of(edges, n)
        same = np.array_equal([a.sum(0), a.sum(1)], [real.sum(0), real.sum(1)])
        if (same or model == "random") and a.sum(0).all() and nx.is_strongly_connected(nx.DiGraph(a)):
            yield a.tobytes()


def assert_uniform(draws, members):
    seen = Counter(draw.tobytes() for draw in draws)
    assert set(seen) == set(members)
    assert chisquare(list(seen.values())).pvalue > 0.001


SMALL = [
    ("random", [(0, 1), (1, 2), (2, 3), (3, 0), (0, 2)], 4),
    ("random", [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0)], 5),
    ("rewired", [(0, 1), (1, 2), (2, 0)], 3),  # no swap is possible: only the triangle can turn
    ("rewired", [(0, 1), (1, 2), (2, 3), (3, 4), (4, 0), (0, 2)], 5),
]


@pytest.mark.parametrize(("model", "edges", "n"), SMALL)
def test_samplers_are_uniform(model, edges, n):
    real = matrix_of(edges, n)
    assert_uniform(
        matrices(mg.null_graphs(mg.graph_from_matrices([real]), model, 8000)), ensemble(real, model)
    )


@pytest.mark.parametrize(("model", "edges", "n"), [SMALL[0], SMALL[3]])
def test_the_fallback_for_sparse_graphs_is_uniform(model, edges, n, monkeypatch):
    monkeypatch.setattr(null_kernel, "_PLAIN_TRIES", 0)
    monkeypatch.setattr(null_kernel, "_MIXED_TRIES", 0)
    monkeypatch.setattr(null_kernel, "_sample", null_kernel.helper(null_kernel._sample.py_func))
    monkeypatch.setattr("melograph.measures.nulls.draw", numba.njit(null_kernel.draw.py_func))
    real = matrix_of(edges, n)
    assert_uniform(
        matrices(mg.null_graphs(mg.graph_from_matrices([real]), model, 4000)), ensemble(real, model)
    )


def test_shuffled_weights_are_uniform():
    def cycle(weights):
        return np.roll(np.diag(weights), 1, axis=1).astype(float)

    draws = matrices(mg.null_graphs(mg.graph_from_matrices([cycle([1, 2, 3, 4])]), "shuffled", 4000))
    assert_uniform(draws, [cycle(order).tobytes() for order in permutations([1, 2, 3, 4])])


@given(
    st.integers(0, 999),
    st.integers(2, 40),
    st.integers(0, 80),
    st.sampled_from(["random", "rewired", "shuffled"]),
)
def test_every_draw_keeps_what_its_model_keeps(seed, nodes, extra, model):
    real = naive.strong_graph(seed, nodes, extra)
    for null in matrices(
        mg.null_graphs(mg.graph_from_matrices([real], preset="melody"), model, 4, seed=seed)
    ):
        assert connected_components(null, connection="strong")[0] == 1
        assert np.array_equal(np.sort(null, None), np.sort(real, None))
        assert np.array_equal(np.diag(null) > 0, np.diag(real) > 0)
        if model == "rewired":
            assert np.array_equal(np.sort(null, axis=1), np.sort(real, axis=1))
            assert np.array_equal((null > 0).sum(axis=0), (real > 0).sum(axis=0))
        if model == "shuffled":
            assert np.array_equal(null > 0, real > 0)


def test_the_table_summarises_those_draws():
    graphs = mg.graph_from_matrices([naive.strong_graph(0, 12, 30)], preset="melody")
    row = mg.analyze(graphs, nulls=40, seed=5).row(0, named=True)
    for model in ("random", "rewired", "shuffled"):
        values = np.array(
            [naive.measures(m, True)["entropy"] for m in matrices(mg.null_graphs(graphs, model, 40, seed=5))]
        )
        tail = min((values >= row["entropy"]).sum(), (values <= row["entropy"]).sum())
        z = (row["entropy"] - values.mean()) / values.std(ddof=1)
        expected = [values.mean(), values.std(ddof=1), z, min(2 * (tail + 1) / 41, 1)]
        assert [row[f"entropy_{model}{end}"] for end in ("", "_sd", "_z", "_p")] == pytest.approx(expected)


def test_jobs_order_and_batch_change_nothing(kinder):
    table = mg.analyze(kinder, nulls=30, jobs=1)
    assert mg.analyze(kinder, nulls=30, jobs=3).equals(table)
    assert mg.analyze(kinder[[9, 2]], nulls=30).equals(table[[9, 2]])
    assert not mg.analyze(kinder, nulls=30, seed=1).equals(table)


@pytest.mark.parametrize("matrix", [np.roll(np.eye(60), 1, axis=1), 1 - np.eye(30), 1 - np.eye(2)])
def test_graphs_with_no_other_shape_end_with_a_reason(matrix):
    row = mg.analyze(mg.graph_from_matrices([matrix]), nulls=5, structure=True).row(0, named=True)
    assert row["entropy_random"] == row["entropy_rewired"] == pytest.approx(np.log2(matrix[0].sum()))
    assert (row["entropy_rewired_z"], row["entropy_rewired_p"]) == (None, 1)
    assert row["reason"].startswith("no z")


def test_graphs_past_the_limit_have_no_nulls(monkeypatch):
    monkeypatch.setattr("melograph.measures.nulls.MAX_NODES", 3)
    rings = mg.Sequences.from_lists(["abca", "abcda", "ab"])
    table = mg.analyze(rings, nulls=2)
    assert table["entropy_random"].to_list() == [0, None, None]
    assert table["reason"][1] == "too large for null models"
    with pytest.raises(mg.MelographError, match="limited to graphs of 3 nodes"):
        mg.null_graphs(rings, "random")
    assert mg.null_graphs(mg.graph(rings)[[0, 2]], "random", 2).pieces["replicate"].to_list() == [0, 1]


def test_the_published_findings(reference):
    folder = reference / "bach-networks"
    ours = mg.analyze(mg.read(folder / "graphs_Bach_directed_noSL.mat"), nulls=100)
    both = ours.join(pl.read_csv(folder / "reference.csv"), on="piece")
    for name in (
        f"{m}_{n}" for m in ("entropy", "kl_divergence", "clustering") for n in ("random", "rewired")
    ):
        z = (both[name] - both[f"{name}_right"]) / (both[f"{name}_sd"] * (2 / 100) ** 0.5)
        assert (abs(z.mean()) < 0.2, z.std() < 1.2) == (True, True)
    claims = mg.reproduce("information", networks=folder / "graphs_Bach_directed_noSL.mat").claims
    assert set(claims.filter(pl.col("claim").str.contains("Fig. [46]"))["verdict"]) == {"holds"}
