"""Reading shipped weights."""

from importlib.resources import files

import numpy as np

from melograph._util.arrays import Array


def shipped(name: str) -> dict[str, Array]:
    """The arrays of `NAME.npz` in this folder."""
    with files(__package__).joinpath(f"{name}.npz").open("rb") as file:
        return dict(np.load(file, allow_pickle=False))
