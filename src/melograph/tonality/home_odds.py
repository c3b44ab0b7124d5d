"""How likely each key is to be a piece's home.

A small network judges from a summary of the piece, which takes microseconds. Where it is unsure of a piece with
harmony, the local keys are found too, and the two judgements are joined.
"""

from functools import cache

import numpy as np

from melograph._util.arrays import Array
from melograph.corpus.corpus import Corpus
from melograph.models.weights import shipped
from melograph.theory.keys import KEYS, moved
from melograph.tonality.evidence import Evidence, log_shares, with_evidence
from melograph.tonality.network import circulant
from melograph.tonality.summary import N_FEATURES, Summary

# Above this probability the summary is believed without the local keys, which take a thousand times as long.
SURE = 0.95
# The opening and the closing of a piece, as shares of its steps. The closing is shorter, since only its last cadence
# need be at home.
_OPENING_SHARE = 0.12
_CLOSING_SHARE = 0.05
_FEWEST_STEPS = 12
# Added to each share of time, so that a key which is never heard is unlikely but not impossible.
_LEAST_SHARE = 0.03


@cache
def shipped_weights() -> dict[str, Array]:
    """Those that `scripts/tonality/fit.py` fits, ready for use."""
    weights = {name: values.astype(np.float32) for name, values in shipped("home_key").items()}
    return weights | {name: circulant(weights[name]) for name in ("classes", "others")}


def by_summary(summary: Summary) -> Array:
    """Shape (pieces, 24): log probabilities of 12 major and 12 minor keys, with tonics from the summary's origin."""
    weights = shipped_weights()
    n_pieces = len(summary.origin)
    width, n_shown = weights["show"].shape
    first = (summary.features.reshape(n_pieces, 12 * N_FEATURES) @ weights["classes"]).reshape(-1, width)
    first = np.maximum(first + weights["bias"], 0)
    from_others = (first @ weights["show"]).reshape(n_pieces, 12 * n_shown) @ weights["others"]
    second = np.maximum(first @ weights["own"] + from_others.reshape(-1, width), 0)
    scores = ((first + second) @ weights["head"]).reshape(n_pieces, 12, 2)
    return log_shares(scores.swapaxes(1, 2).reshape(n_pieces, 24))


def signs_of_home(evidence: Evidence) -> Array:
    """Shape (24, 3): the log of each key's share of the whole piece, of its opening and of its closing.

    Either mode of a tonic counts in the closing, since a piece in minor may end in major. Tonics count from C.
    """
    chances = np.exp(evidence.key)
    n_steps = len(chances)
    opening = chances[: max(round(_OPENING_SHARE * n_steps), _FEWEST_STEPS)].mean(axis=0)
    closing = chances[-max(round(_CLOSING_SHARE * n_steps), _FEWEST_STEPS) :].mean(axis=0)
    shares = np.column_stack((chances.mean(axis=0), opening, closing + np.roll(closing, 12)))
    signs: Array = np.log(shares + _LEAST_SHARE)[moved(KEYS, -evidence.origin)]
    return signs


def with_local_keys(corpus: Corpus, origin: Array, log_odds: Array) -> Array:
    """The result of `by_summary` for these pieces, joined with what their local keys show."""
    signs = np.array(with_evidence(corpus, lambda _, evidence: signs_of_home(evidence)))
    signs = signs[np.arange(len(corpus))[:, None], moved(KEYS, origin[:, None])]
    return log_shares(np.dstack((log_odds, signs)) @ shipped_weights()["joining"])
