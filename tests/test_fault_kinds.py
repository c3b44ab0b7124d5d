"""Faults that were met in one format, tried in the others."""

import pytest
from scores import abc, column, each_piece, kern, letters, read, xml_note, xml_text

import melograph as mg


def mei(bars, definition="", score=""):
    """Each bar is the contents of a measure, or of its one layer."""
    text = ""
    for number, bar in enumerate(bars, 1):
        staff = bar if bar.startswith("<staff") else f'<staff n="1"><layer>{bar}</layer></staff>'
        text += bar if bar.startswith(("<measure", "<ending")) else f'<measure n="{number}">{staff}</measure>'
    staves = definition or '<staffDef n="1"/>'
    head = f'<scoreDef meter.count="2" meter.unit="4" {score}><staffGrp>{staves}</staffGrp></scoreDef>'
    body = f"<music><body><mdiv><score>{head}<section>{text}</section></score></mdiv></body></music>"
    return read(f'<mei xmlns="http://www.music-encoding.org/ns/mei">{body}</mei>', ".mei")


def note(name, more="", inside=""):
    return f'<note pname="{name}" oct="4" dur="4" {more}>{inside}</note>'


def staff(number, notes, more=""):
    return f'<staff n="{number}" {more}><layer>{notes}</layer></staff>'


@pytest.mark.parametrize(
    "grace",
    [
        note("f", 'grace="acc" accid="s"'),
        note("f", 'grace="unacc"', '<accid accid="s"/>'),
        "<graceGrp>" + note("f", 'accid="s"') + "</graceGrp>",
        '<chord grace="acc" dur="8"><note pname="f" oct="4" accid="s"/></chord>',
    ],
)
def test_a_grace_notes_accidental_holds_in_mei(grace):
    assert column(mei([grace + note("g") + note("f"), note("f")]), "pitch") == [67, 66, 65]


@pytest.mark.parametrize("music", ["{^F}G F | F", "{/^F}G F | F", "{A^F}G F | F", "{[^FA]}G F | F"])
def test_a_grace_notes_accidental_holds_in_abc(music):
    assert column(abc(music), "pitch") == [67, 66, 65]


TUNE = note("c") + note("d")
OTHER = note("a") + note("b")


@pytest.mark.parametrize(
    ("bar", "definition"),
    [
        (
            f'<measure><ossia><oStaff n="1"><layer>{OTHER}</layer></oStaff>{staff(1, TUNE)}</ossia></measure>',
            "",
        ),
        (f"<measure><ossia><staff><layer>{OTHER}</layer></staff>{staff(1, TUNE)}</ossia></measure>", ""),
        (f'<staff n="1"><ossia><oLayer>{OTHER}</oLayer><layer>{TUNE}</layer></ossia></staff>', ""),
        (staff(1, OTHER) + staff(2, TUNE), '<staffDef n="1" visible="false"/><staffDef n="2"/>'),
        (staff(1, OTHER) + staff(2, TUNE), '<staffDef n="1" label="Ossia"/><staffDef n="2"/>'),
        (staff(1, TUNE) + staff(2, TUNE), '<staffDef n="1"/><staffDef n="2" notationtype="tab.guitar"/>'),
        (f'<staff n="1"><layer cue="true">{OTHER}</layer><layer>{TUNE}</layer></staff>', ""),
    ],
)
def test_alternatives_are_left_out_of_mei(bar, definition):
    assert letters(mei([bar], definition)) == "CD"


def test_alternatives_are_left_out_of_abc_and_kern():
    assert letters(abc('V:1 name="Ossia"\nAB\nV:2\nCD')) == "CD"
    assert letters(kern("**kern\t**kern", '*\t*I"ossia', "4c\t4a", "4d\t4b", "*-\t*-")) == "CD"


def test_ties_over_gaps_and_staves_in_mei():
    start, stop = note("c", 'tie="i"'), note("c", 'tie="t"')
    assert letters(mei([start + '<space dur="4"/>', stop + note("d")])) == "CD"
    rest = '<rest dur="4"/>'
    assert (
        letters(mei([staff(1, start + rest) + staff(2, rest + stop)], '<staffDef n="1"/><staffDef n="2"/>'))
        == "C"
    )


def test_the_sung_line_leads_in_mei():
    words = "<verse><syl>la</syl></verse>"
    both = staff(1, OTHER) + staff(2, note("c", inside=words) + note("d", inside=words))
    assert letters(mg.only_lines(mei([both], '<staffDef n="1"/><staffDef n="2"/>'))) == "CD"


def sound(attributes):
    return f"<sound {attributes}/>"


def repeat(direction, more=""):
    return f'<barline><repeat direction="{direction}" {more}/></barline>'


C, D, E, F = map(xml_note, "CDEF")
DA_CAPO = sound('dacapo="yes"')


@pytest.mark.parametrize(
    ("bars", "expected"),
    [
        ([C, D + sound('fine="yes"'), E + DA_CAPO], "CDECD"),
        ([C, D + sound('fine="1"'), E + DA_CAPO], "CDECD"),
        ([C, D + sound('dacapo="no"')], "CD"),
        ([C + sound('tocoda="c"'), D + DA_CAPO, sound('coda="c"') + E], "CDCE"),
        ([C + sound('tocoda="c" time-only="3"'), D + sound('dacapo="yes" time-only="1,2"'), sound('coda="c"') + E], "CDCDCE"),
        ([C + repeat("backward", 'times="3"'), D], "CCCD"),
        ([C + repeat("backward", 'after-jump="yes"'), D + DA_CAPO], "CCDCCD"),
        ([C, sound('forward-repeat="yes"') + D, E + repeat("backward")], "CDEDE"),
        ([C, D.replace("<note>", '<note time-only="2">') + repeat("backward")], "CCD"),
        ([C, sound('segno="a"') + D, E + sound('dalsegno="a"'), sound('segno="b"') + F + sound('dalsegno="b"')], "CDEDEFF"),
    ],
)  # fmt: skip
def test_playback_attributes(bars, expected):
    assert letters(read(xml_text(bars), ".xml", repeats="unfold")) == expected


@pytest.mark.parametrize(
    ("music", "expected"),
    [
        ("TC HD LE MF PG uA vB ~C .D", "CDEFGABCD"),
        ("U:W=!trill!\nWC D", "CD"),
        ("U:T=!segno!\nC | TD | E !D.S.! |", "CDEDE"),
        ("C | SD | E !D.S.! |", "CDEDE"),
        ("C | D O| E !D.C.! |O F |", "CDECDF"),
        ("C | D +fine+ | E +D.C.+ |", "CDECD"),
        ("|: C :: D :|", "CCDD"),
        ("|: C :||: D :|", "CCDD"),
        ("|:: C ::|", "CCC"),
        ("|: C |[1,3 D :|[2 E :|[4 F |]", "CDCECDCF"),
        ("m: ~G = {A}G\n~G C", "GC"),
        ('"^Bl\\"ute"C "^caf\\\'e"D', "CD"),
    ],
)
def test_abc_abbreviations(music, expected):
    assert letters(abc(music, repeats="unfold")) == expected


def test_escaped_letters_in_titles():
    assert kern("!!!OTL: F&uuml;r &Eacute;lise", "**kern", "4c", "*-").pieces["title"][0] == "Für Élise"
    for title in ("F\\\"ur \\'Elise", "F&uuml;r &Eacute;lise", "F\\u00fcr \\u00c9lise"):
        assert read(f"X:1\nT:{title}\nK:C\nC", ".abc").pieces["title"][0] == "Für Élise"


def test_a_da_capo_stays_in_its_movement_in_every_format():
    sonata = "X:1\nT:Sonata\nM:1/4\nL:1/4\nK:C\nC|D|]\nT:II. Menuetto\nE!fine!|F!D.C.!|]\n"
    assert each_piece(read(sonata, ".abc", repeats="unfold")) == ["CD", "EFE"]
    text = "**kern\n*M1/4\n=1\n4c\n=2\n4d\n==\n!!!OMD: Rondo\n*M1/4\n=1\n4e\n!!LO:TX:t=Fine\n=2\n4f\n!!LO:TX:t=D.C. al Fine\n==\n*-\n"
    assert each_piece(read(text, ".krn", repeats="unfold")) == ["CD", "EFE"]


@pytest.mark.parametrize(("back", "forward"), [(2, 1), (3, 1), (700, 699)])
def test_a_backup_past_the_barline_does_not_stretch_the_bar(back, forward):
    moves = f"<backup><duration>{back}</duration></backup><forward><duration>{forward}</duration></forward>"
    two_four = "<time><beats>2</beats><beat-type>4</beat-type></time>"
    corpus = read(xml_text([C + D + moves + E, F], attributes=two_four), ".xml")
    assert corpus.table().select("onset", "pitch").rows() == [(0, 60), (1, 62), (1, 64), (2, 65)]
