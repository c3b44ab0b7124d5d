"""The open melodies that the predictors learn from, dealt into small corpora such as users train on."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import melograph as mg
from melograph.features.duplicates import duplicate_groups
from melograph.features.melodies import NO_KEY, Melodies, melody_lines
from melograph.features.rhythm import GRID
from melograph.tonality.home import with_tonics

DATA = [
    {
        "source": "lieder",
        "repository": "OpenScore/Lieder",
        "licence": "CC0",
        "pieces": "the melody of each song",
    },
    {"source": "quartets", "repository": "OpenScore/StringQuartets", "licence": "CC0", "pieces": "each part"},
    {
        "source": "pop",
        "repository": "music-x-lab/POP909-Dataset",
        "licence": "MIT",
        "pieces": "the melody tracks",
    },
    {
        "source": "sheets",
        "repository": "00sapo/OpenEWLD",
        "licence": "MIT; public-domain songs",
        "pieces": "dataset",
    },
    {
        "source": "dances",
        "repository": "polifonia-project/folk_ngram_analysis",
        "credit": "Ceol Rince na hEireann, transcribed by Bill Black; MIDI by the Polifonia project",
        "licence": "Unlicense, and CC BY 4.0 in its earlier description",
        "pieces": "cre_corpus/MIDI",
    },
    {
        "source": "hymns",
        "repository": "mzealey/openhymnal",
        "credit": "the Open Hymnal Project",
        "licence": "public domain",
        "pieces": "the tune of each file in Complete that declares itself wholly in the public domain",
    },
]
LEFT_OUT = (
    "Hymns, dances and lead sheets that are variants of a tune in corpus:bach, corpus:essen or corpus:ryans."
)
# How often each source is drawn on.
SHARES = {"lieder": 0.42, "quartets": 0.1, "pop": 0.12, "sheets": 0.15, "dances": 0.15, "hymns": 0.06}
# In melodies. Each small corpus draws one of these.
CORPUS_SIZES = (2, 10, 40, 100, 100, 200, 200, 400, 1000)
# Long pieces are cut to about so many notes, since a melody's opening and its close need as many lessons as its middle.
LENGTHS = (30, 40, 50, 60, 80, 120, 300)
KEY_STATED = 0.7
IN_FEW_KEYS = 0.5


def read(source: str, path: Path) -> Melodies:
    """The melodies of a clone, or of a store that `melograph notes` made of it. Each states its key."""
    if source == "pop":
        corpus = mg.read(sorted(path.glob("POP909/*/???.mid"))).only_part("MELODY")
    elif source == "hymns":
        files = sorted(path.glob("Complete/*/*.abc"))
        corpus = mg.read([file for file in files if b"copyright: public domain" in file.read_bytes()])
    elif source == "sheets":
        corpus = mg.read(sorted(path.glob("dataset/*/*/*.mxl")))
    else:
        corpus = mg.read(path / "cre_corpus" / "MIDI" if source == "dances" else path).without_matrices()
    if source in ("hymns", "dances", "sheets"):
        corpus = _without_tested(corpus)
    melodies = Melodies.of(melody_lines(with_tonics(corpus), "parts" if source == "quartets" else "melody"))
    if source == "pop":
        return _on_their_beats(melodies, corpus)
    return _with_upbeats(melodies) if source == "dances" else melodies


def _without_tested(corpus: mg.Corpus) -> mg.Corpus:
    tested = mg.read("corpus:bach", "corpus:essen", "corpus:ryans")
    both = mg.Corpus.concat([corpus, tested]).with_columns(work=pl.lit(None, pl.String))
    ours, theirs = np.split(duplicate_groups(melody_lines(both)), [len(corpus)])
    return corpus[~np.isin(ours, theirs)]


def _on_their_beats(melodies: Melodies, corpus: mg.Corpus) -> Melodies:
    """Three songs in four, in sixteenths of their annotated beats. The rest stand for played MIDI as people bring it."""
    rows = melody_lines(corpus).rows
    seconds = np.array([corpus.seconds(rows), corpus.seconds(rows, end=True)])
    columns = {name: column.copy() for name, column in melodies.notes.columns.items()}
    for piece, path in enumerate(corpus.pieces["source_path"]):
        if piece % 4:
            own = melodies.rows(np.array([piece]))
            times, _, is_downbeat = np.loadtxt(Path(path).with_name("beat_midi.txt")).T
            beats = np.interp(seconds[:, own], times, np.arange(len(times)) + 4 - is_downbeat.argmax() % 4)
            onset, end = GRID // 4 * np.rint(4 * beats)
            columns["onset"][own] = onset
            columns["duration"][own] = np.maximum(end - onset, GRID // 4)
            columns["in_bar"][own] = onset % (4 * GRID)
            columns["bar_length"][own] = 4 * GRID
            columns["beat_length"][own] = GRID
    return Melodies(melodies.ids, melodies.notes.replace(**columns))


def _with_upbeats(melodies: Melodies) -> Melodies:
    """The dances' MIDI starts each upbeat on a barline. Barlines are moved to where the long notes are."""
    notes = melodies.notes
    upbeats = GRID // 2 * np.arange(3)
    stress = [
        np.bincount(
            notes.owners,
            notes["duration"] ** 2 * ((notes["onset"] - upbeat) % (notes["bar_length"] // 2) == 0),
        )
        for upbeat in upbeats
    ]
    onset = notes["onset"] + notes["bar_length"] - upbeats[np.argmax(stress, axis=0)][notes.owners]
    # A strain of eight bars has two phrases.
    phrase = (onset // notes["bar_length"] - 1) // 4
    phrase_end = (np.roll(phrase, -1) != phrase) & (phrase >= 0)
    return Melodies(
        melodies.ids,
        notes.replace(onset=onset, in_bar=onset % notes["bar_length"], phrase_end=phrase_end * 1),
    )


def small_corpus(melodies: Melodies, rng: np.random.Generator) -> Melodies:
    """Stretches of neighbouring pieces. Two may come from one piece, as the variants of a tune do."""
    size = min(rng.choice(CORPUS_SIZES), len(melodies))
    pieces = (rng.integers(len(melodies)) + np.arange(size)) % len(melodies)
    pieces = np.where(rng.random(size) < rng.choice([0, 0.1, 0.3]), np.roll(pieces, 1), pieces)
    starts, stops = np.array(list(_stretches(melodies, pieces, rng.choice(LENGTHS), rng))).T
    cut = melodies.stretches(pieces, starts, stops)
    notes = cut.notes

    tonic = notes["key"] % 12
    shift = np.full(size, rng.integers(-3, 4))[notes.owners]
    if rng.random() < IN_FEW_KEYS:
        goals = rng.choice(rng.integers(0, 12, rng.integers(1, 5)), size)[notes.owners]
        middles = (np.bincount(notes.owners, notes["pitch"]) / notes.sizes)[notes.owners]
        shift = (goals - tonic) % 12
        shift += 12 * np.rint((middles.mean() - middles - shift) / 12).astype(int)
    key = (
        notes["key"] - tonic + (tonic + shift) % 12
        if rng.random() < KEY_STATED
        else np.full(len(notes), NO_KEY)
    )
    return Melodies(
        pl.Series(np.arange(size).astype(str)),
        notes.replace(pitch=(notes["pitch"] + shift).clip(0, 127), key=key),
    )


def _stretches(
    melodies: Melodies, pieces: np.ndarray, length: int, rng: np.random.Generator
) -> Iterator[tuple[int, int]]:
    """Of whole phrases. Most close on the tonic, where a piece offers that."""
    offsets = melodies.notes.offsets
    for piece in pieces:
        rows = slice(offsets[piece], offsets[piece + 1])
        stops = 1 + np.flatnonzero(melodies.rhythm.closes[rows])
        is_tonic = (melodies.notes["pitch"][rows] - melodies.notes["key"][rows])[stops - 1] % 12 == 0
        openings = np.append(0, stops[stops <= stops[-1] - length * 2 // 3])
        start = 0 if rng.random() < 0.4 else rng.choice(openings)
        misfit = np.abs(np.log(np.maximum(stops - start, 0.01) / length)) - 0.6 * is_tonic
        yield start, min(stops[(misfit + rng.normal(0, 0.1, len(stops))).argmin()], start + 3 * length)
