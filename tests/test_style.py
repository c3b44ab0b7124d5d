from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.stats import binomtest
from scores import melodies, tunebooks
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import melograph as mg
from melograph.style.figures import describe
from melograph.style.weighting import Counts


def two_styles(count=20):
    """Random tunes, of which the second half leap tritones from their third bar on."""
    tunes = np.random.default_rng(0).choice([60, 62, 64, 65], (2 * count, 16))
    tunes[count:, 8:14] = [60, 66, 60, 66, 60, 66]
    frame = pl.DataFrame(
        {
            "piece": np.arange(tunes.size) // 16,
            "pitch": tunes.ravel(),
            "bar": np.arange(tunes.size) % 16 // 4 + 1,
        }
    )
    return mg.from_frame(frame).with_columns(label=pl.Series(["plain"] * count + ["leaping"] * count))


@given(tunebooks)
def test_figures_are_counted_as_a_scan_counts_them(book):
    counts = Counts.of(melodies(book), "pitch")
    for tune, row in zip(book, counts.matrix.toarray(), strict=True):
        found = {figure: n for (view, figure), n in zip(map(describe, counts.keys.tolist()), row, strict=True) if n and view == "intervals"}  # fmt: skip
        steps = [f"{step:+d}" for step in np.diff(tune)]
        runs = [" ".join(steps[i : i + k]) for k in range(1, 6) for i in range(len(steps) - k + 1)]
        assert found == {run: runs.count(run) for run in runs}


@given(st.integers(-11, 11), st.sampled_from([1, 2, 3]))
def test_transposition_and_tempo_change_no_feature(six, shift, stretch):
    corpus = six[::120]
    notes = corpus.notes
    moved = notes.replace(
        pitch=notes["pitch"] + shift, onset=notes["onset"] * stretch, duration=notes["duration"] * stretch
    )
    first, second = (Counts.of(one, "full") for one in (corpus, replace(corpus, notes=moved)))
    assert np.array_equal(first.keys, second.keys)
    assert (first.matrix != second.matrix).nnz == 0


def test_scikit_learn_takes_them():
    check_estimator(mg.StyleClassifier())
    corpus = two_styles()
    pipeline = make_pipeline(mg.StyleFeatures("pitch"), mg.StyleClassifier())
    assert cross_val_score(pipeline, corpus, corpus.pieces["label"].to_numpy(), cv=2).mean() > 0.9


def test_six_styles_and_the_shuffled_control(six):
    result = mg.classify(six)
    assert result.accuracy >= 0.95
    assert result.baselines["majority"] == 200 / 952
    assert result.table.group_by("group").agg(pl.col("fold").n_unique())["fold"].max() == 1
    shuffled = six[::2].with_columns(label=six.pieces["label"][::2].shuffle(seed=0))
    assert mg.classify(shuffled, features="pitch").accuracy < 0.27


def test_copies_and_movements_cannot_flatter():
    rng = np.random.default_rng(0)
    tunes = rng.integers(55, 75, (30, 40))
    copies = [np.where(rng.random(40) < 0.03, 60, tune) + shift for shift in (0, 2, 5) for tune in tunes]
    corpus = melodies([copy.tolist() for copy in copies]).with_columns(label=pl.Series(["a", "b"] * 45))
    assert mg.classify(corpus, split="random").accuracy > 0.9
    assert mg.classify(corpus).accuracy < 0.75
    works = melodies(rng.integers(55, 75, (40, 40)).tolist()).with_columns(
        work=pl.Series([str(i // 4) for i in range(40)]), label=pl.Series(["a", "b"] * 20)
    )
    assert mg.classify(works).table["fold"].to_numpy().reshape(10, 4).std(axis=1).max() == 0


def test_the_interval_is_binomial_for_unrelated_pieces(kinder):
    result = mg.classify(
        kinder.with_columns(label=pl.Series(["a", "b", "c"] * 71)), features="first-order", split="random"
    )
    assert result.interval == pytest.approx(binomtest(round(213 * result.accuracy), 213).proportion_ci())


def test_a_saved_model_attributes_and_explains(tmp_path, caplog):
    corpus = two_styles()
    mg.train_style(corpus[1:-1], features="pitch").save(tmp_path / "model")
    model = mg.StyleModel.load(tmp_path / "model")
    table = model.predict(mg.Corpus.concat([corpus[[0, -1]], melodies([[40, 81, 33, 70, 52, 90] * 3, [60]])]))
    assert table["predicted"][[0, 1, 3]].to_list() == ["plain", "leaping", None]
    assert table["unfamiliar"].to_list() == [False, False, True, None]
    assert "resemble none" in caplog.text
    assert model.markers(50).filter(label="leaping", figure="+6 -6", view="intervals")["share"].to_list() == [
        1
    ]
    assert model.explain(corpus[-1], 200).filter(figure="+6 -6", view="intervals")["bars"].to_list() == [[3]]


def test_similar_finds_a_transposed_variant(kinder):
    tune = (kinder[50].notes["pitch"] + 3).tolist()
    found = mg.similar(melodies([tune, tune[:-4]]), kinder, count=1)
    assert found["piece"].to_list() == [kinder.pieces["piece"][50]] * 2
    assert found["distance"][0] == 0 < found["distance"][1]


def test_kinship():
    corpus = melodies([[60, 62, 60, 62, 60], [60, 62, 64]], tonic=0).with_columns(label=pl.Series(["a", "b"]))
    assert mg.graph_distances(corpus)["b"][0] == pytest.approx(
        jensenshannon([1, 1, 0], [1, 0, 1], base=2), abs=1e-4
    )
    vectors = mg.StyleFeatures().fit_transform(two_styles()).toarray()
    first_axis = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)[0][:, 0]
    assert abs(np.corrcoef(mg.style_map(two_styles())["x"], first_axis)[0, 1]) == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(
    ("labels", "words"),
    [([None] * 40, "--model six"), (["a"] * 40, "only one label"), (["a"] * 37 + ["b"] * 3, "use --folds 3")],
)
def test_messages_say_what_to_do(labels, words):
    with pytest.raises(mg.MelographError, match=words):
        mg.classify(two_styles().with_columns(label=pl.Series(labels, dtype=pl.String)))
