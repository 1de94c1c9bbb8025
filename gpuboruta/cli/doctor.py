"""`gpuboruta doctor`: the device that would be used, why, and what to do about it."""

import platform
import textwrap
from argparse import Namespace
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata

from gpuboruta import __version__
from gpuboruta.backend.driver import Driver, read_driver

CUPY_BUILDS = ("cupy", "cupy-cuda11x", "cupy-cuda12x", "cupy-cuda13x")
XGBOOST_BUILDS = ("xgboost", "xgboost-cpu", "xgboost-cu12")
# The optional packages, and what needs each.
OPTIONAL = {
    "python-calamine": "Excel",
    "anndata": ".h5ad",
    "pgenlib": "PLINK .pgen",
    "cyvcf2": "VCF",
    "bgen": "BGEN",
    "distributed": "--scheduler",
}


LABEL_WIDTH, TEXT_WIDTH = 11, 89  # characters, which make a line of 100


def run(args: Namespace) -> int:
    """Fails only if the selector cannot run on the device that was asked for."""
    cupy, xgboost, driver = _installed(CUPY_BUILDS), _installed(XGBOOST_BUILDS), read_driver()
    _line(
        "gpuboruta", f"{__version__}, on Python {platform.python_version()} ({platform.system()})"
    )
    _line("Optional", _optional())
    _line("Driver", driver.summary)
    _line("CuPy", _listed(cupy))
    try:
        from gpuboruta.backend import device, workload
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
        _line("Why", problem if cupy or driver.cuda else "No NVIDIA driver answered.")
        for fix in fixes(driver, cupy, xgboost, xgboost_cuda):
            _line("Fix", fix)
    else:
        _line("Why", "A trial fit of XGBoost on a CuPy array ran on it.")
        if args.device == "auto":
            _line(
                "Note",
                f"Tables under {workload.GPU_TABLE_CELLS:,} cells are selected on the CPU, which "
                "is estimated to be faster there. --device cuda takes the GPU at any size.",
            )
    return int(name == "none")


def fixes(
    driver: Driver, cupy: dict[str, str], xgboost: dict[str, str], xgboost_cuda: int | None
) -> list[str]:
    """The steps that would match these builds, by name and version, to the driver and its cards."""
    if driver.cuda is None:
        return [
            "Without an NVIDIA GPU there is nothing to fix: everything works on the CPU. With "
            "one, install its driver; in a hosted notebook, switch the accelerator on."
        ]
    if driver.cuda < 12:
        return [f"This driver is for CUDA {driver.cuda}. Update it to one for CUDA 12 or later."]
    # A driver runs builds for its own CUDA and for older ones. Two builds overwrite each other.
    newest_cuda = 12 if driver.has_old_card else driver.cuda
    steps = []
    too_new = "cupy-cuda13x" in cupy and newest_cuda < 13
    if len(cupy) != 1 or too_new or "cupy-cuda11x" in cupy:
        steps.append(_replace(cupy, f"cupy-cuda{min(newest_cuda, 13)}x[ctk]"))
    drops_card = driver.has_old_card and not all(v.startswith("3.2.") for v in xgboost.values())
    if len(xgboost) > 1 or not xgboost_cuda or xgboost_cuda > newest_cuda or drops_card:
        steps.append(_replace(xgboost, "xgboost==3.2.0" if newest_cuda == 12 else "xgboost"))
    return steps


def _replace(old: dict[str, str], new: str) -> str:
    uninstall = f"pip uninstall -y {' '.join(old)} && " if old else ""
    return f'{uninstall}pip install "{new}"'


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
    lines = textwrap.wrap(text, TEXT_WIDTH, break_on_hyphens=False, break_long_words=False)
    heading, indent = f"{label}:".ljust(LABEL_WIDTH), " " * LABEL_WIDTH
    print(heading + f"\n{indent}".join(lines))
