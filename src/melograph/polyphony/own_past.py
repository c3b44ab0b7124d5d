"""What a voice's own past says of its next move. Each move is predicted before it is counted, so nothing is biased low."""

from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.jit import helper, kernel
from melograph.polyphony.ensemble import WIDEST, Ensemble, scale_steps

_N_MOVES = 2 * WIDEST + 1
# Pitches are kept with a margin on either side, so that every move from every pitch has a cell.
_N_HEIGHTS = 128 + 2 * WIDEST
# The guesses that are mixed: from the moves so far; from those after the last move; from the pitches so far; from
# the moves from this pitch; and from the moves so far, kept to the pitch classes so far.
_MOVES, _AFTER_MOVE, _PITCHES, _FROM_PITCH, _IN_KEY = range(5)
_N_GUESSES = 5
# Each guess starts from a simpler one, which counts as so many notes.
_PRIOR_NOTES = 4.0
# Before any note, a move is half as likely for every so many semitones.
_HALVING_SEMITONES = 3
# At each note this share of the trust is dealt out again, so that the best guess may change through the piece.
_RESHARED = 0.002
# A passage is taken to be coming back once so many moves agree. How far to trust that is learned, by its length.
_MOVES_TO_RECALL = 3
_RECALL_CLASSES = 5


class OwnPast(NamedTuple):
    """For each note, the chance that its voice's past gave to its `move`, and to any move of as many `steps`.

    `is_repeat` marks the moves that go on with a passage which the voice has had before.
    """

    move: Array
    steps: Array
    is_repeat: Array


def own_past(ensemble: Ensemble) -> OwnPast:
    """Predict every voice from itself. A first note has the chance 1."""
    n_notes = len(ensemble.notes.move)
    found = OwnPast(np.ones(n_notes), np.ones(n_notes), np.zeros(n_notes, bool))
    moves = np.arange(-WIDEST, WIDEST + 1)
    first_guess = 0.5 ** (np.abs(moves) / _HALVING_SEMITONES)
    notes = ensemble.notes
    _predict(
        notes.pitch,
        notes.move + WIDEST,
        ensemble.voice_offsets,
        first_guess / first_guess.sum(),
        scale_steps(moves),
        found,
    )
    return found


@helper
def _blend(counts: Array, prior: Array, out: Array) -> None:
    """The shares of some counts, drawn toward a prior."""
    total = _PRIOR_NOTES
    for move in range(_N_MOVES):
        total += counts[move]
    for move in range(_N_MOVES):
        out[move] = (counts[move] + _PRIOR_NOTES * prior[move]) / total


@helper
def _keep_to_key(guess: Array, of_classes: Array, pitch: int, out: Array) -> None:
    """A guess that favours the pitch classes that have been heard, however often."""
    total = 0.0
    for move in range(_N_MOVES):
        heard = of_classes[(pitch + move) % 12]  # `WIDEST` is whole octaves
        out[move] = guess[move] * (heard + 0.2) / (heard + 2)
        total += out[move]
    for move in range(_N_MOVES):
        out[move] /= total


@kernel
def _predict(
    pitch: Array, move: Array, offsets: Array, first_guess: Array, steps: Array, out: OwnPast
) -> None:
    """`move` counts from 0 for the widest fall."""
    # For each run of moves, the note after its latest occurrence. Those of earlier voices are too early to count.
    after_run = np.zeros(_N_MOVES**_MOVES_TO_RECALL, np.int64)
    guesses = np.empty((_N_GUESSES, _N_MOVES))
    for voice in range(len(offsets) - 1):
        start = offsets[voice]
        of_moves = np.zeros(_N_MOVES)
        after_move = np.zeros((_N_MOVES + 1, _N_MOVES), np.float32)
        of_pitches = np.zeros(_N_HEIGHTS)
        from_pitch = np.zeros((128, _N_MOVES), np.float32)
        of_classes = np.zeros(12)
        trust = np.full(_N_GUESSES, 1 / _N_GUESSES)
        # How often a recalled move was right, and was tried. Longer recalls start out more trusted.
        right = 0.3 + 0.6 * np.arange(_RECALL_CLASSES)
        tried = np.full(_RECALL_CLASSES, 3.0)
        recalled = 0
        n_recalled = 0
        run = 0

        for note in range(start + 1, offsets[voice + 1]):
            last = pitch[note - 1]
            last_move = move[note - 1] if note > start + 1 else _N_MOVES
            of_pitches[last + WIDEST] += 1
            of_classes[last % 12] += 1
            _blend(of_moves, first_guess, guesses[_MOVES])
            _blend(after_move[last_move], guesses[_MOVES], guesses[_AFTER_MOVE])
            _blend(of_pitches[last:], guesses[_MOVES], guesses[_PITCHES])
            _keep_to_key(guesses[_AFTER_MOVE], of_classes, last, guesses[_IN_KEY])
            _blend(from_pitch[last], guesses[_IN_KEY], guesses[_FROM_PITCH])

            came = move[note]
            chance = 0.0
            chance_of_steps = 0.0
            for guess in range(_N_GUESSES):
                chance += trust[guess] * guesses[guess, came]
                for other in range(max(came - 1, 0), min(came + 2, _N_MOVES)):
                    chance_of_steps += trust[guess] * guesses[guess, other] * (steps[other] == steps[came])
            for guess in range(_N_GUESSES):
                trust[guess] = (1 - _RESHARED) * trust[guess] * guesses[
                    guess, came
                ] / chance + _RESHARED / _N_GUESSES

            if recalled:
                length = min(n_recalled // 2, _RECALL_CLASSES - 1)
                weight = right[length] / tried[length]
                recall = weight * (move[recalled] == came)
                chance = (1 - weight) * chance + recall
                chance_of_steps = (1 - weight) * chance_of_steps + weight * (
                    steps[move[recalled]] == steps[came]
                )
                right[length] += recall / chance
                tried[length] += 1
                recalled = recalled + 1 if recall else 0
                out.is_repeat[note] = recalled > 0
                n_recalled += 1
            out.move[note] = chance
            out.steps[note] = chance_of_steps

            of_moves[came] += 1
            after_move[last_move, came] += 1
            from_pitch[last, came] += 1
            run = (run * _N_MOVES + came) % len(after_run)
            if note >= start + _MOVES_TO_RECALL:
                if not recalled and after_run[run] > start + _MOVES_TO_RECALL:
                    recalled = after_run[run]
                    n_recalled = 0
                after_run[run] = note + 1
