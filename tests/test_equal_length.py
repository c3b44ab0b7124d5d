"""Measures in windows of one length, the units of a comparison, and the course of the average piece."""

import base64
import gzip
import json
import re
from dataclasses import replace
from itertools import groupby

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy import stats
from scores import abc, edges, melodies, tunebooks, write_files

import melograph as mg
from melograph.features.duplicates import duplicate_groups
from melograph.features.lines import melodies as melody_lines
from melograph.measures.catalogue import MAIN_MEASURES
from melograph.measures.equal_length import EqualWindows
from melograph.notices import collecting


def walks(lengths, seed=0, notes=10, **facts):
    """Tunes of one random process, whatever their length."""
    rng = np.random.default_rng(seed)
    tunes = mg.Sequences.from_lists(
        [(np.cumsum(rng.choice([-2, -1, 1, 3], n)) % notes).tolist() for n in lengths]
    )
    return replace(tunes, pieces=tunes.pieces.with_columns(pl.Series(name, v) for name, v in facts.items()))


@given(tunebooks, st.integers(3, 9))
def test_a_piece_is_the_mean_of_its_windows(tunes, length):
    table = mg.analyze(melodies(tunes), match_length=length)
    for tune, row in zip(tunes, table.iter_rows(named=True), strict=True):
        notes = [pitch for pitch, _ in groupby(tune)]
        slack = len(notes) - length
        if slack < 0:
            assert (row["entropy"], row["reason"]) == (None, f"too short: no line of {length} notes")
            continue
        # The fewest evenly spaced windows that overlap by half.
        gaps = int(np.ceil(slack / (length / 2)))
        starts = [place * slack // max(gaps, 1) for place in range(gaps + 1)]
        windows = mg.analyze(mg.Sequences.from_lists([notes[start : start + length] for start in starts]))
        assert row["transitions"] == length - 1
        assert [row[name] for name in MAIN_MEASURES] == pytest.approx(
            windows[list(MAIN_MEASURES)].mean().row(0)
        )


def test_windows_keep_to_one_voice():
    duet = abc("V:1\ncdcd|cdcd|\nV:2\nCEGC|EGCE|")
    row = mg.analyze(duet, match_length=8).row(0, named=True)
    assert (row["nodes"], row["entropy"]) == ((2 + 3) / 2, 0)


def test_chords_do_not_multiply_the_transitions_of_a_window():
    chords = abc("[CEG] [DFA] [B,DG] [CEGc]|" * 12)
    assert mg.analyze(chords, match_length=16)["transitions"].to_list() == [15]
    windows = EqualWindows.of(mg.to_sequences(chords, preset="network"), 16)
    pooled = windows.graphs(slice(0, len(windows.starts))).pooled(None)
    assert set(edges(pooled)) <= set(edges(mg.graph(chords)))
    assert set(pooled.node_names()) == set(chords.table()["pitch"])


def test_the_end_of_a_piece_counts():
    plain, rich = [60, 62] * 30, [60, 62] * 25 + [60, 64, 62, 60, 62, 64, 60, 64, 62, 60]
    entropy = mg.analyze(melodies([plain, rich]), match_length=10)["entropy"]
    assert entropy[0] == 0 < entropy[1]


def test_a_batch_equals_its_pieces_on_any_number_of_threads(six):
    corpus = six[::60]
    options = {"match_length": 12, "nulls": 3, "structure": True}
    whole = mg.analyze(corpus, jobs=2, **options)
    assert whole.columns == mg.analyze(corpus, nulls=3, structure=True).columns
    assert_frame_equal(whole, pl.concat(mg.analyze(corpus[n], jobs=1, **options) for n in range(len(corpus))))


def test_transposing_or_renaming_changes_no_value():
    chords = abc("[CEG] [DFA] [B,DG] [CEGc] E F|" * 9)
    moved = replace(chords, notes=chords.notes.replace(pitch=chords.notes["pitch"] + 5))
    tables = [mg.analyze(one, match_length=12) for one in (chords, moved.with_columns(piece=pl.lit("other")))]
    assert_frame_equal(*(table.drop("piece") for table in tables))


@pytest.mark.parametrize(
    ("lengths", "labels", "length"),
    [
        ([5] + [100] * 11, "a" * 12, 24),
        ([18] * 6 + [100] * 6, "a" * 12, 16),
        ([14] * 10 + [100] * 90, "a" * 10 + "b" * 90, 12),
        ([14] * 3 + [100] * 90, "a" * 3 + "b" * 90, 24),
    ],
)
def test_the_default_length_is_one_that_most_pieces_fill(lengths, labels, length):
    assert mg.compare(walks(lengths, label=list(labels)), match_length=True).length == length


@pytest.mark.parametrize("name", ["essen", "palestrina"])
def test_halving_real_pieces_hardly_moves_the_measures(name, six):
    whole = six.where(f"label={name}")
    middle = np.maximum.reduceat(whole.notes["onset"], whole.notes.offsets[:-1])[whole.notes.owners] // 2
    early = whole.notes["onset"] <= middle
    cuts = mg.Corpus.concat([whole, *(replace(whole, notes=whole.notes.filter(m)) for m in (early, ~early))])
    shifts = {}
    for matched in (False, True):
        values = (
            mg.analyze(cuts, match_length=matched)[list(MAIN_MEASURES)].to_numpy().reshape(3, len(whole), -1)
        )
        shifts[matched] = np.abs(
            np.nanmean(values[1:] - values[0], axis=(0, 1)) / np.nanstd(values[0], axis=0)
        )
    assert shifts[True].max() < 0.15 < 0.5 < shifts[False].max()
    assert np.isfinite(values[..., 0]).mean() > 0.8


def test_overlapping_windows_do_not_make_their_nulls_too_narrow():
    # Among so few notes, each equally likely, the windows are much like their nulls.
    rng = np.random.default_rng(0)
    tunes = mg.Sequences.from_lists([rng.integers(0, 8, 60).tolist() for _ in range(100)])
    z = mg.analyze(tunes, match_length=24, nulls=40, null_models=["rewired"])["clustering_rewired_z"]
    assert z.std() < 1.1


def test_labels_that_differ_only_in_length_get_no_verdict():
    result = mg.compare(walks([40] * 30 + [400] * 30, label=["short"] * 30 + ["long"] * 30))
    entropy = result.effects.row(0, named=True)
    assert entropy["p_holm"] < 1e-6
    assert result.effects["p_holm_equal"].min() > 0.05
    assert "may be chance" in result.findings[0]
    assert result.findings[-1].startswith("The labels differ in length")


def test_labels_of_one_length_are_not_told_that_it_is_length():
    tunes = walks(list(range(30, 330, 10)) * 2, label=["a"] * 30 + ["b"] * 30)
    result = mg.compare(tunes)
    assert result.length_p == 1
    assert result.findings[-1].startswith("The labels do not differ in length")


def test_both_ways_to_equal_length_agree(kinder):
    corpus = kinder[:40].with_columns(label=pl.Series(list("ab") * 20))
    both, alone = mg.compare(corpus), mg.compare(corpus, match_length=True)
    assert both.effects["p_holm_equal"].to_list() == alone.effects["p_holm"].to_list()
    table = mg.analyze(corpus, match_length=True).drop_nulls("entropy")
    groups = [table.filter(label=label)["entropy"] for label in "ab"]
    expected = stats.ttest_ind(*groups, equal_var=False)
    found = alone.effects.row(0, named=True)
    assert (found["p"], found["ci_low"]) == pytest.approx(
        (expected.pvalue, expected.confidence_interval().low)
    )


def test_the_report_says_what_compare_says(tmp_path, kinder):
    corpus = kinder[:12].with_columns(label=pl.Series(list("ab") * 6))
    mg.write_report(corpus, tmp_path / "page.html", nulls=2)
    page = (tmp_path / "page.html").read_text("utf-8").replace("&lt;", "<")
    assert all(finding in page for finding in mg.compare(corpus).findings)
    packed = re.search(r"H4sI[\w+/=]+", page)[0]
    assert "entropy_equal" in json.loads(gzip.decompress(base64.b64decode(packed)))["csv"]


def composed(composers, labels, values, **more):
    columns = {"composer": composers, "label": labels, "value": values, "transitions": 9, **more}
    return pl.DataFrame(columns).with_row_index("piece")


def test_a_prolific_composer_counts_once():
    names = ["A"] * 50 + ["B", "C", "D", "E", "F"]
    table = composed(names, ["x"] * 52 + ["y"] * 3, [9.0] * 50 + [1, 2, 1, 3, 2])
    result = mg.compare_table(table, "value", length=24)
    assert result.summary.select("mean", "unit", "units").rows() == [(4, "composer", 3), (2, "composer", 3)]
    assert result.effects["p"][0] == pytest.approx(
        stats.ttest_ind([9, 1, 2], [1, 3, 2], equal_var=False).pvalue
    )
    assert mg.compare_table(table, "value", length=24, unit="piece").effects["p"][0] < 0.05
    assert mg.compare_table(table, "value").effects["p"][0] > 0.05


def test_composers_in_both_labels_are_paired():
    early, late = [1.0, 5, 9, 13], [2.0, 6.5, 9.5, 14]
    table = composed(list("ABCD") * 2, ["early"] * 4 + ["late"] * 4, early + late)
    found = mg.compare_table(table, "value", length=24).effects["p"][0]
    # Welch's degrees of freedom are capped at those of the pairs.
    assert found == pytest.approx(stats.ttest_rel(early, late).pvalue)


@pytest.mark.parametrize(
    ("label", "composers", "works", "units"),
    [
        ("x", ["Franz Schubert", "Schubert, Franz", "F. Schubert", "schubert"], None, ("piece", 4)),
        ("x", ["Bach", "Bach", None, None], list("aabb"), ("work", 2)),
        ("x", ["Clara Schumann", "Robert Schumann", "Robert Schumann", "Anon."], None, ("composer", 3)),
        ("Mozart", ["W. A. Mozart", "W. A. Mozart", "Süssmayr", "Eybler"], None, ("piece", 4)),
        ("x", None, ["Winterreise"] * 4, ("piece", 4)),
    ],
)
def test_the_units_of_a_label(label, composers, works, units):
    table = composed(composers, label, [1.0, 2, 3, 5], work=works)
    assert mg.compare_table(table, "value").summary.select("unit", "units").row(0) == units


def test_unlabelled_pieces_are_no_label():
    table = composed(None, ["x", "x", "y", "y", None], [1.0, 2, 3, 4, 9])
    with collecting() as notices:
        result = mg.compare_table(table, "value")
    assert result.effects.select("label", "other", "p_holm").rows() == [("x", "y", pytest.approx(1 / 3))]
    assert [(notice.kind, notice.count) for notice in notices] == [("no label", 1)]


def test_works_of_one_title_and_two_composers_are_two():
    facts = {
        "work": ["Sonata 1", "sonata  1", "Sonata 1", "Sonata 1"],
        "composer": ["Haydn", None, "Mozart", "Mozart"],
    }
    with collecting() as notices:
        table = mg.analyze(walks([30] * 4, label=list("hhmm"), **facts), by="work")
    assert table.select("piece", "movements").rows() == [("Sonata 1 (Haydn)", 2), ("Sonata 1 (Mozart)", 2)]
    assert [(notice.count, notice.total) for notice in notices] == [(2, 4)]
    by_label_alone = mg.analyze(walks([30] * 4, label=list("hhmm"), work=["Sonata 1"] * 4), by="work")
    assert by_label_alone["movements"].to_list() == [2, 2]


def test_a_work_shares_a_fold_whatever_its_letter_case_or_how_common_its_title():
    rng = np.random.default_rng(0)
    corpus = melodies(rng.integers(40, 90, (40, 20)).tolist())
    facts = {"work": ["Sonata 1", "SONATA 1"] * 20, "composer": [f"c{n // 4}" for n in range(40)]}
    corpus = corpus.with_columns(**{name: pl.Series(values) for name, values in facts.items()})
    groups = duplicate_groups(melody_lines(corpus)).reshape(10, 4)
    assert (groups == groups[:, :1]).all()
    assert len(set(groups[:, 0])) == 10


@pytest.mark.parametrize("n_wrong", [0, 1])
def test_copies_do_not_narrow_the_interval_of_an_accuracy(n_wrong):
    predicted = ["b"] * n_wrong + ["a"] * (200 - n_wrong)
    table = pl.DataFrame({"label": "a", "predicted": predicted, "group": np.arange(200) // 20})
    assert mg.Evaluation(table, {}).interval[0] == pytest.approx(0.025**0.1, abs=0.01)


def test_few_nulls_still_show_a_plain_effect(six):
    table = mg.analyze(six.where("label=monteverdi")[:10], nulls=10)
    assert table["entropy_random_p"].min() > 0.05
    assert mg.null_summary(table).row(0, named=True)["above"] >= 8
    assert mg.null_summary(mg.analyze(six[:2], nulls=1))["above"].is_null().all()


def test_labels_keep_the_order_of_the_table(tmp_path, cli):
    tunes = {f"in/{n}.abc": f"X:1\nK:C\n{'CDEC DECD EDCG'[n:]}\n" for n in range(6)}
    order = ["early", "middle", "late"]
    rows = "".join(f"{n},{order[n // 2]}\n" for n in range(6))
    write_files(tmp_path, tunes | {"labels.csv": "piece,label\n" + rows})
    corpus = mg.read(tmp_path / "in", labels=tmp_path / "labels.csv")[::-1]
    mg.write_corpus(corpus, tmp_path / "kept.parquet")
    for source in (corpus, tmp_path / "kept.parquet"):
        assert mg.compare(source).summary["label"][:3].to_list() == order
        assert mg.graph(source, pool=True).pieces["label"].to_list() == order
    means = cli("analyze", tmp_path / "kept.parquet").out.partition("Means")[2]
    assert re.findall("|".join(order), means) == order


def test_the_course_of_the_average_piece():
    rng = np.random.default_rng(0)
    plain = lambda: [0, 1] * int(rng.integers(40, 60))  # noqa: E731
    rich = lambda: rng.integers(0, 5, 100).tolist()  # noqa: E731
    tunes = [plain() + rich() for _ in range(8)] + [rich() + plain() for _ in range(8)]
    result = mg.course(mg.Sequences.from_lists(tunes, labels=["up"] * 8 + ["down"] * 8), measures="entropy")
    up = result.curves.filter(label="up")
    assert up["mean"][0] == 0 < 1 < up["ci_low"][-1] < up["mean"][-1] < up["ci_high"][-1]
    rise, arch = result.shapes.iter_rows(named=True)
    assert (rise["shape"], rise["label"], rise["difference"] < -2, rise["p_holm"] < 1e-6) == (
        "rise",
        "down",
        True,
        True,
    )
    assert arch["p_holm"] > 0.05
    assert "rises more toward the end in up than in down" in result.findings[-1]


def test_windows_know_their_bars():
    tune = abc("G|:CDEF|GABc:|\nM:2/4\ncG|EC|")
    table = mg.analyze_windows(tune, window=5, step=4)
    assert table.select("first_bar", "last_bar").rows()[:5] == [(0, 1), (1, 2), (2, 1), (1, 2), (2, 4)]
    assert table["bars"][:2].to_list() == [1.25, 2.25]
    axes = mg.plot_course(table)
    assert [label.get_text() for label in axes.get_xticklabels()] == ["1", "2", "1", "2", "4"]
