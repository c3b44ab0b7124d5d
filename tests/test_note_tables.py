"""Tables of notes: their times are read and never invented, and our own read back the same."""

import unicodedata

import numpy as np
import pandas
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scores import CASES, MSCX, abc, column, midi_bytes, read

import melograph as mg


@pytest.mark.parametrize(
    "header",
    ["Onset (beats),Duration (beats),Pitch", "start_quarters,dur,midi", "offset,quarterLength,pitch", "ONSET,length,pitch", "onsets,durations,pitch"],
)  # fmt: skip
def test_chords_stay_chords(header):
    corpus = read(f"{header}\n0,1,60\n0,1,64\n1.5,0.5,67\n", ".csv")
    assert corpus.table().select("onset", "duration").rows() == [(0, 1), (0, 1), (1.5, 0.5)]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,pitch\n0.013,0.502,60\n0.498,1.27,64\n",
        "time,duration,pitch\n0.013,0.489,60\n0.498,0.772,64\n",
        "start_time_s,end_time_s,pitch\n0.013,0.502,60\n0.498,1.27,64\n",
        "Onset (s),Duration (s),pitch\n0.013,0.489,60\n0.498,0.772,64\n",
        "onset (ms),duration (ms),pitch\n13,489,60\n498,772,64\n",
    ],
)
def test_a_transcription_is_placed_by_seconds(text):
    table = read(text, ".csv").table()
    assert table["seconds"].to_list() == pytest.approx([0.013, 0.498], abs=1e-3)
    assert (table["bar"].null_count(), table["performed"].all()) == (2, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("time,pitch\n0,60\n0,64\n1,67\n", "the unit of the column time is unclear"),
        ("times,pitch\n0,60\n0,64\n1,67\n", "the unit of the column times is unclear"),
        ("onset_ticks,pitch\n0,60\n480,64\n", "the unit of the column onset_ticks is unclear"),
        ("wann,pitch\n0,60\n0,64\n1.5,67\n2,69\n", "the column wann looks like times"),
        ("onset (beats),duration (s),pitch\n0,1,60\n", "give both in one unit"),
        ("bar,beat,pitch\n1,1,60\n1,3,64\n", "time_signature"),
    ],
)
def test_unclear_times_are_named(text, words):
    with pytest.raises(mg.MelographError, match=words):
        read(text, ".csv")


def test_a_typographic_minus_is_a_minus():
    assert column(
        read("onset,duration,pitch,tied\n0,1,60,1\n1,1,60,\N{MINUS SIGN}1\n", ".csv"), "duration"
    ) == [2]


def test_whole_seconds_are_seconds():
    assert column(read("onset (s),duration (s),pitch\n0,1,60\n1,1,62\n", ".csv"), "seconds") == [0, 1]


def test_bars_and_beats_place_notes():
    assert column(
        read("bar,beat,time signature,pitch\n1,1,6/8,60\n1,2,6/8,62\n2,1,6/8,64\n", ".csv"), "onset"
    ) == [0, 1.5, 3]


def assert_reads_back(corpus, path):
    mg.write_table(corpus.table(), path)
    back = mg.read(path)
    # The same times may be held in coarser ticks, which `about` records.
    for ours, theirs in ((corpus, back), (corpus.unfolded(), back.unfolded())):
        assert_frame_equal(theirs.table().drop("about"), ours.table().drop("about"), check_dtypes=False)
    facts = ["title", "composer", "work", "movement", "parts", "performed", "barred"]
    assert_frame_equal(back.pieces[facts], corpus.pieces[facts])
    assert_frame_equal(mg.tonics(back), mg.tonics(corpus))
    assert_frame_equal(mg.keys(back), mg.keys(corpus))
    for preset in ("network", "melody"):
        assert_frame_equal(mg.analyze(back, preset=preset), mg.analyze(corpus, preset=preset))


def test_our_csv_reads_back(six, tmp_path):
    assert_reads_back(
        mg.Corpus.concat([six[::60], mg.read(CASES), read(MSCX, ".mscx")]), tmp_path / "notes.csv"
    )


def test_a_performance_reads_back(tmp_path):
    # On a grid of 35 ticks, many gaps fall exactly on the limits for a spread chord.
    rng = np.random.default_rng(0)
    times = zip(np.cumsum(35 * rng.integers(1, 3, 500)), 35 * rng.integers(1, 5, 500), strict=True)
    notes = [(int(onset), int(length), 40 + place % 41) for place, (onset, length) in enumerate(times)]
    assert_reads_back(read(midi_bytes(notes), ".mid"), tmp_path / "notes.csv")


EVENTS = st.sampled_from(
    ["C", "^F/", "_B,3/2", "z", "[CEG]", "(3DEF", "G-G", "|", "|:", ":|", "[M:6/8]", "[Q:1/4=90]"]
)


@given(st.lists(EVENTS, max_size=20), st.sampled_from(["C", "Dbmaj", "F#m", "Ador"]))
def test_any_tune_reads_back(tmp_path_factory, events, key):
    tune = abc(" ".join(["A", *events, "B"]), f"M:3/4\nL:1/4\nK:{key}")
    assert_reads_back(tune, tmp_path_factory.mktemp("tune") / "notes.csv")


TWO_PIECES = {"piece": ["a", "a", "b", "b"], "onset": [0, 1, 0, 1], "pitch": [60, 62, 67, 69]}


@pytest.mark.parametrize(
    "indexed",
    [
        lambda frame: frame.set_index("piece"),
        lambda frame: frame.set_index(["piece", "onset"]),
        lambda frame: frame.set_index("piece", drop=False),
        lambda frame: frame.rename(columns={"piece": "File"}).set_index("File"),
        lambda frame: frame.set_index("piece").rename_axis(None),
        lambda frame: pandas.concat(
            {name: rows.drop(columns="piece") for name, rows in frame.groupby("piece")}
        ),
        lambda frame: frame.astype({"piece": "category", "pitch": "Int64"}),
    ],
)
def test_a_pandas_index_keeps_its_pieces_apart(indexed):
    table = mg.from_frame(indexed(pandas.DataFrame(TWO_PIECES))).table()
    assert table.select(list(TWO_PIECES)).to_dict(as_series=False) == TWO_PIECES


def test_an_index_of_note_names_makes_no_pieces():
    assert len(mg.from_frame(pandas.DataFrame({"pitch": [60, 62]}, index=["n1", "n2"]))) == 1


def test_names_are_one_in_any_unicode_form(tmp_path):
    joined = "Fauré"
    apart = unicodedata.normalize("NFD", joined)
    names = [joined, apart, f" {apart}"]
    frame = pl.DataFrame({"piece": names, "part": names, "label": apart, "pitch": [60, 62, 64]})
    frame.write_csv(tmp_path / "notes.csv")
    for corpus in (mg.from_frame(frame), mg.read(tmp_path / "notes.csv")):
        assert corpus.pieces.select("piece", "label", "parts").rows() == [(joined, joined, [joined])]
        assert corpus.table()["onset"].to_list() == [0, 1, 2]


def test_split_voices_keep_their_parts_names_and_clefs(tmp_path):
    (tmp_path / "duet.abc").write_text(
        'X:1\nL:1/4\nK:C\nV:1 name="Lute"\nc d & E F |\nV:2 name="Viol" clef=bass\nC, D, |\n'
    )
    split = mg.read(tmp_path / "duet.abc").split_voices()
    assert split.pieces["parts"].to_list() == [["Lute", "Lute", "Viol"]]
    assert split.only_part("viol").table()["pitch"].to_list() == [48, 50]
    assert dict(zip(split.clefs["part"], split.clefs["pitch"], strict=True)) == {0: 67, 1: 67, 2: 53}
