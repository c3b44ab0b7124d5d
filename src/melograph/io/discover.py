"""From files, folders and corpus names to a list of files, each with its id and label."""

import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from melograph._util.files import PathLike
from melograph.io import builtin, dcml
from melograph.io.formats import READERS, TABLES
from melograph.io.source import Source, clean_name, suffix_of
from melograph.io.twins import with_twins

# Scores that we cannot read are named; any other stranger in a folder is passed over.
_UNREADABLE_SCORES = {".sib", ".mus", ".musx", ".ly", ".cap", ".capx", ".gp5", ".nwc"}
_FOLDER = -1
_LISTED = {*READERS, *TABLES, *_UNREADABLE_SCORES}
# Repositories keep all their scores in a folder of such a name, which tells no style from another.
_CONTAINERS = ("scores", "corpus", "data", "dataset")


def discover(inputs: Iterable[PathLike]) -> list[Source]:
    """Each file once, in a fixed order. Its id is its path under the folder given, or its name."""
    given = [os.path.expanduser(one) for one in inputs]
    sizes = [_size(one) for one in given]
    several_folders = sizes.count(_FOLDER) > 1

    @cache
    def real(folder: str) -> str:
        """`os.path.realpath`, which looks at every parent again for each of a thousand folders."""
        parent, name = os.path.split(folder)
        is_plain = parent and name not in ("", ".", "..") and not os.path.islink(folder)
        return os.path.join(real(parent), name) if is_plain else os.path.realpath(folder)

    found: dict[str, Source] = {}
    for one, size in zip(given, sizes, strict=True):
        if one.startswith("corpus:"):
            sources: Iterable[Source] = _built_in(one.removeprefix("corpus:").lower())
        elif size == _FOLDER:
            label = clean_name(Path(real(one)).name) if several_folders else None
            sources = _in_folder(real(one), label)
        else:
            folder, name = os.path.split(one)
            sources = [Source(os.path.join(real(folder), name), clean_name(name), None, size, named=True)]
        for source in sources:
            found.setdefault(source.path, source)
    # A twin that was also given by name is read in its own right.
    for path, source in found.items():
        if source.twins:
            found[path] = source._replace(
                twins=tuple(twin for twin in source.twins if twin.path not in found)
            )
    return _with_unique_names(list(found.values()))


def _in_folder(folder: str, own_label: str | None) -> list[Source]:
    sources = list(_walk(folder, "", own_label, set()))
    # Tables that lie among scores are labels or results, not more music; DCML's tables of notes are both.
    if any(source.suffix not in (*TABLES, ".json") for source in sources):
        sources = [one for one in sources if one.suffix not in TABLES or dcml.is_notes_file(one.path)]
    first_folders = {source.label for source in sources if source.suffix not in (".json", ".tsv")}
    if os.path.isfile(os.path.join(folder, dcml.METADATA_FILE)):
        sources = [one._replace(label=own_label) if one.label in dcml.FOLDERS else one for one in sources]
    elif len(first_folders) == 1 and (first_folders.pop() or "").casefold() in _CONTAINERS:
        sources = [_labelled_by_second_folder(source) for source in sources]
    return with_twins(sources)


def _labelled_by_second_folder(source: Source) -> Source:
    folders = source.name.split("/")[:-1]
    return source._replace(label=folders[1]) if len(folders) > 1 else source


def stamps(sources: Iterable[Source]) -> list[tuple[str, int, int]]:
    """What changes when a file or a companion of it does: its size, and the time of its last change of any kind."""
    paths: list[str | None] = []
    for source in sources:
        paths += [source.path, *(twin.path for twin in source.twins)]
        if source.suffix in dcml.SUFFIXES:
            paths += [
                dcml.metadata_file(source.path),
                *(dcml.companion_file(source.path, kind) for kind in dcml.COMPANIONS),
            ]
    found = []
    for path in filter(None, paths):
        with suppress(OSError):
            status = os.stat(path)
            found.append((path, status.st_size, max(status.st_mtime_ns, status.st_ctime_ns)))
    return found


def _size(path: str) -> int:
    """A file's size; 0 for what is missing or is no ordinary file, which reading will report."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return 0
    return _FOLDER if stat.S_ISDIR(status.st_mode) else status.st_size * stat.S_ISREG(status.st_mode)


def _built_in(name: str) -> Iterator[Source]:
    for one in builtin.SIX if name == "six" else (name,):
        files = builtin.files(one)
        sampled = name == "six" and len(files) < builtin.SIX_EACH
        chosen = builtin.sample([f"{one}/{path.name}" for path in files])
        for path in files:
            if name != "six" or f"{one}/{path.name}" in chosen:
                yield Source(str(path), f"{one}/{path.name}", one, path.stat().st_size, sampled=sampled)


def _walk(folder: str, prefix: str, label: str | None, seen: set[str]) -> Iterator[Source]:
    if (real := os.path.realpath(folder)) in seen:  # a link back to a folder already read
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: (entry.is_symlink(), entry.name))
    except OSError:
        yield Source(folder, prefix or folder, label, 0, named=True)
        return
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        name = clean_name(entry.name)
        size = _size(entry.path)
        if size == _FOLDER:
            yield from _walk(entry.path, f"{prefix}{name}/", label if prefix else name, seen)
        elif suffix_of(name) in _LISTED:
            yield Source(entry.path, prefix + name, label, size)


def _with_unique_names(sources: list[Source]) -> list[Source]:
    """Where ids clash, put parent folders before them until they differ."""
    for _ in range(64):
        counts = Counter(source.name for source in sources)
        if len(counts) == len(sources):
            break
        for place, source in enumerate(sources):
            if counts[source.name] > 1:
                parts = Path(source.path).parts[-source.name.count("/") - 2 :]
                sources[place] = source._replace(name=clean_name("/".join(parts)))
    return sources
