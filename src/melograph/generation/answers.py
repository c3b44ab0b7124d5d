"""Judges outside melograph, a language model and a person, and the file in which their answers are kept."""

import json
import logging
import os
import re
from pathlib import Path
from typing import Any

from melograph._util.errors import MelographError
from melograph._util.files import PathLike, atomic
from melograph.features.melodies import Melodies
from melograph.features.rhythm import GRID
from melograph.generation.trials import Trials
from melograph.pages.render import render
from melograph.theory.pitches import pitch_name

# Both versions have the same fields. In version 1 the fingerprint is of melodies as melograph 0.1.0 read them.
VERSION = 2
_QUESTION = (
    "One of these two melodies in C was written by a person, and the other by a program. Each note is given as "
    "pitch:length in quarter notes, and | is a barline.\n\nA: {}\n\nB: {}\n\n"
    "Which did the person write? Reply with one letter, A or B."
)
_VERDICT = re.compile(r"\W*(?:(?i:the answer is|answer|melody)\W+)*([AB])\W*")


def _saved(trials: Trials, path: PathLike, judge: str | None = None) -> dict[str, str | None]:
    try:
        saved = json.loads(Path(path).read_bytes())
        if saved["version"] > VERSION:
            raise MelographError(f"{path} is from a newer melograph")
        is_the_same = saved["trials"] == trials.fingerprint or _fits_the_key(saved, trials, path, judge)
        if not is_the_same or judge not in (None, saved["judge"]):
            raise MelographError(
                f"{path} answers other trials: use the same input, options and seed, or another file"
            )
        return {trial: answer if answer in ("A", "B") else None for trial, answer in saved["answers"].items()}
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise MelographError(f"{path} is not a readable file of answers: {error}") from None


def _fits_the_key(saved: dict[str, Any], trials: Trials, path: PathLike, judge: str | None) -> bool:
    """Whether version 1 answers can be scored though the scores now give other melodies.

    Which answer is right follows from the labels, the number of trials and the seed alone. A model cannot take up
    an unfinished test, since it would now hear other melodies.
    """
    numbers = {int(trial) for trial in saved["answers"]}
    everyone = set(trials.key["trial"])
    if saved["version"] != 1 or not numbers <= everyone or (judge is not None and numbers != everyone):
        return False
    logging.getLogger("melograph").warning(
        "%s answers other melodies than these. Its score is right if the labels, trials and seed are those of the "
        "test, but the pieces and copied runs listed beside it may differ from those heard.",
        path,
    )
    return True


def saved_answers(trials: Trials, path: PathLike) -> list[str | None]:
    """From the file that the listening page saves. A trial with no answer is an abstention."""
    answers = _saved(trials, path)
    return [answers.get(str(trial)) for trial in trials.key["trial"]]


def _notes(melodies: Melodies, piece: int) -> list[list[int]]:
    rows = slice(*melodies.notes.offsets[piece : piece + 2])
    return [
        list(note)
        for note in zip(
            *(melodies.notes[n][rows].tolist() for n in ("pitch", "onset", "duration", "in_bar")), strict=True
        )
    ]


def write_listening_test(trials: Trials, path: PathLike) -> None:
    """A page that plays each pair and saves the answers. It holds neither the right answers nor the conditions."""
    pairs = [
        [_notes(side, trial) for side in (trials.first, trials.second)] for trial in range(trials.key.height)
    ]
    page = render(
        __package__, "listening.html", data={"version": VERSION, "trials": trials.fingerprint, "pairs": pairs}
    )
    with atomic(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def _spelled(notes: list[list[int]]) -> str:
    return " ".join(
        f"{'| ' * (not in_bar)}{pitch_name(pitch)}:{length / GRID:.3g}" for pitch, _, length, in_bar in notes
    )


def llm_answers(
    trials: Trials, *, base_url: str, model: str, progress_file: PathLike | None = None
) -> list[str | None]:
    """Ask a model on an OpenAI-compatible server. The key, if one is needed, is taken from OPENAI_API_KEY.

    Only notes are sent. A reply that is not plainly A or B is an abstention. Each answer goes to `progress_file`
    at once, and a later call takes up from there.
    """
    try:
        import openai
    except ImportError:
        raise MelographError(
            "the llm judge needs the openai package: install melograph with its [llm] extra"
        ) from None
    timeout = openai.Timeout(120, connect=5)
    client = openai.OpenAI(
        base_url=base_url, api_key=os.environ.get("OPENAI_API_KEY") or "none", timeout=timeout, max_retries=2
    )
    answers = _saved(trials, progress_file, model) if progress_file and Path(progress_file).exists() else {}
    if answers:
        logging.getLogger("melograph").info("Taking up after %d finished trial(s).", len(answers))
    for place, trial in enumerate(map(str, trials.key["trial"])):
        if trial in answers:
            continue
        question = _QUESTION.format(
            *(_spelled(_notes(side, place)) for side in (trials.first, trials.second))
        )
        try:
            reply = client.chat.completions.create(
                model=model, messages=[{"role": "user", "content": question}]
            )
        except openai.OpenAIError as error:
            # A server's own words may quote the key, so only the kind of failure is passed on.
            cause = (
                f"answered {error.status_code}"
                if isinstance(error, openai.APIStatusError)
                else "cannot be reached"
            )
            raise MelographError(
                f"the judge's server {cause}; {len(answers)} trial(s) are finished"
            ) from None
        choices = getattr(reply, "choices", None)
        lines = (choices[0].message.content or "").strip().splitlines() if choices else []
        verdicts = {match[1] for line in lines[:1] + lines[-1:] if (match := _VERDICT.fullmatch(line))}
        answers[trial] = verdicts.pop() if len(verdicts) == 1 else None
        if progress_file:
            with atomic(progress_file) as scratch:
                scratch.write_text(
                    json.dumps(
                        {"version": VERSION, "trials": trials.fingerprint, "judge": model, "answers": answers}
                    )
                )
    return [answers[str(trial)] for trial in trials.key["trial"]]
