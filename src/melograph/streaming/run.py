"""`stream`: a task over any number of pieces, in flat memory."""

import json
import logging
import os
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import polars as pl

from melograph._util.errors import UsageError, check_choice
from melograph._util.files import PathLike, atomic, output_suffix
from melograph._util.processes import dask_pool, local_pool, surviving
from melograph._util.workers import worker_count
from melograph.choices import TABLE_SUFFIXES, Repeats
from melograph.corpus.schema import Failure
from melograph.io.discover import discover
from melograph.io.labels import Labels
from melograph.io.load import CRASHED, Progress, is_among, report_failures
from melograph.io.options import ReadOptions, conditions
from melograph.io.source import Source
from melograph.io.store import metadata_for
from melograph.io.table_files import write_tables
from melograph.notices import Notice, tell
from melograph.streaming.job import TASKS, Job, Part
from melograph.streaming.plan import CHUNK_NOTES, estimated_notes, plan

log = logging.getLogger("melograph")
_OURS = "[0-9a-f]" * 32 + ".[0-9]*"


def _chunk_notes(nulls: int) -> float:
    """Fewer where each piece takes longer, so that little is lost to an interruption."""
    return CHUNK_NOTES / (1 + nulls / 200)


def is_large(inputs: Iterable[PathLike], nulls: int = 0) -> bool:
    """Whether the inputs fill more than two chunks, and so are worth starting processes for."""
    return sum(map(estimated_notes, discover(inputs))) > 2 * _chunk_notes(nulls)


@contextmanager
def _workroom(output: PathLike | BinaryIO) -> Iterator[Path]:
    """Where finished chunks wait: beside the output, and there to stay until the output is whole."""
    if not isinstance(output, str | os.PathLike):
        with tempfile.TemporaryDirectory() as scratch:
            yield Path(scratch)
        return
    folder = Path(output).with_name(f".{Path(output).name}.parts")  # hidden, so never read as scores
    try:
        yield folder
    except KeyboardInterrupt:
        log.warning("Stopped. The same command will take up from the chunks finished in %s.", folder)
        raise
    for pattern in (_OURS, ".*.partial"):
        for leftover in folder.glob(pattern):
            leftover.unlink()
    with suppress(OSError):
        folder.rmdir()


def _keep(folder: Path, key: str, parts: list[Part]) -> None:
    """The list of parts is written last: a chunk is finished when it exists."""
    for place, part in enumerate(parts, 1):
        with atomic(folder / f"{key}.{place}") as scratch:
            scratch.write_bytes(part.table)
    with atomic(folder / f"{key}.0") as scratch:
        scratch.write_text(json.dumps([part.about | {"bytes": len(part.table)} for part in parts]))


def _kept(folder: Path, key: str) -> list[tuple[Path, dict[str, Any]]] | None:
    with suppress(OSError, ValueError):
        parts = [
            (folder / f"{key}.{n}", about)
            for n, about in enumerate(json.loads((folder / f"{key}.0").read_text()), 1)
        ]
        if all(path.stat().st_size == about["bytes"] for path, about in parts):
            return parts
    return None


def _lost(source: Source) -> Part:
    rows = " (rows {} to {})".format(*source.rows) if source.rows else ""
    return Part(b"", {"failures": [(source.name + rows, CRASHED)], "pieces": 0})


def _tables(paths: list[Path], pooled: bool) -> Iterator[pl.DataFrame]:
    """The parts under one schema, with ids that two chunks share told apart."""
    schema = pl.concat(
        [pl.DataFrame(schema=pl.read_parquet_schema(path)) for path in paths], how="diagonal_relaxed"
    )
    tables = (
        pl.concat([schema, pl.read_parquet(path, glob=False)], how="diagonal_relaxed") for path in paths
    )
    if pooled:
        total = schema.drop("probability")
        for table in tables:
            total = (
                pl.concat([total, table.drop("probability")])
                .group_by(pl.exclude("count"))
                .agg(pl.sum("count"))
            )
        share = pl.col("count") / pl.sum("count").over("piece", "source")
        yield total.sort("piece", "source", "target").with_columns(probability=share)
        return
    seen, again = np.zeros(0, np.uint64), Counter[str]()
    for table in tables:
        ids = table["piece"].unique()
        hashes = ids.hash().to_numpy()
        if len(seen) and len(
            clashing := ids.filter(seen[np.searchsorted(seen, hashes) % len(seen)] == hashes)
        ):
            again.update(clashing)
            table = table.with_columns(
                pl.col("piece").replace({one: f"{one}~{again[one] + 1}" for one in clashing})
            )
        seen = np.sort(np.concatenate((seen, np.sort(hashes))), kind="stable")
        yield table


def stream(
    task: str, inputs: PathLike | Iterable[PathLike], output: PathLike | BinaryIO, *,
    labels: PathLike | None = None, repeats: Repeats | None = None, tonic: str | int | None = None,
    part: str | int | None = None, where: str | list[str] | None = None,
    bars: str | int | tuple[int, int] | None = None, scheduler: str | None = None, jobs: int | None = None,
    progress: Progress | None = None, **options: Any,
) -> list[Failure]:  # fmt: skip
    """Run a task chunk by chunk, write its table, and return what was skipped.

    task: "notes", "graph" or "analyze", with that function's options; or "classify" or "surprisal", with the
        path of a saved `model`. Pooled graphs are merged across chunks.
    labels, repeats, tonic, part, where, bars: as in `read`.
    output: a .csv, .parquet or .json file; or a binary stream, for CSV. After an interruption, the same call with
        the same file redoes only the chunks that were unfinished, or whose files or settings have changed.
    scheduler: the address of a Dask scheduler whose workers see the inputs under the same paths.
    """
    check_choice("task", task, TASKS)
    if options.get("by") or (task in ("classify", "surprisal")) != ("model" in options):
        raise UsageError(
            "streaming cannot average by a column, and classify and surprisal need a saved model"
        )
    paths = list(inputs) if isinstance(inputs, Iterable) and not isinstance(inputs, str) else [inputs]
    store = (
        isinstance(output, str | os.PathLike)
        and output_suffix(output, TABLE_SUFFIXES) == ".parquet"
        and task == "notes"
    )
    options |= {"model": Path(options["model"]).resolve()} if "model" in options else {}
    reading = ReadOptions(
        Path(labels).resolve() if labels else None, repeats, tonic, part, conditions(where), bars
    )
    job, label_table = Job(task, options, reading, store).stamped(), Labels(labels) if labels else None
    if isinstance(output, str | os.PathLike) and is_among(Path(output), [*paths, *job.side_files()]):
        raise UsageError(f"{output} is one of the inputs; choose another output")
    chunks = plan(discover(paths), _chunk_notes(options.get("nulls", 0)))
    keys = [job.key(chunk) for chunk in chunks]
    with _workroom(output) as folder:
        waiting = [place for place, key in enumerate(keys) if _kept(folder, key) is None]
        if done := len(keys) - len(waiting):
            log.info("Taking up after %d of %d chunks.", done, len(keys))
        with dask_pool(scheduler) if scheduler else local_pool(worker_count(jobs)) as pool:
            for place, parts in zip(
                waiting, surviving(pool, job, [chunks[p] for p in waiting], _lost), strict=True
            ):
                _keep(folder, keys[place], parts)
                if progress:
                    progress(done := done + 1, len(keys))
        finished = [one for key in keys for one in _kept(folder, key) or ()]
        failures = _report([about for _, about in finished], label_table, paths, reading)
        extra = sorted({name for _, about in finished for name in about.get("extra", ())})
        tables = _tables([path for path, about in finished if about["pieces"]], bool(options.get("pool")))
        write_tables(tables, output, metadata_for(extra) if store else None)
    return failures


def _report(
    abouts: list[dict[str, Any]], labels: Labels | None, paths: list[PathLike], reading: ReadOptions
) -> list[Failure]:
    failures = [Failure(*failure) for about in abouts for failure in about["failures"]]
    if columns := dict.fromkeys(name for about in abouts for name in about.get("columns", ())):
        reading.check_columns(list(columns))
    report_failures(failures, sum(about["pieces"] for about in abouts), paths, reading.where)
    tell(*(Notice(*notice) for about in abouts for notice in about.get("notices", ())))
    if labels:
        labels.used = {row for about in abouts for row in about.get("rows", ())}
        labels.missing = [piece for about in abouts for piece in about.get("unlabelled", ())]
        labels.report()
    return failures
