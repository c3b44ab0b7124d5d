"""The two files of a blind test that is judged outside melograph: the answers, and the key by which they are scored."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from melograph._util.errors import MelographError
from melograph._util.files import PathLike, atomic
from melograph.generation.scoring import SIDES, KeyedAnswers, Outcome, scored
from melograph.generation.trials import Trials, first_release_key
from melograph.notices import Notice, tell

# Both versions of the answers have the same fields. Those of version 1 have no file for their key.
VERSION = 2
KEY_VERSION = 1

# By the number of the trial, as text.
Answers = dict[str, str | None]


@contextmanager
def _reading(path: PathLike, kind: str, version: int) -> Iterator[dict[str, Any]]:
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["version"] > version:
            raise MelographError(f"{path} is from a newer melograph")
        yield saved
    except (OSError, ValueError, LookupError, TypeError, AttributeError, pl.exceptions.PolarsError) as error:
        raise MelographError(f"{path} is not a readable {kind}: {error}") from None


def _write(path: PathLike, content: dict[str, Any]) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content))


def _in_order(by_trial: Answers, key: pl.DataFrame) -> list[str | None]:
    answers = (by_trial.get(str(trial)) for trial in key["trial"])
    return [answer if answer in SIDES else None for answer in answers]


def key_file(trials: Trials, beside: PathLike) -> Path:
    """Named by the trials' fingerprint, so that a later test never replaces the key of an earlier one."""
    return Path(beside).with_name(f"key-{trials.fingerprint}.json")


def write_key(trials: Trials, beside: PathLike) -> None:
    """Write the `key_file`."""
    key = trials.key.to_dict(as_series=False)
    _write(key_file(trials, beside), {"version": KEY_VERSION, "trials": trials.fingerprint, "key": key})


def write_answers(trials: Trials, path: PathLike, judge: str, answers: Answers) -> None:
    """Keep what a judge has answered so far."""
    _write(path, {"version": VERSION, "trials": trials.fingerprint, "judge": judge, "answers": answers})


def answers_so_far(trials: Trials, path: PathLike, judge: str) -> Answers | KeyedAnswers:
    """What `write_answers` kept, which must be by this judge. A finished test of version 1 brings its own key."""
    with _reading(path, "file of answers", VERSION) as saved:
        if saved["judge"] == judge and saved["trials"] == trials.fingerprint:
            return {trial: answer if answer in SIDES else None for trial, answer in saved["answers"].items()}
        # An unfinished one cannot be taken up, since the judge would now hear other melodies.
        if saved["judge"] == judge and saved["version"] == 1 and len(saved["answers"]) == 2 * trials.n_asked:
            return _of_version_1(trials, saved, path)
    raise MelographError(
        f"{path} answers other trials: use the same input, options and seed, or another file"
    )


def _of_version_1(trials: Trials, saved: dict[str, Any], path: PathLike) -> KeyedAnswers:
    """Which answer is right follows from the labels, the number of trials that were asked for, and the seed."""
    key = first_release_key(trials)
    if max(map(int, saved["answers"]), default=0) > key.height:
        raise MelographError(f"{path} answers other trials: use the same input, options and seed")
    tell(Notice("other melodies", place=str(path)))
    return KeyedAnswers(_in_order(saved["answers"], key), key)


def saved_answers(trials: Trials, path: PathLike) -> list[str | None]:
    """Read the file that the listening page saves, or that `llm_answers` keeps.

    Parameters
    ----------
    trials : Trials
        Those that were heard. A file that answers others is refused.
    path : path

    Returns
    -------
    list of str or None
        For `Trials.score`. A trial with no answer is an abstention.

    Examples
    --------
    >>> import melograph as mg
    >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=1)
    >>> write_answers(trials, "answers.json", "human", {"2": "B"})
    >>> mg.saved_answers(trials, "answers.json")
    [None, 'B']
    """
    with _reading(path, "file of answers", VERSION) as saved:
        if saved["trials"] == trials.fingerprint:
            return _in_order(saved["answers"], trials.key)
        if saved["version"] == 1:
            return _of_version_1(trials, saved, path)
        raise MelographError(
            f"{path} answers other trials: score it by its `key`, key-{saved['trials']}.json"
        )


def score_answers(answers: PathLike, key: PathLike) -> Outcome:
    """Score a file of answers by the key that was written with its test. Neither the corpus nor the trials are needed.

    Parameters
    ----------
    answers, key : path

    Returns
    -------
    Outcome

    Examples
    --------
    >>> import melograph as mg
    >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=1)
    >>> mg.write_listening_test(trials, "test.html")
    >>> write_answers(trials, "answers.json", "human", {"2": "B"})
    >>> mg.score_answers("answers.json", f"key-{trials.fingerprint}.json").table["answer"].to_list()
    [None, 'B']
    """
    with _reading(answers, "file of answers", VERSION) as saved:
        fingerprint = saved["trials"]
        if saved["version"] == 1:
            raise MelographError(
                f"{answers} has no key: score it with the input, trials and seed of its test"
            )
        given = dict(saved["answers"])
    with _reading(key, "key", KEY_VERSION) as saved:
        table = pl.DataFrame(saved["key"])
        if saved["trials"] != fingerprint:
            raise MelographError(f"{answers} answers other trials: its `key` is key-{fingerprint}.json")
        return scored(table, _in_order(given, table))
