"""The tonality network, run on NumPy. `scripts/tonality/` fits it.

It keeps 12 columns of activity at each step, one for each pitch class as a possible tonic or root, and treats them all
alike. So what it learns in one key it knows in every other. A block lets each column see its own neighbours in time,
and a little of the other columns by their interval. Blocks work first on single steps, where chords are found; then on
4 and 16 steps at once, where keys are; and then on single steps again, so that each is decided in view of the other.
"""

from collections.abc import Mapping

import numpy as np

from melograph._util.arrays import Array
from melograph.tonality.layout import BLOCKS_DOWN, BLOCKS_UP, POOLING
from melograph.tonality.steps import Steps

_COARSEST = POOLING ** (len(BLOCKS_DOWN) - 1)
# A long piece is heard in windows of so many steps, so that memory stays flat. Each has as much before and after it as
# any step can be reached from.
_WINDOW = 1024
_CONTEXT = 11 * _COARSEST
_EPSILON = 1e-5  # as in PyTorch's layer norm


class Network:
    """Fitted weights, by the names that they have in PyTorch."""

    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = {}
        for name, stored in weights.items():
            values = stored.astype(np.float32)
            is_circulant = name.endswith(("classes.weight", "others.weight"))
            self.weights[name] = circulant(values) if is_circulant else np.ascontiguousarray(values.T)

    def scores(self, steps: Steps) -> Array:
        """Shape (steps, 12, outputs): log odds as `layout.py` lists them, with pitch classes from `steps.origin`."""
        n_steps = len(steps.length)
        # It was fitted with silence before and after a piece.
        padding = (_COARSEST, _COARSEST + -n_steps % _COARSEST)
        classes = np.pad(steps.classes, (padding, (0, 0), (0, 0)))
        general = np.pad(steps.general, (padding, (0, 0)))

        windows = []
        for start in range(0, len(general), _WINDOW):
            first = max(start - _CONTEXT, 0)
            heard = slice(first, start + _WINDOW + _CONTEXT)
            windows.append(self._forward(classes[heard], general[heard])[start - first :][:_WINDOW])
        return np.concatenate(windows)[_COARSEST:][:n_steps]

    def _forward(self, classes: Array, general: Array) -> Array:
        activity = self._across_tonics(classes, "classes") + self._linear(general, "general")[:, None]
        finer = []
        for level, dilations in enumerate(BLOCKS_DOWN):
            if level:
                finer.append(activity)
                activity = _in_groups(activity).mean(axis=1)
            activity = self._blocks(activity, f"down.{level}", dilations)
        for level, dilations in enumerate(BLOCKS_UP):
            fine = finer.pop()
            activity = (_in_groups(fine) + activity[:, None]).reshape(fine.shape)
            activity = self._blocks(activity, f"up.{level}", dilations)
        return self._linear(_normalised(activity), "head")

    def _blocks(self, activity: Array, level: str, dilations: tuple[int, ...]) -> Array:
        width = activity.shape[-1]
        for place, dilation in enumerate(dilations):
            name = f"{level}.{place}"
            normal = _normalised(activity)
            rows = normal.reshape(-1, width)
            before, here, after = np.split(self.weights[f"{name}.time.weight"], 3)
            hidden = self._across_tonics(self._linear(normal, f"{name}.show"), f"{name}.others").reshape(
                -1, width
            )
            hidden += rows @ here
            hidden[12 * dilation :] += rows[: -12 * dilation] @ before
            hidden[: -12 * dilation] += rows[12 * dilation :] @ after
            hidden += self.weights[f"{name}.time.bias"]
            np.maximum(hidden, 0, out=hidden)
            activity = activity + self._linear(hidden, f"{name}.out").reshape(activity.shape)
        return activity

    def _linear(self, inputs: Array, name: str) -> Array:
        outputs: Array = inputs.reshape(-1, inputs.shape[-1]) @ self.weights[f"{name}.weight"]
        if f"{name}.bias" in self.weights:
            outputs += self.weights[f"{name}.bias"]
        return outputs.reshape(*inputs.shape[:-1], -1)

    def _across_tonics(self, inputs: Array, name: str) -> Array:
        outputs: Array = inputs.reshape(len(inputs), -1) @ self.weights[f"{name}.weight"]
        return outputs.reshape(len(inputs), 12, -1)


def circulant(by_interval: Array) -> Array:
    """Weights by interval, shape (12 * inputs, outputs), as one matrix from all 12 columns to all 12."""
    intervals = (np.arange(12)[:, None] - np.arange(12)) % 12
    n_outputs = by_interval.shape[1]
    whole = by_interval.reshape(12, -1, n_outputs)[intervals]
    return whole.transpose(0, 2, 1, 3).reshape(-1, 12 * n_outputs)


def _in_groups(activity: Array) -> Array:
    return activity.reshape(-1, POOLING, *activity.shape[1:])


def _normalised(activity: Array) -> Array:
    """Each column's channels with mean 0 and variance 1."""
    width = activity.shape[-1]
    centred: Array = activity - activity @ np.full((width, 1), 1 / width, np.float32)
    variance = np.einsum("stc,stc->st", centred, centred) / width
    centred /= np.sqrt(variance + _EPSILON)[..., None]
    return centred
