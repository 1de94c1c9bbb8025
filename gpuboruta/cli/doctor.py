"""`gpuboruta doctor`: the device that would be used, why, and what to do about it."""

import platform
import re
import shutil
import subprocess
import textwrap
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata

from gpuboruta import __version__

CUPY_BUILDS = ("cupy", "cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x")
XGBOOST_BUILDS = ("xgboost", "xgboost-cpu", "xgboost-cu12")
OPTIONAL = {
    "python-calamine": "Excel",
    "anndata": ".h5ad",
    "bed-reader": "PLINK",
    "distributed": "--scheduler",
}


def run(args: Namespace) -> int:
    """Fails only if the selector cannot run on the device that was asked for."""
    cupy, xgboost, (driver, driver_cuda) = (
        _installed(CUPY_BUILDS),
        _installed(XGBOOST_BUILDS),
        _driver(),
    )
    _line(
        "gpuboruta", f"{__version__}, on Python {platform.python_version()} ({platform.system()})"
    )
    _line("Optional", _optional())
    _line("Driver", driver)
    _line("CuPy", _listed(cupy))
    try:
        from gpuboruta.backend import device
    except (ImportError, OSError, ValueError) as error:  # XGBoost's own errors are ValueErrors.
        _line("XGBoost", _listed(xgboost))
        _line("Problem", f"The libraries cannot be loaded: {error}")
        _line("Fix", "pip install --force-reinstall xgboost. On macOS: brew install libomp.")
        return 1
    xgboost_cuda = _xgboost_cuda()
    build = f"built for CUDA {xgboost_cuda}" if xgboost_cuda else "built without CUDA"
    _line("XGBoost", f"{_listed(xgboost)}, {build}")

    try:
        name = device.resolve_device(args.device).name
    except device.DeviceError:
        name = "none"
    _line("Device", name)
    if args.device == "cpu":
        _line("Why", "--device cpu asks for it.")
    elif problem := device.gpu_problem(int(args.device.partition(":")[2] or 0)):
        # Advice to install CuPy would be wasted on a machine with no GPU.
        _line("Why", problem if cupy or driver_cuda else "No NVIDIA driver answered.")
        for fix in fixes(driver_cuda, list(cupy), list(xgboost), xgboost_cuda):
            _line("Fix", fix)
    else:
        _line("Why", "A trial fit of XGBoost on a CuPy array ran on it.")
    return int(name == "none")


def fixes(
    driver_cuda: int | None, cupy: list[str], xgboost: list[str], xgboost_cuda: int | None
) -> list[str]:
    """The steps that would match these installed builds to a driver for this CUDA version."""
    if driver_cuda is None:
        return [
            "Without an NVIDIA GPU there is nothing to fix: everything works on the CPU. With "
            "one, install its driver; in a hosted notebook, switch the accelerator on."
        ]
    if driver_cuda < 12:
        return [f"This driver is for CUDA {driver_cuda}. Update it to one for CUDA 12 or later."]
    steps = []
    # A driver runs builds for its own CUDA and for older ones. Two builds overwrite each other.
    if len(cupy) != 1 or (cupy == ["cupy-cuda13x"] and driver_cuda < 13) or "cupy-cuda11x" in cupy:
        steps.append(_replace(cupy, f"cupy-cuda{min(driver_cuda, 13)}x"))
    if len(xgboost) > 1 or not xgboost_cuda or xgboost_cuda > driver_cuda:
        steps.append(_replace(xgboost, "xgboost==3.2.0" if driver_cuda == 12 else "xgboost"))
    return steps


def _replace(old: list[str], new: str) -> str:
    return f"pip uninstall -y {' '.join(old)} && " * bool(old) + f"pip install {new}"


def _driver() -> tuple[str, int | None]:
    """What nvidia-smi reports, and the newest major version of CUDA that the driver can run."""
    if (program := shutil.which("nvidia-smi")) is None:
        return "none found (nvidia-smi is not on the PATH)", None
    try:
        status, cards = (
            subprocess.run([program, *flags], capture_output=True, text=True, timeout=20).stdout
            for flags in ([], ["-L"])
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"nvidia-smi failed: {error}", None
    if not (cuda := re.search(r"CUDA[\w ]* Version: *((\d+)\.\d+)", status)):
        return f"nvidia-smi failed: {status.strip()[:200]}", None
    names = re.findall(r"^GPU \d+: (.*?) \(UUID", cards, re.MULTILINE)
    return f"for CUDA up to {cuda[1]}, with {', '.join(names) or 'no GPU'}", int(cuda[2])


def _xgboost_cuda() -> int | None:
    import xgboost

    build = xgboost.build_info()
    return int(build["CUDA_VERSION"][0]) if build.get("USE_CUDA") else None


def _installed(names: Iterable[str]) -> dict[str, str]:
    found = {}
    for name in names:
        with suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found


def _listed(versions: dict[str, str]) -> str:
    return ", ".join(f"{name} {version}" for name, version in versions.items()) or "not installed"


def _optional() -> str:
    present = _installed(OPTIONAL)
    missing = [f"{name} (for {use})" for name, use in OPTIONAL.items() if name not in present]
    return f"to install where needed: {', '.join(missing)}" if missing else "all installed"


def _line(label: str, text: str) -> None:
    lines = textwrap.wrap(text, 89, break_on_hyphens=False, break_long_words=False)
    print(f"{label + ':':11}" + f"\n{'':11}".join(lines))
