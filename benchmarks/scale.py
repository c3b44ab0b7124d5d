"""Time and peak memory (all processes together) of `analyze` as the corpus grows tenfold.

python benchmarks/scale.py SCRATCH_FOLDER [FOLDER_OF_MIDI_FILES]

The melodies are Essen's, each copy in another key and under another name. The MIDI files are copies too.
"""

import shutil
import sys
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import polars as pl
from clock import watched

import melograph as mg
from melograph.io.table_files import write_tables

scratch = Path(sys.argv[1])
scratch.mkdir(exist_ok=True)
essen = mg.read("corpus:essen")


def copies(count):
    for turn, start in enumerate(range(0, count, len(essen))):
        notes = (
            essen[np.arange(min(len(essen), count - start))]
            .table()
            .select("piece", "onset", "duration", "pitch")
        )
        yield notes.with_columns(pl.col("piece") + f"/{turn}", pl.col("pitch") + turn % 12 - 6)


def analyze(what, *arguments):
    seconds, megabytes = watched("-m", "melograph", "analyze", *arguments, "-o", scratch / "out.parquet")
    print(f"| {what} | {seconds:.1f} s | {megabytes:,.0f} MB |", flush=True)


for count in (100_000, 1_000_000):
    write_tables(copies(count), scratch / "melodies.parquet")
    analyze(f"{count:,} melodies from Parquet", scratch / "melodies.parquet")
analyze("the same under the melody preset", scratch / "melodies.parquet", "--preset", "melody")
for count in (2000, 20_000) if sys.argv[2:] else ():
    (scratch / "midi").mkdir(exist_ok=True)
    for number, path in enumerate(islice(cycle(sorted(Path(sys.argv[2]).rglob("*.mid"))), count)):
        shutil.copy(path, scratch / "midi" / f"{number}.mid")
    analyze(f"{count:,} MIDI files, 100 nulls of each model", scratch / "midi", "--nulls", 100)
