"""Getting at a file and at its format's library, with errors that name them."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

from gpuboruta.errors import InputError

PathArgument: TypeAlias = str | PathLike[str]
PathArguments: TypeAlias = PathArgument | Iterable[PathArgument]


def as_paths(paths: PathArguments | None, *, at_least_one: bool = False) -> list[PathArgument]:
    listed = [paths] if isinstance(paths, str | PathLike) else list(paths or ())
    if at_least_one and not listed:
        raise InputError("The list of data files is empty. Check the pattern that made it.")
    return listed


def library(module: str, package: str, purpose: str) -> ModuleType:
    """Import an optional `module`, or say which `package` to install."""
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"Reading {purpose} needs {package}: pip install {package}") from error


def existing(path: PathArgument, *, may_be_folder: bool = False) -> Path:
    """Absolute, so that a stream outlives a change of the working directory."""
    file = Path(path).expanduser().absolute()
    if file.is_dir() and not may_be_folder:
        raise InputError(f"{path} is a folder. Name one file.")
    if not file.exists():
        raise InputError(f"There is no file {path}. Check the path.")
    return file


@contextmanager
def reading(path: Path, kind: str, *faults: type[Exception]) -> Iterator[None]:
    """Turns a library's complaints about a damaged file into one message."""
    caught: tuple[type[Exception], ...] = (OSError, *faults)
    try:
        yield
    except (InputError, MemoryError):
        raise
    except caught as error:
        raise InputError(
            f"{path.name} cannot be read as {kind} ({error}). Check that the file is whole and "
            "readable, and that its extension is right."
        ) from error


def no_rows(path: Path) -> InputError:
    return InputError(f"{path.name} has no rows of data. Export it again.")
