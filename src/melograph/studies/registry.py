"""`reproduce`: a study by its name."""

from importlib import import_module
from inspect import signature
from typing import Any, get_args

from melograph._util.errors import UsageError, check_choice
from melograph.choices import StudyName
from melograph.studies.study import Study


def reproduce(study: StudyName, *, seed: int = 0, jobs: int | None = None, **options: Any) -> Study:
    """Recompute a published result, and set each of its claims beside our figure."""
    check_choice("study", study, get_args(StudyName))
    module = import_module(f"melograph.studies.{study.replace('-', '_')}")
    for name in options.keys() - signature(module.reproduce).parameters:
        raise UsageError(f"the {study} study takes no {name}")
    result: Study = module.reproduce(seed=seed, jobs=jobs, **options)
    return result
