"""The key tracker beside music21's floatingKey and a pitch-class-profile HMM: note accuracy and CPU time.

python benchmarks/keys.py
"""

import logging
import time
import warnings

import music21
import numpy as np
from clock import cpu_seconds, report

import melograph as mg
from melograph.io import builtin
from melograph.theory.profiles import MAJOR_RATINGS, MINOR_RATINGS


def profile_hmm(notes, profiles, cost):
    """Viterbi over 24 keys, a step for each onset, each note weighted by the root of its length."""
    onsets, step = np.unique(notes["onset"], return_inverse=True)
    heard = np.zeros((len(onsets), 12))
    np.add.at(
        heard,
        (step, notes["pitch"].to_numpy() % 12),
        np.sqrt(notes["duration"].to_numpy() / notes["duration"].mean()),
    )
    scores = heard @ np.log([np.roll(profile, tonic) for profile in profiles for tonic in range(12)]).T
    best, came = np.zeros(24), []
    for row in scores:
        options = best[:, None] - cost * (1 - np.eye(24))
        came.append(options.argmax(axis=0))
        best = options.max(axis=0) + row
    path = [best.argmax()]
    for pointers in came[:0:-1]:
        path.append(pointers[path[-1]])
    return np.array(path[::-1])[step]


def floating_key(path, notes):
    score = music21.converter.parse(path)
    before = time.process_time()
    found = music21.analysis.floatingKey.KeyAnalyzer(score).run()
    seconds = time.process_time() - before
    numbers = [measure.number for measure in score.parts[0].getElementsByClass("Measure")]
    by_bar = {
        n: k.tonic.pitchClass + 12 * (k.mode == "minor") for n, k in zip(numbers, found, strict=False) if k
    }
    return np.array([by_bar.get(bar, -2) for bar in notes["bar"]]), seconds


def accuracy(found, truth):
    return np.mean(found[truth >= 0] == truth[truth >= 0])


logging.disable()
warnings.simplefilter("ignore")
fitted = mg.built_in_annotations()
# The HMM gets its profiles from the same analyses, and for each corpus the cost of a change that suits it best.
profiles = np.array([MAJOR_RATINGS, MINOR_RATINGS])
known = fitted.keys >= 0
degrees = (fitted.corpus.notes["pitch"] - fitted.keys) % 12
np.add.at(profiles, (fitted.keys[known] // 12, degrees[known]), 1)
profiles /= profiles.sum(axis=1, keepdims=True)
for name in ("bach", "monteverdi"):
    analysed = fitted[(fitted.corpus.pieces["label"] == name).to_numpy()]
    ours = mg.score_keys(analysed)
    truths = np.split(analysed.keys, analysed.corpus.notes.offsets[1:-1])
    tables = analysed.corpus.table(np.arange(len(analysed.keys))).partition_by("piece")
    hmm = max(
        np.mean(
            [
                accuracy(profile_hmm(notes, profiles, cost), truth)
                for notes, truth in zip(tables, truths, strict=True)
            ]
        )
        for cost in (3, 5, 8, 12)
    )
    peer = [floating_key(builtin.root() / notes["piece"][0], notes) for notes in tables]
    floating = np.mean([accuracy(found, truth) for (found, _), truth in zip(peer, truths, strict=True)])
    print(
        f"| {name} ({len(tables)}) | {ours['accuracy'].mean():.1%} | {hmm:.1%} | {floating:.1%} | AMI {ours['ami'].mean():.2f} |"
    )
    report(
        "tracking",
        cpu_seconds(lambda a=analysed: mg.keys(a.corpus[:])),
        "floatingKey",
        sum(s for _, s in peer),
    )
