"""What the network is told of each note to come, compiled.

The experts' counts propose a few *candidates*, and one last candidate stands for all other pitches. Each has *shares*,
such as its probability under each tree, and *tones*, such as its interval from an earlier note. The note as a whole has
*facts* and *gauges*. Saved and shipped weights rest on this very layout, so a change to it needs a new model format.
"""

from collections.abc import Callable
from math import log, sqrt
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
from melograph.prediction.naming_kernel import LONG_ORDER, SHORT_ORDER, USUAL_PITCH, Panel, Setting, best_key
from melograph.prediction.returns import N_LAGS, N_SIGNS, Pulse, new_memory, write_signs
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

N_CANDIDATES = 16
OTHERS = N_CANDIDATES - 1
# Each tone and each fact has so many values.
N_VALUES = 48
N_TONES = 10
N_PITCH_FACTS = 6
# Beside two shares for each tree: the proposal; how much the pitch has been used, its class, its class lately, and
# the classes a semitone above and below.
N_OWN_SHARES = 6
# For each tree: the length of its longest context, how often that was seen, and how well it has lately predicted.
N_GAUGES = 3

# A tree's first share comes from so many of its shortest contexts, and its second from all.
_SHALLOW = 2
# A proposal falls with the distance from the last note, but stays above 0.
_NEARNESS = (0.1 * 0.8 ** np.abs(np.arange(-N_PITCHES, N_PITCHES)) + 1e-5).astype(np.float32)
_OUTWARD = np.array(sorted(range(-N_PITCHES // 2, N_PITCHES // 2), key=abs))
# The rows of `Memory.usage`, and what share of each is kept from note to note.
_OF_PITCH, _OF_CLASS, _OF_CLASS_LATELY = range(3)
_KEPT_USAGE = (0.98, 0.98, 0.85)
_KEPT_SUCCESS = 0.93
# The columns of `Briefing.trees`.
_EXPERT, _IS_SHORT, _IS_DEGREE = range(3)


class Evidence(NamedTuple):
    """For some notes, in float32 or int16.

    Attributes
    ----------
    proposal : array, shape (notes, 128)
        How the last candidate's probability is shared out. It is 0 for the other candidates.
    candidates : array, shape (notes, candidates)
    shares, tones : arrays, shapes (notes, candidates, shares) and (notes, candidates, tones)
    facts, gauges : arrays, shapes (notes, facts) and (notes, gauges)
    signs : array, shape (notes, lags, signs)
        As in `returns.py`.
    moves : array, shape (notes, lags, 2)
        The pitch at each lag, and that to which the same interval would lead.
    n_lags : array, shape (notes,)
    """

    proposal: Array
    candidates: Array
    shares: Array
    tones: Array
    facts: Array
    gauges: Array
    signs: Array
    moves: Array
    n_lags: Array

    @classmethod
    def blank(cls, n_notes: int, n_trees: int, n_rhythm_facts: int) -> "Evidence":
        """Room for so many notes."""
        return cls(
            proposal=np.zeros((n_notes, N_PITCHES), np.float32),
            candidates=np.zeros((n_notes, N_CANDIDATES), np.int16),
            shares=np.zeros((n_notes, N_CANDIDATES, N_OWN_SHARES + 2 * n_trees), np.float32),
            tones=np.zeros((n_notes, N_CANDIDATES, N_TONES), np.int16),
            facts=np.zeros((n_notes, N_PITCH_FACTS + n_rhythm_facts), np.int16),
            gauges=np.zeros((n_notes, N_GAUGES * n_trees), np.float32),
            signs=np.zeros((n_notes, N_LAGS, N_SIGNS), np.float32),
            moves=np.zeros((n_notes, N_LAGS, 2), np.int16),
            n_lags=np.zeros(n_notes, np.int16),
        )


class Memory(NamedTuple):
    """What is carried from note to note beside the `Hearing`.

    Attributes
    ----------
    returns : array
        As in `returns.py`.
    usage : array, shape (3, 128)
    compass : array of int, shape (2,)
        The lowest and highest pitch so far.
    chances : array, shape (trees, 2, 128)
        What each tree last predicted, from its shortest contexts and from all. A tree of degrees fills only 12.
    success : array, shape (trees,)
        A running mean of the root of the chance that each gave to what came.
    """

    returns: Array
    usage: Array
    compass: Array
    chances: Array
    success: Array

    @classmethod
    def blank(cls, n_trees: int) -> "Memory":
        """Before any note."""
        return cls(
            returns=new_memory(),
            usage=np.zeros((len(_KEPT_USAGE), N_PITCHES), np.float32),
            compass=np.zeros(2, np.int64),
            chances=np.zeros((n_trees, 2, N_PITCHES), np.float32),
            success=np.zeros(n_trees, np.float32),
        )


class Briefing(NamedTuple):
    """What is known beforehand. `facts` has shape (notes, rhythm facts); `trees` has a row for each."""

    pulse: Pulse
    facts: Array
    trees: Array
    hears_corpus: bool
    hears_piece: bool


@helper
def _take_in(memory: Memory, trees: Array, last: int, position: int, hears_piece: bool) -> None:
    """Update the memory with the `last` pitch, or at a first note, empty it."""
    for tree in range(len(memory.success)):
        chance = memory.chances[tree, 1, last % 12 if trees[tree, _IS_DEGREE] else last]
        lately = _KEPT_SUCCESS * memory.success[tree] + (1 - _KEPT_SUCCESS) * sqrt(chance)
        memory.success[tree] = lately if position and hears_piece else 0
    for kind in range(len(_KEPT_USAGE)):
        kept = np.float32(_KEPT_USAGE[kind] if position else 0)
        for pitch in range(N_PITCHES):
            # Numbers that fade toward 0 become very slow to compute with.
            memory.usage[kind, pitch] = max(kept * memory.usage[kind, pitch], np.float32(1e-9))
        if position and hears_piece:
            memory.usage[kind, last if kind == _OF_PITCH else last % 12] += 1 - kept
    memory.compass[0] = min(memory.compass[0], last) if position > 1 else last
    memory.compass[1] = max(memory.compass[1], last) if position > 1 else last


@helper
def _predict(
    tree: Tree, path: Array, n_contexts: int, is_degree: bool, reference: int, chances: Array
) -> int:
    """Fill both rows of `chances` by interpolating a tree's contexts. Return how often the longest was seen."""
    entries = tree.entries
    shallow = chances[0]
    deep = chances[1]
    n_slots = 12 if is_degree else N_PITCHES
    for slot in range(n_slots):
        shallow[slot] = 0
        deep[slot] = 0
    # From the longest context down, each passes on what escapes it.
    n_seen = 0
    escaped = 1.0
    escaped_deep = 1.0
    for level in range(n_contexts - 1, -1, -1):
        if level == _SHALLOW - 1:
            escaped_deep = escaped
            escaped = 1.0
        column = ALL if level == n_contexts - 1 else NOVEL
        total = 0
        types = 0
        entry = np.uint32(tree.nodes[path[level], FIRST_ENTRY])
        while entry:
            total += entries[entry, column]
            types += entries[entry, ALL] > 0
            entry = np.uint32(entries[entry, NEXT_ENTRY])
        n_seen = total if column == ALL else n_seen

        weight = escaped / (total + ESCAPE_A_SYMBOL * types)
        entry = np.uint32(tree.nodes[path[level], FIRST_ENTRY])
        while entry:
            slot = entries[entry, SYMBOL] + reference
            if is_degree or 0 <= slot < N_PITCHES:
                chances[int(level >= _SHALLOW), slot % 12 if is_degree else slot] += (
                    weight * entries[entry, column]
                )
            entry = np.uint32(entries[entry, NEXT_ENTRY])
        escaped = weight * ESCAPE_A_SYMBOL * types

    unseen = np.float32(escaped * (DEGREE_CHANCE if is_degree else PITCH_CHANCE))
    for slot in range(n_slots):
        shallow[slot] += unseen
        deep[slot] += np.float32(escaped_deep) * shallow[slot]
    return n_seen


@helper
def _choose(proposal: Array, last: int, of_class: Array, candidates: Array, shares: Array) -> None:
    """Take the likeliest pitches out of the proposal, with their share of it.

    The rest are weighed by a factor `of_class`, and left to sum to 1.
    """
    n_chosen = 0
    total = np.float32(0)
    # Outward from the last pitch, so that most of the likeliest come first and few are displaced.
    for step in _OUTWARD:
        pitch = (last + step) % N_PITCHES
        chance = proposal[pitch]
        total += chance
        if n_chosen < OTHERS or chance > proposal[candidates[OTHERS - 1]]:
            place = min(n_chosen, OTHERS - 1)
            while place and proposal[candidates[place - 1]] < chance:
                candidates[place] = candidates[place - 1]
                place -= 1
            candidates[place] = pitch
            n_chosen += 1
    for place in range(OTHERS):
        shares[place, 0] = proposal[candidates[place]] / total
        proposal[candidates[place]] = 0
    rest = np.float32(0)
    weighed = np.float32(0)
    for pitch in range(N_PITCHES):
        rest += proposal[pitch]
        proposal[pitch] *= of_class[pitch % 12]
        weighed += proposal[pitch]
    shares[OTHERS, 0] = rest / total
    for pitch in range(N_PITCHES):
        proposal[pitch] /= weighed


@helper
def _near(semitones: int) -> int:
    """An interval as a value from 1. Wider ones than there are values share the last."""
    return min(max(semitones + N_VALUES // 2, 1), N_VALUES - 1)


@helper
def _age(row: int, heard_at: int, position: int) -> int:
    """0 if it has not been heard in this melody, and else a value that grows ever more slowly with the notes since."""
    age = row - heard_at
    return int(2 * sqrt(min(age, 100))) if 0 < age <= position else 0


@helper
def _write_tones(
    tones: Array, candidate: int, pitch: Array, row: int, position: int, key: int, compass: Array, age: int
) -> None:
    for back in range(1, 5):
        tones[back - 1] = _near(candidate - pitch[row - back]) if back <= position else 0
    tones[4] = _near(candidate - pitch[row - position]) if position else 0
    tones[5] = _near(candidate - compass[0]) if position else 0
    tones[6] = _near(candidate - compass[1]) if position else 0
    tones[7] = 1 + key // 12 * 12 + (candidate - key) % 12
    tones[8] = age
    # Where the tonic lies in the octave under the highest note tells an authentic melody from a plagal one.
    tones[9] = _near(candidate - compass[1] + (compass[1] - key) % 12) if position else 0


@helper
def _write_facts(
    facts: Array, pitch: Array, row: int, position: int, key: int, case: int, compass: Array
) -> None:
    facts[0] = case
    facts[1] = min(position, 8) + int(sqrt(min(position, 400)))
    facts[2] = _near(pitch[row - 1] - pitch[row - 2]) if position > 1 else 0
    facts[3] = _near(pitch[row - 2] - pitch[row - 3]) if position > 2 else 0
    facts[4] = 1 + key // 12 * 12 + (pitch[row - 1] - key) % 12 if position else 0
    facts[5] = min(compass[1] - compass[0], N_VALUES - 1)


@helper
def _write_shares(shares: Array, candidate: int, memory: Memory, trees: Array) -> None:
    pitch_class = candidate % 12
    shares[1] = memory.usage[_OF_PITCH, candidate]
    shares[2] = memory.usage[_OF_CLASS, pitch_class]
    shares[3] = memory.usage[_OF_CLASS_LATELY, pitch_class]
    shares[4] = memory.usage[_OF_CLASS, (candidate + 1) % 12]
    shares[5] = memory.usage[_OF_CLASS, (candidate + 11) % 12]
    for tree in range(len(memory.chances)):
        slot = np.uint64(pitch_class if trees[tree, _IS_DEGREE] else candidate)
        shares[N_OWN_SHARES + 2 * tree] = memory.chances[tree, 0, slot]
        shares[N_OWN_SHARES + 2 * tree + 1] = memory.chances[tree, 1, slot]


def _compiled(callees: str) -> Callable[..., None]:
    @kernel
    def gather(
        corpus_tree: Tree,
        learned: Text,
        panel: Panel,
        text: Text,
        setting: Setting,
        pitch: Array,
        briefing: Briefing,
        rows: Array,
        hearing: Hearing,
        memory: Memory,
        out: Evidence,
    ) -> None:
        """Fill `out` for rows of `text` in order, from a piece's start or on from where the hearing left off."""
        _ = callees  # see callees.py
        path = np.empty(DEEPEST + 1, np.int64)
        # The root of each pitch class's chance under the first tree of degrees, which the proposal otherwise ignores.
        of_class = np.ones(12, np.float32)
        first_of_degrees = briefing.trees[:, _IS_DEGREE].argmax()
        for note, row in enumerate(rows):
            position = text.position[row]
            last = pitch[row - 1] if position else USUAL_PITCH
            hear_up_to(text, setting, panel, pitch, row, hearing, path)
            _take_in(memory, briefing.trees, last, position, briefing.hears_piece)

            proposal = out.proposal[note]
            nearness = _NEARNESS[N_PITCHES - last :]
            for candidate in range(N_PITCHES):
                proposal[candidate] = nearness[candidate]
            for place in range(len(briefing.trees)):
                expert = briefing.trees[place, _EXPERT]
                is_short = briefing.trees[place, _IS_SHORT]
                tree = hearing.tree if is_short else corpus_tree
                order = panel.experts[expert, SHORT_ORDER if is_short else LONG_ORDER]
                n_contexts = 0
                if briefing.hears_piece if is_short else briefing.hears_corpus:
                    n_contexts = find_contexts(
                        tree, text if is_short else learned, text, row, expert, order, path
                    )
                is_degree = briefing.trees[place, _IS_DEGREE] > 0
                chances = memory.chances[place]
                n_seen = _predict(
                    tree, path, n_contexts, is_degree, hearing.listener.references[expert], chances
                )
                out.gauges[note, N_GAUGES * place] = sqrt(n_contexts) / 2
                out.gauges[note, N_GAUGES * place + 1] = log(np.float32(1 + n_seen)) / 4
                out.gauges[note, N_GAUGES * place + 2] = 2 * memory.success[place]
                if not is_degree:
                    least = min(chances[1, 0], chances[1, N_PITCHES - 1])
                    deep = chances[1]
                    for candidate in range(N_PITCHES):
                        proposal[candidate] += max(deep[candidate] - least, np.float32(0))
                elif place == first_of_degrees:
                    for pitch_class in range(12):
                        of_class[pitch_class] = sqrt(chances[1, pitch_class])
            _choose(proposal, last, of_class, out.candidates[note], out.shares[note])

            first = pitch[row - position] if position else 0
            key = best_key(hearing.listener.impressions, setting.key[row], first)
            for place in range(OTHERS):
                candidate = out.candidates[note, place] + 0
                age = _age(row, hearing.last_heard[candidate], position) if briefing.hears_piece else 0
                _write_shares(out.shares[note, place], candidate, memory, briefing.trees)
                _write_tones(
                    out.tones[note, place], candidate, pitch, row, position, key, memory.compass, age
                )
            case = 4 * (setting.key[row] >= 0) + 2 * briefing.hears_corpus + briefing.hears_piece
            _write_facts(out.facts[note], pitch, row, position, key, case, memory.compass)
            for fact in range(briefing.facts.shape[1]):
                out.facts[note, N_PITCH_FACTS + fact] = briefing.facts[row, fact]

            out.n_lags[note] = min(position, N_LAGS) if briefing.hears_piece else 0
            if briefing.hears_piece:
                write_signs(memory.returns, pitch, briefing.pulse, row, position, out.signs[note])
            for lag in range(out.n_lags[note]):
                other = row - 1 - lag
                move = pitch[other] - pitch[other - 1] if lag + 1 < position else 0
                out.moves[note, lag, 0] = pitch[other]
                out.moves[note, lag, 1] = min(max(last + move, 0), N_PITCHES - 1)

    return gather


gather = _compiled(digest_of("tree.py", "naming_kernel.py", "hearing.py", "returns.py"))
