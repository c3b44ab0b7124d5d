"""Workers on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager

from melograph._util.errors import MelographError
from melograph._util.processes import Pool

_CONNECT_SECONDS = 10
# A cluster may have no workers yet, and grows only if it sees chunks waiting.
_LEAST_WIDTH = 8


@contextmanager
def dask_pool(address: str) -> Iterator[Pool]:
    """The workers of the scheduler at an address."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise MelographError("`scheduler` needs Dask: install melograph with its [dask] extra") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MelographError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        width = max(sum(client.nthreads().values()), _LEAST_WIDTH)
        yield Pool(lambda: client.get_executor(pure=False), width, KilledWorker)
