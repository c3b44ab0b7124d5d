"""Keys and chords against analysts, on music that the model did not learn from.

    python benchmarks/tonality.py DATA                 # the shipped model
    python benchmarks/tonality.py DATA --network FILE  # one that `scripts/tonality/fit.py --benchmark` wrote

DATA holds the clones that `scripts/tonality/fit.py` names, and DCMLab's beethoven_piano_sonatas and mozart_piano_sonatas.
"""

import argparse
import json
import logging
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

import melograph as mg
from melograph._util.arrays import changes
from melograph.corpus.schema import empty
from melograph.io import builtin
from melograph.theory.pitches import UNSPELLED
from melograph.tonal_analysis.chords import CHORD_SCORES, agreement
from melograph.tonality.hearing import hear
from melograph.tonality.home import home_keys, key_numbers
from melograph.tonality.network import Network

sys.path.append(str(Path(__file__).parents[1] / "scripts" / "tonality"))
import analyses
import counting
from alone import PLAIN_TRACKER, heard_by

OTHER_REPERTOIRE = (
    "corelli",
    "bach_en_fr_suites",
    "scarlatti_sonatas",
    "mendelssohn_quartets",
    "chopin_mazurkas",
    "liszt_pelerinage",
    "tchaikovsky_seasons",
    "grieg_lyric_pieces",
)


def as_from_midi(corpus):
    """Without spellings and signatures."""
    notes = corpus.notes.replace(spelling=np.full_like(corpus.notes["spelling"], UNSPELLED))
    return replace(corpus, notes=notes, signatures=empty("signatures", len(corpus)))


def calibration_error(confidence, is_right):
    """The mean gap between confidence and accuracy, in ten bins of equal size."""
    bins = np.array_split(np.argsort(confidence), 10)
    return np.mean([abs(confidence[rows].mean() - is_right[rows].mean()) for rows in bins])


def local_row(name, annotations, fitted=None):
    """`fitted` is a network and its tables, in place of the shipped ones."""
    corpus = annotations.corpus.with_tonic("estimate")
    hearing = heard_by(*fitted, corpus, PLAIN_TRACKER) if fitted else hear(corpus)
    scores = agreement(annotations, hearing)
    shares = scores.select((pl.col(CHORD_SCORES) * pl.col("quarters")).sum() / pl.sum("quarters")).row(0)

    ours = changes(hearing.chords.owners, hearing.chords["key"]).sum()
    theirs = changes(corpus.notes.owners[hearing.rows], annotations.keys[hearing.rows]).sum()
    known = annotations.harmonies[:, 0] >= 0
    same_key = hearing.at_notes("key") == annotations.keys
    same_chord = (hearing.at_notes("root") == annotations.harmonies[:, 0]) & (
        hearing.at_notes("quality") == annotations.harmonies[:, 1]
    )
    errors = [
        calibration_error(hearing.at_notes(column)[known], is_right[known])
        for column, is_right in (("key_confidence", same_key), ("confidence", same_chord))
    ]
    cells = [f"{100 * value:.1f}" for value in (*shares, *errors)]
    print(f"| {name} ({len(corpus)}) | {' | '.join(cells)} | {ours / theirs:.2f} |", flush=True)


def home_row(name, corpus, truth):
    cells = []
    for version in (corpus, as_from_midi(corpus)):
        found = home_keys(version.with_tonic("estimate"))
        cells.append(f"{np.mean(key_numbers(found) == truth):.1%} at {found['confidence'].mean():.1%}")
    print(f"| {name} ({len(corpus)}) | {' | '.join(cells)} |", flush=True)


def folk_row(name, corpus):
    """The tonic that an ABC file's K: names is the truth, though collectors also write a minor tune under its relative."""
    corpus = corpus[corpus.signatures.sizes > 0]
    by_signature = 7 * corpus.signatures["fifths"][corpus.signatures.offsets[:-1]] % 12
    truth = corpus.pieces["tonic"].fill_null(pl.Series(by_signature)).to_numpy()
    found = home_keys(as_from_midi(corpus).with_tonic("estimate"))
    right = np.mean(found["tonic"].to_numpy() == truth)
    print(f"| {name} ({len(corpus)}), tonic alone | | {right:.1%} at {found['confidence'].mean():.1%} |")


def chorales(data):
    """When in Rome's analyses on music21's scores. Every sixth guided the design, and is left out."""
    folders = sorted((data / "When-in-Rome/Corpus/Early_Choral").glob("Bach*/Chorales/[0-9]*"))
    found = []
    for place, folder in enumerate(folders):
        score = json.loads((folder / "remote.json").read_text("utf-8")).get("remote_score_music21")
        # music21's own 20 analyses did too.
        if score and place % 6 and place >= 20:
            found += analyses.paired(builtin.root() / score, folder / "analysis.txt", folder.name)
    return mg.Annotations.concat(found)


def seconds_a_song(songs):
    seconds = []
    for place in range(len(songs)):
        song = songs[place]
        before = time.perf_counter()
        mg.keys(song, jobs=1)
        mg.chords(song, jobs=1)
        seconds.append(time.perf_counter() - before)
    return np.quantile(seconds, [0.5, 0.9, 1])


def shipped(data):
    free = analyses.free_to_use(data)
    is_song = free.corpus.pieces["piece"].str.starts_with("songs").to_numpy()
    held_out = free[is_song & (analyses.splits_of(data, free) == "test")]
    test = analyses.augmented_net(data, "test")
    sonatas = mg.read_annotations(data / "beethoven_piano_sonatas", data / "beethoven_piano_sonatas")
    built_in = mg.built_in_annotations()

    print(f"| local | {' | '.join(CHORD_SCORES)} | key gap | chord gap | regions |")
    local_row("AugmentedNet's test set", test)
    local_row("the same, unspelled", replace(test, corpus=as_from_midi(test.corpus)))
    local_row("DCML's Beethoven sonatas", sonatas)
    local_row("held-out songs", held_out)
    local_row("Bach's chorales", chorales(data))
    local_row("Monteverdi", built_in[(built_in.corpus.pieces["label"] == "monteverdi").to_numpy()])
    others = {name: analyses.distant_listening(data, name) for name in OTHER_REPERTOIRE}
    for name, annotations in others.items():
        local_row(f"{name}, without inversions", annotations)

    print("| home key | as written | unspelled |")
    for name, songs in (("held-out songs", held_out), ("all analysed songs", free[is_song])):
        home_row(name, songs.corpus, analyses.analysts_home_keys(songs))
    folder = next((data / "When-in-Rome/Corpus/Quartets").glob("Beethoven*"))
    quartets = mg.Annotations.concat(analyses.beside_their_scores(folder, "quartets"))
    home_row("Beethoven's quartet movements", quartets.corpus, analyses.analysts_home_keys(quartets))
    mozart = mg.read(data / "mozart_piano_sonatas" / "MS3")
    mozart = mozart.filter(pl.col("tonic").is_not_null())  # a subfolder holds copies with no key stated
    home_row("Mozart's sonata movements", mozart, key_numbers(mozart.pieces))
    for name, annotations in others.items():
        home_row(name, annotations.corpus, analyses.analysts_home_keys(annotations))
    folk_row("O'Neill's tunes", mg.read(builtin.root() / "oneills1850"))
    print(
        "Seconds for a song's keys and chords (median, 90%, most):", seconds_a_song(held_out.corpus).round(3)
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--network")
    arguments = parser.parse_args()
    logging.disable()
    if arguments.network:
        tables = counting.counted(analyses.augmented_net(arguments.data, "training"))
        fitted = Network(dict(np.load(arguments.network))), tables
        local_row("AugmentedNet's test set", analyses.augmented_net(arguments.data, "test"), fitted)
    else:
        shipped(arguments.data)
