"""A file to be read. Paths are plain text here: pathlib would take as long as reading a short tune."""

import os
from typing import NamedTuple
from unicodedata import normalize


class Source(NamedTuple):
    """A file, with the id and label that its place gives it.

    Attributes
    ----------
    size : int
        In bytes.
    named : bool
        Whether the user gave this very file.
    sampled : bool
        Whether it is read for `corpus:six`, which takes only some of its tunes.
    among_scores : bool
        Whether it is a table in a folder of scores, and so more likely labels than notes.
    rows : pair of int, optional
        Limits a Parquet file to a stretch of its rows.
    twins : tuple of Source
        Other files that seem to hold the same piece.
    """

    path: str
    name: str
    label: str | None
    size: int
    named: bool = False
    sampled: bool = False
    among_scores: bool = False
    rows: tuple[int, int] | None = None
    twins: tuple["Source", ...] = ()

    @property
    def suffix(self) -> str:
        return suffix_of(self.path)


def suffix_of(path: str) -> str:
    """In lower case, with its dot."""
    stem, dot, suffix = path.rpartition(".")  # several times as fast as os.path.splitext
    return dot + suffix.lower() if stem and "/" not in suffix and os.sep not in suffix else ""


def printable_path(path: str) -> str:
    """A path as valid text, though Linux allows any bytes."""
    return path if path.isascii() else os.fsencode(path).decode(errors="backslashreplace")


def clean_name(name: str) -> str:
    """The same text for a name on any system, though macOS decomposes accents."""
    return name if name.isascii() else normalize("NFC", printable_path(name))
