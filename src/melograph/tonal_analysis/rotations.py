"""Whether modes are one graph: their likeness under rotation, and what pooling them gains."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import rel_entr

from melograph._util.arrays import Array
from melograph._util.seeds import generator

# With the real numbering that makes 1,000, so that p is in thousandths.
_RENUMBERINGS = 999
# A renumbering that is a rotation must count as a tie, whatever the rounding.
_TIE = 1e-12
# The sizes of training set that are tried, and how many sets of each size are drawn.
_TUNES_A_MODE = (1, 2, 5, 20)
_TRAINING_SETS = 200
# Added to each move's count, so that one not seen in training has a finite cost.
_PRIOR_COUNT = 0.5


class Mode(NamedTuple):
    """The tunes of one mode.

    Attributes
    ----------
    name : str
    moves : array of int, shape (tunes, tones, tones)
        Each tune's moves between structural tones, which are numbered up from the final.
    place : int
        The number of the final among the tones of the shared scale.
    """

    name: str
    moves: Array
    place: int


def rotation_table(modes: list[Mode], seed: int) -> pl.DataFrame:
    """`Modes.rotations`: a row for each pair of modes."""
    rows = [_best_rotation(mode, other, seed) for mode, other in combinations(modes, 2)]
    names = ["mode", "other", "rotation", "divergence", "by_collection", "by_chance", "p"]
    return pl.DataFrame(rows, names, orient="row")


def _best_rotation(mode: Mode, other: Mode, seed: int) -> tuple[object, ...]:
    n_tones = mode.moves.shape[1]
    tones = np.arange(n_tones)
    rotations = (tones + tones[:, None]) % n_tones
    divergences = _divergences(mode, other, rotations)
    best = divergences.min()
    by_collection = divergences[(mode.place - other.place) % n_tones]

    random = generator(seed, mode.name + other.name, "renumbering")
    renumberings = random.permuted(np.tile(tones, (_RENUMBERINGS, 1)), axis=1)
    # A random renumbering gets the best of its rotations too.
    by_chance = _divergences(mode, other, renumberings[:, rotations]).min(axis=1)
    p = (1 + (by_chance <= best + _TIE).sum()) / (_RENUMBERINGS + 1)
    return mode.name, other.name, divergences.argmin(), best, by_collection, np.median(by_chance), p


def _divergences(mode: Mode, other: Mode, orders: Array) -> Array:
    """Jensen-Shannon divergences in bits, with the other mode's tones in each of `orders`, of shape (..., tones)."""
    first = _shares(mode)
    second = _shares(other)[orders[..., :, None], orders[..., None, :]]
    middle = (first + second) / 2
    bits: Array = (rel_entr(first, middle) + rel_entr(second, middle)).sum(axis=(-2, -1)) / (2 * np.log(2))
    return bits


def _shares(mode: Mode) -> Array:
    counts = mode.moves.sum(axis=0)
    shares: Array = counts / max(counts.sum(), 1)
    return shares


def pooling_table(modes: list[Mode], seed: int) -> pl.DataFrame:
    """`Modes.pooling`: a row for each size of training set that leaves two modes some tunes to be tested on."""
    random = generator(seed, "", "pooling")
    rows = []
    for n_tunes in _TUNES_A_MODE:
        large = [mode for mode in modes if len(mode.moves) > n_tunes]
        if len(large) < 2:
            continue
        # Both have shape (modes, training sets, tones, tones).
        train = np.array([_training_sets(mode, n_tunes, random) for mode in large])
        test = np.array([mode.moves.sum(axis=0) for mode in large])[:, None] - train
        alone = _held_out_bits(train, test)
        by_final = _held_out_bits(train.sum(axis=0), test)
        by_collection = _held_out_bits(_pooled_by_collection(train, large), test)
        rows.append((n_tunes, alone, by_final, by_collection))
    names = ["tunes_a_mode", "alone", "pooled_by_final", "pooled_by_collection"]
    return pl.DataFrame(rows, names, orient="row")


def _training_sets(mode: Mode, n_tunes: int, random: np.random.Generator) -> Array:
    """The summed moves of each of many random choices of tunes."""
    choices = [random.choice(len(mode.moves), n_tunes, replace=False) for _ in range(_TRAINING_SETS)]
    sums: Array = mode.moves[np.array(choices)].sum(axis=1)
    return sums


def _pooled_by_collection(train: Array, modes: list[Mode]) -> Array:
    """Sum the modes' moves with tones numbered as in the shared scale, and give each mode the sum in its own numbers."""
    pooled = sum(np.roll(own, mode.place, axis=(1, 2)) for own, mode in zip(train, modes, strict=True))
    return np.array([np.roll(pooled, -mode.place, axis=(1, 2)) for mode in modes])


def _held_out_bits(train: Array, test: Array) -> float:
    """The mean cost of the moves in `test`, under the probabilities counted from `train`."""
    smoothed = train + _PRIOR_COUNT
    probabilities = smoothed / smoothed.sum(axis=-1, keepdims=True)
    return float(-(test * np.log2(probabilities)).sum() / test.sum())
