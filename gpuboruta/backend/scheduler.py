"""Connecting to a running Dask scheduler."""

from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager


@contextmanager
def connected(address: str) -> Iterator[int]:
    """Make that scheduler's client the current one, and yield its number of workers."""
    try:
        from distributed import Client, KilledWorker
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
        try:
            yield n_workers
        except (KilledWorker, CancelledError) as error:
            raise ConnectionError(
                f"The cluster at {address} dropped the work ({error}). Check its logs: the "
                "scheduler may have stopped, or its workers run out of memory."
            ) from error
