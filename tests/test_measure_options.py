"""What the functions that measure take, and what they refuse."""

import json
from functools import partial

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scores import read

import melograph as mg
from melograph._util.errors import UsageError
from melograph.notices import collecting

TUNES = [
    [60, 62, 64, 60, 64, 62, 60, 74, 60, 60, 62, 67, 64, 60],
    [67, 69, 67, 71, 69, 67, 72, 71, 69, 71, 67],
]
OF_GRAPHS = {
    "analyze": mg.analyze,
    "compare": lambda *source, **options: mg.compare(*source, **options).summary,
    "analyze_nodes": mg.analyze_nodes,
    "spectrum": mg.spectrum,
    "symmetry": mg.symmetry,
    "largest_component": lambda *source, **options: mg.largest_component(*source, **options).edges(),
    "inferred_network": lambda *source, **options: mg.inferred_network(*source, **options).edges(),
    "null_graphs": lambda *source, **options: mg.null_graphs(*source, "random", **options).edges(),
}
OF_SEQUENCES = {
    "analyze_windows": partial(mg.analyze_windows, window=8),
    "match_length": lambda *source, **options: mg.compare(*source, match_length=8, **options).summary,
}
FUNCTIONS = OF_GRAPHS | OF_SEQUENCES


@pytest.fixture(scope="module")
def tunes():
    return read(json.dumps({"a": [{"mel": tune} for tune in TUNES]}), ".json", tonic="C major")


@pytest.fixture
def path(tmp_path):
    (tmp_path / "two.abc").write_text("X:1\nL:1/4\nK:C\nCDEC|DEDc|CCDG|EC\nV:2\nG,A,B,G,|B,A,G,D,|G,4|G,2\n")
    return tmp_path / "two.abc"


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    "options", [{"preset": "melody"}, {"order": 2}, {"view": "pitch-class"}, {"lines": "melody"}], ids=str
)
def test_a_path_gives_what_its_graphs_or_sequences_give(path, name, options):
    if name in OF_GRAPHS:
        ready = FUNCTIONS[name](mg.graph(path, **options))
    else:
        of_notes = {"preset": "network"} | options
        order = of_notes.pop("order", None)
        ready = FUNCTIONS[name](mg.to_sequences(path, **of_notes), order=order)
    # Graphs cannot be cut to equal length, and sequences have no bars.
    assert_frame_equal(FUNCTIONS[name](path, **options).select(ready.columns), ready)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_conflicting_options_and_empty_corpora_are_refused(tunes, name):
    for ready in (mg.to_sequences(tunes), mg.graph(tunes, preset="melody")):
        for conflict in ({"preset": "network"}, {"view": "pitch"}, {"lines": "parts"}):
            with pytest.raises(UsageError):
                FUNCTIONS[name](ready, **conflict)
    with pytest.raises(UsageError):
        FUNCTIONS[name](mg.graph(tunes), order=2)
    with pytest.raises(mg.MelographError, match="no pieces"):
        FUNCTIONS[name](tunes[:0])


def test_sequences_are_measured_under_their_own_preset(tunes):
    expected = mg.analyze(tunes, preset="melody", nulls=3)
    assert_frame_equal(mg.analyze(mg.to_sequences(tunes), nulls=3), expected)
    assert expected["tonic"].to_list() == [0, 0]
    assert "tonic" not in mg.analyze(tunes).columns


@pytest.mark.parametrize(
    "options",
    [
        {"swaps": 3},
        {"null_models": ["random"]},
        {"nulls": -1},
        {"nulls": 2, "swaps": 0},
        {"nulls": 2, "null_models": []},
        {"nulls": 2, "null_models": ["rewired", "rewired"]},
        {"nulls": 2, "null_models": ["other"]},
        {"nulls": 2, "null_models": ["shuffled"], "weighted": True, "swaps": 3},
        {"eta": []},
        {"eta": [0.5, 1]},
    ],
    ids=str,
)
@pytest.mark.parametrize("function", [mg.analyze, mg.analyze_windows])
def test_useless_options_are_refused_before_anything_is_read(function, options):
    with pytest.raises(UsageError):
        function("no such file", **options)


@pytest.mark.parametrize(
    "call",
    [
        partial(mg.analyze, nulls=2, null_models=["shuffled"]),
        partial(mg.null_graphs, model="shuffled", swaps=3),
        partial(mg.null_graphs, model="random", count=0),
        partial(mg.compare, eta=[0.2, 0.8]),
        partial(mg.compare, match_length=0),
        partial(mg.compare, match_length=2),
        partial(mg.symmetry, view="interval"),
    ],
    ids=lambda call: f"{call.func.__name__} {call.keywords}",
)
def test_other_useless_options_are_refused(tunes, call):
    with pytest.raises(UsageError):
        call(tunes)


def test_options_reach_the_measures(tunes, kinder):
    works = tunes.with_columns(work=pl.Series(["w", "w"]))
    for options in ({"weighted": True}, {"eta": 0.3}, {"by": "work"}):
        expected = mg.analyze(works, **options).drop("label")
        assert_frame_equal(mg.compare(works, **options).pieces.select(expected.columns), expected)
    for options in ({"swaps": 1}, {"seed": 1}, {"count": 2}):
        assert (
            not mg.null_graphs(kinder[:5], "rewired", **options)
            .edges()
            .equals(mg.null_graphs(kinder[:5], "rewired").edges())
        )
    assert "entropy_random" not in mg.analyze_windows(tunes, nulls=2, null_models=["rewired"]).columns


def test_matching_a_length_leaves_out_shorter_pieces(tunes):
    with collecting() as notices:
        result = mg.compare(tunes, match_length=12)
    assert (result.length, result.pieces["transitions"].to_list()) == (12, [11])
    assert [(notice.kind, notice.count, notice.detail) for notice in notices] == [
        ("equal length", 1, "12"),
        ("under the length", 1, "12"),
    ]
    assert (mg.compare(tunes, match_length=True).length, mg.compare(tunes).length) == (8, None)
    with pytest.raises(mg.MelographError, match="longest has 13"):
        mg.compare(tunes, match_length=15)


def test_the_order_of_movements_changes_no_work(kinder):
    corpus = kinder[:5].with_columns(work=pl.Series(["w"] * 5), label=pl.Series(list("abcde")))
    assert mg.analyze(corpus[[4, 2, 0, 3, 1]], by="work", nulls=3).equals(
        mg.analyze(corpus, by="work", nulls=3)
    )


@pytest.mark.parametrize(
    ("words", "refused"),
    [
        ("analyze --swaps 3", "--swaps"),
        ("analyze --window 8 --swaps 3", "--swaps"),
        ("analyze --step 2", "--step"),
        ("analyze --window 8 --cumulative", "--window"),
        *(
            (f"analyze {mode} {option}", option.split()[0])
            for mode in ("--window 8", "--cumulative", "--per node")
            for option in ("--by label", "--structure", "--scheduler unused")
        ),
        *(
            (f"analyze --per {row} {option}", option.split()[0])
            for row in ("node", "eigenvalue", "symmetry")
            for option in ("--eta 0.5", "--nulls 2", "--swaps 2", "--window 8", "--cumulative", "--step 2")
        ),
        ("analyze --by label --scheduler unused", "--scheduler"),
        ("analyze --eta 0.2,0.5 --scheduler unused", "--scheduler"),
        ("compare --table effects -o figure.png", "--table effects"),
    ],
)
def test_the_command_line_refuses_before_it_reads(cli, words, refused):
    run = cli(*words.split(), "no such file")
    assert (run.status, run.err.startswith(f"Error: {refused} ")) == (2, True)


def test_a_chosen_table_is_shown(cli, path):
    assert "other" in cli("compare", path, "--table", "correlations").out
