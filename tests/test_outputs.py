"""No output destroys a user's file, and nothing that melograph writes in a folder changes how the folder reads."""

import os
import shutil

import polars as pl
import pytest
from scores import write_files

import melograph as mg
from melograph.io import builtin, own_tables

TUNE = "X:1\nK:C\nCDEC DEFD EFGE C4\n"
LABELS = "file,label\na,first\n"
NOTES = "pitch,onset\n60,0\n62,1\n64,2\n60,3\n67,4\n60,5\n"
OTHER_NOTES = "pitch,onset\n72,0\n71,1\n69,2\n72,3\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def ids(folder):
    return mg.read(folder).pieces["piece"].to_list()


@pytest.mark.parametrize("beside", [{"a.abc": TUNE}, {"a.csv": NOTES}])
@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("labels.csv", LABELS),
        ("labels.csv", "piece,label\na,first\n"),
        ("deep/er/ratings.CSV", "listener;rating\n1;5\n"),
        ("answers.json", '{"version": 2, "answers": {"1": "A"}}'),
        ("b.csv", OTHER_NOTES),
    ],
)
def test_a_users_table_in_an_input_folder_is_never_replaced(cli, tmp_path, beside, name, contents):
    write_files(tmp_path / "s", beside | {name: contents})
    run = cli("graph", "s", "-o", f"s/{name}")
    assert (run.status, "choose another output" in run.err) == (2, True)
    for write in (lambda path: mg.stream("graph", "s", path), lambda path: mg.write_graphs("s", path)):
        with pytest.raises(mg.MelographError, match="choose another output"):
            write(f"s/{name}")
    assert (tmp_path / "s" / name).read_text() == contents


def test_a_link_does_not_hide_an_input(cli, tmp_path):
    write_files(tmp_path, {"s/a.abc": TUNE, "labels.csv": LABELS})
    (tmp_path / "s/labels.csv").symlink_to(tmp_path / "labels.csv")
    assert cli("graph", "s", "-o", "labels.csv").status == 2
    assert (tmp_path / "labels.csv").read_text() == LABELS


@pytest.mark.parametrize("command", ["surprisal", "classify"])
@pytest.mark.parametrize(
    ("save", "output"), [("r.csv", "r.csv"), ("./r.csv", "s/../r.csv"), ("s/labels.csv", "r.csv")]
)
def test_a_model_replaces_neither_the_table_nor_the_users_file(cli, tmp_path, command, save, output):
    write_files(tmp_path / "s", {"a.abc": TUNE, "labels.csv": LABELS})
    assert cli(command, "s", "--save", save, "-o", output).status == 2
    assert not (tmp_path / "r.csv").exists()
    assert (tmp_path / "s/labels.csv").read_text() == LABELS


def test_a_melody_written_among_tables_of_notes_joins_them(cli, tmp_path):
    write_files(tmp_path / "s", {"a.csv": NOTES, "b.csv": OTHER_NOTES, "labels.csv": LABELS})
    assert cli("generate", "s", "--generator", "first-order", "--length", 4, "-o", "s/tune.mid").status == 0
    assert ids("s") == ["a.csv", "b.csv", "tune.mid"]


@pytest.mark.parametrize(
    "table",
    ["file,note\na,check bar 3\n", "file,midi\na,a.mid\n", "file,note\na,1\nb,2\n", 'x,"y\n\0', "pitch\n"],
)
def test_other_tables_among_scores_are_passed_over(cli, tmp_path, table):
    write_files(tmp_path / "s", {"a.abc": TUNE, "about.csv": table})
    run = cli("notes", "s", "-o", "-")
    assert (run.status, run.table()["piece"].unique().to_list()) == (0, ["a.abc"])


def test_a_table_of_the_same_music_as_a_score_is_its_twin(tmp_path, caplog):
    same = "pitch\n" + "\n".join(
        ["C4", "D4", "E4", "C4", "D4", "E4", "F4", "D4", "E4", "F4", "G4", "E4", "C4"]
    )
    write_files(tmp_path / "s", {"a.abc": TUNE, "a.csv": same, "b.abc": TUNE, "b.csv": OTHER_NOTES})
    assert ids("s") == ["a.abc", "b.abc", "b.csv"]
    assert "a.abc and not a.csv" in caplog.text


@pytest.mark.parametrize(
    "files", [{"x/a.abc": TUNE, "y/b.abc": TUNE}, {"x/a.csv": NOTES, "y/b.csv": OTHER_NOTES}]
)
@pytest.mark.parametrize("suffix", ["csv", "parquet", "json"])
@pytest.mark.parametrize(
    "command", ["notes", "keys --per-note", "surprisal --folds 2 --split random --predictor ppm", "analyze"]
)
def test_our_results_in_a_folder_are_not_pieces_and_can_be_written_again(
    cli, tmp_path, files, suffix, command
):
    write_files(tmp_path / "s", files)
    before = mg.read("s").table()
    for _ in range(2):
        assert cli(*command.split(), "s", "-o", f"s/results/out.{suffix}").status == 0
        corpus = mg.read("s")
        assert corpus.table().equals(before)
        assert corpus.failures == ()


def test_our_notes_are_music_where_they_copy_nothing(cli, tmp_path):
    write_files(tmp_path, {"a.abc": TUNE, "s/b.csv": NOTES})
    cli("notes", "a.abc", "-o", "s/saved.csv")
    assert ids("s") == ["b.csv", "a.abc"]
    assert cli("notes", "s", "-o", "s/saved.csv").status == 2


def test_a_result_given_by_name_is_read_as_notes(cli, tmp_path):
    write_files(tmp_path, {"a.abc": TUNE})
    cli("keys", "a.abc", "--per-note", "-o", "keys.csv")
    assert len(mg.read("keys.csv").notes) == 13


def test_every_commands_table_is_known_for_ours(cli, tmp_path):
    for label in ("bach", "ryans"):
        (tmp_path / "s" / label).mkdir(parents=True)
        for path in builtin.files(label)[::20][:12]:
            shutil.copy(path, tmp_path / "s" / label)
    piece = builtin.files("ryans")[0]
    commands = [
        "corpora",
        "graph s",
        *(f"analyze s --per {row}" for row in ("piece", "node", "eigenvalue", "symmetry")),
        *(f"compare s --table {table}" for table in ("summary", "effects", "correlations")),
        "classify s --folds 2 --save m",
        "classify s --why",
        "classify s --model m",
        f"classify {piece} --model m --why",
        f"similar {piece} --among s",
        *(f"memory s {kind}" for kind in ("", "--idioms", "--profile")),
        f"memory {piece}",
        "surprisal s --folds 2 --predictor ppm",
        "surprisal s --folds 2 --predictor ppm --idyom",
        f"suggest {piece} --train s",
        "keys s",
        "keys s --home",
        "chords s",
        *(f"modes corpus:han --table {table}" for table in ("degrees", "pieces", "rotations", "pooling")),
    ]
    strangers = []
    for command in commands:
        assert cli(*command.split(), "-o", "out.csv").status == 0, command
        if not own_tables.is_result(own_tables.header_of("out.csv")):
            strangers.append(command)
    assert strangers == []


@pytest.mark.parametrize(
    "command", ["analyze s", "notes s", "surprisal s --folds 2 --split random --save m --predictor ppm"]
)
def test_a_run_walks_its_folder_once(cli, tmp_path, monkeypatch, command):
    write_files(tmp_path, {"s/a.abc": TUNE, "s/b.abc": TUNE, "out.csv": "old"})
    walked = []
    scandir = os.scandir
    monkeypatch.setattr(os, "scandir", lambda folder: walked.append(str(folder)) or scandir(folder))
    assert cli(*command.split(), "-o", "out.csv").status == 0
    assert walked.count(str(tmp_path / "s")) == 1
    assert pl.read_csv("out.csv").height > 1
