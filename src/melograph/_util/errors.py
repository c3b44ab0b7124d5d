"""The exceptions that melograph raises on purpose, and the checks that raise them.

A message names an option by its keyword in backticks, as `folds` or `folds=3`. The command line shows those as
its own flags, so the library never names one.
"""

from collections.abc import Collection


class MelographError(Exception):
    """The root of every error whose message is meant for the user.

    Examples
    --------
    >>> import melograph as mg
    >>> try:
    ...     mg.read("corpus:kinder", bars="9-1")
    ... except mg.MelographError as error:
    ...     print(error)
    the bars 9-1 run backward
    """


class UsageError(MelographError, ValueError):
    """An option or argument has a value that cannot work, or could have no effect."""


class ReadError(MelographError):
    """A file, or one piece in it, cannot be read."""


class NotAScore(ReadError):
    """A sound file of another kind. In a folder it is passed over; named as an input, it is an error."""


def check_choice(what: str, value: object, valid: Collection[str]) -> None:
    """Refuse a value that is not among the valid ones, and list those."""
    if value not in valid:
        raise UsageError(f"unknown {what} {value!r}; choose from: {', '.join(valid)}")


def check_at_least(what: str, value: float, least: float) -> None:
    """Refuse a value below `least`, or NaN."""
    if not value >= least:
        raise UsageError(f"{what} must be at least {least}, not {value}")


def refuse(reason: str, **options: object) -> None:
    """Refuse any of these options that was given, since it would otherwise be ignored in silence.

    An option that is None was not given. `reason` goes on from the option's name.

    >>> try:
    ...     refuse("needs `nulls`", swaps=3, models=None)
    ... except UsageError as error:
    ...     print(error)
    `swaps` needs `nulls`
    """
    for name, value in options.items():
        if value is not None:
            raise UsageError(f"`{name}` {reason}")


def check_settled(what: str, option: str, asked: object, settled: object) -> None:
    """Refuse an option that asks for something other than what graphs or a model were made with.

    Asking for the same, or for nothing (None), is no conflict.
    """
    if asked is not None and asked != settled:
        raise UsageError(f"`{option}={asked}` does not fit {what}; drop the option")
