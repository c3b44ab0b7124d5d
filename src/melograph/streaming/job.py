"""What is done to each chunk, in whichever process."""

import io
import json
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import blake2b
from importlib.metadata import version
from threading import Lock
from typing import Any, NamedTuple

import polars as pl

import melograph as mg
from melograph.corpus.schema import metadata_columns
from melograph.io.discover import discover, stamps
from melograph.io.files import read_sources
from melograph.io.labels import Labels
from melograph.io.load import gathered, worth_telling
from melograph.io.options import ReadOptions
from melograph.io.source import Source
from melograph.io.store import stored_table
from melograph.notices import collecting

TASKS = ("notes", "graph", "analyze", "classify", "surprisal")
# A Dask worker may run several threads, and they would share its model and its labels.
_ONE_AT_A_TIME = Lock()


class Part(NamedTuple):
    """A chunk's table as Parquet, empty if it had no pieces; and its failures, warnings and use of the labels."""

    table: bytes
    about: dict[str, Any]


@lru_cache(maxsize=2)
def _loaded(kind: str, path: str, stamp: str) -> Any:
    """Once for each worker and version of the file."""
    return {"labels": Labels, "classify": mg.StyleModel.load, "surprisal": mg.load_predictor}[kind](path)


@dataclass(frozen=True)
class Job:
    """`options` go to the task's function, and `reading` to the reader."""

    task: str
    options: dict[str, Any]
    reading: ReadOptions
    store: bool = False
    stamp: str = ""

    def side_files(self) -> list[str]:
        return [str(path) for path in (self.reading.labels, self.options.get("model")) if path]

    def stamped(self) -> "Job":
        """With a digest of all that decides its results, apart from the scores."""
        facts = (
            version("melograph"),
            self.task,
            self.options,
            self.reading,
            self.store,
            stamps(discover(self.side_files())),
        )
        return replace(self, stamp=json.dumps(facts, sort_keys=True, default=repr))

    def key(self, chunk: list[Source]) -> str:
        return blake2b(json.dumps([self.stamp, chunk, stamps(chunk)]).encode(), digest_size=16).hexdigest()

    def __call__(self, chunk: list[Source]) -> Part:
        about: dict[str, Any] = {}
        corpus = gathered([read_sources(chunk)], chunk)
        with _ONE_AT_A_TIME, collecting() as about["notices"]:
            if labels := self.reading.labels:
                table = _loaded("labels", str(labels), self.stamp)
                table.used, table.missing = set(), []
                corpus = table.apply(corpus) if len(corpus) else corpus
                about |= {"rows": sorted(table.used), "unlabelled": table.missing}
            about |= {"columns": corpus.pieces.columns if len(corpus) else []}
            corpus = self.reading.apply(corpus)
            about["notices"] += worth_telling(corpus)
            buffer = io.BytesIO()
            if len(corpus):
                self._table(corpus, about).write_parquet(buffer, compression="lz4")
        return Part(buffer.getvalue(), about | {"failures": corpus.failures, "pieces": len(corpus)})

    def _table(self, corpus: mg.Corpus, about: dict[str, Any]) -> pl.DataFrame:
        options = dict(self.options)
        if self.task == "notes":
            if lines := options.get("lines"):
                corpus = mg.only_lines(corpus, lines)
            about["extra"] = metadata_columns(corpus.pieces)
            return stored_table(corpus) if self.store else corpus.table()
        if self.task == "graph":
            return mg.graph(corpus, **options).edges()
        if self.task == "analyze":
            return mg.analyze(corpus, **options, jobs=1)
        model = _loaded(self.task, str(options.pop("model")), self.stamp)
        table: pl.DataFrame = (
            model.predict(corpus) if self.task == "classify" else mg.surprisal(corpus, model=model, **options)
        )
        return table
