"""Written scores: the same notes for other readers, in values that a musician would write."""

import logging
import shutil
import subprocess

import music21
import numpy as np
import polars as pl
import pytest
import symusic
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree
from scores import abc

import melograph as mg
from melograph.io import builtin

QUARTERS = {
    "breve": 8,
    "whole": 4,
    "half": 2,
    "quarter": 1,
    "eighth": 1 / 2,
    "16th": 1 / 4,
    "32nd": 1 / 8,
    "64th": 1 / 16,
}
DUET = "V:1\nA | (3B=cc d2- d>_e e2 | (5:4:5c/d/e/f/g/ [ce]2- [ce]4 |]\nV:2 clef=bass\nz | (3C,2E,2G,2 z4 | C,8 |]"


def notes_of(source):
    table = (source if isinstance(source, mg.Corpus) else mg.read(source)).table()
    return sorted(table.select("pitch", pl.col("onset", "duration").round(6)).rows())


def written(tmp_path, corpus, suffix=".musicxml"):
    mg.write_score(corpus, path := tmp_path / f"score{suffix}")
    return path


def values(tmp_path, music, meter):
    """Each note's type, with its dot, its tie, and its first beam."""
    root = etree.parse(written(tmp_path, abc(music, f"M:{meter}\nL:1/8\nK:C")))
    return [
        note.findtext("type")
        + "." * len(note.findall("dot"))
        + "~" * len(note.findall("tie[@type='start']"))
        + {"begin": "[", "end": "]"}.get(note.findtext("beam"), "")
        for note in root.iter("note")
    ]


@pytest.mark.parametrize(
    ("music", "meter", "expected"),
    [
        ("C3 D E4 |", "4/4", "quarter. eighth half"),
        ("C2 D4 E2 |", "4/4", "quarter half quarter"),
        ("C3 D2 E F2 |", "4/4", "quarter. eighth~ eighth[ eighth] quarter"),
        ("C D2 E F4 |", "4/4", "eighth quarter eighth half"),
        ("C5 D3 |", "4/4", "half~ eighth quarter."),
        ("C4 D E |", "6/8", "quarter.~ eighth[ eighth eighth]"),
        ("C6 |", "6/8", "half."),
        ("C D E |", "3/8", "eighth[ eighth eighth]"),
        ("(3CDE F>G |", "2/4", "eighth[ eighth eighth] eighth.[ 16th]"),
    ],
)
def test_values_show_the_beat(tmp_path, music, meter, expected):
    assert values(tmp_path, music, meter) == expected.split()


def test_clefs_tuplets_and_accidentals_are_drawn(tmp_path):
    root = etree.parse(written(tmp_path, abc(DUET, "M:4/4\nL:1/8\nK:D")))
    assert root.xpath("//clef/sign/text()") == ["G", "F"]
    assert root.xpath("//note[notations/tuplet[@type='start']]//actual-notes/text()") == ["3", "5", "3"]
    assert root.xpath("//part[1]//accidental/text()") == ["natural", "flat"]
    assert root.xpath("//measure[@implicit='yes']/@number") == ["0", "0"]


@pytest.mark.parametrize("suffix", [".musicxml", ".abc", ".mid"])
@pytest.mark.parametrize("name", ["bach/bwv66.6.mxl", "schumann_robert/dichterliebe_no2.xml"])
def test_every_part_reads_back(tmp_path, suffix, name):
    piece = mg.read(builtin.root() / name).as_written()
    onsets = [note[:2] for note in notes_of(written(tmp_path, piece, suffix))]
    assert onsets == [note[:2] for note in notes_of(piece)]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(0, 95), st.integers(1, 60), st.integers(40, 90)),
        min_size=1,
        max_size=12,
        unique_by=lambda note: note[2],
    ),
    st.sampled_from(["4/4", "3/4", "6/8", "7/8", "3/2"]),
)
def test_any_rhythm_is_written_in_values_that_add_up(tmp_path_factory, notes, meter):
    frame = pl.DataFrame([(0, 12, 30), *notes], ["onset", "duration", "pitch"], orient="row")
    piece = mg.from_frame(
        frame.with_columns(pl.col("onset", "duration") / 12, time_signature=pl.lit(meter), performed=False)
    )
    folder = tmp_path_factory.mktemp("any")
    for suffix in (".abc", ".musicxml"):
        path = written(folder, piece, suffix)
        assert notes_of(path) == notes_of(piece)
    root = etree.parse(path)
    for note in root.xpath("//note[type]"):
        length = QUARTERS[note.findtext("type")] * (1.5 if note.findall("dot") else 1)
        length *= int(note.findtext(".//normal-notes", 1)) / int(note.findtext(".//actual-notes", 1))
        assert length * int(root.findtext(".//divisions")) == pytest.approx(int(note.findtext("duration")))


def test_music21_finds_the_same_notes(tmp_path):
    duet = abc(DUET, "M:4/4\nL:1/8\nK:D")
    score = music21.converter.parse(written(tmp_path, duet), forceSource=True).stripTies().flatten()
    theirs = [(pitch.midi, note.offset, note.quarterLength) for note in score.notes for pitch in note.pitches]
    assert np.array(sorted(theirs), float) == pytest.approx(np.array(notes_of(duet)), abs=1e-5)


@pytest.mark.skipif(not shutil.which("abc2midi"), reason="abc2midi is not on the PATH")
def test_abc2midi_finds_the_same_notes(tmp_path):
    duet = abc(DUET, "M:4/4\nL:1/8\nK:D")
    subprocess.run(
        ["abc2midi", written(tmp_path, duet, ".abc"), "-o", tmp_path / "out.mid"],
        check=True,
        capture_output=True,
    )
    tracks = symusic.Score(tmp_path / "out.mid").to("quarter").tracks
    theirs = sorted((note.pitch, note.time, note.duration) for track in tracks for note in track.notes)
    assert np.array(theirs) == pytest.approx(np.array(notes_of(duet)), abs=0.01)


def test_a_performance_is_rounded_and_says_so(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    onsets = np.array([0, 1, 1.5, 2, 2 + 1 / 3, 2 + 2 / 3, 3])
    late = np.array([0, 0.02, -0.03, 0.01, 0.02, -0.02, 0.03])
    frame = pl.DataFrame(
        {"onset": onsets + late, "duration": 0.95 * np.diff(onsets, append=4), "pitch": np.arange(60, 67)}
    )
    found = notes_of(written(tmp_path, mg.from_frame(frame.with_columns(performed=True))))
    assert [note[1] for note in found] == pytest.approx(onsets, abs=1e-5)
    assert "so that they could be written" in caplog.text


def test_a_title_stays_text(tmp_path, cli):
    piece = abc("CDEF").with_columns(title=pl.lit("<b>\x01 100%\nK:Gm"))
    for suffix in (".musicxml", ".abc"):
        assert notes_of(written(tmp_path, piece, suffix)) == notes_of(piece)
    assert cli("notes", tmp_path / "score.abc", "-o", tmp_path / "again.musicxml").status == 0
    assert mg.read(tmp_path / "again.musicxml").pieces["title"][0] == "<b> 100 K:Gm"
