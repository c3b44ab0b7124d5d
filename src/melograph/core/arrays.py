"""Flat columns cut into pieces by offsets, and the index arithmetic that goes with them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def offsets_of(sizes: ArrayLike) -> Array:
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


def owners_of(offsets: Array) -> Array:
    """The group of each row."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ranges(starts: Array, sizes: Array) -> Array:
    """The concatenation of `arange(start, start + size)`.

    >>> ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    offsets = offsets_of(sizes)
    result: Array = np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])
    return result


def changes(*columns: Array) -> Array:
    """True at the first row, and wherever a column differs from the row before."""
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def distinct(keys: Array) -> tuple[Array, Array]:
    """The sorted distinct values of non-negative keys, and each key's place among them."""
    top = int(keys.max(initial=0))
    if top > 8 * len(keys) + 1024:
        values, places = np.unique(keys, return_inverse=True)
        return values, places
    present = np.zeros(top + 1, bool)
    present[keys] = True
    values = np.flatnonzero(present)
    places = np.empty(top + 1, np.int64)
    places[values] = np.arange(len(values))
    return values, places[keys]


def pack(*columns: Array) -> Array:
    """One int64 a row that orders and equates rows as the non-negative columns do, left to right."""
    key = columns[0].astype(np.int64)
    top = int(key.max(initial=0)) + 1
    for column in columns[1:]:
        size = int(column.max(initial=0)) + 1
        if top * size >= 1 << 63:
            (seen, key), (values, column) = distinct(key), distinct(column)
            top, size = len(seen), len(values)
        key *= size
        key += column
        top *= size
    return key


def representatives(groups: Array, count: int) -> Array:
    """The first row of each group."""
    rows = np.zeros(count, np.int64)
    rows[groups[::-1]] = np.arange(len(groups) - 1, -1, -1)
    return rows


def ratio(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    """`top / bottom`, with `otherwise` where the bottom is zero."""
    out = np.full(np.broadcast_shapes(top.shape, bottom.shape), otherwise, np.float64)
    result: Array = np.divide(top, bottom, out=out, where=bottom != 0)
    return result


@dataclass(frozen=True, eq=False)
class Ragged:
    """Equal-length columns in which piece `i` owns rows `offsets[i]:offsets[i + 1]`."""

    offsets: Array
    columns: dict[str, Array]

    @classmethod
    def from_owners(cls, owners: Array, pieces: int, columns: dict[str, Array]) -> Ragged:
        return cls(np.searchsorted(owners, np.arange(pieces + 1)), columns)

    @classmethod
    def concat(cls, tables: Sequence[Ragged]) -> Ragged:
        sizes = np.concatenate([table.sizes for table in tables])
        shared = [name for name in tables[0].columns if all(name in table.columns for table in tables)]
        columns = {name: np.concatenate([table[name] for table in tables]) for name in shared}
        return cls(offsets_of(sizes), columns)

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __len__(self) -> int:
        return int(self.offsets[-1])

    @property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Array:
        return owners_of(self.offsets)

    def gather(self, rows: Array) -> dict[str, Array]:
        return {name: column[rows] for name, column in self.columns.items()}

    def take(self, pieces: Array) -> Ragged:
        sizes = self.sizes[pieces]
        return Ragged(offsets_of(sizes), self.gather(ranges(self.offsets[pieces], sizes)))

    def filter(self, keep: Array) -> Ragged:
        rows = np.flatnonzero(keep)
        return Ragged(np.searchsorted(rows, self.offsets), self.gather(rows))

    def replace(self, **columns: Array) -> Ragged:
        return Ragged(self.offsets, self.columns | columns)
