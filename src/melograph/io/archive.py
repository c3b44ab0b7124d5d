"""Model files: a zip of plain arrays and one JSON header that names the kind and the format's version."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import MelographError, ReadError
from melograph._util.files import PathLike, atomic
from melograph.corpus import limits

_HEADER = "header"


def write_archive(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    """Write a model of some `kind`: a header that JSON can hold, and arrays by name."""
    text = json.dumps({"kind": kind, "version": version, **header}, default=int)
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(
            file, allow_pickle=False, **{_HEADER: np.frombuffer(text.encode(), np.uint8), **arrays}
        )


@contextmanager
def read_archive(
    path: PathLike, kind: str, version: int
) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Yield the header and the arrays. Whatever goes wrong while they are used counts as damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check(
                "the unpacked size in bytes",
                sum(one.file_size for one in archive.infolist()),
                limits.MODEL_BYTES,
            )
        with Path(path).open("rb") as file:
            arrays = dict(np.load(file, allow_pickle=False))
        header = json.loads(arrays.pop(_HEADER).tobytes())
        if header["kind"] != kind:
            raise ReadError(f"it holds a {header['kind']} model, and this needs a {kind} model")
        if header["version"] > version:
            raise ReadError(
                f"it is in format {header['version']}, from a newer melograph; upgrade to read it"
            )
        yield header, arrays
    except ReadError as error:
        raise MelographError(f"{path}: {error}") from None
    except OSError as error:
        raise MelographError(f"{path}: {error.strerror or 'a damaged model file'}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise MelographError(f"{path}: not a melograph model, or a damaged one ({error})") from None
