"""Each piece in ever new guises, so that the network cannot lean on the habits of one corpus.

A song is merged, or dealt out to a band, or put on two staves. Its tune moves by an octave. Scores are played, and
performances lose their velocities and the touch that marks POP909's melody tracks.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from melograph._util.arrays import Array, changes, row_keys
from melograph.features.melody.texture import NO_METRE, Notes, texture_of

# The next part takes over the lead in a rest of this many mean steps: about a bar.
_LONG_REST = 8
# A held note hides those under it until this many mean steps before its end.
_RELEASE = 0.5
UNKNOWN = -1
# How often each source is merged, put on two staves, and dealt out to a band.
_LAYOUTS = {
    "pop": (0.84, 0.0, 0.16),
    "lieder": (0.68, 0.17, 0.15),
    "quartets": (0.6, 0.2, 0.2),
    "piano": (0.85, 0.15, 0.0),
    "hymns": (0.7, 0.1, 0.2),
}


class Example(NamedTuple):
    """Notes, and for each what the network's three outputs should be: 0, 1 or `UNKNOWN`."""

    notes: Notes
    targets: Array


def leading_line(notes: Notes) -> Array:
    """Mark the top line of the first part, and in its long rests that of the next, and so on."""
    texture = texture_of(notes)
    onset = texture.step_onset
    leads = np.zeros(len(onset), bool)
    for part in range(texture.part.max() + 1):
        own = np.flatnonzero(texture.part == part)
        tops = own[np.roll(changes(texture.step[own]), -1)]
        taken = np.flatnonzero(leads)
        following = np.searchsorted(onset[taken], onset[tops], "right")
        rest_start = np.append(0, np.maximum.accumulate(texture.end[taken]))[following]
        rest_stop = np.append(onset[taken], np.inf if part == 0 else texture.end.max())[following]
        is_free = (onset[tops] >= rest_start - 1e-6) & (rest_stop - rest_start >= _LONG_REST)
        held = None
        for note in tops[is_free].tolist():
            is_below = held is not None and texture.pitch[note] < texture.pitch[held] - 2
            if not (is_below and texture.end[held] - _RELEASE > onset[note]):
                leads[note] = True
                held = note
    return leads[np.argsort(texture.order)]


def arrange(source: str, notes: Notes, leads: Array, rng: Generator) -> Example:
    """One guise of a piece. `source` is "pop" or "lieder" for a song, and anything else for instruments alone."""
    is_song = source in ("pop", "lieder")
    is_tune = notes.part == notes.part.min()
    targets = np.column_stack((is_tune, leads, np.full(len(leads), is_song))).astype(np.int8)
    if not is_song:
        targets[:, 0] = UNKNOWN
    if is_song:
        notes = notes._replace(pitch=notes.pitch + is_tune * rng.choice([0, 12, -12], p=[0.76, 0.14, 0.1]))

    layout = rng.choice(["merged", "staves", "band"], p=_LAYOUTS[source])
    notes = notes._replace(part=_parts(layout, source, notes, rng))
    if notes.played and rng.random() < 0.45:
        notes = _without_habits(notes, is_tune, rng)

    # Unisons within a part cannot be told apart, and on a keyboard they are one note.
    unison = _ranks(row_keys(notes.part, notes.pitch - notes.pitch.min(), _ranks(notes.onset)))
    for column in (0, 1) if is_song else (1,):
        targets[:, column] = np.bincount(unison, targets[:, column])[unison] > 0
    if layout == "staves" or rng.random() < (0.2 if is_song or source == "hymns" else 0.6):
        kept = np.unique(unison, return_index=True)[1]
        notes = notes.take(kept)
        targets = targets[kept]

    if not notes.played and rng.random() < (0.7 if layout == "band" else 0.3):
        notes = _played(notes, targets[:, 1] == 1, rng)
    elif rng.random() < 0.25:
        notes = notes._replace(accent=np.full_like(notes.accent, NO_METRE))
    if notes.played and rng.random() < 0.35:
        notes = notes._replace(velocity=np.zeros_like(notes.velocity))
    return Example(notes, targets)


def excerpt(example: Example, rng: Generator) -> Example:
    """A few bars as a piece of their own. They have a leading line, but who can say whether it is sung?"""
    by_time = np.argsort(example.notes.onset)
    start = rng.integers(len(by_time))
    kept = by_time[start : start + int(2 ** rng.uniform(2.5, 7))]
    targets = example.targets[kept]
    targets[:, [0, 2]] = UNKNOWN
    return Example(example.notes.take(kept), targets)


def _ranks(values: Array) -> Array:
    return np.unique(values, return_inverse=True)[1]


def _parts(layout: str, source: str, notes: Notes, rng: Generator) -> Array:
    """Each note's part in a layout."""
    part = notes.part.astype(np.int64)
    if layout == "merged":
        return np.zeros_like(part)
    if layout == "staves":
        lower = part >= 2
        if source == "lieder" and notes.pitch[part == 0].mean() < notes.pitch.mean():
            lower |= part == 0  # a tune in the left hand
        return lower.astype(np.int64)
    if source in ("quartets", "hymns"):
        return part

    # A band has other single lines than its tune: a bass, and a descant.
    backing = np.flatnonzero(part > (source == "pop"))
    backing = backing[np.lexsort((notes.pitch[backing], notes.onset[backing]))]
    is_lowest = np.diff(notes.onset[backing], prepend=-1) > 0.03
    is_low = notes.pitch[backing] < notes.pitch.mean() - 5
    n_parts = part.max() + 1
    if rng.random() < 0.7:
        part[backing[is_lowest & is_low]] = n_parts
    if rng.random() < 0.6:
        part[backing[np.roll(is_lowest, -1) & ~is_low]] = n_parts + 1
    return part


def _without_habits(notes: Notes, is_tune: Array, rng: Generator) -> Notes:
    """A performance in which the tune's touch, timing and loudness give less away."""
    onset = notes.onset
    length = notes.end - onset
    if rng.random() < 0.6:
        tune = np.flatnonzero(is_tune)
        until_next = np.diff(onset[tune], append=np.inf)
        is_joined = (until_next < length[tune] + 0.6) & (until_next > 0)
        length[tune[is_joined]] = until_next[is_joined] * rng.uniform(0.85, 1.05)
    if rng.random() < 0.5:
        onset = onset + rng.normal(0, rng.uniform(0, 0.01), len(onset))
    velocity = notes.velocity.astype(float)
    velocity[is_tune] += rng.uniform(-5, 15) + velocity[~is_tune].mean() - velocity[is_tune].mean()
    velocity += rng.normal(0, rng.uniform(2, 9), len(onset)) + _swell(onset, rng)
    pace = np.exp(rng.normal(0, 0.15))
    return notes._replace(onset=onset * pace, end=(onset + length) * pace, velocity=velocity.round())


def _swell(seconds: Array, rng: Generator) -> Array:
    """Velocities that rise and fall over some seconds, in all parts alike."""
    knots = np.arange(seconds.min(), seconds.max() + 4, 4)
    return np.interp(seconds, knots, rng.normal(0, rng.uniform(0, 12), len(knots)))


def _played(notes: Notes, leads: Array, rng: Generator) -> Notes:
    """A score as a sequencer plays it, or a pianist who bends the time and brings out the melody."""
    n_notes = len(leads)
    mean_step = np.exp(np.log(np.diff(np.unique(notes.onset), prepend=notes.onset.min() - 1)).mean())
    quarter_seconds = np.exp(rng.normal(np.log(0.24), 0.35)) / mean_step
    onset = notes.onset * quarter_seconds
    length = (notes.end - notes.onset) * quarter_seconds
    velocity = _swell(onset, rng)
    if rng.random() < 0.4:
        length *= rng.uniform(0.8, 1)
        velocity += leads * rng.normal(4, 8)
    else:
        knots = np.arange(0, notes.end.max() * quarter_seconds + 2)
        bent = np.cumsum(np.exp(rng.normal(0, 0.15, len(knots))))
        length = np.interp(onset + length, knots, bent) - np.interp(onset, knots, bent)
        onset = np.interp(onset, knots, bent) + rng.normal(0, rng.uniform(0.003, 0.012), n_notes)
        onset -= leads * rng.uniform(0, 0.02)
        length *= np.exp(rng.normal(rng.uniform(-0.5, 0), rng.uniform(0.1, 0.4), n_notes)).clip(0.1, 1.25)
        velocity += leads * rng.uniform(2, 18) + rng.normal(0, rng.uniform(4, 9), n_notes)
        velocity += (notes.pitch - notes.pitch.mean()) * rng.uniform(0, 0.4)
    accent = np.full_like(notes.accent, NO_METRE)
    return Notes(onset, onset + length, notes.pitch, velocity.round(), notes.part, accent, played=True)
