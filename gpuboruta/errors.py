"""A user's mistakes in the input, and the wording that their messages share."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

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
    """Samples were left out on a reading that may be wrong.

    Examples
    --------
    >>> import warnings
    >>> from gpuboruta.io import InputWarning
    >>> warnings.simplefilter("error", InputWarning)  # Stop, and look at the file.
    """


def option(name: str) -> str:
    """An option as both Python and the command spell it."""
    return f"{name} (--{name.replace('_', '-')})"


def examples(values: Iterable[Any], most: int = N_EXAMPLES) -> str:
    first = [repr(str(value)[:LONGEST_EXAMPLE]) for value in islice(values, most + 1)]
    return ", ".join(first[:most]) + " and more" * (len(first) > most)
