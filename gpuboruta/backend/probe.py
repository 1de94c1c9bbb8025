"""Trying out a GPU, to name the library at fault before a fit depends on it."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType

from gpuboruta.backend import trees
from gpuboruta.backend.arrays import Array, cosine_transform, to_host
from gpuboruta.backend.driver import OLDEST_CURRENT_CAPABILITY

_INSTALL_CUPY = (
    "Install the build for the CUDA version that nvidia-smi shows, with its libraries: "
    'pip install "cupy-cuda12x[ctk]", or "cupy-cuda13x[ctk]".'
)
_MATCH_XGBOOST = (
    "Install xgboost, not xgboost-cpu, and match it to the driver: xgboost==3.2.0 for CUDA 12, "
    "and any later xgboost for CUDA 13."
)
# CuPy loads each of these at its first use, so a successful import proves none of them.
_CUPY_TRIALS: dict[str, Callable[[ModuleType], Array]] = {
    "compile a kernel, which needs NVRTC and the CUDA headers": lambda xp: xp.arange(4) + 1,
    "multiply matrices, which needs cuBLAS": lambda xp: xp.ones((2, 2)) @ xp.ones((2, 2)),
    "sort, which needs a build of CuPy for this card": lambda xp: xp.sort(xp.ones((2, 2))),
    "take a cosine transform, which needs cuFFT": lambda xp: cosine_transform(xp.ones((2, 4))),
}
MAX_QUOTE_LENGTH = 300  # A compiler's error can run to pages.


@cache
def gpu_problem(ordinal: int = 0) -> str | None:
    """Why this GPU cannot be used and how to fix that, or None after a real fit on it."""
    # A broken CUDA stack raises many unrelated types, and each one means "no GPU".
    try:
        cupy = import_module("cupy")
    except Exception as error:
        return f"CuPy cannot be imported ({str(error).strip()}). {_INSTALL_CUPY}"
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
        with cupy.cuda.Device(ordinal) as card:
            problem = _cupy_problem(cupy) or _xgboost_problem(cupy, ordinal)
            capability = int(card.compute_capability) / 10
    except Exception as error:
        return (
            f"CuPy cannot open GPU {ordinal} ({_quoted(error)}). Check with nvidia-smi that it "
            "has free memory, and that no other process holds it exclusively."
        )
    if problem and capability < OLDEST_CURRENT_CAPABILITY:
        return (
            f"{problem} This card has compute capability {capability}, so whatever the driver, "
            "it needs xgboost==3.2.0 and cupy-cuda12x."
        )
    return problem


def _cupy_problem(cupy: ModuleType) -> str | None:
    for ability, trial in _CUPY_TRIALS.items():
        try:
            to_host(trial(cupy))  # A kernel's failure shows only when its result is waited for.
        except Exception as error:
            return f"CuPy cannot {ability} ({_quoted(error)}). {_INSTALL_CUPY}"
    return None


def _xgboost_problem(cupy: ModuleType, ordinal: int) -> str | None:
    try:
        one_column = cupy.arange(trees.N_CODES, dtype=cupy.uint8).reshape(1, trees.N_CODES)
        used = trees.trial_device(one_column)
    except Exception as error:
        used = f"an error ({_quoted(error)})"
    if used == f"cuda:{ordinal}":
        return None
    return f"A trial fit of XGBoost on a CuPy array ended on {used}. {_MATCH_XGBOOST}"


def _quoted(error: Exception) -> str:
    return repr(error)[:MAX_QUOTE_LENGTH]
