"""How well voices are separated, as the F1 of links between successive notes of a voice.

python benchmarks/voices.py INPUT...

Each INPUT is a folder, a pattern such as 'bach-wtc/kern/*f*.krn', or a stored corpus, with one voice to a part.
"""

import glob
import sys
import time
from collections import Counter
from dataclasses import replace

import numpy as np

import melograph as mg
from melograph._util.arrays import Ragged, changes
from melograph.corpus.ties import in_order
from melograph.features.voices import voices

SEED = 0
# The peer is slow, so it is given so many pieces.
PEER_PIECES = 4
# A simulated player strays from each onset by this standard deviation, and lets go this early or late, in seconds.
SPREAD_SECONDS = 0.012
RELEASE_SECONDS = (-0.06, 0.06)
PLAYED_RESOLUTION = 1000
PLAYED_QUARTER_SECONDS = 0.75


def principal_notes(corpus):
    """The notes that Karystinaios, Foscarin and Widmer (2023) keep: the top of each chord of each part's first voice."""
    notes = corpus.notes
    order = np.lexsort((-notes["pitch"], notes["onset"], notes["voice"], notes["part"], notes.owners))
    owners, part, voice, onset = (
        column[order] for column in (notes.owners, notes["part"], notes["voice"], notes["onset"])
    )
    new_part = changes(owners, part)
    first_voice = voice[new_part][np.cumsum(new_part) - 1]
    keep = np.zeros(len(notes), bool)
    keep[order] = changes(owners, part, voice, onset) & (voice == first_voice)
    return keep


def merged(corpus):
    """One part, in which nothing but pitch and time tells of the voices. The column `row` says where a note was."""
    notes = corpus.notes
    shuffled = np.lexsort((np.random.default_rng(SEED).random(len(notes)), notes.owners))
    columns = notes.gather(shuffled) | {"row": shuffled}
    for name in ("voice", "instrument", "velocity", "flags"):
        columns[name] = np.zeros_like(columns[name])
    return replace(corpus, notes=Ragged(notes.offsets, columns)).merge_parts()


def played(corpus):
    """With spread chords, gaps and legato overlaps, at one tempo."""
    rng = np.random.default_rng(SEED)
    notes = corpus.notes
    start = 1 + corpus.quarters("onset") * PLAYED_QUARTER_SECONDS
    length = corpus.quarters("duration") * PLAYED_QUARTER_SECONDS
    start += rng.normal(0, SPREAD_SECONDS, len(notes))
    length += np.clip(rng.uniform(*RELEASE_SECONDS, len(notes)), -length / 2, length / 2)
    ticks = PLAYED_RESOLUTION / PLAYED_QUARTER_SECONDS
    notes = notes.replace(onset=(start * ticks).astype(np.int64), duration=(length * ticks).astype(np.int64))
    tempos = {
        "onset": np.zeros(len(corpus), np.int64),
        "quarter_seconds": np.full(len(corpus), PLAYED_QUARTER_SECONDS),
    }
    corpus = replace(corpus, notes=in_order(notes), tempos=Ragged(np.arange(len(corpus) + 1), tempos))
    return corpus.with_columns(performed=True, ticks_per_quarter=PLAYED_RESOLUTION)


def links(rows, new_line):
    """Pairs of successive notes, from notes that lie line after line."""
    return np.column_stack([rows[:-1], rows[1:]])[~new_line[1:]]


def true_links(corpus, keep):
    rows = np.flatnonzero(keep)
    return links(rows, changes(corpus.notes.owners[rows], corpus.notes["part"][rows]))


def found_links(source):
    lines = voices(source)
    return links(source.notes["row"][lines.rows], lines.new_line)


def mean_f1(corpus, true, found, *, strict=False):
    """The mean over pieces. Unless `strict`, notes equal in pitch, onset and length stand for each other."""
    notes = corpus.notes
    if not strict:
        looks = np.column_stack([notes.owners, notes["onset"], notes["pitch"], notes["duration"]])
        _, first, kind = np.unique(looks, axis=0, return_index=True, return_inverse=True)
        true = first[kind][true]
        found = first[kind][found]
    shared = Counter(map(tuple, true.tolist())) & Counter(map(tuple, found.tolist()))
    hits, wanted, given = (
        np.bincount(notes.owners[rows], minlength=len(corpus))
        for rows in ([source for source, _ in shared.elements()], true[:, 0], found[:, 0])
    )
    return np.mean(2 * hits / (wanted + given))


def peer_links(source):
    """partitura's `estimate_voices`, after Chew and Wu."""
    from partitura.musicanalysis import estimate_voices

    notes = source.notes
    columns = [notes["pitch"], source.quarters("onset"), source.quarters("duration")]
    table = np.rec.fromarrays(columns, names="pitch,onset_beat,duration_beat")
    pieces = np.split(np.asarray(table), notes.offsets[1:-1])
    voice = np.concatenate([estimate_voices(piece, monophonic_voices=True) for piece in pieces])
    order = np.lexsort((notes["onset"], voice, notes.owners))
    return links(notes["row"][order], changes(notes.owners[order], voice[order]))


def compare_with_peer(corpus):
    try:
        import partitura  # noqa: F401
    except ImportError:
        return "partitura is not installed"
    corpus = corpus[:: max(len(corpus) // PEER_PIECES, 1)][:PEER_PIECES]
    source = merged(corpus)
    true = true_links(corpus, np.ones(len(corpus.notes), bool))
    scores = []
    seconds = []
    for method in (found_links, peer_links):
        before = time.process_time()
        found = method(source)
        seconds.append(time.process_time() - before)
        scores.append(mean_f1(corpus, true, found))
    return (
        f"on {len(corpus)} pieces F1 {scores[0]:.3f} against partitura's {scores[1]:.3f}, "
        f"at {len(corpus.notes) / seconds[0]:,.0f} notes a second, {seconds[1] / seconds[0]:.1f} times its speed"
    )


def report(name):
    whole = mg.read(sorted(glob.glob(name)) or name, jobs=1)  # noqa: PTH207
    is_principal = principal_notes(whole)
    corpus = replace(whole, notes=whole.notes.filter(is_principal))
    true = true_links(corpus, np.ones(len(corpus.notes), bool))
    found = found_links(merged(corpus))
    print(f"{name}: {len(corpus)} pieces, {len(corpus.notes):,} of {len(whole.notes):,} notes")
    print(f"  F1 {mean_f1(corpus, true, found):.4f}; strict {mean_f1(corpus, true, found, strict=True):.4f}")
    print(f"  as played {mean_f1(corpus, true, found_links(played(merged(corpus)))):.4f}")

    source = merged(whole)
    lines = voices(source)
    rows = source.notes["row"][lines.rows]
    principal = lines.filter(is_principal[rows])
    found = links(source.notes["row"][principal.rows], principal.new_line)
    parts = np.count_nonzero(changes(whole.notes.owners, whole.notes["part"]))
    print(
        f"  with chords and extra voices left in {mean_f1(whole, true_links(whole, is_principal), found):.4f}, "
        f"in {lines.n_lines / len(whole):.1f} lines for {parts / len(whole):.1f} parts"
    )
    print(" ", compare_with_peer(corpus), flush=True)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        report(argument)
