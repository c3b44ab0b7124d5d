"""The moves that join the layers of a network."""

import numpy as np

from melograph._util.arrays import Array, ranges
from melograph._util.errors import MelographError
from melograph.choices import Between
from melograph.corpus.timing import moments

# Times are compared in so many parts of a quarter note, which holds every common tuplet.
_TICKS = 20_160
# Each note leads to each in the other layers, and so many pairs would take several gigabytes.
_MOST_PAIRS = 100_000_000


def moves_between(
    owners: Array, layers: Array, onsets: Array, ends: Array, between: Between
) -> tuple[Array, Array]:
    """The sources and targets of the moves between visits in different layers.

    Parameters
    ----------
    owners, layers : array of int, shape (visits,)
    onsets, ends : array of float, shape (visits,)
        In quarter notes.
    between : "both", "together" or "follows"
        See `layered`.

    Examples
    --------
    >>> np.array(moves_between(np.zeros(2, int), np.arange(2), np.array([0, 1]), np.array([1, 2]), "both")).tolist()
    [[0], [1]]
    """
    starts = moments(owners, np.rint(onsets * _TICKS).astype(np.int64))
    stops = np.maximum(moments(owners, np.rint(ends * _TICKS).astype(np.int64)), starts + 1)
    by_time = np.argsort(starts, kind="stable")

    # Each visit meets those that begin from its own start up to its very end.
    first = np.searchsorted(starts[by_time], starts)
    n_met = np.searchsorted(starts[by_time], stops, "right") - first
    if n_met.sum() > _MOST_PAIRS:
        raise MelographError(
            f"the layers meet in more than {_MOST_PAIRS:,} pairs of notes; take fewer pieces at once"
        )
    earlier = np.repeat(np.arange(len(starts)), n_met)
    later = by_time[ranges(first, n_met)]
    crosses = layers[earlier] != layers[later]
    earlier = earlier[crosses]
    later = later[crosses]

    began_before = starts[earlier] < starts[later]
    still_sounds = stops[earlier] > starts[later]
    moves = []
    if between != "together":
        moves.append((earlier[began_before], later[began_before]))
    if between != "follows":
        moves.append((later[still_sounds], earlier[still_sounds]))
        # Two that begin together have met twice, once in each role.
        is_held = still_sounds & began_before
        moves.append((earlier[is_held], later[is_held]))
    sources, targets = np.hstack(moves)
    return sources, targets
