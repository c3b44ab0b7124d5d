"""Predicting melodies with a model that has heard neither them nor their variants."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import MelographError
from melograph._util.seeds import seeds_for
from melograph._util.workers import thread_map, worker_count
from melograph.choices import OneMemory, Split
from melograph.corpus.order import id_order
from melograph.features.duplicates import duplicate_groups
from melograph.features.lines import Lines
from melograph.features.melodies import Melodies, melody_lines
from melograph.prediction.predictor import Prediction, Predictor, Twins
from melograph.stats.folds import assign_folds

# Each thread of a cross-validation counts the corpus for itself. Together they hold at most this many notes.
_MOST_NOTES_COUNTED = 400_000

# By the memory that was consulted, or None for both.
Predictions = dict[OneMemory | None, Prediction]


class Protocol(NamedTuple):
    """How melodies are predicted: the `memories` to consult in turn, and the rest as in `surprisal`."""

    split: Split
    memories: tuple[OneMemory | None, ...]
    distributions: bool
    seed: int
    jobs: int | None

    def predictions(
        self, models: list[Predictor], melodies: Melodies, pieces: Array, *, tune: bool
    ) -> tuple[Predictions, int]:
        """Of some melodies, by a model for each target. Also the number of pieces that had twins to leave out."""
        twins = models[0].counted(models[0].twins(melodies, pieces, self.split))
        if tune:
            _tune_without(models[0], twins, self.seed)
        predictions = {}
        for memory in self.memories:
            parts = [
                model.predict(
                    melodies, pieces, twins, distributions=self.gives_pitches(model, memory), memory=memory
                )
                for model in models
            ]
            predictions[memory] = Prediction.joined(parts)
        return predictions, melodies.ids[list(twins)].n_unique()

    def gives_pitches(self, model: Predictor, memory: OneMemory | None) -> bool:
        """Whether whole distributions are wanted of this model and memory."""
        return self.distributions and memory is None and "pitch" in model.targets

    def cross_validated(
        self, learn: Callable[[Melodies], list[Predictor]], as_given: Melodies, their_folds: Array
    ) -> tuple[Predictions, int]:
        """As `predictions`, of each fold from the others."""
        order = id_order(as_given.ids)
        melodies = as_given[order]
        tested = [np.flatnonzero(their_folds[order] == fold) for fold in range(their_folds.max() + 1)]

        def predict_folds(folds: Array) -> list[tuple[Predictions, int]]:
            models = learn(melodies)
            results = []
            for fold in folds:
                with ExitStack() as held_out:
                    for model in models:
                        held_out.enter_context(model.without(tested[fold]))
                    results.append(self.predictions(models, melodies, tested[fold], tune=True))
            return results

        n_that_fit = max(_MOST_NOTES_COUNTED // len(melodies.notes), 1)
        workers = min(worker_count(self.jobs), len(tested), n_that_fit)
        shares = np.array_split(np.arange(len(tested)), workers)
        results = [result for share in thread_map(predict_folds, shares, workers) for result in share]

        wholes = {}
        for memory, first in results[0][0].items():
            wholes[memory] = Prediction.blank(
                len(melodies.notes), tuple(first.probability), first.pitches is not None
            )
            for pieces, (predictions, _) in zip(tested, results, strict=True):
                wholes[memory].put(as_given.rows(order[pieces]), predictions[memory])
        return wholes, sum(n_left_out for _, n_left_out in results)


def _tune_without(model: Predictor, twins: Twins, seed: int) -> None:
    """So that not even the weights have seen a melody that is to be predicted."""
    every_twin = sorted({twin for same in twins.values() for twin in same})
    if model.has_weights_to_tune:
        with model.without(np.array(every_twin, int)):
            model.tune(seed)


def dealt(heard: Lines, melodies: Melodies, folds: int, split: Split, seed: int) -> Array:
    """The fold of each melody. The lines of a piece share one."""
    turns, piece_of_melody = np.unique(seeds_for(seed, melodies.ids, "folds"), return_inverse=True)
    if folds > len(turns):
        raise MelographError(f"{folds} folds need as many pieces, and there are {len(turns)}; use `train`")
    groups = np.arange(len(turns))
    if split == "grouped":
        groups[piece_of_melody] = duplicate_groups(melody_lines(heard.corpus))[heard.owners[heard.new_line]]
    if folds > (n_groups := len(np.unique(groups))):
        raise MelographError(
            f"{folds} folds need as many unrelated works or tunes, and there are {n_groups}; use `train` or `split=random`"
        )
    fold_of_melody: Array = assign_folds(turns, folds, groups=groups)[piece_of_melody]
    return fold_of_melody
