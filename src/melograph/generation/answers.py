"""Judges outside melograph, a language model and a person, and the file in which their answers are kept."""

import json
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from melograph._util.errors import MelographError, UsageError
from melograph._util.files import PathLike, atomic
from melograph.features.melodies import Melodies
from melograph.features.rhythm import GRID
from melograph.generation.trials import SIDES, Trials
from melograph.notices import Notice, log, tell
from melograph.pages.render import render
from melograph.theory.pitches import pitch_name

# Both versions have the same fields. In version 1 the fingerprint is of melodies as melograph 0.1.0 read them.
VERSION = 2
_QUESTION = (
    "One of these two melodies in C was written by a person, and the other by a program. Each note is given as "
    "pitch:length in quarter notes, and | is a barline.\n\nA: {}\n\nB: {}\n\n"
    "Which did the person write? Reply with one letter, A or B."
)
# A line that is nothing but a verdict, such as "B", "**A**" or "Answer: melody A."
_VERDICT = re.compile(r"\W*(?:(?i:the answer is|answer|melody)\W+)*([AB])\W*")
# A model may think for long, but a server that is up accepts a connection at once.
_REPLY_SECONDS = 120
_CONNECT_SECONDS = 5
_RETRIES = 2

# By the number of the trial, as text.
Answers = dict[str, str | None]


def _read_answers(trials: Trials, path: PathLike, judge: str | None = None) -> Answers:
    """The answers in a file, which must be to these trials, and by this `judge` if one is named."""
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["version"] > VERSION:
            raise MelographError(f"{path} is from a newer melograph")
        same_melodies = saved["trials"] == trials.fingerprint
        same_judge = judge is None or judge == saved["judge"]
        if not same_judge or not (same_melodies or _fits_the_key(saved, trials, judge)):
            raise MelographError(
                f"{path} answers other trials: use the same input, options and seed, or another file"
            )
        if not same_melodies:
            tell(Notice("other melodies", place=str(path)))
        return {trial: answer if answer in SIDES else None for trial, answer in saved["answers"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise MelographError(f"{path} is not a readable file of answers: {error}") from None


def _fits_the_key(saved: dict[str, Any], trials: Trials, judge: str | None) -> bool:
    """Whether version 1 answers can be scored though the scores now give other melodies.

    Which answer is right follows from the labels, the number of trials and the seed alone. A model cannot take up
    an unfinished test, since it would now hear other melodies.
    """
    if saved["version"] != 1:
        return False
    answered = {int(trial) for trial in saved["answers"]}
    every_trial = set(trials.key["trial"])
    return answered <= every_trial if judge is None else answered == every_trial


def _write_answers(trials: Trials, path: PathLike, judge: str, answers: Answers) -> None:
    saved = {"version": VERSION, "trials": trials.fingerprint, "judge": judge, "answers": answers}
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(saved))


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
    >>> import melograph as mg, tempfile
    >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "answers.json")
    ...     _ = path.write_text(json.dumps({"version": 2, "trials": trials.fingerprint, "answers": {"2": "B"}}))
    ...     mg.saved_answers(trials, path)
    [None, 'B']
    """
    answers = _read_answers(trials, path)
    return [answers.get(str(trial)) for trial in trials.key["trial"]]


def _notes(melodies: Melodies, place: int) -> list[list[int]]:
    """An excerpt's notes, each as [pitch, onset, duration, time since the downbeat]."""
    rows = melodies.rows(np.array([place]))
    columns = [melodies.notes[name][rows] for name in ("pitch", "onset", "duration", "in_bar")]
    notes: list[list[int]] = np.column_stack(columns).tolist()
    return notes


def write_listening_test(trials: Trials, path: PathLike) -> None:
    """Write a page that plays each pair and saves the answers. It holds neither the right answers nor the conditions.

    Parameters
    ----------
    trials : Trials
    path : path
        Of an HTML file, which needs no server.

    Examples
    --------
    >>> import melograph as mg, tempfile
    >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=1)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mg.write_listening_test(trials, f"{folder}/test.html")
    ...     trials.fingerprint in Path(folder, "test.html").read_text(encoding="utf-8")
    True
    """
    pairs = [
        [_notes(trials.first, place), _notes(trials.second, place)] for place in range(trials.key.height)
    ]
    data = {"version": VERSION, "trials": trials.fingerprint, "pairs": pairs}
    page = render(__package__, "listening.html", data=data)
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _in_words(melodies: Melodies, place: int) -> str:
    """An excerpt as `_QUESTION` explains it."""
    words = []
    for pitch, _, duration, in_bar in _notes(melodies, place):
        if in_bar == 0:
            words.append("|")
        words.append(f"{pitch_name(pitch)}:{duration / GRID:.3g}")
    return " ".join(words)


def _verdict(reply: str) -> str | None:
    """The side that a reply's first or last line plainly names, unless the two disagree."""
    lines = reply.strip().splitlines()
    sides = {match[1] for line in lines[:1] + lines[-1:] if (match := _VERDICT.fullmatch(line))}
    return sides.pop() if len(sides) == 1 else None


def _asker(base_url: str, model: str) -> Callable[[str], str]:
    """A function from a question to the model's reply."""
    try:
        import openai
    except ImportError:
        raise MelographError(
            "the llm judge needs the openai package: install melograph with its [llm] extra"
        ) from None
    client = openai.OpenAI(
        base_url=base_url,
        api_key=os.environ.get("OPENAI_API_KEY") or "none",
        timeout=openai.Timeout(_REPLY_SECONDS, connect=_CONNECT_SECONDS),
        max_retries=_RETRIES,
    )

    def ask(question: str) -> str:
        # A server's own words may quote the key, so only the kind of failure is passed on.
        try:
            reply = client.chat.completions.create(
                model=model, messages=[{"role": "user", "content": question}]
            )
        except openai.APIStatusError as error:
            raise MelographError(f"the judge's server answered {error.status_code}") from None
        except openai.OpenAIError:
            raise MelographError("the judge's server cannot be reached") from None
        choices = getattr(reply, "choices", None)
        return (choices[0].message.content or "") if choices else ""

    return ask


def llm_answers(
    trials: Trials, *, base_url: str, model: str, progress_file: PathLike | None = None
) -> list[str | None]:
    """Ask a language model on an OpenAI-compatible server. Only notes are sent.

    Parameters
    ----------
    trials : Trials
    base_url : str
        The server. Its key, if one is needed, is taken from OPENAI_API_KEY.
    model : str
        The server's name for the model.
    progress_file : path, optional
        Each answer goes there at once, and a later call takes up from there.

    Returns
    -------
    list of str or None
        For `Trials.score`. A reply that is not plainly A or B is an abstention.

    Examples
    --------
    >>> import melograph as mg
    >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=1)
    >>> answers = mg.llm_answers(trials, base_url="http://127.0.0.1:8123/v1", model="mine")  # doctest: +SKIP
    """
    if not base_url or not model:  # the client would fall back on a server of its own choice
        raise UsageError("the llm judge needs the address of a server and the name of a model")
    ask = _asker(base_url, model)

    answers: Answers = {}
    if progress_file and Path(progress_file).exists():
        answers = _read_answers(trials, progress_file, model)
    if answers:
        log.info("Taking up after %d finished trial(s).", len(answers))

    numbers = [str(trial) for trial in trials.key["trial"]]
    for place, number in enumerate(numbers):
        if number in answers:
            continue
        try:
            reply = ask(_QUESTION.format(_in_words(trials.first, place), _in_words(trials.second, place)))
        except MelographError as error:
            raise MelographError(f"{error}; {len(answers)} trial(s) are finished") from None
        answers[number] = _verdict(reply)
        if progress_file:
            _write_answers(trials, progress_file, model, answers)
    return [answers[number] for number in numbers]
