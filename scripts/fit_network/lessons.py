"""The evidence on many notes, each heard without its own melody's counts, packed small."""

from collections.abc import Iterator

import numpy as np
from sources import SHARES, small_corpus

from melograph.features.melodies import Melodies
from melograph.prediction.counted import CountedExperts
from melograph.prediction.evidence import OTHERS
from melograph.prediction.experts import network_experts
from melograph.prediction.listening import Listening
from melograph.prediction.network import LEAST_SHARE, LOG_SCALE

# Both memories, and each alone.
MEMORIES = {None: 0.86, "long": 0.07, "short": 0.07}
NOTES_A_CORPUS = 2500
SIGN_LEVELS = 255


class Experts(CountedExperts):
    """The counts alone, since there is no network yet."""

    def _ready_for(self, melodies, wanted):
        raise NotImplementedError


def lessons_of(listening: Listening, piece: int) -> Iterator[dict[str, np.ndarray]]:
    """Those of one training melody, in lots."""
    for evidence, came, truth in listening.lessons(piece):
        some = {name: array[: len(came)] for name, array in evidence._asdict().items()}
        share_of_others = some.pop("proposal")[np.arange(len(came)), came]
        yield {name: array.astype(np.uint8) for name, array in some.items() if array.dtype.kind == "i"} | {
            "shares": (np.log(some["shares"] + LEAST_SHARE) / LOG_SCALE + 1).astype(np.float16),
            "gauges": some["gauges"].astype(np.float16),
            "signs": np.rint(SIGN_LEVELS * some["signs"]).astype(np.uint8),
            "truth": truth,
            "further_nats": -np.log(np.where(truth == OTHERS, share_of_others, 1)),
        }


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
            for lot in lessons_of(listening, piece):
                size = min(len(lot["truth"]), n_notes - n_done)
                for name, array in lot.items():
                    if name not in whole:
                        whole[name] = np.empty((n_notes, *array.shape[1:]), array.dtype)
                    whole[name][n_done : n_done + size] = array[:size]
                n_done += size
    return whole
