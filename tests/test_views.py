"""The registry of views, the coder of n-grams, the dealer of folds, and notices."""

import json
import re
import subprocess
import sys
import threading
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scores import abc

import melograph as mg
from melograph.features import ngrams
from melograph.features.views import VIEWS
from melograph.notices import Notice, about_pieces, collecting, in_words, tell
from melograph.stats.folds import assign_folds

ABSOLUTE_VIEWS = {"pitch", "pitch-class"}


def values(corpus, view, **options):
    sequences = mg.to_sequences(corpus, view=view, **options)
    return sequences.alphabet[sequences.symbols].to_list()


@pytest.mark.parametrize(
    ("view", "expected"),
    [
        ("interval", [2, 2, -4, 7, 0, -7]),
        ("two-back", [4, -2, 3, 7, -7]),
        ("four-back", [7, 5, -4]),
        ("from-first", [2, 4, 0, 7, 7, 0]),
        ("from-last", [0, 2, 4, 0, 7, 7, 0]),
        ("height", [-3, -1, 1, -3, 4, 4, -3]),  # the mean is 20/7 above C
        ("closing-interval", [-4, 7, 0, -7]),
        ("contour", [4, 4, 1, 6, 3, 0]),
        ("length", [0, 0, 0, 0, 0, 2]),
        ("bar-back", [7, 5, 0]),
        ("from-beat", [2, 2, -4, 7, 0, -7]),
    ],
)
def test_a_view_of_a_tune_worked_by_hand(view, expected):
    tune = mg.from_frame(
        pl.DataFrame({"pitch": [60, 62, 64, 60, 67, 67, 60], "duration": [1, 1, 1, 1, 1, 2, 1]})
    )
    assert values(tune, view) == expected


def test_a_gap_in_a_view_breaks_the_line():
    duet = mg.from_frame(
        pl.DataFrame(
            {
                "part": [0, 0, 0, 0, 1, 1],
                "onset": [0, 1, 2, 3, 0, 3],
                "duration": [1, 1, 1, 1, 2, 1],
                "pitch": [64, 67, 69, 71, 48, 55],
            }
        )
    )
    assert values(duet, "over-bass") == [4, 7, 4]
    assert mg.graph(duet, preset="melody", view="over-bass").edges().select("source", "target").rows() == [
        (4, 7)
    ]


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("lines", ["melody", "parts"])
def test_a_view_of_a_batch_is_that_of_its_pieces_in_any_key(six, view, lines):
    corpus = six[[0, 201, 460, 700]]
    if VIEWS[view].of_all_parts:
        lines = None
    whole = values(corpus, view, lines=lines)
    assert whole == [
        value for piece in range(len(corpus)) for value in values(corpus[piece], view, lines=lines)
    ]
    if view not in ABSOLUTE_VIEWS:
        notes = corpus.notes.replace(pitch=corpus.notes["pitch"] + 7, spelling=corpus.notes["spelling"] + 1)
        signatures = corpus.signatures.replace(fifths=corpus.signatures["fifths"] + 1)
        moved = replace(corpus, notes=notes, signatures=signatures).with_columns(
            tonic=(pl.col("tonic") + 7) % 12
        )
        assert values(moved, view, lines=lines) == whole


@pytest.mark.parametrize("view", VIEWS)
def test_every_view_takes_one_note_and_names_its_values_apart(view):
    assert mg.analyze(abc("C"), view=view)["transitions"].to_list() == [0]
    words = [VIEWS[view].display(value) for value in VIEWS[view].alphabet]
    assert len(set(words)) == len(words)


@given(
    st.lists(st.lists(st.integers(-1, 3), min_size=1, max_size=6), min_size=1, max_size=4), st.integers(1, 4)
)
def test_runs_are_coded_as_the_tuples_that_they_are(lines, length):
    symbols = np.concatenate(lines)
    position = np.concatenate([np.arange(len(line)) for line in lines])
    runs = [tuple(line[max(end - length, 0) : end]) for line in lines for end in range(1, len(line) + 1)]

    codes = ngrams.run_codes(symbols, position == 0, length, base=4).tolist()
    decoded = [None if code == ngrams.NO_RUN else tuple(ngrams.decode(code, length, 4)) for code in codes]
    assert decoded == [run if len(run) == length and min(run) >= 0 else None for run in runs]

    whole = [run for run in runs if len(run) == length]
    numbers = ngrams.run_numbers(symbols + 1, ngrams.run_ends(position, length), length)
    assert numbers.tolist() == [sorted(set(whole)).index(run) for run in whole]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 5)), min_size=1, max_size=30), st.integers(2, 4))
def test_folds_keep_groups_whole_and_labels_even(pieces, n_folds):
    labels, groups = np.array(pieces).T
    turns = np.arange(len(pieces))
    grouped = assign_folds(turns, n_folds, labels=labels, groups=groups)
    assert all(len(set(grouped[groups == group])) == 1 for group in groups)

    alone = assign_folds(turns, n_folds, labels=labels)
    for label in set(labels):
        counts = Counter(alone[labels == label])
        sizes = [counts[fold] for fold in range(n_folds)]
        assert max(sizes) - min(sizes) <= 1


def test_notices_add_up_over_chunks():
    chunks = [about_pieces("unfamiliar", [f"{chunk}{number}" for number in range(600)]) for chunk in "ab"]
    (sentence,) = in_words(chunks[0] + chunks[1])
    assert sentence.startswith("1,200 piece(s) resemble none of the labels: a0, a1,")
    assert sentence.endswith("a9 and 1,190 more")


def test_collecting_leaves_other_threads_their_notices(caplog):
    with collecting() as notices:
        other = threading.Thread(target=tell, args=[Notice("unmeasured", count=7)])
        other.start()
        other.join()
    assert (notices, "Left out 7 piece(s)" in caplog.text) == ([], True)


# Loads the folder of views with one more file in it, and prints what then shows the new view.
WITH_THE_NEW_FILE = """
import contextlib, importlib.util, json, sys
folder, stored = sys.argv[1:]
spec = importlib.util.find_spec("melograph.features.views")
spec.submodule_search_locations.append(folder)
sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(sys.modules[spec.name])

import polars as pl
import melograph as mg
from melograph.cli import main
from melograph.prediction.experts import linear_experts

climb = pl.DataFrame({"pitch": [60, 62, 64, 62, 64, 66, 64]})
pieces = mg.read(f"{stored}/pieces.abc").with_columns(label=pl.Series(["a", "b", "b"]))
facts = {
    "edges": mg.graph(climb, preset="melody", view="three-back").edges().select("source", "target", "count").rows(),
    "style": mg.train_style(pieces).markers(10_000)["view"].unique().to_list(),
    "mixture": [expert.view for expert in linear_experts()],
    "saved style": mg.StyleModel.load(f"{stored}/style-v1-full.model").predict(pieces)["p_steps"].to_list(),
    "saved mixture": mg.surprisal(pieces[0], model=f"{stored}/surprisal-v1-all.model")["information"].to_list(),
}
for command in ("graph", "analyze", "compare", "memory"):
    try:
        main([command, f"{stored}/pieces.abc", "--view", "three-back", "-o", f"{folder}/out.csv"])
    except SystemExit as stop:
        facts[command] = stop.code
with contextlib.suppress(SystemExit):
    main(["graph", "--help"])
print(json.dumps(facts))
"""


def test_the_guides_new_view_appears_everywhere_and_changes_no_saved_model(tmp_path):
    tests = Path(__file__).parent
    guide = (tests.parent / "docs" / "contributing.md").read_text(encoding="utf-8")
    (tmp_path / "from_three_back.py").write_text(re.search(r"```py\n(.*?)```", guide, re.DOTALL)[1])
    printed = subprocess.check_output(
        [sys.executable, "-c", WITH_THE_NEW_FILE, tmp_path, tests / "stored"], text=True
    )
    help_text, _, last_line = printed.strip().rpartition("\n")
    facts = json.loads(last_line)

    assert "semitones from the note three before" in help_text
    assert facts["edges"] == [[2, 2, 3]]
    assert [facts[command] for command in ("graph", "analyze", "compare", "memory")] == [0, 0, 0, 0]
    assert "intervals from three notes back" in facts["style"]
    assert "three-back" in facts["mixture"]
    pinned = json.loads((tests / "stored" / "pinned.json").read_text())
    assert facts["saved style"] == pytest.approx(
        pinned["style-v1-full.model"]["probabilities"]["steps"], abs=1e-6
    )
    assert facts["saved mixture"] == pytest.approx(pinned["surprisal-v1-all.model"]["information"], abs=1e-4)
