from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scores import abc, edges, melodies, tunebooks, tunes

import melograph as mg


def test_network_preset():
    corpus = abc("V:1\n|: [CE] G G :|\nV:2\n|: C, D, z :|", "M:3/4\nL:1/4\nK:C")
    expected = {(60, 67): 2, (64, 67): 2, (67, 60): 1, (67, 64): 1, (48, 50): 2, (50, 48): 1}
    assert edges(mg.graph(corpus)) == expected


def test_melody_preset():
    corpus = abc("V:1\n|: [CE] G z G :|\nV:2\n|: C, D, z2 :|", tonic="G")
    graphs = mg.graph(corpus, preset="melody")
    assert edges(graphs) == {(9, 0): 1, (0, 0): 1}
    assert graphs.tables()[0].sum(axis=1).tolist() == [1] + [0] * 8 + [1, 0, 0]


def test_interval_view():
    assert edges(mg.graph(abc("C D C G"), view="interval")) == {(2, -2): 1, (-2, 7): 1}


@given(tunebooks, st.integers(2, 4))
def test_any_order_counts_as_a_counter_does(book, order):
    def name(tune, start):
        return " ".join(map(str, tune[start : start + order]))

    expected = Counter((name(t, i), name(t, i + 1)) for t in book for i in range(len(t) - order))
    assert edges(mg.graph(melodies(book), preset="melody", view="pitch", order=order, pool=True)) == expected


@given(tunes, st.integers(-12, 12))
def test_transposition_changes_no_degree_graph(tune, shift):
    first, second = (mg.graph(melodies([t]), preset="melody") for t in (tune, [p + shift for p in tune]))
    assert edges(first) == edges(second)


@given(tunebooks, st.sampled_from(["network", "melody"]))
def test_a_batch_equals_its_pieces(book, preset):
    corpus = melodies(book)
    together = mg.analyze(corpus, preset=preset)
    assert together.rows() == [mg.analyze(corpus[i], preset=preset).row(0) for i in range(len(book))]


def test_tonic_origins():
    tune = "G A B c | d B G2 |"
    origins = [abc(tune), abc(tune, "L:1/4\nK:Em"), abc(tune, "L:1/4\nK:Em", tonic="D dorian")]
    found = [mg.tonics(corpus).select("tonic", "mode", "tonic_source").row(0) for corpus in origins]
    assert found == [(7, "major", "estimate"), (4, "minor", "file"), (2, "dorian", "user")]


def test_exports_agree(tmp_path):
    graphs = mg.graph(mg.Sequences.from_lists({"<&>": ["a&", "b", "a&", "b", "<c>"]}))
    mg.write_graphs(graphs, tmp_path / "g.graphml")
    stored = nx.read_graphml(tmp_path / "g.graphml")
    expected = {("a&", "b"): 2, ("b", "a&"): 1, ("b", "<c>"): 1}
    stored = nx.relabel_nodes(stored, dict(stored.nodes(data="name")))
    assert nx.get_edge_attributes(stored, "weight") == expected
    assert nx.get_edge_attributes(mg.to_networkx(graphs), "weight") == expected
    assert np.array_equal(mg.to_scipy(graphs).toarray(), [[0, 0, 0], [0, 0, 2], [1, 1, 0]])


def test_unknown_values_list_the_valid_ones():
    with pytest.raises(mg.MelographError, match="network, melody"):
        mg.graph(abc("C"), preset="net")
