"""Flat columns cut into groups by offsets, and the index arithmetic that goes with them.

Many pieces lie end to end in one array. *Offsets* say where each begins, with the total at the end, so that
group `i` has rows `offsets[i]:offsets[i + 1]`. *Owners* say the same row by row: the group of each.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]

# A table with a cell for every possible key beats sorting, while it is at most this many times as long as the keys.
_TABLE_CELLS_A_KEY = 8
_SMALL_TABLE = 1024
_INT64_LIMIT = 1 << 63
# Two primes. The modulus fits in 32 bits, and its product with the multiplier in 64.
_HASH_MULTIPLIER = 1_000_003
_HASH_MODULUS = 2_147_483_647


def offsets_of(sizes: ArrayLike) -> Array:
    """Where groups of these sizes begin, and where the last ends.

    >>> offsets_of([2, 0, 3]).tolist()
    [0, 2, 2, 5]
    """
    return np.concatenate(([0], np.cumsum(sizes, dtype=np.int64)))


def owners_of(offsets: Array) -> Array:
    """The group of each row.

    >>> owners_of(np.array([0, 2, 2, 5])).tolist()
    [0, 0, 2, 2, 2]
    """
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def positions_of(starts: Array) -> Array:
    """How many rows of its group come before each row. `starts` is True at the first row of each group.

    >>> positions_of(np.array([True, False, False, True, False])).tolist()
    [0, 1, 2, 0, 1]
    """
    rows = np.arange(len(starts))
    positions: Array = rows - np.maximum.accumulate(rows * starts)
    return positions


def ranges(starts: Array, sizes: Array) -> Array:
    """The concatenation of `arange(start, start + size)`.

    >>> ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    offsets = offsets_of(sizes)
    result: Array = np.repeat(starts - offsets[:-1], sizes) + np.arange(offsets[-1])
    return result


def changes(*columns: Array) -> Array:
    """True at the first row, and wherever a column differs from the row before.

    >>> changes(np.array([7, 7, 8])).tolist()
    [True, False, True]
    """
    changed = np.zeros(len(columns[0]), bool)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def distinct(keys: Array) -> tuple[Array, Array]:
    """The sorted distinct values of non-negative keys, and each key's place among them.

    This is `np.unique(keys, return_inverse=True)`, several times as fast where the keys are small.

    >>> values, places = distinct(np.array([30, 10, 30]))
    >>> values.tolist(), places.tolist()
    ([10, 30], [1, 0, 1])
    """
    largest = int(keys.max(initial=0))
    if largest > _TABLE_CELLS_A_KEY * len(keys) + _SMALL_TABLE:
        values, places = np.unique(keys, return_inverse=True)
        return values, places

    present = np.zeros(largest + 1, bool)
    present[keys] = True
    values = np.flatnonzero(present)
    place_of_key = np.empty(largest + 1, np.int64)
    place_of_key[values] = np.arange(len(values))
    return values, place_of_key[keys]


def row_keys(*columns: Array) -> Array:
    """One integer for each row, which sorts and compares as the row does, from the leftmost column on.

    The columns must not be negative. The keys mean nothing outside the call that made them.

    >>> row_keys(np.array([1, 0, 1]), np.array([0, 5, 2])).argsort().tolist()
    [1, 0, 2]
    """
    keys = columns[0].astype(np.int64)
    n_keys = int(keys.max(initial=0)) + 1
    for column in columns[1:]:
        n_values = int(column.max(initial=0)) + 1
        if n_keys * n_values >= _INT64_LIMIT:
            # Renumbering without gaps keeps the order, and makes room.
            used_keys, keys = distinct(keys)
            used_values, column = distinct(column)
            n_keys = len(used_keys)
            n_values = len(used_values)
        keys *= n_values
        keys += column
        n_keys *= n_values
    return keys


def hashed(*columns: Array) -> Array:
    """A number below 2**31 for each row, which unlike `row_keys` is the same whatever other rows there are.

    >>> hashed(np.array([1, 1]), np.array([2, 3])).tolist()
    [1000005, 1000006]
    """
    value = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        value = (value * _HASH_MULTIPLIER + column) % _HASH_MODULUS
    return value


def representatives(groups: Array, count: int) -> Array:
    """The first row of each of `count` groups.

    >>> representatives(np.array([1, 1, 0, 1]), 2).tolist()
    [2, 0]
    """
    rows = np.zeros(count, np.int64)
    # Written backward, so that the first row of a group is the last to be written.
    rows[groups[::-1]] = np.arange(len(groups) - 1, -1, -1)
    return rows


def cross_counts(rows: Array, columns: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """A table of how often each (row, column) occurs, or of the sum of its weights.

    >>> cross_counts(np.array([0, 0, 1]), np.array([2, 2, 0]), (2, 3)).tolist()
    [[0, 0, 2], [1, 0, 0]]
    """
    n_rows, n_columns = shape
    cells = rows.astype(np.int64, copy=False) * n_columns + columns
    return np.bincount(cells, weights, n_rows * n_columns).reshape(shape)


def chosen_indices(which: int | slice | ArrayLike, count: int) -> Array:
    """The indices that an index, a slice, a list of indices or a mask chooses among `count`.

    >>> chosen_indices(-1, 3).tolist(), chosen_indices([], 3).tolist()
    ([2], [])
    """
    indices = np.arange(count)
    if isinstance(which, slice):
        return indices[which]
    chooser = np.asarray(which)
    if not chooser.size:  # NumPy takes an empty list for floats
        return indices[:0]
    return np.atleast_1d(indices[chooser])


def ratio(top: Array, bottom: Array, otherwise: float = np.nan) -> Array:
    """`top / bottom`, with `otherwise` where the bottom is zero.

    >>> ratio(np.array([1, 1]), np.array([2, 0])).tolist()
    [0.5, nan]
    """
    out = np.full(np.broadcast_shapes(top.shape, bottom.shape), otherwise, np.float64)
    result: Array = np.divide(top, bottom, out=out, where=bottom != 0)
    return result


@dataclass(frozen=True, eq=False)
class Ragged:
    """Columns of equal length, in which piece `i` owns rows `offsets[i]:offsets[i + 1]`.

    >>> notes = Ragged(offsets_of([2, 1]), {"pitch": np.array([60, 62, 67])})
    >>> notes.take(np.array([1]))["pitch"].tolist()
    [67]
    """

    offsets: Array
    columns: dict[str, Array]

    @classmethod
    def from_owners(cls, owners: Array, pieces: int, columns: dict[str, Array]) -> Ragged:
        """From each row's piece, in rising order, and the number of pieces."""
        return cls(np.searchsorted(owners, np.arange(pieces + 1)), columns)

    @classmethod
    def concat(cls, tables: Sequence[Ragged]) -> Ragged:
        """The pieces of several tables, in the columns that all of them have."""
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
        """The number of rows of each piece."""
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Array:
        """The piece of each row."""
        return owners_of(self.offsets)

    def gather(self, rows: Array) -> dict[str, Array]:
        """Every column at these rows."""
        return {name: column[rows] for name, column in self.columns.items()}

    def take(self, pieces: Array) -> Ragged:
        """These pieces, in this order."""
        sizes = self.sizes[pieces]
        return Ragged(offsets_of(sizes), self.gather(ranges(self.offsets[pieces], sizes)))

    def filter(self, keep: Array) -> Ragged:
        """Every piece, with only the rows that a mask marks."""
        rows = np.flatnonzero(keep)
        return Ragged(np.searchsorted(rows, self.offsets), self.gather(rows))

    def replace(self, **columns: Array) -> Ragged:
        """With these columns added or replaced."""
        return Ragged(self.offsets, self.columns | columns)
