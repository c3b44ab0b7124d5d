"""Where finished chunks wait until the output is whole, so that an interrupted run can take up from them.

A chunk with key K has its parts in the files K.1, K.2 and so on, and their accounts in K.0.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from melograph._util.files import PathLike, atomic
from melograph.notices import Notice, tell
from melograph.streaming.job import KEY_BYTES, Account, Part

# Only files named like ours are deleted, in case the folder holds others.
_OUR_FILES = ("[0-9a-f]" * (2 * KEY_BYTES) + ".[0-9]*", ".*.partial")


class KeptPart(NamedTuple):
    """A part's table on disk, and its account."""

    path: Path
    account: Account


@contextmanager
def workroom(output: PathLike | BinaryIO) -> Iterator[Path]:
    """A folder beside the output, which is removed only if the block ends well. A stream gets a temporary one."""
    if not isinstance(output, str | os.PathLike):
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
        return

    folder = Path(output).with_name(f".{Path(output).name}.parts")  # hidden, so never read as scores
    try:
        yield folder
    except KeyboardInterrupt:
        tell(Notice("stopped", place=str(folder)))
        raise
    for pattern in _OUR_FILES:
        for leftover in folder.glob(pattern):
            leftover.unlink()
    with suppress(OSError):
        folder.rmdir()


def keep(folder: Path, key: str, parts: list[Part]) -> None:
    """Store a chunk's parts. Their accounts are written last, so a chunk is finished once those exist."""
    for number, part in enumerate(parts, 1):
        with atomic(folder / f"{key}.{number}") as scratch:
            scratch.write_bytes(part.table)
    entries = [{"bytes": len(part.table), "account": vars(part.account)} for part in parts]
    with atomic(folder / f"{key}.0") as scratch:
        scratch.write_text(json.dumps(entries))


def kept(folder: Path, key: str) -> list[KeptPart] | None:
    """A chunk's parts, or None if it is unfinished or any of them is damaged."""
    parts = []
    try:
        for number, entry in enumerate(json.loads((folder / f"{key}.0").read_text()), 1):
            path = folder / f"{key}.{number}"
            if path.stat().st_size != entry["bytes"]:
                return None
            parts.append(KeptPart(path, Account.from_json(entry["account"])))
    except (OSError, ValueError, LookupError, TypeError):
        return None
    return parts
