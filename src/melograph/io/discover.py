"""From files, folders and corpus names to a list of files, each with its id and label."""

import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from melograph._util.errors import UsageError
from melograph._util.files import PathLike
from melograph._util.frames import is_frame
from melograph.choices import TABLE_SUFFIXES
from melograph.io import builtin, dcml, own_tables
from melograph.io.formats import READERS, TABLES
from melograph.io.source import Source, clean_name, suffix_of
from melograph.io.twins import with_twins
from melograph.notices import TWIN, Notice

# Scores that we cannot read are named; any other stranger in a folder is passed over.
_UNREADABLE_SCORES = {".sib", ".mus", ".musx", ".ly", ".cap", ".capx", ".gp5", ".nwc"}
_FOLDER = -1
_LISTED = {*READERS, *TABLES, *_UNREADABLE_SCORES}
# Repositories keep all their scores in a folder of such a name, which tells no style from another.
_CONTAINERS = ("scores", "corpus", "data", "dataset")
# Or in one named after their format, which would give several repositories one label.
_FORMAT_FOLDERS = ("kern", "krn", "midi", "musicxml", "xml", "mei", "abc")


@dataclass(frozen=True)
class Listing:
    """What one walk through the inputs found. Checking outputs, planning chunks and reading all use the same one.

    Attributes
    ----------
    inputs : list of paths
        As they were given.
    folders : list of str
        The real paths of those that are folders.
    sources : list of Source
        The files to read, each once and in a fixed order.
    copies : list of Source
        Tables of notes that melograph wrote from other files of their folder. They are not read.
    notices : list of Notice
        To be told when the files are read.
    """

    inputs: list[PathLike]
    folders: list[str]
    sources: list[Source]
    copies: list[Source]
    notices: list[Notice]

    def __iter__(self) -> Iterator[Source]:
        return iter(self.sources)

    def every_file(self) -> Iterator[Source]:
        """The sources, their twins and the copies."""
        for source in self.sources:
            yield source
            yield from source.twins
        yield from self.copies


def discover(*inputs: PathLike | Iterable[PathLike] | Listing) -> Listing:
    """List the files of some inputs. A file's id is its path under the folder given, or else its name.

    A `Listing` alone passes through.
    """
    if len(inputs) == 1 and isinstance(inputs[0], Listing):
        return inputs[0]
    paths = _flattened(inputs)
    given = [os.path.expanduser(one) for one in paths]
    sizes = [_size(one) for one in given]
    several_folders = sizes.count(_FOLDER) > 1

    @cache
    def real(folder: str) -> str:
        """`os.path.realpath`, which looks at every parent again for each of a thousand folders."""
        parent, name = os.path.split(folder)
        is_plain = parent and name not in ("", ".", "..") and not os.path.islink(folder)
        return os.path.join(real(parent), name) if is_plain else os.path.realpath(folder)

    found: dict[str, Source] = {}
    folders = []
    originals: dict[Source, str] = {}
    for one, size in zip(given, sizes, strict=True):
        if one.startswith("corpus:"):
            sources: Iterable[Source] = _built_in(one.removeprefix("corpus:").lower())
        elif size == _FOLDER:
            folders.append(real(one))
            label = clean_name(Path(real(one)).name) if several_folders else None
            files, copied = _without_our_tables(list(_walk(real(one), "", label, set())))
            originals |= copied
            sources = _to_read(real(one), files, label)
        else:
            folder, name = os.path.split(one)
            path = os.path.join(real(folder), name)
            sources = [Source(path, clean_name(name), None, size, named=True)]
            if (
                path in found
            ):  # it keeps the id that its folder gave it, but is no longer passed over in silence
                found[path] = found[path]._replace(named=True, among_scores=False)
        for source in sources:
            found.setdefault(source.path, source)

    # A twin or a copy that was also given by name is read in its own right.
    for path, source in found.items():
        if source.twins:
            found[path] = source._replace(
                twins=tuple(twin for twin in source.twins if twin.path not in found)
            )
    copies = [copy for copy in originals if copy.path not in found]
    notices = [Notice(TWIN, copy.name, originals[copy]) for copy in copies]
    return Listing(paths, folders, _with_unique_names(list(found.values())), copies, notices)


def _flattened(inputs: Iterable[object]) -> list[PathLike]:
    paths: list[PathLike] = []
    for one in inputs:
        if isinstance(one, str | os.PathLike):
            paths.append(one)
        elif isinstance(one, Iterable) and not isinstance(one, bytes) and not is_frame(one):
            paths += _flattened(one)
        else:
            raise UsageError(f"this takes paths, not {type(one).__name__}")
    return paths


def _without_our_tables(files: list[Source]) -> tuple[list[Source], dict[Source, str]]:
    """A folder's files less what melograph wrote from them; and of that, the tables of notes, each with an original."""
    headers = {
        file: own_tables.header_of(file.path) for file in files if file.suffix in TABLE_SUFFIXES and file.size
    }
    ours = {file for file, columns in headers.items() if own_tables.is_result(columns)}
    notes = [file for file, columns in headers.items() if own_tables.is_our_notes(columns)]

    originals = {}
    if notes and len(files) > 1:
        names = {file.name for file in files}
        # A score that was read by itself has its bare name for an id.
        by_bare_name = {os.path.basename(file.name): file.name for file in files if file.suffix not in TABLES}
        for table in notes:
            if table.suffix in TABLES and (original := _original_of(table, names, by_bare_name)):
                originals[table] = original
    return [file for file in files if file not in ours and file not in originals], originals


def _original_of(table: Source, names: set[str], by_bare_name: dict[str, str]) -> str | None:
    """Another file of the folder from which a table of our notes has a piece, if there is one."""
    folders = PurePosixPath(table.name).parents
    for file in sorted(own_tables.files_behind(table.path)):
        nearby = [(folder / file).as_posix() for folder in folders]
        original = next((name for name in nearby if name in names), by_bare_name.get(file))
        if original not in (None, table.name):
            return original
    return None


def _to_read(folder: str, files: list[Source], own_label: str | None) -> list[Source]:
    """Those of a folder's files that may be music, with their labels and twins."""
    scores = [file for file in files if file.suffix not in TABLE_SUFFIXES and file.suffix not in TABLES]
    if scores:
        # Most tables among scores are labels or analyses, so they are read only if they plainly hold notes.
        files = [
            file._replace(among_scores=True)
            if file.suffix in TABLES and not dcml.is_notes_file(file.path)
            else file
            for file in files
        ]

    first_folders = {file.label for file in scores or files if file.suffix not in (".json", ".tsv")}
    only_folder = (next(iter(first_folders)) or "").casefold() if len(first_folders) == 1 else ""
    if os.path.isfile(os.path.join(folder, dcml.METADATA_FILE)):
        files = [file._replace(label=own_label) if file.label in dcml.FOLDERS else file for file in files]
    elif only_folder in _CONTAINERS:
        files = [_labelled_by_second_folder(file) for file in files]
    elif own_label and only_folder in _FORMAT_FOLDERS:
        files = [file._replace(label=own_label) for file in files]
    return with_twins(files)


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
