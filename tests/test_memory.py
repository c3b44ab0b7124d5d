import dataclasses
import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from scores import CASES, abc, melodies, tunebooks

import melograph as mg
from melograph.io.archive import write_archive
from melograph.prediction.ppm import text_of

PREDICTORS = [{"predictor": "ppm"}, {"given": "pitch"}, {"given": "all"}]


def with_pitches(corpus, pitch):
    return dataclasses.replace(corpus, notes=corpus.notes.replace(pitch=pitch))


def test_worked_ppm_cases(reference):
    for case in json.loads((reference / "ppm-values.json").read_text())["cases"]:
        symbols = np.array([case["alphabet"].index(s) for sequence in case["sequences"] for s in sequence])
        position = np.concatenate([np.arange(len(sequence)) for sequence in case["sequences"]])
        options = mg.PPM(
            *(case[k] for k in ("escape", "order_bound", "interpolated", "update_exclusion", "exclusion"))
        )
        p = options.learning(text_of(symbols, position), np.arange(len(case["alphabet"])))
        bits = np.split(-np.log2(p[np.arange(len(p)), symbols]), np.flatnonzero(position == 0)[1:])
        assert [one.mean() for one in bits] == pytest.approx(case["mean_ic_bits_per_sequence"], abs=1e-5)
        if "distributions" in case:
            assert p == pytest.approx(np.concatenate(case["distributions"]), abs=1e-5)


def interpolated_c(training, history, order, alphabet):
    """Interpolated PPM with escape C and no exclusions, by scanning the training tunes."""
    p = np.full(len(alphabet), 1 / len(alphabet))
    for k in range(min(order, len(history)) + 1):
        context = history[len(history) - k :]
        seen = Counter(t[i] for t in training for i in range(k, len(t)) if t[i - k : i] == context)
        if seen:
            p = (np.array([seen[s] for s in alphabet]) + len(seen) * p) / (seen.total() + len(seen))
    return p


@given(
    st.lists(st.lists(st.integers(60, 62), min_size=1, max_size=25), min_size=2, max_size=4),
    st.integers(0, 5),
)
def test_held_out_counts_equal_a_fresh_scan(book, order):
    options = mg.PPMSettings(
        "long", long=mg.PPM(order=order, exclusion=False), alphabet=(60, 61, 62), keep_duplicates=True
    )
    table = mg.surprisal(melodies(book), folds=len(book), predictor=options, distributions=True)
    expected = [interpolated_c(book[:n] + book[n + 1 :], t[:i], order, (60, 61, 62)) for n, t in enumerate(book) for i in range(len(t))]  # fmt: skip
    assert table["distribution"].to_numpy()[:, 60:63] == pytest.approx(np.array(expected))


@pytest.mark.parametrize("options", PREDICTORS)
@pytest.mark.parametrize("kept", [0, 1, 17])
def test_later_pitches_change_no_earlier_value(kinder, options, kept):
    corpus = kinder[:20]
    pitch = corpus.notes["pitch"].copy()
    pitch[kept : corpus.notes.offsets[1]] = np.random.default_rng(0).integers(
        30, 100, corpus.notes.offsets[1] - kept
    )
    for source in ({"folds": 4}, {"train": kinder[20:60]}):
        first, second = (
            mg.surprisal(c, distributions=True, **source, **options)
            for c in (corpus, with_pitches(corpus, pitch))
        )
        assert first["distribution"][: kept + 1].equals(second["distribution"][: kept + 1])
        p = second["distribution"].to_numpy()
        assert p.sum(axis=1) == pytest.approx(1)
        assert second["entropy"].to_numpy() == pytest.approx(entropy(p, base=2, axis=1))
        assert second["information"].to_numpy() == pytest.approx(-np.log2(p[np.arange(len(p)), pitch]))
        assert second["information"].is_finite().all()


def test_given_pitch_sees_no_rhythm_or_key(kinder):
    model = mg.train_predictor(kinder[:30], given="pitch")
    first, second = abc("C D2 E/ F | G"), abc("C3 D E F2 G", "M:3/8\nL:1/8\nK:Am")
    assert mg.surprisal(first, model=model)["information"].equals(
        mg.surprisal(second, model=model)["information"]
    )


@pytest.mark.parametrize("options", PREDICTORS)
def test_a_training_piece_is_left_out_for_itself(kinder, options, caplog):
    inside = mg.surprisal(kinder[3], train=kinder[:30], **options)
    assert "also in the training set" in caplog.text
    assert inside.equals(mg.surprisal(kinder[3], train=kinder[np.delete(np.arange(30), 3)], **options))


@pytest.mark.parametrize("options", PREDICTORS)
def test_models_batches_and_jobs_change_nothing(kinder, options, tmp_path):
    mg.save_predictor(mg.train_predictor(kinder[:40], **options), tmp_path / "model")
    model, test = mg.load_predictor(tmp_path / "model"), kinder[40:44]
    together = mg.surprisal(test, train=kinder[:40], **options)
    assert together.equals(pl.concat(mg.surprisal(test[i], model=model) for i in range(4)))
    assert mg.surprisal(kinder[:30], folds=3, jobs=1, **options).equals(
        mg.surprisal(kinder[:30], folds=3, jobs=2, **options)
    )


def test_the_mixture_beats_ppm_and_idyoms_figure(kinder):
    ppm, pitch, everything = (
        mg.surprisal(kinder, folds=10, **options)["information"].mean() for options in PREDICTORS
    )
    assert ppm == pytest.approx(2.102, abs=0.05)  # IDyOM on the kern edition of these songs
    assert everything < pitch < ppm - 0.2


def test_onsets_and_idyom_columns(cli):
    table = cli(
        "surprisal",
        "corpus:kinder",
        "--folds",
        3,
        "--predictor",
        "ppm",
        "--target",
        "both",
        "--idyom",
        "-o",
        "-",
    ).table()
    assert table.select("melody.name", "note.id", "melody.id").row(0) == ("kinder0#1", 1, 1)
    parts = table["cpitch.information.content"] + table["onset.information.content"]
    assert table["information.content"].to_numpy() == pytest.approx(parts.to_numpy())


def test_bad_models(cli, tmp_path):
    whole = (CASES.parent / "stored" / "surprisal-v1.model").read_bytes()
    (tmp_path / "cut").write_bytes(whole[: len(whole) // 2])
    write_archive(tmp_path / "newer", "surprisal", 99, {}, {})
    for name, words in (("cut", "damaged"), ("newer", "newer melograph"), ("none", "No such file")):
        run = cli("surprisal", "corpus:kinder", "--model", tmp_path / name)
        assert (run.status, words in run.err) == (1, True)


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
