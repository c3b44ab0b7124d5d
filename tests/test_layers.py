"""Graphs with a layer for each voice or view."""

from collections import Counter
from itertools import permutations

import igraph
import numpy as np
import polars as pl
import pymnet
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scores import abc

import melograph as mg
from melograph._util.errors import UsageError
from melograph.measures.catalogue import MAIN_MEASURES

# A voice is a list of (pitch, length, rest after it), in quarter notes.
voices = st.lists(
    st.tuples(st.integers(60, 64), st.integers(1, 3), st.integers(0, 1)), min_size=1, max_size=8
)


def notes_of(ensemble):
    rows = []
    for part, voice in enumerate(ensemble):
        now = 0
        for pitch, length, rest in voice:
            rows.append((part, pitch, now, length))
            now += length + rest
    return rows


def corpus_of(ensemble):
    return mg.from_frame(
        pl.DataFrame(notes_of(ensemble), ["part", "pitch", "onset", "duration"], orient="row")
    )


@pytest.fixture(scope="module")
def chorales(six):
    return six.where("label=bach")[:3]


@given(st.lists(voices, min_size=2, max_size=3), st.sampled_from(["both", "together", "follows"]))
def test_edges_between_layers_are_what_sounds_together_and_what_follows(ensemble, between):
    expected = Counter()
    for (layer, pitch, onset, length), (other, other_pitch, start, other_length) in permutations(
        notes_of(ensemble), 2
    ):
        overlap = onset < start + other_length and start < onset + length
        follows = onset < start <= onset + length
        if layer != other:
            expected[layer, pitch, other, other_pitch] += overlap * (between != "follows") + follows * (
                between != "together"
            )
    edges = mg.graph(mg.layered(corpus_of(ensemble), between=between)).edges()
    edges = edges.filter(pl.col("source_layer") != pl.col("target_layer"))
    found = {
        row[:4]: row[4] for row in edges["source_layer", "source", "target_layer", "target", "count"].rows()
    }
    assert found == +expected


@pytest.mark.parametrize("options", [{}, {"weighted": True, "order": 2}, {"match_length": 12}])
def test_each_layer_has_the_measures_of_its_own_graph(chorales, options):
    layers = mg.analyze(mg.layered(chorales[0], coupling=0).separated(), **options)
    alone = pl.concat(mg.analyze(chorales[0].only_part(part), **options) for part in range(4))
    assert layers["layer"].to_list() == [0, 1, 2, 3]
    assert_frame_equal(layers.drop("layer"), alone)


def test_with_no_coupling_the_whole_is_the_mean_of_its_layers(chorales):
    alone = pl.concat(mg.analyze(chorales[0].only_part(part)) for part in range(4))
    whole = mg.analyze(mg.layered(chorales[0], coupling=0), nulls=2).row(0, named=True)
    for name in MAIN_MEASURES:
        assert whole[name] == pytest.approx(np.average(alone[name], weights=alone["transitions"]))
    assert whole["entropy_apart"] == pytest.approx(whole["entropy"])


def test_a_layer_of_a_view_is_that_view_s_graph(chorales):
    layers = mg.analyze(mg.layered(chorales[0], "pitch, rhythm,chord").separated())
    for row in layers.iter_rows(named=True):
        assert row["entropy"] == pytest.approx(mg.analyze(chorales[0], view=row["layer"])["entropy"][0])


@pytest.mark.parametrize("coupling", [0.25, 1, 3])
def test_the_coupled_walk_in_closed_form(coupling):
    # Each note leads to the other of its voice, and with the coupling's weight to the one that it sounds with.
    duet = abc("V:1\ncdcd|cdcd|\nV:2\nCGCG|CGCG|")
    leaves = coupling / (1 + coupling)
    table = mg.analyze(mg.layered(duet, coupling=coupling, between="together"), nulls=2)
    assert table["entropy"][0] == pytest.approx(
        -leaves * np.log2(leaves) - (1 - leaves) * np.log2(1 - leaves)
    )
    assert table["entropy_apart"][0] == 0


def test_overlap_participation_and_reducibility():
    def measured(*lines):
        score = abc("".join(f"V:{n}\n{line}\n" for n, line in enumerate(lines)))
        return (
            mg.analyze(mg.layered(score))
            .select("layers", "edge_overlap", "participation", "reducibility")
            .row(0)
        )

    assert measured("CDECDE", "CDECDE", "CDECDE") == (3, 1, pytest.approx(1), 1)
    assert measured("CDECDE", "GABGAB") == (2, 0, 0, 0)


def test_sliding_the_voices_changes_the_whole_and_hardly_a_layer(chorales):
    real, slid = (mg.analyze(mg.layered(one)) for one in (chorales.as_written(), mg.slide_voices(chorales)))
    assert (slid["entropy"] > real["entropy"] + 0.02).all()
    assert slid["entropy_apart"].to_list() == pytest.approx(real["entropy_apart"], abs=0.05)


@pytest.mark.parametrize("layers", ["voices", "pitch,rhythm"])
@pytest.mark.parametrize("options", [{"nulls": 2, "structure": True}, {"match_length": 12}])
def test_a_batch_equals_its_pieces(chorales, layers, options):
    measure = lambda corpus: mg.analyze(mg.layered(corpus, layers, coupling=0.5), **options)  # noqa: E731
    assert_frame_equal(measure(chorales), pl.concat(measure(chorales[n]) for n in range(3)))


def test_a_window_is_the_network_of_its_bars():
    duet = abc("V:1\ncdec|gfeg|\nV:2\nCGEC|D2G2|")
    windows = mg.analyze_windows(mg.layered(duet), window=4, step=4)
    second = mg.analyze(mg.layered(duet.only_bars(2)))
    assert_frame_equal(windows[1].select(second.columns), second)
    assert windows["last_bar"].to_list() == [1, 2]


def test_exports_keep_the_layers(tmp_path):
    graphs = mg.graph(mg.layered(abc("V:1\ncd|\nV:2\nc2|"), coupling=0.5, between="follows"))
    for suffix in ("graphml", "edges", "multiplex"):
        mg.write_graphs(graphs, tmp_path / f"duet.{suffix}")
    read = igraph.Graph.Read_GraphML(str(tmp_path / "duet.graphml"))
    assert (read.vs["layer"], read.es["weight"]) == (["0", "0", "1"], [1, 0.5])
    assert (tmp_path / "duet.edges").read_text() == "1 1 2 1 1.0\n1 2 2 1 0.5\n"
    assert (tmp_path / "duet.edges.nodes").read_text() == '"nodeID" "nodeLabel"\n1 "72"\n2 "74"\n'
    assert pymnet.read_edge_file(tmp_path / "duet.multiplex", directed=True)[1, 2, 1] == 1
    assert list(mg.to_networkx(graphs).edges) == [((72, 0), (74, 0)), ((72, 1), (74, 0))]


def test_the_commands_take_layers(chorales, cli, tmp_path):
    mg.write_corpus(chorales.with_columns(label=pl.Series(list("aab"))), path := tmp_path / "in.parquet")
    run = lambda *words: cli(words[0], path, "--layers", "voices", *words[1:], "-o", "-").table()  # noqa: E731
    assert set(run("graph").filter(label="a")["source_layer"]) == {0, 1, 2, 3}
    assert run("analyze").height == 3
    assert run("analyze", "--per", "layer").filter(label="a").height == 8
    assert run("analyze", "--per", "node")["participation"].is_between(0, 1).all()
    assert run("compare", "--measures", "edge_overlap")["mean_equal"].is_between(0, 1).all()
    assert cli("graph", path, "--layers", "pitch,chord", "-o", tmp_path / "layers.svg").status == 0
    assert "chord" in (tmp_path / "layers.svg").read_text("utf-8")


@pytest.mark.parametrize(
    "options",
    [
        {"layers": "pitch"},
        {"layers": "pitch,pitch"},
        {"layers": "pitch,voices"},
        {"coupling": -1},
        {"view": "chord"},
    ],
)
def test_layers_that_cannot_be_are_refused(options):
    with pytest.raises(UsageError):
        mg.layered("no such file", **options)
