"""A language model as the judge of a blind test."""

import re
from pathlib import Path

from melograph._util.errors import MelographError, UsageError
from melograph._util.files import PathLike
from melograph.features.rhythm import GRID
from melograph.generation.answers import Answers, answers_so_far, write_answers, write_key
from melograph.generation.chat import Chat
from melograph.generation.trials import Excerpt, Trials
from melograph.notices import log
from melograph.theory.pitches import pitch_name

_QUESTION = (
    "One of these two melodies in C was written by a person, and the other by a program. Each note is given as "
    "pitch:length in quarter notes, and | is a barline.\n\nA: {}\n\nB: {}\n\n"
    "Which did the person write? Reply with one letter, A or B."
)
# A line that is nothing but a side, such as "B", "**A**" or "Melody A."
_BARE = re.compile(r"[\W_]*(?:(?i:melody|option)\W+)?([ABab])[\W_]*")
# A side that is announced, and not as the start of a sentence on "A melody" or of "A or B".
_ANNOUNCED = re.compile(
    r"(?i:\\boxed\W*(?:(?:text|math)\w*)?|\b(?:answer|verdict|choice)(?:\W+is)?|\bI (?:choose|pick))"
    r"[\W_]+(?:(?i:melody|option)\W+)?([AB])(?![^\W_]| *[/,] *[AB]\b| +(?!because|since|as\b)[a-z])"
)


def _in_words(excerpt: Excerpt) -> str:
    """As `_QUESTION` explains it."""
    words = []
    for pitch, _, duration, in_bar in excerpt:
        if in_bar == 0:
            words.append("|")
        words.append(f"{pitch_name(pitch)}:{duration / GRID:.3g}")
    return " ".join(words)


def verdict_of(reply: str) -> str | None:
    """The side that a reply last announces; or else that its first or last line plainly names, unless they disagree.

    >>> verdict_of("A leaps oddly. Final answer: B"), verdict_of("Answer: A or B")
    ('B', None)
    """
    if announced := _ANNOUNCED.findall(reply):
        return str(announced[-1])
    lines = reply.strip().splitlines()
    sides = {match[1].upper() for line in lines[:1] + lines[-1:] if (match := _BARE.fullmatch(line))}
    return sides.pop() if len(sides) == 1 else None


def llm_answers(
    trials: Trials, *, base_url: str, model: str, progress_file: PathLike | None = None
) -> list[str | None]:
    """Ask a language model on an OpenAI-compatible server. Only notes are sent.

    Parameters
    ----------
    trials : Trials
    base_url : str
        The server. The key for OpenAI's own is taken from OPENAI_API_KEY, and for any other from MELOGRAPH_JUDGE_KEY.
    model : str
        The server's name for the model.
    progress_file : path, optional
        Each answer goes there at once, and a later call takes up from there. The test's key is written beside it.

    Returns
    -------
    list of str or None
        For `Trials.score`. A reply that is not plainly A or B is an abstention. A failure, or a reply that is cut
        off, is no answer: it is tried again, and then raised.

    Examples
    --------
    >>> import melograph as mg
    >>> trials = mg.blind_trials("corpus:kinder", generator="first-order", trials=1)
    >>> answers = mg.llm_answers(trials, base_url="http://127.0.0.1:8123/v1", model="mine")  # doctest: +SKIP
    """
    if not base_url or not model:  # the client would fall back on a server of its own choice
        raise UsageError("the llm judge needs the address of a server and the name of a model")
    chat = Chat(base_url, model)

    answers: Answers = {}
    if progress_file and Path(progress_file).exists():
        so_far = answers_so_far(trials, progress_file, model)
        if isinstance(so_far, list):
            return so_far
        answers = so_far
        log.info("Taking up after %d finished trial(s).", len(answers))

    numbers = [str(trial) for trial in trials.key["trial"]]
    for number, pair in zip(numbers, trials.pairs(), strict=True):
        if number in answers:
            continue
        try:
            answers[number] = verdict_of(chat.reply(_QUESTION.format(*map(_in_words, pair))))
        except MelographError as error:
            raise MelographError(f"{error}; {len(answers)} trial(s) are finished") from None
        if progress_file:
            if len(answers) == 1:
                write_key(trials, beside=progress_file)
            write_answers(trials, progress_file, model, answers)
    return [answers[number] for number in numbers]
