"""Random draws that depend on a seed and a name alone, never on order, chunking or worker count."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from melograph._util.arrays import Array


def seeds_for(seed: int, names: Iterable[str], purpose: str) -> Array:
    """A random 64-bit number for each name, such as a piece's id.

    Each `purpose` gets other numbers, so that two uses of one seed are independent.

    >>> bool(seeds_for(0, ["a", "b"], "folds")[1] == seeds_for(0, ["b"], "folds")[0])
    True
    """
    digests = (blake2b(f"{seed}\0{purpose}\0{name}".encode(), digest_size=8).digest() for name in names)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def generator(seed: int, name: str, purpose: str) -> np.random.Generator:
    """A random generator for one name and purpose."""
    return np.random.default_rng(seeds_for(seed, [name], purpose))
