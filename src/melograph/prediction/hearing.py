"""What a mixture remembers of the piece so far, compiled."""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper
from melograph.prediction.naming_kernel import (
    SHORT_ORDER,
    Listener,
    Panel,
    Setting,
    new_listener,
    observe,
    prepare,
)
from melograph.prediction.tree import ONCE, Text, Tree, clear, count_note, new_tree

N_PITCHES = 128
# Saved and shipped weights of both mixtures were learned with the next three values.
# A context escapes with this weight for each symbol it has seen. PPM's escape C has 1.
ESCAPE_A_SYMBOL = 1.5
# Before any counts, a symbol is one of 12 degrees, or of about 40 pitches or intervals in real use.
DEGREE_CHANCE = 1 / 12
PITCH_CHANCE = 1 / 40


class Hearing(NamedTuple):
    """All that is remembered of the piece so far: its `tree`, and the row at which each pitch was `last_heard`."""

    tree: Tree
    listener: Listener
    last_heard: Array


def new_hearing(panel: Panel, longest: int) -> Hearing:
    """Room to hear pieces of up to `longest` notes, one after another."""
    n_levels = int((panel.experts[:, SHORT_ORDER] + 1).sum())
    # At each level a note can make its own node, and move a leaf.
    tree = new_tree(2 * longest * n_levels)
    return Hearing(tree, new_listener(len(panel.experts)), np.full(N_PITCHES, -1))


@helper
def hear_up_to(
    text: Text, setting: Setting, panel: Panel, pitch: Array, row: int, hearing: Hearing, path: Array
) -> None:
    """Take in the note before this one. Only now is its pitch needed, so a generator can choose it between calls."""
    if text.position[row] == 0:
        clear(hearing.tree)
    else:
        hearing.last_heard[pitch[row - 1]] = row - 1
        observe(text, setting, panel, pitch[row - 1], row - 1, hearing.listener)
        for expert in range(len(panel.experts)):
            order = panel.experts[expert, SHORT_ORDER]
            if order >= 0:
                count_note(hearing.tree, text, row - 1, expert, order, ONCE, path)
    prepare(text, setting, panel, pitch, row, hearing.listener)
