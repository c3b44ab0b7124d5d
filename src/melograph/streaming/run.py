"""`stream`: a task over any number of pieces, in flat memory."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from melograph._util.errors import UsageError
from melograph._util.files import PathLike, output_suffix
from melograph._util.processes import local_pool, surviving
from melograph._util.workers import worker_count
from melograph.choices import TABLE_SUFFIXES
from melograph.corpus.schema import Failure
from melograph.io.discover import Listing, discover
from melograph.io.labels import Labels
from melograph.io.load import CRASHED, Progress, report_failures
from melograph.io.options import ReadOptions
from melograph.io.outputs import check_outputs
from melograph.io.source import Source
from melograph.io.store import metadata_for
from melograph.io.table_files import write_tables
from melograph.notices import log, tell
from melograph.streaming import merge
from melograph.streaming.cluster import dask_pool
from melograph.streaming.job import Account, Job, Part
from melograph.streaming.plan import CHUNK_NOTES, estimated_notes, plan
from melograph.streaming.tasks import check_task
from melograph.streaming.workroom import KeptPart, keep, kept, workroom

# So many null graphs take about as long as reading and measuring their piece.
_NULLS_AS_SLOW_AS_A_PIECE = 200
# Fewer chunks than this are done before processes have started.
_CHUNKS_WORTH_PROCESSES = 2


def stream(
    task: str,
    inputs: PathLike | Iterable[PathLike] | Listing,
    output: PathLike | BinaryIO,
    *,
    scheduler: str | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> list[Failure]:
    """Run a task chunk by chunk, and write its table.

    Parameters
    ----------
    task : "notes", "graph", "analyze", "classify" or "surprisal"
        The last two need the path of a saved `model`. Pooled graphs are merged across chunks.
    inputs : path or list of paths
        As in `read`.
    output : path or binary stream
        A .csv, .parquet, .json or .xlsx file; a stream gets CSV. After an interruption, the same call with the same file
        redoes only the chunks that were unfinished, or whose files or settings have changed.
    scheduler : str, optional
        The address of a Dask scheduler whose workers see the inputs under the same paths.
    jobs : int, optional
        Local processes to use; by default one for each core.
    progress : callable, optional
        Called with the numbers of chunks done and in all.
    **options
        Those of `ReadOptions`, with `labels` as a path, and those of the task's function.

    Returns
    -------
    list of Failure
        What was skipped, and why.

    Examples
    --------
    >>> stream("graph", "corpus:kinder", "edges.csv", preset="melody", pool=True, jobs=1)
    []
    """
    job = _job(task, options, output)
    labels = Labels(job.reading.labels) if job.reading.labels else None
    listing = discover(inputs)
    if isinstance(output, str | os.PathLike):
        check_outputs([output], listing)
        check_outputs([output], discover(job.side_files()))

    chunks = plan(listing.sources, _chunk_notes(job.options.get("nulls")))
    with workroom(output) as folder:
        parts = _run_chunks(job, chunks, folder, scheduler, jobs, progress)
        accounts = [part.account for part in parts]
        failures = _report(accounts, listing, job.reading, labels)

        tables = merge.under_one_schema([part.path for part in parts if part.account.n_pieces])
        joined = [merge.pooled(tables)] if job.options.get("pool") else merge.with_unique_ids(tables)
        metadata = sorted({name for account in accounts for name in account.metadata})
        write_tables(joined, output, metadata_for(metadata) if job.as_store else None)
    return failures


def is_large(listing: Listing, nulls: int | None = None) -> bool:
    """Whether the inputs are worth streaming."""
    return sum(map(estimated_notes, listing.sources)) > _CHUNKS_WORTH_PROCESSES * _chunk_notes(nulls)


def _chunk_notes(nulls: int | None) -> float:
    """Fewer where each piece takes longer, so that little is lost to an interruption."""
    return CHUNK_NOTES / (1 + (nulls or 0) / _NULLS_AS_SLOW_AS_A_PIECE)


def _job(task: str, options: dict[str, Any], output: PathLike | BinaryIO) -> Job:
    """The checked settings, with absolute paths since workers may start in another folder."""
    reading = ReadOptions.taken_from(options)
    check_task(task, options)
    if reading.labels is not None:
        if not isinstance(reading.labels, str | os.PathLike):
            raise UsageError("to stream, give `labels` as the path of a table, which each worker can open")
        reading = replace(reading, labels=Path(reading.labels).resolve())
    if "model" in options:
        options["model"] = Path(options["model"]).resolve()

    suffix = output_suffix(output, TABLE_SUFFIXES) if isinstance(output, str | os.PathLike) else ".csv"
    return Job(task, options, reading, as_store=task == "notes" and suffix == ".parquet").stamped()


def _run_chunks(
    job: Job,
    chunks: list[list[Source]],
    folder: Path,
    scheduler: str | None,
    jobs: int | None,
    progress: Progress | None,
) -> list[KeptPart]:
    """Work on the chunks that the folder does not hold yet, and give the parts of all, in order."""
    keys = [job.key(chunk) for chunk in chunks]
    waiting = [place for place, key in enumerate(keys) if kept(folder, key) is None]
    done = len(keys) - len(waiting)
    if done:
        log.info("Taking up after %d of %d chunks.", done, len(keys))

    with dask_pool(scheduler) if scheduler else local_pool(worker_count(jobs)) as pool:
        results = surviving(pool, job, [chunks[place] for place in waiting], _lost)
        for place, parts in zip(waiting, results, strict=True):
            keep(folder, keys[place], parts)
            done += 1
            if progress:
                progress(done, len(keys))
    return [part for key in keys for part in kept(folder, key) or ()]


def _lost(source: Source) -> Part:
    """What stands in for a file that kills its worker."""
    name = source.name
    if source.rows:
        name += " (rows {} to {})".format(*source.rows)
    return Part(b"", Account(failures=[Failure(name, CRASHED)]))


def _report(
    accounts: list[Account], listing: Listing, reading: ReadOptions, labels: Labels | None
) -> list[Failure]:
    """Tell the user what `read` and the task would have, had they seen all the pieces at once."""
    columns = list(dict.fromkeys(name for account in accounts for name in account.columns))
    if columns:
        reading.check_columns(columns)
    failures = [failure for account in accounts for failure in account.failures]
    n_pieces = sum(account.n_pieces for account in accounts)
    report_failures(failures, n_pieces, listing.inputs, reading.conditions)
    tell(*listing.notices, *(notice for account in accounts for notice in account.notices))
    if labels:
        labels.used = {row for account in accounts for row in account.used_rows}
        labels.missing = [piece for account in accounts for piece in account.unlabelled]
        labels.report()
    return failures
