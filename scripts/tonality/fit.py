"""Refit the model of tonality. It needs the `fit` extra, and takes up to an hour on one core.

    python scripts/tonality/fit.py DATA                  # the shipped weights, from music that is free to use
    python scripts/tonality/fit.py DATA --benchmark FILE # a network from AugmentedNet's training set, to FILE

DATA holds clones of these GitHub repositories: MarkGotham/When-in-Rome, jcdevaney/TAVERN, OpenScore/Lieder,
OpenScore/StringQuartets and johentsch/dilemmadata. The shipped weights take from the last only the names of the pieces
to leave out. `benchmarks/tonality.py` tests the result.
"""

import argparse
import json
from dataclasses import replace
from pathlib import Path

import analyses
import counting
import home_key
import numpy as np
import torch
import training
from alone import PLAIN_TRACKER, heard_by

from melograph import Annotations, models, train_tracker
from melograph.theory.chords import Harmony
from melograph.theory.keys import moved
from melograph.tonality import home_odds
from melograph.tonality.evidence import with_evidence
from melograph.tonality.network import Network
from melograph.tonality.progressions import shipped_progressions
from melograph.tonality.summary import summary_of

MODELS = Path(models.__file__).parent
BATCHES = 1500
PUPIL_BATCHES = 3500


def shares_of(annotations):
    """Each set of variations comes twice, with two analyses. Textbook examples are short and unlike real music."""
    pieces = annotations.corpus.pieces["piece"]
    is_twice = pieces.str.contains("^(tavern|variations)").to_numpy()
    return np.select([is_twice, pieces.str.starts_with("textbooks").to_numpy()], [0.5, 0.6], 1)


def model_labelled(corpus, teacher):
    """The keys and chords that a network and the tables hear in some music, as if an analyst had named them."""
    hearing = heard_by(Network(teacher), shipped_progressions(), corpus, PLAIN_TRACKER)
    harmonies = np.column_stack([hearing.at_notes(name) for name in Harmony._fields])
    return Annotations(corpus, hearing.at_notes("key"), corpus.pieces.select("piece"), harmonies)


def fit_pupil(teacher, analysed, unanalysed):
    """A network that learns half from analysts, and half from what the teacher hears in other music."""
    extra = model_labelled(unanalysed, teacher)
    both = Annotations.concat([replace(analysed, report=analysed.report.select("piece")), extra])
    shares = shares_of(analysed)
    lessons = [corpus.notes.sizes**training.LENGTH_POWER for corpus in (analysed.corpus, unanalysed)]
    balance = (shares * lessons[0]).sum() / lessons[1].sum()
    all_shares = np.append(shares, np.full(len(unanalysed), balance))
    return training.fit(both, all_shares, batches=PUPIL_BATCHES, n_analysed=len(shares))


def fit_home_key(unanalysed, signs, analysed):
    """Write `home_key.npz`. `signs` are the large network's for the unanalysed music."""
    labels = home_key.model_labels(unanalysed, signs)
    weights = home_key.fit(*home_key.all_lessons(unanalysed.unfolded(), labels, np.random.default_rng(0)))
    np.savez_compressed(MODELS / "home_key.npz", **weights)

    played = analysed.corpus.unfolded()
    summary = summary_of(played)
    from_origin = np.arange(len(summary.origin))[:, None], moved(np.arange(24), summary.origin[:, None])
    truth = moved(analyses.analysts_home_keys(analysed), -summary.origin)
    joining = home_key.fit_joining(home_odds.by_summary(summary), signs_of(played)[from_origin], truth)
    np.savez_compressed(MODELS / "home_key.npz", **weights, joining=joining)
    home_odds.shipped_weights.cache_clear()


def signs_of(corpus):
    return np.array(with_evidence(corpus, lambda _, evidence: home_odds.signs_of_home(evidence)))


def write_tracker(validation):
    tracker = train_tracker(validation)
    fields = {
        "sharpness": round(tracker.sharpness, 3),
        "nearness": tracker.nearness.round(3).tolist(),
        "change_cost": tracker.change_cost,
    }
    (MODELS / "tracker.json").write_text(json.dumps(fields) + "\n")


def write_left_out(annotations, splits):
    path = MODELS / "tonality.manifest.json"
    manifest = json.loads(path.read_text("utf-8"))
    pieces = annotations.corpus.pieces["piece"]
    manifest["left_out"] = {
        split: pieces.filter(splits == split).to_list() for split in ("validation", "test")
    }
    path.write_text(json.dumps(manifest, indent=1, ensure_ascii=False) + "\n", "utf-8")


def whole_pieces(annotations, chosen):
    """Without the textbook examples, which are built to leave their first key."""
    return annotations[chosen & ~annotations.corpus.pieces["piece"].str.starts_with("textbooks").to_numpy()]


def fit_shipped(data):
    free = analyses.free_to_use(data)
    splits = analyses.splits_of(data, free)
    lessons = free[splits == "training"]
    unanalysed = home_key.unanalysed_music(data, free.corpus)

    np.savez_compressed(MODELS / "progressions.npz", **counting.counted(lessons)._asdict())
    teacher = training.fit(lessons, shares_of(lessons), batches=BATCHES)
    np.savez_compressed(MODELS / "tonality.npz", **fit_pupil(teacher, lessons, unanalysed))
    fit_home_key(unanalysed, signs_of(unanalysed), whole_pieces(free, splits != "test"))
    write_tracker(free[splits == "validation"])
    write_left_out(free, splits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--benchmark")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    if arguments.benchmark:
        pieces = analyses.augmented_net(arguments.data, "training")
        np.savez_compressed(arguments.benchmark, **training.fit(pieces, shares_of(pieces), batches=BATCHES))
    else:
        fit_shipped(arguments.data)
