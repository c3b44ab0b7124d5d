"""What is done to each chunk, in whichever process."""

import io
import json
from dataclasses import dataclass, field, replace
from functools import lru_cache
from hashlib import blake2b
from importlib.metadata import version
from threading import Lock
from typing import Any, NamedTuple

from melograph.corpus.corpus import Corpus
from melograph.corpus.schema import Failure, metadata_columns
from melograph.io.discover import discover, stamps
from melograph.io.files import read_sources
from melograph.io.labels import Labels
from melograph.io.load import gathered, worth_telling
from melograph.io.options import ReadOptions
from melograph.io.source import Source
from melograph.notices import Notice, collecting
from melograph.streaming.tasks import STORE, TASKS, Task

# A Dask worker may run several threads, and they would share its labels, which record their use.
_LABELS_IN_USE = Lock()
KEY_BYTES = 16


@dataclass
class Account:
    """All that a chunk has to say beside its table. It is kept as JSON until the run ends.

    Attributes
    ----------
    n_pieces : int
        How many pieces the table covers.
    failures, notices : list
        What was skipped, and what the user should be told.
    columns, metadata : list of str
        The columns of its table of pieces, and those of them that are the scores' or the user's own.
    used_rows : list of int
        The rows of the labels that matched a piece.
    unlabelled : list of str
        The pieces that have no row there.
    """

    n_pieces: int = 0
    failures: list[Failure] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)
    columns: list[str] = field(default_factory=list)
    metadata: list[str] = field(default_factory=list)
    used_rows: list[int] = field(default_factory=list)
    unlabelled: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Account":
        """From `vars` of one, after JSON has turned its named tuples into lists."""
        account = cls(**fields)
        account.failures = [Failure(*failure) for failure in account.failures]
        account.notices = [Notice(*notice) for notice in account.notices]
        return account


class Part(NamedTuple):
    """A chunk's table as Parquet, which is empty if it had no pieces, and its account."""

    table: bytes
    account: Account


# A worker loads each of these once for a job. `stamp` changes when the file does.
@lru_cache(maxsize=1)
def _labels(path: str, stamp: str) -> Labels:
    return Labels(path)


@lru_cache(maxsize=1)
def _model(task: str, path: str, stamp: str) -> object:
    load = TASKS[task].load_model
    return load(path) if load else None


@dataclass(frozen=True)
class Job:
    """A task with all its settings, which a worker calls on each chunk.

    Attributes
    ----------
    task : str
        A key of `TASKS`.
    options : dict
        The task's own. A `model` is the absolute path of one.
    reading : ReadOptions
        Its `labels` are the absolute path of a table.
    as_store : bool
        Whether "notes" gives the rows of a store.
    stamp : str
        All that decides the results, apart from the scores.
    """

    task: str
    options: dict[str, Any]
    reading: ReadOptions
    as_store: bool = False
    stamp: str = ""

    def side_files(self) -> list[str]:
        """The files that it reads beside the scores."""
        return [str(path) for path in (self.reading.labels, self.options.get("model")) if path]

    def stamped(self) -> "Job":
        """With its `stamp` made, from the side files as they are now."""
        files = stamps(discover(self.side_files()))
        facts = (version("melograph"), self.task, self.options, self.reading, self.as_store, files)
        return replace(self, stamp=json.dumps(facts, sort_keys=True, default=repr))

    def key(self, chunk: list[Source]) -> str:
        """A name for a chunk's result, which changes if its files or any setting do."""
        facts = json.dumps([self.stamp, chunk, stamps(chunk)])
        return blake2b(facts.encode(), digest_size=KEY_BYTES).hexdigest()

    def __call__(self, chunk: list[Source]) -> Part:
        task = STORE if self.as_store else TASKS[self.task]
        account = Account()
        table = io.BytesIO()
        with collecting() as notices:
            corpus = self._read(chunk, task, account)
            if len(corpus):
                options = dict(self.options)
                if task.load_model:
                    options["model"] = _model(self.task, str(options["model"]), self.stamp)
                task.rows(corpus, **options).write_parquet(table, compression="lz4")

        account.n_pieces = len(corpus)
        account.failures = list(corpus.failures)
        # Each chunk opens the labels, but the run itself tells what is wrong with them.
        account.notices = [
            *worth_telling(corpus),
            *(notice for notice in notices if notice.kind != "nameless row"),
        ]
        account.metadata = metadata_columns(corpus.pieces)
        return Part(table.getvalue(), account)

    def _read(self, chunk: list[Source], task: Task, account: Account) -> Corpus:
        corpus = gathered([read_sources(chunk)], chunk)
        if not len(corpus):
            return corpus
        if self.reading.labels:
            with _LABELS_IN_USE:
                labels = _labels(str(self.reading.labels), self.stamp)
                labels.used = set()
                labels.missing = []
                corpus = labels.apply(corpus)
                account.used_rows = sorted(labels.used)
                account.unlabelled = labels.missing
        account.columns = corpus.pieces.columns
        corpus = self.reading.apply(corpus)
        return corpus if task.takes_matrices else corpus.without_matrices()
