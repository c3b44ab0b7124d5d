"""Files and folders as people really have them."""

import json
import os
import random
import re
import shutil
import subprocess
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pandas as pd
import polars as pl
import pytest
import symusic
from scores import (
    CASES,
    DCML_FILES,
    MSCX,
    abc,
    column,
    edges,
    letters,
    midi_bytes,
    read,
    write_files,
    xml_note,
    xml_text,
)
from test_movements import TWO_MOVEMENTS
from xlsxwriter import Workbook

import melograph as mg
from melograph._util.errors import ReadError
from melograph.io import builtin
from melograph.io.formats import READERS, read_bytes
from melograph.io.piece import Piece, assemble

TUNE = "X:1\nT:Bourrée à deux, très vite\nL:1/4\nK:C\nC D E C |\n"


@pytest.fixture
def folder(tmp_path):
    for name in ("a/One.ABC", "a/Bourrée.abc", "b/same.abc", "c/same.abc"):
        (tmp_path / "scores" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "scores" / name).write_text(TUNE, encoding="utf-8")
    return tmp_path / "scores"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r", "\n\n"])
def test_encodings_and_line_ends(encoding, line_end):
    corpus = read((TUNE + "G A |\n").replace("\n", line_end).encode(encoding), ".abc")
    assert (letters(corpus), corpus.pieces["title"][0]) == ("CDECGA", "Bourrée à deux, très vite")


def test_a_folder_as_it_comes(folder):
    strangers = {
        "README": "x",
        "a/._One.ABC": "\0",
        "a/settings.xml": "<settings/>",
        "labels.csv": "file,pitch\nx,1",
    }
    for name, text in strangers.items():
        (folder / name).write_text(text)
    for name in ("x.midi", "y.KAR"):
        shutil.copy(CASES / "midi_fast_run.mid", folder / "b" / name)
    if os.name == "posix":
        (folder / "a" / "loop").symlink_to(folder)
    corpus = mg.read(folder, folder / "b" / "same.abc")
    assert corpus.pieces["piece"].to_list() == [
        "a/Bourrée.abc",
        "a/One.ABC",
        "b/same.abc",
        "b/x.midi",
        "b/y.KAR",
        "c/same.abc",
    ]
    assert not corpus.failures
    assert mg.read(folder / "b" / "same.abc", folder / "c").pieces["piece"].to_list() == [
        "b/same.abc",
        "c/same.abc",
    ]


ROWS = [["File", "Label", "Work", "Date", "Tonic"], ["one", "x", "w", "1720", "F# minor"], ["BOURRÉE.abc", "y", "", "", ""], ["b\\same", "y", "", "", "Bb"], ["lost.mid", "z", "", "", ""]]  # fmt: skip


@pytest.mark.parametrize("form", [",utf-8", ";utf-8-sig", "\tutf-16", ";cp1252", "xlsx"])
def test_labels(folder, form, cli):
    rows, path = [["My file list"], [], *ROWS[:2], [""] * 5, *ROWS[2:]], folder.parent / "labels.csv"
    if form == "xlsx":
        with Workbook(path := path.with_suffix(".xlsx")) as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, [int(cell) if cell.isdigit() else cell for cell in row])
    else:
        path.write_bytes("\r\n".join(form[0].join(row) for row in rows).encode(form[1:]))
    pieces = mg.read(folder, labels=path).pieces.select(
        "label", "work", "date", "tonic", "mode", "tonic_source"
    )
    assert pieces.rows() == [("y", *[None] * 5), ("x", "w", "1720", 6, "minor", "user"), ("y", None, None, 10, None, "user"), (None,) * 6]  # fmt: skip
    messages = cli("notes", folder, "--labels", path).err
    assert ("row 8 (lost.mid)" in messages, "no row: c/same.abc" in messages) == (True, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("file,label\nsame.abc,x", "row 2 fits both"),
        ("file,label\none,x\nOne,y", "rows 2 and 3 disagree"),
        ("file,tonic\none,Q", "row 2: 'Q' is not a tonic"),
        ("song,label\none,x", "column called piece or file"),
        ("file,label\none,Bach, J. S.", "row 2 has 3 cells"),
    ],
)
def test_ambiguous_labels_are_refused(folder, text, words):
    (folder.parent / "labels.csv").write_text(text)
    with pytest.raises(mg.MelographError, match=words):
        mg.read(folder, labels=folder.parent / "labels.csv")


def test_the_store_reads_back_whole(six, tmp_path):
    corpus = mg.Corpus.concat([six[::9], mg.read(CASES)]).with_columns(scribe=pl.lit("=anon"))
    mg.write_corpus(corpus, tmp_path / "c[1].parquet")
    back = mg.read(tmp_path / "c[1].parquet")
    assert back.pieces.equals(corpus.pieces)
    assert back.unfolded().table().equals(corpus.unfolded().table())
    for preset in ("network", "melody"):
        assert mg.analyze(back, preset=preset).equals(mg.analyze(corpus, preset=preset))


def test_a_store_of_version_1_opens():
    corpus = mg.read(CASES.parent / "stored" / "notes-v1.parquet", repeats="unfold")
    assert (letters(corpus), corpus.pieces["title"][0]) == ("DGABCDGAB.G", "Case")
    # As melograph 0.1.0 gave them.
    assert column(corpus, "bar") == [0, 1, 1, 1, 2, 2, 1, 1, 1, 3, 3]
    assert column(corpus, "beat") == [3, 1, 2, 3, 1, 3, 1, 2, 3, 1, 3]
    assert column(corpus, "seconds") == [0, 0.5, 1, 1.5, 2, 3, 3.5, 4, 4.5, 5, 6]
    measures = mg.analyze(corpus).select("entropy", "kl_divergence").row(0)
    assert measures == pytest.approx((0.222222222, 1.695197343))


def test_a_store_of_version_2_opens():
    corpus = mg.read(CASES.parent / "stored" / "notes-v2.parquet", repeats="unfold")
    voice = corpus.table().filter(part=0)
    assert " ".join(voice["name"]) == "G#4 C4 D4 E4 F4 C4 D4 E4 F4 G4"
    assert voice["bar"].to_list() == [0, 1, 1, 1, 1, 1, 1, 1, 1, 3]
    assert voice.select("velocity", "instrument", "sung", "time_signature", "seconds").row(-1) == (
        49,
        "voice",
        True,
        "2/4",
        7,
    )
    assert corpus.pieces.select("title", "composer", "source_path", "scribe").row(0) == (
        "Lied",
        "Anon.",
        "song.mscx",
        "A",
    )
    assert set(corpus.clefs["pitch"]) == {67}


def test_a_newer_store_is_refused(tmp_path):
    pl.read_parquet(CASES.parent / "stored" / "notes-v1.parquet").write_parquet(
        tmp_path / "n.parquet", metadata={"melograph": '{"version": 99}'}
    )
    with pytest.raises(mg.MelographError, match="newer melograph"):
        mg.read(tmp_path / "n.parquet")


@pytest.mark.parametrize(
    "text",
    [
        "pitch,duration\n60,0.5\n61,1\n58,1",
        "Notes\n\nOnset;Pitch\n0;C4\n0,5;C#4\n\n1,5;Bb3\n",
        "seconds\tMIDI\n0\t60\n.25\t61\n.75\t58",
    ],
)
def test_typed_note_tables(text):
    assert read(text, ".csv").table().select("onset", "pitch").rows() == [(0, 60), (0.5, 61), (1.5, 58)]


def test_a_bad_cell_is_named():
    with pytest.raises(mg.MelographError, match="row 3: pitch is 'sixty'"):
        read("pitch\n60\nsixty", ".csv")


def test_objects_in_memory():
    import music21

    path = builtin.root() / "bach" / "bwv347.mxl"
    ours, theirs = mg.read(path), mg.from_music21(music21.converter.parse(path, forceSource=True))
    assert len(ours.spans)
    assert edges(mg.graph(theirs)) == edges(mg.graph(ours))
    assert edges(mg.graph(mg.from_frame(mg.to_pandas(ours.unfolded())))) == edges(mg.graph(ours))
    midi = CASES / "midi_fast_run.mid"
    assert column(mg.from_symusic(symusic.Score(midi, "quarter")), "onset") == column(mg.read(midi), "onset")
    kinds = [
        ("onset_quarter", "f4"),
        ("duration_quarter", "f4"),
        ("pitch", "i4"),
        ("voice", "i4"),
        ("id", "U9"),
    ]
    notes = np.array([(-1, 1, 60, 1, "P00_a"), (0, 0, 99, 1, "P00_b"), (0, 1, 48, 1, "P01_a")], kinds)
    assert mg.from_partitura(notes).table().select("onset", "pitch", "part").rows() == [
        (0, 60, 0),
        (1, 48, 1),
    ]
    assert column(mg.from_frame(pd.DataFrame({"pitch": ["A4", "B4"]})), "pitch") == [69, 71]


def test_a_spread_chord_is_one_step_and_a_fast_run_is_not():
    spread = [(0, 400, 64), (12, 400, 60), (30, 400, 67), (500, 400, 72)]
    assert edges(mg.graph(read(midi_bytes(spread), ".mid"))) == {(60, 72): 1, (64, 72): 1, (67, 72): 1}
    run = [(25 * i, 30, 60 + i) for i in range(5)]
    assert edges(mg.graph(read(midi_bytes(run), ".mid"))) == {(60 + i, 61 + i): 1 for i in range(4)}


def test_notes_that_never_end_are_kept():
    notes = [(0, None, 60), (500, None, 60), (1000, 250, 60), (1500, 100, 62), (2000, None, 64)]
    table = read(midi_bytes(notes), ".mid").table()
    assert table.select("pitch", "duration").rows() == [(60, 1), (60, 1), (60, 0.5), (62, 0.2), (64, 1)]


def test_a_track_named_melody_leads():
    tracks = ([(500 * i, 500, base + i) for i in range(8)] for base in (80, 60))
    assert read(midi_bytes(*tracks, names=["flute", "MELODY"]), ".mid").pieces["parts"][0][0] == "MELODY"


def test_a_piano_melody_leaves_out_the_left_hand():
    hands = [(0, 1000, 76), (1000, 1000, 74), (2000, 500, 72)] + [
        (250 * i, 250, 48 + i % 2 * 7) for i in range(8)
    ]
    assert edges(mg.graph(read(midi_bytes(hands), ".mid"), preset="melody", view="pitch")) == {
        (76, 74): 1,
        (74, 72): 1,
    }


def test_a_part_by_number_or_name():
    music = 'V:1 name="Soprano"\nc\nV:2 name="Bass line"\nD'
    assert [letters(abc(music, part=part)) for part in (0, "1", "soprano", "bass")] == ["C", "D", "C", "D"]
    with pytest.raises(mg.MelographError, match="0 Soprano, 1 Bass line"):
        abc(music, part="alto")


def test_entities_are_never_resolved(tmp_path):
    (tmp_path / "secret").write_text("SECRET")
    (tmp_path / "outer.dtd").write_text('<!ENTITY y "SECRET">')
    head = f'<!DOCTYPE score-partwise SYSTEM "{(tmp_path / "outer.dtd").as_uri()}" [<!ENTITY x SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    text = xml_text([xml_note("C")]).replace("<part-list/>", "<movement-title>A&x;&y;</movement-title>")
    assert read(head + text, ".xml").pieces["title"][0] == "A"


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory with setrlimit")
def test_limits_refuse_quickly_under_a_memory_cap(tmp_path):
    with zipfile.ZipFile(tmp_path / "packed.mxl", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("score.xml", bytes(130 << 20))
    with (tmp_path / "large.mid").open("wb") as file:
        file.truncate(1 << 30)
    (tmp_path / "parts.abc").write_text("X:1\nP:(((A99)99)99)99\nK:C\nP:A\nC")
    (tmp_path / "long.abc").write_text("X:1\nK:C\nC99999999999999")
    (tmp_path / "many.abc").write_text("X:1\nK:C\n" + "CD" * 1_100_000)
    (tmp_path / "unfolded.abc").write_text("X:1\nP:A9000\nK:C\nP:A\n" + "CD" * 1000)
    (tmp_path / "times.xml").write_text(
        xml_text([xml_note("C") + '<barline><repeat times="999999999"/></barline>'])
    )
    caps = "import resource as r; r.setrlimit(r.RLIMIT_DATA, (2 << 30,) * 2); r.setrlimit(r.RLIMIT_CPU, (30, 30))"
    code = f"{caps}; from melograph.cli import main; main()"
    run = subprocess.run(
        [sys.executable, "-c", code, "notes", tmp_path, "--jobs", "1"], capture_output=True, text=True
    )
    assert (run.returncode, run.stderr.count("past the limit")) == (1, 7), run.stderr


def mutations(seed, count):
    """Damaged copies of the sample scores: bytes cut, repeated, changed, or taken from elsewhere in the file."""
    rng = random.Random(seed)
    samples = [(path.suffix, path.read_bytes()) for path in sorted(CASES.iterdir()) if path.suffix in READERS]
    samples += [(suffix, text.encode()) for suffix, text in TWO_MOVEMENTS.items()]
    samples += [(".mscx", MSCX.encode())] * 20
    samples.append((".json", json.dumps({"a": [{"tonic": 1, "mel": [60, [62, 0.5], -1]}]}).encode()))
    samples.append(
        (".abc", b"X:1\nP:AB\nV:1\nK:C\nP:A\n|:[C-E]2(3CDE|1 A>B:|2 Sc&d|\nV:2\nP:B\nZ[K:D]f!D.S.!|")
    )
    for _ in range(count):
        suffix, data = rng.choice(samples)
        yield suffix, damaged(data, rng)


def damaged(data, rng):
    for _ in range(rng.randint(0, 3)):
        at, other = rng.randrange(len(data) + 1), rng.randrange(len(data) + 1)
        odd = rng.choice([b"0", b"-", b"999999999999", b"\n", b"\t", b".", bytes([rng.randrange(256)])])
        inserted = rng.choice([b"", odd, data[other : other + rng.randint(1, 40)]])
        data = data[:at] + inserted + data[at + rng.randint(0, 3) :]
    if rng.random() < 0.5:  # a changed number leaves the syntax whole, and so reaches further
        number = rng.choice([*re.finditer(rb"\d+", data)] or [None])
        odd = rng.choice([b"0", b"-1", b"7", b"300", b"999999999999", b"1.5", b"nan", b""])
        data = data[: number.start()] + odd + data[number.end() :] if number else data
    return data


def test_an_endless_chord_note_cannot_spill_into_the_next_piece(tmp_path):
    (tmp_path / "b.krn").write_text("**kern\n=!|:\n4c 1%9999999999e\n4d\n=:|!\n*-\n")
    (tmp_path / "c.abc").write_text("X:1\nL:1/4\nK:C\n|:CD:|E|\n")
    corpus = mg.read(tmp_path, repeats="unfold")
    assert [failure.file for failure in corpus.failures] == ["b.krn"]
    assert corpus[-1].table()["duration"].to_list() == [1] * 5


def test_damaged_files_give_notes_or_a_message():
    pieces = []
    for suffix, data in mutations(
        seed=int(os.environ.get("FUZZ_SEED", 0)), count=int(os.environ.get("FUZZ_FILES", 4000))
    ):
        try:
            pieces += [piece for piece in read_bytes(data, suffix) if isinstance(piece, Piece)]
        except (ReadError, ValueError, OverflowError):
            continue
    corpus = assemble([str(place) for place in range(len(pieces))], pieces)
    table = corpus.unfolded().table()
    assert table.select((pl.col("onset", "duration", "seconds") >= 0).all()).row(0) == (True, True, True)
    assert mg.analyze(corpus).height == mg.analyze(corpus, preset="melody").height == len(pieces)


def test_damaged_tables_give_notes_or_a_message(tmp_path):
    rng = random.Random(int(os.environ.get("FUZZ_SEED", 0)))
    files = DCML_FILES | {"ours.csv": read(MSCX, ".mscx").table().write_csv()}
    for place in range(int(os.environ.get("FUZZ_FILES", 4000)) // 20):
        name = rng.choice(sorted(files))
        folder = write_files(tmp_path / str(place), files | {name: damaged(files[name].encode(), rng)})
        with suppress(mg.MelographError):
            corpus = mg.read(folder / "ours.csv" if name == "ours.csv" else folder / "notes", jobs=1)
            table = corpus.unfolded().table()
            assert table.select((pl.col("onset", "duration", "seconds") >= 0).all()).row(0) == (True,) * 3
            assert mg.analyze(corpus).height == len(corpus)
            mg.read_annotations(corpus, folder / "harmonies")


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("Flöte", "cp1252"), ("Мелодия", "cp1251"), ("メロディ", "shift_jis"), ("Flöte", "utf-8")],
)
def test_track_names_are_read_in_the_encoding_of_their_day(name, encoding):
    as_bytes = name.encode(encoding).decode("latin-1")  # which mido writes byte for byte
    corpus = read(midi_bytes([(0, 100, 72)], [(0, 100, 48)], names=(as_bytes, "Bass")), ".mid")
    assert corpus.pieces["parts"].to_list() == [[name, "Bass"]]
    assert column(corpus, "pitch") == [48, 72]
