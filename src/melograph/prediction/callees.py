"""Letting a kernel call helpers in another file, and still be compiled again when that file changes.

Numba's cache watches only the file of the kernel itself. But it also keeps kernels apart by the values that they
close over. So each such kernel is defined inside a function, and mentions a digest of its callees' files.
"""

from hashlib import blake2b
from importlib.resources import files


def digest_of(*names: str) -> str:
    """Text that changes with any edit to these files of this folder."""
    sources = [files(__package__).joinpath(name).read_bytes() for name in names]
    return blake2b(b"".join(sources), digest_size=8).hexdigest()
