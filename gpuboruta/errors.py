"""A user's mistakes in the input, and the wording that their messages share."""

from collections.abc import Iterable
from itertools import islice

N_EXAMPLES = 5  # enough to see a pattern, on one line
LONGEST_EXAMPLE = 60  # characters; a cell may hold a whole essay


class InputError(ValueError):
    """A file or an option that cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> from gpuboruta.io import InputError, load_dataset
    >>> try:
    ...     load_dataset("traits.tsv", "weight")
    ... except InputError as error:
    ...     print("weight" in str(error))
    True
    """


class InputWarning(UserWarning):
    """A file may have been misread, or something in it missed, in a way that changes the result.

    Examples
    --------
    >>> import warnings
    >>> from gpuboruta.io import InputWarning
    >>> warnings.simplefilter("error", InputWarning)  # Stop, and look at the file.
    """


def option(name: str) -> str:
    """An option as both Python and the command spell it."""
    return f"{name} (--{name.replace('_', '-')})"


def examples(values: Iterable[object], most: int = N_EXAMPLES) -> str:
    """The first few values, quoted, for a message."""
    first = [repr(str(value)[:LONGEST_EXAMPLE]) for value in islice(values, most + 1)]
    shown = ", ".join(first[:most])
    return f"{shown} and more" if len(first) > most else shown


def printable(text: str) -> str:
    """Users' text on one line, with a space for each control character."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def check_choice(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value is not None and value not in choices:
        raise InputError(f"{option(name)} must be one of {choices}; got {value!r}.")
