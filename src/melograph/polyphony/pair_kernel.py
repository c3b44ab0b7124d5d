"""What one voice, the source, tells of another, the target: as they stand, and with the source slid round in time.

Transfer is the bits that a listener saves on the target's moves. At each move the listener weighs some accounts of it:
that it follows from the target's own past; that it follows from the source's last move, or from the interval between
the two, by tables that are learned on the way; or that it copies one of the source's recent notes, exactly, by scale
steps or upside down. The accounts are the states of a hidden Markov model, so imitation may start and stop.
"""

from math import log2
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.polyphony.ensemble import N_APPROACHES, NO_MOVE, WIDEST, Notes
from melograph.polyphony.own_past import OwnPast

_N_MOVES = 2 * WIDEST + 1
_EXACT, _BY_STEPS, _INVERTED = range(3)
# At each move, the chance that a copy begins, of each of those kinds; that one ends; and that one has a wrong note.
_BEGINS = (0.008, 0.008, 0.002)
_ENDS = 0.01
_SLIPS = 0.01
# The chance of turning from one account to another. A row of a table starts as the own past, worth so many notes.
_TURNS = 0.0005
_PRIOR_NOTES = 6.0
# A copy is given up when it is this much less likely than the own past, or when there is no room for it.
_LEAST_BELIEF = 5e-4
_MOST_COPIES = 256
# The bias of coupling is what remains when the moves are paired wrongly, in so many ways.
_WRONG_PAIRINGS = 4
_GOLDEN_RATIO = 0.618034
LEAST_SHARED_MOVES = 8


class Pairs(NamedTuple):
    """Ordered pairs of voices, each an array of shape (pairs,).

    Attributes
    ----------
    source_start, source_stop, target_start, target_stop : array of int
        The rows of the two voices' notes.
    reach, period : array of int
        How far back the target may look, and after how long the source comes round, on the grid.
    rubato : array of float
    """

    source_start: Array
    source_stop: Array
    target_start: Array
    target_stop: Array
    reach: Array
    period: Array
    rubato: Array


class Told(NamedTuple):
    """What `tell` finds.

    Attributes
    ----------
    saved : array of float, shape (pairs, slides)
        The bits saved on all the target's moves.
    coupling : array of float, shape (pairs, slides)
        In bits for each move that the two make together. Only for pairs whose source is the higher voice.
    by_note : array of float
        With no slide, the bits saved on each of the target's notes, pair after pair.
    """

    saved: Array
    coupling: Array
    by_note: Array


class _Room(NamedTuple):
    """Memory for one pair at a time. A copy has the source's note that it made last, its kind, and a belief.

    The source's notes of one approach form a chain, from `latest_like` back through `like_before`.
    """

    source_rows: Array
    latest_like: Array
    like_before: Array
    models: Array
    copy_note: Array
    copy_kind: Array
    belief: Array
    tables: Array
    table_sums: Array
    cells: Array
    shared: Array
    growth: Array


@helper
def _slide(notes: Notes, start: int, stop: int, shift: int, period: int, out: Notes, rows: Array) -> None:
    """Copy a voice, later by `shift`. What passes the end of the period comes first. `rows` gets each note's own."""
    n_notes = stop - start
    first = 0
    while first < n_notes and notes.onset[start + first] + shift < period:
        first += 1
    for place in range(n_notes):
        comes_round = first + place < n_notes
        row = start + first + place - (0 if comes_round else n_notes)
        out.onset[place] = notes.onset[row] + shift - (period if comes_round else 0)
        rows[place] = row
        out.pitch[place] = notes.pitch[row]
        out.move[place] = notes.move[row]
        out.step[place] = notes.step[row]
        out.gap[place] = notes.gap[row]
        out.approach[place] = notes.approach[row]


@helper
def _fit(
    its_move: int, its_step: int, kind: int, move: int, step: int, move_odds: float, step_odds: float
) -> float:
    """How much likelier than by its own past the target's move is, if it copies this move of the source."""
    # Written as sums, since a processor would guess wrong at half of such branches.
    by_steps = ((kind == _BY_STEPS) & (its_step == step)) | ((kind == _INVERTED) & (its_step == -step))
    return move_odds * ((kind == _EXACT) & (its_move == move)) + step_odds * by_steps


@helper
def _by_table(room: _Room, table: int, context: int, move: int, move_odds: float) -> float:
    """How much likelier than by its own past a move is by a table, which then counts it."""
    seen = room.tables[table, context, move + WIDEST]
    total = room.table_sums[table, context]
    room.tables[table, context, move + WIDEST] += 1
    room.table_sums[table, context] += 1
    return (seen * move_odds + _PRIOR_NOTES) / (total + _PRIOR_NOTES)  # type: ignore[no-any-return]


@helper
def _transfer(
    source: Notes,
    n_source: int,
    notes: Notes,
    own: OwnPast,
    pairs: Pairs,
    pair: int,
    is_doubled: Array,
    room: _Room,
    by_note: Array,
) -> float:
    """The bits saved on the target. With any room in `by_note`, it gets those of each note."""
    start = pairs.target_start[pair]
    rubato = pairs.rubato[pair]
    room.latest_like[:] = -1
    room.tables[:] = 0
    room.table_sums[:] = 0
    # The beliefs in the own past, where copies may begin and where none do, and in the two tables. With those in the
    # copies, they add up to 1.
    alone = 0.4
    deaf = 0.4
    by_move = 0.1
    by_interval = 0.1
    n_copies = 0
    # What the copies' beliefs must still be multiplied by.
    scale = 1.0
    oldest = 0
    heard = 0
    saved = 0.0
    likelier = 1.0
    for row in range(start + 1, pairs.target_stop[pair]):
        now = notes.onset[row]
        while heard < n_source and source.onset[heard] < now:
            room.like_before[heard] = room.latest_like[source.approach[heard]]
            room.latest_like[source.approach[heard]] = heard
            heard += 1
        while oldest < heard and source.onset[oldest] < now - pairs.reach[pair]:
            oldest += 1
        # The past of a voice that doubles the target is the target's own.
        if is_doubled[row - start]:
            continue
        move = notes.move[row]
        step = notes.step[row]
        gap = notes.gap[row]

        move_odds = 1 / own.move[row]
        step_odds = 1 / own.steps[row]

        # A copy goes on if the source's next note came after the same time.
        least = _LEAST_BELIEF * alone
        in_copies = 0.0
        n_kept = 0
        for copy in range(n_copies):
            note = room.copy_note[copy] + 1
            belief = room.belief[copy] * scale
            if note >= heard or abs(source.gap[note] - gap) > rubato * gap:
                alone += belief
                continue
            alone += _ENDS * belief
            kind = room.copy_kind[copy]
            belief *= (1 - _ENDS) * (
                _SLIPS
                + (1 - _SLIPS)
                * _fit(source.move[note], source.step[note], kind, move, step, move_odds, step_odds)
            )
            room.copy_note[n_kept] = note
            room.copy_kind[n_kept] = kind
            room.belief[n_kept] = belief
            in_copies += belief
            n_kept += belief >= least
        n_copies = n_kept

        # And one may begin at any note within reach that was approached as this one is.
        n_models = 0
        n_alike = 0
        note = room.latest_like[notes.approach[row]]
        while note >= oldest:
            room.models[n_alike] = note
            n_alike += abs(source.step[note]) == abs(step)
            n_models += 1
            note = room.like_before[note]
        share = alone / max(n_models, 1)
        for model in range(min(n_alike, (_MOST_COPIES - n_copies) // len(_BEGINS))):
            note = room.models[model]
            for kind in range(len(_BEGINS)):
                fit = _fit(source.move[note], source.step[note], kind, move, step, move_odds, step_odds)
                room.copy_note[n_copies] = note
                room.copy_kind[n_copies] = kind
                room.belief[n_copies] = share * _BEGINS[kind] * fit
                in_copies += share * _BEGINS[kind] * fit
                n_copies += fit > 0
        alone *= 1 - sum(_BEGINS) * (n_models > 0)

        turning = _TURNS * (alone - deaf)
        alone -= turning
        deaf += turning
        if oldest < heard and source.move[heard - 1] != NO_MOVE:
            turning = _TURNS * alone
            alone += _TURNS * (by_move + by_interval) - 2 * turning
            interval = (notes.pitch[row - 1] - source.pitch[heard - 1]) % 12
            last_move = source.move[heard - 1] + WIDEST
            by_move = ((1 - _TURNS) * by_move + turning) * _by_table(room, 0, last_move, move, move_odds)
            by_interval = ((1 - _TURNS) * by_interval + turning) * _by_table(
                room, 1, interval, move, move_odds
            )

        total = alone + deaf + by_move + by_interval + in_copies
        scale = 1 / total
        alone *= scale
        deaf *= scale
        by_move *= scale
        by_interval *= scale
        if len(by_note):
            by_note[row - start] = log2(total)
        # A logarithm takes longer than all the rest, so the factors are gathered first.
        likelier *= total
        if not 1e-100 < likelier < 1e100:
            saved += log2(likelier)
            likelier = 1.0
    return saved + log2(likelier)


@helper
def _coupling(
    source: Notes, n_source: int, notes: Notes, own: OwnPast, start: int, stop: int, room: _Room
) -> float:
    """The mutual information of the moves that two voices make together, less what wrong pairings of them have."""
    n_shared = 0
    note = 0
    for row in range(start + 1, stop):
        while note < n_source and source.onset[note] < notes.onset[row]:
            note += 1
        if note == n_source or source.onset[note] != notes.onset[row] or source.move[note] == NO_MOVE:
            continue
        # A passage that both voices repeat would count its chance agreements again.
        if not (own.is_repeat[row] and own.is_repeat[room.source_rows[note]]):
            room.shared[0, n_shared] = (source.move[note] + WIDEST) * _N_MOVES
            room.shared[1, n_shared] = notes.move[row] + WIDEST
            n_shared += 1
    if n_shared < LEAST_SHARED_MOVES:
        return np.nan

    # Pairings differ only in the sum of n log n over their cells.
    information = 0.0
    for pairing in range(_WRONG_PAIRINGS + 1):
        offset = 1 + int(pairing * _GOLDEN_RATIO % 1 * (n_shared - 1)) if pairing else 0
        bits = 0.0
        for change in (1, -1):
            other = offset
            for place in range(n_shared):
                cell = room.shared[0, place] + room.shared[1, other]
                bits += room.growth[room.cells[cell]] * (change > 0)
                room.cells[cell] += change
                other = other + 1 if other + 1 < n_shared else 0
        information += -bits / _WRONG_PAIRINGS if pairing else bits
    return information / n_shared


@kernel
def tell(
    notes: Notes,
    own: OwnPast,
    pairs: Pairs,
    first: int,
    last: int,
    shifts: Array,
    offsets: Array,
    is_doubled: Array,
    out: Told,
) -> None:
    """Fill in the pairs from `first` to before `last`.

    `shifts` has shape (pairs, slides): 0 first, and -1 where there are no more. `offsets` say where each pair begins
    in `is_doubled` and `out.by_note`.
    """
    longest = max(
        (pairs.source_stop - pairs.source_start)[first:last].max(), np.diff(offsets[first : last + 1]).max()
    )
    columns = np.empty((7, longest), np.int64)
    source = Notes(columns[0], columns[1], columns[2], columns[3], columns[4], columns[5], columns[6])
    counts = np.arange(longest + 2) * np.log2(np.maximum(np.arange(longest + 2), 1))
    room = _Room(
        np.empty(longest, np.int64),
        np.empty(N_APPROACHES, np.int32),
        np.empty(longest, np.int32),
        np.empty(longest + 1, np.int32),
        np.empty(_MOST_COPIES, np.int64),
        np.empty(_MOST_COPIES, np.int64),
        np.empty(_MOST_COPIES),
        np.empty((2, _N_MOVES, _N_MOVES), np.float32),
        np.empty((2, _N_MOVES), np.float32),
        np.zeros(_N_MOVES**2, np.int32),
        np.empty((2, longest), np.int64),
        np.diff(counts),
    )
    for pair in range(first, last):
        start = pairs.source_start[pair]
        n_source = pairs.source_stop[pair] - start
        doubled = is_doubled[offsets[pair] : offsets[pair + 1]]
        for slide in range(shifts.shape[1]):
            if shifts[pair, slide] < 0:
                break
            _slide(
                notes,
                start,
                start + n_source,
                shifts[pair, slide],
                pairs.period[pair],
                source,
                room.source_rows,
            )
            by_note = out.by_note[offsets[pair] : offsets[pair + (slide == 0)]]
            out.saved[pair, slide] = _transfer(
                source, n_source, notes, own, pairs, pair, doubled, room, by_note
            )
            if start < pairs.target_start[pair]:
                target = pairs.target_start[pair], pairs.target_stop[pair]
                out.coupling[pair, slide] = _coupling(
                    source, n_source, notes, own, target[0], target[1], room
                )
