"""Commands that make, test and edit melodies."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import melograph as mg
from melograph._util.errors import UsageError, refuse
from melograph.choices import SCORE_SUFFIXES, TABLE_SUFFIXES, Direction, GeneratorName
from melograph.cli import options
from melograph.cli.app import command
from melograph.cli.options import GivenOption, Inputs, Model, Train
from melograph.cli.run import Run
from melograph.theory.pitches import parse_pitch

Pitch = Annotated[str | None, Option(metavar="PITCH", help="Such as G4, or 67.")]
Judge = Literal["statistical", "llm", "human"]


@command("generate")
def generate(
    run: Run,
    inputs: Inputs,
    generator: GeneratorName = "mixture",
    rhythm_from: Annotated[
        str | None, Option(metavar="PIECE", help="Take this melody's rhythm and key.")
    ] = None,
    length: Annotated[
        int | None, Option(min=1, metavar="NOTES", help="Without --rhythm-from.  [default: 48]")
    ] = None,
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
    from melograph.generation.generate import check_extent

    pitch_names = options.given(first=first, last=last, low=low, high=high)
    pitches = {option: parse_pitch(name) for option, name in pitch_names.items()}
    rules = mg.Constraints(**pitches, temperature=temperature, max_copy=max_copy)
    check_extent(rhythm_from=rhythm_from, length=length, count=count)
    writes_score = run.suffix in SCORE_SUFFIXES
    if writes_score:
        from melograph.generation.writers import check_holds

        check_holds(run.suffix, count)

    made = mg.generate(
        run.read(inputs, (*SCORE_SUFFIXES, *TABLE_SUFFIXES)),
        generator=generator,
        rhythm_from=None if rhythm_from is None else run.read_also([rhythm_from]),
        length=length,
        count=count,
        constraints=rules,
        seed=run.seed,
    )
    if run.output and writes_score:
        mg.write_score(made, run.output)
    else:
        run.deliver(made.table(), lambda: summaries.notes(made))


@command("blind-test")
def blind_test(
    run: Run,
    inputs: Annotated[
        list[str] | None,
        Argument(metavar="INPUT...", help="Files, folders, or corpus:NAME. None with --key."),
    ] = None,
    generator: GeneratorName = "mixture",
    judge: Judge = "statistical",
    trials: Annotated[int, Option(min=1, metavar="N", help="Tests, and as many controls.")] = 100,
    length: Annotated[int, Option(min=4, metavar="NOTES", help="Of an excerpt.")] = 32,
    base_url: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="llm: the server. Its key is in OPENAI_API_KEY for OpenAI, and else in MELOGRAPH_JUDGE_KEY.",
        ),
    ] = None,
    judge_model: Annotated[str | None, Option(metavar="NAME", help="llm: the model.")] = None,
    answers: Annotated[
        Path | None,
        Option(help="human: the saved answers to score. llm: where answers are kept as they come."),
    ] = None,
    key: Annotated[
        Path | None, Option(metavar="FILE", help="Score --answers by the key that was written with the test.")
    ] = None,
) -> None:
    """Test whether a judge can tell generated melodies from real ones."""
    from melograph.cli import summaries
    from melograph.generation.answers import key_file

    if key is not None:
        if inputs or answers is None:
            raise UsageError("--key needs --answers, and no INPUT")
        refuse("asks a model, so it does not go with `key`", base_url=base_url, judge_model=judge_model)
        run.expect()
        run.protect(answers, key)
        scores = mg.score_answers(answers, key)
        run.deliver(scores.table, lambda: summaries.blind_test(scores))
        return
    if not inputs:
        raise UsageError("give INPUT, or --answers and --key")
    _check_judge(judge, base_url, judge_model, answers)
    writes_page = judge == "human" and answers is None
    if writes_page and run.suffix != ".html":
        raise UsageError("--judge human needs -o FILE.html to write the page, or --answers FILE to score it")
    if judge == "llm":
        run.protect(outputs=[answers])
    else:
        run.protect(answers)

    corpus = run.read(inputs, (".html",) if writes_page else TABLE_SUFFIXES)
    pairs = mg.blind_trials(corpus, generator=generator, trials=trials, length=length, seed=run.seed)
    if writes_page and run.output:
        mg.write_listening_test(pairs, run.output)
        kept = key_file(pairs, run.output)
        run.remark(
            f"Keep {kept} from the listeners. To score: melograph blind-test --answers FILE --key {kept}"
        )
        return

    if base_url and judge_model:
        plain_name = "".join(filter(str.isalnum, judge_model))
        kept_in = answers or Path(f"answers-{pairs.fingerprint}-{plain_name}.json")
        verdicts = mg.llm_answers(pairs, base_url=base_url, model=judge_model, progress_file=kept_in)
    elif answers:
        verdicts = mg.saved_answers(pairs, answers)
    else:
        verdicts = mg.statistical_answers(pairs)
    outcome = pairs.score(verdicts)
    run.deliver(outcome.table, lambda: summaries.blind_test(outcome))


def _check_judge(judge: Judge, base_url: str | None, judge_model: str | None, answers: Path | None) -> None:
    """In Python each judge is a function with its own arguments, so only here can they be mixed up."""
    if judge != "llm":
        refuse("goes with `judge=llm`", base_url=base_url, judge_model=judge_model)
    elif not (base_url and judge_model):
        raise UsageError("--judge llm needs --base-url and --judge-model")
    else:
        from melograph.generation.chat import key_for

        key_for(base_url)
    if judge == "statistical":
        refuse("goes with `judge=human` or llm", answers=answers)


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
    from melograph.generation.suggest import check_listener

    check_listener(train=train, model=model)
    run.protect(model)
    table = mg.suggest(
        run.read([piece]),
        model,
        train=run.read_also(train) if train else None,
        given=given,
        count=count,
        direction=direction,
        seed=run.seed,
    )
    run.deliver(table, lambda: summaries.suggestions(table))
