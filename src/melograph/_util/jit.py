"""The one way kernels are compiled: serial, without the GIL, cached where a folder is writable.

A *kernel* is called from Python, and allocates whatever memory the work needs. Its *helpers* do the work in that
memory.
"""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


class _Announcer(event.Listener):  # type: ignore[misc]
    """Explains, once, the wait that compiling causes on a first run."""

    announced = False

    def on_start(self, compilation: Any) -> None:
        module = compilation.data["dispatcher"].py_func.__module__
        if module.startswith("melograph") and not self.announced:
            self.announced = True
            # This is `notices.log`, which lies in a layer above this one.
            logging.getLogger("melograph").info("Compiling kernels; later runs reuse them.")

    def on_end(self, compilation: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(function: Function) -> Function:
    """Compile an entry point. Its callees must be in the same file, or the cache misses their edits.

    As in NumPy, dividing by zero gives infinity or NaN and raises nothing. Indices are not checked.
    `prediction/callees.py` shows how a kernel can safely call helpers in another file.
    """
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # raised when there is nowhere to write a cache
        compiled.enable_caching()
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call. It may slice arrays, but cannot make or return one.

    Numba's private option `_nrt=False` is what forbids that. Without it, every call counts references to each of its
    arrays with atomic instructions. `benchmarks/kernel_tricks.py` measures what that costs.
    """
    compile_helper = numba.njit(
        error_model="numpy",
        _nrt=False,
        # Python never calls a helper, and compiling a way for it to do so takes time.
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
    )
    return cast(Function, compile_helper(function))
