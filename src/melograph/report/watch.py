"""Rebuilding a report whenever its scores are saved."""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from uuid import uuid4

import melograph as mg
from melograph._util.errors import UsageError
from melograph._util.files import PathLike, atomic
from melograph.io.discover import discover, stamps
from melograph.notices import Notice, log, tell
from melograph.report.options import check_options

# Short enough to feel immediate, and long enough for an editor to finish writing.
_POLL_SECONDS = 0.1


def watch_report(
    inputs: PathLike | Iterable[PathLike],
    path: PathLike,
    read: Callable[[], mg.Corpus] | None = None,
    **options: Any,
) -> None:
    """Keep a report up to date until Ctrl-C. While a file that read before does not, the last good page stays.

    Parameters
    ----------
    inputs : path or list of paths
        The files and folders to watch.
    path : path
        The page. While this runs, a small file `<path>.js` tells the open page when to reload.
    read : function, optional
        Reads `inputs`, if that needs options. By default `read(inputs)`.
    **options
        Those of `write_report`.

    Examples
    --------
    It returns only when it is interrupted:

    >>> watch_report("tune.abc", "tune.html", nulls=20)  # doctest: +SKIP
    """
    check_options(path, options.get("nulls"), options.get("figures"), options.get("figure_format"))
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else list(inputs)
    read = read or partial(mg.read, paths)
    beacon = Path(f"{path}.js")
    last_good = None
    try:
        for _ in _saves(paths):
            mark = uuid4().hex
            try:
                corpus = read()
                _check_nothing_broke(corpus, last_good)
                mg.write_report(corpus, path, watched=mark, **options)
            except mg.MelographError as error:
                if isinstance(error, UsageError) and last_good is None:
                    raise  # saving a score again would not mend an option
                tell(Notice("last page kept", detail=str(error)))
                continue
            with atomic(beacon) as scratch:
                scratch.write_text(f'built("{mark}");\n')
            last_good = corpus
            log.info("Wrote %s. Watching for changes; Ctrl-C stops.", path)
    except KeyboardInterrupt:
        if last_good is not None:
            # Leave a page that needs no other file.
            mg.write_report(last_good, path, **options)
    finally:
        beacon.unlink(missing_ok=True)


def _saves(paths: list[PathLike]) -> Iterator[None]:
    """Yield at the start, and then whenever the files have changed and are no longer being written."""
    seen = None
    while True:
        now = stamps(discover(paths))
        time.sleep(_POLL_SECONDS)
        if now != seen and now == stamps(discover(paths)):
            seen = now
            yield


def _check_nothing_broke(corpus: mg.Corpus, last_good: mg.Corpus | None) -> None:
    """A score that is half edited should not vanish from the page."""
    if last_good is None:
        return
    failed_before = {file for file, _ in last_good.failures}
    if any(file not in failed_before for file, _ in corpus.failures):
        raise mg.MelographError("a file no longer reads")
