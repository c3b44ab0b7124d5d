"""What the network knows of notes before any pitch: their rhythm, their place in the phrase, and which trees there are."""

from collections.abc import Sequence

import numpy as np

from melograph._util.arrays import Array
from melograph.choices import Given, OneMemory
from melograph.features.melodies import Melodies
from melograph.prediction.evidence import N_VALUES, Briefing
from melograph.prediction.experts import Expert, expectation_of
from melograph.prediction.returns import Pulse

# Counts of notes or phrases beyond these are taken together.
_FURTHEST = 12
_LAST_PHRASE_NUMBER = 7
_BARS_A_PERIOD = 8
_MOST_BEATS = 4


def briefing_of(
    melodies: Melodies, experts: Sequence[Expert], given: Given, memory: OneMemory | None
) -> Briefing:
    """With a `memory`, the other one is not consulted."""
    trees = [
        (place, is_short, expectation_of(expert.view).reference == "tonic")
        for place, expert in enumerate(experts)
        for is_short, order in enumerate((expert.long, expert.short))
        if order >= 0
    ]
    if given == "all":
        pulse = _pulse(melodies)
        facts = np.column_stack(_rhythm_facts(melodies)).clip(0, N_VALUES - 1)
    else:
        pulse = Pulse(*[np.zeros(0, np.int64)] * len(Pulse._fields))
        facts = np.zeros((len(melodies.notes), 0))
    return Briefing(pulse, facts.astype(np.int16), np.array(trees), memory != "short", memory != "long")


def _pulse(melodies: Melodies) -> Pulse:
    rhythm = melodies.rhythm
    return Pulse(
        onset=melodies.notes["onset"],
        bar=rhythm.bar,
        in_bar=melodies.notes["in_bar"],
        length=rhythm.length,
        next_length=rhythm.length_at(1),
        to_phrase_end=rhythm.to_phrase_end,
        opens=rhythm.opens.astype(np.int64),
    )


def _rhythm_facts(melodies: Melodies) -> list[Array]:
    rhythm = melodies.rhythm
    notes = melodies.notes
    middle = N_VALUES // 2
    barline = notes["onset"] - notes["in_bar"]
    # From the first downbeat, so that an upbeat lies in the last bar of a period.
    first = rhythm.rows - melodies.position
    bar_number = (barline - barline[first]) // rhythm.bar - (notes["in_bar"][first] > 0)
    n_beats = (rhythm.bar // rhythm.beat).clip(1, _MOST_BEATS)
    return [
        *(middle + rhythm.length_at(distance) for distance in (-2, -1, 0, 1, 2)),
        middle + rhythm.change,
        _MOST_BEATS * rhythm.strength + np.where(rhythm.remaining > 0, np.roll(rhythm.strength, -1), 0),
        _MOST_BEATS * n_beats + (notes["in_bar"] // rhythm.beat).clip(max=_MOST_BEATS - 1),
        bar_number % _BARS_A_PERIOD,
        rhythm.into_phrase.clip(max=_FURTHEST),
        rhythm.to_phrase_end.clip(max=_FURTHEST) + (_FURTHEST + 1) * rhythm.in_last_phrase,
        rhythm.phrase_number.clip(max=_LAST_PHRASE_NUMBER),
        rhythm.remaining.clip(max=2 * _FURTHEST),
    ]
