import numpy as np
import pytest
from scores import abc, melodies

import melograph as mg
from melograph.io.annotations.romantext import read_romantext

IN_C = "[C,EGc] [F,FAc] [G,DGB] [C,EGc] | [A,EAc] [F,DAd] [G,FGB] [C,EGc] |"
IN_E = "[E,^GBe] [A,A^ce] [B,^FB^d] [E,^GBe] | [^C^G^ce] [A,^F^c^f] [B,AB^d] [E,^GBe] |"


@pytest.fixture(scope="module")
def analysed():
    return mg.built_in_annotations()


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


def test_modes_ignore_the_order_of_the_tunes():
    han = mg.read("corpus:han")[:60]
    order = np.random.default_rng(0).permutation(len(han))
    found = mg.modes(han)
    reordered = mg.modes(han[order])
    assert found.pooling.height
    assert reordered.pieces.equals(found.pieces[order])
    for table in ("degrees", "rotations", "pooling"):
        assert getattr(reordered, table).equals(getattr(found, table))


def test_two_modes_that_climb_one_scale():
    # Each tune climbs the five tones ten times and ends where it began, so numbered from the final both are one ring.
    from_c = [60, 62, 64, 67, 69] * 10 + [60]
    from_d = [62, 64, 67, 69, 72] * 10 + [62]
    found = mg.modes(melodies([from_c, from_c, from_d, from_d]))
    assert found.pieces["mode"].to_list() == ["0 2 4 7 9"] * 2 + ["0 2 5 7 10"] * 2
    assert found.pooled.edges().select("source", "target", "count").rows() == [
        (n, (n + 1) % 5, 40) for n in range(5)
    ]

    rotation = found.rotations.row(0, named=True)
    assert (rotation["divergence"], rotation["by_collection"]) == (0, 0)
    assert rotation["p"] == pytest.approx(1 / 24, abs=0.02)  # one of the 24 cyclic orders of five tones
    # A move was seen 10 times alone, or 20 pooled, and each of the five possible ones has half a count more.
    alone = -np.log2(10.5 / 12.5)
    pooled = -np.log2(20.5 / 22.5)
    assert found.pooling.row(0) == pytest.approx((1, alone, pooled, pooled))


def test_pooling_by_the_collection_lines_up_the_tones_themselves():
    # One and the same walk, which lingers on C, ends on C or on D. Pooled by the collection, it is seen twice.
    from_c = [60, 60, 62, 64, 67, 69] * 10 + [60]
    from_d = [62, 64, 67, 69, 60, 60] * 10 + [62]
    found = mg.modes(melodies([from_c, from_c, from_d, from_d]))
    assert found.rotations.select("rotation", "divergence", "by_collection").row(0) == (4, 0, 0)
    bits = -(4 * np.log2(20.5 / 22.5) + 2 * np.log2(20.5 / 42.5)) / 6
    assert found.pooling["pooled_by_collection"][0] == pytest.approx(bits)


def test_a_tune_that_never_returns_has_no_return_times():
    assert mg.modes(melodies([[60]])).degrees["return_time"].count() == 0
