"""Choosing lines, bars and pieces."""

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scores import abc, column, edges, letters, melodies, read, tunes, write_files, xml_note, xml_text

import melograph as mg

SUNG = "<lyric><text>la</text></lyric>"
SONG = xml_text([xml_note("A5"), xml_note("B5")], [xml_note("C", more=SUNG), xml_note("D", more=SUNG)])


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (".xml", SONG),
        (".krn", "**kern\t**text\t**kern\n4c\tla\t4aa\n4d\tla\t4bb\n*-\t*-\t*-\n"),
        (".abc", "X:1\nK:C\nV:1\nab\nV:2\nCD\nw:la la\n"),
    ],
)
def test_the_melody_is_the_sung_line(suffix, text):
    corpus = read(text, suffix)
    assert letters(mg.only_lines(corpus)) == "CD"
    assert corpus.table().filter("sung")["pitch"].to_list() == [60, 62]


@pytest.mark.parametrize(("top", "expected"), [("e16 |", "E"), ("z15 e |", "CD" * 8)])
def test_a_cantus_firmus_leads_and_a_singer_who_only_joins_in_does_not(top, expected):
    music = f'V:1 name="Soprano"\n{top}\nV:2 name="Tenor"\n{"CD" * 8} |'
    assert letters(mg.only_lines(abc(music, "M:none\nL:1/4\nK:C"))) == expected


def test_the_melody_leaves_out_notes_under_a_held_one():
    assert letters(mg.only_lines(abc("e3 d & z C D E"))) == "ED"


def test_lines_override_the_preset(cli, tmp_path):
    path = write_files(tmp_path, {"song.xml": SONG}) / "song.xml"
    assert edges(mg.graph(mg.read(path), lines="melody")) == {(60, 62): 1}
    assert edges(mg.graph(mg.read(path), preset="melody", view="pitch", lines="parts")) == {
        (60, 62): 1,
        (81, 83): 1,
    }
    assert cli("notes", path, "--lines", "melody", "-o", "-").table()["pitch"].to_list() == [60, 62]
    each_part = cli("surprisal", path, "--lines", "parts", "--train", path, "-o", "-").table()
    assert sorted(each_part["pitch"]) == [60, 62, 81, 83]


@pytest.mark.parametrize(("bars", "expected"), [("2", "EF"), ("0-1", "GCD"), ((2, 3), "EFA"), ("2-", "EFA")])
def test_bars_are_the_scores_own(bars, expected):
    assert letters(abc("G | CD | EF | A2 |", "M:2/4\nL:1/4\nK:C", bars=bars)) == expected


@given(tunes, st.integers(1, 5), st.integers(0, 5))
def test_choosing_bars_equals_filtering_the_table(tune, first, more):
    corpus = abc(" | ".join("CDEFGAB"[pitch % 7] for pitch in tune + [0] * 5), "M:1/4\nL:1/4\nK:C")
    expected = corpus.table().filter(pl.col("bar").is_between(first, first + more))
    chosen = corpus.only_bars((first, first + more)).table()
    assert chosen.select("pitch", "bar").equals(expected.select("pitch", "bar"))


@pytest.fixture
def dated(tmp_path):
    def score(composer, date, note):
        return f"!!!COM: {composer}\n!!!ODT: {date}\n!!!XYZ: own\n**kern\n4{note}\n4g\n*-\n"

    files = {"a.krn": score("Schubert, Franz", 1815, "c"), "b.krn": score("Schubert, Franz", "1827/10", "d"), "c.krn": score("K&ouml;nig", 1790, "e")}  # fmt: skip
    return write_files(tmp_path / "dated", files)


@pytest.mark.parametrize(
    ("condition", "expected"),
    [("composer~schubert", "CGDG"), ("composer~Schubert and date<1820", "CG"), ("composer=König", "EG"), ("date>=1815", "CGDG"), ("xyz=own", "CGDGEG")],
)  # fmt: skip
def test_where(dated, condition, expected):
    assert letters(mg.read(dated, where=condition)) == letters(mg.read(dated).where(condition)) == expected


@pytest.mark.parametrize(
    ("condition", "words"),
    [("composr=Bach", "composer"), ("date>1900", "no piece"), ("Schubert", "condition")],
)
def test_a_useless_condition_is_explained(dated, cli, condition, words):
    run = cli("notes", dated, "--where", condition)
    assert run.status in (1, 2)
    assert words in run.err


def test_streaming_selects_as_reading_does(dated, cli, tmp_path):
    options = ("--where", "date>1800", "--lines", "melody", "--bars", "0-1")
    assert cli("analyze", dated, *options, "-o", tmp_path / "out.csv").status == 0
    expected = mg.analyze(mg.read(dated, where="date>1800", bars="0-1"), lines="melody")
    assert (
        pl.read_csv(tmp_path / "out.csv")["piece"].to_list()
        == expected["piece"].to_list()
        == ["a.krn", "b.krn"]
    )


@given(tunes)
def test_a_single_line_is_its_own_melody(tune):
    assert column(mg.only_lines(melodies([tune])), "pitch") == tune
