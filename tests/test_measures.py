import naive
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scores import melodies

import melograph as mg
from melograph.measures.catalogue import MAIN_MEASURES


def check(counts, weighted, eta):
    row = mg.analyze(mg.graph_from_matrices([counts], preset="melody"), weighted=weighted, eta=eta).row(
        0, named=True
    )
    expected = naive.measures(counts, weighted, eta)
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@given(
    st.integers(0, 999),
    st.integers(2, 30),
    st.integers(0, 90),
    st.booleans(),
    st.sampled_from([0, 1e-9, 0.8, 0.99]),
)
def test_small_graphs_match_the_definitions(seed, nodes, extra, weighted, eta):
    check(naive.strong_graph(seed, nodes, extra), weighted, eta)


@pytest.mark.parametrize("extra", [0, 1, 40, 1500])
def test_large_graphs_match_the_definitions(extra):
    check(naive.strong_graph(1, 700, extra), True, 0.8)


def test_a_cycle_in_closed_form():
    row = mg.analyze(mg.graph_from_matrices([np.roll(np.eye(5), 1, axis=1)])).row(0, named=True)
    assert (row["entropy"], row["kl_divergence"]) == pytest.approx((0, -np.log2(0.2 / (1 - 0.8**5))))


def test_only_the_largest_strong_component_is_measured():
    row = mg.analyze(melodies([[50, 60, 62, 64, 60, 62, 70, 71, 70]])).row(0, named=True)
    assert (row["nodes"], row["edges"], row["coverage"], row["entropy"]) == (3, 3, 0.5, 0)


@pytest.mark.parametrize("tune", [[60], [60, 60], [60, 62, 64]])
def test_too_short_is_null_with_a_reason(tune):
    row = mg.analyze(melodies([tune])).row(0, named=True)
    assert [row[name] for name in MAIN_MEASURES] == [None] * 5
    assert row["reason"].startswith("too short")


def test_nodes_and_the_inferred_network():
    counts = naive.strong_graph(3, 6, 12)
    graphs, p = mg.graph_from_matrices([counts], preset="melody"), naive.transition_matrix(counts)
    nodes = mg.analyze_nodes(graphs)
    assert nodes["stationary"].to_numpy() == pytest.approx(naive.stationary(p))
    assert nodes["entropy"].to_numpy() == pytest.approx([-(r[r > 0] * np.log2(r[r > 0])).sum() for r in p])
    assert mg.to_scipy(mg.inferred_network(graphs)).toarray() == pytest.approx(naive.inferred(p, 0.8))


def test_published_networks(reference):
    ours = mg.analyze(mg.read(reference / "bach-networks" / "graphs_Bach_directed_noSL.mat"))
    both = ours.join(pl.read_csv(reference / "bach-networks" / "reference.csv"), on="piece")
    assert both.height == 567
    for name in (*MAIN_MEASURES, "nodes", "edges"):
        assert (both[name] - both[f"{name}_right"]).abs().max() < 1e-9
