"""MuseScore's files, DCML's tables, and folders that hold a piece twice."""

import io
import zipfile

import polars as pl
import pytest
from scores import (
    DCML_FILES,
    MSCX,
    column,
    each_piece,
    letters,
    midi_bytes,
    mscx_bar,
    mscx_chord,
    mscx_text,
    mscx_time,
    read,
    write_files,
    xml_note,
    xml_text,
)

import melograph as mg


def one_bar(events, count=2, **options):
    return read(mscx_text([mscx_bar(mscx_time(count) + events)], **options), ".mscx")


@pytest.mark.parametrize("version", ["3.02", "4.20"])
def test_a_song(version):
    corpus = read(MSCX.replace("4.20", version), ".mscx")
    table = corpus.table()
    voice = table.filter(part=0)
    assert voice["name"].to_list() == ["G#4", "C4", "D4", "E4", "F4", "G4"]
    assert voice["onset"].to_list() == pytest.approx([0, 1, 4 / 3, 5 / 3, 2, 5])
    assert voice["duration"].to_list() == pytest.approx([1, 1 / 3, 1 / 3, 1 / 3, 3, 2])
    assert voice["bar"].to_list() == [0, 1, 1, 1, 1, 3]
    assert voice["seconds"].to_list() == pytest.approx(voice["onset"].to_list())
    assert (voice["velocity"][-1], voice["sung"].all(), table.filter(part=1)["sung"].any()) == (
        49,
        True,
        False,
    )
    assert table.filter(part=1).select("onset", "pitch", "voice").rows() == [(1, 48, 0), (2, 43, 1)]
    assert corpus.pieces.select("title", "composer").row(0) == ("Lied", "Anon.")
    assert corpus.pieces["parts"][0].to_list() == ["Voice", "Piano"]
    # The upbeat, the first bar with each ending, and the tie only into the first.
    assert letters(corpus.only_part(0).unfolded()) == ".CDEFCDEFG"


def test_a_packed_file_gives_its_score_and_not_its_parts():
    container = '<container><rootfiles><rootfile full-path="s.mss"/><rootfile full-path="a.mscx"/></rootfiles></container>'
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("Excerpts/Voice/Voice.mscx", mscx_text([mscx_bar(mscx_chord("C"))]))
        archive.writestr("META-INF/container.xml", container)
        archive.writestr("s.mss", "<museScore/>")
        archive.writestr("a.mscx", MSCX)
    assert column(read(packed.getvalue(), ".mscz"), "pitch") == column(read(MSCX, ".mscx"), "pitch")


def test_version_2_moves_by_ticks_and_links_by_ids():
    first = mscx_chord("C", in_note='<Tie id="2"/>') + mscx_chord("C", in_note='<endSpanner id="2"/>')
    second = "<tick>480</tick>" + mscx_chord("E", more="<track>1</track>")
    corpus = read(mscx_text([f"<Measure>{mscx_time(2)}{first}{second}</Measure>"], version="2.06"), ".mscx")
    assert corpus.table().select("onset", "duration", "pitch", "voice").rows() == [
        (0, 2, 60, 0),
        (1, 1, 64, 1),
    ]


def test_small_notes_sound_unless_muted_and_grace_notes_take_no_time():
    small = mscx_chord("C", more="<small>1</small>")
    cue = mscx_chord("D", more="<small>1</small>", in_note="<play>0</play>")
    corpus = one_bar(mscx_chord("B", more="<acciaccatura/>") + small + cue + mscx_chord("E"), count=3)
    assert corpus.table().select("onset", "pitch").rows() == [(0, 60), (2, 64)]
    assert {notice.kind: notice.count for notice in corpus.notices} == {"grace": 1, "cue": 1}


def test_an_ottava_moves_the_notes_under_it():
    line = (
        "<Ottava><subtype>8va</subtype></Ottava><next><location><fractions>1/4</fractions></location></next>"
    )
    corpus = one_bar(f'<Spanner type="Ottava">{line}</Spanner>' + mscx_chord("C") + mscx_chord("D"))
    assert column(corpus, "pitch") == [72, 62]


def test_jumps_follow_their_labels():
    marker = "<Marker><label>{}</label></Marker>".format
    jump = "<Jump><jumpTo>segno</jumpTo><playUntil>coda</playUntil><continueAt>codab</continueAt></Jump>"
    signs = ["", marker("segno"), marker("coda"), jump, marker("codab")]
    bars = [
        mscx_bar(mscx_time() * (name == "C") + mscx_chord(name), sign)
        for name, sign in zip("CDEFG", signs, strict=True)
    ]
    assert letters(read(mscx_text(bars), ".mscx", repeats="unfold")) == "CDEFDEG"


@pytest.mark.parametrize(
    "other",
    ["<Staff/><show>0</show>", '<Staff><StaffType group="tablature"/></Staff>', "<Staff/><Instrument><useDrumset>1</useDrumset></Instrument>", "<Staff/><trackName>Ossia</trackName>"],
)  # fmt: skip
def test_staves_that_are_not_the_music(other):
    bars = [mscx_bar(mscx_time(2) + mscx_chord("C") + mscx_chord("D"))]
    corpus = read(mscx_text(bars, bars, parts=[other, "<Staff/>"]), ".mscx")
    assert corpus.table().select("part", "pitch").rows() == [(0, 60), (0, 62)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (mscx_text([mscx_bar(mscx_chord("C"))], version="1.14"), "save it again"),
        (mscx_text([mscx_bar(mscx_chord("C", value="tiny"))]), "line 1, bar 1: 'tiny' is not a note value"),
    ],
)
def test_a_bad_file_is_explained(text, words):
    with pytest.raises(mg.MelographError, match=words):
        read(text, ".mscx")


@pytest.fixture
def dcml(tmp_path):
    return write_files(tmp_path / "sonatas", DCML_FILES)


def test_dcml_tables_as_they_lie(dcml):
    corpus = mg.read(dcml)
    assert corpus.table().select("onset", "duration", "name", "part", "bar").rows() == [
        (0, 1, "Ab4", 0, 0),
        (1, 2, "Db3", 1, 1),
        (1, 2, "Db5", 0, 1),
        (1, 2, "F5", 0, 1),
        (3, 2, "Eb5", 0, 2),
        (5, 2, "Db6", 0, 2),
    ]
    assert column(corpus.only_part(0).unfolded(), "pitch") == [68, 73, 77, 75, 73, 77, 85]
    facts = corpus.pieces.select("piece", "label", "work", "date", "tonic_name", "mode", "composer")
    assert facts.rows() == [("notes/K1-1.notes.tsv", None, "Sonata 1", "1774", "Db", "major", "Mozart")]
    assert not corpus.failures


def test_a_table_of_notes_alone_keeps_its_chords():
    assert column(read(DCML_FILES["notes/K1-1.notes.tsv"], ".tsv"), "onset") == [0, 1, 1, 1, 3, 5]


def test_dcml_harmonies_are_annotations(dcml, cli):
    run = cli("keys", dcml, "--annotations", dcml, "-o", "-")
    assert run.status == 0, run.err
    # The first ending is in the dominant, A-flat, and all else in D-flat.
    assert sorted(mg.read_annotations(mg.read(dcml), dcml / "harmonies").keys)[-2:] == [1, 8]


def test_a_piece_in_two_formats_is_read_once(dcml, cli):
    write_files(dcml, {"MS3/K1-1.mscx": MSCX, "reviewed/K1-1_reviewed.mscx": MSCX})
    run = cli("notes", dcml, "-o", "-")
    assert (run.status, set(run.table()["piece"])) == (0, {"MS3/K1-1.mscx"})
    assert "notes/K1-1.notes.tsv" in run.err
    assert mg.read(dcml).pieces["composer"].to_list() == ["Mozart"]


def test_only_the_same_music_is_a_twin(tmp_path):
    played = midi_bytes([(500 * place, 500, pitch) for place, pitch in enumerate([60, 62, 64, 65, 67] * 2)])
    files = {
        "kern/same.krn": "**kern\n4c\n4d\n4e\n4f\n4g\n4c\n4d\n*-\n",
        "midi/same.mid": played,
        "other.abc": "X:1\nK:C\nGBAFD\n",
        "other.mid": played,
    }
    assert mg.read(write_files(tmp_path, files)).pieces["piece"].to_list() == [
        "kern/same.krn",
        "other.abc",
        "other.mid",
    ]


def test_a_twin_stands_in_for_a_damaged_file(tmp_path):
    corpus = mg.read(write_files(tmp_path, {"a.mscx": MSCX[:300], "a.musicxml": xml_text([xml_note("C")])}))
    assert (each_piece(corpus), [failure.file for failure in corpus.failures]) == (["C"], ["a.mscx"])


def test_label_rows_name_folders_and_files_less_a_double_suffix(dcml, tmp_path):
    song = xml_text([xml_note("C")])
    songs = write_files(
        tmp_path / "songs", {"scores/Wolf/Set/1_Eins/lc1.xml": song, "scores/Wolf/Set/2_Zwei/lc2.xml": song}
    )
    (tmp_path / "rows.tsv").write_text(
        "id\tpath\tname\tlabel\n1\tWolf/Set/1_Eins\tEins\ta\n2\tWolf/Set\tAll\tb\n"
    )
    assert mg.read(songs).pieces["label"].to_list() == ["Wolf", "Wolf"]
    assert mg.read(songs, labels=tmp_path / "rows.tsv").pieces["label"].to_list() == ["a", "b"]
    mg.write_table(pl.DataFrame({"piece": ["K1-1"], "label": ["early"]}), tmp_path / "rows.csv")
    assert mg.read(dcml, labels=tmp_path / "rows.csv").pieces["label"].to_list() == ["early"]


def test_a_catalogue_number_finds_its_row_though_folders_are_shared_or_renamed(tmp_path):
    names = ["Op.14/sq7070319.xml", "Op.14/sq7095930.xml", "renamed/sq8818128.xml"]
    scores = write_files(tmp_path / "scores", dict.fromkeys(names, xml_text([xml_note("C")])))
    (tmp_path / "rows.csv").write_text("id,path,label\n7095930,Op.14,b\n7070319,Op.14,a\n8818128,Op.3,c\n")
    assert mg.read(scores, labels=tmp_path / "rows.csv").pieces["label"].to_list() == ["a", "b", "c"]
