"""Running lists of files in other processes, which may die."""

import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
# The workers already fill the cores, so their libraries should start no threads.
_ONE_THREAD = dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")


class Pool(NamedTuple):
    """Workers to which chunks can be sent.

    Attributes
    ----------
    executor : callable
        Gives a working executor, a new one if the last has broken.
    width : int
        How many chunks it can work on at once.
    death : exception class
        What the result of a chunk raises if its worker died.
    """

    executor: Callable[[], Executor]
    width: int
    death: type[BaseException]


@contextmanager
def local_pool(workers: int) -> Iterator[Pool]:
    """Processes on this machine. They stay for the next call, unless this one ends in an error."""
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


def surviving(
    pool: Pool,
    work: Callable[[list[Item]], Result],
    chunks: Sequence[list[Item]],
    lost: Callable[[Item], Result],
) -> Iterator[list[Result]]:
    """The results of `work` on each chunk, in order, with few chunks in flight at a time.

    A chunk whose worker dies is tried alone, then in halves, until the item at fault is found. `lost` gives what
    stands in for that item. So a chunk yields a list, which usually holds one result.
    """

    def alone(chunk: list[Item]) -> list[Result]:
        try:
            return [pool.executor().submit(work, chunk).result()]
        except pool.death:
            if len(chunk) < 2:
                return [lost(chunk[0])]
            half = len(chunk) // 2
            return alone(chunk[:half]) + alone(chunk[half:])

    in_flight: deque[Future[Result]] = deque()
    most_in_flight = 2 * pool.width  # so that each worker has its next chunk waiting
    for place, chunk in enumerate(chunks):
        try:
            for later in chunks[place + len(in_flight) : place + most_in_flight]:
                in_flight.append(pool.executor().submit(work, later))
            results = [in_flight.popleft().result()]
        except pool.death:
            in_flight.clear()
            results = alone(chunk)
        yield results
