"""Check the readers on public corpora, as they are cloned into one folder.

python benchmarks/corpora.py FOLDER [movements] [twins] [dcml] [asap]

FOLDER holds Lieder, StringQuartets, mozart_piano_sonatas, beethoven_piano_sonatas and asap-dataset.
"""

import csv
import logging
import re
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import polars as pl
import symusic

import melograph as mg

SHORT = 0.2  # quarter notes
# Movements of the quartets that do not have four, from the catalogues. K. 464 has a file for each.
MOVEMENTS = {
    r"Op\.1_No\.[12346]$": 5,
    r"Op\.1_No\.5$": 3,
    r"K\.15[57]": 3,
    r"K\.464": 1,
    r"Op\.130": 6,
    r"Op\.133": 1,
}


def notes_by_piece(corpus):
    """For each piece, how often each onset and pitch occurs. Ids are without their suffixes."""
    table = corpus.table().with_columns(pl.col("onset").round(3))
    return {
        re.sub(r"\.\w+(?=#|$)", "", piece): Counter(notes.select("onset", "pitch").rows())
        for (piece,), notes in table.group_by("piece")
    }


def report_agreement(name, ours, theirs):
    """The share of notes on either side that the other has at the same onset and pitch."""
    shared = {piece: (ours[piece] & theirs.get(piece, Counter())).total() for piece in ours}
    sizes = {
        piece: max(side.get(piece, Counter()).total() for side in (ours, theirs)) for piece in ours | theirs
    }
    for piece in sorted(sizes, key=lambda piece: shared.get(piece, 0) - sizes[piece])[:5]:
        print(f"  {piece}: {shared.get(piece, 0):,} of {sizes[piece]:,}")
    whole = sum(shared.get(piece) == size for piece, size in sizes.items())
    share = sum(shared.values()) / sum(sizes.values())
    print(
        f"{name}: {share:.3%} of {sum(sizes.values()):,} notes agree; {whole} of {len(sizes)} pieces in every note"
    )


def movements(folder):
    files = [
        path
        for name in ("Haydn", "Mozart", "Beethoven")
        for path in folder.glob(f"StringQuartets/scores/{name}*/*/*.mxl")
    ]
    corpus = mg.read(files)
    found = Counter(corpus.pieces["source_path"])
    right = 0
    for path in files:
        known = next((count for name, count in MOVEMENTS.items() if re.search(name, path.parent.name)), 4)
        right += found[str(path.resolve())] == known
        if found[str(path.resolve())] != known:
            print(f"  {path.parent.name}: {found[str(path.resolve())]} movements, not {known}")
    print(f"movements: {right} of {len(files)} files split as the catalogues have them")


def twins(folder):
    for name, suffix in (("Lieder", ".mscz"), ("Lieder", ".mscx"), ("StringQuartets", ".mscx")):
        own = [
            path for path in sorted((folder / name).rglob(f"*{suffix}")) if path.with_suffix(".mxl").exists()
        ]
        scores = mg.read(own)
        exports = mg.read([path.with_suffix(".mxl") for path in own])
        report_agreement(f"{name}, {suffix} against .mxl", notes_by_piece(scores), notes_by_piece(exports))
        unfolded = (notes_by_piece(corpus.unfolded()) for corpus in (scores, exports))
        report_agreement("  with repeats unfolded", *unfolded)


def table_notes(path):
    """The struck notes of a DCML table, read with none of melograph's code."""
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    struck = [row for row in rows if not row.get("gracenote") and row["tied"] in ("", "1")]
    return Counter(
        (round(float(Fraction(row["quarterbeats_all_endings"])), 3), int(row["midi"])) for row in struck
    )


def dcml(folder):
    for name in ("mozart_piano_sonatas", "beethoven_piano_sonatas"):
        tables = sorted((folder / name).glob("notes/*.tsv"))
        pieces = [path.name.removesuffix(".notes.tsv") for path in tables]
        scores = mg.read([folder / name / "MS3" / f"{piece}.mscx" for piece in pieces])
        theirs = {piece: table_notes(path) for piece, path in zip(pieces, tables, strict=True)}
        report_agreement(f"{name}, scores against tables", notes_by_piece(scores), theirs)
        played = notes_by_piece(mg.read(tables, repeats="unfold"))
        played = {piece.removesuffix(".notes"): notes for piece, notes in played.items()}
        report_agreement("  both read here, with repeats unfolded", notes_by_piece(scores.unfolded()), played)


def asap(folder):
    """A score's MIDI plays out grace notes, ornaments and tremolos, which are no notes here.

    Its repeats may be taken or not, so the version of the score that is nearer in length is compared.
    """
    verdicts = Counter()
    for path in sorted(folder.glob("asap-dataset/**/xml_score.musicxml")):
        written = mg.read(path)
        midi = symusic.Score(path.with_name("midi_score.mid"), "quarter")
        durations = np.concatenate([track.notes.numpy()["duration"] for track in midi.tracks])
        versions = (written.table(), written.unfolded().table())
        notes = min(versions, key=lambda notes: abs(notes["onset"].max() - midi.end()))
        surplus = len(durations) - notes.height
        short_surplus = (durations < SHORT).sum() - (notes["duration"] < SHORT).sum()
        if abs(surplus) <= 0.03 * len(durations):
            verdict = "within 3%"
        elif 0 < surplus <= short_surplus + 0.03 * len(durations):
            verdict = "the MIDI's surplus is in notes shorter than a sixteenth"
        else:
            verdict = "other"
        lengths = (notes["onset"] + notes["duration"]).max(), midi.end()
        if verdict == "other" or abs(lengths[0] / lengths[1] - 1) > 0.03:
            counts = f"{notes.height} notes in {lengths[0]:.0f} quarters against {len(durations)} in {lengths[1]:.0f}"
            print(f"  {path.parent.relative_to(folder)}: {counts}; {verdict}")
        verdicts[verdict] += 1
    print(f"ASAP: {dict(verdicts)}")


if __name__ == "__main__":
    logging.disable()
    checks = {check.__name__: check for check in (movements, twins, dcml, asap)}
    for check in sys.argv[2:] or checks:
        checks[check](Path(sys.argv[1]))
