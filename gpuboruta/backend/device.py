"""The CPU or a GPU: working on it, moving arrays to it, and choosing which to use."""

import re
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType
from typing import Generic, Protocol, TypeVar, overload

import numpy as np

from gpuboruta.backend.arrays import Array, gpu_ordinal, on_gpu, to_host
from gpuboruta.backend.memory import free_host_bytes, require_room
from gpuboruta.backend.probe import gpu_problem
from gpuboruta.backend.workload import Workload, table_workload

Built = TypeVar("Built")


class Shaped(Protocol):
    """Any table, of which only the rows and columns are counted."""

    @property
    def shape(self) -> tuple[int, int]: ...


class DeviceError(RuntimeError):
    """A GPU was asked for, and none can be used.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from gpuboruta import DeviceError, GPUBoruta
    >>> X, y = make_friedman1(500, 20, random_state=0)  # Five columns matter.
    >>> try:
    ...     selector = GPUBoruta(device="cuda:99").fit(X, y)
    ... except DeviceError:  # Its message gives the cause and the fix.
    ...     selector = GPUBoruta(device="cpu").fit(X, y)
    >>> selector.device_
    'cpu'
    """


@dataclass(frozen=True)
class Device:
    """The CPU, or the GPU with this ordinal."""

    ordinal: int | None = None

    @property
    def is_gpu(self) -> bool:
        return self.ordinal is not None

    @property
    def name(self) -> str:
        return f"cuda:{self.ordinal}" if self.is_gpu else "cpu"

    @property
    def xp(self) -> ModuleType:
        return import_module("cupy") if self.is_gpu else np

    @contextmanager
    def active(self) -> Iterator[None]:
        """New arrays go to this device inside the context. Each thread must enter it.

        All our threads work on the null stream, which keeps them in order. A caller's own stream
        may not wait for that one, so each side is finished before the other goes on.
        """
        if not self.is_gpu:
            yield
            return
        cuda = self.xp.cuda
        with cuda.Device(self.ordinal):
            cuda.get_current_stream().synchronize()
            with cuda.Stream.null as ours:
                yield
                ours.synchronize()

    @contextmanager
    def active_for_fit(self) -> Iterator[None]:
        """`active` for a whole fit, at whose end CuPy's idle memory goes back to the system."""
        with self.active():
            try:
                yield
            finally:
                self.release()
                self._release_pinned()

    @overload
    def put(self, array: Array) -> Array: ...

    @overload
    def put(self, array: None) -> None: ...

    def put(self, array: Array | None) -> Array | None:
        """The array on this device, which must be `active`. None stays None."""
        if array is None:
            return None
        if on_gpu(array) and gpu_ordinal(array) != self.ordinal:
            array = to_host(array)  # A direct copy would not wait for the other GPU's kernels.
        if self.is_gpu and isinstance(array, np.ndarray) and not array.flags.forc:
            array = self._pinned_copy(array)
        return self.xp.asarray(array)

    def free_bytes(self) -> int:
        """What can still be allocated here, idle blocks of CuPy's pool included."""
        if not self.is_gpu:
            return free_host_bytes()
        pool = self.xp.get_default_memory_pool()
        with self.xp.cuda.Device(self.ordinal) as card:  # The pool answers for the current GPU.
            free = card.mem_info[0] + pool.free_bytes()
            limit = pool.get_limit()
            return int(min(free, limit - pool.used_bytes()) if limit else free)

    def release(self) -> None:
        """Hand CuPy's idle blocks back to the driver, where XGBoost can have them."""
        if self.is_gpu:
            with self.xp.cuda.Device(self.ordinal):
                self.xp.get_default_memory_pool().free_all_blocks()

    def require(self, n_bytes: float, remedy: str) -> None:
        """Raise a MemoryError that ends with `remedy`, unless this much is free."""
        require_room(n_bytes, self.free_bytes(), "This job", remedy, self.name)

    def _pinned_copy(self, array: np.ndarray) -> np.ndarray:
        """A strided array, packed in memory that CuPy uploads from as it is.

        CuPy itself may pack it first, and then copy it again to pinned memory.
        """
        cuda = self.xp.cuda
        try:
            memory = cuda.alloc_pinned_memory(array.nbytes)
        except cuda.runtime.CUDARuntimeError:  # CuPy's own upload can do without.
            return array
        by_columns = abs(array.strides[0]) < abs(array.strides[-1])
        flat = np.frombuffer(memory, array.dtype, array.size)
        packed = flat.reshape(array.shape, order="F" if by_columns else "C")
        packed[...] = array
        return packed

    def _release_pinned(self) -> None:
        """Free the host's upload buffers. Not in `release`, as pinning them again is slow."""
        if self.is_gpu:
            # CuPy takes back the buffers of finished uploads only when it is asked for another.
            self.xp.cuda.alloc_pinned_memory(0)
            self.xp.get_default_pinned_memory_pool().free_all_blocks()


CPU = Device()


def device_of(array: Array) -> Device:
    return Device(gpu_ordinal(array))


class PerDevice(Generic[Built]):
    """Something that is built from host arrays, once on each device that asks for it.

    It pickles as its `build` function, so a cluster's workers each build their own.
    """

    def __init__(self, build: Callable[[Device], Built]) -> None:
        self._build = build
        self._built: dict[Device, Built] = {}
        self._lock = threading.Lock()

    def on(self, device: Device) -> Built:
        with self._lock:
            if device not in self._built:
                self._built[device] = self._build(device)
            return self._built[device]

    def __reduce__(self) -> tuple:
        return type(self), (self._build,)


def choose_device(
    request: object, X: Shaped, workload: Workload | None = None, *, verbose: bool = False
) -> Device:
    """The device for a fit on the table X. `verbose` says which, and why, on stderr.

    "auto" goes by the `workload`, by default X's cells. It leaves the GPU untouched where that is
    small, as even the trial compiles kernels.
    """
    ordinal = _ordinal(request, X)
    workload = workload or table_workload(X.shape)
    if request != "auto":
        device, reason = resolve_device(request, X), "it was asked for."
    elif not (on_gpu(X) or workload.suits_gpu):
        device, reason = CPU, f"{workload.reason}."
    elif problem := gpu_problem(ordinal):
        device, reason = CPU, f"no GPU can be used. {problem}"
    else:
        device = Device(ordinal)
        reason = "X is already there." if on_gpu(X) else f"{workload.reason}."
    if verbose:
        print(f"Using {device.name}, as {reason}", file=sys.stderr, flush=True)
    return device


def resolve_device(request: object, data: object = None) -> Device:
    """The device for a `device` parameter, whatever the work: "auto" is any GPU that works."""
    ordinal = _ordinal(request, data)
    if request == "cpu":
        return CPU
    problem = gpu_problem(ordinal)
    if problem is None:
        return Device(ordinal)
    if request == "auto":
        return CPU
    raise DeviceError(f"device={request!r} cannot be used. {problem} Or pass device='cpu'.")


def check_request(request: object) -> int | None:
    """Refuses a wrong `device` parameter. Returns the number of the GPU, if it names one."""
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", request) if isinstance(request, str) else None
    if match is None:
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N'; got {request!r}.")
    return int(match[1]) if match[1] else None


def _ordinal(request: object, data: object) -> int:
    """The GPU that a valid request would take. Without a number, a CuPy `data` keeps its own."""
    if (named := check_request(request)) is not None:
        return named
    return gpu_ordinal(data) or 0
