"""The one coder of n-grams: runs of successive symbols within a line.

A run is known by the row at which it ends. It can be given a *code*, which is its symbols read as the digits of a
number and so means the same in any corpus; or a *number*, which only tells runs apart but suits any length.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from melograph._util.arrays import Array, distinct, row_keys

# The code of a run that would begin before its line does, or that has a negative symbol in it.
NO_RUN = -1


def run_ends(position: Array, length: int) -> Array:
    """The rows at which a run of `length` symbols ends. `position` counts each symbol's place in its line.

    >>> run_ends(np.array([0, 1, 2, 0, 1]), 2).tolist()
    [1, 2, 4]
    """
    return np.flatnonzero(position >= length - 1)


def run_symbols(symbols: Array, ends: Array, length: int) -> Array:
    """The symbols of the runs that end at some rows, oldest first. Shape (ends, length).

    >>> run_symbols(np.array([5, 6, 7]), np.array([1, 2]), 2).tolist()
    [[5, 6], [6, 7]]
    """
    runs: Array = symbols[ends[:, None] + np.arange(1 - length, 1)]
    return runs


def growing_codes(symbols: Array, new_line: Array, base: int) -> Iterator[Array]:
    """For lengths 1, 2, 3 and so on, the code of the run that ends at each row. Each is built on the one before.

    Parameters
    ----------
    symbols : array of int, shape (rows,)
        From 0 to below `base`, or negative where there is none.
    new_line : array of bool, shape (rows,)
        True at the first symbol of each line.
    base : int
        The caller must stop while `base ** length` fits in 63 bits.

    Yields
    ------
    array of int, shape (rows,)
        A code, or `NO_RUN`.
    """
    symbols = symbols.astype(np.int64, copy=False)
    codes = np.maximum(symbols, NO_RUN)
    cannot_extend = new_line | (symbols < 0)
    while True:
        yield codes
        codes = np.roll(codes, 1)
        codes *= base
        codes += symbols
        # A run that extends `NO_RUN` has come out negative, since its symbol is below the base.
        codes[cannot_extend | (codes < 0)] = NO_RUN


def run_codes(symbols: Array, new_line: Array, length: int, base: int) -> Array:
    """The codes of one length from `growing_codes`.

    >>> run_codes(np.array([1, 2, 3, 4]), np.array([True, False, False, True]), 2, base=10).tolist()
    [-1, 12, 23, -1]
    """
    return next(islice(growing_codes(symbols, new_line, base), length - 1, None))


def decode(code: int, length: int, base: int) -> list[int]:
    """The symbols of a code, oldest first.

    >>> decode(23, 3, base=10)
    [0, 2, 3]
    """
    return [code // base**back % base for back in reversed(range(length))]


def run_numbers(symbols: Array, ends: Array, length: int, within: Array | None = None) -> Array:
    """Number the runs that end at some rows, from 0 and in sorted order, so that equal runs have equal numbers.

    Parameters
    ----------
    symbols : array of int, shape (rows,)
        Not negative.
    ends : array of int
        The last row of each run.
    length : int
    within : array of int, shape (rows,), optional
        Runs are equal only if this is equal at their ends too, as when it is each row's piece.

    Examples
    --------
    >>> run_numbers(np.array([5, 3, 5, 3]), np.array([1, 2, 3]), 2).tolist()
    [1, 0, 1]
    """
    columns = [symbols[ends - back] for back in reversed(range(length))]
    if within is not None:
        columns.insert(0, within[ends])
    return distinct(row_keys(*columns))[1]


def lengthened(numbers: Array, symbols: Array, ends: Array, length: int) -> Array:
    """Number runs of `length` symbols from the `numbers` of the runs one shorter that end at the same rows.

    This suits a search for long runs, which can drop the rows that are of no more interest after each step.

    >>> symbols = np.array([5, 3, 4, 3])
    >>> lengthened(np.array([0, 0]), symbols, np.array([1, 3]), 2).tolist()
    [1, 0]
    """
    oldest = symbols[ends - (length - 1)]
    return distinct(row_keys(numbers, oldest))[1]
