import shutil
import subprocess
import sys

import polars as pl
import pytest
from scores import CASES

TUNE = CASES / "abc_pickup_repeats_endings.abc"


@pytest.mark.parametrize("command", ["notes", "graph", "analyze"])
def test_summary_and_files_hold_the_same_result(cli, tmp_path, command):
    assert TUNE.name in cli(command, TUNE).out
    printed = cli(command, TUNE, "-o", "-").table()
    for suffix, reader in [(".csv", pl.read_csv), (".parquet", pl.read_parquet), (".json", pl.read_json)]:
        assert cli(command, TUNE, "-o", tmp_path / f"out{suffix}").status == 0
        assert reader(tmp_path / f"out{suffix}").select(printed.columns).rows() == printed.rows()


def test_bad_files_are_named_and_the_rest_written(cli, tmp_path):
    (tmp_path / "folk").mkdir()
    shutil.copy(TUNE, tmp_path / "folk" / "good.abc")
    broken = {
        "empty.mid": "",
        "cut.xml": "<score-partwise><part",
        "odd.krn": "**kern\n4c\t4d",
        "x.mscz": "PK",
        "y.sib": "x",
    }
    for name, text in broken.items():
        (tmp_path / name).write_text(text)
    run = cli("analyze", tmp_path, tmp_path / "missing.abc", "-o", "-")
    assert (run.status, run.table().select("piece", "label").rows()) == (3, [("folk/good.abc", "folk")])
    for words in (
        "empty.mid: the file is empty",
        "cut.xml: not well",
        "odd.krn: line 2",
        "x.mscz: a damaged archive",
        "y.sib: unsup",
        "missing.abc: no such",
    ):
        assert words in run.err


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["notes", "nowhere.abc"], 1, "no such file"),
        (["notes", "corpus:mozart"], 2, "bach, palestrina"),
        (["graph", TUNE, "--view", "colour"], 2, "degree"),
        (["graph", TUNE, "-o", "out.docx"], 2, ".graphml"),
        (["analyze", TUNE, "--eta", "1"], 2, "eta"),
        (["analyze", TUNE, "--tonic", "Q"], 2, "not a tonic"),
    ],
)
def test_errors(cli, arguments, status, words):
    run = cli(*arguments)
    assert (run.status, run.out) == (status, "")
    assert words in run.err


def test_an_input_is_never_overwritten(cli, tmp_path):
    dump = tmp_path / "tunes.json"
    dump.write_text(text := '{"a": [{"mel": [60, 62]}]}')
    assert [cli("analyze", source, "-o", dump).status for source in (dump, tmp_path)] == [2, 2]
    assert dump.read_text() == text
    assert [cli("analyze", tmp_path, "-o", tmp_path / "result.json").status for _ in range(2)] == [0, 0]


def test_formulas_stay_text_in_csv(cli, tmp_path):
    shutil.copy(TUNE, tmp_path / "=1+1.abc")
    assert cli("analyze", tmp_path, "-o", "-").table()["piece"][0] == "'=1+1.abc"


def test_help_loads_no_heavy_library():
    code = "import sys, melograph.cli; print({'numpy', 'polars', 'numba', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_style_study_comes_out(cli):
    table = cli("classify", "corpus:six", "--features", "first-order", "--split", "random", "-o", "-").table()
    assert 0.66 <= (table["label"] == table["predicted"]).mean() <= 0.74
    assert "952" in cli("reproduce", "style").out
