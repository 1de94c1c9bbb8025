"""Column names: making them unique, and matching the ones that users type."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from gpuboruta.io.errors import examples

_ID_NAME = re.compile(r"(sample|row|cell)?(id|ids|name|names)|samples?|iid|barcodes?|index")
MOST_NAMES_SEARCHED = 100_000


def as_names(names: str | Iterable[str] | None) -> list[str]:
    if names is None:
        return []
    return [str(names)] if isinstance(names, str | int | float) else [str(name) for name in names]


def tidy(text: str) -> str:
    """Text without the differences that no reader can see."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def loose(name: str) -> str:
    return re.sub(r"[\s_]+", "", tidy(name)).casefold()


def is_id_name(name: str) -> bool:
    """Whether a column's name says that it identifies rows. A bare "name" is too often data."""
    key = re.sub(r"[.#-]", "", loose(name))
    return key not in ("name", "names") and bool(_ID_NAME.fullmatch(key))


def ends_in_id(name: str) -> bool:
    """As patient_id and PassengerId do, and lipid and BID do not."""
    return bool(re.search(r"([_ .-][Ii]|[a-z]I)[Dd]$", name))


def unique_names(names: Sequence[str], notes: list[str]) -> list[str]:
    """Repeats of NAME become NAME#2, NAME#3 and so on."""
    result, taken = list(names), set(names)
    if len(taken) == len(result):
        return result
    seen: Counter[str] = Counter()
    for k, name in enumerate(names):
        seen[name] += 1
        if seen[name] > 1:
            while (numbered := f"{name}#{seen[name]}") in taken:
                seen[name] += 1
            result[k] = numbered
    renamed = [new for new, old in zip(result, names, strict=True) if new != old]
    notes.append(f"{len(renamed):,} repeated name(s) were numbered: {examples(renamed)}.")
    return result


def suggest(name: str, names: Sequence[str]) -> str:
    """A sentence with the nearest names, or else the first few."""
    spelling = {other.casefold(): other for other in names[:MOST_NAMES_SEARCHED]}
    if near := difflib.get_close_matches(name.casefold(), spelling):
        return f"Did you mean {' or '.join(repr(spelling[key]) for key in near)}?"
    return f"The names are {examples(names, 15)}."
