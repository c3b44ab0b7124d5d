"""`AllVoices`: the predictor that hears the notes which began earlier in every voice."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from melograph._util.arrays import Array, distinct
from melograph._util.errors import UsageError
from melograph._util.seeds import generator
from melograph._util.workers import thread_map
from melograph.corpus import limits
from melograph.corpus.sounding import lowest_pitches, sounding_at
from melograph.corpus.timing import moments
from melograph.features.melodies import Melodies
from melograph.prediction.cues import IN_OTHER_VOICE, LONGEST_ECHO, Cues, cues_of
from melograph.prediction.hearing import N_PITCHES
from melograph.prediction.mixture import Mixture
from melograph.prediction.predictor import TINY, Prediction, Predictor, Wanted
from melograph.prediction.voice_network import Harmony, Network, fitted

# Networks that start from other weights err differently, and their mean is better than either.
_N_NETWORKS = 2
# Their share of the log-probabilities, and the training notes at which they have half of that.
_MOST_SAY = 0.9
_NOTES_FOR_HALF_A_SAY = 1500
# However rare canons are among the training pieces, a voice that has followed another for `LONGEST_ECHO` moves
# has this chance of going on.
_CANON_GOES_ON = 0.7
# The hidden layers of so many notes take 20 MB.
_NOTES_AT_ONCE = 2000


class AllVoices(Predictor):
    """The mixture that is given only a voice's own pitches, and networks that hear the rest.

    Parameters
    ----------
    training : Melodies
        The voices of each piece, from the top down.
    alone : Mixture, optional
        Of those melodies, given "pitch".
    networks : list of Network, optional
    is_fitted : array of bool, shape (melodies,), optional
        The melodies on which those were fitted.
    """

    name = Mixture.name
    targets = ("pitch",)
    given = "voices"
    has_weights_to_tune = True
    # Its voices are heard together, and so whole.
    longest_stretch = limits.NOTES
    # Threads for fitting; all cores by default.
    jobs: int | None = None

    def __init__(
        self,
        training: Melodies,
        alone: Mixture | None = None,
        networks: list[Network] | None = None,
        is_fitted: Array | None = None,
    ) -> None:
        super().__init__(training)
        self.alone = alone or Mixture(training, "pitch")
        self.networks = networks or []
        self.is_fitted = np.zeros(len(training), bool) if is_fitted is None else is_fitted

    @classmethod
    def restored(cls, alone: Mixture, arrays: dict[str, Array]) -> AllVoices:
        """From what `arrays` gave. Kernels check no bounds, so the shapes are checked here."""
        is_fitted = arrays["is_fitted"].astype(bool)
        networks = [
            Network(
                *(np.ascontiguousarray(arrays[f"{name}_{number}"], np.float32) for name in Network._fields)
            )
            for number in range(_N_NETWORKS * is_fitted.any())
        ]
        shapes = [weights.shape for weights in Network.starting(np.random.default_rng(0))]
        is_sound = all(
            weights.shape == shape and np.isfinite(weights).all()
            for network in networks
            for weights, shape in zip(network, shapes, strict=True)
        )
        if not is_sound or is_fitted.shape != (len(alone.training),):
            raise ValueError("its networks are inconsistent")
        return cls(alone.training, alone, networks, is_fitted)

    def __reduce__(self) -> tuple[Any, ...]:
        with self._turn:
            return AllVoices, (self.training, copy(self.alone), self.networks, self.is_fitted)

    def settings(self) -> dict[str, Any]:
        """What it is given, and the settings of its mixture."""
        return {"given": self.given, "alone": self.alone.settings()}

    def arrays(self) -> dict[str, Array]:
        """The weights of the networks, and the melodies that they were fitted on."""
        weights = {
            f"{name}_{number}": array
            for number, network in enumerate(self.networks)
            for name, array in network._asdict().items()
        }
        return weights | self.alone.arrays() | {"is_fitted": self.is_fitted}

    def tune(self, seed: int) -> None:
        """Fit the networks anew on the melodies that are counted."""
        with self._turn:
            self.is_fitted = self._is_counted.copy()
            notes = self.training.rows(np.flatnonzero(self.is_fitted))
            cues = cues_of(self.training)
            harmony = _harmony(self.training, cues.reference)

            def fit(number: int) -> Network:
                rng = generator(seed, str(number), "voices")
                return fitted(cues, self.training.notes["pitch"], harmony, notes, rng)

            # Threads only slow down matrices this small.
            with threadpool_limits(1):
                self.networks = thread_map(fit, range(_N_NETWORKS if len(notes) else 0), self.jobs)

    def _change(self, pieces: Array, change: int) -> None:
        self.alone._change(pieces, change)
        self.alone._is_counted[pieces] = change > 0

    def _ready_for(self, melodies: Melodies, wanted: Wanted) -> Callable[[Array], Prediction]:
        if wanted.memory is not None:
            raise UsageError("`given=voices` has no two memories to keep `apart`")
        predict_alone = self.alone._ready_for(melodies, Wanted(distributions=True))
        cues = cues_of(melodies)
        n_fitted = self.training.notes.sizes[self.is_fitted].sum()

        def predict_some(pieces: Array) -> Prediction:
            rows = melodies.rows(pieces)
            alone = predict_alone(pieces).pitches
            assert alone is not None
            scores = np.log(np.maximum(alone, TINY))
            # Counts can leave a twin out, but networks that were fitted on it cannot, and so have no say.
            if self.networks and not (self.is_fitted & ~self._is_counted).any():
                say = _MOST_SAY * n_fitted / (n_fitted + _NOTES_FOR_HALF_A_SAY)
                scores = (1 - say) * scores + say * self._log_chances(cues, rows)
            pitches = _with_canons(softmax(scores, axis=1), cues.at(rows))
            return Prediction.of_pitches(pitches, melodies.notes["pitch"][rows])

        return predict_some

    def _log_chances(self, cues: Cues, rows: Array) -> Array:
        lots = np.array_split(rows, -(-len(rows) // _NOTES_AT_ONCE))
        means = [
            np.mean([network.log_chances(cues.at(lot)) for network in self.networks], axis=0) for lot in lots
        ]
        return np.concatenate(means)


def _with_canons(pitches: Array, cues: Cues) -> Array:
    """With more chance for the pitch that carries on a long imitation of another voice."""
    goal = cues.echo_pitch[:, IN_OTHER_VOICE]
    following = np.flatnonzero(
        (cues.echo_length[:, IN_OTHER_VOICE] == LONGEST_ECHO) & (goal >= 0) & (goal < N_PITCHES)
    )
    pitches[following] *= 1 - _CANON_GOES_ON
    pitches[following, goal[following]] += _CANON_GOES_ON
    return pitches


def _harmony(melodies: Melodies, reference: Array) -> Harmony:
    """What sounds in all the voices as each note begins. Only fitting may see this."""
    notes = melodies.notes
    piece = melodies.ids.rle_id().to_numpy().astype(np.int64)[notes.owners]
    starts = moments(piece, notes["onset"])
    times, time = distinct(starts)
    sounding, places = sounding_at(times, starts, starts + np.maximum(notes["duration"], 1))
    chords = np.zeros((len(times), 12), np.float32)
    chords[places, notes["pitch"][sounding] % 12] = 1
    bass = lowest_pitches(places, notes["pitch"][sounding], len(times), N_PITCHES)
    return Harmony(
        chords[time[:, None], (reference[:, None] + np.arange(12)) % 12], (bass[time] - reference) % 12
    )
