"""The key tracker: tonic-relative graphs, rotated through the 24 keys and chained beat by beat."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from scipy.sparse import coo_array, csr_array

from melograph._util.arrays import Array, changes, offsets_of, ranges
from melograph._util.workers import batches
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import PHRASE_END
from melograph.corpus.timing import moments
from melograph.tonality.tracker_kernel import KEYS, best_path, forward_backward

# Each table is in major and in minor. Each row of 12 is a profile, but 12 rows are a graph from degree to degree.
TABLES = {
    "profile": 1, "present": 1, "steps": 12, "bass steps": 12,
    "chords": 4, "root steps": 12, "cadences": 1,
    "first": 1, "last": 1,
}  # fmt: skip
_FIRST = dict(zip(TABLES, 12 * offsets_of(list(TABLES.values())), strict=False))
COLUMNS = 12 * sum(TABLES.values())
_LONGEST_NOTE_STEPS = 8
_CHANGE_COST = 0.5
_CHORDS = np.array(
    [np.isin((np.arange(12) - root) % 12, tones) / len(tones) ** 0.5
     for tones in ((0, 4, 7), (0, 3, 7), (0, 3, 6), (0, 4, 7, 10)) for root in range(12)]
)  # fmt: skip


@cache
def rotations() -> tuple[Array, Array]:
    """Where each key finds the weight of each column, and of each change of key."""
    tonic, minor = np.arange(KEYS) % 12, np.arange(KEYS) // 12
    degree = (np.arange(12)[:, None] - tonic) % 12
    graph = (12 * degree[:, None] + degree).reshape(144, KEYS)
    cells = np.vstack(
        [
            _FIRST[name] + (graph if rows == 12 else np.vstack([12 * row + degree for row in range(rows)]))
            for name, rows in TABLES.items()
        ]
    )
    return cells + COLUMNS * minor, (2 * minor[:, None] + minor) * 12 + (tonic - tonic[:, None]) % 12


@dataclass(frozen=True)
class Evidence:
    """What sounds in each beat in which a note starts, by pitch class."""

    offsets: Array
    step_of_note: Array
    features: csr_array
    log_size: Array

    @classmethod
    def of(cls, corpus: Corpus) -> Evidence:
        notes, metre = corpus.notes, corpus.metre()
        owners, pitch = notes.owners, notes["pitch"].astype(np.int64)
        beat = np.maximum(np.maximum(metre.beat_length, 1) * corpus.resolution[owners], 1)
        into_beat = np.rint(metre.offset * corpus.resolution[owners]) % beat
        starts, step = np.unique(
            moments(owners, np.maximum(notes["onset"] - into_beat, 0).astype(np.int64)), return_inverse=True
        )
        offsets = np.searchsorted(starts, moments(np.arange(len(corpus) + 1), np.zeros(1, np.int64)))
        begin, end = (
            moments(owners, notes["onset"]),
            moments(owners, notes["onset"] + np.maximum(notes["duration"], 1)),
        )
        spans = np.minimum(np.searchsorted(starts, end) - step, _LONGEST_NOTE_STEPS)
        note, at = np.repeat(np.arange(len(step)), spans), ranges(step, spans)
        heard = np.sqrt(np.clip((end[note] - np.maximum(begin[note], starts[at])) / beat[note], 0, 1))
        bass = np.full(len(starts), 127)
        np.minimum.at(bass, at, pitch[note])
        chordal = np.bincount(at, heard**2) > 1.2  # a line alone has no bass
        heard /= np.sqrt(np.bincount(at, heard))[at]
        degree, steps = pitch % 12, np.arange(len(starts))
        sounding = np.bincount(at * 12 + degree[note], minlength=12 * len(starts)).reshape(-1, 12)
        # Each voice's moves, from the note before it.
        order = np.lexsort((pitch, begin, notes["voice"], notes["part"], owners))
        moves = np.flatnonzero(
            ~changes(owners[order], notes["part"][order], notes["voice"][order]) & changes(begin[order])
        )
        came, went = order[moves - 1], order[moves]
        follows = np.flatnonzero(chordal & np.roll(chordal, 1) & ~np.isin(steps, offsets))
        profile = np.bincount(at * 12 + degree[note], heard, 12 * len(starts)).reshape(-1, 12)
        fits = (profile**2 @ _CHORDS.T).round(9) + 1e-3 * (np.arange(48) % 12 == bass[:, None] % 12)
        chord = fits.argmax(axis=1)
        root, clear = chord % 12, chordal & ((fits == fits.max(axis=1, keepdims=True)).sum(axis=1) == 1)
        turns = follows[(root[follows] != root[follows - 1]) & clear[follows] & clear[follows - 1]]
        pauses = np.unique(step[notes["flags"] & PHRASE_END > 0])
        first, last = offsets[:-1], offsets[1:] - 1
        cells: list[tuple[str, Array, Array, Array | float]] = [
            ("profile", at, degree[note], heard),
            ("present", *divmod(np.flatnonzero(sounding), 12), 0.5),
            (
                "steps",
                step[went],
                12 * degree[came] + degree[went],
                np.bincount(step[went])[step[went]] ** -0.5,
            ),
            ("bass steps", follows, 12 * (bass[follows - 1] % 12) + bass[follows] % 12, 1),
            ("chords", steps, chord, clear),
            ("root steps", turns, 12 * root[turns - 1] + root[turns], 1),
            ("cadences", pauses, bass[pauses] % 12, 2 * chordal[pauses]),
            ("first", first, bass[first] % 12, 3 * chordal[first]),
            ("last", last, bass[last] % 12, 3 * chordal[last]),
        ]
        rows, columns, values = (
            np.concatenate(part)
            for part in zip(
                *((r, _FIRST[name] + c, np.broadcast_to(v, len(r))) for name, r, c, v in cells), strict=True
            )
        )
        features = coo_array((values, (rows, columns)), (len(starts), COLUMNS)).tocsr()
        # A line alone gives no harmony to confirm a brief modulation, so it is read as a long piece is.
        alone = np.add.reduceat(chordal, first, dtype=int) < 0.2 * np.diff(offsets)
        return cls(offsets, step, features, np.where(alone, 0.5, np.log(notes.sizes / 400).clip(-1, 1.5)))


@dataclass(frozen=True)
class Tracker:
    """`weights` holds the tables of major and minor, 48 log odds of key changes, and two effects of length."""

    weights: Array

    def emphasis(self, evidence: Evidence) -> Array:
        """How much each step counts: analysts hear a key in fewer beats where a piece is short."""
        return np.repeat(np.exp(self.weights[-1] * evidence.log_size), np.diff(evidence.offsets))[:, None]

    def scores(self, evidence: Evidence) -> Array:
        scores: Array = evidence.features @ self.weights[rotations()[0]] * self.emphasis(evidence)
        return scores

    def posterior(self, evidence: Evidence, push: Array | float = 0) -> tuple[Array, Array]:
        """Each step's probabilities of keys, and each piece's expected changes. `push` adds to the log potentials."""
        changes = rotations()[1]
        reluctance = self.weights[-2] * evidence.log_size[:, None, None]
        moves = np.exp((self.weights[2 * COLUMNS + changes] + reluctance) * (1 - np.eye(KEYS)))
        scores = self.scores(evidence) + push
        posterior, expected = np.empty(scores.shape), np.zeros(moves.shape)
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -200))
        forward_backward(odds, evidence.offsets, moves, posterior, expected)
        return posterior, expected

    def track(self, corpus: Corpus) -> tuple[Array, Array]:
        """The key of every note of `corpus.notes`, and its probability."""
        corpus.require_notes()
        keys, chances = [], []
        for cut in batches(corpus.notes.sizes, 200_000):
            evidence = Evidence.of(corpus[cut])
            posterior = self.posterior(evidence)[0]
            keys.append(best_path(posterior, evidence.offsets, _CHANGE_COST)[evidence.step_of_note])
            chances.append(posterior[evidence.step_of_note, keys[-1]])
        return np.concatenate(keys), np.concatenate(chances)


@cache
def shipped_tracker() -> Tracker:
    """As `scripts/train_tracker.py` fits it."""
    return Tracker(
        np.array(json.loads(files("melograph.models").joinpath("tracker.json").read_text("ascii")))
    )
