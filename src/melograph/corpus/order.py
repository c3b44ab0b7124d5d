"""An order of pieces that does not depend on the order in which they were given."""

import re
from collections.abc import Iterable

import numpy as np

from melograph._util.arrays import Array

_NUMBER_IN_FILE = re.compile(r"(.*)#(\d{1,18})", re.DOTALL)


def id_order(ids: Iterable[str]) -> Array:
    """The indices that sort ids as a folder is read: by folder, by file, and then by number within the file.

    Whatever learns from pieces one after another, or breaks ties by their order, puts them in this order first.

    >>> id_order(["b.abc#10", "b.abc#9", "a.abc"]).tolist()
    [2, 1, 0]
    """
    keys = [_sort_key(piece) for piece in ids]
    return np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)


def _sort_key(piece: str) -> tuple[list[str], int, str]:
    if numbered := _NUMBER_IN_FILE.fullmatch(piece):
        return numbered[1].split("/"), int(numbered[2]), piece
    return piece.split("/"), -1, piece
