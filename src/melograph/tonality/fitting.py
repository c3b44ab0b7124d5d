"""Fitting a tracker to analysts' keys."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from melograph._util.arrays import Array, changes
from melograph.corpus.order import id_order
from melograph.io.annotations.pairing import Annotations, check_annotations
from melograph.theory.keys import KEYS, moved
from melograph.tonality.chord_path import chord_path
from melograph.tonality.evidence import Evidence, log_shares, with_evidence
from melograph.tonality.home import home_keys, key_numbers
from melograph.tonality.key_odds import key_odds
from melograph.tonality.tracker import Tracker, key_chances, key_path

# In chords, from the largest down, so that the largest wins a tie.
_CHANGE_COSTS = (8, 4, 2, 1, 0.5, 0.25, 0.1)
_NO_DIFFERENCE = 0.003  # in the share of steps that are right
# Keeps each key's nearness at 0 until about this many pieces speak against that.
_PRIOR_PIECES = 0.3
_SHARPNESS_BOUNDS = (0.05, 3)


class _Lesson(NamedTuple):
    """One piece, with every tonic counted from its home tonic.

    Attributes
    ----------
    log_odds : array of float, shape (steps, 24)
        From `key_odds`.
    first_steps : array of int
        Where chords begin.
    home : int
        0 for major or 12 for minor.
    analyst : array of int, shape (steps,)
        The key at each step, or -1.
    """

    log_odds: Array
    first_steps: Array
    home: int
    analyst: Array


def train_tracker(annotations: Annotations) -> Tracker:
    """Learn how some analysts name keys: which they favour, how long one must last, and how sure one can be.

    Parameters
    ----------
    annotations : Annotations
        From `read_annotations` or `built_in_annotations`. Each piece counts alike.

    Returns
    -------
    Tracker

    Examples
    --------
    An analyst who hears no modulation in a scale of C and then one of G teaches the highest cost:

    >>> import melograph as mg
    >>> import polars as pl
    >>> scales = mg.from_frame(pl.DataFrame({"pitch": [60, 62, 64, 65, 67, 69, 71, 72, 74, 76, 78, 79, 72, 60]}))
    >>> train_tracker(Annotations(scales, np.zeros(14, int), scales.pieces.select("piece")))
    <Tracker: a change of key costs 8 chords>
    """
    check_annotations(annotations)
    lessons = _lessons(annotations)
    sharpness, nearness = _calibration(lessons)
    cost = _change_cost(lessons, Tracker(sharpness, nearness, change_cost=0))
    return Tracker(sharpness, nearness, cost)


def _change_cost(lessons: list[_Lesson], calibrated: Tracker) -> float:
    """Accuracy varies little with the cost. Of the most accurate, this makes about as many regions as the analysts."""
    shares_right = np.empty((len(lessons), len(_CHANGE_COSTS)))
    extra_regions = np.zeros(len(_CHANGE_COSTS))
    for piece, lesson in enumerate(lessons):
        chances = key_chances(calibrated, lesson.log_odds, lesson.home)
        lengths = np.diff(lesson.first_steps, append=len(chances))
        known = lesson.analyst >= 0
        analyst = lesson.analyst[known]
        for place, cost in enumerate(_CHANGE_COSTS):
            keys = np.repeat(key_path(chances, lesson.first_steps, lesson.home, cost), lengths)[known]
            shares_right[piece, place] = np.mean(keys == analyst)
            extra_regions[place] += changes(keys).sum() - changes(analyst).sum()

    accuracy = shares_right.mean(axis=0)
    is_as_good = accuracy >= accuracy.max() - _NO_DIFFERENCE
    return _CHANGE_COSTS[np.where(is_as_good, np.abs(extra_regions), np.inf).argmin()]


def _lessons(annotations: Annotations) -> list[_Lesson]:
    corpus = annotations.corpus
    homes = key_numbers(home_keys(corpus))
    keys_in_time = np.split(annotations.keys[corpus.time_order()], corpus.notes.offsets[1:-1])

    def lesson(piece: int, evidence: Evidence) -> _Lesson:
        tonic = homes[piece] % 12
        analyst = keys_in_time[piece][changes(evidence.step_of_note)]
        path = chord_path(evidence)
        log_odds = key_odds(evidence, path, int(moved(homes[piece], -evidence.origin)))
        return _Lesson(
            log_odds=log_odds[:, moved(KEYS, tonic - evidence.origin)].astype(np.float64),
            first_steps=path.first_step,
            home=int(homes[piece] - tonic),
            analyst=moved(analyst, -tonic),
        )

    lessons = with_evidence(corpus, lesson)
    return [
        lessons[piece] for piece in id_order(corpus.pieces["piece"]) if (lessons[piece].analyst >= 0).any()
    ]


def _calibration(lessons: list[_Lesson]) -> tuple[float, Array]:
    """The sharpness and nearness under which the analysts' keys are likeliest: a multinomial logistic regression."""
    known = [lesson.analyst >= 0 for lesson in lessons]
    sizes = [int(mask.sum()) for mask in known]
    log_odds = np.concatenate([lesson.log_odds[mask] for lesson, mask in zip(lessons, known, strict=True)])
    is_right = (
        np.concatenate([lesson.analyst[mask] for lesson, mask in zip(lessons, known, strict=True)])[:, None]
        == KEYS
    )
    home_mode = np.repeat([lesson.home // 12 for lesson in lessons], sizes)
    weight = np.repeat(1 / np.array(sizes), sizes)[:, None]

    def loss(parameters: Array) -> tuple[float, Array]:
        nearness = parameters[1:].reshape(2, 24)
        log_chances = log_shares(parameters[0] * log_odds + nearness[home_mode])
        error = weight * (np.exp(log_chances) - is_right)
        by_nearness = [error[home_mode == mode].sum(axis=0) for mode in (0, 1)] + _PRIOR_PIECES * nearness
        value = -(weight * log_chances)[is_right].sum() + _PRIOR_PIECES * (nearness**2).sum() / 2
        return value, np.append((error * log_odds).sum(), by_nearness)

    start = np.append(1.0, np.zeros(48))
    best = minimize(loss, start, jac=True, bounds=[_SHARPNESS_BOUNDS, *[(None, None)] * 48]).x
    return float(best[0]), best[1:].reshape(2, 24)
