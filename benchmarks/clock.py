"""Timing and reporting. Every figure is a ratio against a peer in the same run."""

import resource
import subprocess
import sys
import time
from contextlib import suppress

import psutil

SOME_SKIPPED = 3  # the exit status where a collection has an empty file


def cpu_seconds(work, repeats=3):
    """The least CPU time of several runs, child processes included."""
    best = float("inf")
    for _ in range(repeats):
        before = _cpu()
        work()
        best = min(best, _cpu() - before)
    return best


def _cpu():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def wall_seconds(work, repeats=3):
    best = float("inf")
    for _ in range(repeats):
        before = time.perf_counter()
        work()
        best = min(best, time.perf_counter() - before)
    return best


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def report(job, ours, peer, theirs):
    print(f"| {job} | {ours:.3g} s | {peer} | {theirs:.3g} s | {theirs / ours:.3g}x |", flush=True)


def watched(*arguments, env=None):
    """The wall seconds of a Python command, and the peak of its processes' summed resident megabytes."""
    before, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=env
    )
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(
                peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True)))
            )
        time.sleep(0.02 + (time.perf_counter() - before) / 200)
    if process.returncode not in (0, SOME_SKIPPED):
        raise RuntimeError(f"{arguments} ended with status {process.returncode}")
    return time.perf_counter() - before, peak / 1e6
