"""Passes of gradient descent over the lessons."""

import sys
from pathlib import Path

import numpy as np
import torch
from model import TABLES, Model

sys.path.append(str(Path(__file__).parents[1]))
from fitting import Optimiser

BATCH = 512
RATE = 0.003


def batches(lessons, rng):
    """Every lesson once. Those of a batch have about as many lags, which saves work."""
    order = np.argsort(
        lessons["n_lags"] * rng.uniform(0.5, 1, len(lessons["truth"]))
        + rng.normal(0, 8, len(lessons["truth"]))
    )
    for start in rng.permutation(np.arange(0, len(order), BATCH)):
        rows = order[start : start + BATCH]
        n_lags = max(lessons["n_lags"][rows].max(), 1)
        yield {
            name: torch.from_numpy(array[rows, :n_lags] if name in ("signs", "moves") else array[rows])
            for name, array in lessons.items()
        }


def nats(model, batch):
    """The mean cost of a batch's notes."""
    return batch["further_nats"].mean() + torch.nn.functional.nll_loss(model(batch), batch["truth"])


def trained(shapes, lessons, n_passes, rng):
    """A model, from random weights."""
    torch.manual_seed(0)
    model = Model(shapes)
    n_steps = n_passes * -(-len(lessons["truth"]) // BATCH)
    optimiser = Optimiser(model, n_steps, RATE, left_to_adam=[getattr(model, name) for name in TABLES])
    for _ in range(n_passes):
        for batch in batches(lessons, rng):
            optimiser.step(nats(model, batch))
    return model.eval()
