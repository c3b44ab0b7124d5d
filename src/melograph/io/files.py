"""Reading a batch of files in one process."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path

import polars as pl

from melograph._util.errors import NotAScore, ReadError
from melograph.corpus import limits
from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import Failure
from melograph.io import dcml
from melograph.io.formats import TABLES, read_bytes
from melograph.io.piece import Piece, Skipped, assemble
from melograph.io.source import Source, printable_path
from melograph.io.tables import plainly_holds_notes, read_table
from melograph.io.twins import hold_the_same_music, is_plainly_twin
from melograph.notices import TWIN, Notice, collecting, tell

Found = list[Piece | Skipped | Corpus]


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Pieces live until their batch is assembled, so Python's searches for garbage among them would find none."""
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()


@_collector_paused()
def read_sources(sources: Iterable[Source]) -> Corpus:
    """The pieces of some files, in order, with what could not be read among its `failures`."""
    # This may be another process than the user's, so what readers have to tell travels with the corpus.
    with collecting() as notices:
        corpus = _assembled(sources)
    return replace(corpus, notices=(*notices, *corpus.notices))


def _assembled(sources: Iterable[Source]) -> Corpus:
    ids: list[str] = []
    pieces: list[Piece] = []
    failures: list[Failure] = []
    corpora: list[Corpus] = []
    for source, found in chain.from_iterable(map(_read_once, sources)):
        for item in found:
            if isinstance(item, Piece):
                ids.append(source.name + item.name if item.name[:1] in "#" else item.name)
                if source.label is not None:
                    item.about.setdefault("label", source.label)
                item.source_path = printable_path(source.path)
                pieces.append(item)
            elif isinstance(item, Skipped):
                inner = item.name if item.name[:1] in "#" else f"#{item.name}"
                failures.append(Failure(source.name + inner, item.cause))
            else:
                labelled = item.with_columns(pl.col("label").fill_null(pl.lit(source.label, pl.String)))
                corpora += [assemble(ids, pieces), labelled] if pieces else [labelled]
                ids = []
                pieces = []
    return Corpus.concat([*corpora, assemble(ids, pieces, failures)])


def _read_once(source: Source) -> Iterator[tuple[Source, Found]]:
    """A file and those of its twins that hold other music, or that stand in for it because it is damaged."""
    if not source.twins:
        if not _is_stranger(source):
            yield source, _read_file(source)
        return
    read: list[tuple[Source, list[Piece | Corpus]]] = []
    for one in (source, *source.twins):
        if _is_stranger(one):
            continue
        original = next((earlier for earlier, _ in read if is_plainly_twin(earlier, one)), None)
        if original is None:
            found = _read_file(one)
            pieces = [item for item in found if not isinstance(item, Skipped)]
            original = next(
                (earlier for earlier, its in read if pieces and hold_the_same_music(its, pieces)), None
            )
        if original is not None:
            tell(Notice(TWIN, one.name, original.name))
            continue
        if pieces and len(pieces) == len(found):
            read.append((one, pieces))
        yield one, found


def _is_stranger(source: Source) -> bool:
    """Whether a table among scores is labels or an analysis, and not more music."""
    return source.among_scores and not plainly_holds_notes(source.path)


def _read_file(source: Source) -> Found:
    found: Found
    suffix = source.suffix
    try:
        if suffix in TABLES and source.size:
            found = [read_table(source.path, source.name, source.rows)]
        else:
            found = list(read_bytes(_contents(source), suffix))
        if suffix in dcml.SUFFIXES and (metadata := dcml.metadata_file(source.path)):
            for item in found:
                if isinstance(item, Piece):
                    dcml.add_metadata(item, source.path, metadata)
    except NotAScore as error:
        return [Skipped("", str(error))] if source.named else []
    except (ReadError, ValueError, OverflowError, MemoryError) as error:
        return [Skipped("", str(error) or "it does not fit in memory")]
    except OSError as error:
        return [Skipped("", (error.strerror or str(error)).lower())]
    return found or ([Skipped("", "it holds no pieces")] if source.named else [])


def _contents(source: Source) -> bytes:
    limits.check("the file's size in bytes", source.size, limits.FILE_BYTES)
    if not source.size and Path(source.path).exists() and not Path(source.path).is_file():
        raise ReadError("not a readable file or folder")
    with open(source.path, "rb", buffering=0) as file:  # noqa: PTH123 - pathlib is slow for small files
        return file.readall()
