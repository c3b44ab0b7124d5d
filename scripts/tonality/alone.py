"""Hearing by one network and its tables alone, so that nothing which the shipped model has learned plays a part."""

import numpy as np
import polars as pl

from melograph.tonality.evidence import with_evidence
from melograph.tonality.hearing import hear_with, plain_modes
from melograph.tonality.home_odds import signs_of_home
from melograph.tonality.tracker import Tracker

# It favours no key. Its two numbers were chosen on validation pieces.
PLAIN_TRACKER = Tracker(sharpness=0.5, nearness=np.zeros((2, 24)), change_cost=0.5)


def heard_by(network, progressions, corpus, tracker):
    signs = np.array(with_evidence(corpus, lambda _, evidence: signs_of_home(evidence), network=network))
    key = signs.sum(axis=2).argmax(axis=1)
    homes = pl.DataFrame({"tonic": key % 12, "mode": plain_modes(key)})
    homes = homes.with_columns(confidence=1.0, one_line=False, diatonic=False)
    return hear_with(corpus, homes, tracker, None, network, progressions)
