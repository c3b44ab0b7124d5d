import logging
import shutil
import subprocess
import sys

import polars as pl
import pytest
from fatal import Fatal

import melograph as mg
from melograph.io import builtin
from melograph.io.discover import discover
from melograph.streaming import run


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(run, "CHUNK_NOTES", 600)


@pytest.fixture
def folder(tmp_path):
    for place, path in enumerate(builtin.files("ryans")[:30]):
        (tmp_path / "in" / "ab"[place % 2]).mkdir(parents=True, exist_ok=True)
        shutil.copy(path, tmp_path / "in" / "ab"[place % 2] / f"{place:02}.abc")
    return tmp_path / "in"


def test_chunks_give_what_one_batch_gives(folder, tmp_path, cli):
    corpus, out = mg.read(folder), tmp_path / "out.parquet"
    mg.train_style(corpus).save(tmp_path / "style")
    mg.save_predictor(mg.train_predictor(corpus[:9]), tmp_path / "notes")
    expected = {
        ("analyze", "--nulls", 5): mg.analyze(corpus, nulls=5),
        ("graph", "--pool"): mg.graph(corpus, pool=True).edges(),
        ("classify", "--model", tmp_path / "style"): mg.StyleModel.load(tmp_path / "style").predict(corpus),
        ("surprisal", "--model", tmp_path / "notes"): mg.surprisal(
            corpus, model=mg.load_predictor(tmp_path / "notes")
        ),
    }
    assert run.is_large(discover(folder))
    for (command, *options), table in expected.items():
        assert cli(command, folder, *options, "-o", out).status == 0
        assert pl.read_parquet(out).equals(table)
    assert cli("notes", folder, "-o", "-").out == corpus.table().write_csv()


@pytest.mark.parametrize("form", ["store", "plain", "mixed up"])
def test_parquet_is_cut_between_pieces(folder, tmp_path, form):
    corpus, path = mg.read(folder, repeats=None if form == "store" else "written"), tmp_path / "notes.parquet"
    if form == "store":
        mg.stream("notes", folder, path)
    else:
        corpus.table().sort("onset" if form == "mixed up" else "piece", maintain_order=True).write_parquet(
            path
        )
    mg.stream("analyze", path, tmp_path / "out.json")
    assert pl.read_json(tmp_path / "out.json").sort("piece")["entropy"].equals(mg.analyze(corpus)["entropy"])


def test_labels_and_clashing_ids_across_chunks(folder, tmp_path, caplog):
    (tmp_path / "labels.csv").write_text("file,label\n00,x\n29,y\nlost,z\n")
    mg.stream("analyze", folder, tmp_path / "out.csv", labels=tmp_path / "labels.csv")
    assert pl.read_csv(tmp_path / "out.csv")["label"].drop_nulls().to_list() == ["x", "y"]
    assert ("1 row(s) match no piece" in caplog.text, "28 piece(s) have no row" in caplog.text) == (
        True,
        True,
    )
    for name in "12":
        mg.write_corpus(mg.read(folder), tmp_path / f"{name}.parquet")
    mg.stream("analyze", [tmp_path / "1.parquet", tmp_path / "2.parquet"], tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["piece"].n_unique() == 60


def stop_after(chunks):
    def progress(done, _):
        if done == chunks:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize(("change", "kept"), [("nothing", 3), ("a file", 2), ("a setting", 0)])
def test_resuming_keeps_only_what_still_holds(folder, tmp_path, caplog, change, kept):
    caplog.set_level(logging.INFO, "melograph")
    with pytest.raises(KeyboardInterrupt):
        mg.stream("analyze", folder, out := tmp_path / "out.parquet", eta=0.5, progress=stop_after(3))
    assert not out.exists()
    if change == "a file":
        (path := folder / "a" / "00.abc").write_bytes(path.read_bytes().replace(b"B", b"c"))
    eta, steps = 0.6 if change == "a setting" else 0.5, []
    mg.stream("analyze", folder, out, eta=eta, progress=lambda done, total: steps.append(total))
    assert len(steps) == steps[0] - kept
    assert pl.read_parquet(out).equals(mg.analyze(mg.read(folder), eta=eta))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out.parquet"]


@pytest.mark.skipif(sys.platform != "linux", reason="fills the disk with a limit on file size")
@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_a_full_disk_loses_no_chunk(tmp_path, name):
    limit = "import resource as r, signal as s; s.signal(s.SIGXFSZ, s.SIG_IGN); r.setrlimit(r.RLIMIT_FSIZE, ({0}, {0}))"
    code = (
        limit
        + "; from melograph.streaming import run; run.CHUNK_NOTES = 5000; from melograph.cli import main; main()"
    )
    full, freed = (
        subprocess.run(
            [sys.executable, "-c", code.format(size), "notes", "corpus:ryans", "-o", tmp_path / name],
            capture_output=True,
            text=True,
        )
        for size in (200_000, -1)
    )
    assert (full.returncode, "cannot write" in full.stderr, "Traceback" in full.stderr) == (1, True, False), (
        full.stderr
    )
    assert (freed.returncode, "Taking up after" in freed.stderr) == (0, True)


def test_a_file_that_kills_its_worker_is_named(folder, tmp_path, monkeypatch):
    expected = mg.analyze(mg.read(folder))
    shutil.copy(folder / "a" / "00.abc", folder / "a" / "09-fatal.abc")
    monkeypatch.setattr(run, "Job", Fatal)
    assert [file for file, _ in mg.stream("analyze", folder, tmp_path / "out.parquet")] == ["a/09-fatal.abc"]
    assert pl.read_parquet(tmp_path / "out.parquet").equals(expected)


def test_dask_gives_the_same_table_though_a_worker_is_killed(folder, tmp_path):
    from distributed import Client

    def start(*arguments):
        command = [
            sys.executable,
            "-m",
            "dask",
            *arguments,
            "--host",
            "127.0.0.1",
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
        ]
        return subprocess.Popen(
            [*command, "--scheduler-file", tmp_path / "scheduler.json"],
            stderr=subprocess.DEVNULL,
            cwd=tmp_path,
        )

    processes = [
        start("scheduler", "--port", "0"),
        *(start("worker", "--no-nanny", "--nthreads", "1") for _ in range(2)),
    ]
    try:
        with Client(scheduler_file=tmp_path / "scheduler.json", timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        out = tmp_path / "out.parquet"
        assert (
            mg.stream(
                "analyze", folder, out, nulls=600, scheduler=address, progress=lambda *_: processes[1].kill()
            )
            == []
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert pl.read_parquet(out).equals(mg.analyze(mg.read(folder), nulls=600))


def test_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        "import melograph as mg\nprint(len(mg.read('corpus:palestrina', 'corpus:bach', jobs=2)))"
    )
    assert subprocess.check_output([sys.executable, tmp_path / "script.py"], text=True).split() == [
        str(1318 + 413)
    ]
