"""Choosing the device, and asking it about its memory."""

import re
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import psutil

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import Array, on_gpu, to_host


class DeviceError(RuntimeError):
    """A GPU was asked for, and none can be used."""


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
    def xp(self) -> Any:
        return import_module("cupy") if self.is_gpu else np

    def active(self) -> AbstractContextManager:
        """New arrays go to this device inside the context. Each thread must enter it."""
        return self.xp.cuda.Device(self.ordinal) if self.is_gpu else nullcontext()

    def put(self, array: Array) -> Array:
        """The array on this device. None stays None."""
        if array is None:
            return None
        return self.xp.asarray(array if self.is_gpu else to_host(array))

    def free_bytes(self) -> int:
        if not self.is_gpu:
            return int(psutil.virtual_memory().available)
        pool = self.xp.get_default_memory_pool()
        free = self.xp.cuda.Device(self.ordinal).mem_info[0] + pool.free_bytes()
        limit = pool.get_limit()
        return int(min(free, limit - pool.used_bytes()) if limit else free)

    def release(self) -> None:
        """Hand CuPy's idle blocks back to the driver, where XGBoost can have them."""
        if self.is_gpu:
            self.xp.get_default_memory_pool().free_all_blocks()

    def require(self, n_bytes: float, remedy: str) -> None:
        free = self.free_bytes()
        if n_bytes > free:
            raise MemoryError(
                f"This job needs about {n_bytes / 1e9:,.1f} GB of memory on {self.name}, and "
                f"{free / 1e9:,.1f} GB is free. {remedy}"
            )


CPU = Device()


@cache
def gpu_problem(ordinal: int = 0) -> str | None:
    """Why this GPU cannot be used and how to fix that, or None after a real fit on it."""
    # A broken CUDA stack raises many unrelated types, and each one means "no GPU".
    try:
        cupy = import_module("cupy")
    except Exception as error:
        return (
            f"CuPy cannot be imported ({str(error).strip()}). Install the build for the CUDA "
            "version that nvidia-smi shows: pip install cupy-cuda12x, or cupy-cuda13x."
        )
    try:
        count = cupy.cuda.runtime.getDeviceCount()
    except Exception as error:
        return (
            f"CuPy finds no GPU ({error}). Check that nvidia-smi lists one and that its driver is "
            "as new as CuPy's CUDA; in a hosted notebook, switch the accelerator on."
        )
    if ordinal >= count:
        return f"CuPy sees {count} GPU(s), counted from 0. Check N and CUDA_VISIBLE_DEVICES."
    try:
        with cupy.cuda.Device(ordinal):
            used = trees.trial_device(cupy.arange(16, dtype=cupy.uint8).reshape(1, 16))
    except Exception as error:
        used = f"an error ({repr(error)[:300]})"
    if used == f"cuda:{ordinal}":
        return None
    return (
        f"A trial fit of XGBoost on a CuPy array ended on {used}. Install xgboost, not "
        "xgboost-cpu, and match both libraries to the driver: with CUDA 12 or a P100, "
        "xgboost==3.2.0 and cupy-cuda12x; with CUDA 13, any later xgboost and cupy-cuda13x."
    )


def resolve_device(request: object, data: object = None) -> Device:
    """The device for a `device` parameter. Without an ordinal, a CuPy `data` keeps its own GPU."""
    match = re.fullmatch(r"auto|cpu|cuda(?::(\d+))?", request) if isinstance(request, str) else None
    if match is None:
        raise ValueError(f"device must be 'auto', 'cpu', 'cuda' or 'cuda:N'; got {request!r}.")
    if request == "cpu":
        return CPU
    held: Array = data
    ordinal = int(match[1]) if match[1] else held.device.id if on_gpu(held) else 0
    problem = gpu_problem(ordinal)
    if problem is None:
        return Device(ordinal)
    if request == "auto":
        return CPU
    raise DeviceError(f"device={request!r} cannot be used. {problem} Or pass device='cpu'.")
