"""What two tricks in the kernels buy: the hand-written LLVM of the walk, and Numba's private `_nrt=False`.

python benchmarks/kernel_tricks.py

Each variant is compiled anew in this process. The variants then take turns, and the least CPU time of each counts.
"""

import sys
import time
from contextlib import ExitStack, contextmanager
from types import FunctionType
from unittest.mock import patch

import numba
import numpy as np
from numba.core.dispatcher import Dispatcher

import melograph as mg

ROUNDS = 5
LANES = 8


def plain_loop(values, to, origin, factor, width):
    for j in range(width):
        values[to + j] += factor * values[origin + j]


def unsigned_loop(values, to, origin, factor, width):
    for j in range(np.uint64((width + LANES - 1) // LANES * LANES)):
        values[np.uint64(to) + j] += factor * values[np.uint64(origin) + j]


def row_views(values, to, origin, factor, width):
    """The loop that the rows of a two-dimensional array would give."""
    target = values[to : to + width]
    source = values[origin : origin + width]
    for j in range(len(target)):
        target[j] += factor * source[j]


def unrolled(values, to, origin, factor, width):
    for first in range(0, width, LANES):
        for lane in range(LANES):
            values[np.uint64(to + first + lane)] += factor * values[np.uint64(origin + first + lane)]


def recompiled(module, count_references=False, add_row=None):
    """A module's compiled functions by name, each compiled anew in a copy of its namespace."""
    namespace = dict(vars(module))
    compiled = {}
    for name, old in vars(module).items():
        if not isinstance(old, Dispatcher) or old.py_func.__module__ != module.__name__:
            continue
        options = {option: value for option, value in old.targetoptions.items() if option != "nopython"}
        source = old.py_func
        function = FunctionType(source.__code__, namespace, name, source.__defaults__, source.__closure__)
        if count_references:
            options.pop("_nrt", None)
        if add_row and name == "_add_row":
            function = add_row
            options["fastmath"] = True
        compiled[old] = namespace[name] = numba.njit(**options)(function)
    return compiled


def our_modules():
    return [module for name, module in list(sys.modules.items()) if name.startswith("melograph.")]


@contextmanager
def using(replacements):
    """Put recompiled functions wherever the library has imported the originals."""
    with ExitStack() as stack:
        for module in our_modules():
            for name, value in list(vars(module).items()):
                if isinstance(value, Dispatcher) and value in replacements:
                    stack.enter_context(patch.object(module, name, replacements[value]))
        yield


def race(jobs, variants):
    """Print each job's time as shipped, and that of each variant as a multiple of it."""
    variants = {"as shipped": {}} | variants
    print(f"| job | {' | '.join(variants)} |")
    for job, work in jobs.items():
        best = dict.fromkeys(variants, np.inf)
        for _ in range(1 + ROUNDS):  # the first round compiles
            for name, replacements in variants.items():
                with using(replacements):
                    before = time.process_time()
                    work()
                    best[name] = min(best[name], time.process_time() - before)
        shipped = best.pop("as shipped")
        multiples = " | ".join(f"{seconds / shipped:.2f}x" for seconds in best.values())
        print(f"| {job} | {shipped:.3g} s | {multiples} |", flush=True)


if __name__ == "__main__":
    songs = mg.read("corpus:kinder")
    madrigals = mg.read("corpus:monteverdi")
    small = mg.graph(songs)
    usual = mg.graph(madrigals)
    large = mg.graph(madrigals[:10], order=4)
    measuring = {
        "100 nulls of each model, children's songs": lambda: mg.analyze(small, nulls=100, jobs=1),
        "100 nulls of each model, madrigals": lambda: mg.analyze(usual, nulls=100, jobs=1),
        "ten madrigals at order 4": lambda: mg.analyze(large, jobs=1),
    }
    predicting = {
        "surprisal by the mixture": lambda: mg.surprisal(songs, folds=2, jobs=1),
        "surprisal by PPM": lambda: mg.surprisal(songs, folds=2, predictor="ppm", jobs=1),
    }
    for work in (measuring | predicting).values():
        work()  # so that every kernel's module is loaded

    walk_kernel = sys.modules["melograph.measures.walk_kernel"]
    loops = (plain_loop, unsigned_loop, row_views, unrolled)
    race(measuring, {loop.__name__: recompiled(walk_kernel, add_row=loop) for loop in loops})

    counting = {}
    for module in our_modules():
        counting |= recompiled(module, count_references=True)
    # A kernel may call helpers from other files, which must be the new ones too.
    for new in counting.values():
        namespace = new.py_func.__globals__
        namespace |= {
            name: counting.get(old, old) for name, old in namespace.items() if isinstance(old, Dispatcher)
        }
    race(measuring | predicting, {"without _nrt=False": counting})
