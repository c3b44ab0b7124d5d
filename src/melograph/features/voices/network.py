"""The network that gives each candidate link its chance of joining two successive notes of one voice.

Notes and links each carry a vector. In every round a link looks at its two notes and is scored against its rivals:
the other links into its target, and the other links out of its source. Then each note hears of its likely
predecessor and successor, and of the notes above and below it. So what is plain in one place settles what is doubtful
a few notes away. `scripts/fit_voices.py` has the same network in PyTorch.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from melograph._util.arrays import Array
from melograph.features.voices.cues import Cues, cues_of
from melograph.features.voices.texture import Texture
from melograph.models.weights import shipped

# A long piece is heard in stretches of so many notes, so that memory stays flat. Each has a margin on both sides.
_STRETCH = 2048
_MARGIN = 256
# Scores are kept within this, so that their exponentials fit in single precision.
LARGEST_SCORE = 25
_VARIANCE_FLOOR = 1e-5


class Links(NamedTuple):
    """Which notes may follow which.

    Attributes
    ----------
    source, target : array of int, shape (links,)
        The earlier and the later note, in order of `target`.
    chance : array of float, shape (links,)
    opens, closes : array of float, shape (notes,)
        The chance that none of the links leads into a note, and out of it: its voice enters, or falls silent.
    """

    source: Array
    target: Array
    chance: Array
    opens: Array
    closes: Array


def likely_links(texture: Texture) -> Links:
    """The chances of the links of a texture of any length."""
    stretches = []
    for first in range(0, len(texture), _STRETCH):
        stop = first + _STRETCH
        margin = min(first, _MARGIN)
        # A short last stretch reaches further back, to have enough notes to judge the style by.
        if stop > len(texture):
            margin = min(first, max(margin, stop - len(texture)))
        heard_from = first - margin
        links = _run(cues_of(texture[heard_from : stop + _MARGIN]))
        own_notes = slice(margin, margin + _STRETCH)
        is_own = (links.target >= own_notes.start) & (links.target < own_notes.stop)
        stretches.append(
            Links(
                links.source[is_own] + heard_from,
                links.target[is_own] + heard_from,
                links.chance[is_own],
                links.opens[own_notes],
                links.closes[own_notes],
            )
        )
    return Links(*(np.concatenate(column) for column in zip(*stretches, strict=True)))


@cache
def _weights() -> dict[str, Array]:
    return shipped("voices")


def _layer(name: str, values: Array) -> Array:
    result: Array = values @ _weights()[f"{name}.weight"].T
    result += _weights()[f"{name}.bias"]
    return result


def _rectified(values: Array) -> Array:
    rectified: Array = np.maximum(values, 0, out=values)
    return rectified


def _standardised(rows: Array) -> Array:
    centred = rows - rows.mean(axis=1, keepdims=True)
    variance = np.einsum("ij,ij->i", centred, centred) / rows.shape[1]
    standard: Array = centred / np.sqrt(variance + _VARIANCE_FLOOR)[:, None]
    return standard


def _odds(scores: Array) -> Array:
    odds: Array = np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE))
    return odds


def _totals(values: Array, notes: Array, count: int) -> Array:
    return np.bincount(notes, values, count).astype(np.float32)


def _expected(links: Array, chance: Array, notes: Array, count: int) -> Array:
    """For each note, the sum of its links' vectors, weighted by their chances."""
    by_link = csr_array((chance, notes, np.arange(len(links) + 1)), shape=(len(links), count))
    expected: Array = by_link.T @ links
    return expected


def _run(cues: Cues) -> Links:
    count = len(cues.notes)
    notes = _layer("note", _rectified(_layer("note_cues", cues.notes)))
    links = _layer("link_cues", cues.links) + _weights()["leap"][cues.leap]
    rounds = sum(name.endswith("score.bias") for name in _weights())
    for number in range(rounds):
        prefix = f"rounds.{number}."
        notes = _standardised(notes)
        change = _layer(prefix + "link", links)
        change += _layer(prefix + "source", notes).take(cues.source, axis=0)
        change += _layer(prefix + "target", notes).take(cues.target, axis=0)
        links += _rectified(change)

        odds = _odds(_layer(prefix + "score", links)[:, 0])
        opens, closes = _odds(_layer(prefix + "unlinked", notes)).T
        total_in = _totals(odds, cues.target, count) + opens
        total_out = _totals(odds, cues.source, count) + closes
        backward = odds / total_in[cues.target]
        forward = odds / total_out[cues.source]
        opens = opens / total_in
        closes = closes / total_out
        if number == rounds - 1:
            break

        heard = [
            notes,
            notes[cues.above],
            notes[cues.below],
            _expected(links, backward, cues.target, count),
            _expected(links, forward, cues.source, count),
            _totals(backward, cues.source, count),
            _totals(forward, cues.target, count),
            opens,
            closes,
        ]
        notes += _layer(prefix + "update", _rectified(_layer(prefix + "hidden", np.column_stack(heard))))
    return Links(cues.source, cues.target, (backward + forward) / 2, opens, closes)
