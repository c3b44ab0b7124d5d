"""The checks of the options that several functions here share. They run before anything is read."""

from collections.abc import Sequence
from typing import get_args

import numpy as np

from melograph._util.errors import UsageError, check_at_least, check_choice, refuse
from melograph.choices import NullModel
from melograph.measures.defaults import LEAST_LENGTH

NULL_MODELS: tuple[NullModel, ...] = get_args(NullModel)


def check_options(
    *,
    eta: float | Sequence[float] | None = None,
    nulls: int = 0,
    null_models: Sequence[NullModel] | None = None,
    swaps: int | None = None,
) -> None:
    """Refuse values of these options of `analyze` that cannot work, or could have no effect."""
    if eta is not None:
        _check_etas(eta)
    check_at_least("the number of nulls", nulls, 0)
    if not nulls:
        refuse("needs `nulls`", swaps=swaps, null_models=null_models)
    if swaps is not None:
        check_at_least("swaps", swaps, 1)
    if null_models is not None:
        _check_models(null_models, swaps)


def length_asked(match_length: bool | int) -> int | None:
    """The notes in a window of equal length, or None if `match_length` leaves that open."""
    if isinstance(match_length, bool | np.bool_):
        return None
    check_length(match_length)
    return int(match_length)


def check_length(length: int | None) -> None:
    """Refuse a window that is too short for any walk."""
    if length is not None:
        check_at_least("the length to match", length, LEAST_LENGTH)


def check_one_eta(eta: float) -> None:
    """Refuse anything but a single eta in its range."""
    if np.ndim(eta):
        raise UsageError("`eta` takes one number here")
    _check_etas(eta)


def check_windows(window: float | None, step: float | None) -> None:
    """Refuse lengths that are not positive and finite."""
    if not all(0 < length < np.inf for length in (window, step) if length is not None):
        raise UsageError("a window and its step must be longer than 0")


def models_to_draw(null_models: Sequence[NullModel] | None, weighted: bool) -> Sequence[NullModel]:
    """The models that were asked for, or else all that can change the walk."""
    possible = [model for model in NULL_MODELS if weighted or model != "shuffled"]
    if null_models is None:
        return possible
    if not set(null_models) <= set(possible):
        raise UsageError("the shuffled model permutes only the counts, so it needs `weighted`")
    return null_models


def _check_etas(eta: float | Sequence[float]) -> None:
    values = np.atleast_1d(eta).tolist()
    if not values:
        raise UsageError("`eta` needs at least one value")
    for value in values:
        if not 0 <= value < 1:
            raise UsageError(f"eta must be at least 0 and below 1, not {value}")


def _check_models(models: Sequence[NullModel], swaps: int | None) -> None:
    if isinstance(models, str) or not models or len(set(models)) < len(models):
        raise UsageError(f"`null_models` takes a list of different ones among: {', '.join(NULL_MODELS)}")
    for model in models:
        check_choice("null model", model, NULL_MODELS)
    if set(models) == {"shuffled"}:
        refuse("has no effect on the shuffled model, which moves no edge", swaps=swaps)
