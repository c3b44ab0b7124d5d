"""Entries of the subjects of the Well-Tempered Clavier, Book I, against the reference of the Algomus group.

python benchmarks/entries.py KERN_FOLDER algomus.json

An entry is right if it begins within a quarter note of one in the reference, and in a score also in the same voice. The
reference's incomplete entries may be found or not; the strict figure counts them as wrong.
"""

import json
import logging
import sys
import tempfile
from pathlib import Path

import mido
import numpy as np
import polars as pl

import melograph as mg

TICKS = 1920
COMPLETE = ("S", "S-inv", "S-aug", "S-var")


def as_midi(score, folder):
    """The piece as a MIDI file with one track, read again."""
    notes = score.table()
    events = [
        (round(TICKS * (onset + length)), 0, pitch)
        for onset, length, pitch in notes["onset", "duration", "pitch"].rows()
    ]
    events += [(round(TICKS * onset), 64, pitch) for onset, pitch in notes["onset", "pitch"].rows()]
    midi = mido.MidiFile(ticks_per_beat=TICKS)
    track = midi.add_track()
    count, unit = map(int, notes["time_signature"][0].split("/"))
    track.append(mido.MetaMessage("time_signature", numerator=count, denominator=unit))
    now = 0
    for time, velocity, pitch in sorted(events):
        track.append(mido.Message("note_on", note=pitch, velocity=velocity, time=time - now))
        now = time
    midi.save(path := Path(folder, "merged.mid"))
    return mg.read(path)


def judged(score, reference, by_voice):
    """The numbers of entries that are right, wrong, missed, and found though incomplete; and the errors by name."""
    found = mg.entries(score).filter(subject=0)
    parts = dict(mg.only_lines(score, "voices").table()["line", "part"].unique().rows())
    left = [one for one in reference if one["pattern"].partition("-")[0] == "S"]
    late = min(one["on"] for one in left) / TICKS - score.table()["onset"][0]
    counts = np.zeros(4, int)
    errors = []
    for line, onset, bar, form, match in found["line", "onset", "bar", "form", "match"].rows():
        near = [
            one
            for one in left
            if abs(one["on"] / TICKS - late - onset) <= 1 and (not by_voice or one["voice"] == parts[line])
        ]
        if not near:
            counts[1] += 1
            errors.append(f"+{form[:3]} {line}:{bar} {match:.2f}")
            continue
        counts[0 if near[0]["pattern"] in COMPLETE else 3] += 1
        left.remove(near[0])
    missed = [one for one in left if one["pattern"] in COMPLETE]
    counts[2] = len(missed)
    return counts, errors + [f"-{one['pattern']} {one['voice']}@{one['on'] / TICKS}" for one in missed], found


def main(folder, reference):
    logging.getLogger("melograph").setLevel(logging.ERROR)
    fugues = json.loads(Path(reference).read_text("utf-8"))["fugues"]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for number, fugue in enumerate(fugues, 1):
            score = mg.read(Path(folder, fugue["id"] + ".krn"))
            for source, piece in {"score": score, "merged MIDI": as_midi(score, scratch)}.items():
                counts, _, _ = judged(piece, fugue["occurrences"], source == "score")
                rows += [(source, half, *counts.tolist()) for half in ("all", ("even", "odd")[number % 2])]
    table = pl.DataFrame(rows, ["source", "fugues", "right", "wrong", "missed", "incomplete"], orient="row")
    right, wrong, missed, incomplete = map(pl.col, table.columns[2:])
    totals = table.group_by("source", "fugues", maintain_order=True).sum()
    f1 = 2 * right / (2 * right + wrong + missed)
    print(totals.with_columns(f1=f1, strict=2 * right / (2 * right + wrong + missed + incomplete)))


if __name__ == "__main__":
    main(*sys.argv[1:])
