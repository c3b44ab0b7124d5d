"""How well notes are spelled from their pitches and times, as the share that agree with the score.

python benchmarks/spelling.py INPUT...

Each INPUT is a folder, a pattern such as 'bach-wtc/kern/*f*.krn', or a stored corpus. Of OpenScore's Lieder, only the
composers that the model's manifest keeps for testing are used.
"""

import glob
import json
import sys
import time
from dataclasses import replace
from importlib.resources import files

import numpy as np
import polars as pl

import melograph as mg
from melograph._util.arrays import changes, cross_counts, distinct, row_keys
from melograph.corpus.schema import empty
from melograph.corpus.spelling import spellings_of, usual_spellings
from melograph.corpus.timing import moments
from melograph.theory.pitches import UNSPELLED

# No spelling is so many turns of the circle of fifths from another.
MOST_TURNS = 4


def held_out(corpus, group="test"):
    manifest = json.loads(files("melograph.models").joinpath("spelling.manifest.json").read_text("utf-8"))
    if not corpus.pieces["source_path"].str.contains("Lieder").any():
        return corpus
    return corpus.filter(
        pl.col("source_path").str.extract(r"scores/([^/]+)/").is_in(manifest["left_out"][group])
    )


def erased(corpus, *, signatures=False):
    """As one track of MIDI would have it, with no spellings or tonic. The rows keep their order."""
    notes = corpus.notes.replace(spelling=np.full_like(corpus.notes["spelling"], UNSPELLED))
    kept = corpus.signatures if signatures else empty("signatures", len(corpus))
    return replace(corpus, notes=notes, signatures=kept).with_tonic("estimate")


def guessed(corpus):
    return spellings_of(corpus, np.arange(len(corpus.notes)))


def passages(corpus):
    """For each note, a number for its stretch under one key signature."""
    signatures = corpus.signatures
    is_new = changes(signatures.owners, signatures["fifths"])
    starts = moments(signatures.owners, signatures["onset"])[is_new]
    return distinct(row_keys(corpus.notes.owners, np.searchsorted(starts, corpus.moments(), "right")))[1]


def agreement(corpus, spelling, groups=None):
    """The share of notes spelled as in the score, if each group of them may be turned enharmonically as a whole."""
    turns = (corpus.notes["spelling"] - spelling) // 12
    if groups is None:
        return np.mean(turns == 0)
    counts = cross_counts(groups, turns + MOST_TURNS, (groups.max() + 1, 2 * MOST_TURNS + 1))
    return counts.max(axis=1).sum() / len(turns)


def bars(corpus):
    bar = corpus.metre().bar
    return distinct(row_keys(corpus.notes.owners, bar - bar.min()))[1]


def figures(corpus, spelling):
    groupings = (None, corpus.notes.owners, passages(corpus), bars(corpus))
    shares = (agreement(corpus, spelling, groups) for groups in groupings)
    return "strict {:.2%}; by piece {:.2%}; by passage {:.2%}; by bar {:.2%}".format(*shares)


def one_name_a_class(corpus):
    """The baseline: each pitch class as near as it can be to the piece's centre."""
    notes = corpus.notes
    return usual_spellings(notes.owners, len(corpus), notes["pitch"])[notes.owners, notes["pitch"] % 12]


def peer_spellings(corpus):
    """partitura's `estimate_spelling`, which is Meredith's ps13."""
    from partitura.musicanalysis import estimate_spelling

    columns = [corpus.notes["pitch"].astype(int), corpus.quarters("onset"), corpus.quarters("duration")]
    table = np.asarray(np.rec.fromarrays(columns, names="pitch,onset_beat,duration_beat"))
    names = np.concatenate(
        [estimate_spelling(piece) for piece in np.split(table, corpus.notes.offsets[1:-1])]
    )
    return np.array(["FCGDAEB".index(step) - 1 for step in names["step"]]) + 7 * names["alter"]


def compare_with_peer(corpus):
    try:
        import partitura  # noqa: F401
    except ImportError:
        print("  partitura is not installed")
        return
    source = erased(corpus)
    seconds = []
    for method in (guessed, peer_spellings):
        before = time.process_time()
        spelling = method(source)
        seconds.append(time.process_time() - before)
    print("  partitura:", figures(corpus, spelling))
    print(
        f"  {len(corpus.notes) / seconds[0]:,.0f} notes a second, {seconds[1] / seconds[0]:.0f} times its speed"
    )


def report(name):
    corpus = held_out(mg.read(sorted(glob.glob(name)) or name, jobs=1))  # noqa: PTH207
    print(f"{name}: {len(corpus)} pieces, {len(corpus.notes):,} notes")
    print("  from the notes alone:", figures(corpus, guessed(erased(corpus))))
    print("  with key signatures:", figures(corpus, guessed(erased(corpus, signatures=True))))
    print("  one name a pitch class:", figures(corpus, one_name_a_class(corpus)), flush=True)
    compare_with_peer(corpus)


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        report(argument)
