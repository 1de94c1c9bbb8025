"""Connecting to a running Dask scheduler, and waiting for its workers."""

import time
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from distributed import Future

Result = TypeVar("Result")

POLL_SECONDS = 2.0  # between looks at the workers, while a task is not done
DESERTED_SECONDS = 60.0  # A worker that is restarted is back well within this.


@contextmanager
def connected(address: str) -> Iterator[int]:
    """Make that scheduler's client the current one, and yield its number of workers."""
    try:
        from distributed import Client
    except ImportError:
        raise ImportError(
            'A cluster needs Dask. Install it: pip install "dask[array,distributed]".'
        ) from None
    if not address.strip():  # Dask would read this as "start a cluster of your own".
        raise ValueError("The scheduler's address is empty. Give one of the form tcp://HOST:PORT.")
    try:
        client = Client(address)
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answered at {address!r} ({error}). Give the address that "
            "`dask scheduler` prints, of the form tcp://HOST:PORT."
        ) from None
    with client:
        n_workers = len(client.nthreads())
        if not n_workers:  # A fit would wait for them without a word.
            raise ConnectionError(
                f"The scheduler at {address} has no workers. Start some: dask worker {address}"
            )
        yield n_workers


def result_of(future: "Future[Result]") -> Result:
    """A Dask future's result. Dask itself would wait for ever, and in silence, for a worker."""
    from distributed import KilledWorker

    try:
        return _wait(future)
    except (KilledWorker, CancelledError) as error:
        raise ConnectionError(
            f"The cluster dropped the work ({error}). Check its logs: the scheduler may have "
            "stopped, or its workers run out of memory."
        ) from error


def _wait(future: "Future[Result]") -> Result:
    client = future.client
    empty_since = None  # the time from which the cluster has had no workers
    while not future.done():
        with suppress(TimeoutError):
            return future.result(timeout=POLL_SECONDS)
        if client.nthreads():
            empty_since = None
        elif empty_since is None:
            empty_since = time.monotonic()
            warnings.warn("The Dask cluster has no workers. Waiting for one.", stacklevel=1)
        # A cluster that this process manages may be scaling up, or queueing for its nodes.
        elif client.cluster is None and time.monotonic() - empty_since > DESERTED_SECONDS:
            raise ConnectionError(
                f"The scheduler at {client.scheduler.address} has had no workers for "
                f"{DESERTED_SECONDS:.0f} seconds. Check their logs, and start them again."
            )
    return future.result()
