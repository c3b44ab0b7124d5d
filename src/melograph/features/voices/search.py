"""From the chances of single links to whole voices: a beam search that deals the notes, in order, to a few lines.

A *deal* is one way to have dealt the notes so far. All that matters for its future is the last note of each line.
The first lines are the main voices, from the top down. The others are spare, for chords thicker than that.
"""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.features.voices.network import Links
from melograph.features.voices.texture import Texture

_NO_NOTE = -1


class Costs(NamedTuple):
    """What a deal pays for, in nats. They were chosen on Bach's sinfonias and chorales and Mozart's quartets."""

    # No link is thought less likely than this, since the network is sometimes sure and wrong.
    least_chance: float = 0.05
    # For each octave leapt across a rest too long for the network to have an opinion.
    leap: float = 0.2
    # For each main voice on the wrong side of a note. This keeps lines from changing places for good.
    crossing: float = 0.3
    # For each note in a spare line, and again if it is above all the main voices.
    spare: float = 0.5
    # For joining notes that the file puts in different voices. Breaking a link that it spells out costs twice this.
    other_voice: float = 4.0
    # How many deals are kept.
    beam: int = 32


def dealt(texture: Texture, links: Links, encoded: Array, costs: Costs) -> Array:
    """Each note's line, in as few lines as the thickest chord allows. `encoded` is its voice in the file."""
    return _search(
        texture.pitch,
        texture.start,
        texture.release,
        encoded.astype(np.int64),
        _encoded_predecessors(texture, encoded),
        links,
        np.searchsorted(links.target, np.arange(len(texture) + 1)),
        int(texture.thickness.max()),
        texture.main_voices,
        costs,
    )


def _encoded_predecessors(texture: Texture, encoded: Array) -> Array:
    """The note that each follows in the file, where its voice is a single line beside others; else `_NO_NOTE`."""
    predecessors = np.full(len(texture), _NO_NOTE)
    for voice in np.unique(encoded):
        notes = np.flatnonzero(encoded == voice)
        own = texture[notes]
        is_alone = (own.thickness[own.start] == 1) & (own.thickness[own.release - 1] == 1)
        has_company = texture.thickness[texture.start[notes]] > 1
        is_plain = is_alone[:-1] & is_alone[1:] & has_company[1:]
        predecessors[notes[1:][is_plain]] = notes[:-1][is_plain]
    return predecessors


@helper
def _link_cost(last: int, note: int, pitch: Array, links: Links, first_link: Array, costs: Costs) -> float:
    """The cost of `note` following `last` in a line."""
    if last == _NO_NOTE:
        return -float(np.log(links.opens[note] + costs.least_chance))
    for link in range(first_link[note], first_link[note + 1]):
        if links.source[link] == last:
            return -float(np.log(links.chance[link] + costs.least_chance))
    chance = np.sqrt(links.closes[last] * links.opens[note])
    return float(costs.leap * abs(pitch[note] - pitch[last]) / 12 - np.log(chance + costs.least_chance))


@helper
def _order_cost(
    lasts: Array, line: int, note: int, pitch: Array, start: Array, release: Array, main: int, costs: Costs
) -> float:
    """The cost of where `note` would lie among the main voices that sound."""
    crossed = 0
    is_top = True
    for other_line in range(main):
        other = lasts[other_line]
        if other == _NO_NOTE or release[other] <= start[note]:
            continue
        height = pitch[other] - pitch[note]
        is_top = is_top and height < 0
        if height * (other_line - line) > 0:
            crossed += 1
    if line < main:
        return costs.crossing * crossed
    # The slight rise with `line` fills the first spare line first.
    return costs.spare * (1 + is_top + (line - main) / len(lasts))


@helper
def _is_among(deals: Array, count: int) -> bool:
    """Whether the deal after the first `count` has the same last notes as one of them."""
    for other in range(count):
        line = 0
        while line < deals.shape[1] and deals[other, line] == deals[count, line]:
            line += 1
        if line == deals.shape[1]:
            return True
    return False


@kernel
def _search(
    pitch: Array,
    start: Array,
    release: Array,
    encoded: Array,
    predecessors: Array,
    links: Links,
    first_link: Array,
    lines: int,
    main: int,
    costs: Costs,
) -> Array:
    deals = np.full((costs.beam, lines), _NO_NOTE)
    next_deals = deals.copy()
    paid = np.zeros(costs.beam)
    kept = 1
    # A move is a deal and the line to which it gives the note, as `deal * lines + line`.
    chosen = np.empty((len(pitch), costs.beam), np.int16)
    moves = np.empty(costs.beam * lines, np.int64)
    totals = np.empty(costs.beam * lines)
    # Many deals share a last note, so the cost of following each is worked out once. The last cell is for no note.
    link_cost = np.empty(len(pitch) + 1)
    link_cost_for = np.full(len(pitch) + 1, _NO_NOTE)

    for note in range(len(pitch)):
        count = 0
        for deal in range(kept):
            for line in range(lines):
                last = deals[deal, line]
                if last != _NO_NOTE and release[last] > start[note]:
                    continue
                if link_cost_for[last] != note:
                    link_cost_for[last] = note
                    link_cost[last] = _link_cost(last, note, pitch, links, first_link, costs)
                    if predecessors[note] != _NO_NOTE:
                        link_cost[last] = 0 if last == predecessors[note] else 2 * costs.other_voice
                    elif last != _NO_NOTE and encoded[last] != encoded[note]:
                        link_cost[last] += costs.other_voice
                order_cost = _order_cost(deals[deal], line, note, pitch, start, release, main, costs)
                moves[count] = deal * lines + line
                totals[count] = paid[deal] + link_cost[last] + order_cost
                count += 1

        kept = 0
        for place in np.argsort(totals[:count], kind="mergesort"):
            deal, line = divmod(moves[place], lines)
            for other_line in range(lines):
                next_deals[kept, other_line] = note if other_line == line else deals[deal, other_line]
            if not _is_among(next_deals, kept):
                paid[kept] = totals[place]
                chosen[note, kept] = moves[place]
                kept += 1
                if kept == costs.beam:
                    break
        deals, next_deals = next_deals, deals

    line_of_note = np.empty(len(pitch), np.int64)
    deal = 0
    for note in range(len(pitch) - 1, -1, -1):
        deal, line_of_note[note] = divmod(int(chosen[note, deal]), lines)
    return line_of_note
