"""The key tracker: how the network's evidence becomes regions of key."""

from __future__ import annotations

import json
import os
from dataclasses import asdict, dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import UsageError
from melograph._util.files import PathLike
from melograph.io.archive import read_archive, write_archive
from melograph.theory.keys import KEYS, moved
from melograph.tonality.chain import best_path
from melograph.tonality.evidence import log_shares

_FILE_KIND = "tracker"
_FILE_VERSION = 1
# The cost of a change is stated for a piece of so many steps, and goes with length between these factors.
_USUAL_STEPS = 512
_SCALES = (0.25, 2)
# Added to the home key's probability where it needs a region, so that doubling it always leads to one.
_LEAST_CHANCE = 1e-9
_MOST_DOUBLINGS = 64


@dataclass(frozen=True, eq=False, repr=False)
class Tracker:
    """An analyst's habits in naming keys. `train_tracker` fits them, and `keys`, `chords` and `score_keys` use them.

    Analysts hear the same harmony but differ in how readily they call it a new key. A tracker holds that much, and the
    shipped network does the hearing.

    Attributes
    ----------
    sharpness : float
        The factor on the network's log odds that makes its probabilities honest.
    nearness : array of float, shape (2, 24)
        For a home key in major and in minor, the log odds added to each major and each minor key, by the semitones
        from the home tonic to its own.
    change_cost : float
        A change of key must put so many more chords in the right key, in expectation, to be made. That is in a piece of
        about 64 bars. Analysts hear keys on the scale of the piece, so a chorale needs fewer, and a sonata up to twice as many.

    Examples
    --------
    >>> shipped_tracker().nearness.shape
    (2, 24)
    """

    sharpness: float
    nearness: Array
    change_cost: float

    def __post_init__(self) -> None:
        is_finite = np.isfinite([self.sharpness, self.change_cost, *np.ravel(self.nearness)]).all()
        if np.shape(self.nearness) != (2, 24) or not is_finite or self.change_cost < 0:
            raise UsageError(
                "a tracker needs finite numbers, 2 x 24 of nearness, and a cost that is not negative"
            )

    def __repr__(self) -> str:
        return f"<Tracker: a change of key costs {self.change_cost:g} chords>"

    def save(self, path: PathLike) -> None:
        """Write the tracker to a file, which holds only numbers and their names.

        Parameters
        ----------
        path : path

        Examples
        --------
        >>> Tracker(1.0, np.zeros((2, 24)), change_cost=8).save("keys.model")
        >>> Tracker.load("keys.model")
        <Tracker: a change of key costs 8 chords>
        """
        header = asdict(self)
        arrays = {"nearness": header.pop("nearness")}
        write_archive(path, _FILE_KIND, _FILE_VERSION, header, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Tracker:
        """Read a tracker that `save` wrote.

        Parameters
        ----------
        path : path

        Returns
        -------
        Tracker

        Examples
        --------
        >>> shipped_tracker().save("keys.model")
        >>> Tracker.load("keys.model").sharpness == shipped_tracker().sharpness
        True
        """
        with read_archive(path, _FILE_KIND, _FILE_VERSION) as (header, arrays):
            return cls(float(header["sharpness"]), arrays["nearness"], float(header["change_cost"]))


def key_chances(tracker: Tracker, log_odds: Array, home: int) -> Array:
    """Shape (steps, 24): the probability of each key. The home key counts from the same origin as the others."""
    nearness = tracker.nearness[home // 12, moved(KEYS, -home)]
    chances: Array = np.exp(log_shares(tracker.sharpness * log_odds + nearness))
    return chances


def key_path(chances: Array, first_steps: Array, home: int, change_cost: float) -> Array:
    """The key of each chord. The path is right at most steps, in expectation, and has a region in the home key.

    Parameters
    ----------
    chances : array of float, shape (steps, 24)
    first_steps : array of int, shape (chords,)
        Where each chord begins. Keys change only there.
    home : int
    change_cost : float
    """
    gains = np.add.reduceat(chances, first_steps).astype(np.float64)
    lengths = np.diff(first_steps, append=len(chances))
    scale = np.clip(len(chances) / _USUAL_STEPS, *_SCALES)
    costs = np.full(len(gains), change_cost * scale * lengths.mean())
    path = best_path(gains, costs)
    # If need be the home key is favoured, more and more, so that its region lies where it is likeliest.
    for _ in range(_MOST_DOUBLINGS):
        if (path == home).any():
            break
        gains[:, home] = 2 * (gains[:, home] + _LEAST_CHANCE * lengths)
        path = best_path(gains, costs)
    return path


@cache
def shipped_tracker() -> Tracker:
    """The tracker that `scripts/tonality/fit.py` fits, on pieces that the network did not learn from."""
    fields = json.loads(files("melograph.models").joinpath("tracker.json").read_text("ascii"))
    nearness = np.array(fields.pop("nearness"))
    nearness.flags.writeable = False  # every caller shares this one object
    return Tracker(nearness=nearness, **fields)


def as_tracker(tracker: Tracker | PathLike | None) -> Tracker:
    """This tracker, the one saved at this path, or by default the shipped one."""
    if tracker is None:
        return shipped_tracker()
    if isinstance(tracker, str | os.PathLike):
        return Tracker.load(tracker)
    if not isinstance(tracker, Tracker):
        raise UsageError(
            f"`tracker` must be a Tracker or the path of a saved one, not {type(tracker).__name__}"
        )
    return tracker
