"""The stand-in's `cupy.cuda`: two GPUs, their streams and their memory pools."""

import threading
from types import SimpleNamespace

import numpy as np

N_DEVICES = 2


class CUDARuntimeError(RuntimeError):
    pass


class _Current(threading.local):
    """As in CuPy, each thread starts on GPU 0 and on the null streams."""

    def __init__(self):
        self.devices = [0]
        self.streams = [[] for _ in range(N_DEVICES)]


_current = _Current()


def current_device():
    return _current.devices[-1]


def current_stream():
    entered = _current.streams[current_device()]
    return entered[-1] if entered else Stream.null


class Device:
    mem_info = (16 * 2**30, 16 * 2**30)
    compute_capability = "90"

    def __init__(self, id=None):
        self.id = current_device() if id is None else id

    def __enter__(self):
        if self.id >= N_DEVICES:
            raise CUDARuntimeError("cudaErrorInvalidDevice: invalid device ordinal")
        _current.devices.append(self.id)
        return self

    def __exit__(self, *error):
        _current.devices.pop()


class Stream:
    """Work on a stream counts as unfinished until somebody waits for that stream."""

    def __init__(self, non_blocking=False):
        self.non_blocking = non_blocking
        self.waits = [0] * N_DEVICES  # The null stream stands for one on each GPU.

    def __enter__(self):
        _current.streams[current_device()].append(self)
        return self

    def __exit__(self, *error):
        _current.streams[current_device()].pop()

    def synchronize(self):
        self.waits[current_device()] += 1


Stream.null = Stream()


class Write:
    """Where and when an array's cells were computed."""

    def __init__(self):
        self.device, self.stream = current_device(), current_stream()
        self.waits = self.stream.waits[self.device]

    def check_readable(self):
        if self.device != current_device():
            raise ValueError(
                f"The array is on GPU {self.device}, and the current GPU is {current_device()}"
            )
        reader = current_stream()
        unordered = reader is not self.stream and (reader.non_blocking or self.stream.non_blocking)
        if unordered and self.stream.waits[self.device] == self.waits:
            raise RuntimeError("A race: another stream may still be writing this array")


class MemoryPool:
    """Holds nothing, but remembers the GPUs whose blocks it was told to free."""

    free_bytes = used_bytes = get_limit = staticmethod(int)

    def __init__(self):
        self.freed_devices = []

    def free_all_blocks(self):
        self.freed_devices.append(current_device())


class PinnedMemory(bytearray):
    pass


class PinnedPool:
    """Keeps what it has handed out until it is freed, as CuPy's does."""

    def __init__(self):
        self.n_blocks = 0

    def malloc(self, n_bytes):
        self.n_blocks += 1
        return PinnedMemory(n_bytes)

    def n_free_blocks(self):
        return self.n_blocks

    def free_all_blocks(self):
        self.n_blocks = 0


def is_pinned(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", array), PinnedMemory)


def module(pinned_pool):
    runtime = SimpleNamespace(
        getDeviceCount=lambda: N_DEVICES,
        getDevice=current_device,
        CUDARuntimeError=CUDARuntimeError,
    )
    return SimpleNamespace(
        Device=Device,
        Stream=Stream,
        get_current_stream=current_stream,
        alloc_pinned_memory=pinned_pool.malloc,
        runtime=runtime,
    )
