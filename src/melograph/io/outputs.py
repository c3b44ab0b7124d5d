"""Refusing an output that would destroy something of the user's."""

import os
from collections.abc import Iterable, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

from melograph._util.errors import UsageError
from melograph._util.files import PathLike
from melograph.io import own_tables
from melograph.io.discover import Listing, discover
from melograph.io.formats import READERS, TABLES


def check_outputs(outputs: Iterable[PathLike], inputs: Listing | None = None) -> None:
    """Refuse two outputs that are one file, an output that is an input, or one over a user's file in an input folder.

    A result that melograph wrote in an input folder may be written again.
    """
    paths = [Path(output) for output in outputs]
    for first, second in combinations(paths, 2):
        if first.resolve() == second.resolve() or _are_one_file(first, second):
            raise UsageError(f"{second} is given for two outputs, and one would replace the other")
    for path in paths:
        if inputs is not None and path.is_file():
            _check_against(path, inputs)


def check_not_over_source(output: PathLike, source: object) -> None:
    """`check_outputs` for a function that writes what it reads, if its `source` is given as paths."""
    paths: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
    if Path(output).is_file() and all(isinstance(path, str | os.PathLike) for path in paths):
        check_outputs([output], discover(paths))


def _check_against(output: Path, inputs: Listing) -> None:
    size = output.stat().st_size
    # Links give one file several paths. Only files of its size can be it, which spares a look at all the others.
    same = [
        source for source in inputs.every_file() if source.size == size and _are_one_file(output, source.path)
    ]
    if any(source.named for source in same):
        raise UsageError(f"{output} is one of the inputs; choose another output")

    is_in_folder = bool(same) or any(output.resolve().is_relative_to(folder) for folder in inputs.folders)
    could_be_read = output.suffix.lower() in (*READERS, *TABLES)
    if not (is_in_folder and could_be_read):
        return
    columns = own_tables.header_of(str(output))
    # A table of our notes is music of its own, unless it is never read: as JSON, or as a copy of other files.
    is_unread = output.suffix.lower() not in TABLES or any(
        _are_one_file(output, copy.path) for copy in inputs.copies
    )
    if not (own_tables.is_result(columns) or (own_tables.is_our_notes(columns) and is_unread)):
        raise UsageError(
            f"{output} is one of the inputs, or a file of yours among them; choose another output"
        )


def _are_one_file(first: Path, second: PathLike) -> bool:
    return first.exists() and Path(second).exists() and first.samefile(second)
