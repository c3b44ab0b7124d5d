"""Paths, and writing files so that a failure loses nothing."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from melograph._util.errors import MelographError, check_choice

PathLike = str | os.PathLike[str]


def output_suffix(path: PathLike, valid: Collection[str]) -> str:
    """The suffix of a file to be written, in lower case. One that is not `valid` is refused.

    >>> output_suffix("Table.CSV", [".csv"])
    '.csv'
    """
    suffix = Path(path).suffix.lower()
    check_choice("output suffix", suffix, valid)
    return suffix


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block ends well."""
    target = Path(path).resolve()
    # Beside the target, since a rename is atomic only within one disk. Hidden, so never read as a score.
    scratch = target.with_name(f".{uuid4().hex}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        raise MelographError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        if scratch.exists():
            scratch.unlink()
