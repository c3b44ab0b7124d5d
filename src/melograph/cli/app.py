"""The application, the options that commands share, and how errors become exit statuses."""

import inspect
import logging
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer import Option

from melograph._util.errors import MelographError, UsageError
from melograph.choices import Repeats
from melograph.cli.run import Run

app = typer.Typer(
    help="Scores as graphs of note transitions: information, style, memory and surprise.",
    epilog="Exit status: 0 all read; 1 an error; 2 usage; 3 results written, but some files were skipped.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _shared(
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="FILE", help="Format by suffix; - is CSV on standard output."),
    ] = None,
    jobs: Annotated[int | None, Option(min=1, help="Cores to use.  [default: all]")] = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="Seed of every random draw.")] = 0,
    repeats: Annotated[Repeats | None, Option(help="[default: written; the network preset unfolds]")] = None,
    tonic: Annotated[
        str | None, Option(help="The key of every piece, such as G or 'F# minor'; or 'estimate'.")
    ] = None,
    part: Annotated[
        str | None, Option(help="Read only this part: a number (0 is the top) or a name.")
    ] = None,
    labels: Annotated[
        str | None, Option(metavar="TABLE", help="CSV, TSV or xlsx with label, work, date or tonic by piece.")
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(metavar="CONDITION", help="Only pieces whose metadata fits: composer~Schubert, 'date<1800'."),
    ] = None,
    bars: Annotated[str | None, Option(metavar="A-B", help="Only these bars of each piece.")] = None,
) -> None:
    """The signature of the options that fill a `Run`."""


def command(
    name: str, *, reads: bool = True, epilog: str | None = None
) -> Callable[[Callable[..., None]], None]:
    """Register a function whose first argument is the `Run` made from the shared options."""
    shared = list(inspect.signature(_shared).parameters.values())[: None if reads else 3]

    def register(function: Callable[..., None]) -> None:
        def invoke(**values: Any) -> None:
            run = Run(**{option.name: values.pop(option.name) for option in shared})
            function(run, **values)
            raise typer.Exit(3 if run.skipped else 0)

        own = list(inspect.signature(function).parameters.values())[1:]
        options = [option.replace(kind=inspect.Parameter.KEYWORD_ONLY) for option in (*own, *shared)]
        invoke.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
        invoke.__annotations__ = {option.name: option.annotation for option in options}
        app.command(name, help=function.__doc__, epilog=epilog)(invoke)

    return register


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"melograph {version('melograph')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    pass


def _spread(arguments: list[str]) -> list[str]:
    """After INPUT, let --train and --among take all words up to the next option, as a shell's * supplies them."""
    if len(arguments) < 2 or arguments[1].startswith("-"):
        return arguments
    words: list[str] = []
    option = ""
    for word in arguments:
        if word.startswith("-"):
            option = word
        elif option in ("--train", "--among") and words[-1] != option:
            words.append(option)
        words.append(word)
    return words


class _InFlags(logging.Formatter):
    """Shows the options that the library names, as `folds` or `folds=3`, as flags."""

    def format(self, record: logging.LogRecord) -> str:
        return re.sub(r"`([a-z_]+)(?:=([^`]+))?`", _as_flag, record.getMessage())


def _as_flag(named: re.Match[str]) -> str:
    flag = "--" + named[1].replace("_", "-")
    return f"{flag} {named[2]}" if named[2] else flag


def main(arguments: list[str] | None = None) -> None:
    log = logging.getLogger("melograph")
    log.setLevel(logging.INFO)
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_InFlags())
    log.addHandler(handler)
    try:
        app(_spread(sys.argv[1:] if arguments is None else arguments), prog_name="melograph")
    except (MelographError, MemoryError, OSError) as error:
        log.error("Error: %s", str(error) or "out of memory")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        log.removeHandler(handler)
