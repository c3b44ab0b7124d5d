"""Every option of a command, alone and with each other one, either has its effect or is refused.

An option has an effect if leaving it out changes what the command writes or prints. The options that all commands
share choose the notes, and `test_selection.py` tests them.
"""

import shutil
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer

import melograph as mg
from melograph.cli.app import app
from melograph.io import builtin

GRAPH = {"preset": "melody", "order": "2", "view": "interval", "lines": "melody"}
LAYERS = {"layers": "pitch,rhythm", "coupling": "0.5", "between": "follows"}
WALK = {"weighted": "--weighted", "eta": "0.3"}
# For each command: what it is always given, and a value for each of its own options that is not the default.
COMMANDS = {
    "notes": ("IN -o out.csv", {"lines": "melody"}),
    "graph": ("IN -o out.csv", GRAPH | {"pool": "--pool", "rule": "idiom", "plot": "table"} | LAYERS),
    "analyze": (
        "IN -o out.csv",
        GRAPH
        | WALK
        | {"nulls": "3", "swaps": "1", "structure": "--structure", "by": "label", "per": "node"}
        | {"match_length": "--match-length", "length": "20"}
        | LAYERS
        | {"window": "40", "cumulative": "--cumulative", "step": "30"},
    ),
    "compare": (
        "IN -o out.csv",
        GRAPH
        | WALK
        | {"by": "origin", "match_length": "--match-length", "length": "20", "table": "effects"}
        | LAYERS
        | {"measures": "kl_divergence", "unit": "piece"},
    ),
    "trend": (
        "IN -o out.csv",
        GRAPH
        | WALK
        | {"within": "label", "adjust": "origin", "unit": "piece", "measures": "kl_divergence"}
        | LAYERS
        | {"length": "20", "table": "curves"},
    ),
    "counterpoint": (
        "MIXED -o out.csv",
        {"table": "lead", "subject": "C4,D4,E4", "lines": "parts", "nulls": "2", "reach": "2"},
    ),
    "classify": (
        "IN -o out.csv",
        {"features": "pitch", "split": "random", "folds": "2", "save": "out.model", "model": "../style.model"}
        | {"why": "--why", "first": "12", "label_from": "origin"}
        | {"by": "work", "window": "16", "within": "origin"},
    ),
    "similar": ("PIECE --among IN -o out.csv", {"count": "2", "features": "pitch"}),
    "memory": (
        "IN -o out.csv",
        {
            "view": "interval",
            "lines": "parts",
            "idioms": "--idioms",
            "profile": "--profile",
            "pool": "--pool",
        },
    ),
    "surprisal": (
        "FEW -o out.csv",
        {
            "train": "IN",
            "model": "../notes.model",
            "folds": "2",
            "save": "out.model",
            "predictor": "ppm",
            "split": "random",
        }
        | {
            "given": "pitch",
            "lines": "parts",
            "idyom": "--idyom",
            "memory": "short",
            "target": "both",
            "escape": "a",
            "apart": "--apart",
            "rate": "10",
            "adapt": "--adapt",
        }
        | {"order": "1", "interpolated": "--back-off", "update_exclusion": "--no-update-exclusion"},
    ),
    "keys": (
        "FEW -o out.csv",
        {"method": "communities", "order": "3", "per_note": "--per-note", "annotations": "../bwv347.rntxt"}
        | {"tracker": "../keys.model", "home": "--home"},
    ),
    "chords": ("FEW -o out.csv", {"tracker": "../keys.model", "annotations": "corpus:bach"}),
    "modes": ("IN -o out.csv", {"table": "pieces"}),
    "generate": (
        "IN -o out.csv",
        {"generator": "first-order", "rhythm_from": "PIECE", "length": "30", "count": "2", "first": "F#4"}
        | {"last": "C5", "low": "A#4", "high": "G4", "temperature": "3", "max_copy": "3"},
    ),
    "suggest": (
        "PIECE -o out.csv",
        {"train": "FEW", "model": "../notes.model", "given": "pitch", "direction": "raise", "count": "1"},
    ),
    "blind-test": (
        "corpus:kinder -o out.html --judge human",
        {"generator": "variable", "trials": "3", "length": "8", "base_url": "http://127.0.0.1:9"}
        | {"judge_model": "none", "answers": "../answers.json", "key": "../answers.json"},
    ),
}
# Most of these commands' options make sense only beside others, so their pairs are tried again with those given.
FURTHER_BASES = [
    ("surprisal", "--folds 2"),
    ("surprisal", "--folds 2 --predictor ppm"),
    ("suggest", "--train FEW"),
]
# An option that asks only for what another gives anyway.
IMPLIED_BY = {
    "lines": {"preset", "rule"},
    "preset": {"rule"},
    "weighted": {"preset"},
    "unit": {"by"},
    "match_length": {"length"},
}
# These need a cluster, never end, or take seconds for each run. Their own tests cover their options.
TESTED_ELSEWHERE = {"permutations", "scheduler", "judge", "impostors"}
SLOW_COMMANDS = {"report", "reproduce", "corpora"}
SHARED = {"output", "jobs", "seed", "inputs", "piece", "among", *mg.ReadOptions.__annotations__}


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    """Chorales and fiddle tunes with two kinds of label, and a saved model of each kind."""
    folder = tmp_path_factory.mktemp("pairs")
    chorales = [
        builtin.root() / "bach" / f"bwv{number}.mxl"
        for number in ("269", "347", "153.1", "86.6", "267", "281")
    ]
    scores = mg.read([*chorales, *builtin.files("ryans")[:6]])
    scores = scores.with_columns(
        label=pl.Series(["chorale"] * 6 + ["reel"] * 6),
        origin=pl.Series(list("xy") * 6),
        date=pl.Series([str(1700 + 7 * n) for n in range(12)]),
        composer=pl.Series(list("aabbccddeeff")),
    )
    # A variant, so that it matters whether variants share a fold.
    scores = mg.Corpus.concat([scores, scores[0].only_bars("1-18").with_columns(piece=pl.lit("variant"))])
    mg.write_corpus(scores, folder / "in.parquet")
    mg.write_corpus(scores[[0, 1, 2, -1]], folder / "few.parquet")
    mg.write_corpus(scores[3], folder / "piece.parquet")
    mg.write_corpus(mg.Corpus.concat([scores[0].merge_parts(), scores[1]]), folder / "mixed.parquet")
    mg.train_style(scores).save(folder / "style.model")
    mg.save_predictor(mg.train_predictor(scores[6:]), folder / "notes.model")
    mg.Tracker(1, np.zeros((2, 24)), change_cost=50).save(folder / "keys.model")
    (folder / "answers.json").write_text("{}")
    shutil.copy(builtin.root() / "bach/choraleAnalyses/riemenschneider002.rntxt", folder / "bwv347.rntxt")
    return folder


def words_of(options):
    words = []
    for name, value in options.items():
        words += [value] if value.startswith("--") else ["--" + name.replace("_", "-"), value]
    return words


def test_the_table_has_every_option_of_every_command():
    commands = typer.main.get_command(app).commands
    assert set(commands) == set(COMMANDS) | SLOW_COMMANDS
    for name, (_, options) in COMMANDS.items():
        own = {parameter.name for parameter in commands[name].params} - SHARED - TESTED_ELSEWHERE
        assert own == set(options), name


@pytest.mark.parametrize(("command", "further"), [*((name, "") for name in COMMANDS), *FURTHER_BASES])
def test_each_option_has_its_effect_or_is_refused(command, further, workshop, cli, monkeypatch):
    base, options = COMMANDS[command]
    options = {name: value for name, value in options.items() if f"--{name}" not in further.split()}
    if command == "blind-test":  # its defaults take seconds
        base += " --generator first-order --trials 2"
    files = {name: str(workshop / f"{name.lower()}.parquet") for name in ("IN", "FEW", "PIECE", "MIXED")}
    scratch = workshop / "scratch"
    outcomes = {}

    def outcome(*names):
        """All that a run writes, or None if it ends in an error."""
        if names not in outcomes:
            monkeypatch.chdir(workshop)
            shutil.rmtree(scratch, ignore_errors=True)
            scratch.mkdir()
            monkeypatch.chdir(scratch)
            words = [*base.split(), *further.split(), *words_of({name: options[name] for name in names})]
            run = cli(command, *(files.get(word, word) for word in words))
            # A model's file holds the time at which it was written.
            written = {path.name: path.suffix == ".model" or path.read_bytes() for path in Path().iterdir()}
            assert run.status == 0 or "Error" in run.err
            outcomes[names] = written if run.status == 0 else None
        return outcomes[names]

    ignored = [(name,) for name in options if outcome(name) is not None and outcome(name) == outcome()]
    for pair in combinations(options, 2):
        for name, other in (pair, pair[::-1]):
            is_implied = other in IMPLIED_BY.get(name, ())
            if not is_implied and outcome(*pair) is not None and outcome(*pair) == outcome(other):
                ignored.append((name, f"with {other}"))
    assert ignored == []
