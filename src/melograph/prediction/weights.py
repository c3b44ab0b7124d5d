"""The linear mixture's weights: one flat array for the kernel, and in every file a block under each expert's name."""

from collections.abc import Mapping, Sequence
from functools import cache

import numpy as np

from melograph._util.arrays import Array
from melograph.models.weights import shipped
from melograph.prediction.experts import Expert
from melograph.prediction.linear_kernel import EXPERT_WEIGHTS, HABIT_WEIGHTS

# The name of the block that belongs to no expert.
HABITS = "leaps and recency"
# The inertia of a weight that has learned nothing. A gradient of 1 then moves it by about 0.01.
FIRST_INERTIA = 10_000.0


def weight_count(experts: Sequence[Expert]) -> int:
    """The length of the flat array."""
    return HABIT_WEIGHTS + len(experts) * EXPERT_WEIGHTS


def by_name(weights: Array, experts: Sequence[Expert]) -> dict[str, Array]:
    """Cut flat weights into blocks, along their last axis. The blocks are views of them, and no copies."""
    names = [HABITS, *(expert.name for expert in experts)]
    starts = HABIT_WEIGHTS + EXPERT_WEIGHTS * np.arange(len(experts))
    return dict(zip(names, np.split(weights, starts, axis=-1), strict=True))


def flat(blocks: Mapping[str, Sequence[float] | Array], experts: Sequence[Expert]) -> Array:
    """The reverse of `by_name`. It is a ValueError if a block has the wrong size, and a KeyError if one is missing."""
    weights = np.zeros(weight_count(experts))
    for name, block in by_name(weights, experts).items():
        if len(blocks[name]) != len(block):
            raise ValueError(f"the weights of {name!r} are not {len(block)}")
        block[:] = blocks[name]
    return weights


@cache
def judges_weights() -> dict[str, Array]:
    """Those of the statistical judge's listener, by block, as `scripts/fit_judge.py` learns them."""
    return shipped("judge")
