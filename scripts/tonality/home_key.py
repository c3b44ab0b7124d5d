"""Fitting the small network that judges a piece's home key from its summary.

Few pieces have an analyst's key, so it learns from scores that are model-labelled: by the local keys that the large
network finds, and by the signature. Folk tunes that are free to use are scarcer still, so tunes in every mode are made
from the songs' voice parts.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from network import Circulant
from torch import nn

import melograph as mg
from melograph.theory.keys import KEYS, moved
from melograph.theory.pitches import SHARP
from melograph.tonality import summary
from melograph.tonality.evidence import log_shares
from melograph.tonality.steps import NO_SIGNATURE, signatures_at

WIDTH = 48
SHARED = 6
# The labeller's weights on a key's share of the piece, of its opening and of its closing, and on the signature.
SIGNS = np.array([1.0, 1.6, 1.0])
SIGNATURE = 3.0
JOINING_PRIOR = 20

# For each kind of tune: how often one is made, the semitones of its seven steps, and its signature against that of
# the major key on its tonic. Major is much the commonest, in folk song as elsewhere.
SCALES = {
    "as sung": (0.29, None, None),
    "major": (0.2, (0, 2, 4, 5, 7, 9, 11), 0),
    "natural minor": (0.08, (0, 2, 3, 5, 7, 8, 10), -3),
    "dorian": (0.09, (0, 2, 3, 5, 7, 9, 10), -2),
    "mixolydian": (0.07, (0, 2, 4, 5, 7, 9, 10), -1),
    "phrygian": (0.025, (0, 1, 3, 5, 7, 8, 10), -4),
    "lydian": (0.015, (0, 2, 4, 6, 7, 9, 11), 1),
    "pentatonic on do": (0.05, (0, 2, 4, 4, 7, 9, 9), 0),
    "pentatonic on la": (0.05, (0, 3, 3, 5, 7, 7, 10), -3),
    "pentatonic on sol": (0.075, (0, 2, 2, 5, 7, 9, 9), -1),
    "pentatonic on re": (0.045, (0, 2, 2, 5, 7, 7, 10), -2),
    "pentatonic on mi": (0.01, (0, 3, 3, 5, 8, 8, 10), -4),
}
MINOR_THIRDS = (
    "natural minor",
    "dorian",
    "phrygian",
    "pentatonic on la",
    "pentatonic on re",
    "pentatonic on mi",
)
STEP_OF_DEGREE = np.array([0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 6])


class HomeNetwork(nn.Module):
    """`home_odds.by_summary` runs the same on NumPy."""

    def __init__(self):
        super().__init__()
        self.classes = Circulant(summary.N_FEATURES, WIDTH)
        self.others = Circulant(SHARED, WIDTH)
        self.bias = nn.Parameter(torch.zeros(WIDTH))
        self.show = nn.Parameter(torch.randn(WIDTH, SHARED) / WIDTH**0.5)
        self.own = nn.Parameter(torch.randn(WIDTH, WIDTH) / WIDTH**0.5)
        self.head = nn.Parameter(torch.zeros(WIDTH, 2))

    def forward(self, features):
        first = torch.relu(self.classes(features[None]) + self.bias)
        second = torch.relu(first @ self.own + self.others(first @ self.show))
        hidden = nn.functional.dropout(first + second, 0.2, self.training)
        return (hidden @ self.head)[0].transpose(1, 2).flatten(1)


def model_labels(corpus, signs):
    """Shape (pieces, 24): the probability of each home key, by the local keys and the signature."""
    fifths = signatures_at(corpus, corpus.notes.offsets[:-1])[:, None]
    major_tonic = (KEYS + 3 * (KEYS // 12)) % 12
    has_signature = (major_tonic == SHARP * fifths % 12) & (fifths != NO_SIGNATURE)
    return np.exp(log_shares(signs @ SIGNS + SIGNATURE * has_signature))


def _openings(corpus):
    """The first pitches of each piece, by which it is known in another edition."""
    pitch = corpus.notes["pitch"][corpus.time_order()]
    return [tuple(pitch[first : first + 16]) for first in corpus.notes.offsets[:-1]]


def unanalysed_music(data, analysed):
    """Songs and quartets, less Beethoven's quartets and every piece that has an analysis, which are for testing."""
    songs = mg.read(sorted(Path(data, "Lieder/scores").rglob("*.mxl")))
    quartets = [
        path
        for path in sorted(Path(data, "StringQuartets/scores").rglob("*.mxl"))
        if "Beethoven" not in str(path)
    ]
    corpus = mg.Corpus.concat([songs, mg.read(quartets)])
    known = set(_openings(analysed))
    folders = {piece.partition("/")[2] for piece in analysed.pieces["piece"]}
    places = ["/".join(Path(path).parts[-4:-1]) for path in corpus.pieces["source_path"]]
    is_known = np.array([opening in known for opening in _openings(corpus)])
    return corpus[~is_known & ~np.isin(places, list(folders))]


def _lessons(corpus, labels, signature=None):
    """Features and labels, with tonics from each summary's origin. `signature` replaces that of each piece."""
    found = summary.summary_of(corpus)
    if signature is not None:
        marks = (signature - found.origin)[:, None] % 12 == np.arange(12)
        found.features[:, :, summary.SIGNATURES] = marks[:, :, None]
    return found.features, labels[np.arange(len(corpus))[:, None], moved(KEYS, found.origin[:, None])]


def _cut_short(corpus, rng):
    """So that it learns that a piece may stop anywhere."""
    ends = np.maximum.reduceat(corpus.notes["onset"], corpus.notes.offsets[:-1])
    starts = np.minimum.reduceat(corpus.notes["onset"], corpus.notes.offsets[:-1])
    return corpus.before(starts + 1 + (ends - starts) * rng.uniform(0.05, 1, len(corpus)))


def _tunes(lines, tonic, rng):
    """A stretch of each line as long as a folk tune: its beginning, to some long note, or its end."""
    notes = lines.notes
    keep = np.zeros(len(notes), bool)
    for piece, (first, stop) in enumerate(zip(notes.offsets[:-1], notes.offsets[1:], strict=True)):
        size = int(np.exp(rng.uniform(np.log(12), np.log(130))))
        if rng.random() < 0.5:
            first = max(stop - size, first)
        else:
            near = np.arange(first + size // 2, min(first + 3 * size // 2, stop - 1))
            if len(near):
                gap = notes["onset"][near + 1] - notes["onset"][near]
                on_tonic = (notes["pitch"][near] - tonic[piece]) % 12 == 0
                stop = near[np.argmax(gap * (1 + 3 * on_tonic))] + 1
        keep[first:stop] = True
    return replace(lines, notes=notes.filter(keep)).as_written()


def _in_other_scales(corpus, key, rng):
    """Each piece with its steps moved to one of `SCALES`: the corpus, its keys, and its signatures' major tonics."""
    names = rng.choice(list(SCALES), len(corpus), p=[chance for chance, _, _ in SCALES.values()])
    tonic = key % 12
    degree = (corpus.notes["pitch"] - tonic[corpus.notes.owners]) % 12
    pitch = corpus.notes["pitch"].copy()
    key = key.copy()
    signature = tonic + 3 * (key // 12)
    for name, (_, steps, fifths) in list(SCALES.items())[1:]:
        chosen = names == name
        own = chosen[corpus.notes.owners]
        pitch[own] += np.array(steps)[STEP_OF_DEGREE[degree[own]]] - degree[own]
        key[chosen] = tonic[chosen] + 12 * (name in MINOR_THIRDS)
        signature[chosen] = tonic[chosen] + SHARP * fifths
    # Collectors also write a tune under the major signature of its tonic, under a near one, or under any.
    draw = rng.random(len(corpus))
    others = [tonic, signature + rng.choice([5, 7], len(corpus)), rng.integers(0, 12, len(corpus))]
    signature = np.select([draw < 0.2, draw < 0.3, draw < 0.38], others, signature)
    moved_corpus = replace(corpus, notes=corpus.notes.replace(pitch=pitch))
    # With no semitone to lean on, a pentatonic tune has its tonic where it ends.
    ends_on_tonic = (pitch[corpus.notes.offsets[1:] - 1] - tonic) % 12 == 0
    keep = ends_on_tonic | ~np.char.startswith(names, "pentatonic")
    return moved_corpus[keep], key[keep], signature[keep]


def _atonal(corpus, rng):
    """Random pitches from all 12, from a cluster, or from the whole-tone scale."""
    owners = corpus.notes.owners
    width = rng.choice([24, 24, 4, 6], len(corpus))[owners]
    spacing = rng.choice([1, 1, 2], len(corpus))[owners]
    pitch = 48 + spacing * rng.integers(0, width)
    return replace(corpus, notes=corpus.notes.replace(pitch=pitch.astype(np.int16)))


def _first_notes(lines, rng):
    """One to six notes from anywhere in each line, which tell little."""
    notes = lines.notes
    first = (notes.offsets[:-1] + rng.random(len(lines)) * notes.sizes).astype(np.int64)[notes.owners]
    into = np.arange(len(notes)) - first
    keep = (into >= 0) & (into < rng.integers(1, 7, len(lines))[notes.owners])
    return replace(lines, notes=notes.filter(keep)).as_written()


def all_lessons(corpus, labels, rng):
    is_song = np.bincount(corpus.notes.owners, corpus.notes["sung"]) > 0
    is_clear = labels.max(axis=1) > 0.8
    lines = mg.only_lines(corpus[is_song & is_clear])
    line_keys = labels[is_song & is_clear].argmax(axis=1)
    certain = np.eye(24)

    lessons = [_lessons(corpus, labels)] * 6
    lessons.append(_lessons(_cut_short(corpus, rng), labels))
    lessons.append(_lessons(corpus, labels, rng.integers(0, 12, len(corpus))))
    modal, keys, signature = _in_other_scales(corpus[is_clear], labels[is_clear].argmax(axis=1), rng)
    lessons.append(_lessons(modal, certain[keys], signature))
    for _ in range(24):
        tunes, keys, signature = _in_other_scales(_tunes(lines, line_keys % 12, rng), line_keys, rng)
        lessons.append(_lessons(tunes, certain[keys], signature))
    lessons.append(_lessons(_first_notes(lines, rng), certain[line_keys]))
    for music in (corpus[::3], _tunes(lines, line_keys % 12, rng)[::2]):
        lessons.append(_lessons(_atonal(music, rng), np.full((len(music), 24), 1 / 24)))
    return tuple(torch.from_numpy(np.concatenate(column)).float() for column in zip(*lessons, strict=True))


def fit(features, labels, *, batches=3000, seed=0):
    torch.manual_seed(seed)
    network = HomeNetwork()
    optimiser = torch.optim.AdamW(network.parameters(), 4e-3, weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda at: 1 - at / batches)
    for _ in range(batches):
        chosen = torch.randint(len(labels), (256,))
        batch = features[chosen]
        batch[:, :, summary.SIGNATURES] *= torch.rand(len(batch), 1, 1) > 0.4
        batch[:, :, summary.PROFILES.index("downbeat")] *= torch.rand(len(batch), 1) > 0.25
        nn.functional.cross_entropy(network(batch), labels[chosen]).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return {
        name.removesuffix(".weight"): values.numpy().astype(np.float16)
        for name, values in network.state_dict().items()
    }


def fit_joining(log_odds, signs, truth):
    """The weights on the summary's judgement and on the three signs of the local keys, by logistic regression."""
    evidence = torch.from_numpy(np.dstack((log_odds, signs))).float()
    weights = torch.full((4,), 0.5, requires_grad=True)
    optimiser = torch.optim.Adam([weights], 0.02)
    for _ in range(300):
        loss = nn.functional.cross_entropy(evidence @ weights, torch.from_numpy(truth), reduction="sum")
        # The large network has heard most of these pieces and is too often right on them, so a prior holds it back.
        (loss + JOINING_PRIOR * ((weights - 0.4) ** 2).sum()).backward()
        optimiser.step()
        optimiser.zero_grad()
    return weights.detach().numpy()
