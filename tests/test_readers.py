import json

import numpy as np
import pytest
from scipy.io import savemat
from scipy.sparse import csr_array
from scores import CASES, abc, column, edges, kern, letters, melodies, midi_bytes, read, xml_note, xml_text

import melograph as mg
from melograph.io import builtin

EXPECTED = json.loads((CASES / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_cases(name, cli):
    run = cli("notes", CASES / name, *EXPECTED[name].get("options", ()), "-o", "-")
    assert run.status == 0, run.err
    for notes, expected in zip(run.table().partition_by("piece"), EXPECTED[name]["pieces"], strict=True):
        notes = notes.with_columns(onsets=notes["onset"] - notes["onset"][0])
        notes = notes.rename({"pitch": "pitches", "bar": "bars", "beat": "beats"})
        for key, values in expected.items():
            assert notes[key].to_list() == pytest.approx(values, abs=1e-5), key


@pytest.mark.parametrize(
    ("music", "pitches"),
    [
        ("^F f F, | F", [66, 78, 54, 65]),
        ("^F G\nF | F", [66, 67, 66, 65]),
        ("^F4- | F F", [66, 65]),
        ("C- D D", [60, 62, 62]),
        ("HC D :: E", [60, 62, 64]),
        ("F [K:G] F [K:clef=bass] F", [65, 66, 66]),
        ("[CE-] [EG] C", [60, 64, 67, 60]),
        ("C [K:C treble-8] C [K:C treble transpose=2] C", [60, 48, 62]),
        ("%%propagate-accidentals octave\n^F f F", [66, 77, 66]),
        ('"50% off" C % D', [60]),
    ],
)
def test_abc_pitches(music, pitches):
    assert column(abc(music), "pitch") == pitches


@pytest.mark.parametrize(
    ("key", "pitches", "tonic"),
    [
        ("G", [60, 64, 66, 71], None),
        ("H", [61, 64, 66, 71], None),
        ("Es", [60, 63, 65, 70], None),
        ("EM", [60, 64, 66, 71], 4),
        ("Dmix=f", [60, 64, 65, 71], 2),
        ("D exp _e", [60, 63, 65, 71], None),
        ("none", [60, 64, 65, 71], None),
    ],
)
def test_abc_keys(key, pitches, tonic):
    corpus = abc("CEFB", f"L:1/4\nK:{key}")
    assert (column(corpus, "pitch"), corpus.pieces["tonic"][0]) == (pitches, tonic)


def test_odd_tuplets_are_exact():
    corpus = kern("**kern", *["44c", "44d"] * 5, "44e", *["52f"] * 13, "4g", "*-")
    assert column(corpus, "onset")[11] == 1
    assert column(corpus, "onset")[-1] == 2


def test_bars_beats_and_seconds():
    corpus = abc("A | B3 c2 :: d | e2 [Q:1/4=30] f g3 |", "M:6/8\nL:1/8\nQ:3/8=40\nK:C")
    assert column(corpus, "bar") == [0, 1, 1, 1, 2, 2, 2]
    assert column(corpus, "beat") == pytest.approx([8 / 3, 1, 2, 8 / 3, 1, 5 / 3, 2])
    assert column(corpus, "seconds") == pytest.approx([0, 0.5, 2, 3, 3.5, 4.5, 5.5])


def test_midi_bars_and_seconds_follow_its_maps():
    corpus = mg.read(CASES / "midi_tempo_pedal_lead_in.mid")  # 3/4; 100 a minute, then 200 after four beats
    assert column(corpus, "bar") == [2, 2, 2, 2, 3]
    assert column(corpus, "seconds") == pytest.approx([1.8, 1.8, 2.4, 2.7, 3.3])


def test_kern_parts_count_from_the_right_and_follow_exchanges():
    corpus = kern(
        "**kern\t**kern", '*I"Bass\t*I"Top', "*G:dor\t*G:dor", "4C\t4c", "*x\t*x", "4d\t4D", "*-\t*-"
    )
    assert corpus.table().select("pitch", "part").rows() == [(48, 1), (60, 0), (50, 1), (62, 0)]
    assert corpus.pieces.select("parts", "tonic", "mode").row(0) == (["Top", "Bass"], 7, "dorian")


def test_kern_that_runs_from_soprano_to_bass():
    corpus = kern("**kern\t**kern", "*clefG2\t*clefF4", "4cc\t4C", "*-\t*-")
    assert corpus.table().select("pitch", "part").rows() == [(48, 1), (72, 0)]


def test_a_tie_needs_no_stop():
    corpus = read(xml_text([xml_note("C", more='<tie type="start"/>'), xml_note("C"), xml_note("C")]), ".xml")
    assert column(corpus, "duration") == [2, 1]


def test_miscounted_rests_shift_nothing():
    upper, lower = [xml_note("r"), xml_note("E"), xml_note("G")], [xml_note("r") * 2] * 2 + [xml_note("C")]
    assert column(read(xml_text(upper, lower), ".xml"), "onset") == [1, 2, 2]


def test_a_tenor_clef_that_also_transposes_is_shifted_once():
    clef = "<clef><sign>G</sign><clef-octave-change>-1</clef-octave-change></clef>"
    down = "<transpose><chromatic>0</chromatic><octave-change>-1</octave-change></transpose>"
    assert column(read(xml_text([xml_note("A3")], attributes=clef + down), ".xml"), "pitch") == [57]
    assert column(read(xml_text([xml_note("A3")], attributes=down), ".xml"), "pitch") == [45]


def test_midi_parts_go_from_high_to_low():
    low, high = ([(500 * i, 500, base + i) for i in range(20)] for base in (40, 70))
    corpus = read(midi_bytes(low, [(0, 9, 110)], high, names=["low", "bell", "high"]), ".mid")
    assert corpus.pieces["parts"][0].to_list() == ["high", "low", "bell"]


def test_melody_dump():
    corpus = melodies([[60, [62, 0.5], -1, [-1, 2], 64]], tonic=67)
    assert corpus.table().select("pitch", "onset").rows() == [(60, 0), (62, 1), (64, 4.5)]
    assert corpus.pieces.select("label", "tonic", "tonic_source").row(0) == ("a", 7, "file")


def test_matrices(tmp_path):
    cells = np.empty(3, object)
    cells[:] = [np.array([[0, 2], [1, 0]]), np.ones((2, 3)), csr_array([[0, 1.5], [0, 0]])]
    savemat(tmp_path / "nets.mat", {"group": cells})
    corpus = mg.read(tmp_path / "nets.mat")
    assert corpus.pieces.select("piece", "label").rows() == [("group/0", "group"), ("group/2", "group")]
    assert edges(mg.graph(corpus[0])) == {(0, 1): 2, (1, 0): 1}
    assert "square" in corpus.failures[0].cause


def test_a_bad_tune_costs_only_itself():
    corpus = read("X:1\nK:C\nC|\n\nX:2\nK:?\nD|\n\nX:1\nK:C\nE|\n", ".abc")
    assert letters(corpus) == "CE"
    assert corpus.pieces["piece"].n_unique() == 2
    assert corpus.failures == (("piece.abc#2", "line 6: K:? is no key"),)


def test_six_is_the_stated_sample(six):
    sizes = dict(six.pieces["label"].value_counts().rows())
    assert sizes == {
        "bach": 200,
        "palestrina": 200,
        "essen": 200,
        "ryans": 200,
        "trecento": 103,
        "monteverdi": 49,
    }
    assert not six.failures


def test_worker_count_changes_nothing(six):
    assert mg.read("corpus:six", jobs=1).table().equals(six.table())


@pytest.mark.parametrize("name", ["bach/bwv66.6.mxl", "palestrina/Agnus_01.krn"])
def test_agrees_with_music21(name):
    import music21

    score = music21.converter.parse(builtin.root() / name, forceSource=True).stripTies()
    theirs = sorted((float(n.offset), n.pitch.midi, float(n.quarterLength)) for n in score.flatten().notes)
    assert (
        sorted(mg.read(builtin.root() / name).table().select("onset", "pitch", "duration").rows()) == theirs
    )
