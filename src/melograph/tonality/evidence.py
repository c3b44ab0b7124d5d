"""What the network says of a piece, step by step, before anything is decided."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array
from melograph._util.workers import batches, thread_map
from melograph.corpus.corpus import Corpus
from melograph.models.weights import shipped
from melograph.tonality import layout
from melograph.tonality.network import Network
from melograph.tonality.steps import CLASS_FEATURES, PieceNotes, Steps, piece_notes, steps_of

Result = TypeVar("Result")
# Pieces are prepared for the network this many notes at a time, so that memory stays flat.
_NOTES_A_BATCH = 200_000
# Taken from the log odds of what rests on a note that a piece lacks.
_UNHEARD = 3


class Evidence(NamedTuple):
    """Log probabilities for each step. Pitch classes and tonics count up from `origin`.

    Attributes
    ----------
    origin : int
    step_of_note : array of int, shape (notes,)
        For the piece's notes in order of time.
    key, applied : array of float, shape (steps, 24)
        The local key, and the key to which the chord is applied: 12 major keys and then 12 minor.
    chord : array of float, shape (steps, 12, qualities)
    bass : array of float, shape (steps, 12)
    boundary : array of float, shape (steps,)
        The log odds that a chord begins.
    struck : array of float, shape (steps, 12)
        Not a log probability: the weight of each pitch class that begins in the step, by its note's length.
    """

    origin: int
    step_of_note: Array
    key: Array
    applied: Array
    chord: Array
    bass: Array
    boundary: Array
    struck: Array

    @classmethod
    def of(cls, steps: Steps, network: Network) -> "Evidence":
        """Run the network on one piece."""
        scores = network.scores(steps)
        n_steps = len(scores)
        # No root or tonic is a note that never sounds, which matters only where there are very few.
        is_silent = steps.classes[0, :, CLASS_FEATURES.index("profile")] == 0
        scores[:, is_silent, : layout.BASS] -= _UNHEARD
        chord = scores[:, :, layout.CHORD]
        return cls(
            origin=steps.origin,
            step_of_note=steps.of_note,
            key=log_shares(scores[:, :, layout.KEY].swapaxes(1, 2).reshape(n_steps, -1)),
            applied=log_shares(scores[:, :, layout.APPLIED].swapaxes(1, 2).reshape(n_steps, -1)),
            chord=log_shares(chord.reshape(n_steps, -1)).reshape(chord.shape),
            bass=log_shares(scores[:, :, layout.BASS]),
            boundary=scores[:, :, layout.BOUNDARY].mean(axis=1),
            struck=np.sqrt(steps.classes[:, :, CLASS_FEATURES.index("length")]),
        )


def log_shares(scores: Array) -> Array:
    """Log odds as log probabilities along the last axis. SciPy's `log_softmax` would take longer to import than to run."""
    below_best = scores - scores.max(axis=-1, keepdims=True)
    shares: Array = below_best - np.log(np.exp(below_best).sum(axis=-1, keepdims=True))
    return shares


@cache
def shipped_network() -> Network:
    """The network that `scripts/tonality/fit.py` fits. `models/tonality.manifest.json` says from what."""
    return Network(shipped("tonality"))


def with_evidence(
    corpus: Corpus,
    work: Callable[[int, Evidence], Result],
    jobs: int | None = None,
    network: Network | None = None,
) -> list[Result]:
    """`work(piece, evidence)` for each piece. Every piece is heard alone, so no other can change its result."""
    listener = network or shipped_network()

    def of_piece(numbered: tuple[int, PieceNotes]) -> Result:
        piece, notes = numbered
        return work(piece, Evidence.of(steps_of(notes), listener))

    results = []
    with threadpool_limits(1):  # the matrices are too small to share, so the threads take a piece each
        for batch in batches(corpus.notes.sizes, _NOTES_A_BATCH):
            pieces = corpus[batch]
            numbered = enumerate(piece_notes(pieces, pieces.time_order()), batch.start)
            results += thread_map(of_piece, list(numbered), jobs)
    return results
