"""`reproduce`: a study by its name.

A study is a module in this folder with a function `reproduce`. Its keywords are the options that the study takes,
and its constant `HAS_FIGURES` says whether it draws any.
"""

from __future__ import annotations

from importlib import import_module
from inspect import signature
from types import ModuleType
from typing import get_args

from melograph._util.errors import UsageError, check_choice, refuse
from melograph._util.files import PathLike
from melograph.choices import StudyName
from melograph.io.inputs import CorpusLike
from melograph.notices import saying_once
from melograph.plots.folder import figure_folder
from melograph.studies.study import Study


def reproduce(
    study: StudyName,
    *,
    scores: CorpusLike | None = None,
    networks: PathLike | None = None,
    by: str | None = None,
    figures: PathLike | None = None,
    figure_format: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Study:
    """Recompute a published result, and set each of its claims beside our figure.

    An option that the study does not use is refused.

    Parameters
    ----------
    study : "style", "information", "memory", "keys", "modes", "blind-test", "history", "counterpoint" or "attribution"
    scores : Corpus, path or table of notes, optional
        In place of the built-in pieces. "style" and "keys" take none, and "history" and "attribution" need some.
    networks : path, optional
        For "information": the published networks, a .mat file.
    by : str, optional
        For "information": a column of `pieces`, such as "work", over which to average movements as the paper does.
    figures : path, optional
        A folder in which to save each figure. "style" and "blind-test" have none.
    figure_format : "png", "svg" or "pdf", optional
        Of those files; "png" by default.
    seed : int
    jobs : int, optional
        Cores to use; by default all.

    Returns
    -------
    Study

    Examples
    --------
    >>> import polars as pl
    >>> pentatonic = pl.DataFrame({"onset": range(20), "duration": 1, "pitch": [62, 64, 67, 69, 60] * 4})
    >>> reproduce("modes", scores=pentatonic).claims.row(0)
    ('five tones stand apart, with no scale supplied', '5', '5', 'holds')
    """
    options = {"scores": scores, "networks": networks, "by": by}
    check_options(study, figures, figure_format, **options)
    given = {name: value for name, value in options.items() if value is not None}
    with saying_once():  # a study goes over the same pieces many times
        result: Study = _module(study).reproduce(seed=seed, jobs=jobs, **given)

    folder = figure_folder(figures, figure_format)
    if folder is not None:
        for name in result.panels:
            folder.write(name, result.figure(name))
    return result


def check_options(
    study: StudyName, figures: PathLike | None, figure_format: str | None, **options: object
) -> None:
    """Refuse what a study would ignore, before anything is read."""
    taken = signature(_module(study).reproduce).parameters
    unused = {name: value for name, value in options.items() if name not in taken}
    # Not as an option's name, since on the command line the scores are the inputs.
    if unused.pop("scores", None) is not None:
        raise UsageError(f"the {study} study takes no scores")
    refuse(f"is not used by the {study} study", **unused)
    if figure_folder(figures, figure_format) is not None:
        check_has_figures(study)


def check_has_figures(study: StudyName) -> None:
    """Refuse to draw a study that has nothing to draw."""
    if not _module(study).HAS_FIGURES:
        raise UsageError(f"the {study} study has no figures")


def _module(study: StudyName) -> ModuleType:
    check_choice("study", study, get_args(StudyName))
    return import_module(f"melograph.studies.{study.replace('-', '_')}")
