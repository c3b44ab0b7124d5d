"""The tracker's tables: what each holds, and where it lies in the one vector of weights.

Evidence is noted by pitch class, in `N_COLUMNS` columns. A table holds its weights by degree, once for major and once
for minor. Each of the 24 keys therefore reads the same weights, rotated to its tonic.

To add a table, list it in `TABLES`, note its evidence in `evidence.py`, and refit with `scripts/train_tracker.py`.
Trackers saved before then give it no weight.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, offsets_of
from melograph.theory.profiles import N_KEYS

N_MODES = 2
# The kinds of chord that are told apart, in semitones above the root.
CHORD_TONES = {
    "major": (0, 4, 7),
    "minor": (0, 3, 7),
    "diminished": (0, 3, 6),
    "dominant seventh": (0, 4, 7, 10),
}


class Table(NamedTuple):
    """A kind of evidence. Each of its rows has a column for each of the 12 degrees.

    In a graph, the row is a degree too: the one that a move comes from.
    """

    meaning: str
    n_rows: int = 1
    is_graph: bool = False


# Saved trackers know the tables by these names.
TABLES = {
    "profile": Table("how much of the beat each degree fills"),
    "present": Table("whether each degree sounds at all"),
    "steps": Table("the moves of each voice", n_rows=12, is_graph=True),
    "bass steps": Table("the moves of the bass from beat to beat", n_rows=12, is_graph=True),
    "chords": Table("the beat's chord: a row for each kind, a column for each root", len(CHORD_TONES)),
    "root steps": Table("the moves of the root, where it changes", n_rows=12, is_graph=True),
    "cadences": Table("the bass at the end of a phrase"),
    "first": Table("the bass in the first beat"),
    "last": Table("the bass in the last beat"),
}
_OFFSETS = offsets_of([12 * table.n_rows for table in TABLES.values()]).tolist()
FIRST_COLUMN = dict(zip(TABLES, _OFFSETS[:-1], strict=True))
N_COLUMNS = _OFFSETS[-1]

# The vector holds every table in major, every table in minor, the log odds of key changes, and two effects of length.
# Key changes go by the mode left, the mode reached, and the semitones by which the tonic rises.
KEY_CHANGES_SHAPE = (N_MODES, N_MODES, 12)
N_KEY_CHANGES = N_MODES * N_MODES * 12
TABLE_WEIGHTS = slice(0, N_MODES * N_COLUMNS)
KEY_CHANGES = slice(TABLE_WEIGHTS.stop, TABLE_WEIGHTS.stop + N_KEY_CHANGES)
CHANGES_BY_LENGTH = KEY_CHANGES.stop
EMPHASIS_BY_LENGTH = KEY_CHANGES.stop + 1
N_WEIGHTS = KEY_CHANGES.stop + 2

_TONIC = np.arange(N_KEYS) % 12
_MODE = np.arange(N_KEYS) // 12


@cache
def places_by_name() -> dict[str, Array]:
    """Where each named part lies in the vector, in that part's own shape: (modes, rows, 12) for a table."""
    everywhere = np.arange(N_WEIGHTS)
    by_mode = everywhere[TABLE_WEIGHTS].reshape(N_MODES, N_COLUMNS)
    places = {}
    for name, table in TABLES.items():
        columns = FIRST_COLUMN[name] + np.arange(12 * table.n_rows)
        places[name] = by_mode[:, columns].reshape(N_MODES, table.n_rows, 12)
    places["key changes"] = everywhere[KEY_CHANGES].reshape(KEY_CHANGES_SHAPE)
    places["changes by length"] = np.array(CHANGES_BY_LENGTH)
    places["emphasis by length"] = np.array(EMPHASIS_BY_LENGTH)
    return places


@cache
def column_places() -> Array:
    """Shape (columns, keys): where in the vector each key finds the weight of each column of evidence."""
    # Shape (pitch classes, keys).
    degree = (np.arange(12)[:, None] - _TONIC) % 12
    blocks = []
    for name, table in TABLES.items():
        row = degree if table.is_graph else np.arange(table.n_rows)[:, None]
        places = places_by_name()[name][_MODE, row[:, None], degree]
        blocks.append(places.reshape(-1, N_KEYS))
    return np.vstack(blocks)


@cache
def change_places() -> Array:
    """Shape (keys, keys): where among the `KEY_CHANGES` lies the move from each key to each other."""
    rise = (_TONIC - _TONIC[:, None]) % 12
    places: Array = np.arange(N_KEY_CHANGES).reshape(KEY_CHANGES_SHAPE)[_MODE[:, None], _MODE, rise]
    return places
