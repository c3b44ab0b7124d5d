"""Saved predictors. A file holds the training melodies and the settings; counts are rebuilt on loading.

A mixture lists its experts, and keeps its networks as further arrays. Before version 3 it was linear: version 2 keeps
those weights by the experts' names, and version 1 as one flat list.
"""

import os
from typing import Any, TypeAlias, get_args

import numpy as np
import polars as pl

from melograph._util.arrays import Array, Ragged, offsets_of
from melograph._util.errors import MelographError, ReadError, UsageError, check_choice
from melograph._util.files import PathLike
from melograph.choices import Given
from melograph.features.melodies import COLUMNS, EITHER_MODE, NO_KEY, Melodies
from melograph.io.archive import read_archive, write_archive
from melograph.prediction.all_voices import AllVoices
from melograph.prediction.experts import Expert, check_experts
from melograph.prediction.hearing import N_PITCHES
from melograph.prediction.linear_mixture import LinearMixture
from melograph.prediction.mixture import Mixture
from melograph.prediction.ppm import PartialMatcher
from melograph.prediction.ppm_settings import PPM, PPMSettings, idle_settings
from melograph.prediction.predictor import Predictor
from melograph.prediction.weights import flat

KIND = "surprisal"
VERSION = 3

PredictorLike: TypeAlias = "Predictor | PathLike"

# The experts of version 1, in the order of its weights. They are history: never change them to follow `experts.py`.
_FIRST_PITCH_EXPERTS = (
    Expert("pitch", "pitch", 6, 12),
    Expert("interval", "interval", 7, 8),
    Expert("from-first", "from-first", 3, -1),
    Expert("degree", "degree", 5, 2),
    Expert("degree and interval", "interval", 4, -1, ("mode",), remembers=("degree", "interval")),
    Expert("interval by contour", "interval", 5, 6, coarse=True),
    Expert("height", "height", 2, -1),
    Expert("pitch by contour", "pitch", -1, 6, remembers=("interval",), coarse=True),
    Expert("two-back", "two-back", 2, 2),
    Expert("opening notes", "from-first", 1, -1, ("progress",)),
    Expert("four-back", "four-back", 2, 2),
)
_FIRST_RHYTHM_EXPERTS = (
    Expert("degree in bar", "degree", 2, 2, ("mode", "place", "length")),
    Expert("degree in phrase", "degree", 3, -1, ("mode", "to phrase end", "in last phrase")),
    Expert("degree with lengths", "degree", 4, -1, ("mode", "length", "closes"), beside=("length",)),
    Expert(
        "interval by rhythm", "interval", 3, 4, ("change", "strength", "opens", "closes"), beside=("change",)
    ),
    Expert("interval by figure", "interval", 1, 2, ("figure", "strength")),
    Expert("pitch in bar", "pitch", 2, 6, ("place",), beside=("length",)),
    Expert("pitch by figure", "pitch", -1, 2, ("figure", "place")),
    Expert("pitch in phrase", "pitch", -1, 3, ("into phrase",)),
    Expert("phrase plan", "degree", 1, -1, ("mode", "phrase number", "opens", "closes", "in last phrase")),
    Expert("from phrase start", "from-phrase-start", 2, -1, ("to phrase end",)),
    Expert("from last beat", "from-beat", 2, 1, ("strength",)),
    Expert("bar-back", "bar-back", 3, 2),
    Expert("two-bars-back", "two-bars-back", 3, 2),
    Expert("four-bars-back", "four-bars-back", 3, 2),
    Expert("phrase before", "phrase-back", 3, -1, ("opens", "closes")),
    Expert("echo by rank", "echo", 3, -1, ("echo rank",)),
)
_FIRST_EXPERTS = {"pitch": _FIRST_PITCH_EXPERTS, "all": _FIRST_PITCH_EXPERTS + _FIRST_RHYTHM_EXPERTS}


def save_predictor(model: PredictorLike, path: PathLike) -> None:
    """Write a predictor to a file, which contains its training melodies and so may be shared only as far as they may.

    Parameters
    ----------
    model : Predictor or path
        Given the path of an older model, this writes it in the present format.
    path : path

    Examples
    --------
    >>> import melograph as mg, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mg.save_predictor(mg.train_predictor(mg.read("corpus:kinder")[:3]), f"{folder}/songs.model")
    ...     len(mg.load_predictor(f"{folder}/songs.model").training)
    3
    """
    model = as_predictor(model)
    notes = model.training.notes
    header = {"predictor": model.name, "settings": model.settings(), "pieces": model.training.ids.to_list()}
    write_archive(path, KIND, VERSION, header, {"sizes": notes.sizes, **notes.columns, **model.arrays()})


def load_predictor(path: PathLike) -> Predictor:
    """Read a file that `save_predictor` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : path

    Returns
    -------
    Predictor
        A mixture has exactly the experts that it was saved with. One that this release lacks is an error.

    Examples
    --------
    >>> import melograph as mg, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = mg.surprisal(mg.read("corpus:kinder")[:3], predictor="ppm", save=f"{folder}/songs.model")
    ...     mg.load_predictor(f"{folder}/songs.model").name
    'ppm'
    """
    with read_archive(path, KIND, VERSION) as (header, arrays):
        melodies = _melodies(header["pieces"], arrays)
        check_choice("predictor", header["predictor"], (Mixture.name, PartialMatcher.name))
        if header["settings"].get("given") == AllVoices.given:
            alone = Mixture(melodies, "pitch", _experts(header["settings"]["alone"]), arrays)
            return AllVoices.restored(alone, arrays)
        if header["predictor"] == Mixture.name:
            return _mixture(melodies, header["settings"], header["version"], arrays)
        return PartialMatcher(melodies, _ppm_settings(header["settings"]))


def as_predictor(model: PredictorLike) -> Predictor:
    """A predictor as it is, or loaded from its path."""
    if isinstance(model, str | os.PathLike):
        return load_predictor(model)
    if not isinstance(model, Predictor):
        raise UsageError(f"`model` takes a predictor or the path of one, not a {type(model).__name__}")
    return model


def _melodies(ids: list[str], arrays: dict[str, Array]) -> Melodies:
    """Kernels check no bounds, so what they index by is checked here."""
    sizes = arrays["sizes"]
    notes = Ragged(offsets_of(sizes), {name: arrays[name].astype(np.int64) for name in COLUMNS})
    is_sound = (
        len(sizes) == len(ids)
        and sizes.min() > 0
        and all(column.shape == (len(notes),) for column in notes.columns.values())
        and np.isin(notes["pitch"], range(N_PITCHES)).all()
        and np.isin(notes["key"], range(NO_KEY, EITHER_MODE + 12)).all()
        and notes["onset"].min() >= 0
    )
    if not is_sound:
        raise ValueError("its melodies are inconsistent")
    return Melodies(pl.Series(ids, dtype=pl.String), notes)


def _mixture(
    melodies: Melodies, settings: dict[str, Any], version: int, arrays: dict[str, Array]
) -> Predictor:
    given = settings["given"]
    check_choice("given", given, get_args(Given))
    if version == 1:
        return LinearMixture(melodies, given, _FIRST_EXPERTS[given], np.array(settings["weights"]))
    experts = _experts(settings)
    if "weights" in settings:
        return LinearMixture(melodies, given, experts, flat(settings["weights"], experts))
    return Mixture(melodies, given, experts, arrays)


def _experts(settings: dict[str, Any]) -> list[Expert]:
    experts = [_expert(definition) for definition in settings["experts"]]
    try:
        check_experts(experts)
    except MelographError as error:
        raise ReadError(f"{error}; use the melograph that saved it, or train again") from None
    return experts


def _expert(definition: dict[str, Any]) -> Expert:
    tuples: dict[str, Any] = {field: tuple(definition[field]) for field in ("given", "remembers", "beside")}
    return Expert(**definition | tuples)


def _ppm_settings(saved: dict[str, Any]) -> PPMSettings:
    fields: dict[str, Any] = saved | {memory: PPM(**saved[memory]) for memory in ("long", "short")}
    # Version 1 could hold settings that had no effect, which are now refused.
    idle = idle_settings(saved["memory"], saved["target"])
    return PPMSettings(**{name: value for name, value in fields.items() if name not in idle})
