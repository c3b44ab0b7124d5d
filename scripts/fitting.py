"""What the scripts that fit networks share: an optimiser, and the writing of weights with their manifest."""

import json
from pathlib import Path

import numpy as np
import torch

MODELS = Path(__file__).parents[1] / "src" / "melograph" / "models"
WARM_UP_SHARE = 0.03
MOMENTUM = 0.9
WEIGHT_DECAY = 0.02
# A polynomial that, applied five times, brings all singular values near 1 (Keller Jordan's Muon).
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
# Thinner matrices than this are left to Adam.
THINNEST_MATRIX = 8


class Optimiser:
    """Muon for matrices and Adam for the rest, at a rate that warms up and then falls to zero."""

    def __init__(self, network, steps, rate, left_to_adam=()):
        self.steps = steps
        self.rate = rate
        self.done = 0
        self.parameters = list(network.parameters())
        self.velocity = {
            weight: torch.zeros_like(weight)
            for weight in self.parameters
            if weight.ndim == 2 and min(weight.shape) >= THINNEST_MATRIX and weight not in set(left_to_adam)
        }
        self.adam = torch.optim.Adam([one for one in self.parameters if one not in self.velocity], fused=True)

    def step(self, loss):
        """Move the weights down the gradient of a loss."""
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.parameters, 1.0)
        self.done += 1
        progress = self.done / self.steps
        rate = self.rate * min(progress / WARM_UP_SHARE, 1, 1.5 * (1 - progress))
        self.adam.param_groups[0]["lr"] = rate
        self.adam.step()
        with torch.no_grad():
            for weight, velocity in self.velocity.items():
                velocity.mul_(MOMENTUM).add_(weight.grad)
                update = _orthogonalised(weight.grad + MOMENTUM * velocity)
                # The factor gives the update about the size of one of Adam's.
                weight.mul_(1 - rate * WEIGHT_DECAY).sub_(update, alpha=rate * 0.2 * max(weight.shape) ** 0.5)
        for weight in self.parameters:
            weight.grad = None


def _orthogonalised(matrix):
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-9)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(
            matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear
        )
    return matrix


def save(name, network, manifest, **arrays):
    """Write a network's weights, with any further arrays, and its manifest into the package."""
    weights = {key: value.numpy() for key, value in network.state_dict().items()}
    np.savez_compressed(MODELS / f"{name}.npz", **weights, **arrays)
    manifest = {"model": f"{name}.npz", "parameters": sum(one.size for one in weights.values()), **manifest}
    text = json.dumps(manifest, indent=2, ensure_ascii=False)
    (MODELS / f"{name}.manifest.json").write_text(text + "\n", encoding="utf-8")
