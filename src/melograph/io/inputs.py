"""What public functions take in place of a corpus."""

import os
from collections.abc import Iterable
from typing import TypeAlias

from melograph._util.errors import MelographError, UsageError
from melograph._util.files import PathLike
from melograph._util.frames import Frame, is_frame
from melograph.corpus.corpus import Corpus

CorpusLike: TypeAlias = "Corpus | PathLike | Iterable[PathLike] | Iterable[Corpus] | Frame"


def as_corpus(source: CorpusLike, *, matrices: bool = False) -> Corpus:
    """A corpus with at least one piece.

    Parameters
    ----------
    source : Corpus, path, list or table
        A corpus or a list of them; whatever `read` takes, such as "corpus:bach"; or a table of notes.
    matrices : bool
        Allow pieces that are adjacency matrices, and so have no notes.

    Examples
    --------
    >>> len(as_corpus("corpus:kinder"))
    213
    """
    corpus = source if isinstance(source, Corpus) else _converted(source)
    if not len(corpus):
        raise MelographError("the corpus has no pieces")
    if not matrices:
        corpus.require_notes()
    return corpus


def _converted(source: CorpusLike) -> Corpus:
    # The readers load only when they are needed, so that a ready corpus costs no imports.
    from melograph.io.load import read
    from melograph.io.note_table import from_frame

    if is_frame(source):
        return from_frame(source)
    if isinstance(source, str | os.PathLike):
        return read(source)

    items = list(source) if isinstance(source, Iterable) and not hasattr(source, "pieces") else [source]
    if not items:
        raise MelographError("the corpus has no pieces")
    corpora = [item for item in items if isinstance(item, Corpus)]
    paths = [item for item in items if isinstance(item, str | os.PathLike)]
    if len(corpora) == len(items):
        return Corpus.concat(corpora)
    if len(paths) == len(items):
        return read(paths)
    raise UsageError(f"this takes a corpus, a path or a table of notes, not {type(source).__name__}")
