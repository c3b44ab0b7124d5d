"""A measure is declared once, in one file, and then appears everywhere."""

import base64
import gzip
import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from polars.testing import assert_frame_equal

import melograph as mg
from melograph.measures.catalogue import MEASURES, Measure
from melograph.measures.definitions.measure import register

MANUAL = (Path(__file__).parents[1] / "docs" / "measures.md").read_text(encoding="utf-8")
NEW_FILE = re.search(r"```py\n(.*?)```", MANUAL, re.DOTALL)[1]

# Loads the folder of definitions with one more file in it, and prints what then shows the new measure.
WITH_THE_NEW_FILE = """
import contextlib, importlib.util, json, sys
folder = sys.argv[1]
spec = importlib.util.find_spec("melograph.measures.definitions")
spec.submodule_search_locations.append(folder)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])

import melograph as mg
from melograph.cli import main

tunes = mg.Sequences.from_lists(["abacad" * 2, "abcabc", "ab"], labels="xyy")
table = mg.analyze(tunes, nulls=5)
facts = {
    "analyze": table["top_share"].to_list(),
    "nulls": table["top_share_rewired"].to_list(),
    "by": mg.analyze(tunes, by="label")["top_share"].to_list(),
    "windows": mg.analyze_windows(tunes, window=12)["top_share"].to_list(),
    "compare": mg.compare(tunes).summary.filter(measure="top_share")["mean"].to_list(),
    "null_summary": mg.null_summary(table).filter(measure="top_share")["real"].to_list(),
}
print(json.dumps(facts))
with contextlib.suppress(SystemExit):
    main(["analyze", "--help"])
main(["report", f"{folder}/tunes.abc", "--nulls", "2", "--jobs", "1", "-o", f"{folder}/report.html"])
"""


def python(code, *arguments):
    done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_measure_of_the_manual_appears_everywhere(tmp_path):
    (tmp_path / "top_share.py").write_text(NEW_FILE)
    (tmp_path / "tunes.abc").write_text("X:1\nL:1/4\nK:C\nCDCE|CFCD|C4\n")
    first_line, help_text = python(WITH_THE_NEW_FILE, tmp_path).split("\n", 1)
    facts = json.loads(first_line)
    assert "top_share" in help_text

    # A walk spends half its time at the hub of a star, and a third at each node of a ring of three.
    of_pieces = pytest.approx([1 / 2, 1 / 3, None])
    of_labels = pytest.approx([1 / 2, 1 / 3])
    assert facts == {
        "analyze": of_pieces,
        "nulls": of_pieces,
        "windows": of_pieces,
        "by": of_labels,
        "compare": of_labels,
        "null_summary": pytest.approx([5 / 12] * 2),
    }
    packed = re.search(r"H4sI[\w+/=]+", (tmp_path / "report.html").read_text(encoding="utf-8"))[0]
    assert json.loads(gzip.decompress(base64.b64decode(packed)))["rows"][0]["top_share"] == 0.5


def test_listing_the_measures_loads_nothing_heavy():
    loaded = python(
        "import sys, melograph.cli.measures; print('numpy' in sys.modules);"
        "import melograph.measures.catalogue; print(sorted({'polars', 'numba', 'scipy', 'igraph'} & set(sys.modules)))"
    )
    assert loaded.split() == ["False", "[]"]


def test_a_measure_of_one_graph_sees_the_nulls_that_null_graphs_gives(monkeypatch, kinder):
    def likeliest_steps(walks):
        return walks.each(lambda shape: shape.matrix().max(axis=0).sum())

    monkeypatch.setitem(MEASURES, "steps", Measure("steps", "", likeliest_steps))
    expected = mg.analyze(mg.null_graphs(kinder[0], "random", 6, preset="melody"))["steps"].mean()
    assert mg.analyze(kinder[0], preset="melody", nulls=6)["steps_random"][0] == pytest.approx(expected)


def test_a_missing_value_of_a_new_measure_has_a_reason(monkeypatch):
    monkeypatch.setitem(MEASURES, "never", Measure("never", "", lambda walks: np.full(len(walks), np.nan)))
    assert mg.analyze(mg.Sequences.from_lists(["aba"]))["reason"][0].startswith("no never")


@pytest.mark.parametrize(
    "changes", [{}, {"name": "new", "kind": "structure"}, {"name": "new", "kind": "other", "headline": False}]
)
def test_a_faulty_declaration_is_refused(changes):
    with pytest.raises(ValueError, match="measure"):
        register(replace(MEASURES["entropy"], **changes))


def test_a_measure_must_give_one_value_a_graph(monkeypatch):
    monkeypatch.setitem(MEASURES, "of_nodes", Measure("of_nodes", "", lambda walks: walks.stationary))
    with pytest.raises(ValueError, match="one value for each graph"):
        mg.analyze(mg.Sequences.from_lists(["aba"]))


def test_columns_keep_their_order(kinder):
    expected = """piece label nodes edges transitions coverage entropy kl_divergence clustering heterogeneity_in
        heterogeneity_out perceived_information clustering_printed weighted_clustering strength_heterogeneity_in
        strength_heterogeneity_out revisit_rate density reciprocity weight_heterogeneity approximate_entropy
        approximate_divergence period spectral_gap communities modularity core_nodes core_periphery global_efficiency
        automorphisms orbits tonic mode tonic_source reason"""
    columns = mg.analyze(kinder[0], preset="melody", structure=True).columns
    assert [name for name in columns if name in expected.split()] == expected.split()


def test_structure_in_lots_is_the_same(monkeypatch, kinder):
    at_once = mg.analyze(kinder[:7], structure=True)
    monkeypatch.setattr("melograph.measures.values._GRAPHS_A_LOT", 3)
    assert_frame_equal(mg.analyze(kinder[:7], structure=True), at_once)
