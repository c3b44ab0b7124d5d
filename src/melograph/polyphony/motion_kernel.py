"""Two voices as they stand: how they move, what intervals they make, where one doubles or imitates the other."""

from math import log2
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.polyphony.ensemble import NO_MOVE, Notes
from melograph.polyphony.pair_kernel import Pairs

MOTIONS = ("contrary", "oblique", "similar", "parallel")
_CONTRARY, _OBLIQUE, _SIMILAR, _PARALLEL = range(len(MOTIONS))
# A note is doubled if it lies in a run of so many that both voices strike in unison or octaves.
_LEAST_DOUBLED = 4
# An imitation takes at least so many moves. It must save so many bits more than it takes to say where it lies.
_LEAST_IMITATED = 4
_SPARE_BITS = 4.0
# So that one wide leap makes no imitation.
_MOST_BITS_A_MOVE = 4.0
_TRITONE = 6
_FIFTH = 7


class Motion(NamedTuple):
    """What `follow` finds.

    Attributes
    ----------
    motions : array of int, shape (pairs, 4)
        How often the voices move in each of the `MOTIONS`.
    intervals : array of int, shape (pairs, 12)
        How often each interval, without octaves, sounds between them when one strikes.
    is_doubled : array of bool
        For each of the target's notes, pair after pair.
    """

    motions: Array
    intervals: Array
    is_doubled: Array


@kernel
def follow(notes: Notes, pairs: Pairs, offsets: Array, out: Motion) -> None:
    """Go through the onsets of each pair. `offsets` say where each pair begins in `out.is_doubled`."""
    for pair in range(len(pairs.reach)):
        # The latest note of each voice to have begun.
        one = pairs.source_start[pair] - 1
        other = pairs.target_start[pair] - 1
        n_in_unison = 0
        while one + 1 < pairs.source_stop[pair] or other + 1 < pairs.target_stop[pair]:
            next_one = notes.onset[one + 1] if one + 1 < pairs.source_stop[pair] else np.iinfo(np.int64).max
            next_other = (
                notes.onset[other + 1] if other + 1 < pairs.target_stop[pair] else np.iinfo(np.int64).max
            )
            now = min(next_one, next_other)
            have_begun = one >= pairs.source_start[pair] and other >= pairs.target_start[pair]
            both_sounded = have_begun and min(notes.end[one], notes.end[other]) >= now
            one += next_one == now
            other += next_other == now
            have_begun = one >= pairs.source_start[pair] and other >= pairs.target_start[pair]
            if not have_begun or min(notes.end[one], notes.end[other]) <= now:
                n_in_unison = 0
                continue

            interval = abs(notes.pitch[one] - notes.pitch[other]) % 12
            out.intervals[pair, interval] += 1
            if interval:
                n_in_unison = 0
            elif next_one == next_other:
                n_in_unison += 1
                if n_in_unison >= _LEAST_DOUBLED:
                    place = offsets[pair] + other - pairs.target_start[pair]
                    out.is_doubled[place + 1 - _LEAST_DOUBLED : place + 1] = True

            first = notes.step[one] if next_one == now else 0
            second = notes.step[other] if next_other == now else 0
            if not both_sounded or first == second == 0:
                continue
            if first * second < 0:
                out.motions[pair, _CONTRARY] += 1
            elif first * second == 0:
                out.motions[pair, _OBLIQUE] += 1
            else:
                out.motions[pair, _PARALLEL if first == second else _SIMILAR] += 1


@helper
def _is_like(notes: Notes, one: int, other: int) -> bool:
    """Whether two moves span as many steps. A tritone counts among the fourths, but may be a fifth."""
    is_fifth = (
        abs(notes.move[one] + notes.move[other]) == _TRITONE + _FIFTH
        and abs(notes.move[one] - notes.move[other]) == 1
    )
    return notes.step[one] == notes.step[other] or is_fifth  # type: ignore[no-any-return]


@kernel
def imitations(
    notes: Notes, bits: Array, pairs: Pairs, offsets: Array, is_doubled: Array
) -> list[tuple[int, int, int, int, float]]:
    """Every run of moves that the target makes after the source, with the same steps and lengths.

    Returns
    -------
    list of (pair, the target's last note, the source's last note, moves, bits)
        `bits` are those that the run's moves would otherwise cost, less those that it takes to say where it lies.
    """
    runs = []
    for pair in range(len(pairs.reach)):
        start = pairs.source_start[pair]
        n_source = pairs.source_stop[pair] - start
        # For each of the source's notes, the run that ends there and at the target's last note.
        lengths = np.zeros(n_source + 1, np.int64)
        gains = np.zeros(n_source + 1)
        cost = log2(offsets[pair + 1] - offsets[pair]) + _SPARE_BITS
        oldest = 0
        heard = 0
        for row in range(pairs.target_start[pair] + 1, pairs.target_stop[pair] + 1):
            is_note = row < pairs.target_stop[pair]
            was_oldest = oldest
            was_heard = heard
            while is_note and heard < n_source and notes.onset[start + heard] < notes.onset[row]:
                heard += 1
            earliest = notes.onset[row] - (1 + pairs.rubato[pair]) * pairs.reach[pair] if is_note else 0
            while oldest < heard and notes.onset[start + oldest] < earliest:
                oldest += 1
            is_free = is_note and not is_doubled[offsets[pair] + row - pairs.target_start[pair]]

            # Downward, since each run grows from the one below it.
            for note in range(max(heard - 1, was_heard), was_oldest - 1, -1):
                model = start + note
                goes_on = is_free and oldest <= note < heard and notes.move[model] != NO_MOVE
                goes_on = goes_on and _is_like(notes, model, row)
                goes_on = (
                    goes_on and abs(notes.gap[model] - notes.gap[row]) <= pairs.rubato[pair] * notes.gap[row]
                )
                length = lengths[note - 1] if note > was_oldest else 0
                gain = gains[note - 1] if length else 0.0
                if goes_on:
                    lengths[note] = length + 1
                    gains[note] = gain + min(bits[row], _MOST_BITS_A_MOVE)
                    continue
                lengths[note] = 0
                placing = cost + log2(max(was_heard - was_oldest, 1))
                if length >= _LEAST_IMITATED and gain > placing:
                    runs.append((pair, row - 1, model - 1, length, gain - placing))
    return runs
