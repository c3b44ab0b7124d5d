"""The mixture: many views, each with a corpus tree and a this-piece tree, under learned weights."""

from importlib.resources import files
from typing import Any, get_args

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import check_choice
from melograph._util.seeds import seeds_for
from melograph.choices import Given
from melograph.features.melodies import Melodies
from melograph.prediction import kernel
from melograph.prediction.design import KEY_PROFILES, setting_of, view_table
from melograph.prediction.predictor import Counts, Prediction, Predictor, entropy_of

# The shipped weights have seen much music; this much of the user's is enough to adapt them.
_TUNING_SHARE, _TUNING_NOTES = 0.2, 20_000


def starting_weights(given: Given) -> Array:
    """Rows: weights and their inertia, as `scripts/fit_mixture.py` learns them."""
    with files("melograph.models").joinpath(f"mixture-{given}.npy").open("rb") as file:
        prior: Array = np.load(file, allow_pickle=False).astype(np.float64)
    return prior


class Encoded:
    """Melodies as the kernel reads them."""

    def __init__(self, melodies: Melodies, given: Given) -> None:
        self.melodies, self.setting = melodies, setting_of(melodies, given)
        self.longest = int(melodies.notes.sizes.max())
        self.pitch = melodies.notes["pitch"].copy()
        shape = self.setting.conditions.shape
        self.text = kernel.Text(
            np.zeros(shape, np.int32), np.zeros(shape, np.int16), np.zeros(shape, np.int32), melodies.position
        )


class Mixture(Predictor):
    name = "mixture"

    def __init__(self, training: Melodies, given: Given = "all", weights: Any = None) -> None:
        check_choice("given", given, get_args(Given))
        super().__init__(training)
        self.given, self.views = given, view_table(given)
        self.weights = starting_weights(given)[0] if weights is None else np.array(weights, np.float64)
        if (
            self.weights.shape != (kernel.weight_count(len(self.views)),)
            or not np.isfinite(self.weights).all()
        ):
            raise ValueError("its weights do not fit its views")
        self.learned = self.latest = Encoded(training, given)
        kernel.encode(self.learned.text, self.learned.setting, self.views, KEY_PROFILES, self.learned.pitch)
        orders = self.views[:, kernel.LONG_ORDER].copy()
        self.counts = Counts(self.learned.text, orders, np.arange(len(training.notes)))
        self.short = kernel.new_tree(0)

    def settings(self) -> dict[str, Any]:
        return {"given": self.given, "weights": self.weights.tolist()}

    def _change(self, pieces: Array, change: int) -> None:
        self.counts.change(self.training.rows(pieces), change)

    def walk(
        self, encoded: Encoded, rows: Array, inertia: Array | None = None, state: kernel.State | None = None
    ) -> Array:
        """Distributions for rows that are whole pieces or go on from `state`; with `inertia`, learn instead."""
        needed = 2 * encoded.longest * int((self.views[:, kernel.SHORT_ORDER] + 1).sum())
        if needed > len(self.short.nodes):
            self.short = kernel.new_tree(needed)
        out = np.empty((len(rows) * (inertia is None), 128))
        kernel.mixture(
            self.counts.tree, self.learned.text, self.short, encoded.text, encoded.setting, self.views,
            KEY_PROFILES, encoded.pitch, rows, self.weights, np.empty(0) if inertia is None else inertia,
            state or kernel.new_state(len(self.views)), out,
        )  # fmt: skip
        return out

    def learn(self, piece: int, inertia: Array) -> None:
        """Learn from one training piece as the counts of all the others predict it."""
        same = np.array(self.training.by_fingerprint[self.training.fingerprints[piece]])
        with self.without(same):
            self.walk(self.learned, np.arange(*self.training.notes.offsets[piece : piece + 2]), inertia)

    def tune(self, seed: int) -> None:
        self.weights, inertia = starting_weights(self.given)
        order = np.argsort(seeds_for(seed, self.training.ids, "tuning"), kind="stable")
        order = order[self.counted[order]]
        sizes = self.training.notes.sizes[order]
        for piece in order[np.cumsum(sizes) <= min(_TUNING_SHARE * sizes.sum(), _TUNING_NOTES)].tolist():
            self.learn(piece, inertia)

    def _predictions(self, melodies: Melodies, pieces: Array) -> Prediction:
        if melodies is self.training:
            self.latest = self.learned
        elif melodies is not self.latest.melodies:
            self.latest = Encoded(melodies, self.given)
        rows = melodies.rows(pieces)
        p = self.walk(self.latest, rows)
        return Prediction(
            rows,
            {"pitch": p[np.arange(len(rows)), self.latest.pitch[rows]]},
            {"pitch": entropy_of(p)},
            lambda: p,
        )
