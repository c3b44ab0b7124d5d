"""Small scores for tests, written inline."""

import io
import json
import tempfile
from pathlib import Path

import mido
from hypothesis import strategies as st

import melograph as mg

CASES = Path(__file__).parent / "cases"
tunes = st.lists(st.integers(55, 70), min_size=1, max_size=40)
tunebooks = st.lists(tunes, min_size=1, max_size=5)


def read(content, suffix, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "piece" + suffix)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return mg.read(path, **options)


def abc(music, header="M:4/4\nL:1/4\nK:C", **options):
    return read(f"X:1\nT:Test\n{header}\n{music}\n", ".abc", **options)


def kern(*lines, **options):
    return read("\n".join(lines) + "\n", ".krn", **options)


def melodies(pitch_lists, tonic=None):
    return read(json.dumps({"a": [{"tonic": tonic, "mel": list(mel)} for mel in pitch_lists]}), ".json")


def xml_note(name, duration=1, more=""):
    pitch = (
        "<rest/>" if name == "r" else f"<pitch><step>{name[0]}</step><octave>{name[1:] or 4}</octave></pitch>"
    )
    return f"<note>{pitch}<duration>{duration}</duration>{more}</note>"


def xml_text(*parts, attributes="<time><beats>1</beats><beat-type>4</beat-type></time>"):
    """Each part is a list of the contents of its measures."""
    start = f"<attributes><divisions>1</divisions>{attributes}</attributes>"
    body = ""
    for place, part in enumerate(parts):
        measures = (f'<measure number="{n + 1}">{start * (n == 0)}{m}</measure>' for n, m in enumerate(part))
        body += f'<part id="P{place}">{"".join(measures)}</part>'
    return f"<score-partwise><part-list/>{body}</score-partwise>"


def midi_bytes(*tracks, names=()):
    """Each track is a list of (onset, duration, pitch) in ticks of about a millisecond (500 a quarter)."""
    midi = mido.MidiFile(ticks_per_beat=500)
    for place, notes in enumerate(tracks):
        events = [(onset, 64, pitch) for onset, _, pitch in notes]
        events += [(onset + duration, 0, pitch) for onset, duration, pitch in notes if duration is not None]
        track, now = midi.add_track(names[place] if names else None), 0
        for time, velocity, pitch in sorted(events):
            track.append(mido.Message("note_on", note=pitch, velocity=velocity, time=time - now))
            now = time
    midi.save(file=(buffer := io.BytesIO()))
    return buffer.getvalue()


def column(corpus, name):
    return corpus.table()[name].to_list()


def letters(corpus):
    return "".join("C.D.EF.G.A.B"[pitch % 12] for pitch in column(corpus, "pitch"))


def edges(graphs):
    return {(a, b): count for a, b, count in graphs.edges().select("source", "target", "count").rows()}


def midi_messages(*messages, kind=1):
    """One track of mido messages, 480 ticks to a quarter note."""
    midi = mido.MidiFile(ticks_per_beat=480, type=kind)
    midi.add_track().extend(messages)
    midi.save(file=(buffer := io.BytesIO()))
    return buffer.getvalue()


def midi_note(pitch, channel=0):
    """A quarter note."""
    return [
        mido.Message("note_on", note=pitch, channel=channel, velocity=70),
        mido.Message("note_off", note=pitch, channel=channel, time=480),
    ]


def mscx_chord(name, value="quarter", more="", in_note=""):
    """`name` is a letter of the octave above middle C, or a pitch and its tonal pitch class."""
    if isinstance(name, str):
        name = 60 + "C.D.EF.G.A.B".index(name), 13 + "FCGDAEB".index(name)
    note = f"<Note>{in_note}<pitch>{name[0]}</pitch><tpc>{name[1]}</tpc></Note>"
    return f"<Chord><durationType>{value}</durationType>{more}{note}</Chord>"


def mscx_bar(events, signs=""):
    return f"<Measure>{signs}<voice>{events}</voice></Measure>"


def mscx_time(count=1, unit=4):
    return f"<TimeSig><sigN>{count}</sigN><sigD>{unit}</sigD></TimeSig>"


def mscx_text(*staves, parts=None, version="4.20", header=""):
    """Each staff is a list of its measures, and each part the contents of its `<Part>`."""
    parts = "".join(f"<Part>{part}</Part>" for part in parts or ["<Staff/>"] * len(staves))
    music = "".join(f'<Staff id="{n + 1}">{"".join(bars)}</Staff>' for n, bars in enumerate(staves))
    score = f"<Score><Division>480</Division>{header}{parts}{music}</Score>"
    return f'<museScore version="{version}">{score}</museScore>'


def tsv(*rows):
    """Cells are parted by spaces, and a dot is an empty one."""
    return "".join("\t".join("" if cell == "." else cell for cell in row.split()) + "\n" for row in rows)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def each_piece(corpus):
    return [letters(corpus[place]) for place in range(len(corpus))]


def _volta(number):
    line = (
        f"<Volta><endings>{number}</endings></Volta><next><location><measures>1</measures></location></next>"
    )
    return f'<Spanner type="Volta">{line}</Spanner>'


_SUNG = "<Lyrics><text>la</text></Lyrics>"
# An upbeat, a repeated bar with a triplet, and two endings, the first of them reached by a tie.
MSCX = mscx_text(
    [
        '<Measure len="1/4"><irregular>1</irregular><voice>'
        + mscx_time(2)
        + "<Tempo><tempo>1</tempo></Tempo>"
        + mscx_chord((68, 22), more=_SUNG)
        + "</voice></Measure>",
        mscx_bar(
            "<Tuplet><normalNotes>2</normalNotes><actualNotes>3</actualNotes></Tuplet>"
            + "".join(mscx_chord(name, "eighth", _SUNG) for name in "CDE")
            + "<endTuplet/>"
            + mscx_chord("F", in_note='<Spanner type="Tie"><Tie/><next/></Spanner>'),
            "<startRepeat/>",
        ),
        mscx_bar(
            _volta(1) + mscx_chord("F", "half", in_note='<Spanner type="Tie"><prev/></Spanner>'),
            "<endRepeat>2</endRepeat>",
        ),
        mscx_bar(_volta(2) + "<Dynamic><velocity>49</velocity></Dynamic>" + mscx_chord("G", "half")),
    ],
    [
        mscx_bar("<Rest><durationType>measure</durationType></Rest>"),
        "<Measure><voice>"
        + mscx_chord((48, 14), "half")
        + "</voice><voice><location><fractions>1/4</fractions></location>"
        + mscx_chord((43, 15))
        + "</voice></Measure>",
    ],
    parts=["<Staff/><trackName>Voice</trackName>", "<Staff/><trackName>Piano</trackName>"],
    header='<metaTag name="workTitle">Lied</metaTag><metaTag name="composer">Anon.</metaTag>',
)

# An upbeat, a repeated bar with a grace note and a chord, and two endings, the second under an ottava.
DCML_FILES = {
    "notes/K1-1.notes.tsv": tsv(
        "mc mn quarterbeats duration_qb mc_onset mn_onset timesig staff voice volta duration tied tpc midi chord_id",
        "1 0 0 1.0 0 1/4 2/4 1 1 . 1/4 . -4 68 0",
        "2 1 1 0.0 0 0 2/4 1 1 . 0 . 0 72 1",
        "2 1 1 1.0 0 0 2/4 2 1 . 1/4 1 -5 49 3",
        "2 1 1 2.0 0 0 2/4 1 1 . 1/2 . -5 73 2",
        "2 1 1 2.0 0 0 2/4 1 1 . 1/2 . -1 77 2",
        "2 1 2 1.0 1/4 1/4 2/4 2 1 . 1/4 -1 -5 49 4",
        "3 2 . 2.0 0 0 2/4 1 1 1 1/2 . -3 75 5",
        "4 2 3 2.0 0 0 2/4 1 1 2 1/2 . -5 73 6",
    ),
    "measures/K1-1.measures.tsv": tsv(
        "mc mn keysig timesig act_dur mc_offset volta repeats",
        "1 0 -5 2/4 1/4 1/4 . firstMeasure",
        "2 1 -5 2/4 1/2 0 . start",
        "3 2 -5 2/4 1/2 0 1 end",
        "4 2 -5 2/4 1/2 0 2 lastMeasure",
    ),
    "chords/K1-1.chords.tsv": tsv("mc chord_id Ottava:8va", "3 5 .", "4 6 0"),
    "harmonies/K1-1.harmonies.tsv": tsv(
        "mc mn mc_onset mn_onset timesig volta label globalkey localkey chord chord_tones",
        "1 0 0 1/4 2/4 . Db.I Db I I 0,4,1",
        "3 2 0 0 2/4 1 V.V Db V V 1,5,2",
        "4 2 0 0 2/4 2 I.I Db I I 0,4,1",
    ),
    "metadata.tsv": tsv(
        "piece composer workTitle composed_start composed_end annotated_key",
        "K1-1 Mozart Sonata_1 1774 1774 Db",
    ).replace("Sonata_1", "Sonata 1"),
}
