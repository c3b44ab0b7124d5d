"""Whether other programs find the same notes in the scores that melograph writes.

python benchmarks/written_scores.py INPUT...      (needs verovio, and abc2midi from abcMIDI)
"""

import base64
import logging
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path

import music21
import numpy as np
import symusic
import verovio

import melograph as mg

N_PIECES = 12
# In quarter notes. abc2midi delays each note of a chord a little, and verovio's MIDI has 120 ticks.
TOLERANCE = 0.03


def of_midi(data):
    score = symusic.Score.from_midi(data).to("quarter")
    return [(note.pitch, note.time) for track in score.tracks for note in track.notes]


def verovio_notes(path):
    engraver = verovio.toolkit()
    engraver.setOptions({"breaks": "none"})
    engraver.loadFile(str(path))
    return of_midi(base64.b64decode(engraver.renderToMIDI()))


def abc2midi_notes(path):
    midi = path.with_suffix(".played.mid")
    subprocess.run(["abc2midi", path, "-o", midi], capture_output=True, check=False)
    return of_midi(midi.read_bytes())


def music21_notes(path):
    notes = []
    for element in music21.converter.parse(path, forceSource=True).flatten().notes:
        for note in element.notes if element.isChord else [element]:
            tie = note.tie or element.tie
            if tie is None or tie.type == "start":
                notes.append((note.pitch.midi, float(element.offset)))
    return notes


def own_notes(source):
    return (
        (source if isinstance(source, mg.Corpus) else mg.read(source)).table().select("pitch", "onset").rows()
    )


READERS = {
    (".musicxml", "melograph"): own_notes,
    (".musicxml", "verovio"): verovio_notes,
    (".musicxml", "music21"): music21_notes,
    (".abc", "melograph"): own_notes,
    (".abc", "abc2midi"): abc2midi_notes,
    (".abc", "music21"): music21_notes,
    (".mid", "melograph"): own_notes,
}


def are_same(notes, others):
    """The same pitches at the same times, counted from the first note."""
    if len(notes) != len(others):
        return False
    first, second = (np.array(sorted(some)) for some in (notes, others))
    late = second[:, 1] - second[:, 1].min() - first[:, 1] + first[:, 1].min()
    return (first[:, 0] == second[:, 0]).all() and np.abs(late).max() <= TOLERANCE


if __name__ == "__main__":
    logging.disable()
    warnings.simplefilter("ignore")
    verovio.enableLog(verovio.LOG_OFF)
    for name in sys.argv[1:]:
        corpus = mg.read(name)
        same = Counter()
        places = np.random.default_rng(0).permutation(len(corpus))[:N_PIECES]
        for place in places.tolist():
            with tempfile.TemporaryDirectory() as folder:
                for suffix in (".musicxml", ".abc", ".mid"):
                    mg.write_score(corpus[place], Path(folder, "piece" + suffix))
                for (suffix, reader), read in READERS.items():
                    try:
                        found = read(Path(folder, "piece" + suffix))
                    except music21.Music21Exception:
                        found = []
                    same[f"{suffix} in {reader}"] += are_same(own_notes(corpus[place]), found)
        print(
            f"{name}, of {len(places)}:",
            ", ".join(f"{reader} {count}" for reader, count in same.items()),
            flush=True,
        )
