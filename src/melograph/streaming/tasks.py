"""What can be streamed: functions from one chunk's corpus to its rows of the result."""

import inspect
from collections.abc import Callable
from os import PathLike
from typing import Any, NamedTuple

import polars as pl

import melograph as mg
from melograph._util.errors import UsageError, check_choice, refuse
from melograph.choices import LinesName
from melograph.io.store import stored_table


def _notes(corpus: mg.Corpus, *, lines: LinesName | None = None) -> pl.DataFrame:
    return (mg.only_lines(corpus, lines) if lines else corpus).table()


def _store(corpus: mg.Corpus, *, lines: LinesName | None = None) -> pl.DataFrame:
    return stored_table(mg.only_lines(corpus, lines) if lines else corpus)


def _graph(corpus: mg.Corpus, **options: Any) -> pl.DataFrame:
    return mg.graph(corpus, **options).edges()


def _analyze(corpus: mg.Corpus, **options: Any) -> pl.DataFrame:
    return mg.analyze(corpus, **options, jobs=1)  # the other cores have chunks of their own


def _classify(corpus: mg.Corpus, *, model: "mg.StyleModel") -> pl.DataFrame:
    return model.predict(corpus)


def _surprisal(corpus: mg.Corpus, **options: Any) -> pl.DataFrame:
    return mg.surprisal(corpus, **options)


class Task(NamedTuple):
    """Something that gives each piece's rows without the other pieces.

    Attributes
    ----------
    rows : callable
        From a corpus and the task's options to a table.
    takes_options_of : str, optional
        The public function whose keywords are the task's options, if they are not those of `rows`.
    load_model : callable, optional
        From a path to the task's `model`, if it needs one.
    takes_matrices : bool
        Whether it can use pieces that are adjacency matrices.
    """

    rows: Callable[..., pl.DataFrame]
    takes_options_of: str | None = None
    load_model: Callable[[str], object] | None = None
    takes_matrices: bool = False


# The lambdas put off loading a model's libraries until it is needed.
TASKS = {
    "notes": Task(_notes),
    "graph": Task(_graph, "graph", takes_matrices=True),
    "analyze": Task(_analyze, "analyze", takes_matrices=True),
    "classify": Task(_classify, load_model=lambda path: mg.StyleModel.load(path)),
    "surprisal": Task(_surprisal, "surprisal", load_model=lambda path: mg.load_predictor(path)),
}
# What "notes" becomes when the output is Parquet.
STORE = Task(_store)


def check_task(name: str, options: dict[str, Any]) -> None:
    """Refuse options that a task lacks, or that need all the pieces at once, before any chunk is started."""
    check_choice("task", name, TASKS)
    task = TASKS[name]
    if task.load_model and not isinstance(options.get("model"), str | PathLike):
        raise UsageError(f"to stream {name}, give the path of a saved `model`")
    whole_corpus = {option: options.get(option) for option in ("by", "train", "folds")}
    refuse("needs all the pieces at once, so it cannot be streamed", **whole_corpus)
    if options.get("match_length") is True:
        raise UsageError(
            "to be streamed, `match_length` must be a number, or each chunk would choose its own"
        )

    function = getattr(mg, task.takes_options_of) if task.takes_options_of else task.rows
    keywords = inspect.signature(function).parameters
    unknown = {option: value for option, value in options.items() if option not in keywords}
    refuse(f"is no option of {name}", **unknown)
