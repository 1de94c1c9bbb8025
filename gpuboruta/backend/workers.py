"""Running independent tasks on threads or on a Dask cluster, with progress."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, Generic, TypeVar

import numpy as np
from joblib import cpu_count

from gpuboruta.backend.arrays import Array, chunks, to_host
from gpuboruta.backend.device import Device, Shaped, check_request, choose_device, resolve_device
from gpuboruta.backend.progress import progress_bar
from gpuboruta.backend.scheduler import result_of
from gpuboruta.backend.threads import limit_openmp, single_threaded_blas
from gpuboruta.backend.workload import table_workload

Result = TypeVar("Result")
Item = TypeVar("Item")
MAX_GPU_THREADS = 4  # They queue on one stream, and each holds memory on the GPU.
MAX_REUSED_BYTES = 2**25 - 2**16  # just under the 32 MB up to which glibc raises its mmap threshold
INTERRUPT_POLL_SECONDS = 0.1  # An unbroken wait can sleep through Ctrl-C.
_local = threading.local()


def thread_count(n_jobs: object) -> int:
    """None and -1 mean all cores, -2 all but one, and so on."""
    if n_jobs is None:
        return int(cpu_count())
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a whole number other than 0; got {n_jobs!r}.")
    count = int(n_jobs)
    return count if count > 0 else max(1, cpu_count() + 1 + count)


def stop_if_interrupted() -> None:
    """Long tasks call this between steps, so that Ctrl-C need not wait for their end."""
    stop = getattr(_local, "stop", None)
    if stop is not None and stop.is_set():
        raise CancelledError


def task_device() -> Device:
    """The device of the task that calls this. On a cluster, only its worker knows."""
    return _local.device


def _call(device: Device, task: Callable[[Item], Result], item: Item) -> Result:
    _local.device = device
    with device.active():
        return task(item)


def _start_thread() -> None:
    _local.is_worker = True
    limit_openmp(1)  # The other workers have the other cores.


def _call_unless_stopped(
    stop: threading.Event, device: Device, task: Callable[[Item], Result], item: Item
) -> Result:
    _local.stop = stop
    return _call(device, task, item)


def _wait_for(future: Future[Result]) -> Result:
    while not wait([future], timeout=INTERRUPT_POLL_SECONDS).done:
        pass
    return future.result()


@dataclass(frozen=True)
class Workers:
    """Threads of this process."""

    device: Device
    n_threads: int = 1
    verbose: bool = False

    @contextmanager
    def active_for_fit(self) -> Iterator[None]:
        """Work on the device, with BLAS on one thread so that ours are the only ones."""
        # Once a block this large has been freed, glibc keeps smaller ones for reuse. Until then it
        # hands each tile's temporary arrays back to the system, and a third of the time goes there.
        np.empty(MAX_REUSED_BYTES, np.uint8)
        with self.device.active_for_fit(), single_threaded_blas():
            try:
                yield
            finally:
                self._pool.shutdown(wait=False, cancel_futures=True)
                del self.__dict__["_pool"]

    @cached_property
    def _pool(self) -> ThreadPoolExecutor:
        """One for a whole fit: each new thread costs a GPU a cuBLAS handle, and a wait."""
        n_threads = min(self.n_threads, MAX_GPU_THREADS) if self.device.is_gpu else self.n_threads
        return ThreadPoolExecutor(n_threads, initializer=_start_thread)

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
    ) -> list[Result]:
        """`task` of each item, in order. A `label` names the progress bar."""
        if getattr(_local, "is_worker", False):  # A task that waited for the pool could block it.
            return [_call(self.device, task, item) for item in items]
        stop, futures = threading.Event(), []
        try:
            with self.device.active():  # The tasks may read what this thread has just queued.
                for item in items:
                    futures.append(
                        self._pool.submit(_call_unless_stopped, stop, self.device, task, item)
                    )
                return [_wait_for(future) for future in self._progress(futures, label)]
        finally:
            stop.set()
            for future in futures:
                future.cancel()

    def sum(self, task: Callable[[Item], Array], items: Sequence[Item]) -> Array:
        """The sum of `task` over the items, in their order, holding few results at a time."""
        total: Any = 0
        for batch in chunks(len(items), self.n_threads):
            for result in self.map(task, items[batch]):
                total = total + result
        return total

    def _progress(self, futures: list[Item], label: str | None) -> Iterable[Item]:
        if not (self.verbose and label):
            return futures
        return progress_bar(futures, label, is_shown=True, unit="task")


@dataclass(frozen=True)
class Cluster(Workers):
    """The current Dask client's workers; Dask's own threads where there is no client.

    Each worker chooses its own device. Tasks and results travel as host arrays, so neither the
    client nor the scheduler needs a GPU.
    """

    request: str = "cpu"  # the `device` parameter for the workers
    used: set[str] = field(default_factory=set)  # the names of the devices that they chose

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], label: str | None = None
    ) -> list[Result]:
        import dask
        import distributed

        # Part of the graph, not scattered, so that the scheduler can restore it for a lost worker.
        shared = dask.delayed(_Opaque(task), traverse=False)
        calls = [dask.delayed(_call_on_worker)(self.request, shared, item) for item in items]
        try:
            client = distributed.get_client()
        except ValueError:
            outcomes = dask.compute(*calls, scheduler="threads", num_workers=self.n_threads)
        else:
            futures = client.compute(calls)
            try:
                outcomes = [result_of(future) for future in self._progress(futures, label)]
            finally:
                client.cancel(futures)
        self.used.update(name for name, _ in outcomes)
        return [result for _, result in outcomes]


def make_workers(
    request: object, X: Shaped, n_threads: int, verbose: bool, is_distributed: bool
) -> tuple[Workers, Cluster | None]:
    """This process's workers for a fit on X, and a cluster's if X `is_distributed`."""
    if not is_distributed:
        return Workers(choose_device(request, X, verbose=verbose), n_threads, verbose), None
    check_request(request)
    if request == "auto" and not table_workload(X.shape).suits_gpu:
        request = "cpu"
    if verbose:
        print(f"Using the cluster, with device={request!r} on each worker", file=sys.stderr)
    # The few steps that need all rows of some columns run here, on a GPU if there is one.
    own = resolve_device("cpu" if request == "cpu" else "auto")
    return Workers(own, n_threads, verbose), Cluster(own, n_threads, verbose, str(request))


def _call_on_worker(request: str, task: Callable[[Item], object], item: Item) -> tuple[str, object]:
    device = resolve_device(request)
    result = _call(device, task, item)
    with device.active():
        return device.name, _on_host(result)


def _on_host(result: Any) -> object:
    """The result with its arrays on the host, through any nest of tuples and lists."""
    if not isinstance(result, tuple | list):
        return to_host(result)
    rebuild = getattr(result, "_make", type(result))
    return rebuild(map(_on_host, result))


class _Opaque(Generic[Item, Result]):
    """Hides a task's arrays from Dask, which would otherwise walk and hash them."""

    def __init__(self, task: Callable[[Item], Result]) -> None:
        self.task = task

    def __call__(self, item: Item) -> Result:
        return self.task(item)
