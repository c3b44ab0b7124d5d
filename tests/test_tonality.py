from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scores import abc, melodies

import melograph as mg
from melograph.io.annotations.romantext import read_romantext
from melograph.tonality.tracker_kernel import best_path, forward_backward

IN_C = "[C,EGc] [F,FAc] [G,DGB] [C,EGc] | [A,EAc] [F,DAd] [G,FGB] [C,EGc] |"
IN_E = "[E,^GBe] [A,A^ce] [B,^FB^d] [E,^GBe] | [^C^G^ce] [A,^F^c^f] [B,AB^d] [E,^GBe] |"


@pytest.fixture(scope="module")
def analysed():
    return mg.built_in_annotations()


def test_the_chain_against_every_path():
    rng = np.random.default_rng(0)
    odds, moves = rng.random((3, 24)), rng.random((1, 24, 24))
    joint = np.einsum("a,ab,b,bc,c->abc", odds[0], moves[0], odds[1], moves[0], odds[2])
    joint /= joint.sum()
    posterior, expected = np.empty((3, 24)), np.zeros((1, 24, 24))
    forward_backward(odds, np.array([0, 3]), moves, posterior, expected)
    assert posterior == pytest.approx(np.array([joint.sum(axis=other) for other in ((1, 2), (0, 2), (0, 1))]))
    assert expected[0] == pytest.approx(joint.sum(axis=0) + joint.sum(axis=2))
    best = max(
        product(range(24), repeat=3),
        key=lambda p: odds[[0, 1, 2], p].sum() - 0.1 * np.count_nonzero(np.diff(p)),
    )
    assert tuple(best_path(odds, np.array([0, 3]), 0.1)) == best


@pytest.mark.parametrize(
    "music", [IN_C * 4, "CCGG|AAG2|FFEE|DDC2|GGFF|EED2|GGFF|EED2|CCGG|AAG2|FFEE|DDC2|", "CDEF|GABc|"]
)
def test_a_piece_in_one_key_gets_one_region(music):
    assert mg.keys(abc(music)).select("tonic", "mode").rows() == [(0, "major")]


def test_a_modulation_and_local_degrees():
    corpus = abc(IN_C * 2 + IN_E * 2)
    assert mg.keys(corpus).select("tonic", "bar").rows() == [(0, 1), (4, 5)]
    local = mg.to_sequences(corpus, view="local-degree").symbols
    assert local[:8].tolist() == local[-8:].tolist() == [0, 0, 11, 0, 0, 2, 11, 0]


@given(st.integers(-6, 6))
def test_keys_move_with_transposition_and_ignore_the_batch(six, shift):
    corpus = six[:3]
    moved = replace(corpus, notes=corpus.notes.replace(pitch=corpus.notes["pitch"] + shift))
    assert ((mg.keys(moved)["tonic"] - shift) % 12).to_list() == pl.concat(
        mg.keys(corpus[i]) for i in range(3)
    )["tonic"].to_list()


def test_romantext(tmp_path):
    (path := tmp_path / "a.rntxt").write_text(
        "Title: x\r\nm1 C: I b3 V7/V\r\nm1var1 ii\r\nm2 vi a: i b2.5 viio6\r\nm3 = m1\r\n"
    )
    found = [
        (c.bar, c.beat, c.key, {t for t in range(12) if c.tones >> t & 1})
        for c in read_romantext(path).chords
    ]
    first = [(1, 0, {0, 4, 7}), (3, 0, {2, 6, 9, 0})]
    assert found == [*((1, *c) for c in first), (2, 1, 0, {9, 0, 4}), (2, 1, 21, {9, 0, 4}), (2, 2.5, 21, {8, 11, 2}), *((3, *c) for c in first)]  # fmt: skip


@pytest.mark.parametrize(
    ("numeral", "tones"),
    [("It6", {8, 0, 6}), ("Ger65", {8, 0, 3, 6}), ("I[add2]", {0, 2, 4, 7}), ("V[no3][add4]", {7, 0, 2})],
)
def test_romantext_chords(numeral, tones, tmp_path):
    (path := tmp_path / "a.rntxt").write_text(f"m1 C: {numeral}\n")
    assert {tone for tone in range(12) if read_romantext(path).chords[0].tones >> tone & 1} == tones


def test_an_analysis_that_does_not_write_a_repeat_out_keeps_the_written_score(tmp_path):
    (path := tmp_path / "a.rntxt").write_text("m1 C: I\nm2 V\nm3 I\nm4 V\n")
    corpus = abc("CEGc | GBdg | C3/2 D/8 E19/8 |: GBdg :|")
    assert len(mg.read_annotations(corpus, path).keys) == len(corpus.notes)


def test_a_key_change_in_a_second_ending_counts(tmp_path):
    (path := tmp_path / "a.rntxt").write_text("Time Signature: 3/4\nm1 C: I\nm2a V\nm2b e: V\nm3 i\n")
    annotations = mg.read_annotations(abc("C E G |1 G B D :|2 B ^D ^F | E G B |]", "M:3/4\nL:1/4\nK:C"), path)
    assert annotations.keys[-6:].tolist() == [12 + 4] * 6
    assert not annotations.keys[:-6].any()


@pytest.mark.parametrize("third_eighth", ["b3", "b1.66"])
def test_both_ways_of_counting_three_eight(third_eighth, tmp_path):
    (path := tmp_path / "a.rntxt").write_text(f"Time Signature: 3/8\nm1 C: I {third_eighth} G: V\nm2 I\n")
    annotations = mg.read_annotations(abc("C E ^F | G B d |]", "M:3/8\nL:1/8\nK:C"), path)
    assert annotations.keys.tolist() == [0, 0, 7, 7, 7, 7]


def test_misfits_and_transpositions_are_found(analysed):
    report = analysed.report.rows_by_key("analysis", named=True, unique=True)
    assert [report[f"riemenschneider0{n}.rntxt"]["transposed"] for n in (14, 17)] == [7, 2]
    assert not any(
        report[f"{name}.rntxt"]["fits"] for name in ("riemenschneider011", "madrigal.4.1", "madrigal.4.2")
    )


def test_communities_and_the_tracker_beside_their_controls(analysed):
    chorales = (analysed.corpus.pieces["label"] == "bach").to_numpy()
    first, second = (
        mg.score_keys(analysed[chorales], method="communities", order=k)["ami"].mean() for k in (1, 2)
    )
    assert first < 0.1 < 0.16 <= second <= 0.32
    unseen = chorales & (np.arange(len(chorales)) % 2 == 0)
    scores = mg.score_keys(analysed[unseen], tracker=mg.train_tracker(analysed[~unseen]))
    assert scores["ami"].mean() > max(scores["ami_blocks"].mean(), scores["ami_shuffled"].mean())


@pytest.mark.parametrize("scale", [[0, 2, 4, 7, 9], [0, 2, 4, 5, 7, 9, 11]])
def test_planted_modes_are_found_unaided(scale):
    rng, tunes = np.random.default_rng(0), []
    for number in range(40):
        tune = np.where(rng.random(200) < 0.01, rng.integers(0, 12, 200), rng.choice(scale, 200))
        tunes.append((np.append(tune, scale[number % 2]) + 55 + rng.integers(12)).tolist())
    found = mg.modes(melodies(tunes))
    assert (
        found.pieces["mode"].to_list()
        == [" ".join(map(str, sorted((t - f) % 12 for t in scale))) for f in scale[:2]] * 20
    )
    assert found.degrees.filter("structural")["return_time"].to_numpy() == pytest.approx(len(scale), rel=0.2)


def test_no_scale_is_forced_on_chromatic_music():
    found = mg.modes(melodies(np.random.default_rng(0).integers(60, 72, (30, 100)).tolist()))
    assert (found.pieces["mode"].count(), found.degrees["structural"].count()) == (0, 0)


def test_the_pentatonic_study():
    assert set(mg.reproduce("modes").claims["verdict"]) == {"holds"}
