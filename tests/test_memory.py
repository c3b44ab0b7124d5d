import numpy as np
import polars as pl
import pytest
from hypothesis import given
from scores import melodies, tunebooks

import melograph as mg


def planted():
    """Random tunes in which 0 2 always goes to 4, though 2 alone goes anywhere; and 9 11 to 0, as 11 always does."""
    rng = np.random.default_rng(0)
    words = [[0, 2, 4], [5, 2, 7], [5, 2, 5], [7, 2, 9, 11, 0], [4, 11, 0, 7]]
    return melodies([[60 + d for w in rng.integers(0, 5, 15) for d in words[w]] for _ in range(20)], tonic=0)


def test_the_rules_find_what_was_planted():
    corpus = planted()
    rows = {row["context"]: row for row in mg.promoted_contexts(corpus).iter_rows(named=True)}
    degrees = corpus.notes["pitch"] - 60
    after_two = degrees[np.flatnonzero(degrees == 2) + 1]
    assert [rows["0 2"][k] for k in ("next", "confidence", "informative", "idiom")] == [4, 1, True, False]
    assert rows["0 2"]["gain"] == pytest.approx(-np.log2(np.mean(after_two == 4)))
    assert [rows["9 11"][k] for k in ("next", "gain", "informative", "idiom")] == [0, 0, False, True]
    figures = [f" {figure} " for figure in mg.idioms(corpus)["figure"]]
    assert any(" 7 2 9 11 0 " in figure for figure in figures)
    assert sum(a in b for a in figures for b in figures) == len(figures)


def test_one_repetitive_piece_makes_no_idiom():
    assert mg.idioms(melodies([[60, 62, 64, 65] * 30])).is_empty()


def test_the_variable_graph_is_a_real_graph(tmp_path):
    graphs = mg.variable_graph(planted(), pool=True)
    edges = graphs.edges()
    assert edges["count"].sum() == len(planted().notes) - 20
    assert edges.filter(source="0 2")["informative"].all()
    assert (
        mg.analyze(graphs)["entropy"][0]
        < mg.analyze(mg.graph(planted(), preset="melody", pool=True))["entropy"][0]
    )
    assert {"informative", "idiom"} <= set(mg.analyze_nodes(graphs).columns) & set(
        mg.to_igraph(graphs).vs.attributes()
    )
    mg.write_figure(mg.plot_network(graphs), tmp_path / "g.svg")
    assert "not promoted" in (tmp_path / "g.svg").read_text(encoding="utf-8")


@given(tunebooks)
def test_tiny_corpora_promote_without_failing(book):
    corpus = melodies(book)
    assert mg.variable_graph(corpus).counts.sum() == sum(len(tune) - 1 for tune in book)
    assert (mg.promoted_contexts(corpus)["count"] >= 8).all()
    assert (mg.idioms(corpus)["pieces"] >= 3).all()


def test_the_informative_rule_predicts_best(six):
    profile = mg.order_profile(six.filter(pl.col("label") == "palestrina")).rows_by_key(
        "memory", named=True, unique=True
    )
    assert profile["informative"]["bits"] < min(
        profile[name]["bits"] for name in ("order 1", "order 3", "idiom")
    )
    assert profile["informative"]["nodes"] <= profile["order 3"]["nodes"]
