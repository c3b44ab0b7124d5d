"""Reading, and scores to style verdict, in CPU time on one core beside the peers.

python benchmarks/reading.py [--midi FOLDER] [--musescore FOLDER --ms3 PYTHON]

Each collection is read whole. ms3 needs an older NumPy than ours, so it runs in a Python of its own.
"""

import argparse
import logging
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import music21
import numpy as np
import partitura
import peers
import symusic
import verovio
from clock import cpu_seconds, python, report, wall_seconds

import melograph as mg
from melograph.io import builtin


def with_music21(path):
    return music21.converter.parse(path, forceSource=True)


def with_verovio(path, toolkit=verovio.toolkit()):  # noqa: B008 - its start-up is not charged to it
    toolkit.setOptions({"breaks": "none"})  # no page layout
    toolkit.loadFile(str(path))


def with_partitura(path):
    return partitura.load_kern(str(path)).note_array()


_WITH_MS3 = """
import sys, time, ms3
ms3.Score(sys.argv[1], read_only=True, level="c").mscx.notes()
before = time.process_time()
for path in sys.argv[1:]:
    ms3.Score(path, read_only=True, level="c").mscx.notes()
print(time.process_time() - before)
"""


def our_seconds(files):
    return cpu_seconds(lambda: mg.read(files, jobs=1), 5)


def race(job, files, **readers):
    """Files that a peer cannot read are left out on both sides."""
    for name, reader in readers.items():
        seconds = {}
        for path in [files[0], *files]:  # the first is read twice, as the peer's warm-up
            before = time.process_time()
            try:
                reader(path)
            except Exception:
                continue
            seconds[path] = time.process_time() - before
        report(f"{job}, {len(seconds)} files", our_seconds(list(seconds)), name, sum(seconds.values()))


def race_ms3(folder, its_python):
    files = sorted(Path(folder).glob("*.mscx"))
    run = subprocess.run([its_python, "-c", _WITH_MS3, *files], check=True, capture_output=True, text=True)
    report(f"MuseScore, {len(files)} files", our_seconds(files), "ms3", float(run.stdout.split()[-1]))


def verdict_with_music21(ids):
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_score

    tables, labels, books = [], [], {}
    for piece in ids:
        label, name = piece.split("/")
        name, _, number = name.partition("#")
        path = builtin.root() / builtin.COLLECTIONS[label].folder / name
        if number:  # only the sampled tunes are parsed, which flatters music21
            tunes = books.setdefault(name, {t.split()[0][2:]: t for t in peers.tunes_of(path)})
            score = music21.converter.parseData(tunes.get(number, next(iter(tunes.values()))), format="abc")
        else:
            score = with_music21(path)
        tonic = score.analyze("key").tonic.pitchClass
        line = [
            max(p.midi for p in n.pitches) for n in score.parts[0].stripTies().flatten().notes if n.pitches
        ]
        degrees, table = (np.array(line, int) - tonic) % 12, np.zeros((12, 12))
        np.add.at(table, (degrees[:-1], degrees[1:]), 1)
        tables.append((table / np.maximum(table.sum(axis=1, keepdims=True), 1)).ravel())
        labels.append(label)
    return cross_val_score(LogisticRegression(max_iter=1000), tables, labels, cv=5).mean()


def main(midi_folder, musescore_folder, ms3_python):
    warnings.simplefilter("ignore")
    logging.disable()
    verovio.enableLog(verovio.LOG_OFF)
    if musescore_folder and ms3_python:
        race_ms3(musescore_folder, ms3_python)
    chorales = [path for path in builtin.files("bach") if path.suffix == ".mxl"]
    race("MusicXML", chorales, music21=with_music21, verovio=with_verovio)
    race("ABC", builtin.files("ryans"), music21=with_music21)
    race("kern", builtin.files("palestrina"), music21=with_music21, partitura=with_partitura)
    with tempfile.TemporaryDirectory() as folder:
        if midi_folder is None:
            for place, path in enumerate(builtin.files("palestrina")[::40]):
                with_music21(path).write("midi", Path(folder, f"{place}.mid"))
        race(
            "MIDI",
            sorted(Path(midi_folder or folder).rglob("*.mid")),
            symusic=lambda p: symusic.Score(str(p)),
        )
    ours = wall_seconds(lambda: python("-m", "melograph", "--help"), 10)
    report("--help (wall)", ours, "import music21", wall_seconds(lambda: python("-c", "import music21"), 10))


def verdict():
    command = "-m melograph classify corpus:six --features first-order --split random --jobs 1"
    ours = cpu_seconds(lambda: python(*command.split()))
    ids = mg.read("corpus:six", jobs=1).pieces["piece"]
    report("corpus:six to style verdict", ours, "music21", cpu_seconds(lambda: verdict_with_music21(ids), 1))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for option in ("--midi", "--musescore", "--ms3"):
        parser.add_argument(option)
    chosen = parser.parse_args()
    main(chosen.midi, chosen.musescore, chosen.ms3)
    verdict()
