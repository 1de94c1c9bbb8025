"""A user's mistakes, and the wording that their messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

PathArgument: TypeAlias = str | PathLike[str]
N_EXAMPLES = 5


class InputError(ValueError):
    """A file or an option that cannot be used. The message names the cause and the remedy."""


def option(name: str) -> str:
    """An option as both Python and the command spell it."""
    return f"{name} (--{name.replace('_', '-')})"


def examples(values: Iterable[Any], most: int = N_EXAMPLES) -> str:
    first = [repr(str(value)[:60]) for value in islice(values, most + 1)]
    return ", ".join(first[:most]) + " and more" * (len(first) > most)


def library(module: str, package: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"Reading {purpose} needs {package}: pip install {package}") from error


def existing(path: PathArgument) -> Path:
    """Absolute, so that a stream outlives a change of the working directory."""
    file = Path(path).expanduser().absolute()
    if file.is_dir():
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
    except InputError:
        raise
    except caught as error:
        raise InputError(
            f"{path.name} cannot be read as {kind} ({error}). Check that the file is whole and "
            "readable, and that its extension is right."
        ) from error
