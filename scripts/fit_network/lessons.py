"""The evidence on many notes, each heard without its own melody's counts, packed small."""

import numpy as np
from sources import SHARES, small_corpus

from melograph.features.melodies import Melodies
from melograph.prediction.counted import CountedExperts
from melograph.prediction.evidence import OTHERS
from melograph.prediction.experts import network_experts
from melograph.prediction.listening import NOTES_AT_ONCE, Listening
from melograph.prediction.network import LEAST_SHARE, LOG_SCALE

# Both memories, and each alone.
MEMORIES = {None: 0.86, "long": 0.07, "short": 0.07}
NOTES_A_CORPUS = 2500
SIGN_LEVELS = 255


class Experts(CountedExperts):
    """The counts alone, since there is no network yet."""

    def _ready_for(self, melodies, wanted):
        raise NotImplementedError


def lessons_of(experts: Experts, listening: Listening, piece: int) -> list[dict[str, np.ndarray]]:
    """Those of one training melody, in lots."""
    melodies = experts.training
    rows = melodies.rows(np.array([piece]))
    lots = []
    with experts.without(np.array(melodies.by_fingerprint[melodies.fingerprints[piece]])):
        for start in range(0, len(rows), NOTES_AT_ONCE):
            came = melodies.notes["pitch"][rows[start : start + NOTES_AT_ONCE]]
            evidence = listening.hear(rows[start : start + NOTES_AT_ONCE])
            some = {name: array[: len(came)] for name, array in evidence._asdict().items()}
            is_it = some["candidates"][:, :OTHERS] == came[:, None]
            share_of_others = some.pop("proposal")[np.arange(len(came)), came]
            lots.append(
                {name: array.astype(np.uint8) for name, array in some.items() if array.dtype.kind == "i"}
                | {
                    "shares": (np.log(some["shares"] + LEAST_SHARE) / LOG_SCALE + 1).astype(np.float16),
                    "gauges": some["gauges"].astype(np.float16),
                    "signs": np.rint(SIGN_LEVELS * some["signs"]).astype(np.uint8),
                    "truth": np.where(is_it.any(axis=1), is_it.argmax(axis=1), OTHERS),
                    "further_nats": -np.log(np.where(is_it.any(axis=1), 1, share_of_others)),
                }
            )
    return lots


def lessons(
    sources: dict[str, Melodies], given: str, n_notes: int, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """Of so many notes, from small corpora of all the sources."""
    whole = {}
    n_done = 0
    while n_done < n_notes:
        corpus = small_corpus(sources[rng.choice(list(SHARES), p=list(SHARES.values()))], rng)
        experts = Experts(corpus, given, network_experts(given))
        listening = Listening(experts, corpus, rng.choice(list(MEMORIES), p=list(MEMORIES.values())))
        order = rng.permutation(len(corpus))
        for piece in order[np.cumsum(corpus.notes.sizes[order]) <= NOTES_A_CORPUS]:
            for lot in lessons_of(experts, listening, piece):
                size = min(len(lot["truth"]), n_notes - n_done)
                for name, array in lot.items():
                    if name not in whole:
                        whole[name] = np.empty((n_notes, *array.shape[1:]), array.dtype)
                    whole[name][n_done : n_done + size] = array[:size]
                n_done += size
    return whole
