"""How well the melody is found in MIDI, against the tracks that POP909 calls MELODY.

python benchmarks/midi_melody.py POP909
"""

import sys
from pathlib import Path

import numpy as np
import symusic

import melograph as mg
from melograph.features.lines import melodies, parts

# The songs without their drafts. The rules were chosen on the other half.
files = sorted(Path(sys.argv[1]).glob("*/???.mid"))[1::2]
corpus = mg.read(files)
named = np.array(
    [names.index("MELODY") if "MELODY" in names else -1 for names in corpus.pieces["parts"].to_list()]
)
print(f"the melody track is part 0 in {np.mean(named == 0):.1%} of {len(corpus)} files")

unnamed = []
for path in files:
    score = symusic.Score(path)
    for track in score.tracks:
        track.name = track.name[::-1]
    unnamed.append(mg.from_symusic(score).pieces["parts"][0][0] == "YDOLEM")
print(f"with the names disguised, in {np.mean(unnamed):.1%}")


def notes(source, rows):
    columns = source.notes.owners[rows], source.notes["onset"][rows], source.notes["pitch"][rows]
    return set(zip(*(column.tolist() for column in columns), strict=True))


truth = notes(corpus, corpus.notes["part"] == named[corpus.notes.owners])
merged = corpus.merge_parts()
for name, lines in (
    ("melograph", melodies(merged)),
    ("top note of each onset", parts(merged.with_columns(performed=False)).tops()),
):
    found = notes(merged, lines.rows)
    print(
        f"{name}: precision {len(found & truth) / len(found):.0%}, recall {len(found & truth) / len(truth):.0%}"
    )
