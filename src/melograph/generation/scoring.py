"""Marking a judge's answers to a blind test."""

from typing import Any, NamedTuple

import polars as pl
from scipy.stats import binomtest

from melograph._util.errors import UsageError
from melograph.stats.intervals import exact_interval

SIDES = ("A", "B")


class Outcome(NamedTuple):
    """A judge's results, from `Trials.score`.

    Attributes
    ----------
    table : DataFrame
        The trials' `key`, with each `answer` and whether it was `correct`.
    summary : DataFrame
        A row for the tests and one for the controls. `accuracy` and `chose_a` are shares of the trials that were
        answered; `ci_low` and `ci_high` are the exact 95% interval of the first, and `position_p` tests the second
        against a half. `copied_real` and `copied_other` are the mean longest runs shared with training, in notes.

    Examples
    --------
    >>> import melograph as mg
    >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=2)
    >>> trials.score(["A"] * 4).summary["chose_a"].to_list()
    [1.0, 1.0]
    """

    table: pl.DataFrame
    summary: pl.DataFrame


class KeyedAnswers(list[str | None]):
    """Answers to trials that can no longer be made, with the `key` of those."""

    def __init__(self, answers: list[str | None], key: pl.DataFrame) -> None:
        super().__init__(answers)
        self.key = key


def scored(key: pl.DataFrame, answers: list[str | None]) -> Outcome:
    """As `Trials.score`."""
    if len(answers) != key.height or any(answer not in (*SIDES, None) for answer in answers):
        raise UsageError(f"each of the {key.height} trials needs one answer: 'A', 'B' or None")

    table = key.with_columns(answer=pl.Series(answers, dtype=pl.String))
    table = table.with_columns(correct=pl.col("answer") == pl.col("real"))
    return Outcome(table, pl.DataFrame([_summary(table, condition) for condition in ("test", "control")]))


def _summary(table: pl.DataFrame, condition: str) -> dict[str, Any]:
    """One row of `Outcome.summary`."""
    trials = table.filter(condition=condition)
    n_answered = trials["answer"].count()
    row: dict[str, Any] = {
        "condition": condition,
        "trials": trials.height,
        "abstained": trials.height - n_answered,
        **dict.fromkeys(("accuracy", "ci_low", "ci_high", "chose_a", "position_p")),
        "copied_real": trials["copied_real"].mean(),
        "copied_other": trials["copied_other"].mean(),
    }
    if n_answered:
        n_right = int(trials["correct"].sum())
        n_first = int((trials["answer"] == "A").sum())
        row["accuracy"] = n_right / n_answered
        row["ci_low"], row["ci_high"] = exact_interval(n_right, n_answered)
        row["chose_a"] = n_first / n_answered
        row["position_p"] = binomtest(n_first, n_answered).pvalue
    return row
