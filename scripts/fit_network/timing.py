"""The weights of the model of timing."""

import numpy as np
from sources import SHARES, small_corpus

from melograph.prediction.linear_kernel import EXPERT_WEIGHTS, FIRST_AGE, HABIT_WEIGHTS
from melograph.prediction.linear_mixture import LinearMixture
from melograph.prediction.timing import TIMING_EXPERTS, as_gaps
from melograph.prediction.weights import FIRST_INERTIA, weight_count

N_CORPORA = 300
MELODIES_A_CORPUS = 25


def timing_weights(sources, rng):
    """For both memories together, and for each alone."""
    places = np.arange(weight_count(TIMING_EXPERTS))
    is_tree = places >= HABIT_WEIGHTS
    is_short = np.where(
        is_tree, (places - HABIT_WEIGHTS) % EXPERT_WEIGHTS >= EXPERT_WEIGHTS // 2, places >= FIRST_AGE
    )
    # A weight of infinite inertia stays at 0.
    is_silent = {"both": np.zeros(len(places), bool), "long": is_short, "short": is_tree & ~is_short}

    lessons = []
    for source in rng.choice(list(SHARES), N_CORPORA, p=list(SHARES.values())):
        gaps = as_gaps(small_corpus(sources[source], rng))
        model = LinearMixture(gaps, "pitch", TIMING_EXPERTS, np.zeros(len(places)))
        lessons += [(model, piece) for piece in rng.permutation(len(gaps))[:MELODIES_A_CORPUS]]
    return {
        memory: LinearMixture.learned_from(lessons, np.where(silent, np.inf, FIRST_INERTIA), rng).astype(
            np.float32
        )
        for memory, silent in is_silent.items()
    }
