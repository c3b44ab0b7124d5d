"""How well the melody is found: F1 over the notes of all pieces, beside that of the top note of each onset.

python benchmarks/melody.py --pop POP909-Dataset --lieder Lieder --quartets StringQuartets
python benchmarks/melody.py --simonetta solo-accompaniment-dataset --chorales corpus:bach --piano FOLDER
python benchmarks/melody.py --bands rwc-annotations

The first three are clones or Parquet stores, of which only the pieces that the model's manifest leaves out are used.
`--simonetta` is the unpacked archive in `data` of LIMUNIMI/Symbolic-Melody-Identification. `--bands` is a clone of
rwc-music/rwc-annotations. `--piano` is any piano music, of which only the silences are measured.
Design choices are made with `--split validation`.
"""

import argparse
import bz2
import json
import pickle
import time
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl

import melograph as mg
from melograph._util.arrays import Array, changes, row_keys
from melograph.corpus.ties import in_order
from melograph.features.lines import melodies, parts
from melograph.io.midi import NAMED_MELODY
from melograph.theory import instruments

MANIFEST = json.loads(files("melograph.models").joinpath("melody.manifest.json").read_text("utf-8"))
# One of so many of Simonetta's pieces is for validation.
SIMONETTA_TURN = 3
SIMONETTA_SETS = {
    "Mozart's sonatas": ["mozart/*.bz"],
    "accompanied solos, Dowland to Tartini": ["validation/0[1-6]*/*.bz"],
    "accompanied solos, Gluck to Poulenc": ["validation/0[7-9]*/*.bz", "validation/[12]*/*.bz"],
}
BAND_TRACKS = 4
TICKS_A_QUARTER = 48
LONG_SILENCE_SECONDS = 5

# A name, a corpus, and its notes' column `is_melody`.
Case = tuple[str, mg.Corpus]


def left_out(corpus: mg.Corpus, repository: str, split: str) -> mg.Corpus:
    """The pieces, or the composers, that the weights never saw."""
    source = next(source for source in MANIFEST["sources"] if source["source"].endswith(repository))
    group = pl.col("piece").str.strip_prefix("scores/").str.split("/").list.first()
    return corpus.filter(group.is_in(source["left_out"][split]))


def with_notes(corpus: mg.Corpus, **columns: Array) -> mg.Corpus:
    return replace(corpus, notes=in_order(corpus.notes.replace(**columns)))


def nameless(corpus: mg.Corpus) -> mg.Corpus:
    """With its parts kept apart, but with no names, words or instruments. The network ignores their order."""
    sung = np.zeros_like(corpus.notes["sung"])
    instrument = np.full_like(corpus.notes["instrument"], instruments.UNKNOWN)
    return with_notes(corpus, sung=sung, instrument=instrument).with_columns(parts=pl.lit([""]))


def without_velocity(corpus: mg.Corpus) -> mg.Corpus:
    return with_notes(corpus, velocity=np.zeros_like(corpus.notes["velocity"]))


def note_keys(corpus: mg.Corpus) -> Array:
    """One number for each piece, onset and pitch, so that a unison counts once."""
    return row_keys(corpus.notes.owners, corpus.notes["onset"], corpus.notes["pitch"])


def without_unisons(corpus: mg.Corpus) -> mg.Corpus:
    """One note of each unison, as in a single MIDI channel: the melody's, or else the first."""
    keys = note_keys(corpus)
    order = np.lexsort((~corpus.notes["is_melody"], keys))
    keep = np.zeros(len(keys), bool)
    keep[order[changes(keys[order])]] = True
    return replace(corpus, notes=corpus.notes.filter(keep))


def pop_cases(path: Path, split: str) -> Iterator[Case]:
    corpus = mg.read(sorted(path.glob("POP909/*/???.mid")) if path.is_dir() else path, jobs=1)
    corpus = left_out(corpus, "POP909-Dataset", split)
    track = np.array([names.index("MELODY") for names in corpus.pieces["parts"].to_list()])
    corpus = with_notes(corpus, is_melody=corpus.notes["part"] == track[corpus.notes.owners])
    yield "POP909, merged", corpus.merge_parts()
    yield "POP909, merged, no velocity", without_velocity(corpus.merge_parts())
    yield "POP909, nameless tracks", nameless(corpus)
    yield "POP909, nameless tracks, no velocity", without_velocity(nameless(corpus))


def band_cases(path: Path, split: str) -> Iterator[Case]:
    """RWC's arrangements with a track named as the melody. The popular songs are the test, and other genres validate."""
    corpus = mg.read(path / "01_annotations_preprocessed" / "MIDI_aligned", jobs=1)
    is_popular = pl.col("piece").str.starts_with("RWC-P")
    corpus = corpus.filter((is_popular == (split == "test")) & (pl.col("parts").list.len() >= BAND_TRACKS))
    is_named = np.array([bool(NAMED_MELODY.fullmatch(names[0])) for names in corpus.pieces["parts"]])
    corpus = with_notes(corpus, is_melody=corpus.notes["part"] == 0)[is_named]
    # The reader put the named track first, which would win every tie.
    corpus = with_notes(corpus, part=corpus.notes["part"].max() - corpus.notes["part"])
    no_words = with_notes(corpus, sung=np.zeros_like(corpus.notes["sung"]))
    yield "bands, nameless tracks", no_words.with_columns(parts=pl.lit([""]))
    yield "bands, nameless tracks, no instruments", nameless(corpus)
    yield "bands, merged", no_words.merge_parts()


def lieder_cases(path: Path, split: str) -> Iterator[Case]:
    """The songs for one singer."""
    corpus = left_out(mg.read(path, jobs=1), "Lieder", split)
    notes = corpus.notes
    is_top = notes["part"] == 0
    sings, others_sing, accompanied = (
        np.bincount(notes.owners, mask) > 0
        for mask in (notes["sung"] & is_top, notes["sung"] & ~is_top, ~is_top)
    )
    corpus = with_notes(corpus, is_melody=is_top)[sings & ~others_sing & accompanied]
    yield "Lieder, merged", corpus.merge_parts()
    yield "Lieder, merged, unisons as one note", without_unisons(corpus.merge_parts())
    as_midi = without_velocity(corpus.merge_parts()).with_columns(performed=True)
    yield "Lieder, merged, as MIDI", as_midi
    yield "Lieder, nameless staves", nameless(corpus)


def quartet_cases(path: Path, split: str) -> Iterator[Case]:
    """The first violin's top line stands in for the melody, though others sometimes have it."""
    corpus = left_out(mg.read(path, jobs=1), "StringQuartets", split)
    is_melody = np.zeros(len(corpus.notes), bool)
    is_melody[parts(corpus).tops().rows] = True
    corpus = with_notes(corpus, is_melody=is_melody & (corpus.notes["part"] == 0))
    yield "quartets' first violin, merged", corpus.merge_parts()


def chorale_cases(path: Path, split: str) -> Iterator[Case]:
    """The soprano of Bach's chorales in four parts. Every other one is for validation."""
    corpus = mg.read(str(path), jobs=1).filter(pl.col("parts").list.len() == 4)
    corpus = corpus[int(split == "test") :: 2]
    corpus = with_notes(corpus, is_melody=corpus.notes["part"] == 0)
    yield "chorales, merged", corpus.merge_parts()
    yield "chorales, as nameless MIDI tracks", nameless(corpus).with_columns(performed=True)


class Ignored(dict):
    """Stands in for the objects of music21 that some of Simonetta's pickles hold beside their notes."""

    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


class ArraysOnly(pickle.Unpickler):
    """Reads NumPy arrays, and runs nothing else that a pickle may ask for."""

    def find_class(self, module: str, name: str) -> object:
        allowed = {"_reconstruct": np.empty(0).__reduce__()[0], "ndarray": np.ndarray, "dtype": np.dtype}
        return allowed.get(name, Ignored)


def simonetta_table(file: Path) -> pl.DataFrame:
    """A piece's notes, without grace notes, as melograph's readers have it. `voice` is 1 in the melody."""
    with bz2.open(file) as stream:
        notes = ArraysOnly(stream, encoding="latin1").load()
    table = pl.DataFrame(
        {
            "piece": f"{file.parent.name}/{file.name}",
            "pitch": notes["pitch"].astype(int),
            "onset": notes["onset"].astype(float) - notes["onset"].min(),
            "duration": notes["duration"].astype(float),
            "voice": notes["soprano"].astype(int),
        }
    )
    # Some times were rounded to two decimals.
    on_grid = (pl.col("onset", "duration") * TICKS_A_QUARTER).round() / TICKS_A_QUARTER
    return table.with_columns(on_grid).filter(pl.col("duration") > 0)


def simonetta_cases(path: Path, split: str) -> Iterator[Case]:
    """Pitches and times alone, with no staves or bars. Mozart's melodies were marked by a pianist."""
    for name, patterns in SIMONETTA_SETS.items():
        found = sorted(file for pattern in patterns for file in path.glob(pattern))
        tables = [
            simonetta_table(file)
            for number, file in enumerate(found)
            if (number % SIMONETTA_TURN == 0) == (split == "validation")
        ]
        corpus = mg.from_frame(pl.concat(tables)).with_columns(barred=False, performed=False)
        voice = corpus.notes["voice"]
        yield name, with_notes(corpus, is_melody=voice > 0, voice=np.zeros_like(voice))


def scores(corpus: mg.Corpus, rows: Array) -> tuple[float, float, float]:
    """Precision, recall and F1 of some notes as the melody."""
    keys = note_keys(corpus)
    truth = np.unique(keys[corpus.notes["is_melody"]])
    right = np.isin(keys[rows], truth).sum()
    return right / len(rows), right / len(truth), 2 * right / (len(rows) + len(truth))


def top_notes(corpus: mg.Corpus) -> Array:
    return parts(corpus.merge_parts().with_columns(performed=False)).tops().rows


def silent_share(corpus: mg.Corpus, rows: Array) -> Array:
    """For each piece, the share of its notes that begin in a long silence of the melody."""
    onset = corpus.seconds()
    end = corpus.seconds(end=True)
    shares = []
    for piece in range(len(corpus)):
        own = rows[corpus.notes.owners[rows] == piece]
        everything = slice(*corpus.notes.offsets[piece : piece + 2])
        starts = np.append(onset[everything].min(), np.maximum.accumulate(end[own]))
        stops = np.append(onset[own], end[everything].max())
        rest = np.searchsorted(onset[own], onset[everything], "right")
        shares.append(
            np.mean((stops - starts > LONG_SILENCE_SECONDS)[rest] & (onset[everything] >= starts[rest]))
        )
    return np.array(shares)


CASES = {
    "pop": pop_cases,
    "bands": band_cases,
    "lieder": lieder_cases,
    "quartets": quartet_cases,
    "chorales": chorale_cases,
    "simonetta": simonetta_cases,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in CASES:
        parser.add_argument(f"--{name}", type=Path)
    parser.add_argument("--piano", type=Path, action="append", default=[])
    parser.add_argument("--split", choices=("test", "validation"), default="test")
    options = parser.parse_args()

    print("| music | pieces | top note | F1 | precision | recall | microseconds a note |")
    for source, cases in CASES.items():
        if getattr(options, source) is None:
            continue
        for name, corpus in cases(getattr(options, source), options.split):
            melodies(corpus[0])  # loads the kernels
            began = time.process_time()
            rows = melodies(corpus).rows
            cost = 1e6 * (time.process_time() - began) / len(corpus.notes)
            precision, recall, f1 = scores(corpus, rows)
            baseline = scores(corpus.merge_parts(), top_notes(corpus))[2]
            figures = " | ".join(f"{figure:.3f}" for figure in (baseline, f1, precision, recall))
            print(f"| {name} | {len(corpus)} | {figures} | {cost:.1f} |", flush=True)
    for path in options.piano:
        corpus = mg.read(path, jobs=1)
        shares = silent_share(corpus, melodies(corpus).rows)
        print(
            f"{path.name}: {shares.mean():.1%} of a piece's notes begin in long silences of its melody, "
            f"and over a tenth in {np.sum(shares > 0.1)} of {len(corpus)} pieces"
        )


if __name__ == "__main__":
    main()
