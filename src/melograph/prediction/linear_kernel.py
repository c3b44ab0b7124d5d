"""The linear mixture's prediction and learning, compiled.

Each level of each tree offers its evidence for the symbols it has seen: the log of how much it raises their
interpolated probability. A softmax over all 128 pitches sums that evidence, with weights that depend on the tree, the
level, how much it has seen and where the note stands.

Saved and shipped weights were learned with these very constants, so a change to one needs a new model format.
"""

from collections.abc import Callable
from math import exp, log, sqrt
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.prediction.callees import digest_of
from melograph.prediction.hearing import (
    DEGREE_CHANCE,
    ESCAPE_A_SYMBOL,
    N_PITCHES,
    PITCH_CHANCE,
    Hearing,
    hear_up_to,
)
from melograph.prediction.naming_kernel import (
    LONG_ORDER,
    REFERENCE,
    SHORT_ORDER,
    TONIC,
    USUAL_PITCH,
    Panel,
    Setting,
)
from melograph.prediction.tree import (
    ALL,
    DEEPEST,
    FIRST_ENTRY,
    NEXT_ENTRY,
    NOVEL,
    SYMBOL,
    Text,
    Tree,
    find_contexts,
)

# Evidence goes to a slot: a pitch, or after those a pitch class.
_N_SLOTS = N_PITCHES + 12

# The weights begin with those of the *habits*, which need no counts: one that stays 0, for groups that need fewer
# than three; one for each leap of up to two octaves; and one for each doubling of the notes since a pitch was heard.
_NO_WEIGHT = 0
_WIDEST_LEAP = 24
_N_LEAPS = 2 * _WIDEST_LEAP + 1
_N_AGES = 10
_FIRST_LEAP = 1
FIRST_AGE = _FIRST_LEAP + _N_LEAPS
HABIT_WEIGHTS = FIRST_AGE + _N_AGES

# Then come those of each expert's long tree and short tree. A tree has *gates*, for each level, each class of count
# and four cases; a weight for each level; and two for each situation, of the root and of the levels below it.
N_SITUATIONS = 8
_N_LEVELS = 8  # deeper ones share the last
_N_COUNT_CLASSES = 5
_N_GATES = _N_LEVELS * _N_COUNT_CLASSES * 4
_TREE_WEIGHTS = _N_GATES + _N_LEVELS + 2 * N_SITUATIONS
EXPERT_WEIGHTS = 2 * _TREE_WEIGHTS

# The columns of `Evidence.groups`: three weights, which add, and the group's first place in `slots` and `values`.
_N_GROUP_WEIGHTS = 3
_START = 3

# No pitch is less likely than the best by more than this, in nats, so that every surprisal is finite.
_LEAST_LOG_ODDS = -25.0
# A weight's steps are AdaGrad's, at a rate of 0.02. Inertia is scaled by one over its square.
_INERTIA_SCALE = 2500
# Most groups have a gradient below this, and passing over them saves much of the time.
_LEAST_GRADIENT = 1e-3


class Evidence(NamedTuple):
    """For one note, groups of (slot, value) that share their weights. A last row of `groups` marks their end."""

    groups: Array
    slots: Array
    values: Array


@helper
def _add_habits(evidence: Evidence, pitch: Array, row: int, position: int, last_heard: Array) -> int:
    """Begin the evidence with a group for each pitch in reach: its leap, and how lately it was heard. Count them."""
    groups = evidence.groups
    last = pitch[row - 1] if position else USUAL_PITCH
    n_groups = 0
    for candidate in range(max(last - _WIDEST_LEAP, 0), min(last + _WIDEST_LEAP + 1, N_PITCHES)):
        age = row - last_heard[candidate]
        doublings = 0
        while age >> doublings > 1 and doublings < _N_AGES - 1:
            doublings += 1

        groups[n_groups, 0] = _FIRST_LEAP + _WIDEST_LEAP + candidate - last if position else _NO_WEIGHT
        groups[n_groups, 1] = FIRST_AGE + doublings if 0 < age <= position else _NO_WEIGHT
        groups[n_groups, 2] = _NO_WEIGHT
        groups[n_groups, _START] = n_groups
        evidence.slots[n_groups] = candidate
        evidence.values[n_groups] = 1.0
        n_groups += 1
    groups[n_groups, _START] = n_groups
    return n_groups


@helper
def _gate(level: int, count: int, is_certain: bool, is_longest: bool) -> int:
    """Which of a tree's gates a context has. Counts are classed as 1, 2, up to 6, up to 40, and more."""
    count_class = (count > 1) + (count > 2) + (count > 6) + (count > 40)
    return (level * _N_COUNT_CLASSES + count_class) * 4 + 2 * is_certain + is_longest


@helper
def _add_contexts(
    evidence: Evidence,
    n_groups: int,
    tree: Tree,
    path: Array,
    n_contexts: int,
    is_degree: bool,
    reference: int,
    first_weight: int,
    situation: int,
    chance: Array,
) -> int:
    """Add a group for each context in `path`, and return the new number of groups.

    `chance` is scratch space, for each symbol's probability after the contexts so far.
    """
    groups = evidence.groups
    entries = tree.entries
    first_chance = DEGREE_CHANCE if is_degree else PITCH_CHANCE
    for level in range(n_contexts):
        is_longest = level == n_contexts - 1
        column = ALL if is_longest else NOVEL
        total = 0
        count = 0
        types = 0
        entry = tree.nodes[path[level], FIRST_ENTRY]
        while entry:
            total += entries[entry, column]
            count += entries[entry, ALL]
            types += entries[entry, ALL] > 0
            entry = entries[entry, NEXT_ENTRY]

        escape = ESCAPE_A_SYMBOL * types
        place = groups[n_groups, _START]
        entry = tree.nodes[path[level], FIRST_ENTRY]
        while entry:
            if entries[entry, ALL]:
                cell = entries[entry, SYMBOL] + N_PITCHES
                inherited = escape * (chance[cell] if level else first_chance)
                chance[cell] = (entries[entry, column] + inherited) / (total + escape)
                pitch = entries[entry, SYMBOL] + reference
                if is_degree or 0 <= pitch < N_PITCHES:
                    evidence.slots[place] = N_PITCHES + pitch % 12 if is_degree else pitch
                    evidence.values[place] = log(np.float32(1 + entries[entry, column] / inherited))
                    place += 1
            entry = entries[entry, NEXT_ENTRY]

        rung = min(level, _N_LEVELS - 1)
        groups[n_groups, 0] = first_weight + _gate(rung, count, types == 1, is_longest)
        groups[n_groups, 1] = first_weight + _N_GATES + rung
        groups[n_groups, 2] = first_weight + _N_GATES + _N_LEVELS + 2 * situation + (level > 0)
        n_groups += 1
        groups[n_groups, _START] = place
    return n_groups


@helper
def _softmax(evidence: Evidence, n_groups: int, weights: Array, out: Array) -> None:
    """Weigh the evidence, and leave each pitch's probability in its slot of `out`."""
    groups = evidence.groups
    for slot in range(_N_SLOTS):
        out[slot] = 0.0
    for group in range(n_groups):
        weight = weights[groups[group, 0]] + weights[groups[group, 1]] + weights[groups[group, 2]]
        for place in range(groups[group, _START], groups[group + 1, _START]):
            out[evidence.slots[place]] += weight * evidence.values[place]

    best = -np.inf
    for pitch in range(N_PITCHES):
        out[pitch] += out[N_PITCHES + pitch % 12]
        best = max(best, out[pitch])
    total = 0.0
    for pitch in range(N_PITCHES):
        out[pitch] = exp(np.float32(max(out[pitch] - best, _LEAST_LOG_ODDS)))
        total += out[pitch]
    for pitch in range(N_PITCHES):
        out[pitch] /= total


@helper
def _learn(
    evidence: Evidence, n_groups: int, weights: Array, inertia: Array, error: Array, came: int
) -> None:
    """One AdaGrad step toward the pitch that `came`. `error` arrives as the probabilities, and is used up."""
    groups = evidence.groups
    error[came] -= 1
    for slot in range(N_PITCHES, _N_SLOTS):
        error[slot] = 0.0
    for pitch in range(N_PITCHES):
        error[N_PITCHES + pitch % 12] += error[pitch]

    for group in range(n_groups):
        gradient = 0.0
        for place in range(groups[group, _START], groups[group + 1, _START]):
            gradient += evidence.values[place] * error[evidence.slots[place]]
        if abs(gradient) > _LEAST_GRADIENT:
            for column in range(_N_GROUP_WEIGHTS):
                weight = groups[group, column]
                inertia[weight] += _INERTIA_SCALE * gradient * gradient
                weights[weight] -= gradient / sqrt(inertia[weight])
    weights[_NO_WEIGHT] = 0.0


@helper
def _most_groups(experts: Array) -> int:
    most = _N_LEAPS + 1
    for expert in range(len(experts)):
        most += experts[expert, LONG_ORDER] + 1 + experts[expert, SHORT_ORDER] + 1
    return most


def _compiled(callees: str) -> Callable[..., None]:
    @kernel
    def walk(
        corpus_tree: Tree,
        learned: Text,
        panel: Panel,
        weights: Array,
        text: Text,
        setting: Setting,
        pitch: Array,
        rows: Array,
        hearing: Hearing,
        inertia: Array,
        out: Array,
    ) -> None:
        """Predict rows of `text` in order, from a piece's start or on from where `hearing` left off.

        With any `inertia`, learn the weights. Otherwise fill a row of `out` for each note.
        """
        _ = callees  # see callees.py
        experts = panel.experts
        path = np.empty(DEEPEST + 1, np.int64)
        chance = np.empty(2 * N_PITCHES)
        probability = np.empty(_N_SLOTS)
        most_groups = _most_groups(experts)
        evidence = Evidence(
            np.empty((most_groups, _START + 1), np.int64),
            np.empty(N_PITCHES * most_groups, np.uint8),
            np.empty(N_PITCHES * most_groups, np.float32),
        )
        for place, row in enumerate(rows):
            hear_up_to(text, setting, panel, pitch, row, hearing, path)
            n_groups = _add_habits(evidence, pitch, row, text.position[row], hearing.last_heard)
            for expert in range(len(experts)):
                for is_short in range(2):
                    order = experts[expert, SHORT_ORDER if is_short else LONG_ORDER]
                    if order < 0:
                        continue
                    tree = hearing.tree if is_short else corpus_tree
                    counted = text if is_short else learned
                    n_groups = _add_contexts(
                        evidence,
                        n_groups,
                        tree,
                        path,
                        find_contexts(tree, counted, text, row, expert, order, path),
                        experts[expert, REFERENCE] == TONIC,
                        hearing.listener.references[expert],
                        HABIT_WEIGHTS + expert * EXPERT_WEIGHTS + is_short * _TREE_WEIGHTS,
                        setting.situation[row],
                        chance,
                    )

            _softmax(evidence, n_groups, weights, probability)
            if len(inertia):
                _learn(evidence, n_groups, weights, inertia, probability, pitch[row])
            else:
                for candidate in range(N_PITCHES):
                    out[place, candidate] = probability[candidate]

    return walk


walk = _compiled(digest_of("tree.py", "naming_kernel.py", "hearing.py"))
