"""Parts heard against each other: every pair of them, and all of them at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from melograph._util.arrays import Array, changes, ranges
from melograph.corpus.sounding import in_force
from melograph.corpus.timing import moments
from melograph.features.lines import Lines
from melograph.features.views.view import NO_NOTE

# Parts further apart in the score make a pair only with the top or the lowest, so that an orchestra has few pairs.
_FURTHEST_APART = 4


@dataclass(frozen=True, eq=False)
class Meetings(Lines):
    """The moments at which any of some parts strikes a note, which `rows` gives.

    Attributes
    ----------
    parts : Lines
        The top line of every part.
    heard : array of int, shape (moments, members)
        The row of `parts` that sounds in each member, from the highest down; or `NO_NOTE`.
    strikes : array of bool, shape (moments, members)
        Whether that note begins now.
    """

    parts: Lines
    heard: Array
    strikes: Array


def duets(lines: Lines) -> Meetings:
    """A line for each pair of parts."""
    parts = lines.tops()
    top, lowest = _outer_parts(parts)
    line = np.arange(parts.n_lines)
    upper = np.repeat(line, lowest - line)
    lower = ranges(line + 1, lowest - line)
    is_pair = (lower - upper <= _FURTHEST_APART) | (upper == top[upper]) | (lower == lowest[lower])
    return _meetings(parts, np.column_stack((upper, lower))[is_pair])


def quartets(lines: Lines) -> Meetings:
    """A line for each piece, of its two highest parts and its two lowest. With fewer parts, some stand twice."""
    parts = lines.tops()
    top, lowest = (np.unique(outer) for outer in _outer_parts(parts))
    members = (top, np.minimum(top + 1, lowest), np.maximum(lowest - 1, top), lowest)
    return _meetings(parts, np.column_stack(members))


def _outer_parts(parts: Lines) -> tuple[Array, Array]:
    """For each line, the first and the last line of its piece."""
    owners = parts.owners[parts.new_line]
    return np.searchsorted(owners, owners), np.searchsorted(owners, owners, "right") - 1


def _meetings(parts: Lines, members: Array) -> Meetings:
    """A line for each row of `members`, which lists some lines of one piece."""
    notes = parts.corpus.notes
    onset = notes["onset"][parts.rows]
    end = onset + np.maximum(notes["duration"][parts.rows], 1)
    starts = np.flatnonzero(parts.new_line)
    sizes = np.diff(starts, append=len(parts))

    struck = ranges(starts[members.ravel()], sizes[members.ravel()])
    group = np.repeat(np.arange(len(members)), sizes[members].sum(axis=1))
    _, first = np.unique(moments(group, onset[struck]), return_index=True)
    struck = struck[first]
    group = group[first]

    now = onset[struck]
    begins = moments(parts.line, onset)
    latest = np.column_stack([in_force(begins, moments(member, now)) for member in members[group].T])
    sounds = (latest >= starts[members][group]) & (end[latest] > now[:, None])
    return Meetings(
        parts.corpus,
        parts.rows[struck],
        changes(group),
        np.ones(len(struck), bool),
        parts,
        heard=np.where(sounds, latest, NO_NOTE),
        strikes=sounds & (onset[latest] == now[:, None]),
    )
