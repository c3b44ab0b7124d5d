"""A movement is a piece, and no jump leaves it."""

import mido
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scores import (
    each_piece,
    midi_messages,
    midi_note,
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

TIME = "<attributes><time><beats>1</beats><beat-type>4</beat-type></time></attributes>"
FINAL = "<barline><bar-style>light-heavy</bar-style></barline>"
REPEAT = '<barline><repeat direction="backward"/></barline>'


def words(text):
    return f"<direction><direction-type><words>{text}</words></direction-type></direction>"


def numbered(*bars):
    """MusicXML from (bar number, contents)."""
    text = xml_text([contents for _, contents in bars]).replace("measure number=", "measure place=")
    for place, (number, _) in enumerate(bars):
        text = text.replace(f'place="{place + 1}"', f'number="{number}"')
    return text


def mei(*divisions):
    text = ""
    for label, notes, ending in divisions:
        layer = "".join(f'<note pname="{note}" oct="4" dur="4"/>' for note in notes)
        staves = '<scoreDef meter.count="2" meter.unit="4"><staffGrp><staffDef n="1"/></staffGrp></scoreDef>'
        bar = f'<measure n="1" right="{ending}"><staff n="1"><layer>{layer}</layer></staff></measure>'
        text += f'<mdiv label="{label}"><score>{staves}<section>{bar}</section></score></mdiv>'
    return f'<mei xmlns="http://www.music-encoding.org/ns/mei"><music><body>{text}</body></music></mei>'


SECTION_BREAK = "<LayoutBreak><subtype>section</subtype></LayoutBreak>"
# Each has C D, and then E F with a closing repeat that has no opening one.
TWO_MOVEMENTS = {
    ".musicxml": numbered(
        (1, xml_note("C")), (2, xml_note("D") + FINAL), (1, xml_note("E")), (2, xml_note("F") + REPEAT)
    ),
    ".xml": xml_text(
        [xml_note("C"), xml_note("D") + FINAL, TIME + words("Adagio") + xml_note("E"), xml_note("F") + REPEAT]
    ),
    ".mscx": mscx_text(
        [
            mscx_bar(mscx_time() + mscx_chord("C")),
            mscx_bar(mscx_chord("D"), SECTION_BREAK),
            mscx_bar(mscx_chord("E")),
            mscx_bar(mscx_chord("F"), "<endRepeat>2</endRepeat>"),
        ]
    ),
    ".mei": mei(("I", "cd", "end"), ("II", "ef", "rptend")),
    ".krn": "**kern\n*M1/4\n=1\n4c\n=2\n4d\n==\n*-\n**kern\n*M1/4\n=1\n4e\n=2\n4f\n=:|!\n*-\n",
    ".kern": "**kern\n*M1/4\n=1\n4c\n=2\n4d\n==\n!!!OMD: Adagio\n*M1/4\n=1\n4e\n=2\n4f\n=:|!\n*-\n",
    ".abc": "X:1\nT:Sonata\nM:1/4\nL:1/4\nK:C\nC|D|]\nT:II. Adagio\nM:1/4\nE|F:|\n",
}


@pytest.mark.parametrize("suffix", TWO_MOVEMENTS)
def test_a_repeat_stays_in_its_movement(suffix):
    corpus = read(TWO_MOVEMENTS[suffix], suffix, repeats="unfold")
    assert each_piece(corpus) == ["CD", "EFEF"]
    assert corpus[1].table().select("onset", "bar").row(0) == (0, 1) or suffix == ".xml"
    assert corpus.pieces["movement"].to_list() == ["1", "2"]
    assert (corpus.pieces["work"].n_unique(), corpus.pieces["work"].null_count()) == (1, 0)


def test_markers_number_the_movements_of_a_midi_file():
    first, second = (mido.MetaMessage("marker", text=text) for text in ("I. Allegro", "II. Adagio"))
    corpus = read(midi_messages(first, *midi_note(60), *midi_note(62), second, *midi_note(64)), ".mid")
    assert each_piece(corpus) == ["CD", "E"]
    assert corpus.pieces["title"].to_list() == ["I. Allegro", "II. Adagio"]


@pytest.mark.parametrize("fine", ["", words("Fine")])
def test_a_trio_stays_with_its_minuet_and_the_da_capo_with_both(fine):
    text = numbered(
        (1, xml_note("A")),
        (2, xml_note("B") + FINAL),
        (1, words("Menuetto") + xml_note("C")),
        (2, xml_note("D") + fine + FINAL),
        (1, TIME + words("Trio") + xml_note("E")),
        (2, xml_note("F") + words("Menuetto da capo") + FINAL),
        (1, words("Presto") + xml_note("G")),
    )
    corpus = read(text, ".xml", repeats="unfold")
    assert each_piece(corpus) == ["AB", "CDEFCD", "G"]
    assert corpus.pieces["piece"].to_list() == ["piece.xml#1", "piece.xml#2", "piece.xml#3"]


def test_a_trio_in_a_division_of_its_own():
    text = mei(("Menuetto", "cd", "end"), ("Trio", "ef", "end"), ("Finale", "ga", "end"))
    assert each_piece(read(text, ".mei")) == ["CDEF", "GA"]


@pytest.mark.parametrize(
    "seam",
    [
        "<barline><bar-style>light-light</bar-style></barline>",  # a slow introduction
        REPEAT,
        "",
    ],
)
def test_a_new_tempo_alone_is_no_movement(seam):
    text = xml_text([xml_note("C") + seam, TIME + words("Allegro") + xml_note("D")])
    assert read(text, ".xml").pieces["piece"].to_list() == ["piece.xml"]


def test_verses_and_variations_are_no_movements():
    sung = "<lyric><text>la</text></lyric>"
    verses = numbered(*[(1, xml_note("C", more=sung)), (2, xml_note("D", more=sung) + FINAL)] * 2)
    variation = numbered((1, xml_note("C")), (2, xml_note("D") + FINAL), (1, words("Var. I") + xml_note("E")))
    assert (each_piece(read(verses, ".xml")), each_piece(read(variation, ".xml"))) == (["CDCD"], ["CDE"])


def test_each_movement_has_its_own_tonic():
    text = "**kern\n*C:\n4c\n4g\n4c\n==\n*-\n**kern\n*D-:\n4d-\n4a-\n4d-\n==\n*-\n"
    assert mg.tonics(read(text, ".krn"))["tonic"].to_list() == [0, 1]


def test_works_of_one_title_stay_apart(tmp_path):
    title = "<work><work-title>Quartet No. 1</work-title></work><part-list/>"
    text = TWO_MOVEMENTS[".musicxml"].replace("<part-list/>", title)
    works = mg.read(write_files(tmp_path, {"a.xml": text, "b.xml": text})).pieces["work"].to_list()
    assert works == ["Quartet No. 1 (a.xml)"] * 2 + ["Quartet No. 1 (b.xml)"] * 2


@given(st.lists(st.tuples(st.text("CDEFGAB", min_size=2, max_size=5), st.booleans()), min_size=1, max_size=4))
def test_a_work_equals_its_movements(movements):
    bars = []
    for tune, repeated in movements:
        contents = [xml_note(letter) for letter in tune]
        contents[-1] += REPEAT if repeated else FINAL
        bars += enumerate(contents, 1)
    expected = [tune * (1 + repeated) for tune, repeated in movements]
    assert each_piece(read(numbered(*bars), ".xml", repeats="unfold")) == expected
