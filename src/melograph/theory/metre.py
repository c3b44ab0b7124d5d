"""Time signatures. One is a `count` of a `unit`, as 6 and 8; the unit of a breve is 0.5."""

import numpy as np

from melograph._util.arrays import Array

_QUARTERS_A_WHOLE = 4


def beat_length(count: Array, unit: Array) -> Array:
    """The length of a beat in quarter notes. In compound time, such as 6/8, it is three units.

    >>> beat_length(np.array([3, 6]), np.array([8, 8])).tolist()
    [0.5, 1.5]
    """
    is_compound = (count % 3 == 0) & (count > 3)
    length: Array = np.where(is_compound, 3, 1) * _QUARTERS_A_WHOLE / unit
    return length


def whole_meters(count: Array, unit: Array) -> tuple[Array, Array]:
    """Time signatures in whole numbers, for formats that need them: three breves become 6/1.

    >>> [int(part[0]) for part in whole_meters(np.array([3]), np.array([0.5]))]
    [6, 1]
    """
    is_whole = unit % 1 == 0
    is_breve = 2 * unit % 1 == 0
    times = np.select([is_whole, is_breve], [1, 2], 8)  # 8 serves for longas and maximas
    return count * times, np.rint(unit * times).astype(np.int64)
