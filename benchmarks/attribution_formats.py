"""Whether the same music gets the same verdict as kern, as MusicXML written by music21, and as MIDI from verovio.

python benchmarks/attribution_formats.py HM285_FOLDER
"""

import base64
import logging
import sys
import tempfile
from pathlib import Path

import music21
import numpy as np
import polars as pl
import verovio

import melograph as mg

N_PIECES = 24


def exported(source, folder):
    """The paths of a score as MusicXML and as MIDI, which has its ornaments played out."""
    xml, midi = (Path(folder, Path(source).stem + suffix) for suffix in (".musicxml", ".mid"))
    music21.converter.parse(source).write("musicxml", xml, makeNotation=False)
    engraver = verovio.toolkit()
    engraver.setOptions({"breaks": "none"})
    engraver.loadFile(source)
    midi.write_bytes(base64.b64decode(engraver.renderToMIDI()))
    return xml, midi


if __name__ == "__main__":
    logging.disable()
    verovio.enableLog(verovio.LOG_OFF)
    corpus = mg.read(sys.argv[1])
    is_held = (mg.classify(corpus).table["fold"] == 0).to_numpy()
    model = mg.train_style(corpus[~is_held])
    held = corpus[is_held].filter(~pl.col("piece").str.contains("#"))
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for source in held.pieces["source_path"].sample(N_PIECES, seed=0):
            try:
                paths = (source, *exported(source, scratch))
            except music21.Music21Exception:
                continue
            rows.append([model.predict(path).select("predicted", "verdict").row(0) for path in paths])
    notes = held.table().select("piece", "part", "onset", "duration", "pitch")
    half = (pl.col("onset").max().over("piece") / 2).floor()
    changed = {
        "first half repeated": pl.concat(
            [notes.filter(pl.col("onset") < half), notes.with_columns(pl.col("onset") + half)]
        ),
        "in one track": notes.drop("part"),
    }
    for name, table in changed.items():
        verdicts = model.predict(table)["verdict"]
        n_same = (verdicts == model.predict(held)["verdict"]).sum()
        print(f"Of {len(held)}, {name}: same verdict {n_same}, none {(verdicts == 'none of these').sum()}")
    same = np.array(rows)[:, 1:] == np.array(rows)[:, :1]
    print(
        f"Of {len(rows)}, with kern's label and kern's verdict: MusicXML {same[:, 0].sum(0)}, MIDI {same[:, 1].sum(0)}"
    )
