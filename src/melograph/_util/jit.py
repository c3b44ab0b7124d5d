"""The one way kernels are compiled: serial, without the GIL, cached where a folder is writable."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, compilation: Any) -> None:
        ours = compilation.data["dispatcher"].py_func.__module__.startswith("melograph")
        if ours and not self.announced:
            self.announced = True
            logging.getLogger("melograph").info("Compiling kernels; later runs reuse them.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    """Compile an entry point. Its callees must be in the same file, or the cache misses their edits."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # raised when there is nowhere to write a cache
        compiled.enable_caching()
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so counts no references."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(Function, numba.njit(error_model="numpy", **options)(function))
