"""Putting notes in order and joining tied ones, for all formats and all pieces at once."""

import numpy as np

from melograph._util.arrays import Array, Ragged, row_keys
from melograph.corpus.schema import INVISIBLE, PHRASE_END, TIE_STOP, TIED

# A tie may span a gap, as in a held arpeggio. Further apart than this, a start and a stop are strangers:
# one lets a note ring, say, and the other opens a second ending.
LONGEST_GAP_QUARTERS = 8


def in_order(notes: Ragged) -> Ragged:
    """The notes sorted by piece, part and onset."""
    part = notes["part"]
    onset = notes["onset"]
    falls = np.flatnonzero((onset[1:] < onset[:-1]) | (part[1:] < part[:-1])) + 1
    # Order may break only where a later part or another piece begins.
    falls = falls[part[falls] <= part[falls - 1]]
    if (notes.offsets[np.searchsorted(notes.offsets, falls)] == falls).all():
        return notes
    key = row_keys(notes.owners, part, onset)
    return Ragged(notes.offsets, notes.gather(np.argsort(key, kind="stable")))


def merge_ties(notes: Ragged, resolution: Array) -> Ragged:
    """Join each tied note to the note that continues it.

    A start is enough where the same pitch follows at once in the same part, as many files never mark
    the stop. With a stop, a tie may also cross to another staff or span a gap. A tie that meets no
    note (a slur written as a tie, or a tie into a repeat) keeps its flag.

    Parameters
    ----------
    notes : Ragged
        Notes with the columns of `schema.NOTES`.
    resolution : array of int, shape (pieces,)
        Ticks to a quarter note.
    """
    tied = np.flatnonzero(notes["flags"] & TIED != 0)
    tied = tied[notes["duration"][tied] > 0]
    if not len(tied):
        return notes
    following = _Ties(notes, tied).continuations(resolution)
    keep = np.ones(len(notes), bool)
    keep[following[tied][following[tied] != tied]] = False

    # Each round doubles how far along its chain a note points.
    while ((further := following[following[tied]]) != following[tied]).any():
        following[tied] = further
    last = following[tied]

    duration = notes["duration"].copy()
    end = notes["onset"][last] + duration[last]
    duration[tied] = np.maximum(end - notes["onset"][tied], duration[tied])
    flags = notes["flags"].copy()
    from_first = flags[tied] & TIE_STOP
    from_last = flags[last] & (TIED | PHRASE_END)
    from_both = flags[tied] & flags[last] & INVISIBLE
    flags[tied] = from_first | from_last | from_both
    return notes.replace(duration=duration, flags=flags).filter(keep)


class _Ties:
    """The search for each tied note's continuation, from the surest kind of match to the least sure."""

    def __init__(self, notes: Ragged, tied: Array) -> None:
        self.notes = notes
        self.waiting = tied
        self.following = np.arange(len(notes))
        self.free = np.ones(len(notes), bool)

    def continuations(self, resolution: Array) -> Array:
        """For each note, the row of the one that it is tied to, or its own."""
        is_stop = self.notes["flags"] & TIE_STOP != 0
        for shared in (("part", "voice"), ("part",), ()):
            self._match_adjacent(is_stop, shared)
        if len(self.waiting):
            # Only pieces with a tie still open need to be searched note by note.
            unsettled = np.zeros(len(resolution), bool)
            unsettled[self.notes.owners[self.waiting]] = True
            is_near = unsettled[self.notes.owners]
            self._match_adjacent(is_near, ("part", "voice"))
            self._match_over_gap(is_stop, ("part",), resolution)
            self._match_adjacent(is_near, ("part",))
            self._match_over_gap(is_stop, (), resolution)
        return self.following

    def _keys(self, candidates: Array, shared: tuple[str, ...], moment: Array) -> tuple[Array, Array, Array]:
        """For the waiting notes and then the candidates: their strand, and keys that order them in it by time."""
        notes = self.notes
        rows = np.concatenate((self.waiting, candidates))
        strand = row_keys(notes.owners[rows], notes["pitch"][rows], *(notes[name][rows] for name in shared))
        keys = row_keys(strand, np.concatenate((moment, notes["onset"][candidates])))
        return strand, keys[: len(self.waiting)], keys[len(self.waiting) :]

    def _match_adjacent(self, eligible: Array, shared: tuple[str, ...]) -> None:
        """Match notes of one pitch, alike in the `shared` columns, where one starts as the other ends."""
        candidates = np.flatnonzero(eligible & self.free)
        if not len(self.waiting) or not len(candidates):
            return
        end = self.notes["onset"][self.waiting] + self.notes["duration"][self.waiting]
        _, wanted, offered = self._keys(candidates, shared, end)
        by_wanted = np.argsort(wanted, kind="stable")
        by_offered = np.argsort(offered, kind="stable")
        wanted = wanted[by_wanted]
        offered = offered[by_offered]

        # Unisons pair off in order: the n-th tie takes the n-th candidate.
        nth = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
        place = np.searchsorted(offered, wanted) + nth
        met = place < np.searchsorted(offered, wanted, "right")
        self._join(self.waiting[by_wanted][met], candidates[by_offered][place[met]])

    def _match_over_gap(self, eligible: Array, shared: tuple[str, ...], resolution: Array) -> None:
        """Match each tie to the next unclaimed stop of its pitch, if that comes soon."""
        candidates = np.flatnonzero(eligible & self.free)
        if not len(self.waiting) or not len(candidates):
            return
        notes = self.notes
        strand, wanted, offered = self._keys(candidates, shared, notes["onset"][self.waiting])
        by_offered = np.argsort(offered, kind="stable")
        place = np.searchsorted(offered[by_offered], wanted, "right")
        found = by_offered[np.minimum(place, len(candidates) - 1)]

        same_strand = strand[: len(wanted)] == strand[len(wanted) :][found]
        end = notes["onset"][self.waiting] + notes["duration"][self.waiting]
        longest_gap = LONGEST_GAP_QUARTERS * resolution[notes.owners[self.waiting]]
        soon = notes["onset"][candidates[found]] - end <= longest_gap
        met = np.flatnonzero((place < len(candidates)) & same_strand & soon)

        # Where several ties reach for one stop, the latest has it.
        met = met[np.argsort(-wanted[met], kind="stable")]
        met = met[np.unique(found[met], return_index=True)[1]]
        self._join(self.waiting[met], candidates[found[met]])

    def _join(self, starts: Array, stops: Array) -> None:
        self.following[starts] = stops
        self.free[stops] = False
        self.waiting = self.waiting[self.following[self.waiting] == self.waiting]
