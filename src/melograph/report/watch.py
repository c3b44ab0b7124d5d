"""Rebuilding a report whenever its scores are saved."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from uuid import uuid4

import melograph as mg
from melograph._util.files import PathLike, atomic
from melograph.io.discover import discover, stamps

log = logging.getLogger("melograph")
_POLL_SECONDS = 0.1


def watch_report(inputs: list[str], path: PathLike, read: Callable[[], mg.Corpus], **options: Any) -> None:
    """Keep a report up to date until Ctrl-C. While a file that read before does not, the last good page stays.

    read: reads `inputs`. Other options are those of `write_report`.
    """
    beacon, seen, good = Path(f"{path}.js"), None, None
    try:
        while True:
            now = stamps(discover(inputs))
            time.sleep(_POLL_SECONDS)
            if now == seen or now != stamps(discover(inputs)):  # unchanged, or still being written
                continue
            seen = now
            try:
                corpus = read()
                if good is not None and {file for file, _ in corpus.failures} - {
                    file for file, _ in good.failures
                }:
                    raise mg.MelographError("a file no longer reads")
                mg.write_report(corpus, path, watched=(mark := uuid4().hex), **options)
            except mg.MelographError as error:
                log.warning("Keeping the last page: %s", error)
                continue
            with atomic(beacon) as scratch:
                scratch.write_text(f'built("{mark}");\n')
            good = corpus
            log.info("Wrote %s. Watching for changes; Ctrl-C stops.", path)
    except KeyboardInterrupt:
        if good is not None:  # leave a page that needs no other file
            mg.write_report(good, path, **options)
    finally:
        beacon.unlink(missing_ok=True)
