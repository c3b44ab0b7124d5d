"""`read`: many files to one `Corpus`, on several processes when that pays."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from melograph._util.arrays import Array
from melograph._util.errors import MelographError
from melograph._util.files import PathLike
from melograph._util.processes import local_pool, surviving
from melograph._util.workers import batches, worker_count
from melograph.corpus import schema
from melograph.corpus.corpus import Corpus
from melograph.corpus.dates import unread_dates
from melograph.corpus.schema import Failure
from melograph.io import builtin
from melograph.io.discover import Listing, discover
from melograph.io.files import read_sources
from melograph.io.formats import MIDI
from melograph.io.labels import Labels
from melograph.io.options import ReadOptions
from melograph.io.piece import assemble
from melograph.io.source import Source
from melograph.io.works import with_works
from melograph.notices import LEFT_OUT, Notice, tell

Progress = Callable[[int, int], None]

# Rough seconds of parsing to a megabyte. They only decide how files are shared out.
_SECONDS_A_MEGABYTE = {
    ".mxl": 0.5,
    ".mscz": 0.4,
    ".tsv": 0.1,
    ".abc": 0.2,
    ".krn": 0.15,
    ".json": 0.1,
    ".parquet": 0.1,
}
CRASHED = "the process working on it died, each time it was tried"
# Small batches keep several processes evenly busy. Each batch has a fixed cost in tables and copies, so one
# process takes larger ones.
_SHARED_BATCH_SECONDS = 0.1
_LONE_BATCH_SECONDS = 0.5
_WORTH_PROCESSES = 0.8
# Drawing a progress bar can take as long as reading a short file.
_FILES_BETWEEN_REPORTS = 32


def read(
    *inputs: PathLike | Iterable[PathLike] | Listing,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Corpus:
    """Read files, folders (recursively) and built-in corpora such as "corpus:bach".

    What cannot be read is logged, listed in `Corpus.failures` and skipped; if nothing can, that is an error.

    Parameters
    ----------
    *inputs : paths
        Files, folders and names of built-in corpora, or lists of them.
    jobs : int, optional
        Processes to use; by default one for each core.
    progress : callable, optional
        Called with the numbers of files done and in all.
    **options
        `labels`, `repeats`, `tonic`, `part`, `where` and `bars`, which `ReadOptions` describes.

    Returns
    -------
    Corpus

    Examples
    --------
    >>> read("corpus:kinder", bars="1-4").pieces["piece"][0]
    'kinder/kinder0.abc#1'
    """
    reading = ReadOptions(**options)
    labels = None if reading.labels is None else Labels(reading.labels)
    listing = discover(*inputs)
    corpus = gathered(list(_read_all(listing.sources, jobs, progress)), listing.sources)
    if not len(corpus):
        report_failures(corpus.failures, 0, listing.inputs)

    if labels:
        corpus = labels.apply(corpus)
        labels.report()
    reading.check_columns(corpus.pieces.columns)
    corpus = reading.apply(corpus)
    report_failures(corpus.failures, len(corpus), listing.inputs, reading.conditions)
    tell(*listing.notices, *worth_telling(corpus))
    return corpus


def gathered(batches_read: list[Corpus], sources: list[Source]) -> Corpus:
    """Batches as one corpus, with what can be settled only over all of them: the sample, ids and works."""
    corpus = Corpus.concat(batches_read)
    if len(sources) > 1:  # so that the order of the columns does not depend on how files were shared out
        columns = [*schema.PIECES, *sorted(schema.metadata_columns(corpus.pieces))]
        corpus = replace(corpus, pieces=corpus.pieces[columns])
    return with_works(unique_ids(sampled(corpus, sources)))


def worth_telling(corpus: Corpus) -> list[Notice]:
    """The notices of the pieces that were kept. Those of built-in tunes, which nobody can act on, are left out."""
    if not corpus.notices:
        return unread_dates(corpus.pieces)
    own = corpus.pieces.filter(~pl.col("source_path").str.starts_with(str(builtin.root())).fill_null(False))
    kept = set(own["piece"])
    of_reading = [notice for notice in corpus.notices if notice.kind not in LEFT_OUT or notice.piece in kept]
    return of_reading + unread_dates(corpus.pieces)


def report_failures(
    failures: Sequence[Failure], pieces: int, paths: Sequence[PathLike], where: Sequence[str] = ()
) -> None:
    """Name what was skipped: in a warning, or in an error if no piece is left."""
    if not pieces:
        causes = "".join(f"\n  {file}: {cause}" for file, cause in failures)
        inputs = ", ".join(map(str, paths[:5]))
        if where:
            raise MelographError(f"no piece in {inputs} meets the condition {' and '.join(where)}{causes}")
        raise MelographError(f"no score could be read from {inputs}{causes}")
    tell(*(Notice("skipped", file, detail=cause) for file, cause in failures))


def _read_all(sources: list[Source], jobs: int | None, progress: Progress | None) -> Iterator[Corpus]:
    costs = np.array([5e-5 + s.size * 1e-6 * _SECONDS_A_MEGABYTE.get(s.suffix, 0.025) for s in sources])
    cuts = batches(costs, _SHARED_BATCH_SECONDS)
    workers = min(worker_count(jobs), len(cuts))
    if workers == 1 or costs.sum() <= _WORTH_PROCESSES:
        yield from _read_alone(sources, costs, progress)
        return
    with local_pool(workers) as pool:
        results = surviving(pool, read_sources, [sources[cut] for cut in cuts], _crashed)
        for cut, corpora in zip(cuts, results, strict=True):
            if progress:
                progress(cut.stop, len(sources))
            yield from corpora


def _read_alone(sources: list[Source], costs: Array, progress: Progress | None) -> Iterator[Corpus]:
    """Read in this process, where batches serve only to bound the memory of pieces that await assembly."""

    def reported(cut: slice) -> Iterator[Source]:
        for done, source in enumerate(sources[cut], cut.start + 1):
            yield source
            if progress and (done == cut.stop or not done % _FILES_BETWEEN_REPORTS):
                progress(done, len(sources))

    # MIDI's pieces are smaller than their corpus. Cutting them into batches would only copy every note once more.
    is_midi = np.array([source.suffix in MIDI for source in sources], bool)
    for cut in batches(np.where(is_midi, 0, costs), _LONE_BATCH_SECONDS):
        yield read_sources(reported(cut))


def _crashed(source: Source) -> Corpus:
    return assemble([], [], [Failure(source.name, CRASHED)])


def sampled(corpus: Corpus, sources: list[Source]) -> Corpus:
    """Cut collections of tunebooks, whose pieces are known only once read, down to their share of `six`."""
    for label in sorted({source.label or "" for source in sources if source.sampled}):
        theirs = pl.col("piece").str.starts_with(f"{label}/")
        chosen = builtin.sample(corpus.pieces.filter(theirs)["piece"].to_list())
        corpus = corpus.filter(~theirs | pl.col("piece").is_in(chosen))
    return corpus


def unique_ids(corpus: Corpus) -> Corpus:
    """Number the later of pieces that share an id, such as tunes with one X: number."""
    if corpus.pieces["piece"].n_unique() == len(corpus):
        return corpus
    seen: Counter[str] = Counter()
    ids = []
    for piece in corpus.pieces["piece"]:
        seen[piece] += 1
        ids.append(piece if seen[piece] == 1 else f"{piece}~{seen[piece]}")
    return unique_ids(replace(corpus, pieces=corpus.pieces.with_columns(piece=pl.Series(ids))))
