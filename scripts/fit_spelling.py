"""Refit `models/spelling.npz`, which spells notes from their pitches and times. Needs PyTorch.

python scripts/fit_spelling.py QUARTETS LIEDER [STEPS]

QUARTETS and LIEDER are OpenScore's StringQuartets and Lieder, as folders or as stored corpora.
The shipped weights were fitted on the .mxl files of the quartets.
"""

import sys
import time
import zlib
from collections import OrderedDict

import numpy as np
import polars as pl
import torch
from fitting import Optimiser, save
from scipy.ndimage import uniform_filter1d
from torch import nn

import melograph as mg
from melograph._util.arrays import Ragged
from melograph.corpus.spelling_kernel import N_CUES
from melograph.corpus.spelling_model import TURN, Hearing

SEED = 0
STEPS = 3500
RATE = 0.003
BATCH = 1024
WIDTHS = (128, 48)
DROPOUT = 0.15
# Of a move of the centre, of each fifth that it moves, and of each note at each fifth from the piece's centre.
COSTS = np.array([3.0, 1.5, 0.04])
PROFILE_PASSES = 3
# Composers are dealt by a hash of their names into so many groups: one to test, one to validate, the rest to learn.
GROUPS = 7
TEST, VALIDATION = 0, 1
# Haydn's quartets are a test of other models, so none learns from them.
LEFT_OUT = "Haydn,_Joseph"
# A score's enharmonic side at a note is that of the notes within this window.
SIDE_WINDOW = 61
# Notes three fifths from their centre are many and hardly ever respelled, so only this share of them is learned from.
DIATONIC_SHARE = 0.3


def with_groups(corpus):
    folders = corpus.pieces["source_path"].str.extract(r"scores/([^/]+)/")
    # The same composer has two folders in places, so only the surname counts.
    groups = [zlib.crc32(folder.split(",")[0].encode()) % GROUPS for folder in folders]
    return corpus.with_columns(folder=folders, group=pl.Series(groups))


def top_parts(notes):
    tops = notes.filter(notes["part"] == 0)
    return tops.take(np.flatnonzero(tops.sizes))


def fitted_profile(notes):
    """The log probability of each place on the circle of fifths from the centre, by Viterbi training."""
    from_centre = (np.arange(TURN) + TURN // 2) % TURN - TURN // 2
    profile = np.where(np.abs(from_centre) <= 3, 0, -2.5)
    for _ in range(PROFILE_PASSES):
        heard = Hearing.of(notes, {"profile": profile, "costs": COSTS})
        profile = np.log(np.bincount((heard.plain - heard.centres) % TURN) / len(notes))
    return profile


def examples(notes, path_weights, rng):
    """Cues, and the turn from the plain spelling to the score's, apart from the side that the score is on there."""
    heard = Hearing.of(notes, path_weights)
    turns = (notes["spelling"][heard.rows] - heard.plain) / TURN
    side = [uniform_filter1d(piece, SIDE_WINDOW) for piece in np.split(turns, notes.offsets[1:-1])]
    turns = (turns - np.rint(np.concatenate(side))).astype(np.int64)
    places = np.flatnonzero(heard.is_doubtful(np.arange(len(notes))) & (np.abs(turns) <= 1))
    is_diatonic = np.abs(heard.plain - heard.centres)[places] <= 3
    is_kept = ~is_diatonic | (turns[places] != 0) | (rng.random(len(places)) < DIATONIC_SHARE)
    weight = np.where(is_diatonic & (turns[places] == 0), 1 / DIATONIC_SHARE, 1).astype(np.float32)
    places = places[is_kept]
    return [torch.from_numpy(one) for one in (heard.cues(places), turns[places] + 1, weight[is_kept])]


def new_network():
    layers = OrderedDict(
        dropout=nn.Dropout(DROPOUT),
        first=nn.Linear(N_CUES, WIDTHS[0]),
        first_rectifier=nn.ReLU(),
        second=nn.Linear(*WIDTHS),
        second_rectifier=nn.ReLU(),
        verdict=nn.Linear(WIDTHS[1], 3),
    )
    return nn.Sequential(layers)


def main(quartets_path, songs_path, steps=STEPS):
    torch.manual_seed(SEED)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    rng = np.random.default_rng(SEED)
    steps = int(steps)
    quartets, songs = (
        with_groups(mg.read(path, jobs=1).in_id_order()) for path in (quartets_path, songs_path)
    )
    is_learned = pl.col("group") > VALIDATION
    learned = [quartets.filter(is_learned & (pl.col("folder") != LEFT_OUT)), songs.filter(is_learned)]
    notes = mg.Corpus.concat(learned).notes
    path_weights = {"profile": fitted_profile(notes), "costs": COSTS}
    # Many files hold a tune with no chords, so the top parts are also learned by themselves.
    with_tunes = Ragged.concat([notes, top_parts(notes)])
    cues, verdicts, weights = examples(with_tunes, path_weights, rng)

    network = new_network()
    optimiser = Optimiser(network, steps, RATE)
    for step in range(1, steps + 1):
        batch = torch.randint(len(cues), (BATCH,))
        losses = nn.functional.cross_entropy(network(cues[batch]), verdicts[batch], reduction="none")
        optimiser.step((losses * weights[batch]).mean())
        if step % 1000 == 0:
            print(f"{step} {losses.mean().item():.3f} {time.process_time():.0f} s", flush=True)

    def composers(group):
        return songs.pieces.filter(group=group)["folder"].unique().sort().to_list()

    manifest = {
        "script": "scripts/fit_spelling.py",
        "seed": SEED,
        "steps": steps,
        "sources": [
            {"name": "OpenScore/StringQuartets", "licence": "CC0-1.0", "pieces": len(learned[0])},
            {"name": "OpenScore/Lieder", "licence": "CC0-1.0", "pieces": len(learned[1])},
        ],
        "left_out": {
            "test": composers(TEST),
            "validation": composers(VALIDATION),
            "quartets": sorted(set(quartets.pieces["folder"]) - set(learned[0].pieces["folder"])),
        },
    }
    save("spelling", network, manifest, **path_weights)


if __name__ == "__main__":
    main(*sys.argv[1:])
