"""Saved predictors. Version 1 holds the training melodies and the settings; counts are rebuilt on loading."""

import numpy as np
import polars as pl

from melograph._util.arrays import Ragged, offsets_of
from melograph._util.files import PathLike
from melograph.features.melodies import COLUMNS, Melodies
from melograph.io.archive import read_archive, write_archive
from melograph.prediction.mixture import Mixture
from melograph.prediction.ppm import PPM, PartialMatcher, PPMSettings
from melograph.prediction.predictor import Predictor

KIND, VERSION = "surprisal", 1


def save_predictor(model: Predictor, path: PathLike) -> None:
    """The file contains the training melodies, so it may be shared only as far as they may."""
    notes = model.training.notes
    header = {"predictor": model.name, "settings": model.settings(), "pieces": model.training.ids.to_list()}
    write_archive(path, KIND, VERSION, header, {"sizes": notes.sizes, **notes.columns})


def load_predictor(path: PathLike) -> Predictor:
    with read_archive(path, KIND, VERSION) as (header, arrays):
        sizes, settings = arrays["sizes"], header["settings"]
        notes = Ragged(offsets_of(sizes), {name: arrays[name].astype(np.int64) for name in COLUMNS})
        # Kernels check no bounds, so what they index by is checked here.
        fits = all(column.shape == (len(notes),) for column in notes.columns.values()) and sizes.min() > 0
        in_range = (notes["pitch"] >> 7 == 0).all() and np.isin(notes["key"], range(-1, 36)).all()
        if not (fits and in_range and len(sizes) == len(header["pieces"]) and notes["onset"].min() >= 0):
            raise ValueError("its melodies are inconsistent")
        melodies = Melodies(pl.Series(header["pieces"], dtype=pl.String), notes)
        if header["predictor"] == Mixture.name:
            return Mixture(melodies, **settings)
        return PartialMatcher(
            melodies, PPMSettings(**settings | {m: PPM(**settings[m]) for m in ("long", "short")})
        )
