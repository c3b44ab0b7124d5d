"""Sharing work between threads. Kernels release the GIL, so threads use every core."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import pairwise
from typing import TypeVar

import numpy as np

from melograph._util.arrays import Array
from melograph._util.errors import check_at_least

Item = TypeVar("Item")
Result = TypeVar("Result")


def worker_count(jobs: int | None) -> int:
    """`jobs`, or if that is None, the number of cores that this process may use."""
    if jobs is not None:
        check_at_least("jobs", jobs, 1)
        return jobs
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def thread_map(work: Callable[[Item], Result], items: Sequence[Item], jobs: int | None) -> list[Result]:
    """`[work(item) for item in items]`, on up to `jobs` threads.

    >>> thread_map(abs, [-1, -2], jobs=2)
    [1, 2]
    """
    workers = min(worker_count(jobs), len(items))
    if workers <= 1:
        return [work(item) for item in items]

    pool = ThreadPoolExecutor(workers)
    try:
        # Each thread runs in a copy of this context, so that its notices reach whoever is collecting ours.
        futures = [pool.submit(copy_context().run, work, item) for item in items]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def batches(costs: Array, budget: float) -> list[slice]:
    """Consecutive runs of items that each cost about `budget`. There is at least one, even if it is empty.

    >>> batches(np.array([3, 3, 3]), budget=5)
    [slice(0, 2, None), slice(2, 3, None)]
    """
    spent_before = np.cumsum(costs) - costs
    cuts = np.flatnonzero(np.diff(spent_before // budget)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(costs)])]
