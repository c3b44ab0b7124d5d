"""Experts and melodies as the arrays that the mixture's kernels read."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array, hashed
from melograph._util.errors import MelographError
from melograph.choices import Given
from melograph.features.melodies import NO_KEY, Melodies
from melograph.features.views.shape import WIDEST_SKIP, WIDEST_STEP
from melograph.features.views.view import NO_NOTE, Anchor
from melograph.prediction.experts import Expert, expectation_of
from melograph.prediction.facts import FACTS, MODE, situations
from melograph.prediction.naming_kernel import CENTRE, FIRST_ANCHOR, TONIC, ZERO, Panel, Setting
from melograph.prediction.tree import Text
from melograph.theory.profiles import LOG_LIKELIHOOD

_NAMED_REFERENCES = {"zero": ZERO, "tonic": TONIC, "centre": CENTRE}


class Encoded(NamedTuple):
    """Melodies for the kernels, which fill in the `text` as they go. `pitch` is a copy, for a generator to write."""

    text: Text
    setting: Setting
    pitch: Array


def _anchors_by_view(experts: Sequence[Expert]) -> dict[str, Anchor]:
    """The anchors that these experts need, in the order of the columns of `Setting.anchors`."""
    references = {expert.view: expectation_of(expert.view).reference for expert in experts}
    return {view: reference for view, reference in references.items() if callable(reference)}


def panel_of(experts: Sequence[Expert]) -> Panel:
    """A row of numbers for each expert, in the columns that `naming_kernel` lists."""
    views = [expert.view for expert in experts]
    anchored = list(_anchors_by_view(experts))
    rows = []
    for expert in experts:
        reference = expectation_of(expert.view).reference
        kind = (
            FIRST_ANCHOR + anchored.index(expert.view)
            if callable(reference)
            else _NAMED_REFERENCES[reference]
        )
        # All experts on one view have the same symbols, so the first of them serves.
        remembered = [views.index(view) for view in expert.remembers or (expert.view,)]
        by_mode = MODE in expert.given
        rows.append((kind, by_mode, remembered[0], remembered[-1], expert.coarse, expert.long, expert.short))
    return Panel(np.array(rows, np.int64), LOG_LIKELIHOOD, WIDEST_STEP, WIDEST_SKIP)


def encode(melodies: Melodies, experts: Sequence[Expert], given: Given) -> Encoded:
    """With `given="pitch"`, the setting depends on nothing but each note's place in line."""
    pitch = melodies.notes["pitch"]
    # Anchors and facts are shown no pitches, so none can give away a note that is yet to be predicted.
    unpitched = Melodies(melodies.ids, melodies.notes.replace(pitch=np.zeros_like(pitch)))
    setting = Setting(
        anchors=_anchor_rows(unpitched, experts),
        conditions=_fact_numbers(unpitched, [expert.given for expert in experts]),
        companions=_fact_numbers(unpitched, [expert.beside for expert in experts]),
        situation=situations(unpitched, given),
        key=melodies.notes["key"].copy() if given == "all" else np.full(len(pitch), NO_KEY),
    )
    shape = setting.conditions.shape
    text = Text(
        condition=np.zeros(shape, np.int32),
        symbol=np.zeros(shape, np.int16),
        token=np.zeros(shape, np.int32),
        position=unpitched.position,
    )
    return Encoded(text, setting, pitch.copy())


def _anchor_rows(melodies: Melodies, experts: Sequence[Expert]) -> Array:
    """Shape (notes, anchors). An anchor that is not an earlier note of the same melody is refused."""
    anchors = _anchors_by_view(experts)
    rows = np.arange(len(melodies.notes))
    first_rows = rows - melodies.position
    columns = np.empty((len(rows), len(anchors)), np.int32)
    for column, (view, anchor) in enumerate(anchors.items()):
        found = np.asarray(anchor(melodies))
        is_rows = found.shape == rows.shape and found.dtype.kind == "i"
        if not is_rows or not ((found == NO_NOTE) | ((first_rows <= found) & (found < rows))).all():
            raise MelographError(
                f"the anchor of the view {view!r} must give each note an earlier note of its melody, or NO_NOTE"
            )
        columns[:, column] = found
    return columns


def _fact_numbers(melodies: Melodies, facts_by_expert: list[tuple[str, ...]]) -> Array:
    """Shape (notes, experts): the same number for the same facts, whatever else is in the corpus."""
    numbers = np.zeros((len(melodies.notes), len(facts_by_expert)), np.int32)
    for expert, facts in enumerate(facts_by_expert):
        if facts:
            numbers[:, expert] = hashed(*(FACTS[name].values(melodies) for name in facts))
    return numbers
