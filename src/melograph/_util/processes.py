"""Running lists of files in other processes, which may die."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from melograph._util.errors import MelographError

Item = TypeVar("Item")
Result = TypeVar("Result")
_ONE_THREAD = dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Pool(NamedTuple):
    """`executor` gives a working one, anew if need be; `death` is what a dead worker raises."""

    executor: Callable[[], Executor]
    width: int
    death: type[BaseException]


@contextmanager
def local_pool(workers: int) -> Iterator[Pool]:
    # Unlike multiprocessing, loky starts workers without running the user's script again.
    from loky import get_reusable_executor

    # loky replaces a worker whose memory has grown, and warns though no work is lost.
    warnings.filterwarnings("ignore", "A worker stopped while", module="loky")

    def executor() -> Executor:
        pool: Executor = get_reusable_executor(workers, env=_ONE_THREAD)
        return pool

    try:
        yield Pool(executor, workers, BrokenExecutor)
    except BaseException:
        executor().shutdown(kill_workers=True)  # type: ignore[call-arg]
        raise


@contextmanager
def dask_pool(address: str) -> Iterator[Pool]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise MelographError("--scheduler needs Dask: install melograph with its [dask] extra") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MelographError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield Pool(
            lambda: client.get_executor(pure=False), max(sum(client.nthreads().values()), 8), KilledWorker
        )


def surviving(
    pool: Pool,
    work: Callable[[list[Item]], Result],
    chunks: Sequence[list[Item]],
    lost: Callable[[Item], Result],
) -> Iterator[list[Result]]:
    """The results of each chunk, in order, with few in flight. A chunk whose worker dies is tried alone, then in
    halves, until the item at fault is found and `lost` stands in for it.
    """

    def alone(chunk: list[Item]) -> list[Result]:
        try:
            return [pool.executor().submit(work, chunk).result()]
        except pool.death:
            half = len(chunk) // 2
            return alone(chunk[:half]) + alone(chunk[half:]) if half else [lost(chunk[0])]

    flying: deque[Future[Result]] = deque()
    for place, chunk in enumerate(chunks):
        try:
            for ahead in chunks[place + len(flying) : place + 2 * pool.width]:
                flying.append(pool.executor().submit(work, ahead))
            result = [flying.popleft().result()]
        except pool.death:
            flying.clear()
            result = alone(chunk)
        yield result
