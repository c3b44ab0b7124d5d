"""What functions and commands take in place of a style model."""

import os
from pathlib import Path
from typing import TypeAlias, get_args

from melograph._util.errors import UsageError, check_choice, check_settled
from melograph._util.files import PathLike
from melograph.choices import Features
from melograph.style.model import StyleModel
from melograph.style.training import six_styles

StyleModelLike: TypeAlias = "StyleModel | PathLike"
_BUILT_IN_NAMES = ("six", "corpus:six")


def is_built_in(model: StyleModelLike) -> bool:
    """Whether this names the model of the built-in styles. A file of the same name comes first."""
    return isinstance(model, str) and model in _BUILT_IN_NAMES and not Path(model).is_file()


def as_style_model(model: StyleModelLike, features: Features | None = None) -> StyleModel:
    """A style model, from itself, its file or the name of the built-in one.

    Parameters
    ----------
    model : StyleModel, path or "six"
    features : "full", "pitch" or "first-order", optional
        The features with which "six" is fitted; "full" by default. Any other model has its own already, and is
        refused if they are not these.

    Returns
    -------
    StyleModel

    Examples
    --------
    >>> import melograph as mg
    >>> import polars as pl
    >>> songs = mg.read("corpus:kinder")[:6].with_columns(label=pl.Series(["odd", "even"] * 3))
    >>> as_style_model(mg.train_style(songs, features="pitch"), "pitch")
    <StyleModel: pitch features; even, odd>
    """
    if features is not None:
        check_choice("features", features, get_args(Features))
    if is_built_in(model):
        return six_styles(features or "full")

    if not isinstance(model, StyleModel | str | os.PathLike):
        raise UsageError(f"`model` takes a style model, its path or 'six', not {type(model).__name__}")
    fitted = model if isinstance(model, StyleModel) else StyleModel.load(model)
    check_settled(f"a model trained on {fitted.features} features", "features", features, fitted.features)
    return fitted
