"""Commands that make, test and edit melodies."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import melograph as mg
from melograph._util.errors import UsageError
from melograph.choices import SCORE_SUFFIXES, TABLE_SUFFIXES, Direction, GeneratorName
from melograph.cli.app import command
from melograph.cli.memory import saved_predictor
from melograph.cli.options import (
    GivenOption,
    Inputs,
    Model,
    Train,
)
from melograph.cli.run import Run
from melograph.theory.pitches import parse_pitch

Pitch = Annotated[str | None, Option(metavar="PITCH", help="Such as G4, or 67.")]


@command("generate")
def generate(
    run: Run,
    inputs: Inputs,
    generator: GeneratorName = "mixture",
    rhythm_from: Annotated[
        str | None, Option(metavar="PIECE", help="Take this melody's rhythm and key.")
    ] = None,
    length: Annotated[int, Option(min=1, metavar="NOTES", help="Without --rhythm-from.")] = 48,
    count: Annotated[
        int, Option(min=1, metavar="N", help="Melodies to make; several need .abc or a table.")
    ] = 1,
    first: Pitch = None,
    last: Pitch = None,
    low: Annotated[str, Option(metavar="PITCH", help="The bottom of the range.")] = "A3",
    high: Annotated[str, Option(metavar="PITCH", help="Its top.")] = "G5",
    temperature: Annotated[float, Option(help="Below 1 is safer, above 1 bolder.")] = 1.0,
    max_copy: Annotated[
        int, Option(metavar="NOTES", help="The longest run taken from INPUT; 0 for no cap.")
    ] = 11,
) -> None:
    """Make a melody in the style of INPUT; -o takes .mid, .musicxml or .abc."""
    from melograph.cli import summaries

    start, end = (None if pitch is None else parse_pitch(pitch) for pitch in (first, last))
    rules = mg.Constraints(start, end, parse_pitch(low), parse_pitch(high), temperature, max_copy)
    corpus = run.read(inputs, (*SCORE_SUFFIXES, *TABLE_SUFFIXES))
    rhythm = run.read_also([rhythm_from]) if rhythm_from else None
    made = mg.generate(
        corpus,
        generator=generator,
        rhythm_from=rhythm,
        length=length,
        count=count,
        constraints=rules,
        seed=run.seed,
    )
    if run.output and run.suffix in SCORE_SUFFIXES:
        mg.write_score(made, run.output)
    else:
        run.deliver(made.table(), lambda: summaries.notes(made))


@command("blind-test")
def blind_test(
    run: Run,
    inputs: Inputs,
    generator: GeneratorName = "mixture",
    judge: Literal["statistical", "llm", "human"] = "statistical",
    trials: Annotated[int, Option(min=1, metavar="N", help="Tests, and as many controls.")] = 100,
    length: Annotated[int, Option(min=4, metavar="NOTES", help="Of an excerpt.")] = 32,
    base_url: Annotated[
        str | None, Option(metavar="URL", help="llm: the server. Its key is in OPENAI_API_KEY.")
    ] = None,
    judge_model: Annotated[str | None, Option(metavar="NAME", help="llm: the model.")] = None,
    answers: Annotated[
        Path | None,
        Option(help="human: the saved answers to score. llm: where answers are kept as they come."),
    ] = None,
) -> None:
    """Test whether a judge can tell generated melodies from real ones."""
    from melograph.cli import summaries

    page = judge == "human" and answers is None
    if judge == "llm" and not (base_url and judge_model):
        raise UsageError("--judge llm needs --base-url and --judge-model")
    if answers and judge == "statistical":
        raise UsageError("--answers goes with --judge human or llm")
    if page and run.suffix != ".html":
        raise UsageError("--judge human needs -o FILE.html to write the page, or --answers FILE to score it")
    run.protect(answers)
    corpus = run.read(inputs, (".html",) if page else TABLE_SUFFIXES)
    pairs = mg.blind_trials(corpus, generator=generator, trials=trials, length=length, seed=run.seed)
    if page and run.output:
        mg.write_listening_test(pairs, run.output)
        run.remark(
            "To score the answers that the page saves, run this command with --answers FILE in place of -o."
        )
        return
    if judge == "llm" and base_url and judge_model:
        kept = answers or Path(
            f"answers-{pairs.fingerprint}-{''.join(filter(str.isalnum, judge_model))}.json"
        )
        given = mg.llm_answers(pairs, base_url=base_url, model=judge_model, progress_file=kept)
    elif answers:
        given = mg.saved_answers(pairs, answers)
    else:
        given = mg.statistical_answers(pairs)
    outcome = pairs.score(given)
    run.deliver(outcome.table, lambda: summaries.blind_test(outcome))


@command("suggest")
def suggest(
    run: Run,
    piece: Annotated[str, Argument(metavar="PIECE", help="A score.")],
    train: Train = None,
    model: Model = None,
    given: GivenOption = None,
    direction: Annotated[Direction, Option(help="Edits that lower surprisal, or raise it.")] = "both",
    count: Annotated[int, Option(min=1, metavar="N", help="Edits each way.")] = 10,
) -> None:
    """Suggest single-note edits that make a melody less or more surprising."""
    from melograph.cli import summaries

    if bool(train) == bool(model):
        raise UsageError("give one of --train and --model")
    run.protect(model)
    score = run.read([piece])
    learned = (
        saved_predictor(model, None, given)
        if model
        else mg.train_predictor(run.read_also(train or []), given=given or "all", seed=run.seed)
    )
    table = mg.suggest(score, learned, count=count, direction=direction)
    run.deliver(table, lambda: summaries.suggestions(table))
