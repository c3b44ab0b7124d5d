"""The application, the options that commands share, and how errors become exit statuses."""

import dataclasses
import inspect
import logging
import re
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer import Option

from melograph._util.errors import MelographError, UsageError
from melograph.cli.help import CommandWithLists
from melograph.cli.options import given
from melograph.cli.run import Run
from melograph.io.options import ReadOptions
from melograph.notices import log

# Exit statuses.
_ERROR = 1
_USAGE = 2
_SOME_SKIPPED = 3
_KEYWORD = inspect.Parameter.KEYWORD_ONLY
# The options that take several inputs.
_MANY_INPUTS = ("--train", "--among")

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
) -> None:
    """The signature of the options that every command has."""


def _reading_options() -> list[inspect.Parameter]:
    """An option for each field of `ReadOptions`."""
    parameters = []
    for field in dataclasses.fields(ReadOptions):
        flag = "--" + field.name.replace("_", "-")
        option = Option(flag, metavar=field.metadata["metavar"], help=field.metadata["help"])
        typed_as: Any = field.metadata["typed_as"] | None
        annotation = Annotated[typed_as, option]
        parameters.append(inspect.Parameter(field.name, _KEYWORD, default=None, annotation=annotation))
    return parameters


def command(name: str, *, reads: bool = True) -> Callable[[Callable[..., None]], None]:
    """Register a function as a command. Its first argument is a `Run`, and the others are its own options.

    A command that `reads` scores gets the reading options too.
    """
    shared = list(inspect.signature(_shared).parameters.values())
    reading = _reading_options() if reads else []

    def register(function: Callable[..., None]) -> None:
        def invoke(**values: Any) -> None:
            run = Run(**{option.name: values.pop(option.name) for option in shared})
            run.reading = given(**{option.name: values.pop(option.name) for option in reading})
            function(run, **values)
            raise typer.Exit(_SOME_SKIPPED if run.skipped else 0)

        # Typer learns a command's options from its signature, so `invoke` is given one that has them all.
        own = list(inspect.signature(function).parameters.values())[1:]
        options = [option.replace(kind=_KEYWORD) for option in (*own, *shared, *reading)]
        invoke.__signature__ = inspect.Signature(options)  # type: ignore[attr-defined]
        invoke.__annotations__ = {option.name: option.annotation for option in options}
        app.command(name, cls=CommandWithLists, help=function.__doc__)(invoke)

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
        elif option in _MANY_INPUTS and words[-1] != option:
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
    """Run the command line, on these arguments or the program's own, and exit with its status."""
    log.setLevel(logging.INFO)
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_InFlags())
    log.addHandler(handler)
    try:
        app(_spread(sys.argv[1:] if arguments is None else arguments), prog_name="melograph")
    except (MelographError, MemoryError, OSError) as error:
        log.error("Error: %s", str(error) or "out of memory")
        sys.exit(_USAGE if isinstance(error, UsageError) else _ERROR)
    finally:
        log.removeHandler(handler)
