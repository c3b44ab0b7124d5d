"""The style classifier: its features, its evaluation, its saved models and its options."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.spatial.distance import jensenshannon
from scipy.special import softmax
from scipy.stats import binomtest
from scores import melodies, tunebooks
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import melograph as mg
from melograph._util.errors import UsageError
from melograph.features import lines
from melograph.features.duplicates import duplicate_groups
from melograph.features.views import VIEWS, View
from melograph.features.views.view import Figures
from melograph.io.archive import read_archive, write_archive
from melograph.notices import collecting
from melograph.style.inputs import as_style_model
from melograph.style.linear import best_sharpness
from melograph.style.task import StyleTask
from melograph.style.weighting import Counts, Weighting

STORED = Path(__file__).parent / "stored"
VERSION_2 = STORED / "v2" / "style-full.model"


def labelled(tunes, labels=None):
    """Tunes of quarter notes in bars of four, with ids that sort as they are given."""
    rows = [
        (f"{number:03}", int(pitch), place // 4 + 1)
        for number, tune in enumerate(tunes)
        for place, pitch in enumerate(tune)
    ]
    corpus = mg.from_frame(pl.DataFrame(rows, ["piece", "pitch", "bar"], orient="row"))
    return corpus.with_columns(label=pl.Series(labels or [None] * len(corpus), dtype=pl.String))


def two_styles(count=20):
    """Random tunes, of which the second half leap tritones from their third bar on."""
    tunes = np.random.default_rng(0).choice([60, 62, 64, 65], (2 * count, 16))
    tunes[count:, 8:14] = [60, 66, 60, 66, 60, 66]
    return labelled(tunes, ["plain"] * count + ["leaping"] * count)


def figures_of(counts, piece, title):
    """One piece's counts of the figures with a title, by their words."""
    words = map(counts.features.describe, counts.keys.tolist())
    row = counts.matrix[[piece]].toarray()[0]
    return {
        figure: count for (view, figure), count in zip(words, row, strict=True) if count and view == title
    }


def groups_of(corpus):
    return duplicate_groups(lines.melodies(corpus)).tolist()


@pytest.fixture(scope="module")
def songs(kinder):
    """Songs under three labels that mean nothing, so that verdicts are close and any change shows."""
    return kinder[:30].with_columns(label=pl.Series(["a", "b", "c"] * 10))


@pytest.fixture(scope="module")
def model(songs):
    return mg.train_style(songs)


@pytest.fixture(scope="module")
def stored_pieces():
    return mg.read(STORED / "pieces.abc")


# Features


@given(tunebooks)
def test_figures_are_counted_as_a_scan_counts_them(book):
    counts = Counts.of(melodies(book), "pitch")
    for piece, tune in enumerate(book):
        steps = [f"{step:+d}" for step in np.diff(tune)]
        runs = [" ".join(steps[i : i + k]) for k in range(1, 6) for i in range(len(steps) - k + 1)]
        assert figures_of(counts, piece, "intervals") == Counter(runs)


def test_wide_leaps_count_as_two_octaves_and_every_part_is_heard():
    notes = pl.DataFrame({"part": [0, 0, 1, 1], "onset": [0, 1, 0, 1], "pitch": [60, 90, 48, 43]})
    counts = Counts.of(mg.from_frame(notes), "full")
    assert figures_of(counts, 0, "intervals") == {"+24": 1}
    assert figures_of(counts, 0, "intervals in every part") == {"+24": 1, "-5": 1}
    assert figures_of(counts, 0, "semitones over the bass") == {"0": 1, "11": 1, "0 11": 1}


@given(st.integers(-11, 11), st.sampled_from([1, 2, 3]))
@settings(max_examples=10)
def test_transposition_and_tempo_change_no_feature(six, shift, stretch):
    corpus = six[::120]
    notes = corpus.notes
    moved = notes.replace(
        pitch=notes["pitch"] + shift, onset=notes["onset"] * stretch, duration=notes["duration"] * stretch
    )
    first, second = (Counts.of(one, "full") for one in (corpus, replace(corpus, notes=moved)))
    assert np.array_equal(first.keys, second.keys)
    assert (first.matrix != second.matrix).nnz == 0


def test_first_order_features_are_the_graphs_table(songs):
    table = mg.graph(songs, preset="melody").tables().reshape(-1, 144)
    assert mg.StyleFeatures("first-order").fit_transform(songs).toarray() == pytest.approx(table)


def test_each_view_is_weighted_as_scikit_learns_tf_idf(songs):
    training = Counts.of(songs[:20], "full")
    weighting = Weighting.fit(training)
    holders = (training.matrix > 0).sum(axis=0)
    assert weighting.keys.tolist() == training.keys[holders >= 2].tolist()

    # Counted apart, so that these have columns of their own which must be matched by key.
    new = Counts.of(songs[20:], "full")
    by_key = dict(zip(new.keys.tolist(), new.matrix.toarray().T, strict=True))
    new_counts = np.column_stack([by_key.get(key, np.zeros(10)) for key in weighting.keys.tolist()])
    old_counts = training.matrix.toarray()[:, holders >= 2]
    titles = np.array([training.features.describe(key)[0] for key in weighting.keys.tolist()])
    vectors = weighting.vectors(new).toarray()
    for title in set(titles):
        peer = TfidfTransformer(sublinear_tf=True).fit(old_counts[:, titles == title])
        expected = peer.transform(new_counts[:, titles == title]).toarray()
        assert np.allclose(vectors[:, titles == title], expected, atol=1e-6)


def test_a_lone_piece_keeps_its_figures_and_other_features_are_refused(songs):
    counts = Counts.of(songs[0], "pitch")
    weighting = Weighting.fit(counts)
    assert weighting.keys.tolist() == counts.keys.tolist()
    with pytest.raises(UsageError, match="other features"):
        weighting.vectors(Counts.of(songs[0], "full"))


# The classifier


def test_scikit_learn_takes_them():
    check_estimator(mg.StyleClassifier())
    corpus = two_styles()
    pipeline = make_pipeline(mg.StyleFeatures("pitch"), mg.StyleClassifier())
    assert cross_val_score(pipeline, corpus, corpus.pieces["label"].to_numpy(), cv=2).mean() > 0.9


@pytest.mark.parametrize("n_labels", [2, 3])
def test_probabilities_are_calibrated(n_labels):
    """Labels are drawn from known probabilities, which raw scores understate."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(3000, n_labels))
    truth = softmax(2 * points, axis=1)
    labels = (rng.random(len(points))[:, None] > truth.cumsum(axis=1)).sum(axis=1)
    found = mg.StyleClassifier().fit(points, labels).predict_proba(points)
    assert np.abs(found - truth).mean() < 0.02


def test_a_few_right_answers_give_laplaces_probability():
    truth = np.array([0, 1, 2, 0])
    scores = np.eye(3)[truth]
    assert softmax(best_sharpness(scores, truth) * scores[0])[0] == pytest.approx(5 / 6, abs=1e-4)


def test_faint_scores_are_sharpened_only_so_far():
    assert best_sharpness(np.eye(2) / 1000, np.arange(2)) == pytest.approx(np.exp(4), rel=1e-3)


def test_every_piece_is_held_out_once_to_calibrate():
    """Of 90 pieces, all right, each is 91/92 sure."""
    labels = np.array([0, 0, 1] * 30)
    points = 2.0 * labels[:, None] - 1
    sureness = mg.StyleClassifier().fit(points, labels).predict_proba(points).max(axis=1)
    assert sureness == pytest.approx(np.full(90, 91 / 92), abs=0.005)


def test_the_temperature_is_found_on_groups_that_were_not_learned():
    """Noise in which every point comes thrice can be learned by heart, but predicts nothing."""
    rng = np.random.default_rng(0)
    points = np.repeat(rng.normal(size=(60, 200)), 3, axis=0)
    labels = np.repeat([0, 1] * 30, 3)
    fooled = mg.StyleClassifier().fit(points, labels)
    honest = mg.StyleClassifier().fit(points, labels, groups=np.arange(180) // 3)
    assert fooled.predict_proba(points).max(axis=1).mean() > 0.95
    assert honest.predict_proba(points).max(axis=1).mean() < 0.8


@pytest.mark.parametrize("penalty", [None, 0.01])
def test_the_fits_are_scikit_learns(penalty):
    points = np.random.default_rng(0).normal(size=(9, 2)) + 1
    labels = np.array([0, 0, 1, 0, 0, 1, 0, 0, 0])
    ours = mg.StyleClassifier(C=penalty, logistic=True).fit(points, labels)
    peer = LogisticRegression(C=penalty or 1).fit(points, labels)
    assert ours.predict_proba(points) == pytest.approx(peer.predict_proba(points))

    # With one group to a label nothing can be held out, so the scores stay those of least squares.
    ours = mg.StyleClassifier(C=penalty).fit(points, labels, groups=labels)
    constant = np.full((9, 1), np.sqrt((points**2).sum(axis=1).mean()))
    with_constant = np.hstack((points, constant))
    peer = RidgeClassifier(0.5 / (penalty or 0.1), fit_intercept=False, class_weight="balanced")
    log_odds = np.diff(np.log(ours.predict_proba(points))).ravel()
    assert log_odds == pytest.approx(peer.fit(with_constant, labels).decision_function(with_constant))


def test_many_pieces_get_scikit_learn_s_svm(monkeypatch):
    monkeypatch.setattr("melograph.style.linear._MOST_SOLVED_EXACTLY", 0)
    monkeypatch.setattr("melograph.style.linear._PASSES", 200)
    points = np.random.default_rng(0).normal(size=(30, 5))
    labels = np.arange(30) % 3
    ours = mg.StyleClassifier(C=0.1).fit(points, labels, groups=labels)
    peer = LinearSVC(C=0.1, fit_intercept=False, tol=1e-8).fit(points, labels)
    assert ours.coef_ == pytest.approx(peer.coef_, abs=1e-4)


def test_threads_train_the_same_model(songs, model):
    with ThreadPoolExecutor(4) as pool:
        for other in pool.map(mg.train_style, [songs] * 4):
            assert np.array_equal(other.coef, model.coef)


# Evaluation


def test_six_styles_and_the_shuffled_control(six):
    result = mg.classify(six)
    assert result.accuracy >= 0.95
    assert result.baselines["majority"] == 200 / 952
    assert result.table.group_by("group").agg(pl.col("fold").n_unique())["fold"].max() == 1
    shuffled = six[::2].with_columns(label=six.pieces["label"][::2].shuffle(seed=0))
    assert mg.classify(shuffled, features="pitch").accuracy < 0.27


def test_verdicts_and_baselines_are_those_of_plain_cross_validation(songs):
    result = mg.classify(songs, split="random")
    labels = songs.pieces["label"].to_numpy()
    folds = PredefinedSplit(result.table["fold"])
    assert result.table.group_by("fold", "label").len()["len"].to_list() == [2] * 15

    pipeline = make_pipeline(mg.StyleFeatures(), mg.StyleClassifier())
    expected = cross_val_predict(pipeline, songs, labels, cv=folds, method="predict_proba")
    assert result.table["probability"].to_numpy() == pytest.approx(expected.max(axis=1), abs=1e-4)
    assert result.table["predicted"].to_list() == ["abc"[best] for best in expected.argmax(axis=1)]

    tables = mg.graph(songs, preset="melody").tables().reshape(-1, 144)
    length = np.log(songs.notes.sizes) - 4.5
    for name, numbers in (("first-order", tables), ("length only", np.column_stack((length, length**2)))):
        guesses = cross_val_predict(LogisticRegression(), numbers, labels, cv=folds)
        assert result.baselines[name] == pytest.approx(np.mean(guesses == labels))


def test_length_alone_can_name_a_middling_label():
    rng = np.random.default_rng(0)
    tunes = [rng.integers(55, 75, length) for length in (12, 90, 700) * 10]
    result = mg.classify(labelled(tunes, ["a", "b", "c"] * 10), features="first-order", split="random")
    assert result.baselines["length only"] == 1
    assert result.baselines["majority"] == pytest.approx(1 / 3)


def test_the_seed_and_the_number_of_folds_decide_the_folds(songs):
    def folds(**options):
        return mg.classify(songs, features="first-order", folds=2, **options).table["fold"].to_list()

    assert set(folds()) == {0, 1}
    assert folds() == folds(seed=0) != folds(seed=1)


def test_copies_and_movements_cannot_flatter():
    rng = np.random.default_rng(0)
    tunes = rng.integers(55, 75, (30, 40))
    copies = [np.where(rng.random(40) < 0.03, 60, tune) + shift for shift in (0, 2, 5) for tune in tunes]
    corpus = labelled(copies, ["a", "b"] * 45)
    assert mg.classify(corpus, split="random").accuracy > 0.9
    grouped = mg.classify(corpus)
    assert grouped.accuracy < 0.75
    # Nor do copies make the probabilities sure, in the evaluation or in a model.
    assert grouped.table["probability"].mean() < 0.75
    assert mg.train_style(corpus).predict(corpus)["probability"].mean() < 0.95

    works = labelled(rng.integers(55, 75, (40, 40)), ["a", "b"] * 20)
    works = works.with_columns(work=pl.Series([str(i // 4) for i in range(40)]))
    assert mg.classify(works).table["fold"].to_numpy().reshape(10, 4).std(axis=1).max() == 0


def evaluation(is_right, groups):
    predicted = np.where(is_right, "a", "b")
    return mg.Evaluation(
        pl.DataFrame({"label": "a", "predicted": predicted, "group": groups}), {"majority": 1}
    )


def test_the_interval_counts_copies_once():
    is_right = np.arange(20) < 14
    binomial = pytest.approx(tuple(binomtest(14, 20).proportion_ci()))
    assert evaluation(is_right, np.arange(20)).interval == binomial
    assert evaluation(np.repeat(is_right, 3), np.arange(60) // 3).interval == binomial


def test_the_interval_is_never_narrowed():
    one_right_in_each_pair = evaluation(np.arange(20) % 2, np.arange(20) // 2)
    assert one_right_in_each_pair.interval == pytest.approx(tuple(binomtest(10, 20).proportion_ci()))
    assert repr(evaluation([True] * 10, np.arange(10))) == (
        f"Balanced accuracy 100.0% on 10 pieces. Accuracy 100.0% (95% interval {0.025**0.1:.1%} to 100.0%)."
    )


def test_recall_and_confusion():
    result = mg.Evaluation(pl.DataFrame({"label": list("bbbba"), "predicted": list("abbba")}), {})
    assert result.recall().to_dict(as_series=False) == {
        "label": ["a", "b"],
        "pieces": [1, 4],
        "recall": [1, 0.75],
    }
    assert result.confusion().to_dict(as_series=False) == {
        "true label": ["a", "b"],
        "a": [1, 0.25],
        "b": [0, 0.75],
    }
    assert (result.accuracy, result.balanced_accuracy) == (0.8, 0.875)


def test_short_and_unlabelled_pieces_are_left_out_and_change_nothing():
    tunes = np.random.default_rng(0).integers(55, 75, (8, 12)).tolist()
    corpus = labelled([[60, 62], tunes[0], [60], [60, 62, 64], *tunes[1:]], ["a", None, None, *"abababab"])
    with collecting() as notices:
        result = mg.classify(corpus, folds=2)
    assert [(notice.kind, notice.count) for notice in notices] == [("too few notes", 2), ("unlabelled", 1)]
    assert result.table.equals(mg.classify(corpus[3:], folds=2).table)


@pytest.mark.parametrize(
    ("labels", "work", "words"),
    [
        ([None] * 40, None, "no piece has a label.*`model=six`"),
        (["a"] * 40, None, "only one label, 'a'"),
        (
            ["a"] * 38 + ["b"] * 2,
            None,
            r"'b' has 2 piece\(s\), too few for 5 folds: use `folds=2` or add pieces",
        ),
        (
            ["b"] * 35 + ["a"] * 5,
            "opus",
            r"5 piece\(s\) but only 1 unrelated .*folds: use `split=random` or add",
        ),
    ],
)
def test_messages_say_what_to_do(labels, work, words):
    corpus = labelled(np.random.default_rng(0).integers(55, 75, (40, 12)), labels)
    corpus = corpus.with_columns(work=pl.Series([None] * 35 + [work] * 5, dtype=pl.String))
    with pytest.raises(mg.MelographError, match=words):
        mg.classify(corpus)


# Near-duplicates


def test_variants_excerpts_and_movements_are_grouped():
    rng = np.random.default_rng(0)
    # Moves are never 0, so a tune of 48 notes has 40 runs of eight intervals, and its first n notes have n - 8.
    tune, other, third = (np.tile([50, 70], 24) + rng.integers(0, 12, 48) for _ in range(3))
    assert groups_of(labelled([tune, other, np.repeat(tune, 2) + 5])) == [0, 1, 0]
    assert groups_of(labelled([tune, [*tune[:18], *other[18:] + 20]])) == [0, 0]
    assert groups_of(labelled([tune, [*tune[:17], *other[17:] + 20]])) == [0, 1]
    assert groups_of(labelled([tune, tune[:16]])) == [0, 0]
    assert groups_of(labelled([tune, tune[:15]])) == [0, 1]
    movements = labelled([tune, other, third]).with_columns(work=pl.Series(["op. 1", None, "op. 1"]))
    assert groups_of(movements) == [0, 1, 0]


def test_a_large_work_is_a_collection():
    corpus = labelled(np.random.default_rng(0).integers(40, 90, (31, 12))).with_columns(work=pl.lit("songs"))
    assert groups_of(corpus) == list(range(31))
    assert groups_of(corpus[:30]) == [0] * 30


# Models


def test_a_saved_model_attributes_and_explains(tmp_path, caplog):
    corpus = two_styles()
    mg.train_style(corpus[1:-1], features="pitch").save(tmp_path / "model")
    model = mg.StyleModel.load(tmp_path / "model")
    table = model.predict(mg.Corpus.concat([corpus[[0, -1]], melodies([[40, 81, 33, 70, 52, 90] * 3, [60]])]))
    assert table["predicted"][[0, 1, 3]].to_list() == ["plain", "leaping", None]
    assert table["unfamiliar"][2:].to_list() == [True, None]
    # Up to a tenth of a label's own are unfamiliar by design, so one piece proves nothing.
    assert model.predict(two_styles(100)[40:160])["unfamiliar"].mean() <= 0.15
    assert table["reason"].to_list() == [None, None, None, "too short: fewer than eight melody notes"]
    assert "resemble none" in caplog.text

    tritones = {"figure": "+6 -6", "view": "intervals"}
    marker = model.markers(50).filter(label="leaping", **tritones)
    assert marker.select("share", "share_elsewhere").rows() == [(1, 0)]
    assert model.explain(corpus[[0, -1]], 200).filter(**tritones).select("piece", "bars").rows() == [
        ("039", [3])
    ]


def test_a_model_is_the_pipeline_of_its_estimators(songs, kinder):
    unrelated = songs[np.unique(groups_of(songs), return_index=True)[1]]
    pipeline = make_pipeline(mg.StyleFeatures(), mg.StyleClassifier()).fit(
        unrelated, unrelated.pieces["label"]
    )
    table = mg.train_style(unrelated).predict(kinder[40:50])
    expected = pipeline.predict_proba(kinder[40:50])[~table["unfamiliar"]]
    table = table.filter(~pl.col("unfamiliar"))
    assert table.height > 3
    assert table.select("p_a", "p_b", "p_c").to_numpy() == pytest.approx(expected, abs=1e-4)
    assert table["probability"].to_numpy() == pytest.approx(expected.max(axis=1), abs=1e-4)


def test_reasons_are_the_terms_of_the_log_odds(model, kinder):
    pieces = kinder[40:50][~model.predict(kinder[40:50])["unfamiliar"].to_numpy()][:3]
    vectors = model.weighting.vectors(Counts.of(pieces, "full")).toarray()
    reasons = model.explain(pieces, 10_000)
    for vector, verdict in zip(vectors, model.predict(pieces).iter_rows(named=True), strict=True):
        first, second, _ = sorted(range(3), key=lambda place: -verdict[f"p_{'abc'[place]}"])
        terms = vector * (model.coef[first] - model.coef[second])
        own = reasons.filter(piece=verdict["piece"])
        assert own.select("predicted", "against").unique().rows() == [("abc"[first], "abc"[second])]
        assert own["weight"].to_list() == pytest.approx(sorted(terms[terms > 0], reverse=True))
    assert model.explain(pieces).height == 30


def test_markers_give_the_shares_of_pieces_that_have_them(songs, model):
    counts = Counts.of(songs, "full")
    column_of = {counts.features.describe(key): column for column, key in enumerate(counts.keys.tolist())}
    has_figure = counts.matrix.toarray() > 0
    markers = model.markers()
    assert markers["label"].to_list() == sorted("abc" * 10)
    for label, view, figure, _, share, share_elsewhere in markers.rows():
        holders = has_figure[:, column_of[view, figure]]
        is_own = songs.pieces["label"].to_numpy() == label
        assert (share, share_elsewhere) == pytest.approx(
            (holders[is_own].mean(), holders[~is_own].mean()), abs=1e-3
        )
    strength = markers.filter(label="b").select(
        pl.col("weight") * (pl.col("share") - pl.col("share_elsewhere"))
    )
    assert strength.to_series().is_sorted(descending=True)


def test_a_performance_is_explained_in_seconds():
    corpus = two_styles()
    played = corpus[-1].with_columns(barred=pl.lit(False))
    reasons = mg.train_style(corpus).explain(played, 200).filter(figure="+6 -6", view="intervals")
    # Its ninth and eleventh notes, at 120 quarter notes a minute.
    assert reasons.select("bars", "seconds").rows() == [(None, [4, 5])]


def test_a_version_2_model_keeps_its_verdicts_and_reasons(stored_pieces):
    pinned = json.loads(VERSION_2.with_suffix(".json").read_text())
    model = mg.StyleModel.load(VERSION_2)
    verdicts = model.predict(stored_pieces)
    for label, probabilities in pinned["probabilities"].items():
        assert verdicts[f"p_{label}"].to_list() == pytest.approx(probabilities, abs=1e-6)
    assert verdicts["unfamiliar"].to_list() == pinned["unfamiliar"]
    reasons = model.explain(stored_pieces, 3).select("view", "figure", "bars")
    assert [list(row) for row in reasons.rows()] == pinned["reasons"]
    assert [list(row) for row in model.markers(3).select("label", "view", "figure").rows()] == pinned[
        "markers"
    ]


@pytest.mark.parametrize("name", ["full", "pitch", "first-order"])
def test_a_version_1_model_can_be_saved_again(name, stored_pieces, tmp_path):
    old = mg.StyleModel.load(STORED / f"style-v1-{name}.model")
    old.save(tmp_path / "model")
    again = mg.StyleModel.load(tmp_path / "model")
    assert again.features == name
    assert again.predict(stored_pieces).equals(old.predict(stored_pieces))


@pytest.fixture
def add_view():
    """Registers a view before all the others, which renumbers them, for one test."""
    before = dict(VIEWS)

    def add(view):
        VIEWS.clear()
        VIEWS.update({view.name: view} | before)

    yield add
    VIEWS.clear()
    VIEWS.update(before)


def pitch_view(n_values, lengths, pitch_only=True):
    """Semitones above middle C, counted down from the top of an alphabet of any size."""
    return View(
        name="made-up",
        meaning="",
        values=lambda lines: n_values - 1 - (lines.pitch - 60),
        alphabet=range(n_values),
        pitch_only=pitch_only,
        figures=Figures("made up", lengths),
    )


def test_a_further_view_changes_no_saved_model(add_view, stored_pieces):
    paths = [VERSION_2, STORED / "style-v1-full.model", STORED / "style-v1-pitch.model"]

    def results():
        models = map(mg.StyleModel.load, paths)
        return [
            (model.predict(stored_pieces).rows(), model.explain(stored_pieces).rows()) for model in models
        ]

    before = results()
    add_view(pitch_view(12, (1, 2)))
    assert results() == before


@pytest.mark.parametrize(("n_values", "length"), [(12, 2), (1000, 4), (12, 6)])
def test_a_further_view_reaches_a_new_model(add_view, n_values, length, tmp_path):
    add_view(pitch_view(n_values, (length,)))
    corpus = two_styles()
    mg.train_style(corpus, features="pitch").save(tmp_path / "model")
    figure = " ".join([str(n_values - 1), str(n_values - 7)] * (length // 2))
    reasons = mg.StyleModel.load(tmp_path / "model").explain(corpus[-1], 1000)
    assert reasons.filter(view="made up", figure=figure)["bars"].list.first().to_list() == [3]

    add_view(pitch_view(n_values + 1, (length,)))
    with pytest.raises(mg.MelographError, match="'made-up' has other values"):
        mg.StyleModel.load(tmp_path / "model")
    del VIEWS["made-up"]
    with pytest.raises(mg.MelographError, match="the view 'made-up', which this release lacks"):
        mg.StyleModel.load(tmp_path / "model")


def test_a_view_of_more_than_pitches_is_only_in_the_full_features(add_view):
    add_view(pitch_view(12, (1,), pitch_only=False))
    assert figures_of(Counts.of(labelled([[60]]), "full"), 0, "made up") == {"11": 1}
    assert figures_of(Counts.of(labelled([[60]]), "pitch"), 0, "made up") == {}


@pytest.mark.parametrize(
    ("n_values", "length", "words"),
    [(257, 5, "cannot count runs of 5 of the 257"), (3, 1, "outside its alphabet")],
)
def test_a_view_that_cannot_be_counted_is_named(add_view, n_values, length, words):
    add_view(pitch_view(n_values, (length,)))
    with pytest.raises(mg.MelographError, match=words):
        mg.train_style(two_styles())


@pytest.mark.parametrize("part", ["coef", "intercept", "shares", "pair_bits", "rarity", "keys", "blocks"])
def test_a_model_with_a_part_cut_short_is_refused(part, tmp_path):
    with read_archive(VERSION_2, "style", 2) as (header, arrays):
        holder = header if part == "blocks" else arrays
        holder[part] = holder[part][:-5]
    write_archive(tmp_path / "model", "style", 2, header, arrays)
    with pytest.raises(mg.MelographError, match="damaged"):
        mg.StyleModel.load(tmp_path / "model")


# Kinship


def test_similar_finds_a_transposed_variant(kinder):
    tune = (kinder[50].notes["pitch"] + 3).tolist()
    found = mg.similar(melodies([tune, tune[:-4]]), kinder, count=1)
    assert found["piece"].to_list() == [kinder.pieces["piece"][50]] * 2
    assert found["distance"][0] == 0 < found["distance"][1]


def test_kinship():
    corpus = melodies([[60, 62, 60, 62, 60], [60, 62, 64]], tonic=0).with_columns(label=pl.Series(["a", "b"]))
    expected = jensenshannon([1, 1, 0], [1, 0, 1], base=2)
    assert mg.graph_distances(corpus)["b"][0] == pytest.approx(expected, abs=1e-4)

    vectors = mg.StyleFeatures().fit_transform(two_styles()).toarray()
    first_axis = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[0][:, 0]
    assert abs(np.corrcoef(mg.style_map(two_styles())["x"], first_axis)[0, 1]) == pytest.approx(1, abs=1e-3)
    assert mg.style_map(labelled([[60, 62, 64, 60]] * 3)).select("x", "y").rows() == [(0, 0)] * 3


@pytest.mark.parametrize(
    "confusion",
    [
        pl.DataFrame({"true label": ["a", "b"], "a": [0.75, 0.0], "b": [0.25, 1.0]}),
        pd.DataFrame({"a": [0.75, 0], "b": [0.25, 1]}, index=["a", "b"]),
        pd.crosstab(pd.Series(list("aaaab"), name="label"), pd.Series(list("aaabb"))),
    ],
)
def test_confusion_distances_from_shares_or_counts(confusion):
    assert mg.confusion_distances(confusion).rows() == [("a", 0, 0.5), ("b", 0.5, 0)]


# The order of the inputs


@given(st.permutations(range(30)))
@settings(max_examples=3)
def test_the_order_of_the_pieces_changes_nothing(songs, model, order):
    shuffled = songs[order]
    retrained = mg.train_style(shuffled)
    assert np.array_equal(retrained.coef, model.coef)
    assert retrained.markers().equals(model.markers())
    assert retrained.predict(shuffled).equals(model.predict(songs)[order])
    by_piece = {"by": "piece", "maintain_order": True}
    assert retrained.explain(shuffled).sort(**by_piece).equals(model.explain(songs).sort(**by_piece))

    result = mg.classify(songs, folds=2)
    again = mg.classify(shuffled, folds=2)
    assert again.table.equals(result.table[order])
    assert again.baselines == result.baselines
    assert mg.style_map(shuffled).equals(mg.style_map(songs)[order])


@given(st.permutations(range(40)))
@settings(max_examples=10)
def test_order_decides_neither_ties_nor_groups(order):
    """Tunes with one opening, more of them than are compared, of which only the short ones are near enough."""
    rng = np.random.default_rng(0)
    opening = [60, 62, 64, 65, 67, 69, 71, 72, 71, 69, 67, 65]
    corpus = labelled([[*opening, *rng.integers(30, 60, 40 if piece % 13 else 2)] for piece in range(40)])
    assert groups_of(corpus[order]) == np.array(groups_of(corpus))[order].tolist()

    copies = labelled([opening] * 40)
    assert mg.similar(copies[5], copies[order], count=2)["piece"].to_list() == ["000", "001"]


# Inputs and options


def test_paths_and_tables_stand_for_a_corpus(model, stored_pieces):
    path = STORED / "pieces.abc"
    assert model.predict(path).equals(model.predict(stored_pieces))
    assert mg.similar(path, path).equals(mg.similar(stored_pieces, stored_pieces))
    corpus = two_styles(4)
    table = pd.DataFrame(corpus.table().select("piece", "label", "pitch", "onset").to_dict(as_series=False))
    assert (
        mg.classify(table, folds=2, split="random").accuracy
        == mg.classify(corpus, folds=2, split="random").accuracy
    )


def test_an_empty_corpus_gets_a_clear_error(songs, model):
    functions = [mg.classify, mg.train_style, mg.style_map, mg.graph_distances, model.predict, model.explain]
    for function in [*functions, mg.StyleFeatures().fit, lambda empty: mg.similar(songs, empty)]:
        with pytest.raises(mg.MelographError, match="no pieces"):
            function(songs[:0])
    with pytest.raises(mg.MelographError, match="no piece has a label"):
        mg.graph_distances(labelled([[60, 62]]))
    with pytest.raises(mg.MelographError, match="no rows"):
        mg.confusion_distances(pl.DataFrame())


def test_values_that_cannot_work_are_refused(songs, model):
    for call, words in (
        (lambda: mg.classify(songs, folds=1), "`folds` must be at least 2"),
        (lambda: mg.classify(songs, split="none"), "unknown split"),
        (lambda: mg.style_map(songs, features="all"), "unknown features"),
        (lambda: mg.similar(songs, songs, features="all"), "unknown features"),
        (lambda: model.markers(0), "`count` must be at least 1"),
        (lambda: model.explain(songs, 0), "`count` must be at least 1"),
        (lambda: as_style_model(model, "pitch"), "`features=pitch` does not fit"),
        (lambda: as_style_model(songs), "takes a style model"),
    ):
        with pytest.raises(UsageError, match=words):
            call()


def test_six_names_the_built_in_model_unless_a_file_has_that_name(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("melograph.style.inputs.six_styles", lambda features: f"fitted on {features}")
    assert as_style_model("six") == "fitted on full"
    assert as_style_model("corpus:six", "pitch") == "fitted on pitch"
    model.save("six")
    assert as_style_model("six", "full").labels == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("options", "refused"),
    [
        ("--model six --split random", "--split"),
        ("--model six --folds 5", "--folds"),
        ("--model six --save new.model", "--save"),
        ("--model six --why --label-from genre", "--label-from"),
        ("--why --split grouped", "--split"),
        ("--why --folds 3", "--folds"),
        ("--model SAVED --features pitch", "--features"),
    ],
)
def test_an_option_with_no_effect_is_refused_before_reading(cli, options, refused):
    words = [VERSION_2 if word == "SAVED" else word for word in options.split()]
    run = cli("classify", "no-such-folder", *words)
    assert run.status == 2
    assert refused in run.err


def test_only_a_saved_models_plain_verdicts_are_streamed():
    assert StyleTask(model=VERSION_2, features="full").can_stream("a scheduler")
    others = [
        {"model": VERSION_2, **option} for option in ({"why": True}, {"first": 8}, {"label_from": "genre"})
    ]
    for options in [{}, {"model": "six"}, *others]:
        assert not StyleTask(**options).can_stream()
        with pytest.raises(UsageError, match="`scheduler` needs a saved `model`"):
            StyleTask(**options).can_stream("a scheduler")


def test_every_option_of_a_task_has_its_effect(songs, tmp_path):
    corpus = songs.with_columns(half=pl.Series(["x", "y"] * 15))
    prepared = mg.openings(corpus.labelled_by("half"), 12)
    shared = {"features": "pitch", "first": 12, "label_from": "half"}
    folding = {"split": "random", "folds": 3, "seed": 1}

    result = StyleTask(save=tmp_path / "model", **shared, **folding).run(corpus)
    assert result.table.equals(mg.classify(prepared, features="pitch", **folding).table)
    expected = mg.train_style(prepared, features="pitch")
    assert StyleTask(why=True, **shared).run(corpus).table.equals(expected.markers(corpus=prepared))
    assert StyleTask(model=tmp_path / "model", **shared).run(corpus).table.equals(expected.predict(prepared))
    assert StyleTask(model=expected, why=True, first=12).run(corpus).table.equals(expected.explain(prepared))


def test_a_version_3_model_keeps_its_verdicts(stored_pieces):
    pinned = pl.read_json(STORED / "v3/style-full.json")
    verdicts = mg.StyleModel.load(STORED / "v3/style-full.model").predict(stored_pieces)
    assert_frame_equal(verdicts.select(pinned.columns), pinned, check_dtypes=False, abs_tol=1e-4)
